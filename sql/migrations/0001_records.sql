-- Tenants, what was seen in their sources, and every version of every record.

CREATE TABLE rag.tenants (
    tenant_id         uuid PRIMARY KEY,
    name              text NOT NULL UNIQUE,
    language          text NOT NULL,
    recipe            text,                            -- the chunker and the model that it was last scanned for
    changed_at        timestamptz,                     -- valid time of the latest change
    unfinished        boolean NOT NULL DEFAULT false,  -- the sync at changed_at may be resumed at that time
    pruned_before     timestamptz,
    replayed_commit   text,                            -- set while a replay is under way
    outstanding_since timestamptz,
    attempts          int NOT NULL DEFAULT 0,
    retry_at          timestamptz,
    last_sync         timestamptz,
    unreported        jsonb,                           -- stage reports of a direct sync, for the sensor
    prepared_model    int,                             -- the next model, once all its texts have that one's vectors
    served_chunks     bigint NOT NULL DEFAULT 0,
    served_tokens     bigint NOT NULL DEFAULT 0,
    closed_chunks     bigint NOT NULL DEFAULT 0,
    closed_tokens     bigint NOT NULL DEFAULT 0
);

CREATE TABLE rag.sources (
    tenant_id     uuid NOT NULL REFERENCES rag.tenants ON DELETE CASCADE,
    name          text NOT NULL,
    kind          text NOT NULL,
    recipe        text,                             -- digest of its settings at the latest scan
    observed      text,                             -- checksum of its content; NULL while it cannot be read
    polled_at     timestamptz,
    change_marker text,                             -- digest of the latest change_query result
    merged        boolean NOT NULL DEFAULT false,   -- its records match `observed`
    merged_at     timestamptz,                      -- valid time of the latest merge
    held          boolean NOT NULL DEFAULT false,   -- a mass deletion was refused
    clashing      boolean NOT NULL DEFAULT false,   -- it wants an id that another record holds
    edges_derived boolean NOT NULL DEFAULT true,
    chunked_with  text DEFAULT '',                  -- chunking recipe; '' for no chunks, NULL while outstanding
    remembered    jsonb NOT NULL DEFAULT '{}',      -- column types
    open_records  jsonb NOT NULL DEFAULT '{}',      -- count by kind
    PRIMARY KEY (tenant_id, name)
);

CREATE TABLE rag.files (
    tenant_id uuid NOT NULL,
    source    text NOT NULL,
    path      text COLLATE "C" NOT NULL,
    location  bytea NOT NULL,  -- the name as the file system spells it
    size      bigint NOT NULL,
    signature text,            -- stat fields or ETag; NULL if they are too recent to trust
    checksum  text NOT NULL,
    stamp     text NOT NULL,   -- digest of checksum, parser and settings
    merged    text,            -- the stamp that the records reflect
    problem   text,
    PRIMARY KEY (tenant_id, source, path),
    FOREIGN KEY (tenant_id, source) REFERENCES rag.sources ON DELETE CASCADE
);

-- Documents wait here between parsing and their source's merge, so that hours of parsing survive a kill.
CREATE TABLE rag.parsed_files (
    tenant_id uuid NOT NULL,
    source    text NOT NULL,
    path      text COLLATE "C" NOT NULL,
    stamp     text,  -- NULL if the problem may pass
    parser    text,
    problem   text,
    wanted_id text,
    given     boolean,
    checksum  text,  -- NULL for an empty or broken file
    body      text,
    content   text,
    PRIMARY KEY (tenant_id, source, path),
    FOREIGN KEY (tenant_id, source) REFERENCES rag.sources ON DELETE CASCADE
);
ALTER TABLE rag.parsed_files ALTER content SET STORAGE EXTERNAL;

CREATE TABLE rag.failures (
    tenant_id uuid NOT NULL REFERENCES rag.tenants ON DELETE CASCADE,
    position  bigint GENERATED ALWAYS AS IDENTITY,
    step      text NOT NULL,
    source    text NOT NULL,
    path      text NOT NULL,
    reason    text NOT NULL,
    PRIMARY KEY (tenant_id, position)
);

CREATE TABLE rag.tombstones (
    tenant_id uuid NOT NULL REFERENCES rag.tenants ON DELETE CASCADE,
    digest    text NOT NULL,
    PRIMARY KEY (tenant_id, digest)
);

-- The latest result of the tenants_from query.
CREATE TABLE rag.discovery (
    only_row  boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    recipe    text NOT NULL,
    polled_at timestamptz NOT NULL,
    result    jsonb NOT NULL
);

-- The bulk tables have no foreign key to their tenant: it would be checked row by row.
CREATE TABLE rag.records (
    tenant_id       uuid NOT NULL,
    valid_from      timestamptz NOT NULL,
    valid_to        timestamptz,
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
    PRIMARY KEY (tenant_id, logical_id, version),
    CONSTRAINT window_is_not_empty CHECK (valid_to > valid_from)
);
-- Partial, so that no estimate can lead a look-up by id away from the primary key.
CREATE INDEX records_by_source ON rag.records (tenant_id, source, kind) WHERE latest;
CREATE INDEX records_from ON rag.records (tenant_id, from_id) WHERE from_id IS NOT NULL;
CREATE INDEX records_to ON rag.records (tenant_id, to_id) WHERE to_id IS NOT NULL;

-- If each window ends before the next begins, none overlap. Unlike an exclusion constraint, this proof costs
-- nothing for a first version or a closing.
CREATE FUNCTION rag.refuse_overlap() RETURNS trigger
LANGUAGE plpgsql SET search_path FROM CURRENT SET enable_seqscan = off AS $$
BEGIN
    PERFORM FROM rag.records other
    WHERE other.tenant_id = NEW.tenant_id AND other.logical_id = NEW.logical_id
      AND other.version IN (NEW.version - 1, NEW.version + 1)
      AND CASE WHEN other.version < NEW.version THEN coalesce(other.valid_to, 'infinity') > NEW.valid_from
               ELSE coalesce(NEW.valid_to, 'infinity') > other.valid_from END;
    IF FOUND THEN
        RAISE exclusion_violation USING MESSAGE = 'the windows of two versions of one record overlap';
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER new_window_does_not_overlap AFTER INSERT ON rag.records
FOR EACH ROW WHEN (NEW.version > 1) EXECUTE FUNCTION rag.refuse_overlap();

CREATE TRIGGER moved_window_does_not_overlap AFTER UPDATE ON rag.records
FOR EACH ROW WHEN (
    NEW.valid_from <> OLD.valid_from OR NEW.version <> OLD.version OR NEW.logical_id <> OLD.logical_id
    OR coalesce(NEW.valid_to, 'infinity') > coalesce(OLD.valid_to, 'infinity')
) EXECUTE FUNCTION rag.refuse_overlap();

CREATE FUNCTION rag.digest(VARIADIC parts text[]) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE
RETURN encode(sha256(convert_to(parts::text, 'UTF8')), 'hex');

-- For a derived id that is taken. The first suffix may be taken too, by an earlier file that has since moved.
CREATE FUNCTION rag.suffixed_id(tenant uuid, wanted text, VARIADIC identity text[]) RETURNS text
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET enable_seqscan = off AS $$
DECLARE
    candidate text;
BEGIN
    LOOP
        candidate := wanted || '_' || left(rag.digest(VARIADIC identity), 12);
        EXIT WHEN NOT EXISTS (SELECT FROM rag.records WHERE tenant_id = tenant AND logical_id = candidate COLLATE "C");
        identity := identity || candidate;
    END LOOP;
    RETURN candidate;
END $$;

CREATE FUNCTION rag.record_id(kind text, logical_id text, version int) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE kind WHEN 'document' THEN 'doc_' WHEN 'structured' THEN '' ELSE kind || '_' END
       || logical_id || '_v' || version::text;

CREATE FUNCTION rag.strings(list jsonb) RETURNS text[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN list IS NULL THEN '{}' ELSE ARRAY(SELECT jsonb_array_elements_text(list)) END;

CREATE VIEW public.rag_records WITH (security_invoker) AS
SELECT tenant_id,
       rag.record_id(kind, logical_id, version) AS record_id,
       logical_id, version, kind, source, source_path, valid_from, valid_to,
       body ->> 'title' AS title,
       body ->> 'format' AS format,
       content,
       rag.strings(body -> 'tags') AS tags,
       coalesce(body -> 'metadata', '{}') AS metadata,
       body ->> 'entity_type' AS entity_type,
       body -> 'fields' AS fields,
       CASE WHEN kind IN ('node', 'edge') THEN kind END AS record_type,
       CASE WHEN kind = 'node' THEN rag.strings(body -> 'labels') END AS labels,
       body -> 'properties' AS properties,
       from_id, relation, to_id,
       checksum, change_reason, recorded_at, closed_at, run_id, source_checksum, parser
FROM rag.records;
