-- name: lock_target
SELECT pg_advisory_lock(hashtextextended('rag_assets/target/' || %(target)s, 0));

-- name: unlock_target
SELECT pg_advisory_unlock(hashtextextended('rag_assets/target/' || %(target)s, 0));

-- name: position_of
SELECT recipe, change, publication FROM rag.targets WHERE tenant_id = %(tenant)s AND name = %(target)s;

-- name: save_position
INSERT INTO rag.targets (tenant_id, name, recipe, change, publication)
VALUES (%(tenant)s, %(target)s, %(recipe)s, %(change)s, %(publication)s)
ON CONFLICT (tenant_id, name) DO UPDATE
SET recipe = excluded.recipe, change = excluded.change, publication = excluded.publication;

-- name: forget_target
DELETE FROM rag.sent WHERE tenant_id = %(tenant)s AND target = %(target)s;
DELETE FROM rag.targets WHERE tenant_id = %(tenant)s AND name = %(target)s;

-- name: forget_other_targets
DELETE FROM rag.sent WHERE tenant_id = %(tenant)s AND target <> ALL (%(kept)s::text[]);
DELETE FROM rag.targets WHERE tenant_id = %(tenant)s AND name <> ALL (%(kept)s::text[]);
DELETE FROM rag.failures
WHERE tenant_id = %(tenant)s AND step LIKE 'target %%' AND substr(step, 8) <> ALL (%(kept)s::text[]);

-- name: changes_after
SELECT sequence, logical_id, kind, version, change FROM rag.changes
WHERE tenant_id = %(tenant)s AND sequence > %(after)s ORDER BY sequence LIMIT %(limit)s;

-- name: publications_after
SELECT logical_id, publication FROM rag.chunked
WHERE tenant_id = %(tenant)s AND publication > %(after)s ORDER BY publication LIMIT %(limit)s;

-- name: chunk_counts
SELECT logical_id, chunks AS size, coalesce(publication, 0) AS publication FROM rag.chunked
WHERE tenant_id = %(tenant)s AND logical_id = ANY (%(ids)s::text[]);

-- name: restricted_among
-- An edge is restricted if either of its ends is. Those of a pruned edge are only in the feed's entries.
WITH named AS MATERIALIZED (
    SELECT logical_id, unnest(ARRAY[logical_id, from_id, to_id]) AS deciding_id FROM rag.records
    WHERE tenant_id = %(tenant)s AND logical_id = ANY (%(ids)s::text[]) AND latest IS NOT FALSE
    UNION
    SELECT logical_id, unnest(ARRAY[from_id, to_id]) FROM rag.changes
    WHERE tenant_id = %(tenant)s AND sequence = ANY (%(entries)s::bigint[])
    UNION
    SELECT id COLLATE "C", id COLLATE "C" FROM unnest(%(ids)s::text[]) id
)
SELECT DISTINCT logical_id FROM named WHERE deciding_id IN (
    SELECT logical_id FROM rag.access
    WHERE tenant_id = %(tenant)s AND logical_id = ANY (ARRAY(SELECT deciding_id FROM named)));

-- name: open_records
-- Columns that a source keeps out of hits stay out of targets too.
SELECT logical_id, kind, version, source, source_path, valid_from, body ->> 'title' AS title, content,
       CASE kind WHEN 'node' THEN rag.strings(body -> 'labels') WHEN 'structured' THEN ARRAY[body ->> 'entity_type']
                 WHEN 'document' THEN '{Document}' ELSE '{}' END AS labels,
       coalesce(body -> 'metadata', '{}')
           || (coalesce(body -> 'fields', body -> 'properties', '{}') - rag.strings(body -> 'hidden')) AS properties,
       rag.strings(body -> 'tags') AS tags, from_id, relation, to_id,
       (SELECT principals FROM rag.access a
        WHERE (a.tenant_id, a.logical_id) = (r.tenant_id, r.logical_id)) AS principals
FROM rag.records r WHERE tenant_id = %(tenant)s AND logical_id = ANY (%(ids)s::text[]) AND valid_to IS NULL;

-- name: served_chunks
SELECT c.id, c.logical_id, d.version, d.source, d.title, d.tags, c.chunk_index, c.content,
       d.metadata || c.metadata AS metadata, c.embedding::real[] AS vector,
       (SELECT principals FROM rag.access a
        WHERE (a.tenant_id, a.logical_id) = (c.tenant_id, c.logical_id)) AS principals
FROM public.rag_chunks c
JOIN public.rag_documents d ON d.tenant_id = %(tenant)s AND d.logical_id = ANY (%(ids)s::text[]) AND d.id = c.document_id
WHERE c.tenant_id = %(tenant)s AND c.logical_id = ANY (%(ids)s::text[]) AND c.embedding IS NOT NULL
ORDER BY c.logical_id, c.chunk_index;

-- name: note_sending
-- Returns what the target may hold of `ids` from before.
WITH earlier AS (
    SELECT logical_id, from_id, to_id FROM rag.sent
    WHERE tenant_id = %(tenant)s AND target = %(target)s AND logical_id = ANY (%(ids)s::text[])
), noted AS (
    INSERT INTO rag.sent (tenant_id, target, logical_id, from_id, to_id)
    SELECT %(tenant)s, %(target)s, * FROM (
        SELECT id COLLATE "C", from_id COLLATE "C", to_id COLLATE "C"
        FROM unnest(%(present)s::text[], %(from_ids)s::text[], %(to_ids)s::text[]) sending (id, from_id, to_id)
        EXCEPT TABLE earlier) new
)
TABLE earlier;

-- name: note_removed
DELETE FROM rag.sent WHERE tenant_id = %(tenant)s AND target = %(target)s AND logical_id = ANY (%(ids)s::text[]);

-- name: ids_of_present_records
SELECT logical_id FROM rag.records WHERE tenant_id = %(tenant)s AND latest AND valid_to IS NULL
UNION
SELECT logical_id FROM public.rag_documents WHERE tenant_id = %(tenant)s AND logical_id IS NOT NULL;
