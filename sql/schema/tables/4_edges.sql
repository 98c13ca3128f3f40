-- What the edges of links and mentions are made from. It covers open records only.

-- The file names by which a document may be linked to (`is_own`), and those that its links end in.
CREATE TABLE rag.link_names (
    tenant_id  uuid NOT NULL,
    is_own     boolean NOT NULL,
    name       bigint NOT NULL,  -- rag.key_hash of the tenant, the source and the name
    logical_id text COLLATE "C" NOT NULL,
    PRIMARY KEY (tenant_id, logical_id, is_own, name)
);
CREATE INDEX link_names_by_name ON rag.link_names (name, is_own);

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

-- The names that each record's text holds.
CREATE TABLE rag.mentions (
    tenant_id  uuid NOT NULL,
    logical_id text COLLATE "C" NOT NULL,
    name       text COLLATE "C" NOT NULL,
    PRIMARY KEY (tenant_id, logical_id, name)
);
CREATE INDEX mentions_by_name ON rag.mentions (tenant_id, name);

-- Hashes of each text's words, seeded by tenant. A new name finds the older texts that may hold it here.
CREATE TABLE rag.words (
    tenant_id  uuid NOT NULL,
    logical_id text COLLATE "C" NOT NULL,
    words      int[] NOT NULL,
    PRIMARY KEY (tenant_id, logical_id)
);
CREATE INDEX texts_by_word ON rag.words USING gin (words) WITH (gin_pending_list_limit = 16384);

-- The open edges with an end that is not an open record, as of a place in the feed. Only the asset check reads it.
CREATE TABLE rag.dangling_edges (
    tenant_id  uuid NOT NULL REFERENCES rag.tenants ON DELETE CASCADE,
    logical_id text COLLATE "C" NOT NULL,
    missing    text NOT NULL,
    PRIMARY KEY (tenant_id, logical_id)
);
