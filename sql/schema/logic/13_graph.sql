-- Walks along edges: for `neighbors`, and for a search that follows them.

-- The first `wanted` records, by id, that are an edge away from the frontier. NULL wants them all.
-- The planner expects few edges on a record, and without these settings would sort all of a hub's.
CREATE OR REPLACE FUNCTION rag.adjacent(
    tenant uuid, frontier text[], as_of timestamptz, known_at timestamptz, heading text, only_relation text, wanted int
) RETURNS TABLE (logical_id text, title text, relation text, direction text, via text)
LANGUAGE sql STABLE
SET search_path FROM CURRENT SET enable_sort = off SET enable_seqscan = off SET enable_nestloop = on SET jit = off AS $$
    WITH valid AS NOT MATERIALIZED (
        SELECT * FROM rag.visible_records
        WHERE tenant_id = tenant
          AND rag.holds(as_of, known_at, valid_from, valid_to, recorded_at, closed_at, expires_at, ends_at, redated_at, former_periods)
    ), reached AS (
        SELECT DISTINCT ON (step.logical_id) step.*, via
        FROM unnest(frontier COLLATE "C") via, LATERAL (
            (SELECT DISTINCT ON (left(to_id, 100), to_id) to_id AS logical_id, relation, 'out' AS direction
             FROM valid WHERE heading <> 'in' AND from_id = via AND (only_relation IS NULL OR relation = only_relation)
             ORDER BY left(to_id, 100), to_id, relation COLLATE "C" LIMIT wanted)
            UNION ALL
            (SELECT DISTINCT ON (left(from_id, 100), from_id) from_id, relation, 'in'
             FROM valid WHERE heading <> 'out' AND to_id = via AND (only_relation IS NULL OR relation = only_relation)
             ORDER BY left(from_id, 100), from_id, relation COLLATE "C" LIMIT wanted)
        ) step
        ORDER BY step.logical_id, via, direction DESC
        LIMIT wanted
    )
    SELECT logical_id,
           (SELECT coalesce(body ->> 'title', shown ->> 'title', shown ->> 'name')
            FROM (SELECT body, coalesce(body -> 'fields', body -> 'properties') AS shown
                  FROM valid WHERE valid.logical_id = reached.logical_id ORDER BY version DESC LIMIT 1) found),
           relation, direction, via
    FROM reached ORDER BY logical_id
$$;

-- Among all versions, a hit also has its `span`, and the last `version` of that.
CREATE TYPE rag.placed AS (chunk_id uuid, score float8, logical_id text COLLATE "C", via text COLLATE "C", version int, span tstzrange);

CREATE TYPE rag.edge AS (from_id text COLLATE "C", to_id text COLLATE "C");

-- The visible edges that were valid at the search's time. With <> the planner might scan the other end's index.
CREATE OR REPLACE FUNCTION rag.edges_at(s rag.scope) RETURNS SETOF rag.edge
LANGUAGE sql STABLE AS $$
    SELECT from_id, to_id FROM rag.visible_records
    WHERE tenant_id = s.tenant AND from_id IS DISTINCT FROM to_id
      AND rag.holds(s.as_of, s.known_at, valid_from, valid_to, recorded_at, closed_at, expires_at, ends_at, redated_at, former_periods)
$$;

-- The share of a score that passes along an edge. It says little if its ends have many others like it.
CREATE OR REPLACE FUNCTION rag.edge_strength(edges_in bigint, edges_out bigint) RETURNS float8
LANGUAGE sql IMMUTABLE
RETURN 0.8 / (1 + (edges_in + edges_out - 2) / 20.0);

-- The best records pass their scores one hop along their edges, to the chunk of each neighbour that fits best.
CREATE OR REPLACE FUNCTION rag.one_hop(s rag.scope, ranking rag.placed[], words rag.keywords) RETURNS rag.placed[]
LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
DECLARE
    starts CONSTANT int := 3;
    reached_from_each CONSTANT int := 3;
    most_edges CONSTANT int := 50;
    ranked_records text[] := ARRAY(SELECT DISTINCT left(logical_id, 100) FROM unnest(ranking[:100]));
    importance float8[] := rag.importance(words, '{}');
    steps jsonb;
    near rag.scope := s;
BEGIN
    WITH start AS (
        SELECT logical_id, max(score) AS score FROM unnest(ranking[:starts]) GROUP BY logical_id
    ), step AS (
        -- Of a hub's edges: the first few, and those to records that the query found by itself.
        SELECT start.logical_id AS via, start.score, edge.*
        FROM start, LATERAL (
            (SELECT to_id AS logical_id, * FROM rag.edges_at(s) WHERE from_id = start.logical_id
             ORDER BY left(to_id, 100) LIMIT most_edges)
            UNION (SELECT from_id, * FROM rag.edges_at(s) WHERE to_id = start.logical_id
                   ORDER BY left(from_id, 100) LIMIT most_edges)
            UNION (SELECT to_id, * FROM rag.edges_at(s)
                   WHERE from_id = start.logical_id AND left(to_id, 100) = ANY (ranked_records))
            UNION (SELECT from_id, * FROM rag.edges_at(s)
                   WHERE to_id = start.logical_id AND left(from_id, 100) = ANY (ranked_records))
        ) edge
        WHERE s.records IS NULL OR edge.logical_id = ANY (s.records)
    ), heads AS MATERIALIZED (
        SELECT to_id, (SELECT count(DISTINCT from_id)
                       FROM (SELECT from_id FROM rag.edges_at(s) WHERE to_id = ends.to_id LIMIT most_edges) few) AS edges_in
        FROM (SELECT DISTINCT to_id FROM step) ends
    ), tails AS MATERIALIZED (
        SELECT from_id, (SELECT count(DISTINCT to_id)
                         FROM (SELECT to_id FROM rag.edges_at(s) WHERE from_id = ends.from_id LIMIT most_edges) few) AS edges_out
        FROM (SELECT DISTINCT from_id FROM step) ends
    )
    SELECT jsonb_agg(jsonb_build_object('logical_id', logical_id, 'via', via, 'start', score,
                                        'strength', rag.edge_strength(edges_in, edges_out))),
           array_agg(DISTINCT logical_id)
    INTO steps, near.records
    FROM step JOIN heads USING (to_id) JOIN tails USING (from_id);
    IF steps IS NULL THEN
        RETURN ranking;
    END IF;

    RETURN ARRAY(
        WITH fitting AS MATERIALIZED (
            SELECT DISTINCT ON (c.logical_id) c.logical_id, c.chunk_id, coalesce(own.score, 0) AS score, fit
            FROM rag.candidates(near) c LEFT JOIN unnest(ranking) own USING (chunk_id),
                 LATERAL (SELECT CASE WHEN s.probe IS NOT NULL THEN 1 - distance
                                      ELSE (SELECT * FROM rag.bm25(content_tsv, '', token_count / words.mean_length,
                                                                   words.terms, importance)) END AS fit) f
            ORDER BY c.logical_id, own.score DESC NULLS LAST, fit DESC NULLS LAST, chunk_index
        ), raised AS (
            SELECT chunk_id, logical_id, via, raised AS score,
                   row_number() OVER (PARTITION BY via ORDER BY raised DESC, fit DESC NULLS LAST, logical_id) AS place
            FROM (SELECT logical_id COLLATE "C", via COLLATE "C", start, max(strength) AS strength
                  FROM jsonb_to_recordset(steps) AS (logical_id text, via text, start float8, strength float8)
                  GROUP BY 1, 2, 3) step
            JOIN fitting USING (logical_id),
            LATERAL (SELECT score + (start - score) * strength AS raised) passed
            WHERE start > score
        )
        SELECT (chunk_id, score, logical_id, via, NULL, NULL)::rag.placed
        FROM (SELECT DISTINCT ON (chunk_id) *
              FROM (SELECT chunk_id, score, logical_id, via, ordinality FROM unnest(ranking) WITH ORDINALITY
                    UNION ALL
                    SELECT chunk_id, score, logical_id, via, place FROM raised WHERE place <= reached_from_each) scored
              ORDER BY chunk_id, score DESC, via) best
        ORDER BY score DESC, logical_id, ordinality);
END $$;
