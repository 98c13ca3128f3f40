-- What `status` and `verify` ask on a viewer's behalf.

-- name: sees_whole_tenant
SELECT rag.sees_whole_tenant();

-- name: reads_as_owner
SELECT rag.viewer_principals() IS NULL;

-- name: tenant_summary
-- Only the columns that a reader is granted.
SELECT name, last_sync, outstanding_since, coalesce(clock_timestamp() - outstanding_since, '0') AS lag
FROM rag.tenants WHERE tenant_id = %(tenant)s;

-- name: tenant_names
SELECT tenant_id, name FROM rag.tenants ORDER BY name;

-- name: count_visible_records
SELECT kind, count(*) AS total FROM rag.visible_records
WHERE tenant_id = %(tenant)s AND latest AND valid_to IS NULL GROUP BY kind;

-- name: count_visible_chunks
SELECT embed_status AS kind, count(*) AS total FROM public.rag_chunks
WHERE tenant_id = %(tenant)s
  AND logical_id IN (SELECT logical_id FROM rag.visible_records WHERE tenant_id = %(tenant)s AND latest)
GROUP BY embed_status;

-- name: visible_among
SELECT DISTINCT logical_id FROM rag.visible_records WHERE tenant_id = %(tenant)s AND logical_id = ANY (%(ids)s);
