-- A partition of rag_chunks for each tenant, each with its own HNSW index, and the change of model.
-- Functions that lock rag_chunks give up before a deadlock could end someone else's statement; callers retry.

CREATE FUNCTION rag.partition_of(tenant uuid, role text DEFAULT 'served') RETURNS text
LANGUAGE sql IMMUTABLE
RETURN 'rag.' || role || '_' || replace(tenant::text, '-', '');

-- HNSW on `vector` stops at 2,000 dimensions.
CREATE FUNCTION rag.indexed_form(expression text, dimensions int) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN dimensions > 2000 THEN '(' || expression || '::halfvec(' || dimensions::text || '))'
            ELSE expression END;

CREATE FUNCTION rag.create_partition_table(name text, tenant uuid) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    -- The check spares ATTACH a scan. Rows stay inline up to a page, which makes exact scans several times faster.
    EXECUTE format(
        'CREATE TABLE %s (LIKE public.rag_chunks INCLUDING ALL, CHECK (tenant_id = %L))
         WITH (toast_tuple_target = 8160)', name, tenant);
    EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', name);
END $$;

CREATE FUNCTION rag.copy_foreign_rows(origin text, target text, tenant uuid) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    EXECUTE format(
        'INSERT INTO %1$s (%3$s) SELECT %3$s FROM %2$s WHERE tenant_id = $1 AND logical_id IS NULL',
        target, origin,
        (SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute
         WHERE attrelid = target::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = '')
    ) USING tenant;
END $$;

CREATE FUNCTION rag.add_partition(tenant uuid) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT SET lock_timeout = '300ms' AS $$
DECLARE
    name text := rag.partition_of(tenant);
BEGIN
    IF to_regclass(name) IS NULL THEN
        PERFORM rag.create_partition_table(name, tenant);
        LOCK ONLY public.rag_chunks IN SHARE UPDATE EXCLUSIVE MODE;
        LOCK public.rag_documents IN SHARE ROW EXCLUSIVE MODE;
        LOCK rag.served_elsewhere;
        PERFORM rag.copy_foreign_rows('rag.served_elsewhere', name, tenant);
        DELETE FROM rag.served_elsewhere WHERE tenant_id = tenant;
        EXECUTE format('ALTER TABLE public.rag_chunks ATTACH PARTITION %s FOR VALUES IN (%L)', name, tenant);
    END IF;
END $$;

-- After a load: merge the pending GIN entries, refresh statistics, and index the vectors if there are many.
CREATE FUNCTION rag.tune_partition(name text, tenant uuid, loaded bigint) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    chunks bigint := (SELECT served_chunks FROM rag.tenants WHERE tenant_id = tenant);
    dimensions int := (SELECT atttypmod FROM pg_attribute WHERE attrelid = name::regclass AND attname = 'embedding');
    -- A large graph needs twice the care, and so twice the time, to keep its recall.
    care int := CASE WHEN chunks < 30000 THEN 64 ELSE 128 END;
    graph regclass;
BEGIN
    PERFORM gin_clean_pending_list(indexrelid) FROM pg_index
    WHERE indrelid = name::regclass AND pg_get_indexdef(indexrelid) LIKE '%USING gin%';
    IF loaded * 10 > chunks THEN
        EXECUTE format('ANALYZE %s (id, tenant_id, document_id, logical_id, valid_from)', name);
    END IF;
    SELECT indexrelid INTO graph FROM pg_index
    WHERE indrelid = name::regclass AND pg_get_indexdef(indexrelid) LIKE '%USING hnsw%';
    IF care > 64 AND pg_get_indexdef(graph) LIKE '%''64''%' THEN
        EXECUTE format('ALTER INDEX %s SET (ef_construction = %s)', graph, care);
    -- Below this size an exact scan is fast enough, and never misses.
    ELSIF graph IS NULL AND chunks >= 10000 THEN
        -- A graph that outgrows this memory is built many times slower.
        PERFORM set_config('maintenance_work_mem', greatest(
            pg_size_bytes(current_setting('maintenance_work_mem')),
            least(chunks * (dimensions * 4 + 1000), 2e9)::bigint
        ) / 1024 || 'kB', true);
        EXECUTE format(
            'CREATE INDEX ON %s USING hnsw (%s %s_cosine_ops) WITH (ef_construction = %s) WHERE embedding IS NOT NULL',
            name, rag.indexed_form('embedding', dimensions),
            CASE WHEN dimensions > 2000 THEN 'halfvec' ELSE 'vector' END, care);
    END IF;
END $$;

-- Build a tenant's served rows again with another model's vectors, out of readers' sight.
CREATE FUNCTION rag.stage_partition(tenant uuid, model rag.models) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    name text := rag.partition_of(tenant, 'staged');
    copied bigint;
BEGIN
    EXECUTE format('DROP TABLE IF EXISTS %s', name);
    PERFORM rag.create_partition_table(name, tenant);
    EXECUTE format('ALTER TABLE %s ALTER embedding TYPE vector(%s)', name, (model.settings ->> 'dimensions')::int);
    EXECUTE format($copy$
        INSERT INTO %s (id, tenant_id, document_id, chunk_index, content, token_count, metadata, embedding,
                        embed_status, language, logical_id, valid_from, published_at, run_id)
        SELECT s.id, s.tenant_id, s.document_id, s.chunk_index, s.content, s.token_count, s.metadata || $3,
               v.embedding, CASE WHEN v.text_hash IS NULL THEN 'pending' ELSE 'ready' END,
               s.language, s.logical_id, s.valid_from, s.published_at, s.run_id
        FROM public.rag_chunks s
        LEFT JOIN rag.vectors v ON v.tenant_id = $1 AND v.model_id = $2
                               AND v.text_hash = sha256(convert_to(s.content, 'UTF8'))
        WHERE s.tenant_id = $1 AND s.logical_id IS NOT NULL
    $copy$, name) USING tenant, model.model_id, model.stamp;
    GET DIAGNOSTICS copied = ROW_COUNT;
    PERFORM rag.tune_partition(name, tenant, copied);
END $$;

-- Put every staged partition in its tenant's place. Readers wait for this transaction, and see either model whole.
CREATE FUNCTION rag.serve_model(model rag.models) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT SET lock_timeout = '300ms' AS $$
DECLARE
    dimensions int := model.settings ->> 'dimensions';
    tenants uuid[] := ARRAY(
        SELECT tenant_id FROM rag.tenants WHERE to_regclass(rag.partition_of(tenant_id, 'staged')) IS NOT NULL);
    tenant uuid;
BEGIN
    LOCK public.rag_chunks, public.rag_documents;
    FOREACH tenant IN ARRAY tenants LOOP
        PERFORM rag.copy_foreign_rows('public.rag_chunks', rag.partition_of(tenant, 'staged'), tenant);
        DELETE FROM rag.served_elsewhere WHERE tenant_id = tenant;
        EXECUTE format('DROP TABLE IF EXISTS %s', rag.partition_of(tenant));
    END LOOP;
    IF dimensions <> (
        SELECT atttypmod FROM pg_attribute WHERE attrelid = 'public.rag_chunks'::regclass AND attname = 'embedding'
    ) THEN
        EXECUTE format('ALTER TABLE public.rag_chunks ALTER embedding TYPE vector(%s)', dimensions);
    END IF;
    FOREACH tenant IN ARRAY tenants LOOP
        EXECUTE format('ALTER TABLE %s RENAME TO %s',
                       rag.partition_of(tenant, 'staged'), split_part(rag.partition_of(tenant), '.', 2));
        EXECUTE format('ALTER TABLE public.rag_chunks ATTACH PARTITION %s FOR VALUES IN (%L)',
                       rag.partition_of(tenant), tenant);
    END LOOP;
    UPDATE rag.models SET served = false WHERE served;
    UPDATE rag.models SET served = true WHERE model_id = model.model_id;
END $$;

CREATE FUNCTION rag.drop_partition(tenant uuid) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT SET lock_timeout = '300ms' AS $$
BEGIN
    LOCK ONLY public.rag_chunks;
    EXECUTE format('DROP TABLE IF EXISTS %s', rag.partition_of(tenant));
END $$;

-- A change of model that was cut short leaves a copy of the tenant's text.
CREATE FUNCTION rag.drop_staged_partition(tenant uuid) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    EXECUTE format('DROP TABLE IF EXISTS %s', rag.partition_of(tenant, 'staged'));
END $$;
