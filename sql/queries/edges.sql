-- name: document_paths
-- The record that a link to each path means: the open one, or else the last one that was there.
SELECT DISTINCT ON (natural_key) natural_key AS path, logical_id, valid_to IS NULL AS open,
       CASE WHEN valid_to IS NULL THEN body -> 'links' END AS links
FROM rag.records
WHERE tenant_id = %(tenant)s AND source = %(source)s AND kind = 'document' AND latest
ORDER BY natural_key, valid_to DESC NULLS FIRST;

-- name: open_rows
SELECT logical_id, source_path, body -> 'fields' AS fields FROM rag.records
WHERE tenant_id = %(tenant)s AND source = %(source)s AND kind = 'structured' AND latest AND valid_to IS NULL;

-- name: dangling_edges
-- A few open edges with an end that is not an open record, and how many there are in all.
WITH open_records AS MATERIALIZED (
    SELECT logical_id, from_id, to_id FROM rag.records
    WHERE tenant_id = %(tenant)s AND latest AND valid_to IS NULL
      AND EXISTS (SELECT FROM rag.records WHERE tenant_id = %(tenant)s AND from_id IS NOT NULL)
)
SELECT edge.logical_id, CASE WHEN origin.logical_id IS NULL THEN edge.from_id ELSE edge.to_id END AS missing,
       count(*) OVER () AS total
FROM open_records edge
LEFT JOIN open_records origin ON origin.logical_id = edge.from_id
LEFT JOIN open_records target ON target.logical_id = edge.to_id
WHERE edge.from_id IS NOT NULL AND (origin.logical_id IS NULL OR target.logical_id IS NULL)
ORDER BY edge.logical_id
LIMIT 20;
