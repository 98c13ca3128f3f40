-- How far each stage has come with each source, and the items (files, queries, pushed data) that a source holds.

ALTER TABLE rag.sources
    ADD revision     bigint NOT NULL DEFAULT 0,       -- rises whenever a scan finds something new
    ADD last_change  bigint NOT NULL DEFAULT 0,       -- in rag.changes, edges aside
    ADD available    boolean NOT NULL DEFAULT false,  -- the latest scan could read it
    ADD needs_scan   boolean NOT NULL DEFAULT false,  -- the next run scans it, whatever its poll_interval
    ADD cursor       jsonb,                           -- where its connector's latest scan ended
    ADD skipped      jsonb NOT NULL DEFAULT '[]',     -- the files left out, counted by type
    ADD former_names text[] NOT NULL DEFAULT '{}',    -- tombstones are hashes of the name that it had then
    ADD url_template text;
ALTER TABLE rag.sources RENAME remembered TO column_types;

-- A stage has work to do for a source until its row here is done, with the source's present input and recipe.
CREATE TABLE rag.progress (
    tenant_id uuid NOT NULL,
    source    text NOT NULL,
    stage     text NOT NULL,
    input     bigint NOT NULL,  -- the revision that was read, or the last change that was followed
    recipe    text NOT NULL,    -- the code and settings that were used
    status    text NOT NULL CHECK (status IN ('done', 'unfinished', 'deletion_refused', 'id_clash')),
    PRIMARY KEY (tenant_id, source, stage),
    FOREIGN KEY (tenant_id, source) REFERENCES rag.sources ON DELETE CASCADE
);
ALTER TABLE rag.progress ENABLE ROW LEVEL SECURITY;

UPDATE rag.sources SET available = observed IS NOT NULL;
-- The other stages start afresh. They find every record as it should be, and change none.
INSERT INTO rag.progress (tenant_id, source, stage, input, recipe, status)
SELECT tenant_id, name, 'chunks', (SELECT coalesce(max(sequence), 0) FROM rag.changes), coalesce(chunked_with, ''),
       CASE WHEN chunked_with IS NULL THEN 'unfinished' ELSE 'done' END
FROM rag.sources;
INSERT INTO rag.progress (tenant_id, source, stage, input, recipe, status)
SELECT tenant_id, name, 'graph_edges', 0, '', 'unfinished' FROM rag.sources;
ALTER TABLE rag.sources
    DROP recipe, DROP observed, DROP change_marker, DROP merged, DROP merged_at, DROP held, DROP clashing,
    DROP edges_derived, DROP chunked_with;
UPDATE rag.tenants SET unreported = NULL;

DROP TABLE rag.parsed_files;
ALTER TABLE rag.files RENAME TO items;
ALTER TABLE rag.items
    DROP stamp, DROP merged, DROP problem,
    ADD parser      text NOT NULL DEFAULT '',
    ADD unreadable  text,                            -- why, if the listing already shows that
    ADD cursor      jsonb,                           -- how far its rows were read, if they are read in part
    ADD pending     boolean NOT NULL DEFAULT true,   -- its records do not reflect it yet
    ADD gone        text CHECK (gone IN ('missing', 'deleted')),  -- it stays until its records have closed
    ADD shares_keys boolean NOT NULL DEFAULT false,  -- with another file, so the two are always read together
    ADD explicit_id text;                            -- the id that a document gives itself
CREATE INDEX items_to_read ON rag.items (tenant_id, source) WHERE pending OR shares_keys;
INSERT INTO rag.items AS known (tenant_id, source, path, location, size, checksum, gone, explicit_id)
SELECT DISTINCT ON (r.tenant_id, r.source, r.natural_key)
       r.tenant_id, r.source, r.natural_key, '', 0, '', 'missing', r.logical_id
FROM rag.records r JOIN rag.sources s ON (s.tenant_id, s.name) = (r.tenant_id, r.source)
WHERE r.kind = 'document' AND r.valid_to IS NULL
ON CONFLICT (tenant_id, source, path) DO UPDATE SET explicit_id = excluded.explicit_id;

-- Documents wait here between parsing and their source's merge, so that hours of parsing survive a kill.
CREATE TABLE rag.parsed_documents (
    tenant_id       uuid NOT NULL,
    source          text NOT NULL,
    path            text COLLATE "C" NOT NULL,
    source_checksum text NOT NULL,
    problem         text,
    may_pass        boolean NOT NULL,  -- the problem is worth another try
    warnings        text[] NOT NULL,
    wanted_id       text,
    explicit_id     boolean NOT NULL,
    checksum        text,              -- NULL for an empty or broken file
    principals      text[],
    dated_from      timestamptz,
    expires_at      timestamptz,
    body            text,
    content         text,
    PRIMARY KEY (tenant_id, source, path),
    FOREIGN KEY (tenant_id, source) REFERENCES rag.sources ON DELETE CASCADE
);
ALTER TABLE rag.parsed_documents ALTER content SET STORAGE EXTERNAL, ENABLE ROW LEVEL SECURITY;

-- An outage stops a whole source or the model, and fails the run.
ALTER TABLE rag.failures
    ADD severity text NOT NULL DEFAULT 'failure' CHECK (severity IN ('outage', 'failure', 'warning')),
    ADD key_hash text;  -- of a bad row's key
UPDATE rag.failures SET severity = 'outage' WHERE path = '';

-- With these two, a merge costs what the change does, not what the source does. They index hashes, which are
-- small however long a key is.
CREATE FUNCTION rag.key_hash(tenant uuid, source text, key text) RETURNS bigint
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN hashtextextended(key, hashtextextended(source, uuid_hash_extended(tenant, 0)));

CREATE INDEX records_by_key ON rag.records (rag.key_hash(tenant_id, source, natural_key)) WHERE latest;
DROP INDEX rag.records_by_source;
CREATE INDEX records_by_source ON rag.records (tenant_id, source, hashtext(source_path)) WHERE latest;

-- The file names by which a document may be linked to (`is_own`), and those that its links end in.
CREATE TABLE rag.link_names (
    tenant_id  uuid NOT NULL,
    is_own     boolean NOT NULL,
    name       bigint NOT NULL,  -- rag.key_hash of the tenant, the source and the name
    logical_id text COLLATE "C" NOT NULL,
    PRIMARY KEY (tenant_id, logical_id, is_own, name)
);
CREATE INDEX link_names_by_name ON rag.link_names (name, is_own);
ALTER TABLE rag.link_names ENABLE ROW LEVEL SECURITY;

-- A table source may keep columns out of hits.
CREATE OR REPLACE VIEW rag.as_documents WITH (security_invoker) AS
SELECT tenant_id, logical_id, version, source, valid_from, valid_to,
       source || CASE kind WHEN 'document' THEN '/' || source_path ELSE '#' || logical_id END AS source_uri,
       body ->> 'title' AS title,
       checksum AS content_hash,
       rag.strings(body -> 'tags') AS tags,
       coalesce(body -> 'metadata', '{}')
           || (coalesce(body -> 'fields', body -> 'properties', '{}') - rag.strings(body -> 'hidden')) AS metadata
FROM rag.records
WHERE kind <> 'edge';
