-- How far each target has followed a tenant, and what it was sent.

CREATE TABLE rag.targets (
    tenant_id   uuid NOT NULL REFERENCES rag.tenants ON DELETE CASCADE,
    name        text NOT NULL,
    recipe      text NOT NULL,    -- its settings and the model. With others, it starts afresh.
    change      bigint NOT NULL,  -- in rag.changes
    publication bigint NOT NULL,
    PRIMARY KEY (tenant_id, name)
);

-- Noted before it is sent. A target is told to remove only these, so it never learns a restricted record's id.
CREATE TABLE rag.sent (
    tenant_id  uuid NOT NULL,
    target     text NOT NULL,
    logical_id text COLLATE "C" NOT NULL,
    from_id    text COLLATE "C",
    to_id      text COLLATE "C"
);
CREATE INDEX sent_by_record ON rag.sent (tenant_id, target, logical_id);
