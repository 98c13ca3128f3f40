-- A text that leaves one record and turns up in a more restricted one takes that restriction back to the first.
-- These run after a plan was applied. One of the two records is in that plan. A record has left if it is closed, if
-- its deletion is held, or if its source is not `configured` any more.

-- name: find_moved_rows
-- Rows of two sources are the same if they have one entity type and key.
WITH mine AS MATERIALIZED (
    SELECT logical_id, natural_key, action = 'close' AS has_left FROM plan
    WHERE reason IN ('missing', 'deleted') OR reason IN ('added', 'returned') AND verdict = 'apply' AND %(restricts)s
), theirs AS MATERIALIZED (
    SELECT logical_id, natural_key,
           valid_to IS NOT NULL OR source <> ALL (%(configured)s::text[]) OR source IN (
               SELECT source FROM rag.progress WHERE tenant_id = %(tenant)s AND status = 'deletion_refused') AS has_left
    FROM rag.records
    WHERE latest AND rag.key_hash(tenant_id, source, natural_key) = ANY (ARRAY(
              SELECT rag.key_hash(%(tenant)s, unnest(%(others)s::text[]), natural_key) FROM mine))
      AND (tenant_id, body ->> 'entity_type') IS NOT DISTINCT FROM (%(tenant)s, %(entity_type)s)
)
SELECT CASE WHEN mine.has_left THEN mine.logical_id ELSE theirs.logical_id END AS origin,
       CASE WHEN mine.has_left THEN theirs.logical_id ELSE mine.logical_id END AS destination
FROM mine JOIN theirs USING (natural_key) WHERE mine.has_left <> theirs.has_left;

-- name: gather_documents
-- The documents that have left, and the restricted ones that are there. Says whether there are both, and the plan has
-- one of them.
CREATE TEMP TABLE movable AS
WITH planned AS MATERIALIZED (
    SELECT logical_id FROM plan
    WHERE reason IN ('missing', 'deleted') OR verdict = 'apply' AND reason IN ('added', 'returned')
    UNION
    SELECT unnest(%(relisted)s::text[])
), documents AS MATERIALIZED (
    SELECT logical_id, version, natural_key AS path, split_part(natural_key, '/', -1) AS name, octet_length(content) AS size,
           coalesce(closed_at, recorded_at) AS since,
           CASE WHEN valid_to IS NOT NULL THEN (valid_to >= expires_at) IS NOT TRUE
                ELSE source <> ALL (%(configured)s::text[]) OR (source, natural_key) IN (
                    SELECT source, path FROM rag.items WHERE tenant_id = %(tenant)s AND pending AND gone IS NOT NULL)
           END AS has_left,
           valid_to IS NULL AS is_open
    FROM rag.records
    WHERE EXISTS (TABLE planned) AND tenant_id = %(tenant)s AND latest
      AND source = ANY (ARRAY(SELECT name FROM rag.sources WHERE tenant_id = %(tenant)s AND kind = 'documents'))
      AND kind = 'document'
)
SELECT logical_id, version, path, name, size, has_left, logical_id IN (SELECT logical_id FROM planned) AS is_planned,
       CASE WHEN is_open AND has_left THEN now() ELSE since END AS since
FROM documents d
WHERE has_left OR is_open AND EXISTS (
    SELECT FROM rag.restrictions h
    WHERE h.tenant_id = %(tenant)s AND h.logical_id = d.logical_id AND h.last_version IS NULL AND h.origin <> 'doubt');
ANALYZE movable;
SELECT coalesce(bool_or(is_planned) AND bool_or(has_left) AND NOT bool_and(has_left), false) FROM movable;

-- name: find_copied_documents
WITH texts AS MATERIALIZED (
    SELECT logical_id, has_left, is_planned,
           (SELECT sha256(convert_to(content, 'UTF8')) FROM rag.records r
            WHERE r.tenant_id = %(tenant)s AND (r.logical_id, r.version) = (m.logical_id, m.version)) AS digest
    FROM movable m
    WHERE size IN (SELECT size FROM movable GROUP BY size HAVING bool_or(is_planned) AND bool_or(has_left) AND NOT bool_and(has_left))
)
SELECT origin.logical_id AS origin, min(destination.logical_id) AS destination
FROM texts origin JOIN texts destination USING (digest)
WHERE origin.has_left AND NOT destination.has_left AND (origin.is_planned OR destination.is_planned)
GROUP BY origin.logical_id;

-- name: texts_that_may_have_moved
-- Of one side: the plan's, and those that may match the plan's on the other side, by name or by a change that day.
WITH counterparts AS MATERIALIZED (SELECT name FROM movable WHERE is_planned AND has_left <> %(has_left)s)
SELECT logical_id AS id, path,
       (SELECT content FROM rag.records r
        WHERE r.tenant_id = %(tenant)s AND (r.logical_id, r.version) = (m.logical_id, m.version)) AS content
FROM (SELECT * FROM movable
      WHERE has_left = %(has_left)s
        AND (is_planned OR name IN (TABLE counterparts) OR since > now() - interval '1 day' AND EXISTS (TABLE counterparts))
      ORDER BY name IN (SELECT name FROM movable WHERE has_left <> %(has_left)s) DESC, is_planned DESC, since DESC
      LIMIT %(limit)s) m;

-- name: drop_gathered_documents
DROP TABLE movable;

-- name: carry_restrictions_back
INSERT INTO imposed (logical_id, principals, origin, first_version)
SELECT move.origin, h.principals, 'record', 1
FROM unnest(%(origins)s::text[], %(destinations)s::text[]) move (origin, destination)
JOIN rag.restrictions h ON h.logical_id = move.destination
WHERE h.tenant_id = %(tenant)s AND h.logical_id = ANY (%(destinations)s::text[])
  AND h.last_version IS NULL AND h.origin <> 'doubt';
