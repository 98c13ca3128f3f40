-- One step of a walk through the graph.

-- A record's edges in the order of their other ends, so that the first few of a hub's are found at once.
-- Two whole ids might not fit an index entry.
DROP INDEX rag.records_from, rag.records_to;
CREATE INDEX records_from ON rag.records (tenant_id, from_id, left(to_id, 100)) WHERE from_id IS NOT NULL;
CREATE INDEX records_to ON rag.records (tenant_id, to_id, left(from_id, 100)) WHERE to_id IS NOT NULL;

-- The first `wanted` records, by id, that are an edge away from the frontier. NULL wants them all.
-- The planner expects few edges on a record, and without these settings would sort all of a hub's.
CREATE FUNCTION rag.adjacent(
    tenant uuid, frontier text[], as_of timestamptz, known_at timestamptz, heading text, only_relation text, wanted int
) RETURNS TABLE (logical_id text, title text, relation text, direction text, via text)
LANGUAGE sql STABLE
SET search_path FROM CURRENT SET enable_sort = off SET enable_seqscan = off SET enable_nestloop = on SET jit = off AS $$
    WITH valid AS NOT MATERIALIZED (
        SELECT * FROM rag.visible_records
        WHERE tenant_id = tenant AND recorded_at <= known_at AND valid_from <= as_of
          AND (valid_to IS NULL OR valid_to > as_of OR closed_at > known_at)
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
            FROM (SELECT body, coalesce(body -> 'fields', body -> 'properties') - rag.strings(body -> 'hidden') AS shown
                  FROM valid WHERE valid.logical_id = reached.logical_id ORDER BY version DESC LIMIT 1) found),
           relation, direction, via
    FROM reached ORDER BY logical_id
$$;
