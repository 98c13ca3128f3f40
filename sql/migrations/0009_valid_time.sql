-- Dates that records carry themselves.

-- `valid_to` stays NULL until a sync closes the version, so `closed_at` always says when that became known.
ALTER TABLE rag.records ADD dated_from timestamptz, ADD expires_at timestamptz;
CREATE INDEX records_expiring ON rag.records (expires_at) WHERE expires_at IS NOT NULL AND valid_to IS NULL;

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
ALTER TABLE rag.waiting ENABLE ROW LEVEL SECURITY;
