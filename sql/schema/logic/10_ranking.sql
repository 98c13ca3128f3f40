-- Rankings of the chunks in a scope: by vector, by keywords, and by both. Each is best first.

CREATE OR REPLACE FUNCTION rag.nearest(s rag.scope, probe vector, wanted int) RETURNS rag.ranked[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    thinned boolean := s.filtered OR s.viewer IS NOT NULL OR s.records IS NOT NULL;
    -- Wide enough to find 95% of the ten nearest. A graph that was built with extra effort needs less.
    usual int := CASE WHEN pg_get_indexdef(rag.vector_index(to_regclass(rag.partition_of(s.tenant))))
                           LIKE '%ef_construction%' THEN 480 ELSE 700 END;
    breadth int := least(1000, greatest(usual, wanted::bigint * CASE WHEN thinned THEN 10 ELSE 2 END));
    near rag.ranked[];
    shortlist uuid[];
    best rag.ranked[];
BEGIN
    IF NOT thinned AND s.as_of IS NULL THEN
        near := rag.ask_index(s.tenant, probe, breadth);
        IF cardinality(near) >= wanted THEN
            RETURN near[:wanted];
        END IF;
    ELSIF s.records IS NULL OR (
        SELECT sum(chunks) > 10000 FROM rag.chunked WHERE tenant_id = s.tenant AND logical_id = ANY (s.records)
    ) THEN
        near := rag.ask_index(s.tenant, probe, breadth);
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

-- A query's terms, rarest first, with BM25's statistics over the chunks that the viewer may see.
CREATE TYPE rag.keywords AS (
    terms       text[],
    counts      float8[],  -- how often the query says each
    holders     bigint[],  -- how many chunks hold each
    chunks      float8,
    mean_length float8,
    phrases     text[],    -- if set, a chunk must match all these patterns, and so holds all `phrase_words`
    phrase_words tsquery
);

CREATE OR REPLACE FUNCTION rag.keywords(s rag.scope, query text) RETURNS rag.keywords
LANGUAGE plpgsql STABLE AS $$
DECLARE
    compounding CONSTANT text[] := '{danish,dutch,finnish,german,hungarian,norwegian,swedish}';
    past int := (s.as_of IS NOT NULL)::int;
    tenant rag.tenants := (SELECT t FROM rag.tenants t WHERE tenant_id = s.tenant);
    tokens float8 := tenant.served_tokens + past * tenant.closed_tokens;
    hidden_lists uuid[];
    asked tsvector;
    parts text[];
    words rag.keywords;
BEGIN
    words.chunks := tenant.served_chunks + past * tenant.closed_chunks;
    IF s.viewer IS NOT NULL THEN
        SELECT array_agg(list_id), words.chunks - coalesce(sum(served_chunks + past * closed_chunks), 0),
               tokens - coalesce(sum(served_tokens + past * closed_tokens), 0)
        INTO hidden_lists, words.chunks, tokens
        FROM (SELECT DISTINCT list_id, served_chunks, served_tokens, closed_chunks, closed_tokens FROM rag.access_lists
              WHERE tenant_id = s.tenant AND NOT rag.admits(principals, s.viewer)) hidden;
    END IF;
    words.chunks := greatest(words.chunks, 1);
    words.mean_length := greatest(tokens, 1) / words.chunks;

    -- In a sentence of capitals, IT is only "it". Alone, "it" can only be IT.
    asked := rag.lexemes(tenant.language, CASE WHEN query = upper(query) AND query ~ '\S\s+\S+\s+\S'
                                               THEN lower(query) ELSE query END);
    IF length(asked) = 0 AND query !~ '\S\s+\S' THEN
        asked := rag.lexemes(tenant.language, upper(query));
    END IF;
    IF tenant.language = ANY (compounding) THEN
        parts := ARRAY(SELECT '%' || term || '%' FROM unnest(tsvector_to_array(asked)) term
                       WHERE term ~ '^[[:alpha:]]{4,}$' LIMIT 8);
    END IF;

    WITH wanted (term, count) AS (
        -- wifi stands for wi-fi, so that the word does not count twice.
        SELECT lexeme COLLATE "C", cardinality(positions)::float8 FROM unnest(asked)
        WHERE lexeme !~ '^[[:alpha:]]+(-[[:alpha:]]+)+$'
        UNION ALL
        SELECT term, 0 FROM rag.terms
        WHERE cardinality(parts) > 0  -- or every search would read the whole vocabulary
          AND tenant_id = s.tenant AND term LIKE ANY (parts) AND term <> ALL (tsvector_to_array(asked))
    ), counted AS MATERIALIZED (
        SELECT term, count,
               coalesce((SELECT served + past * closed FROM rag.terms t
                         WHERE tenant_id = s.tenant AND t.term = wanted.term), 0)
               - coalesce((SELECT sum(served + past * closed) FROM rag.restricted_terms t
                           WHERE s.viewer IS NOT NULL AND tenant_id = s.tenant AND t.term = wanted.term
                             AND list_id IN (SELECT unnest(hidden_lists))), 0) AS holders
        FROM wanted
    )
    SELECT array_agg(term ORDER BY holders, term), array_agg(count ORDER BY holders, term),
           array_agg(holders ORDER BY holders, term)
    INTO words.terms, words.counts, words.holders
    FROM (SELECT term, count, holders FROM counted WHERE count > 0
          UNION ALL
          -- A compound counts for half, and is taken to be no rarer than the word that it holds.
          (SELECT term, 0.5, greatest(holders, (SELECT max(holders) FROM counted part
                                                WHERE part.count > 0 AND strpos(compound.term, part.term) > 0))
           FROM counted compound WHERE count = 0 AND holders > 0 ORDER BY holders DESC, term LIMIT 50)) chosen;

    IF query ~ '["\u201c\u201e\u00ab]' THEN
        SELECT * INTO words.phrases, words.phrase_words FROM rag.phrases(tenant.language, query);
    END IF;
    RETURN words;
END $$;

CREATE OR REPLACE FUNCTION rag.rarity(holders float8, chunks float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ln(1 + (greatest(chunks - holders, 0) + 0.5) / (holders + 0.5));

-- BM25, in which a title's terms count once more for each chunk below it, whatever that chunk's length.
-- Marking the query's terms and keeping only those avoids unnesting all of the chunk's.
CREATE OR REPLACE FUNCTION rag.bm25(content tsvector, title tsvector, relative_length float8, terms text[], importance float8[])
RETURNS SETOF float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT sum(importance[array_position(terms, lexeme)] * (k1 + 1) * (1 - k1 / (k1 + in_title
               + (cardinality(positions) - in_title) / (1 - b + b * relative_length))))
    FROM unnest(ts_filter(setweight(content, 'A', terms), '{a}') || title),
         LATERAL (SELECT (weights[cardinality(weights)] = 'B')::int AS in_title, 1.2::float8 AS k1,
                         0.75::float8 AS b) constants
$$;

CREATE TYPE rag.title_match AS (logical_id text COLLATE "C", terms tsvector, has_phrases boolean);

-- Only chunks with one of the rarest terms are scored, and commoner terms are let in until `needed` match.
CREATE OR REPLACE FUNCTION rag.best_matches(s rag.scope, words rag.keywords, wanted int, needed int) RETURNS rag.ranked[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    budget bigint := 5000;
    terms text[] := coalesce(words.terms, '{}');
    reach bigint[] := ARRAY(SELECT sum(holders) OVER (ORDER BY rank)
                            FROM unnest(words.holders) WITH ORDINALITY AS term (holders, rank));
    admitted int := 0;
    sought tsquery;
    titles rag.title_match[];
    titled text[];
    under_titles jsonb;
    importance float8[];
    best rag.ranked[];
BEGIN
    IF words.terms IS NULL AND words.phrases IS NULL THEN
        RETURN '{}';
    END IF;
    LOOP
        IF words.phrases IS NULL THEN
            admitted := greatest(admitted + 1, (SELECT count(*) FROM unnest(reach) total WHERE total <= budget));
            budget := 2 * greatest(budget, reach[admitted]);
            sought := (SELECT string_agg(array_to_tsvector(ARRAY[term])::text, ' | ') FROM unnest(terms[:admitted]) term);
        ELSE
            admitted := cardinality(terms);
            sought := words.phrase_words;
        END IF;

        WITH matched AS MATERIALIZED (
            SELECT r.logical_id, r.version,
                   setweight(ts_filter(setweight(title_tsv, 'A', terms), '{a}'), 'B') AS matches,
                   words.phrases IS NOT NULL AND rag.searched_title(body, source_path) ~* ALL (words.phrases) AS has_phrases
            FROM rag.records r
            WHERE tenant_id = s.tenant AND title_tsv IS NOT NULL AND (sought IS NULL OR title_tsv @@ sought)
              AND (s.records IS NULL OR logical_id = ANY (s.records))
              AND NOT EXISTS (SELECT FROM rag.denials(s) d WHERE d.logical_id = r.logical_id AND binding)
        ), cited AS MATERIALIZED (
            SELECT m.*, (SELECT greatest(chunks, 1) FROM rag.chunked k
                         WHERE k.tenant_id = s.tenant AND k.logical_id = m.logical_id) AS chunks
            FROM matched m
            WHERE version = (SELECT version FROM rag.documents_at(s) d WHERE d.logical_id = m.logical_id LIMIT 1)
        )
        SELECT array_agg((logical_id, matches, has_phrases)::rag.title_match),
               array_agg(logical_id) FILTER (WHERE has_phrases OR words.phrases IS NULL),
               (SELECT jsonb_object_agg(term, chunks)
                FROM (SELECT term, sum(chunks) AS chunks FROM cited, unnest(tsvector_to_array(matches)) term
                      GROUP BY term) sums)
        INTO titles, titled, under_titles FROM cited;
        importance := ARRAY(
            SELECT count * rag.rarity(greatest(holders, (under_titles ->> term)::bigint), words.chunks)
            FROM unnest(terms, words.counts, words.holders) AS asked (term, count, holders));

        best := ARRAY(
            SELECT (chunk_id, score)::rag.ranked
            FROM (SELECT chunk_id, coalesce((
                      SELECT * FROM rag.bm25(content_tsv, coalesce(title.terms, ''), token_count / words.mean_length,
                                             words.terms, importance)), 0) AS score
                  FROM rag.candidates(s) c LEFT JOIN unnest(titles) title ON title.logical_id = c.logical_id
                  WHERE (sought IS NULL OR content_tsv @@ sought OR c.logical_id = ANY (titled))
                    AND (words.phrases IS NULL OR has_phrases OR content ~* ALL (words.phrases))
                  ORDER BY score DESC, c.logical_id, chunk_index LIMIT wanted) top);
        EXIT WHEN admitted >= cardinality(terms) OR cardinality(best) >= needed;
    END LOOP;
    RETURN best;
END $$;

CREATE OR REPLACE FUNCTION rag.min_max(ranking rag.ranked[]) RETURNS SETOF rag.ranked
LANGUAGE sql IMMUTABLE AS $$
    SELECT chunk_id, coalesce((score - min(score) OVER ()) / nullif(max(score) OVER () - min(score) OVER (), 0), 1)
    FROM unnest(ranking)
$$;

-- Keywords get half the weight if their best chunk has a fair share of what a chunk with every term would score.
-- A question in another language than the text matches a name at most, and they get little.
CREATE OR REPLACE FUNCTION rag.keyword_weight(words rag.keywords, best_score float8) RETURNS float8
LANGUAGE sql IMMUTABLE
RETURN (SELECT 0.5 * least(1, coalesce(best_score / sum(count * rag.rarity(holders, words.chunks)), 0) / 0.4) ^ 2
        FROM unnest(words.counts, words.holders) AS asked (count, holders) WHERE count >= 1);

-- A weighted mean of two rankings, each scaled from 0 to 1. Chunks with the quoted phrases take the upper half.
CREATE OR REPLACE FUNCTION rag.fused(by_words rag.ranked[], by_vector rag.ranked[], weight float8, by_phrase rag.ranked[])
RETURNS rag.ranked[]
LANGUAGE sql IMMUTABLE
RETURN ARRAY(
    SELECT (chunk_id, sum(score) / CASE WHEN cardinality(by_phrase) > 0 THEN 2 ELSE 1 END)::rag.ranked
    FROM (SELECT chunk_id, score * weight AS score FROM rag.min_max(by_words)
          UNION ALL SELECT chunk_id, score * (1 - weight) FROM rag.min_max(by_vector)
          UNION ALL SELECT chunk_id, 1 FROM unnest(by_phrase)) parts
    GROUP BY chunk_id ORDER BY sum(score) DESC);

-- With no probe: by keywords. With no words: by vector. Unless a ranking runs out, it has at least `needed` chunks.
CREATE OR REPLACE FUNCTION rag.ranking(s rag.scope, words rag.keywords, probe vector, needed int) RETURNS rag.ranked[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    pool int := greatest(needed, 100);
    by_phrase rag.ranked[];
    by_words rag.ranked[];
    by_vector rag.ranked[];
BEGIN
    IF probe IS NULL THEN
        RETURN rag.best_matches(s, words, needed, needed);
    ELSIF words.chunks IS NULL THEN
        RETURN rag.nearest(s, probe, needed);
    ELSIF words.phrases IS NOT NULL THEN
        by_phrase := rag.best_matches(s, words, pool, needed);
        words.phrases := NULL;
    END IF;
    -- Apart from the query, whose planner would otherwise run each once more to estimate its size.
    by_words := rag.best_matches(s, words, pool, needed);
    by_vector := rag.nearest(s, probe, pool);
    RETURN rag.fused(by_words, by_vector, rag.keyword_weight(words, (by_words[1]).score), by_phrase);
END $$;
