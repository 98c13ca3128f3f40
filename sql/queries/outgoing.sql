-- What a target may be told of a record.

-- name: restricted_among
-- Those that a viewer with no principal would not get. An edge needs its ends, and one that has ended needs all their
-- versions. The ends of a pruned edge are only in the feed's entries.
WITH named AS MATERIALIZED (
    SELECT logical_id, unnest(ARRAY[from_id, to_id]) AS deciding_id FROM rag.records
    WHERE tenant_id = %(tenant)s AND logical_id = ANY (%(ids)s::text[]) AND latest IS NOT FALSE
    UNION
    SELECT logical_id, unnest(ARRAY[from_id, to_id]) FROM rag.changes
    WHERE tenant_id = %(tenant)s AND sequence = ANY (%(entries)s::bigint[])
    UNION
    SELECT id COLLATE "C", id COLLATE "C" FROM unnest(%(ids)s::text[]) id
)
SELECT DISTINCT named.logical_id FROM named JOIN rag.restrictions h ON h.logical_id = deciding_id
WHERE h.tenant_id = %(tenant)s AND h.logical_id = ANY (ARRAY(SELECT deciding_id FROM named))
  AND (binding OR named.logical_id IN (SELECT logical_id FROM named WHERE deciding_id <> logical_id) AND (
      SELECT true FROM rag.records r WHERE r.tenant_id = %(tenant)s AND r.logical_id = named.logical_id AND valid_to IS NULL
  ) IS NULL);

-- name: open_records
SELECT logical_id, kind, version, source, source_path, valid_from, body ->> 'title' AS title, content,
       CASE kind WHEN 'node' THEN rag.strings(body -> 'labels') WHEN 'structured' THEN ARRAY[body ->> 'entity_type']
                 WHEN 'document' THEN '{Document}' ELSE '{}' END AS labels,
       coalesce(body -> 'metadata', '{}') || coalesce(body -> 'fields', body -> 'properties', '{}') AS properties,
       rag.strings(body -> 'tags') AS tags, from_id, relation, to_id,
       rag.plain_list(tenant_id, ARRAY[logical_id, from_id, to_id]) AS principals
FROM rag.records r WHERE tenant_id = %(tenant)s AND logical_id = ANY (%(ids)s::text[]) AND valid_to IS NULL;

-- name: served_chunks
SELECT c.id, c.logical_id, d.version, d.source, d.title, d.tags, c.chunk_index, c.content,
       d.metadata || c.metadata AS metadata, c.embedding::real[] AS vector,
       rag.plain_list(c.tenant_id, ARRAY[c.logical_id]) AS principals
FROM public.rag_chunks c
JOIN public.rag_documents d ON d.tenant_id = %(tenant)s AND d.logical_id = ANY (%(ids)s::text[]) AND d.id = c.document_id
WHERE c.tenant_id = %(tenant)s AND c.logical_id = ANY (%(ids)s::text[]) AND c.embedding IS NOT NULL
ORDER BY c.logical_id, c.chunk_index;
