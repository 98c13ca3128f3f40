-- name: records_at
SELECT * FROM public.rag_records
WHERE tenant_id = %(tenant)s AND kind = coalesce(%(kind)s, kind)
  AND (%(all_versions)s OR valid_from <= %(as_of)s AND (valid_to IS NULL OR valid_to > %(as_of)s))
ORDER BY logical_id, version;

-- name: versions_of
SELECT * FROM public.rag_records WHERE tenant_id = %(tenant)s AND logical_id = %(logical_id)s ORDER BY version;

-- name: versions_that_differ
-- Those valid at just one of two times.
SELECT * FROM (
    SELECT *, valid_from <= %(start)s AND (valid_to IS NULL OR valid_to > %(start)s) AS at_start,
              valid_from <= %(end)s AND (valid_to IS NULL OR valid_to > %(end)s) AS at_end
    FROM public.rag_records
    WHERE tenant_id = %(tenant)s AND (%(logical_id)s::text IS NULL OR logical_id = %(logical_id)s)
) versions
WHERE at_start <> at_end
ORDER BY logical_id;

-- name: lineage
-- A chunk may outlive several versions. This names the one being served, or else the last that held it.
SELECT c.chunk_id, r.record_id, r.source, r.source_path, r.source_checksum, r.parser, c.chunker,
       m.stamp ->> 'embed_model' AS embed_model, m.stamp ->> 'embed_version' AS embed_version,
       coalesce(s.run_id, c.run_id, r.run_id) AS run_id, r.run_id AS record_run_id,
       coalesce(s.published_at, c.published_at) AS published_at, c.unpublished_at
FROM rag.chunks c
LEFT JOIN public.rag_chunks s ON s.tenant_id = %(tenant)s AND s.id = c.chunk_id
LEFT JOIN public.rag_documents d ON d.id = s.document_id
LEFT JOIN rag.chunked k ON k.tenant_id = c.tenant_id AND k.logical_id = c.logical_id
JOIN public.rag_records r ON r.tenant_id = c.tenant_id AND r.logical_id = c.logical_id
                         AND r.version = coalesce(d.version, c.last_version, k.version)
LEFT JOIN rag.models m ON m.served
WHERE c.tenant_id = %(tenant)s AND c.chunk_id = %(chunk_id)s;
