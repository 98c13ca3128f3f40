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
