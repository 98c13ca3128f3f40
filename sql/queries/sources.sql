-- name: sources
SELECT *, now() - polled_at AS since_poll FROM rag.sources WHERE tenant_id = %(tenant)s ORDER BY name;

-- name: register_source
INSERT INTO rag.sources (tenant_id, name, kind) VALUES (%(tenant)s, %(source)s, %(kind)s)
ON CONFLICT (tenant_id, name) DO UPDATE SET kind = excluded.kind
RETURNING *, now() - polled_at AS since_poll;

-- name: save_observation
-- What a scan saw. The source needs merging again if that, or its settings, differ from before.
UPDATE rag.sources
SET merged = merged AND observed IS NOT DISTINCT FROM %(observed)s AND recipe = %(recipe)s,
    observed = %(observed)s, recipe = %(recipe)s, change_marker = %(marker)s, polled_at = now()
WHERE tenant_id = %(tenant)s AND name = %(source)s;

-- name: files
SELECT path, location, size, signature, checksum, stamp FROM rag.files
WHERE tenant_id = %(tenant)s AND source = %(source)s ORDER BY path;

-- name: save_files
DELETE FROM rag.files WHERE tenant_id = %(tenant)s AND source = %(source)s AND path = ANY (%(gone)s::text[]);
INSERT INTO rag.files (tenant_id, source, path, location, size, signature, checksum, stamp)
SELECT %(tenant)s, %(source)s, *
FROM unnest(%(path)b::text[], %(location)b::bytea[], %(size)b::bigint[], %(signature)s::text[],
            %(checksum)b::text[], %(stamp)b::text[])
ON CONFLICT (tenant_id, source, path) DO UPDATE
SET location = excluded.location, size = excluded.size, signature = excluded.signature,
    checksum = excluded.checksum, stamp = excluded.stamp;

-- name: reopen_held_sources
UPDATE rag.sources SET merged = false WHERE tenant_id = %(tenant)s AND held RETURNING name;

-- name: reopen_clashing_sources
-- An id that they wanted may be free now.
UPDATE rag.sources SET merged = false WHERE tenant_id = %(tenant)s AND clashing AND name <> %(source)s;

-- name: save_source_receipt
-- Ends a merge, and leaves the edges and chunks that follow from it outstanding.
UPDATE rag.sources
SET merged = %(merged)s, merged_at = %(at)s, held = %(held)s, clashing = %(clashing)s,
    edges_derived = kind = 'graph', chunked_with = CASE WHEN chunked_with = '' THEN '' END,
    observed = coalesce(%(observed)s, observed), remembered = coalesce(%(remembered)s, remembered)
WHERE tenant_id = %(tenant)s AND name = %(source)s;

-- name: mark_edges_derived
UPDATE rag.sources SET edges_derived = true WHERE tenant_id = %(tenant)s AND name = %(source)s;
