-- What MENTIONS edges are made from. It covers open records only, and no reader sees it.

-- A name is its words, joined by spaces. It gives edges while it is `linked`: neither common nor ambiguous.
CREATE TABLE rag.names (
    tenant_id     uuid NOT NULL,
    logical_id    text COLLATE "C" NOT NULL,
    name          text COLLATE "C" NOT NULL,
    most_mentions int NOT NULL,
    linked        boolean NOT NULL DEFAULT false,
    PRIMARY KEY (tenant_id, logical_id, name)
);
CREATE INDEX names_by_name ON rag.names (tenant_id, name);
ALTER TABLE rag.names ENABLE ROW LEVEL SECURITY;

-- The names that each record's text holds.
CREATE TABLE rag.mentions (
    tenant_id  uuid NOT NULL,
    logical_id text COLLATE "C" NOT NULL,
    name       text COLLATE "C" NOT NULL,
    PRIMARY KEY (tenant_id, logical_id, name)
);
CREATE INDEX mentions_by_name ON rag.mentions (tenant_id, name);
ALTER TABLE rag.mentions ENABLE ROW LEVEL SECURITY;

-- Hashes of each text's words, seeded by tenant. A new name finds the older texts that may hold it here.
CREATE TABLE rag.words (
    tenant_id  uuid NOT NULL,
    logical_id text COLLATE "C" NOT NULL,
    words      int[] NOT NULL,
    PRIMARY KEY (tenant_id, logical_id)
);
CREATE INDEX texts_by_word ON rag.words USING gin (words) WITH (gin_pending_list_limit = 16384);
ALTER TABLE rag.words ENABLE ROW LEVEL SECURITY;
