-- name: describe_for_erasure
-- A row that is taken out of its file after it has expired leaves no trace, so it may be there still.
SELECT valid_to IS NULL AS open, source,
       (valid_to >= expires_at) IS TRUE AND (kind <> 'document' OR EXISTS (
           SELECT FROM rag.items i
           WHERE (i.tenant_id, i.source, i.path) = (r.tenant_id, r.source, r.natural_key) AND gone IS NULL)
       ) AS expired_in_source
FROM rag.records r
WHERE tenant_id = %(tenant)s AND logical_id = %(logical_id)s ORDER BY version DESC LIMIT 1;

-- name: leave_tombstones
-- For its id, its key and, so that a move does not bring a document back, its content. A key or a content that
-- another open record has gets none, since it would close that record.
WITH others AS NOT MATERIALIZED (
    SELECT * FROM rag.records
    WHERE tenant_id = %(tenant)s AND logical_id <> %(logical_id)s AND latest AND valid_to IS NULL
)
INSERT INTO rag.tombstones (tenant_id, digest)
SELECT tenant_id, unnest(array_remove(ARRAY[
    rag.digest(tenant_id::text, logical_id),
    CASE WHEN NOT EXISTS (SELECT FROM others o
                          WHERE (o.source, o.kind, o.natural_key) = (r.source, r.kind, r.natural_key))
         THEN rag.digest(tenant_id::text, source, kind, natural_key) END,
    CASE WHEN content IS NOT NULL AND NOT EXISTS (SELECT FROM others o WHERE o.content = r.content)
         THEN rag.digest(tenant_id::text, 'content', content) END
], NULL))
FROM rag.records r WHERE tenant_id = %(tenant)s AND logical_id = %(logical_id)s AND latest
ON CONFLICT DO NOTHING;

-- name: choose_record
-- With the edges that its links or columns asserted, and the links to it, which only its existence made edges.
CREATE TEMP TABLE chosen AS
SELECT logical_id FROM rag.records WHERE tenant_id = %(tenant)s AND logical_id = %(logical_id)s
UNION
SELECT logical_id FROM rag.records
WHERE tenant_id = %(tenant)s AND from_id = %(logical_id)s
  AND source IN (SELECT name FROM rag.sources WHERE tenant_id = %(tenant)s AND kind <> 'graph')
UNION
SELECT logical_id FROM rag.records
WHERE tenant_id = %(tenant)s AND to_id = %(logical_id)s
  AND source IN (SELECT name FROM rag.sources WHERE tenant_id = %(tenant)s AND kind IN ('documents', 'mentions'));

-- name: choose_source
CREATE TEMP TABLE chosen AS
SELECT logical_id FROM rag.records WHERE tenant_id = %(tenant)s AND source = %(source)s AND latest;
INSERT INTO chosen
SELECT logical_id FROM rag.records
WHERE tenant_id = %(tenant)s AND source = '(mentions)' AND latest AND (from_id IN (TABLE chosen) OR to_id IN (TABLE chosen));

-- name: erase_chosen
-- Removes all that is stored under the ids in `chosen`, and whatever else may quote them.
ANALYZE chosen;
DELETE FROM public.rag_chunks WHERE tenant_id = %(tenant)s AND logical_id IN (TABLE chosen);
DELETE FROM public.rag_documents WHERE tenant_id = %(tenant)s AND logical_id IN (TABLE chosen);
SELECT rag.delete_unserved_copies(%(tenant)s);
DELETE FROM rag.chunked WHERE tenant_id = %(tenant)s AND logical_id IN (TABLE chosen);
DELETE FROM rag.link_names WHERE tenant_id = %(tenant)s AND logical_id IN (TABLE chosen);
DELETE FROM rag.parsed_documents WHERE tenant_id = %(tenant)s;
DELETE FROM rag.ocr_pages WHERE tenant_id = %(tenant)s;
DELETE FROM rag.dangling_edges WHERE tenant_id = %(tenant)s AND logical_id IN (TABLE chosen);
DELETE FROM rag.mentions
WHERE tenant_id = %(tenant)s AND (logical_id IN (TABLE chosen) OR name IN (
    SELECT name FROM rag.names WHERE tenant_id = %(tenant)s AND logical_id IN (TABLE chosen)));
DELETE FROM rag.names WHERE tenant_id = %(tenant)s AND logical_id IN (TABLE chosen);
DELETE FROM rag.words WHERE tenant_id = %(tenant)s AND logical_id IN (TABLE chosen);
CREATE TEMP TABLE chosen_keys AS
SELECT DISTINCT source, kind, natural_key FROM rag.records r
WHERE tenant_id = %(tenant)s AND logical_id IN (TABLE chosen)
EXCEPT
SELECT source, kind, natural_key FROM rag.records
WHERE tenant_id = %(tenant)s AND valid_to IS NULL AND logical_id NOT IN (TABLE chosen);
DELETE FROM rag.waiting
WHERE tenant_id = %(tenant)s AND (logical_id IN (TABLE chosen) OR (source, kind, natural_key) IN (TABLE chosen_keys));
WITH pushed AS (
    -- A row whose key a transform changed is stored under the hash of the key that it was pushed with.
    DELETE FROM rag.inbox
    WHERE tenant_id = %(tenant)s
      AND ((source, key) IN (SELECT source, natural_key FROM chosen_keys)
           OR (source, encode(sha256(convert_to(key, 'UTF8')), 'hex')) IN (SELECT source, natural_key FROM chosen_keys))
    RETURNING source, key
), failures AS (
    DELETE FROM rag.failures WHERE tenant_id = %(tenant)s AND (source, path) IN (TABLE pushed)
)
DELETE FROM rag.items
WHERE tenant_id = %(tenant)s AND (source, path) IN (SELECT source, natural_key FROM chosen_keys WHERE kind = 'document')
  AND (gone IS NOT NULL OR (source, path) IN (TABLE pushed));
DELETE FROM rag.changes WHERE tenant_id = %(tenant)s AND logical_id IN (TABLE chosen);
INSERT INTO rag.changes (tenant_id, version, logical_id, kind, change, source, from_id, to_id)
SELECT tenant_id, version, logical_id, kind, 'erased', source, from_id, to_id FROM rag.records
WHERE tenant_id = %(tenant)s AND latest AND logical_id IN (TABLE chosen);
UPDATE rag.tenants SET unreported = NULL WHERE tenant_id = %(tenant)s;
DELETE FROM rag.failures f
WHERE tenant_id = %(tenant)s AND step IN ('embed', 'publish') AND (source, path) IN (
    SELECT source, substr(source_uri, length(source) + 2) FROM rag.as_documents
    WHERE tenant_id = %(tenant)s AND logical_id IN (TABLE chosen));
WITH records AS (
    DELETE FROM rag.records WHERE tenant_id = %(tenant)s AND logical_id IN (TABLE chosen) RETURNING 1
), chunks AS (
    DELETE FROM rag.chunks WHERE tenant_id = %(tenant)s AND logical_id IN (TABLE chosen) RETURNING 1
)
SELECT (SELECT count(*) FROM records) AS records, (SELECT count(*) FROM chunks) AS chunks;

-- name: finish_erasure
-- An id that another source wanted may be free now, and mentions are found afresh.
DROP TABLE chosen, chosen_keys;
WITH reopened AS (
    UPDATE rag.progress SET status = 'unfinished'
    WHERE tenant_id = %(tenant)s AND (status = 'id_clash' OR stage = 'mention_edges' AND recipe <> '') RETURNING 1
)
UPDATE rag.tenants SET outstanding_since = coalesce(outstanding_since, now())
WHERE tenant_id = %(tenant)s AND EXISTS (SELECT FROM reopened);
UPDATE rag.sources s SET open_records = (
    SELECT coalesce(jsonb_object_agg(kind, records), '{}')
    FROM (SELECT kind, count(*) AS records FROM rag.records r
          WHERE r.tenant_id = s.tenant_id AND r.source = s.name AND latest AND valid_to IS NULL GROUP BY kind) counted)
WHERE tenant_id = %(tenant)s;

-- name: delete_unused_vectors
WITH deleted AS (
    DELETE FROM rag.vectors v
    WHERE tenant_id = %(tenant)s
      AND NOT EXISTS (SELECT FROM rag.chunks c WHERE c.tenant_id = %(tenant)s AND c.text_hash = v.text_hash)
    RETURNING 1
)
SELECT count(*) FROM deleted;

-- name: delete_retired_vectors
WITH deleted AS (
    DELETE FROM rag.vectors
    WHERE tenant_id = %(tenant)s
      AND model_id IN (SELECT model_id FROM rag.models WHERE NOT served AND identity <> %(configured)s)
    RETURNING 1
)
SELECT count(*) FROM deleted;

-- name: prune
-- A record that is still on its way to being served keeps everything until it has arrived.
CREATE TEMP TABLE spared AS
SELECT logical_id FROM rag.chunked WHERE tenant_id = %(tenant)s AND NOT published
UNION
SELECT logical_id FROM rag.chunked k JOIN rag.records r USING (tenant_id, logical_id, version)
WHERE tenant_id = %(tenant)s AND r.valid_to IS NOT NULL AND k.chunks > 0;
UPDATE rag.tenants SET pruned_before = greatest(pruned_before, %(before)s) WHERE tenant_id = %(tenant)s;
WITH records AS (
    DELETE FROM rag.records r
    WHERE tenant_id = %(tenant)s AND valid_to < %(before)s
      AND NOT EXISTS (SELECT FROM spared WHERE spared.logical_id = r.logical_id)
    RETURNING logical_id, version, latest
), chunks AS (
    DELETE FROM rag.chunks c USING records
    WHERE c.tenant_id = %(tenant)s AND (c.logical_id, c.last_version) = (records.logical_id, records.version)
    RETURNING 1
), changes AS (
    -- The closing of a record's last version stays in the feed, for a consumer that is behind.
    DELETE FROM rag.changes c USING records
    WHERE c.tenant_id = %(tenant)s AND (c.logical_id, c.version) = (records.logical_id, records.version)
      AND c.change IN ('added', 'changed')
), link_names AS (
    DELETE FROM rag.link_names n USING records
    WHERE n.tenant_id = %(tenant)s AND n.logical_id = records.logical_id AND records.latest
), receipts AS (
    DELETE FROM rag.chunked k USING records
    WHERE k.tenant_id = %(tenant)s AND (k.logical_id, k.version) = (records.logical_id, records.version)
)
SELECT (SELECT count(*) FROM records) AS records, (SELECT count(*) FROM chunks) AS chunks;

-- name: finish_pruning
DROP TABLE spared;
SELECT rag.delete_unserved_copies(%(tenant)s);

-- name: remove_source
DELETE FROM rag.failures WHERE tenant_id = %(tenant)s AND source = %(source)s;
DELETE FROM rag.waiting WHERE tenant_id = %(tenant)s AND source = %(source)s;
DELETE FROM rag.inbox WHERE tenant_id = %(tenant)s AND source = %(source)s;
DELETE FROM rag.sources WHERE tenant_id = %(tenant)s AND name = %(source)s RETURNING name;

-- name: remove_tenant
-- The tenant's own row goes first, which spares the work of counting its terms down.
DELETE FROM rag.tenants WHERE tenant_id = %(tenant)s;
DELETE FROM rag.terms WHERE tenant_id = %(tenant)s;
DELETE FROM rag.changes WHERE tenant_id = %(tenant)s;
DELETE FROM rag.link_names WHERE tenant_id = %(tenant)s;
DELETE FROM rag.sent WHERE tenant_id = %(tenant)s;
DELETE FROM rag.names WHERE tenant_id = %(tenant)s;
DELETE FROM rag.mentions WHERE tenant_id = %(tenant)s;
DELETE FROM rag.words WHERE tenant_id = %(tenant)s;
DELETE FROM rag.waiting WHERE tenant_id = %(tenant)s;
DELETE FROM rag.inbox WHERE tenant_id = %(tenant)s;
DELETE FROM rag.chunked WHERE tenant_id = %(tenant)s;
DELETE FROM public.rag_chunks WHERE tenant_id = %(tenant)s;
DELETE FROM public.rag_documents WHERE tenant_id = %(tenant)s;
DELETE FROM rag.access WHERE tenant_id = %(tenant)s;
SELECT rag.delete_unserved_copies(%(tenant)s);
WITH records AS (DELETE FROM rag.records WHERE tenant_id = %(tenant)s RETURNING 1),
     chunks AS (DELETE FROM rag.chunks WHERE tenant_id = %(tenant)s RETURNING 1),
     vectors AS (DELETE FROM rag.vectors WHERE tenant_id = %(tenant)s RETURNING 1)
SELECT (SELECT count(*) FROM records) AS records, (SELECT count(*) FROM chunks) AS chunks,
       (SELECT count(*) FROM vectors) AS vectors;
