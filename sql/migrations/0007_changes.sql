-- The change feed, and who may see each record.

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
ALTER TABLE rag.changes ENABLE ROW LEVEL SECURITY;

-- The feed starts with the present.
INSERT INTO rag.changes (tenant_id, version, logical_id, kind, change, source, from_id, to_id)
SELECT tenant_id, version, logical_id, kind, 'added', source, from_id, to_id
FROM rag.records WHERE valid_to IS NULL ORDER BY tenant_id, recorded_at, logical_id;

-- The latest access list of each record that has one. It outlives an erasure, which the feed still names.
CREATE TABLE rag.access (
    tenant_id  uuid NOT NULL,
    logical_id text COLLATE "C" NOT NULL,
    principals text[] NOT NULL,  -- sorted
    PRIMARY KEY (tenant_id, logical_id)
);
ALTER TABLE rag.access ENABLE ROW LEVEL SECURITY;
