-- An access list belongs to the versions that it was written for, hidden values leave the records that readers may
-- select, and a version knows its end before a sync closes it. Nothing becomes visible to anyone new.

DROP FUNCTION rag.count_restrictions, rag.count_restricted_records, rag.list_id, rag.ask_index CASCADE;
DROP POLICY tenant_isolation ON rag.items;
DROP POLICY tenant_isolation ON rag.tombstones;
ALTER VIEW rag_policy.hidden_records RENAME TO denials;

-- A record's one list is taken to have been that of all its versions.
ALTER TABLE rag.access RENAME TO restrictions;
ALTER TABLE rag.restrictions
    DROP CONSTRAINT access_pkey,
    ADD origin text NOT NULL DEFAULT 'source' CHECK (origin IN ('record', 'source', 'moved', 'doubt')),
    ADD first_version int DEFAULT 1,
    ADD last_version int,
    ADD binding boolean NOT NULL DEFAULT true CHECK (binding OR last_version IS NOT NULL);
ALTER TABLE rag.restrictions ALTER origin DROP DEFAULT, ALTER first_version DROP DEFAULT, ALTER binding DROP DEFAULT;
CREATE INDEX restrictions_by_record ON rag.restrictions (tenant_id, logical_id);
CREATE INDEX restrictions_of_the_past ON rag.restrictions (tenant_id, binding) WHERE last_version IS NOT NULL;
UPDATE rag.restrictions a SET first_version = NULL
WHERE NOT EXISTS (SELECT FROM rag.records r WHERE (r.tenant_id, r.logical_id) = (a.tenant_id, a.logical_id));
-- An erased record's principals go. Its entry in the feed stays hidden.
UPDATE rag.restrictions SET principals = '{}', origin = 'doubt'
WHERE first_version IS NULL
  AND (tenant_id, logical_id) IN (SELECT tenant_id, logical_id FROM rag.changes WHERE change = 'erased');

-- Only the settings say which value is the list. Until a sync has read them, hide each past version that may name
-- another list than the latest does.
INSERT INTO rag.restrictions (tenant_id, logical_id, principals, origin, first_version, last_version, binding)
SELECT old.tenant_id, old.logical_id, '{}', 'doubt', old.version, old.version, false
FROM rag.sources s
JOIN rag.records new ON (new.tenant_id, new.source) = (s.tenant_id, s.name) AND new.latest
JOIN rag.records old ON (old.tenant_id, old.logical_id) = (new.tenant_id, new.logical_id) AND NOT old.latest
WHERE s.restricted AND EXISTS (
    SELECT FROM jsonb_each(coalesce(old.body -> 'fields', old.body -> 'properties', old.body -> 'metadata')) named
    WHERE (old.kind IN ('document', 'edge') OR old.body -> 'hidden' ? key)
      AND value IS DISTINCT FROM coalesce(new.body -> 'fields', new.body -> 'properties', new.body -> 'metadata') -> key);
UPDATE rag.progress SET status = 'unfinished' WHERE stage = 'access_lists';

ALTER TABLE rag.waiting ADD list_origin text;
UPDATE rag.waiting SET list_origin = 'record' WHERE principals IS NOT NULL;
TRUNCATE rag.parsed_documents;
ALTER TABLE rag.parsed_documents ADD list_origin text;

ALTER TABLE rag.tombstones ADD record text, ADD source text, ADD was_listed boolean NOT NULL DEFAULT false;

DROP INDEX rag.inbox_in_order;
CREATE INDEX inbox_in_order ON rag.inbox (tenant_id, source, sequence) WHERE sequence > 0;

-- Every source is read again, under this release's rules. That also shows whose each tombstone is.
UPDATE rag.progress SET recipe = '' WHERE stage IN ('document_records', 'structured_records', 'graph_nodes');
UPDATE rag.tenants SET outstanding_since = coalesce(outstanding_since, now());

CREATE TABLE rag.hidden_values (
    tenant_id       uuid NOT NULL,
    version         int NOT NULL,
    logical_id      text COLLATE "C" NOT NULL,
    checksum        text NOT NULL,
    read_checksum   text NOT NULL,
    source_checksum text,
    fields          jsonb NOT NULL,
    PRIMARY KEY (tenant_id, logical_id, version)
);
INSERT INTO rag.hidden_values
SELECT tenant_id, version, logical_id, checksum, checksum, source_checksum,
       (SELECT jsonb_object_agg(name, coalesce(body -> 'fields', body -> 'properties') -> name)
        FROM unnest(rag.strings(body -> 'hidden')) name)
FROM rag.records WHERE body ? 'hidden';
UPDATE rag.records r
SET source_checksum = NULL, (body, checksum) = (
    SELECT shown, rag.digest(shown::text, content)
    FROM rag.strings(body -> 'hidden') names, LATERAL (SELECT CASE kind WHEN 'node' THEN 'properties' ELSE 'fields' END) own (key),
         jsonb_set_lax(jsonb_set(body - 'hidden', ARRAY[key], (body -> key) - names),
                       '{shown}', nullif((body -> 'shown') - names, '{}'), true, 'delete_key') shown)
WHERE body ? 'hidden';
UPDATE public.rag_documents d SET content_hash = r.checksum
FROM rag.records r JOIN rag.hidden_values USING (tenant_id, logical_id, version)
WHERE (r.tenant_id, r.logical_id, r.version) = (d.tenant_id, d.logical_id, d.version);

ALTER TABLE rag.records ADD ends_at timestamptz;
UPDATE rag.records SET ends_at = expires_at WHERE expires_at IS NOT NULL;
UPDATE rag.records r SET ends_at = w.dated_from
FROM rag.waiting w
WHERE (r.tenant_id, r.logical_id) = (w.tenant_id, w.logical_id) AND r.valid_to IS NULL AND (r.ends_at <= w.dated_from) IS NOT TRUE;
UPDATE rag.records edge SET ends_at = r.ends_at
FROM rag.records r, rag.sources s
WHERE (r.tenant_id, r.logical_id) = (edge.tenant_id, edge.from_id) AND r.valid_to IS NULL AND r.ends_at IS NOT NULL
  AND (s.tenant_id, s.name) = (edge.tenant_id, edge.source) AND s.kind <> 'graph' AND edge.valid_to IS NULL;
DROP INDEX rag.records_expiring;
CREATE INDEX documents_that_left ON rag.records (tenant_id, source) WHERE latest AND kind = 'document' AND valid_to IS NOT NULL;
CREATE INDEX records_ending ON rag.records (ends_at) WHERE ends_at IS NOT NULL AND valid_to IS NULL;
ALTER TABLE public.rag_documents ADD ends_at timestamptz;
UPDATE public.rag_documents d SET ends_at = r.ends_at FROM rag.records r
WHERE (r.tenant_id, r.logical_id, r.version) = (d.tenant_id, d.logical_id, d.version) AND r.ends_at IS NOT NULL;
CREATE INDEX rag_documents_ending ON public.rag_documents (tenant_id, ends_at) WHERE ends_at IS NOT NULL;

-- The keyword statistics of restricted chunks, counted afresh by each chunk's set of lists.
TRUNCATE rag.access_lists, rag.restricted_terms;
ALTER TABLE rag.access_lists ADD part int NOT NULL, DROP CONSTRAINT access_lists_pkey, ADD PRIMARY KEY (tenant_id, list_id, part);
WITH lists AS MATERIALIZED (
    SELECT tenant_id, logical_id, jsonb_agg(DISTINCT principals ORDER BY principals) FILTER (WHERE binding) AS of_served,
           jsonb_agg(DISTINCT principals ORDER BY principals) AS of_closed
    FROM rag.restrictions GROUP BY tenant_id, logical_id
), chunks AS MATERIALIZED (
    SELECT *, left(rag.digest(lists::text), 32)::uuid AS list_id FROM (
        SELECT tenant_id, of_served AS lists, content_tsv, token_count, 1 AS served, 0 AS closed
        FROM public.rag_chunks JOIN lists USING (tenant_id, logical_id) WHERE of_served IS NOT NULL
        UNION ALL
        SELECT tenant_id, of_closed, content_tsv, token_count, 0, 1
        FROM rag.chunks JOIN lists USING (tenant_id, logical_id) WHERE valid_to IS NOT NULL) restricted
), totals AS (
    INSERT INTO rag.access_lists
    SELECT tenant_id, list_id, sum(served), sum(served * token_count), sum(closed), sum(closed * token_count),
           rag.strings(list), part
    FROM chunks, jsonb_array_elements(lists) WITH ORDINALITY parts (list, part) GROUP BY tenant_id, list_id, list, part
)
INSERT INTO rag.restricted_terms
SELECT tenant_id, list_id, sum(served), sum(closed), term
FROM chunks, unnest(tsvector_to_array(content_tsv)) term GROUP BY tenant_id, list_id, term;
