-- rag_search: ranks the chunks in a scope, thins them out, and describes each hit.

CREATE OR REPLACE FUNCTION rag.percent_encoded(value text, keep_slashes boolean) RETURNS text
LANGUAGE sql IMMUTABLE STRICT
RETURN coalesce((
    SELECT string_agg(CASE WHEN letter COLLATE "C" ~ '[A-Za-z0-9._~-]' OR keep_slashes AND letter = '/' THEN letter
                           ELSE regexp_replace(upper(encode(convert_to(letter, 'UTF8'), 'hex')), '..', '%\&', 'g') END,
                      '' ORDER BY position)
    FROM string_to_table(value, NULL) WITH ORDINALITY AS letters (letter, position)), '');

-- NULL if the template names something that the hit does not have.
CREATE OR REPLACE FUNCTION rag.filled_url(template text, known jsonb) RETURNS text
LANGUAGE sql IMMUTABLE STRICT
RETURN (SELECT CASE WHEN count(*) = count(piece) THEN string_agg(piece, '' ORDER BY position) END
        FROM regexp_matches(template, '\{([^{}]+)\}|([^{]+|\{)', 'g') WITH ORDINALITY AS parts (part, position),
             coalesce(part[2], rag.percent_encoded(known ->> part[1], part[1] = 'path')) piece);

-- `chunking.title` puts a title, or its beginning, above a chunk. The text below may still be another's copy.
CREATE OR REPLACE FUNCTION rag.without_title(tenant uuid, record text, chunk text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT coalesce((
        SELECT nullif(substr(chunk, length(first_line) + 3), '')
        FROM rag.records, split_part(chunk, E'\n\n', 1) first_line
        WHERE tenant_id = tenant AND logical_id = record AND starts_with(body ->> 'title', first_line)
        LIMIT 1), chunk)
$$;

-- The first `k` chunks that are within a record's allowance and, if asked, repeat no earlier text.
CREATE OR REPLACE FUNCTION rag.thinned(s rag.scope, ranking rag.placed[], k int, max_per_record int, distinct_texts boolean)
RETURNS rag.placed[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    ids uuid[] := ARRAY(SELECT chunk_id FROM unnest(ranking));
    chunk record;
    taken int[] := array_fill(0, ARRAY[cardinality(ranking)]);
    seen boolean[] := array_fill(false, ARRAY[cardinality(ranking)]);
    kept rag.placed[] := '{}';
BEGIN
    FOR chunk IN
        SELECT ordinality AS place, min(ordinality) OVER (PARTITION BY ranked.logical_id) AS record,
               min(ordinality) OVER (PARTITION BY digest) AS text
        FROM (SELECT ordinality, ranked.logical_id,
                     CASE WHEN distinct_texts THEN rag.digest(rag.without_title(s.tenant, ranked.logical_id, c.content)) END AS digest
              FROM unnest(ranking) WITH ORDINALITY ranked JOIN rag.chunks_with(s, ids) c USING (chunk_id)) ranked
        ORDER BY ordinality
    LOOP
        CONTINUE WHEN taken[chunk.record] >= max_per_record OR distinct_texts AND seen[chunk.text];
        taken[chunk.record] := taken[chunk.record] + 1;
        seen[chunk.text] := true;
        kept := kept || ranking[chunk.place];
        EXIT WHEN cardinality(kept) = k;
    END LOOP;
    RETURN kept;
END $$;

-- The first `wanted` passages of a ranking, each once for every unbroken span in which it held, the latest span first. A
-- passage is a record's text, which several chunks have if it moved, came back or was in a corrected period.
CREATE OR REPLACE FUNCTION rag.in_spans(s rag.scope, ranking rag.placed[], wanted int) RETURNS rag.placed[]
LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
BEGIN
    RETURN ARRAY(
        WITH passages AS MATERIALIZED (
            SELECT * FROM (
                SELECT DISTINCT ON (hit.logical_id, text_hash) hit.logical_id, text_hash, score, via, ordinality AS place
                FROM unnest(ranking) WITH ORDINALITY hit, LATERAL (SELECT text_hash FROM rag.chunks WHERE chunk_id = hit.chunk_id LIMIT 1) c
                ORDER BY hit.logical_id, text_hash, ordinality) best
            ORDER BY place LIMIT wanted
        ), held AS MATERIALIZED (
            SELECT p.*, twin.chunk_id, version, period
            FROM passages p,
                 LATERAL (SELECT chunk_id FROM rag.chunks WHERE rag.text_key(tenant_id, text_hash) = rag.text_key(s.tenant, p.text_hash)
                                                            AND logical_id = p.logical_id OFFSET 0) twin,
                 LATERAL (SELECT * FROM rag.versions_with(s, twin.chunk_id) OFFSET 0) v
        )
        SELECT DISTINCT ON (place, span) (chunk_id, score, logical_id, via, version, span)::rag.placed
        FROM held JOIN (SELECT place, unnest(range_agg(period)) AS span FROM held GROUP BY place) spans USING (place)
        WHERE span @> period
        ORDER BY place, span DESC, period DESC, chunk_id);
END $$;

-- A chunk's text between those of its neighbours in the same version. Each may start with the title, or with
-- the start of a long one, and only the first keeps it.
CREATE OR REPLACE FUNCTION rag.in_context(s rag.scope, record text, title text, at timestamptz, index int, chunks int)
RETURNS text
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    s := (s.tenant, at, s.known_at, false, s.corrected, s.model_id, s.viewer, ARRAY[record], false, NULL, NULL, NULL,
          s.index_id, NULL);
    RETURN (
        WITH numbered AS (
            SELECT chunk_index, content, row_number() OVER (ORDER BY chunk_index) AS place FROM rag.candidates(s)
        ), near AS (
            SELECT place, content, split_part(content, E'\n\n', 1) AS top, place > min(place) OVER () AS is_later
            FROM numbered WHERE abs(place - (SELECT min(place) FROM numbered WHERE chunk_index = index)) <= chunks
        )
        SELECT string_agg(CASE WHEN is_later AND top <> content AND starts_with(title, top)
                               THEN substr(content, length(top) + 3) ELSE content END, E'\n\n' ORDER BY place)
        FROM near);
END $$;

-- The hits, from their `chunks` and the versions that they cite.
CREATE OR REPLACE FUNCTION rag.described(s rag.scope, best rag.placed[], context int, chunks rag.candidate[])
RETURNS SETOF rag.hit
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY
    SELECT c.chunk_id, rag.record_id(r.kind, r.logical_id, r.version), r.logical_id, r.version, r.source,
           r.source_path, r.body ->> 'title', c.content, hit.score, c.distance,
           d.metadata || c.metadata || (SELECT stamp FROM rag.models WHERE model_id = s.model_id),
           coalesce(lower(hit.span), former.valid_from, r.valid_from),
           CASE WHEN s.all_versions THEN upper(hit.span)
                WHEN s.known_at < r.redated_at THEN CASE WHEN former.closed_at IS NOT NULL THEN former.valid_to END
                WHEN s.known_at IS NULL OR r.closed_at <= s.known_at THEN r.valid_to END,
           -- A row's own `id` column means more to its application than our id for it.
           (SELECT coalesce(rag.filled_url(
                       url_template,
                       jsonb_build_object('id', r.logical_id, 'path', r.source_path, 'title', r.body -> 'title')
                           || (d.metadata - CASE r.kind WHEN 'document' THEN '{path}' ELSE '{}' END::text[])
                           || c.metadata || jsonb_build_object('logical_id', r.logical_id)), r.body ->> 'url')
            FROM rag.sources WHERE tenant_id = s.tenant AND name = r.source),
           CASE WHEN context > 0 THEN rag.in_context(
               s, r.logical_id, r.body ->> 'title', CASE WHEN s.all_versions THEN r.valid_from ELSE s.as_of END,
               c.chunk_index, context) END,
           hit.via
    FROM unnest(chunks) c
    JOIN unnest(best) WITH ORDINALITY hit USING (chunk_id),
    LATERAL (SELECT version, metadata FROM rag.documents_at(s) WHERE logical_id = hit.logical_id AND NOT s.all_versions
             UNION ALL
             SELECT version, metadata FROM rag.as_documents
             WHERE s.all_versions AND tenant_id = s.tenant AND logical_id = hit.logical_id AND version = hit.version
             LIMIT 1) d,
    LATERAL (SELECT * FROM rag.records
             WHERE tenant_id = s.tenant AND logical_id = hit.logical_id AND version = d.version LIMIT 1) r
    LEFT JOIN rag.former_beliefs(r.former_periods) former ON tstzrange(known_from, known_to) @> s.known_at
    ORDER BY hit.ordinality;
END $$;

-- Being STABLE, all its statements read one snapshot, of access lists too.
CREATE OR REPLACE FUNCTION rag.search(
    s rag.scope, filter jsonb, query text, k int, graph boolean, context int, max_per_record int, distinct_texts boolean
) RETURNS SETOF rag.hit
LANGUAGE plpgsql STABLE AS $$
DECLARE
    thinning boolean := distinct_texts OR max_per_record IS NOT NULL OR s.all_versions;
    needed int := CASE WHEN thinning OR graph THEN greatest(k, 20) ELSE k END;
    words rag.keywords;
    ranking rag.ranked[];
    ids uuid[];
    best rag.placed[];
BEGIN
    s := rag.narrowed(s, filter);
    IF query IS NOT NULL THEN
        words := rag.keywords(s, query);
    END IF;
    -- Look further down until enough hits are left after thinning.
    LOOP
        ranking := rag.ranking(s, words, rag.versions_in(query), needed);
        ids := ARRAY(SELECT chunk_id FROM unnest(ranking)
                     WHERE thinning OR graph OR score >= coalesce((ranking[k]).score, score));
        best := ARRAY(
            SELECT (chunk_id, score, logical_id, NULL, NULL, NULL)::rag.placed FROM unnest(ranking) JOIN rag.chunks_with(s, ids) USING (chunk_id)
            ORDER BY score DESC, logical_id COLLATE "C", chunk_index);
        IF graph THEN
            best := rag.one_hop(s, best, words);
        END IF;
        IF s.all_versions THEN
            best := rag.in_spans(s, best, CASE WHEN NOT distinct_texts AND max_per_record IS NULL THEN k END);
        END IF;
        best := CASE WHEN thinning THEN rag.thinned(s, best, k, max_per_record, distinct_texts) ELSE best[:k] END;
        EXIT WHEN NOT thinning OR cardinality(best) = k OR cardinality(ranking) < needed;
        needed := needed * 10;
    END LOOP;
    ids := ARRAY(SELECT chunk_id FROM unnest(best));

    RETURN QUERY SELECT * FROM rag.described(s, best, context, ARRAY(
        SELECT (chunk_id, NULL, chunk_index, content, NULL, metadata, NULL, distance, NULL, NULL)::rag.candidate
        FROM rag.chunks_at(s, ids) WHERE chunk_id = ANY (ids)));
END $$;

-- It runs as the owner, because row-level security would keep the GIN index from being used, and so it checks
-- the tenant and the viewer itself. With no embedding it searches by keywords, and with no query by vector.
CREATE OR REPLACE FUNCTION public.rag_search(
    tenant_id uuid, query text, embedding vector DEFAULT NULL, k int DEFAULT 8, as_of timestamptz DEFAULT NULL,
    tags text[] DEFAULT NULL, sources text[] DEFAULT NULL, filter jsonb DEFAULT NULL, model text DEFAULT NULL,
    known_at timestamptz DEFAULT NULL, graph boolean DEFAULT false, context int DEFAULT 0,
    max_per_record int DEFAULT NULL, distinct_texts boolean DEFAULT false, index text DEFAULT NULL,
    all_versions boolean DEFAULT false
) RETURNS SETOF rag.hit
LANGUAGE plpgsql SECURITY DEFINER
SET search_path FROM CURRENT SET plan_cache_mode = force_custom_plan SET jit = off SET timezone = 'UTC' AS $$
DECLARE
    caller name := coalesce(nullif(current_setting('role'), 'none'), session_user);
    named rag.indexes;
    searched rag.models;
    pruned_before timestamptz;
    s rag.scope;
BEGIN
    IF NOT pg_has_role(caller, current_user, 'USAGE')
       AND tenant_id IS DISTINCT FROM rag.current_tenant() THEN
        RAISE insufficient_privilege USING MESSAGE = 'rag_search answers only for the tenant in app.tenant_id.';
    END IF;
    -- Wait out a change of model before reading which one is served.
    LOCK ONLY public.rag_chunks IN ACCESS SHARE MODE;
    IF all_versions AND num_nonnulls(as_of, known_at) > 0 THEN
        RAISE SQLSTATE 'RA003' USING MESSAGE = 'A search of all versions is about every time. Leave out one, or the other';
    ELSIF index IS NOT NULL THEN
        SELECT * INTO named FROM rag.indexes i WHERE i.tenant_id = rag_search.tenant_id AND name = index AND inputs IS NOT NULL;
        IF NOT FOUND THEN
            RAISE SQLSTATE 'RA003' USING MESSAGE = format('The tenant has no index %L.', left(index, 63));
        ELSIF num_nonnulls(as_of, known_at) > 0 OR all_versions THEN
            RAISE SQLSTATE 'RA003' USING MESSAGE = 'A named index holds only the present. Leave out the index, or the time';
        END IF;
    END IF;
    SELECT * INTO searched FROM rag.models m WHERE coalesce(m.model_id = named.model_id, m.served);
    -- A caller need not say which file of a local model it ran, since a quantised one gives nearly the same vectors.
    IF model NOT IN (searched.identity, regexp_replace(searched.identity, ' onnx_file="[^"]*"', ''))
       OR vector_dims(embedding) <> (searched.settings ->> 'dimensions')::int THEN
        RAISE SQLSTATE 'RA001' USING MESSAGE = format(
            'Embed the query with the %s model, %s.', CASE WHEN index IS NULL THEN 'served' ELSE 'index''s' END, searched.identity);
    END IF;
    SELECT t.pruned_before INTO pruned_before FROM rag.tenants t WHERE t.tenant_id = rag_search.tenant_id;
    IF NOT FOUND OR coalesce(k, 0) < 1 OR max_per_record < 1 THEN
        RETURN;
    ELSIF least(as_of, known_at) < pruned_before THEN
        RAISE SQLSTATE 'RA002' USING MESSAGE = format('History before %s was pruned.', pruned_before);
    END IF;

    s := (tenant_id, coalesce(as_of, known_at, CASE WHEN all_versions THEN statement_timestamp() END), known_at,
          all_versions IS TRUE, false, searched.model_id, NULL, NULL, NULL, nullif(tags, '{}'), sources, NULL, named.index_id,
          embedding);
    RETURN QUERY SELECT * FROM rag.search(s, filter, left(query, 10000), least(k, 10000), graph IS TRUE, context,
                                          max_per_record, distinct_texts IS TRUE);
END $$;

-- An earlier release's rag_search has fewer arguments, and would make calls ambiguous. Users' views and functions are
-- pointed at this one. Only what cannot be redefined here, a materialized view or another role's object, keeps the old.
DO $$
DECLARE
    former regprocedure;
    definition text;
BEGIN
    FOR former IN SELECT oid FROM pg_proc WHERE proname = 'rag_search' AND pronamespace = 'public'::regnamespace
                  ORDER BY pronargs DESC OFFSET 1
    LOOP
        EXECUTE format('ALTER FUNCTION %s SET SCHEMA rag', former);
        FOR definition IN
            -- Replacing a view's rule, unlike replacing the view, leaves its options alone.
            SELECT DISTINCT CASE classid
                WHEN 'pg_proc'::regclass THEN pg_get_functiondef(objid)
                ELSE regexp_replace(pg_get_ruledef(objid), '^CREATE', 'CREATE OR REPLACE') END
            FROM pg_depend
            WHERE refclassid = 'pg_proc'::regclass AND refobjid = former
              AND (classid = 'pg_proc'::regclass OR classid = 'pg_rewrite'::regclass AND objid IN (
                  SELECT r.oid FROM pg_rewrite r JOIN pg_class c ON c.oid = ev_class WHERE relkind = 'v'))
        LOOP
            BEGIN
                EXECUTE replace(definition, 'rag.rag_search(', 'public.rag_search(');
            EXCEPTION WHEN insufficient_privilege THEN
            END;
        END LOOP;
        BEGIN
            EXECUTE format('DROP FUNCTION %s', former);
        EXCEPTION WHEN dependent_objects_still_exist THEN
        END;
    END LOOP;
END $$;
