-- What applications have pushed, as they gave it. No reader sees this table.

-- It has no foreign key, so a push never waits for a sync, and may come before the first.
CREATE SEQUENCE rag.push_numbers;
CREATE TABLE rag.inbox (
    tenant_id uuid NOT NULL,
    sequence  bigint NOT NULL DEFAULT nextval('rag.push_numbers'),
    source    text NOT NULL,
    key       text COLLATE "C" NOT NULL,  -- a document's path, or a row's key
    gone      text CHECK (gone IN ('missing', 'deleted')),  -- left out of a replacement, or deleted by name
    checksum  text,
    fields    json,   -- a row, or all of a document but its content
    content   bytea,
    PRIMARY KEY (tenant_id, source, key)
);
CREATE INDEX inbox_in_order ON rag.inbox (tenant_id, source, sequence);
ALTER TABLE rag.inbox ENABLE ROW LEVEL SECURITY;
