-- How far each target has followed a tenant, and what it was sent.

-- The id with which this database marks what it writes to a target. It is made on first use, so that the databases
-- made from one template do not share it.
CREATE TABLE rag.identity (
    only_row       boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    database_id    uuid NOT NULL DEFAULT gen_random_uuid(),
    wrote_unmarked boolean NOT NULL DEFAULT false  -- it ran release 2, which made no marks
);

CREATE TABLE rag.targets (
    tenant_id   uuid NOT NULL REFERENCES rag.tenants ON DELETE CASCADE,
    name        text NOT NULL,
    recipe      text NOT NULL,    -- its settings and the model. With others, it starts afresh.
    change      bigint NOT NULL,  -- in rag.changes
    publication bigint NOT NULL,
    marked      boolean NOT NULL DEFAULT true,  -- false until what release 2 wrote there has been marked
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
