-- Every version of every record, the changes that wait, and the feed.
-- The bulk tables have no foreign key to their tenant: it would be checked row by row.

CREATE TABLE rag.records (
    tenant_id       uuid NOT NULL,
    valid_from      timestamptz NOT NULL,
    valid_to        timestamptz,       -- NULL until a sync closes it, so `closed_at` says when that became known
    recorded_at     timestamptz NOT NULL,
    closed_at       timestamptz,
    version         int NOT NULL CHECK (version > 0),
    latest          boolean NOT NULL DEFAULT true,
    logical_id      text COLLATE "C" NOT NULL,
    kind            text NOT NULL CHECK (kind IN ('document', 'structured', 'node', 'edge')),
    source          text NOT NULL,
    natural_key     text COLLATE "C" NOT NULL,
    checksum        text NOT NULL,
    change_reason   text NOT NULL,
    run_id          text NOT NULL,
    source_path     text,
    source_checksum text,
    parser          text,
    from_id         text COLLATE "C",  -- copied from an edge's body: under row-level security, only columns use indexes
    relation        text,
    to_id           text COLLATE "C",
    body            jsonb NOT NULL,
    content         text,
    dated_from      timestamptz,       -- the dates that the record carries itself
    expires_at      timestamptz,
    title_tsv       tsvector,          -- a title belongs to a version, and a chunk may outlive many
    PRIMARY KEY (tenant_id, logical_id, version),
    CONSTRAINT window_is_not_empty CHECK (valid_to > valid_from)
);
-- With these two, a merge costs what the change does, not what the source does. They are partial, so that no
-- estimate can lead a look-up by id away from the primary key.
CREATE INDEX records_by_key ON rag.records (rag.key_hash(tenant_id, source, natural_key)) WHERE latest;
CREATE INDEX records_by_source ON rag.records (tenant_id, source, hashtext(source_path)) WHERE latest;
-- A record's edges in the order of their other ends, so that the first few of a hub's are found at once.
-- Two whole ids might not fit an index entry.
CREATE INDEX records_from ON rag.records (tenant_id, from_id, left(to_id, 100)) WHERE from_id IS NOT NULL;
CREATE INDEX records_to ON rag.records (tenant_id, to_id, left(from_id, 100)) WHERE to_id IS NOT NULL;
CREATE INDEX records_expiring ON rag.records (expires_at) WHERE expires_at IS NOT NULL AND valid_to IS NULL;
CREATE INDEX records_by_title ON rag.records USING gin (title_tsv) WITH (gin_pending_list_limit = 256)
WHERE title_tsv IS NOT NULL;

-- Changes dated in the future. No reader sees this table.
CREATE TABLE rag.waiting (
    tenant_id       uuid NOT NULL,
    dated_from      timestamptz NOT NULL,
    expires_at      timestamptz,
    explicit_id     boolean NOT NULL,
    source          text NOT NULL,
    kind            text NOT NULL,
    natural_key     text COLLATE "C" NOT NULL,
    logical_id      text COLLATE "C",  -- the record that it is to become a version of, if that exists
    wanted_id       text COLLATE "C" NOT NULL,
    checksum        text NOT NULL,
    source_path     text,
    source_checksum text,
    parser          text,
    principals      text[],
    body            jsonb NOT NULL,
    content         text
);
CREATE INDEX waiting_by_date ON rag.waiting (tenant_id, source, dated_from);

-- A tenant has one writer at a time, so its changes commit in the order of their numbers.
CREATE TABLE rag.changes (
    tenant_id  uuid NOT NULL,
    sequence   bigint GENERATED ALWAYS AS IDENTITY,
    version    int NOT NULL,
    logical_id text COLLATE "C" NOT NULL,
    kind       text NOT NULL,
    change     text NOT NULL,     -- added, changed, deleted or erased
    source     text NOT NULL,
    from_id    text COLLATE "C",  -- an edge's ends, which decide who may see it
    to_id      text COLLATE "C",
    PRIMARY KEY (tenant_id, sequence)
);

-- The latest access list of each record that has one. It outlives an erasure, which the feed still names.
CREATE TABLE rag.access (
    tenant_id  uuid NOT NULL,
    logical_id text COLLATE "C" NOT NULL,
    principals text[] NOT NULL,  -- sorted
    PRIMARY KEY (tenant_id, logical_id)
);
