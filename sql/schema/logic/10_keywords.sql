-- Keyword search: a query's terms, the chunks that are worth scoring, and BM25.

-- A query's terms, rarest first, with BM25's statistics over the chunks that the viewer may see.
CREATE TYPE rag.keywords AS (
    terms       text[],
    counts      float8[],  -- how often the query says each
    holders     bigint[],  -- how many chunks hold each
    chunks      float8,
    mean_length float8,
    phrases     text[],    -- if set, a chunk must match all these patterns, and so holds all `phrase_words`
    phrase_words tsquery,
    pairs       tsquery[], -- each two terms that follow one another in the query, as far apart as they are there
    pair_weights float8[]
);

CREATE OR REPLACE FUNCTION rag.quoted(term text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN textin(tsvectorout(array_to_tsvector(ARRAY[term])));

CREATE OR REPLACE FUNCTION rag.keywords(s rag.scope, query text) RETURNS rag.keywords
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    compounding CONSTANT text[] := '{danish,dutch,finnish,german,hungarian,norwegian,swedish}';
    past int := (s.as_of IS NOT NULL)::int;
    tenant rag.tenants := (SELECT t FROM rag.tenants t WHERE tenant_id = s.tenant);
    index int := coalesce(s.index_id, 0);
    tokens float8 := tenant.served_tokens + past * tenant.closed_tokens;
    hidden_lists uuid[];
    asked tsvector;
    parts text[];
    words rag.keywords;
BEGIN
    words.chunks := tenant.served_chunks + past * tenant.closed_chunks;
    IF s.index_id IS NOT NULL THEN
        SELECT i.chunks, i.tokens INTO words.chunks, tokens FROM rag.indexes i WHERE index_id = index;
    END IF;
    IF s.viewer IS NOT NULL THEN
        SELECT array_agg(list_id), words.chunks - coalesce(sum(served_chunks + past * closed_chunks), 0),
               tokens - coalesce(sum(served_tokens + past * closed_tokens), 0)
        INTO hidden_lists, words.chunks, tokens
        FROM (SELECT DISTINCT list_id, served_chunks, served_tokens, closed_chunks, closed_tokens FROM rag.access_lists
              WHERE tenant_id = s.tenant AND index_id = index AND NOT rag.admits(principals, s.viewer)) hidden;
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
          AND tenant_id = s.tenant AND index_id = index AND term LIKE ANY (parts) AND term <> ALL (tsvector_to_array(asked))
    ), counted AS MATERIALIZED (
        SELECT term, count,
               coalesce((SELECT served + past * closed FROM rag.terms t
                         WHERE tenant_id = s.tenant AND index_id = index AND t.term = wanted.term), 0)
               - coalesce((SELECT sum(served + past * closed) FROM rag.restricted_terms t
                           WHERE s.viewer IS NOT NULL AND tenant_id = s.tenant AND index_id = index AND t.term = wanted.term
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

    SELECT array_agg(format('%s <%s> %s', rag.quoted(term), distance, rag.quoted(next))::tsquery),
           array_agg(rag.rarity(words.holders[array_position(words.terms, term)], words.chunks)
                     + rag.rarity(words.holders[array_position(words.terms, next)], words.chunks))
    INTO words.pairs, words.pair_weights
    FROM (SELECT lexeme AS term, lead(lexeme) OVER said AS next, lead(place) OVER said - place AS distance
          FROM unnest(asked), unnest(positions) place WHERE lexeme = ANY (words.terms)
          WINDOW said AS (ORDER BY place, lexeme) LIMIT 32) neighbours
    WHERE distance <= 4;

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

-- A query for the chunks that hold terms whose `weights` add up to `wanted`, out of a `total`. NULL if none can.
CREATE OR REPLACE FUNCTION rag.enough_of(terms text[], weights float8[], total float8, wanted float8) RETURNS text
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    RETURN CASE WHEN total >= wanted - 1e-9 AND terms <> '{}' THEN concat_ws(
        ' | ',
        rag.quoted(terms[1]) || CASE WHEN weights[1] >= wanted - 1e-9 THEN '' ELSE
            ' & (' || rag.enough_of(terms[2:], weights[2:], total - weights[1], wanted - weights[1]) || ')' END,
        rag.enough_of(terms[2:], weights[2:], total - weights[1], wanted)) END;
END $$;

-- Scoring every chunk that has a term would take too long. The best ones hold a rare term, or a rare combination of
-- terms: one that at most `budget` chunks should hold, if words came together by chance. `sought` asks for those.
-- If even all the terms together are common, the best chunks say them several times, and `repeated` asks for that.
CREATE OR REPLACE FUNCTION rag.worth_scoring(words rag.keywords, budget float8, OUT sought tsquery, OUT repeated tsquery)
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    -- The index takes longer over each chunk the more combinations it is asked for.
    most_combined CONSTANT int := 6;
    -- Of the chunks that say a word, about one in three says it again.
    weight_of_repeat CONSTANT float8 := ln(3);
    wanted float8 := ln(words.chunks / budget);
    rare text;
    has_rare boolean;
    terms text[];
    weights float8[];
    total float8;
BEGIN
    SELECT string_agg(rag.quoted(term), ' | '), max(holders) > 0 INTO rare, has_rare
    FROM unnest(words.terms, words.holders) AS asked (term, holders) WHERE holders <= budget;
    SELECT array_agg(term), array_agg(weight), sum(weight) INTO terms, weights, total
    FROM (SELECT term, ln(words.chunks / holders) AS weight
          FROM unnest(words.terms, words.holders) AS asked (term, holders) WHERE holders > budget LIMIT most_combined) common;
    IF total < wanted AND has_rare IS NOT TRUE THEN
        repeated := (SELECT string_agg(rag.quoted(term || '^' || times), ' & ')
                     FROM (SELECT * FROM generate_series(2, 6) times, unnest(terms) WITH ORDINALITY AS asked (term, rank)
                           ORDER BY times, rank LIMIT floor((wanted - total) / weight_of_repeat)) steps);
        wanted := total;
    END IF;
    sought := concat_ws(' | ', rare, rag.enough_of(terms, weights, total, wanted));
END $$;

-- A query for the chunks that hold every term, if the wider search would be slow and they may be enough, yet not too many.
CREATE OR REPLACE FUNCTION rag.every_term(words rag.keywords, wanted int, budget float8) RETURNS tsquery
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN (SELECT string_agg(rag.quoted(term), ' & ') FROM unnest(words.terms, words.counts, words.holders) AS asked (term, count, holders)
            WHERE count >= 1 AND words.phrases IS NULL AND words.chunks > 2000::float8 * wanted
            HAVING sum(holders) > 500 * wanted AND min(holders) >= wanted
               AND sum(ln(words.chunks / greatest(holders, 1))) > ln(words.chunks / budget));
END $$;

CREATE TYPE rag.title_match AS (logical_id text COLLATE "C", terms tsvector, has_phrases boolean, chunks int);

-- The records whose title has one of the rarer terms, or the phrases' words.
CREATE OR REPLACE FUNCTION rag.title_matches(s rag.scope, words rag.keywords, budget float8) RETURNS rag.title_match[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    sought tsquery := CASE WHEN words.phrases IS NOT NULL THEN words.phrase_words ELSE (
        SELECT string_agg(rag.quoted(term), ' | ')::tsquery
        FROM (SELECT term, holders, sum(holders) OVER (ORDER BY rank) AS reach
              FROM unnest(words.terms, words.holders) WITH ORDINALITY AS asked (term, holders, rank)) counted
        WHERE reach <= budget OR reach = holders) END;
BEGIN
    RETURN ARRAY(
        SELECT (logical_id, setweight(ts_filter(setweight(title_tsv, 'A', coalesce(words.terms, '{}')), '{a}'), 'B'),
                words.phrases IS NOT NULL AND rag.searched_title(body, source_path) ~* ALL (words.phrases),
                (SELECT greatest(chunks, 1) FROM rag.count_chunks(s, ARRAY[r.logical_id]) chunks)
               )::rag.title_match
        FROM rag.records r
        WHERE tenant_id = s.tenant AND title_tsv IS NOT NULL AND (sought IS NULL OR title_tsv @@ sought)
          AND (s.records IS NULL OR logical_id = ANY (s.records))
          AND (s.viewer IS NULL OR NOT EXISTS (SELECT FROM rag.denials(s) d WHERE d.logical_id = r.logical_id AND binding))
          AND version = (SELECT version FROM rag.documents_at(s) d WHERE d.logical_id = r.logical_id LIMIT 1));
END $$;

-- What each term adds to a score. One that is in the titles of many chunks is no rare one.
CREATE OR REPLACE FUNCTION rag.importance(words rag.keywords, titles rag.title_match[]) RETURNS float8[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN ARRAY(
        SELECT count * rag.rarity(greatest(holders, under_titles), words.chunks)
        FROM unnest(words.terms, words.counts, words.holders) WITH ORDINALITY AS asked (term, count, holders)
        LEFT JOIN (SELECT term, sum(chunks) AS under_titles FROM unnest(titles), unnest(tsvector_to_array(terms)) term
                   GROUP BY term) found USING (term)
        ORDER BY ordinality);
END $$;

-- The records with the best titles, until they have `budget` chunks between them.
CREATE OR REPLACE FUNCTION rag.best_titles(words rag.keywords, titles rag.title_match[], importance float8[], budget float8)
RETURNS text[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN ARRAY(
        SELECT logical_id FROM (
            SELECT *, sum(chunks) OVER (ORDER BY (SELECT * FROM rag.bm25('', terms, 1, words.terms, importance)) DESC,
                                                 logical_id) - chunks AS before
            FROM unnest(titles) WHERE has_phrases OR words.phrases IS NULL) ranked
        WHERE before < budget);
END $$;

-- The `wanted` best chunks by BM25, among those with every term or else those that are worth scoring. The budget is for
-- the `needed` that become hits, and grows until there are enough. Those with some of the query's pairs of words gain a
-- little, and those with all of them more.
CREATE OR REPLACE FUNCTION rag.best_matches(s rag.scope, words rag.keywords, wanted int, needed int) RETURNS rag.ranked[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    budget float8 := 200 + 2 * needed;
    share_of_pair CONSTANT float8 := 0.025;
    share_of_all_pairs CONSTANT float8 := 0.1;
    every_term tsquery := rag.every_term(words, wanted, budget);
    matches int;
    -- From this budget on, every match is scored. Those of a phrase are few unless all its words are common.
    last_budget bigint := CASE WHEN words.phrases IS NULL THEN words.holders[cardinality(words.holders)]
                               ELSE coalesce(words.holders[1], 0) / 10 END;
    is_last boolean;
    titles rag.title_match[];
    titled text[];
    importance float8[];
    sought tsquery;
    repeated tsquery;
    best rag.ranked[];
BEGIN
    IF words.terms IS NULL AND words.phrases IS NULL THEN
        RETURN '{}';
    END IF;
    LOOP
        is_last := every_term IS NULL AND budget >= last_budget;
        IF titles IS NULL OR is_last THEN
            titles := rag.title_matches(s, words, CASE WHEN is_last THEN 'infinity' ELSE 5000::float8 END);
            importance := rag.importance(words, titles);
        END IF;
        IF every_term IS NOT NULL THEN
            sought := every_term;
        ELSIF is_last AND words.phrases IS NOT NULL THEN
            SELECT words.phrase_words, NULL INTO sought, repeated;
        ELSE
            SELECT coalesce(worth.sought && words.phrase_words, worth.sought), worth.repeated INTO sought, repeated
            FROM rag.worth_scoring(words, budget) worth;
        END IF;
        -- A chunk may also match by its title alone. The titles that match best have the same budget.
        titled := rag.best_titles(words, titles, importance,
                                  CASE WHEN is_last THEN 'infinity' WHEN every_term IS NULL THEN budget ELSE wanted END);

        SELECT (array_agg((chunk_id, score)::rag.ranked ORDER BY score DESC, logical_id, chunk_index))[:wanted],
               count(*) FILTER (WHERE every_term IS NULL OR content_tsv @@ every_term)
        INTO best, matches
        FROM (SELECT chunk_id, c.logical_id, chunk_index, content_tsv, coalesce((
                  SELECT * FROM rag.bm25(content_tsv, coalesce(title.terms, ''), token_count / words.mean_length,
                                         words.terms, importance)), 0) AS bm25
              FROM rag.candidates(s) c LEFT JOIN unnest(titles) title ON title.logical_id = c.logical_id
              WHERE (sought IS NULL OR c.logical_id = ANY (titled) OR content_tsv @@ sought
                        AND (repeated IS NULL OR rag.repeats(content_tsv) @@ repeated))
                AND (words.phrases IS NULL OR has_phrases OR content ~* ALL (words.phrases))
              ORDER BY bm25 DESC, c.logical_id, chunk_index LIMIT greatest(wanted + 20, 50)) top,
             LATERAL (SELECT bm25 + coalesce(sum(weight), 0) * CASE count(*) WHEN cardinality(words.pairs) THEN share_of_all_pairs
                                                                           ELSE share_of_pair END AS score
                      FROM unnest(words.pairs, words.pair_weights) AS asked (pair, weight) WHERE content_tsv @@ pair) near;
        EXIT WHEN is_last OR matches >= wanted;
        budget := budget * CASE WHEN every_term IS NULL THEN greatest(3, 2 * wanted / (matches + 1)) ELSE 1 END;
        every_term := NULL;
    END LOOP;
    RETURN coalesce(best, '{}');
END $$;
