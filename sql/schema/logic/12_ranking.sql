-- Rankings of the chunks in a scope: by vector, by keywords, and by both. Each is best first.

-- The `wanted` nearest chunks. If few of those that the index finds are in the scope, `enough` will do.
CREATE OR REPLACE FUNCTION rag.nearest(s rag.scope, wanted int, enough int) RETURNS rag.ranked[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    thinned boolean := s.filtered OR s.viewer IS NOT NULL OR s.records IS NOT NULL;
    partition regclass := rag.table_of(s);
    breadth int := least(wanted, 1000) * CASE WHEN thinned THEN 10 ELSE 2 END;
    near rag.ranked[];
    shortlist uuid[];
    best rag.ranked[];
BEGIN
    IF NOT thinned AND s.as_of IS NULL THEN
        near := rag.ask_index(partition, s.probe, breadth);
        IF cardinality(near) >= wanted THEN
            RETURN near[:wanted];
        END IF;
    ELSIF s.records IS NULL OR (SELECT * FROM rag.count_chunks(s, s.records)) > 10000 THEN
        near := rag.ask_index(partition, s.probe, breadth);
        shortlist := (SELECT array_agg(chunk_id) FROM unnest(near));
    END IF;
    -- The shortlist speaks only for what scores as well as its last. If too little of that passes, scan.
    LOOP
        best := ARRAY(
            SELECT (chunk_id, score)::rag.ranked
            FROM (SELECT chunk_id, 1 - distance AS score FROM rag.candidates(s, shortlist)
                  WHERE shortlist IS NULL OR 1 - distance >= (near[cardinality(near)]).score
                  ORDER BY score DESC NULLS LAST, logical_id, chunk_index LIMIT wanted) top
            WHERE score <> 'NaN');
        EXIT WHEN shortlist IS NULL OR cardinality(best) >= least(wanted, enough);
        shortlist := NULL;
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
CREATE OR REPLACE FUNCTION rag.ranking(s rag.scope, words rag.keywords, named rag.named_versions, needed int)
RETURNS rag.ranked[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    is_hybrid boolean := s.probe IS NOT NULL AND words.chunks IS NOT NULL;
    prefers boolean := named.versions IS NOT NULL OR EXISTS (SELECT FROM rag.sources WHERE tenant_id = s.tenant AND weight <> 1);
    -- Every edition of a manual may have its own copy of the best passages.
    pool int := greatest(needed, CASE WHEN named.certain THEN 300 WHEN is_hybrid OR prefers THEN 100 END);
    by_phrase rag.ranked[];
    by_words rag.ranked[];
    by_vector rag.ranked[];
    share_of_words float8;
    factors rag.ranked[];
BEGIN
    IF is_hybrid AND words.phrases IS NOT NULL THEN
        by_phrase := rag.best_matches(s, words, pool, needed);
        words.phrases := NULL;
    END IF;
    by_words := rag.best_matches(s, words, pool, needed);
    IF s.probe IS NOT NULL THEN
        -- A shorter pool would hide what is preferred, or let hidden chunks move a viewer's scores.
        by_vector := rag.nearest(s, pool, CASE WHEN prefers OR s.viewer IS NOT NULL THEN pool ELSE greatest(2 * needed, 20) END);
        share_of_words := rag.keyword_weight(words, (by_words[1]).score);
    END IF;
    -- Before the two are scaled, since no factor would lift the last chunk from 0.
    IF prefers THEN
        factors := rag.preferences(s, by_words || by_vector, named);
        by_words := rag.preferred(by_words, factors);
        by_vector := rag.preferred(by_vector, factors);
    END IF;
    IF is_hybrid THEN
        RETURN rag.fused(by_words, by_vector, share_of_words, by_phrase);
    END IF;
    RETURN by_words || by_vector;
END $$;
