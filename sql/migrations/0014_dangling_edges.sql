-- The open edges with an end that is not an open record, as of a place in the feed. Only the asset check reads it.

ALTER TABLE rag.tenants ADD dangling_checked bigint NOT NULL DEFAULT 0;
CREATE TABLE rag.dangling_edges (
    tenant_id  uuid NOT NULL REFERENCES rag.tenants ON DELETE CASCADE,
    logical_id text COLLATE "C" NOT NULL,
    missing    text NOT NULL,
    PRIMARY KEY (tenant_id, logical_id)
);
ALTER TABLE rag.dangling_edges ENABLE ROW LEVEL SECURITY;
