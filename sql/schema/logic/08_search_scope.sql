-- Which chunks a search may find: those of its time, its filters and its viewer.
-- The set-returning SQL functions are inlined by the planner, and every plan is made for its arguments, so a branch
-- that does not apply costs nothing and one partition is locked. `ORDER BY 1 = 1` sorts nothing: it keeps such a
-- branch from being planned at all, which would take longer than the search. Planning is still half of a small search,
-- so a function that reads no chunks keeps one plan for all arguments, with `force_generic_plan`.

-- A type cannot be replaced. Its functions go with it, and this file and the later ones make them again.
DROP TYPE IF EXISTS rag.scope, rag.candidate, rag.ranked, rag.keywords, rag.title_match, rag.placed, rag.edge,
    rag.named_versions CASCADE;

CREATE TYPE rag.scope AS (
    tenant     uuid,
    as_of      timestamptz,
    known_at   timestamptz,  -- if set, so is as_of
    all_versions boolean,    -- all that was true by as_of, which is now
    corrected  boolean,      -- it is about the past, and some of that was corrected
    model_id   int,
    viewer     jsonb,        -- set if something of the tenant is hidden from the viewer
    records    text[],       -- if set, the only logical ids that can match; the viewer may see them all
    filtered   boolean,      -- each chunk's version must be looked at, for the filters below or because it may not count
    tags       text[],
    sources    text[],
    matching   jsonpath,
    index_id   int,          -- set for a named index, which has only the present
    probe      vector        -- the query's embedding, from which each chunk's distance is measured
);

CREATE TYPE rag.candidate AS (
    chunk_id uuid, logical_id text COLLATE "C", chunk_index int, content text, token_count int, metadata jsonb,
    content_tsv tsvector, distance float8, valid_from timestamptz, valid_to timestamptz
);

CREATE TYPE rag.ranked AS (chunk_id uuid, score float8);

CREATE OR REPLACE FUNCTION rag.denials(s rag.scope) RETURNS SETOF rag.restrictions
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT * FROM rag.restrictions WHERE s.viewer IS NOT NULL AND tenant_id = s.tenant AND NOT rag.admits(principals, s.viewer)
$$;

-- Their chunks' windows say nothing, so all their chunks are looked at, and `candidates` asks each for its version.
CREATE OR REPLACE FUNCTION rag.corrected_records(s rag.scope) RETURNS SETOF text
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT logical_id FROM rag.records WHERE tenant_id = s.tenant AND latest AND highest_version IS NOT NULL
$$;

-- The chunks of a past time that have closed since, or are not yet published.
CREATE OR REPLACE FUNCTION rag.unserved_chunks_at(s rag.scope) RETURNS SETOF rag.candidate
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT chunk_id, logical_id, chunk_index, content, token_count, metadata, content_tsv, distance, valid_from, valid_to
    FROM rag.chunks c
    -- The CASE makes Postgres work the distance out before the join, which then copies no vector.
    LEFT JOIN (SELECT text_hash, CASE WHEN s.probe IS NOT NULL THEN embedding <=> s.probe END AS distance FROM rag.vectors
               WHERE tenant_id = s.tenant AND model_id = s.model_id) v USING (text_hash)
    WHERE c.tenant_id = s.tenant
      AND (valid_from <= s.as_of AND valid_to > CASE WHEN s.all_versions THEN valid_from
                                                  WHEN s.known_at IS NULL THEN s.as_of ELSE '-infinity' END
           OR s.corrected AND valid_to IS NOT NULL AND logical_id IN (SELECT * FROM rag.corrected_records(s)))
      AND (s.records IS NULL OR logical_id = ANY (s.records))
    UNION ALL
    SELECT chunk_id, logical_id, chunk_index, content, token_count, metadata, rag.lexemes(language, content),
           (SELECT embedding <=> s.probe FROM rag.vector_of(s.tenant, s.model_id, chunk_id, text_hash)), valid_from, valid_to
    FROM (SELECT * FROM rag.chunks
          WHERE tenant_id = s.tenant AND (valid_from <= s.as_of OR s.corrected AND logical_id IN (SELECT * FROM rag.corrected_records(s)))
            AND valid_to IS NULL AND logical_id = ANY (ARRAY(
              SELECT logical_id FROM rag.chunked
              WHERE tenant_id = s.tenant AND NOT published AND (s.records IS NULL OR logical_id = ANY (s.records))))
          OFFSET 0) c
$$;

CREATE OR REPLACE FUNCTION rag.named_chunks(s rag.scope, shortlist uuid[]) RETURNS SETOF rag.candidate
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT id, logical_id, chunk_index, content, token_count, metadata, content_tsv, embedding <=> s.probe,
           NULL::timestamptz, NULL::timestamptz
    FROM rag.index_chunks
    WHERE index_id = s.index_id
      AND (shortlist IS NULL OR id = ANY (shortlist)) AND (s.records IS NULL OR logical_id = ANY (s.records))
$$;

-- With no time: what is served, or what a named index holds. With one: the chunks valid then, whether served, closed or not yet published.
-- With `known_at` also those that had closed, since that may not have been known.
-- Of the served chunks, only those in `shortlist` are given, if there is one.
CREATE OR REPLACE FUNCTION rag.chunks_at(s rag.scope, shortlist uuid[]) RETURNS SETOF rag.candidate
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT id, logical_id, chunk_index, content, token_count, metadata, content_tsv, embedding <=> s.probe, valid_from,
           NULL::timestamptz
    FROM public.rag_chunks
    WHERE s.index_id IS NULL AND tenant_id = s.tenant AND logical_id IS NOT NULL
      AND (shortlist IS NULL OR id = ANY (shortlist)) AND (s.records IS NULL OR logical_id = ANY (s.records))
      AND (s.as_of IS NULL OR (valid_from <= s.as_of OR s.corrected AND logical_id IN (SELECT * FROM rag.corrected_records(s)))
           AND logical_id NOT IN (SELECT logical_id FROM rag.chunked WHERE tenant_id = s.tenant AND NOT published))
    UNION ALL
    SELECT * FROM (SELECT * FROM rag.unserved_chunks_at(s) ORDER BY 1 = 1) c WHERE s.as_of IS NOT NULL
    UNION ALL
    SELECT * FROM (SELECT * FROM rag.named_chunks(s, shortlist) ORDER BY 1 = 1) c WHERE s.index_id IS NOT NULL
$$;

-- Chunks that a ranking has found.
CREATE OR REPLACE FUNCTION rag.chunks_with(s rag.scope, ids uuid[])
RETURNS TABLE (chunk_id uuid, logical_id text, chunk_index int, content text)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT chunk_id, logical_id, chunk_index, content FROM rag.chunks WHERE s.index_id IS NULL AND chunk_id = ANY (ids)
    UNION ALL
    SELECT chunk_id, logical_id, chunk_index, content
    FROM (SELECT * FROM rag.named_chunks(s, ids) ORDER BY 1 = 1) c WHERE s.index_id IS NOT NULL
$$;

-- How many chunks these records have now.
CREATE OR REPLACE FUNCTION rag.count_chunks(s rag.scope, records text[]) RETURNS SETOF bigint
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT sum(chunks) FROM rag.chunked WHERE tenant_id = s.tenant AND logical_id = ANY (records) HAVING s.index_id IS NULL
    UNION ALL
    SELECT count(*) FROM rag.index_chunks WHERE index_id = s.index_id AND logical_id = ANY (records) HAVING s.index_id IS NOT NULL
$$;

CREATE OR REPLACE FUNCTION rag.past_documents_at(s rag.scope)
RETURNS TABLE (logical_id text, version int, source text, tags text[], metadata jsonb, valid_from timestamptz,
               valid_to timestamptz, out_of_turn boolean, is_latest boolean)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT r.logical_id, r.version, source, tags, metadata, valid_from,
           coalesce(valid_to, CASE WHEN ends_at <= s.as_of THEN greatest(ends_at, valid_from) END), out_of_turn, r.version = k.version
    FROM rag.as_documents r JOIN rag.chunked k ON k.tenant_id = s.tenant AND k.logical_id = r.logical_id
    WHERE r.tenant_id = s.tenant AND r.version <= coalesce(k.cut_through, k.version)
      -- Until a newer version has been cut, the open chunks are still those of the receipt's.
      AND (s.all_versions OR rag.holds(s.as_of, s.known_at, valid_from,
                    CASE WHEN s.known_at IS NOT NULL OR r.version <> k.version OR k.chunks = 0
                              OR s.corrected AND (redated_at IS NOT NULL OR highest_version IS NOT NULL) THEN valid_to END,
                    recorded_at, closed_at, expires_at, ends_at, redated_at, former_periods))
      AND (s.viewer IS NULL OR NOT EXISTS (
          SELECT FROM rag.denials(s) d
          WHERE d.logical_id = r.logical_id AND rag.covers(binding, first_version, last_version, r.version)))
$$;

-- The version of each record that a search cites, unless it has passed its end or is a past one that the viewer may
-- not see. `valid_from` is only given for a search of the past. Among all versions, the latest speaks for its record.
CREATE OR REPLACE FUNCTION rag.documents_at(s rag.scope)
RETURNS TABLE (logical_id text, version int, source text, tags text[], metadata jsonb, valid_from timestamptz)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT logical_id, version, source, tags, metadata, NULL::timestamptz FROM public.rag_documents
    WHERE tenant_id = s.tenant AND s.as_of IS NULL AND logical_id IS NOT NULL
      AND (ends_at IS NULL OR ends_at > statement_timestamp())
    UNION ALL
    SELECT logical_id, version, source, tags, metadata, valid_from
    FROM (SELECT * FROM rag.past_documents_at(s) ORDER BY 1 = 1) d WHERE s.as_of IS NOT NULL AND (is_latest OR NOT s.all_versions)
$$;

CREATE OR REPLACE FUNCTION rag.passes(s rag.scope, tags text[], source text, of_record jsonb, of_chunk jsonb) RETURNS boolean
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT (s.tags IS NULL OR tags @> s.tags) AND (s.sources IS NULL OR source = ANY (s.sources))
       AND (s.matching IS NULL OR jsonb_path_match_tz(jsonb_build_array(of_record, of_chunk), s.matching))
$$;

-- Of the versions in a search of the past, those that hold a chunk. Among all versions, each meets the filters by itself.
CREATE OR REPLACE FUNCTION rag.versions_with(s rag.scope, chunk uuid) RETURNS TABLE (version int, period tstzrange)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT d.version, tstzrange(d.valid_from, d.valid_to)
    FROM rag.chunks c, LATERAL (
        SELECT * FROM rag.past_documents_at(s)
        WHERE logical_id = c.logical_id AND version BETWEEN lower(versions) AND coalesce(upper(versions), 2147483647) OFFSET 0) d
    WHERE c.chunk_id = chunk AND rag.is_chunk_of(versions, d.version, out_of_turn)
      AND (NOT s.all_versions OR d.valid_to IS DISTINCT FROM d.valid_from AND rag.passes(s, d.tags, d.source, d.metadata, c.metadata))
$$;

CREATE OR REPLACE FUNCTION rag.filtered_chunks(s rag.scope, shortlist uuid[]) RETURNS SETOF rag.candidate
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT c.* FROM rag.chunks_at(s, shortlist) c JOIN rag.documents_at(s) d ON d.logical_id = c.logical_id
    WHERE rag.passes(s, d.tags, d.source, d.metadata, c.metadata)
      -- A version's chunks are those that were open when it began.
      AND (s.known_at IS NULL OR c.valid_from <= d.valid_from AND coalesce(c.valid_to > d.valid_from, true)
           OR s.corrected AND c.logical_id IN (SELECT * FROM rag.corrected_records(s)))
$$;

-- Every ranking reads its chunks from here.
CREATE OR REPLACE FUNCTION rag.candidates(s rag.scope, shortlist uuid[] DEFAULT NULL) RETURNS SETOF rag.candidate
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT * FROM (
        SELECT * FROM rag.chunks_at(s, shortlist) WHERE NOT s.filtered AND s.known_at IS NULL OR s.all_versions
        UNION ALL
        SELECT * FROM (SELECT * FROM rag.filtered_chunks(s, shortlist) ORDER BY 1 = 1) c
        WHERE (s.filtered OR s.known_at IS NOT NULL) AND NOT s.all_versions
    ) c
    WHERE (s.viewer IS NULL OR s.records IS NOT NULL
           OR NOT EXISTS (SELECT FROM rag.denials(s) d WHERE d.logical_id = c.logical_id AND binding))
      AND (NOT (s.all_versions AND s.filtered OR s.corrected AND c.logical_id IN (SELECT * FROM rag.corrected_records(s)))
           OR (SELECT true FROM rag.versions_with(s, c.chunk_id) LIMIT 1))
$$;

-- "2024" matches the text, the number, or a list that holds either. A list means any of its values.
CREATE OR REPLACE FUNCTION rag.equality(key text, wanted jsonb) RETURNS text
LANGUAGE sql STABLE
RETURN '(' || coalesce((
    SELECT string_agg(format('exists($.%s ? (@ == %s))', to_jsonb(key), spelling), ' || ')
    FROM jsonb_path_query(wanted, 'lax $[*]') choice,
         LATERAL (SELECT to_jsonb(choice #>> '{}')::text
                  UNION SELECT coalesce(choice #>> '{}', 'null')
                  WHERE jsonb_typeof(choice) IN ('null', 'number')
                     OR choice #>> '{}' ~ '^(true|false|-?(0|[1-9][0-9]{0,99})(\.[0-9]{1,99})?([eE][-+]?[0-9]{1,3})?)$'
         ) spellings (spelling)
    WHERE spelling IS NOT NULL
), '1 == 0') || ')';

-- One bound of a range, for numbers or for ISO dates and times. A value of another type is in no range.
CREATE OR REPLACE FUNCTION rag.comparison(operator text, bound text) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    sign text := '{"$gt": ">", "$gte": ">=", "$lt": "<", "$lte": "<="}'::jsonb ->> operator;
BEGIN
    IF sign IS NULL THEN
        RAISE SQLSTATE 'RA003'
        USING MESSAGE = format('%L is not an operator. Use $gt, $gte, $lt, $lte, $ne or $eq', left(operator, 40));
    ELSIF bound ~ '^[-+]?([0-9]{1,99}\.?[0-9]{0,99}|\.[0-9]{1,99})([eE][-+]?[0-9]{1,3})?$' THEN
        RETURN format('@.double() %s %s', sign, bound::numeric);
    ELSIF bound ~ '^[0-9]{4}-[0-9]{2}-[0-9]{2}' THEN
        BEGIN
            RETURN format('@.datetime() %s %s.datetime()', sign, to_jsonb(bound::timestamptz));
        EXCEPTION WHEN data_exception THEN
            NULL;
        END;
    END IF;
    RAISE SQLSTATE 'RA003'
    USING MESSAGE = format('A range needs a number, or a date like 2026-03-01, and %L is neither', left(bound, 40));
END $$;

-- {"team": "legal", "year": {"$gte": 2020, "$lt": 2025}} as a condition on a record's metadata.
CREATE OR REPLACE FUNCTION rag.as_condition(wanted jsonb) RETURNS jsonpath
LANGUAGE sql STABLE AS $$
    WITH conditions AS (
        SELECT field.key, test.key AS operator, test.value
        FROM jsonb_each(wanted) field,
             jsonb_each(CASE WHEN jsonb_typeof(field.value) = 'object' AND field.value <> '{}' THEN field.value
                             ELSE jsonb_build_object('$eq', field.value) END) test
    )
    SELECT string_agg(condition, ' && ')::jsonpath
    FROM (SELECT CASE operator WHEN '$ne' THEN '!' ELSE '' END || rag.equality(key, value)
          FROM conditions WHERE operator IN ('$eq', '$ne')
          UNION ALL
          SELECT format('exists($.%s ? (%s))', to_jsonb(key), string_agg(rag.comparison(operator, value #>> '{}'), ' && '))
          FROM conditions WHERE operator NOT IN ('$eq', '$ne') GROUP BY key) parts (condition)
$$;

-- Applies the filters and the viewer. If few records pass, they become a list, whose chunks an index finds.
CREATE OR REPLACE FUNCTION rag.narrowed(s rag.scope, filter jsonb) RETURNS rag.scope
LANGUAGE plpgsql STABLE AS $$
DECLARE
    few CONSTANT int := 2000;
    of_chunks CONSTANT text[] := '{heading,section,page,embed_model,embed_version}';
    of_records jsonpath;
    passing text[];
BEGIN
    IF s.as_of IS NOT NULL THEN
        s.corrected := EXISTS (SELECT FROM rag.corrected_records(s));
    END IF;
    s.viewer := rag_policy.with_groups(s.tenant, rag.viewer());
    IF s.viewer IS NOT NULL THEN
        s.viewer := (SELECT s.viewer FROM rag.denials(s) LIMIT 1);
    END IF;
    IF filter <> '{}' THEN
        s.matching := rag.as_condition(filter);
        of_records := rag.as_condition(filter - of_chunks);
    END IF;
    s.filtered := num_nonnulls(s.tags, s.sources, s.matching) > 0 OR NOT s.all_versions AND EXISTS (
        SELECT FROM public.rag_documents WHERE tenant_id = s.tenant AND ends_at <= coalesce(s.as_of, statement_timestamp()));
    IF s.viewer IS NOT NULL AND s.as_of IS NOT NULL AND NOT s.filtered THEN
        s.filtered := EXISTS (SELECT FROM rag.denials(s) WHERE last_version IS NOT NULL AND NOT binding);
    END IF;
    IF num_nonnulls(s.viewer, s.tags, s.sources, of_records) > 0 AND NOT s.all_versions THEN
        passing := ARRAY(
            SELECT logical_id FROM rag.documents_at(s) d
            WHERE (s.tags IS NULL OR d.tags @> s.tags) AND (s.sources IS NULL OR d.source = ANY (s.sources))
              AND (of_records IS NULL OR jsonb_path_match_tz(d.metadata, of_records))
              AND NOT EXISTS (SELECT FROM rag.denials(s) denied WHERE denied.logical_id = d.logical_id AND binding)
            LIMIT few + 1);
    END IF;
    IF cardinality(passing) <= few THEN
        s.records := passing;
        s.filtered := coalesce(filter ?| of_chunks, false);
        IF NOT s.filtered THEN
            s.tags := NULL;
            s.sources := NULL;
            s.matching := NULL;
        END IF;
    END IF;
    RETURN s;
END $$;
