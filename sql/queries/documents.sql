-- name: files_to_parse
-- First drop what an interrupted sync parsed from files that have changed since.
DELETE FROM rag.parsed_files p
WHERE tenant_id = %(tenant)s AND source = %(source)s
  AND NOT EXISTS (SELECT FROM rag.files f
                  WHERE f.tenant_id = %(tenant)s AND f.source = %(source)s AND f.path = p.path AND f.stamp = p.stamp);
SELECT path, location, size, signature, checksum, stamp FROM rag.files f
WHERE tenant_id = %(tenant)s AND source = %(source)s AND merged IS DISTINCT FROM stamp
  AND NOT EXISTS (SELECT FROM rag.parsed_files p
                  WHERE p.tenant_id = %(tenant)s AND p.source = %(source)s AND p.path = f.path)
ORDER BY path;

-- name: copy_parsed_files
-- types: uuid text text text text text text bool text text text
COPY rag.parsed_files (tenant_id, source, path, stamp, parser, problem, wanted_id, given, checksum, body, content)
FROM STDIN (FORMAT BINARY);

-- name: stage_documents
-- Unchanged and broken files are staged with no body, which keeps their records as they are.
INSERT INTO incoming (kind, natural_key, wanted_id, given, text_checksum, body, content, path, source_checksum, parser)
SELECT 'document', f.path, p.wanted_id, p.given, p.checksum, p.body::jsonb, p.content, f.path, f.checksum, p.parser
FROM rag.files f
LEFT JOIN rag.parsed_files p ON p.tenant_id = %(tenant)s AND p.source = %(source)s AND p.path = f.path
WHERE f.tenant_id = %(tenant)s AND f.source = %(source)s
  AND (p.path IS NULL OR p.checksum IS NOT NULL OR p.problem IS NOT NULL)
ORDER BY f.path;

-- name: save_file_receipts
-- A file whose change was held back or refused gets no receipt, so the next merge reads it again.
WITH parsed AS (
    DELETE FROM rag.parsed_files WHERE tenant_id = %(tenant)s AND source = %(source)s
    RETURNING path, stamp, problem
)
UPDATE rag.files f
SET merged = CASE WHEN NOT %(held)s AND f.path <> ALL (%(refused)s::text[]) THEN parsed.stamp END,
    problem = parsed.problem
FROM parsed
WHERE f.tenant_id = %(tenant)s AND f.source = %(source)s AND f.path = parsed.path;
SELECT path, problem, merged IS NULL AND NOT %(held)s AS may_pass FROM rag.files
WHERE tenant_id = %(tenant)s AND source = %(source)s AND problem IS NOT NULL ORDER BY path;
