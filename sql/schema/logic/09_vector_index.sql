-- Builds the HNSW index of a tenant's served chunks, or of a named index's, and asks it.

CREATE OR REPLACE FUNCTION rag.table_of(s rag.scope) RETURNS regclass
LANGUAGE sql STABLE
RETURN to_regclass(coalesce(rag.index_table(s.index_id), rag.partition_of(s.tenant, s.model_id)));

-- While a partition has two, the one on the column itself.
CREATE OR REPLACE FUNCTION rag.vector_index(partition regclass) RETURNS regclass
LANGUAGE sql STABLE
RETURN (SELECT indexrelid FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_am a ON a.oid = c.relam
        WHERE indrelid = partition AND amname = 'hnsw' AND indisvalid ORDER BY indexprs IS NOT NULL, indexrelid LIMIT 1);

-- One at half precision that need not be, and which a query with no cast cannot use. An index that a user made on
-- rag_chunks is theirs to keep.
CREATE OR REPLACE FUNCTION rag.outdated_vector_index(partition regclass) RETURNS regclass
LANGUAGE sql STABLE
RETURN (SELECT indexrelid FROM pg_index JOIN pg_class c ON c.oid = indexrelid
        JOIN pg_attribute ON attrelid = indrelid AND attname = 'embedding' AND atttypmod BETWEEN 1 AND 2000
        WHERE indrelid = partition AND NOT relispartition AND pg_get_indexdef(indexrelid) LIKE '%halfvec_cosine_ops%'
        LIMIT 1);

-- HNSW takes 2,000 dimensions, and more only at half precision. Searches score those answers again in full.
-- A named index's column takes any number, so its graph needs a cast too.
CREATE OR REPLACE FUNCTION rag.build_vector_index(name text, chunks bigint, model int DEFAULT rag.served_model_id()) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    dimensions int := (SELECT settings ->> 'dimensions' FROM rag.models WHERE model_id = model);
    usual_memory text := current_setting('maintenance_work_mem');
    usual_workers text := current_setting('max_parallel_maintenance_workers');
    -- A graph that outgrows its memory is built many times slower.
    graph_bytes bigint := 16e6 + least(chunks * (dimensions * 4 + 1500), greatest(2e9, pg_size_bytes(usual_memory)));
    command text := format(
        'CREATE INDEX ON %s USING hnsw (%s) %s WHERE embedding IS NOT NULL', name,
        CASE WHEN dimensions > 2000 THEN format('(embedding::halfvec(%s)) halfvec_cosine_ops', dimensions)
             WHEN starts_with(name, 'rag.index_') THEN format('(embedding::vector(%s)) vector_cosine_ops', dimensions)
             ELSE 'embedding vector_cosine_ops' END,
        -- A large graph needs more links and more effort than the defaults to keep its recall.
        CASE WHEN chunks >= 30000 THEN 'WITH (m = 24, ef_construction = 112)' END);
BEGIN
    -- A parallel build takes all of this at once, and Postgres starts a worker only if each process has 32 MB.
    PERFORM set_config('maintenance_work_mem', greatest(graph_bytes / 1024, (usual_workers::int + 1) * 32768) || 'kB', true);
    BEGIN
        EXECUTE command;
    EXCEPTION WHEN disk_full OR out_of_memory THEN
        -- Workers share the graph through /dev/shm, which Docker limits to 64 MB. One process needs none of that.
        PERFORM set_config('max_parallel_maintenance_workers', '0', true);
        EXECUTE command;
    END;
    PERFORM set_config('maintenance_work_mem', usual_memory, true),
            set_config('max_parallel_maintenance_workers', usual_workers, true);
END $$;

-- Below 10,000 chunks an exact scan is fast enough, and never misses.
CREATE OR REPLACE FUNCTION rag.needs_vector_index(partition regclass, chunks bigint) RETURNS boolean
LANGUAGE sql STABLE
RETURN CASE WHEN rag.vector_index(partition) IS NULL THEN chunks >= 10000
            ELSE (rag.vector_index(partition) = rag.outdated_vector_index(partition)) IS TRUE END;

-- After a load: merge the pending GIN entries, refresh statistics, and index the vectors if there are many.
CREATE OR REPLACE FUNCTION rag.tune_partition(name text, chunks bigint, model int) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    PERFORM gin_clean_pending_list(indexrelid) FROM pg_index
    WHERE indrelid = name::regclass AND pg_get_indexdef(indexrelid) LIKE '%USING gin%';
    IF (chunks - (SELECT greatest(reltuples, 0) FROM pg_class WHERE oid = name::regclass)) * 10 > chunks THEN
        EXECUTE format('ANALYZE %s (%s)', name, (
            SELECT string_agg(attname, ', ') FROM pg_attribute WHERE attrelid = name::regclass
              AND attname IN ('id', 'tenant_id', 'index_id', 'document_id', 'logical_id', 'valid_from')));
    END IF;
    IF rag.needs_vector_index(name::regclass, chunks) THEN
        PERFORM rag.build_vector_index(name, chunks, model);
        -- Taking the tenant to have few documents, Postgres would answer a reader's join without the index.
        ANALYZE (SKIP_LOCKED) public.rag_documents (id, tenant_id, logical_id, ends_at);
    END IF;
END $$;

-- Apart from the build of its successor, during which searches go on, because this holds them up for a moment.
CREATE OR REPLACE FUNCTION rag.drop_outdated_vector_index(partition regclass) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT SET lock_timeout = '200ms' AS $$
BEGIN
    IF rag.outdated_vector_index(partition) <> rag.vector_index(partition) THEN
        EXECUTE format('DROP INDEX %s', rag.outdated_vector_index(partition));
    END IF;
END $$;

-- The best chunks of a tenant's table, whatever the time and the filters, from its HNSW index if there is one.
-- NULL if it cannot be trusted.
CREATE OR REPLACE FUNCTION rag.ask_index(partition regclass, probe vector, least_breadth int) RETURNS rag.ranked[]
LANGUAGE plpgsql STABLE SET enable_sort = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    -- This many equal vectors link only to each other, and a walk that meets them goes no further. They need not be
    -- among its best, so all that it met is looked at. The index gives up to ten equal rows for each step of breadth.
    crowd CONSTANT int := 200;
    usual_breadth text := current_setting('hnsw.ef_search', true);
    graph text := pg_get_indexdef(rag.vector_index(partition));
    -- A graph that was built small has fewer links, and needs a wider walk the more it has grown since.
    breadth int := least(1000, greatest(least_breadth, CASE WHEN graph LIKE '%m=''24''%' THEN 500 ELSE
        (SELECT 700 * greatest(reltuples / 1e5, 1) ^ 0.3 FROM pg_class WHERE oid = partition) END));
    best rag.ranked[];
BEGIN
    IF graph IS NULL THEN
        RETURN NULL;
    END IF;
    PERFORM set_config('hnsw.ef_search', breadth::text, true);
    EXECUTE format(
        $query$SELECT array_agg((id, score)::rag.ranked ORDER BY score DESC, logical_id, chunk_index)
               FROM (SELECT id, logical_id, chunk_index, 1 - (embedding <=> $1) AS score FROM %2$s
                     WHERE embedding IS NOT NULL ORDER BY embedding%1$s <=> $1%1$s LIMIT $2) top
               WHERE logical_id IS NOT NULL AND score <> 'NaN'$query$,
        substring(graph FROM '::[^(]*(?:halfvec|vector)\(\d+\)'), partition
    ) INTO best USING probe, breadth + 2 * crowd;
    PERFORM set_config('hnsw.ef_search', usual_breadth, true);
    RETURN CASE WHEN NOT EXISTS (SELECT FROM unnest(best) GROUP BY score HAVING count(*) >= crowd) THEN best END;
END $$;
