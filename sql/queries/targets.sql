-- name: lock_target
SELECT pg_advisory_lock(hashtextextended('rag_assets/target/' || %(target)s, 0));

-- name: unlock_target
SELECT pg_advisory_unlock(hashtextextended('rag_assets/target/' || %(target)s, 0));

-- name: database_id
INSERT INTO rag.identity DEFAULT VALUES ON CONFLICT DO NOTHING;
SELECT database_id FROM rag.identity;

-- name: awaits_marks
SELECT EXISTS (SELECT FROM rag.targets WHERE tenant_id = %(tenant)s AND name = %(target)s AND NOT marked);

-- name: note_marked
UPDATE rag.targets SET marked = true WHERE tenant_id = %(tenant)s AND name = %(target)s;

-- name: written_from_here
-- The places, from 0, of the unmarked things that this database wrote. A chunk's id is random, and so proves it. Where
-- there is none, or the chunk may have been erased or pruned, the record's id has to do, but only the
-- first time that the target is looked at.
WITH known AS (
    SELECT id, bool_or(erased AND id = logical_id) AS erased
    FROM (SELECT logical_id, from_id, to_id, change = 'erased' AS erased FROM rag.changes WHERE tenant_id = %(tenant)s
          UNION ALL
          SELECT logical_id, from_id, to_id, false FROM rag.sent WHERE tenant_id = %(tenant)s) sent,
         LATERAL (SELECT unnest(ARRAY[logical_id, from_id, to_id]) AS id) named
    WHERE (SELECT wrote_unmarked FROM rag.identity)
      AND NOT EXISTS (SELECT FROM rag.targets WHERE tenant_id = %(tenant)s AND name = %(target)s AND marked)
    GROUP BY id
)
SELECT place - 1
FROM unnest(%(ids)s::text[], %(chunk_ids)s::uuid[]) WITH ORDINALITY found (id, chunk_id, place)
LEFT JOIN rag.chunks c ON c.tenant_id = %(tenant)s AND c.chunk_id = found.chunk_id
LEFT JOIN known ON known.id = found.id
WHERE c.chunk_id IS NOT NULL OR known.id IS NOT NULL AND (
    found.chunk_id IS NULL OR known.erased
    OR (SELECT pruned_before IS NOT NULL FROM rag.tenants WHERE tenant_id = %(tenant)s))
ORDER BY place;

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
