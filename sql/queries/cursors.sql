-- name: source_cursor
SELECT cursor FROM rag.sources WHERE tenant_id = %(tenant)s AND name = %(source)s;

-- name: save_source_cursor
-- For what must be kept even if the scan then fails.
UPDATE rag.sources SET cursor = %(cursor)s WHERE tenant_id = %(tenant)s AND name = %(source)s;
