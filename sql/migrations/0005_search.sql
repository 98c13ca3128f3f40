-- rag_search and its parts. The set-returning SQL functions are inlined by the planner, and every plan is made
-- for its arguments, so a branch that does not apply costs nothing and one partition is locked.

CREATE TYPE rag.scope AS (
    tenant   uuid,
    as_of    timestamptz,
    model_id int,
    records  text[],   -- if set, the only logical ids that can match
    filtered boolean,  -- the filters below have still to be applied
    tags     text[],
    sources  text[],
    matching jsonpath
);

CREATE TYPE rag.ranked AS (chunk_id uuid, score float8);

CREATE TYPE rag.candidate AS (
    chunk_id uuid, logical_id text COLLATE "C", chunk_index int, content text, token_count int, metadata jsonb,
    content_tsv tsvector, embedding vector
);

CREATE TYPE rag.hit AS (
    chunk_id uuid, record_id text, logical_id text, version int, source text, source_path text, title text,
    content text, score float8, distance float8, metadata jsonb, valid_from timestamptz, valid_to timestamptz
);

-- With no time: what is served. With one: the chunks valid then, whether served, closed or not yet published.
-- Of the served chunks, only those in `shortlist` are given, if there is one.
CREATE FUNCTION rag.chunks_at(s rag.scope, shortlist uuid[]) RETURNS SETOF rag.candidate
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT id, logical_id, chunk_index, content, token_count, metadata, content_tsv, embedding
    FROM public.rag_chunks
    WHERE tenant_id = s.tenant AND logical_id IS NOT NULL
      AND (shortlist IS NULL OR id = ANY (shortlist)) AND (s.records IS NULL OR logical_id = ANY (s.records))
      AND (s.as_of IS NULL OR valid_from <= s.as_of AND logical_id NOT IN (
          SELECT logical_id FROM rag.chunked WHERE tenant_id = s.tenant AND NOT published))
    UNION ALL
    SELECT chunk_id, logical_id, chunk_index, content, token_count, metadata, content_tsv, embedding
    FROM rag.chunks c
    LEFT JOIN rag.vectors v ON v.tenant_id = s.tenant AND v.model_id = s.model_id AND v.text_hash = c.text_hash
    WHERE c.tenant_id = s.tenant AND valid_from <= s.as_of AND valid_to > s.as_of
      AND (s.records IS NULL OR logical_id = ANY (s.records))
    UNION ALL
    SELECT chunk_id, logical_id, chunk_index, content, token_count, metadata, rag.lexemes(language, content),
           (SELECT embedding FROM rag.vectors v
            WHERE v.tenant_id = s.tenant AND v.model_id = s.model_id AND v.text_hash = c.text_hash)
    FROM (SELECT * FROM rag.chunks
          WHERE tenant_id = s.tenant AND valid_from <= s.as_of AND valid_to IS NULL AND logical_id = ANY (ARRAY(
              SELECT logical_id FROM rag.chunked
              WHERE tenant_id = s.tenant AND NOT published AND (s.records IS NULL OR logical_id = ANY (s.records))))
          OFFSET 0) c
$$;

CREATE FUNCTION rag.documents_at(s rag.scope)
RETURNS TABLE (logical_id text, version int, source text, tags text[], metadata jsonb)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT logical_id, version, source, tags, metadata FROM public.rag_documents
    WHERE tenant_id = s.tenant AND s.as_of IS NULL
    UNION ALL
    -- Until a newer version has been cut, the open chunks are still those of the receipt's.
    SELECT r.logical_id, r.version, source, tags, metadata
    FROM rag.as_documents r JOIN rag.chunked k ON k.tenant_id = s.tenant AND k.logical_id = r.logical_id
    WHERE r.tenant_id = s.tenant AND valid_from <= s.as_of AND r.version <= k.version
      AND (valid_to IS NULL OR valid_to > s.as_of OR r.version = k.version AND k.chunks > 0)
$$;

CREATE FUNCTION rag.candidates(s rag.scope, shortlist uuid[] DEFAULT NULL) RETURNS SETOF rag.candidate
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT * FROM rag.chunks_at(s, shortlist) WHERE NOT s.filtered
    UNION ALL
    SELECT c.* FROM rag.chunks_at(s, shortlist) c JOIN rag.documents_at(s) d ON d.logical_id = c.logical_id
    WHERE s.filtered
      AND (s.tags IS NULL OR d.tags @> s.tags)
      AND (s.sources IS NULL OR d.source = ANY (s.sources))
      AND (s.matching IS NULL OR jsonb_build_array(d.metadata, c.metadata) @@ s.matching)
$$;

-- {"year": "2024"} matches the text, the number, or a list that holds either. A list means any of its values.
CREATE FUNCTION rag.as_condition(wanted jsonb) RETURNS jsonpath
LANGUAGE sql STABLE AS $$
    SELECT string_agg('(' || coalesce((
        SELECT string_agg(format('exists($.%s ? (@ == %s))', to_jsonb(key), spelling), ' || ')
        FROM jsonb_path_query(value, 'lax $[*]') choice,
             LATERAL (SELECT to_jsonb(choice #>> '{}')::text
                      UNION SELECT coalesce(choice #>> '{}', 'null')
                      WHERE choice = 'null'
                         OR choice #>> '{}' ~ '^(true|false|-?(0|[1-9][0-9]{0,99})(\.[0-9]{1,99})?)$'
             ) spellings (spelling)
        WHERE spelling IS NOT NULL
    ), '1 == 0') || ')', ' && ')::jsonpath
    FROM jsonb_each(wanted)
$$;

-- A filter that few records pass becomes a list of them, whose chunks an index finds.
CREATE FUNCTION rag.narrowed(s rag.scope, filter jsonb) RETURNS rag.scope
LANGUAGE plpgsql STABLE AS $$
DECLARE
    few CONSTANT int := 2000;
    of_chunks CONSTANT text[] := '{heading,section,page,embed_model,embed_version}';
    of_records jsonpath := rag.as_condition(filter - of_chunks);
    passing text[];
BEGIN
    IF num_nonnulls(s.tags, s.sources, of_records) > 0 THEN
        passing := ARRAY(
            SELECT logical_id FROM rag.documents_at(s) d
            WHERE (s.tags IS NULL OR d.tags @> s.tags) AND (s.sources IS NULL OR d.source = ANY (s.sources))
              AND (of_records IS NULL OR d.metadata @@ of_records)
            LIMIT few + 1);
    END IF;
    IF cardinality(passing) <= few THEN
        s.records := passing;
        s.filtered := coalesce(filter ?| of_chunks, false);
    END IF;
    RETURN s;
END $$;

-- The best of the served chunks, whatever the time and the filters, from the HNSW index if there is one.
CREATE FUNCTION rag.ask_index(tenant uuid, probe vector, breadth int, wanted int) RETURNS rag.ranked[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    usual_breadth text := current_setting('hnsw.ef_search', true);
    best rag.ranked[];
BEGIN
    PERFORM set_config('hnsw.ef_search', breadth::text, true);
    EXECUTE format(
        $query$SELECT array_agg((id, score)::rag.ranked ORDER BY score DESC, logical_id, chunk_index)
               FROM (SELECT id, logical_id, chunk_index, 1 - (embedding <=> $2) AS score FROM public.rag_chunks
                     WHERE tenant_id = $1 AND embedding IS NOT NULL ORDER BY %s <=> %s LIMIT $3) top
               WHERE logical_id IS NOT NULL AND score <> 'NaN'$query$,
        rag.indexed_form('embedding', vector_dims(probe)), rag.indexed_form('$2', vector_dims(probe))
    ) INTO best USING tenant, probe, wanted;
    PERFORM set_config('hnsw.ef_search', usual_breadth, true);
    RETURN best;
END $$;

CREATE FUNCTION rag.nearest(s rag.scope, probe vector, wanted int) RETURNS rag.ranked[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    thinned boolean := s.filtered OR s.records IS NOT NULL;
    -- A smaller graph was built with less care, and is quicker to search widely.
    usual int := (SELECT CASE WHEN served_chunks < 30000 THEN 700 ELSE 300 END FROM rag.tenants
                  WHERE tenant_id = s.tenant);
    breadth int := least(1000, greatest(usual, wanted * CASE WHEN thinned THEN 10 ELSE 2 END));
    near rag.ranked[];
    shortlist uuid[];
    best rag.ranked[];
BEGIN
    IF NOT thinned AND s.as_of IS NULL THEN
        -- A few more than are wanted, so that equal texts come in a steady order.
        near := rag.ask_index(s.tenant, probe, breadth, wanted + 20);
        IF cardinality(near) >= wanted THEN
            RETURN near[:wanted];
        END IF;
    ELSIF s.records IS NULL OR (
        SELECT sum(chunks) > 10000 FROM rag.chunked WHERE tenant_id = s.tenant AND logical_id = ANY (s.records)
    ) THEN
        near := rag.ask_index(s.tenant, probe, breadth, breadth);
        shortlist := (SELECT array_agg(chunk_id) FROM unnest(near));
    END IF;
    -- The shortlist speaks only for what scores as well as its last. If too little of that passes, scan.
    LOOP
        best := ARRAY(
            SELECT (chunk_id, score)::rag.ranked
            FROM (SELECT chunk_id, 1 - (embedding <=> probe) AS score FROM rag.candidates(s, shortlist)
                  ORDER BY score DESC NULLS LAST, logical_id, chunk_index LIMIT wanted) top
            WHERE score <> 'NaN');
        EXIT WHEN shortlist IS NULL OR (best[wanted]).score >= (near[cardinality(near)]).score;
        shortlist := NULL;
    END LOOP;
    RETURN best;
END $$;

-- BM25. Only chunks with one of the rarest terms are scored, and commoner terms are let in until `needed` match.
CREATE FUNCTION rag.best_matches(s rag.scope, query text, wanted int, needed int) RETURNS rag.ranked[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    k1 CONSTANT float8 := 1.2;
    b CONSTANT float8 := 0.75;
    budget bigint := 5000;
    past int := (s.as_of IS NOT NULL)::int;
    language text;
    chunks float8;
    mean_length float8;
    terms text[];
    importance float8[];
    reach bigint[];
    admitted int := 0;
    any_term tsquery;
    best rag.ranked[];
BEGIN
    SELECT t.language, greatest(served_chunks + past * closed_chunks, 1),
           greatest(served_tokens + past * closed_tokens, 1)
    INTO language, chunks, mean_length FROM rag.tenants t WHERE tenant_id = s.tenant;
    mean_length := mean_length / chunks;

    SELECT array_agg(lexeme ORDER BY rank), array_agg(weight ORDER BY rank), array_agg(total ORDER BY rank)
    INTO terms, importance, reach
    FROM (SELECT lexeme, cardinality(positions) * ln(1 + (chunks - holders + 0.5) / (holders + 0.5)) AS weight,
                 row_number() OVER rarest AS rank, sum(holders) OVER rarest AS total
          FROM unnest(rag.lexemes(language, query)) asked,
               coalesce((SELECT served + past * closed FROM rag.terms
                         WHERE tenant_id = s.tenant AND term = asked.lexeme), 0) holders
          WINDOW rarest AS (ORDER BY holders, lexeme)) ranked;

    WHILE admitted < cardinality(terms) AND coalesce(cardinality(best), 0) < needed LOOP
        admitted := greatest(admitted + 1, (SELECT count(*) FROM unnest(reach) total WHERE total <= budget));
        budget := 2 * greatest(budget, reach[admitted]);
        any_term := (SELECT string_agg(array_to_tsvector(ARRAY[term])::text, ' | ')
                     FROM unnest(terms[:admitted]) term);
        best := ARRAY(
            SELECT (chunk_id, score)::rag.ranked
            FROM (SELECT chunk_id, (
                      -- Marking the query's terms and keeping only those avoids unnesting all of the chunk's.
                      SELECT sum(importance[array_position(terms, lexeme)] * cardinality(positions) * (k1 + 1)
                                 / (cardinality(positions) + k1 * (1 - b + b * token_count / mean_length)))
                      FROM unnest(ts_filter(setweight(content_tsv, 'A', terms), '{a}'))
                  ) AS score
                  FROM rag.candidates(s) WHERE content_tsv @@ any_term
                  ORDER BY score DESC, logical_id, chunk_index LIMIT wanted) top);
    END LOOP;
    RETURN best;
END $$;

CREATE FUNCTION rag.min_max(ranking rag.ranked[]) RETURNS SETOF rag.ranked
LANGUAGE sql IMMUTABLE AS $$
    SELECT chunk_id, coalesce((score - min(score) OVER ()) / nullif(max(score) OVER () - min(score) OVER (), 0), 1)
    FROM unnest(ranking)
$$;

-- Being STABLE, all its statements read one snapshot.
CREATE FUNCTION rag.search(s rag.scope, query text, probe vector, k int) RETURNS SETOF rag.hit
LANGUAGE plpgsql STABLE AS $$
DECLARE
    pool int := greatest(k, 100);
    by_words rag.ranked[];
    by_vector rag.ranked[];
    best rag.ranked[];
    ids uuid[];
BEGIN
    IF probe IS NULL THEN
        best := rag.best_matches(s, query, k, k);
    ELSIF query IS NULL THEN
        best := rag.nearest(s, probe, k);
    ELSE
        -- Apart from the query, whose planner would otherwise run each once more to estimate its size.
        by_words := rag.best_matches(s, query, pool, k);
        by_vector := rag.nearest(s, probe, pool);
        best := ARRAY(
            SELECT (chunk_id, sum(score) / 2)::rag.ranked
            FROM (SELECT * FROM rag.min_max(by_words) UNION ALL SELECT * FROM rag.min_max(by_vector)) both_rankings
            GROUP BY chunk_id ORDER BY sum(score) DESC FETCH FIRST (k) ROWS WITH TIES);
    END IF;
    ids := ARRAY(SELECT chunk_id FROM unnest(best));

    RETURN QUERY
    WITH found AS MATERIALIZED (
        SELECT chunk_id, logical_id, chunk_index, content, metadata, embedding <=> probe AS distance
        FROM rag.chunks_at(s, ids) WHERE chunk_id = ANY (ids)
    )
    SELECT c.chunk_id, rag.record_id(r.kind, r.logical_id, r.version), r.logical_id, r.version, r.source,
           r.source_path, r.body ->> 'title', c.content, ranked.score, c.distance,
           d.metadata || c.metadata || (SELECT stamp FROM rag.models WHERE model_id = s.model_id),
           r.valid_from, r.valid_to
    FROM found c
    JOIN unnest(best) ranked USING (chunk_id),
    LATERAL (SELECT * FROM rag.documents_at(s) WHERE logical_id = c.logical_id LIMIT 1) d,
    LATERAL (SELECT * FROM rag.records
             WHERE tenant_id = s.tenant AND logical_id = c.logical_id AND version = d.version LIMIT 1) r
    ORDER BY ranked.score DESC, c.logical_id, c.chunk_index
    LIMIT k;
END $$;

-- It runs as the owner, because row-level security would keep the GIN index from being used, and so it checks
-- the tenant itself. With no embedding it searches by keywords, and with no query by vector.
CREATE FUNCTION public.rag_search(
    tenant_id uuid, query text, embedding vector DEFAULT NULL, k int DEFAULT 8, as_of timestamptz DEFAULT NULL,
    tags text[] DEFAULT NULL, sources text[] DEFAULT NULL, filter jsonb DEFAULT NULL, model text DEFAULT NULL
) RETURNS SETOF rag.hit
LANGUAGE plpgsql SECURITY DEFINER
SET search_path FROM CURRENT SET plan_cache_mode = force_custom_plan SET jit = off AS $$
DECLARE
    caller name := coalesce(nullif(current_setting('role'), 'none'), session_user);
    served rag.models;
    pruned_before timestamptz;
    s rag.scope;
BEGIN
    IF NOT pg_has_role(caller, current_user, 'USAGE')
       AND tenant_id IS DISTINCT FROM nullif(current_setting('app.tenant_id', true), '')::uuid THEN
        RAISE insufficient_privilege USING MESSAGE = 'rag_search answers only for the tenant in app.tenant_id.';
    END IF;
    -- Wait out a change of model before reading which one is served.
    LOCK ONLY public.rag_chunks IN ACCESS SHARE MODE;
    SELECT * INTO served FROM rag.models m WHERE m.served;
    IF model <> served.identity OR vector_dims(embedding) <> (served.settings ->> 'dimensions')::int THEN
        RAISE SQLSTATE 'RA001' USING MESSAGE = format('Embed the query with the served model, %s.', served.identity);
    END IF;
    SELECT t.pruned_before INTO pruned_before FROM rag.tenants t WHERE t.tenant_id = rag_search.tenant_id;
    IF NOT FOUND OR coalesce(k, 0) < 1 THEN
        RETURN;
    ELSIF as_of < pruned_before THEN
        RAISE SQLSTATE 'RA002' USING MESSAGE = format('History before %s was pruned.', pruned_before);
    END IF;

    s := (tenant_id, as_of, served.model_id, NULL, false, nullif(tags, '{}'), nullif(sources, '{}'), NULL);
    IF num_nonnulls(s.tags, s.sources, nullif(filter, '{}')) > 0 THEN
        s.filtered := true;
        s.matching := rag.as_condition(filter);
        s := rag.narrowed(s, filter);
    END IF;
    RETURN QUERY SELECT * FROM rag.search(s, left(query, 10000), embedding, least(k, 10000));
END $$;
REVOKE EXECUTE ON FUNCTION public.rag_search FROM PUBLIC;
