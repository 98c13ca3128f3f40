-- Every chunk that ever was, the vector of every text, and the two tables that serve the present.

CREATE TABLE rag.models (
    model_id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    identity text NOT NULL UNIQUE,
    settings jsonb NOT NULL,
    served   boolean NOT NULL DEFAULT false,
    stamp    jsonb GENERATED ALWAYS AS (
        jsonb_set(jsonb_set('{}', '{embed_model}', settings -> 'model'), '{embed_version}', settings -> 'version')
    ) STORED
);
CREATE UNIQUE INDEX one_served_model ON rag.models (served) WHERE served;

-- When the allowance of requests or tokens that all runs share is free again.
CREATE TABLE rag.rate_limits (
    name    text PRIMARY KEY,
    free_at timestamptz NOT NULL
);

CREATE TABLE rag.vectors (
    tenant_id uuid NOT NULL,
    model_id  int NOT NULL,
    text_hash bytea NOT NULL,
    embedding vector NOT NULL,
    PRIMARY KEY (tenant_id, model_id, text_hash)
) WITH (toast_tuple_target = 8160);

-- A chunk's window spans all the consecutive versions that hold it.
CREATE TABLE rag.chunks (
    chunk_id       uuid PRIMARY KEY,
    tenant_id      uuid NOT NULL,
    valid_from     timestamptz NOT NULL,
    valid_to       timestamptz,
    published_at   timestamptz,  -- these three are copied here when it stops being served
    unpublished_at timestamptz,
    run_id         text,
    last_version   int,
    chunk_index    int NOT NULL,
    token_count    int NOT NULL,
    logical_id     text COLLATE "C" NOT NULL,
    text_hash      bytea NOT NULL,
    chunker        text NOT NULL,
    language       text NOT NULL,
    metadata       jsonb NOT NULL,
    content        text NOT NULL,
    -- Until it closes, rag_chunks has its lexemes.
    content_tsv    tsvector GENERATED ALWAYS AS (
        CASE WHEN valid_to IS NOT NULL THEN rag.lexemes(language, content) END
    ) STORED
) WITH (toast_tuple_target = 8160);
CREATE INDEX chunks_by_record ON rag.chunks (tenant_id, logical_id);
CREATE INDEX closed_chunks ON rag.chunks (tenant_id, valid_to) WHERE valid_to IS NOT NULL;
CREATE INDEX closed_chunks_fts ON rag.chunks USING gin (content_tsv) WHERE valid_to IS NOT NULL;

-- The receipt of chunking: how far each searchable record has come.
CREATE TABLE rag.chunked (
    tenant_id  uuid NOT NULL,
    logical_id text COLLATE "C" NOT NULL,
    version    int NOT NULL,
    chunks     int NOT NULL,  -- how many are open
    recipe     text NOT NULL,
    published  boolean NOT NULL,
    PRIMARY KEY (tenant_id, logical_id)
);
CREATE INDEX unpublished ON rag.chunked (tenant_id, logical_id) WHERE NOT published;

-- Rows with no logical_id, here and in rag_chunks, were written by another program.
CREATE TABLE public.rag_documents (
    id           uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    tenant_id    uuid NOT NULL,
    source_uri   text NOT NULL,
    title        text,
    content_hash text NOT NULL,
    created_at   timestamptz DEFAULT now(),
    logical_id   text COLLATE "C",
    version      int,
    source       text,
    tags         text[] NOT NULL DEFAULT '{}',
    metadata     jsonb NOT NULL DEFAULT '{}',
    UNIQUE (tenant_id, source_uri),
    UNIQUE (logical_id, tenant_id),
    UNIQUE (id, tenant_id)
);

-- `embedding` is given its dimensions when the first model is served.
CREATE TABLE public.rag_chunks (
    id           uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id    uuid NOT NULL,
    document_id  uuid NOT NULL,
    chunk_index  int NOT NULL,
    content      text NOT NULL,
    token_count  int,
    metadata     jsonb NOT NULL DEFAULT '{}',
    embedding    vector,
    content_tsv  tsvector GENERATED ALWAYS AS (rag.lexemes(language, content)) STORED,
    embed_status text NOT NULL DEFAULT 'pending' CHECK (embed_status IN ('pending', 'ready', 'failed')),
    language     text NOT NULL DEFAULT 'english',
    logical_id   text COLLATE "C",
    valid_from   timestamptz,
    published_at timestamptz NOT NULL DEFAULT now(),
    run_id       text,
    PRIMARY KEY (id, tenant_id),
    UNIQUE (document_id, chunk_index, tenant_id),
    FOREIGN KEY (document_id, tenant_id) REFERENCES public.rag_documents (id, tenant_id) ON DELETE CASCADE
) PARTITION BY LIST (tenant_id);
CREATE INDEX rag_chunks_tenant_fts ON public.rag_chunks USING gin (content_tsv)
    WITH (gin_pending_list_limit = 32768);
-- These two are for users' own queries.
CREATE INDEX rag_chunks_metadata ON public.rag_chunks USING gin (metadata jsonb_path_ops);
CREATE INDEX rag_chunks_tenant ON public.rag_chunks (tenant_id);
CREATE INDEX rag_chunks_record ON public.rag_chunks (logical_id);
CREATE TABLE rag.served_elsewhere PARTITION OF public.rag_chunks DEFAULT;

-- What rag_documents should hold for a version of a record.
CREATE VIEW rag.as_documents WITH (security_invoker) AS
SELECT tenant_id, logical_id, version, source, valid_from, valid_to,
       source || CASE kind WHEN 'document' THEN '/' || source_path ELSE '#' || logical_id END AS source_uri,
       body ->> 'title' AS title,
       checksum AS content_hash,
       rag.strings(body -> 'tags') AS tags,
       coalesce(body -> 'metadata', '{}') || coalesce(body -> 'fields', body -> 'properties', '{}') AS metadata
FROM rag.records
WHERE kind <> 'edge';

-- For BM25: how many chunks hold each term.
CREATE TABLE rag.terms (
    tenant_id uuid NOT NULL,
    served    int NOT NULL,
    closed    int NOT NULL,
    term      text COLLATE "C" NOT NULL,
    PRIMARY KEY (tenant_id, term)
) WITH (fillfactor = 70);

-- The trigger's arguments are what each changed row adds to the served and to the closed counts.
CREATE FUNCTION rag.count_terms() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    served_step int := TG_ARGV[0];
    closed_step int := TG_ARGV[1];
    batch record;
    unused text[];
BEGIN
    FOR batch IN
        SELECT tenant_id, count(*) AS chunks, sum(token_count) AS tokens FROM changed
        WHERE logical_id IS NOT NULL AND content_tsv IS NOT NULL GROUP BY tenant_id
    LOOP
        UPDATE rag.tenants
        SET served_chunks = served_chunks + served_step * batch.chunks,
            served_tokens = served_tokens + served_step * batch.tokens,
            closed_chunks = closed_chunks + closed_step * batch.chunks,
            closed_tokens = closed_tokens + closed_step * batch.tokens
        WHERE tenant_id = batch.tenant_id;
        CONTINUE WHEN NOT FOUND;

        WITH counted AS (
            INSERT INTO rag.terms AS known (tenant_id, term, served, closed)
            SELECT batch.tenant_id, term, served_step * count(*), closed_step * count(*)
            FROM (SELECT unnest(tsvector_to_array(content_tsv)) COLLATE "C" AS term FROM changed
                  WHERE logical_id IS NOT NULL AND tenant_id = batch.tenant_id) used
            GROUP BY term
            ON CONFLICT (tenant_id, term) DO UPDATE
            SET served = known.served + excluded.served, closed = known.closed + excluded.closed
            RETURNING term, served, closed
        )
        SELECT array_agg(term) INTO unused FROM counted WHERE served = 0 AND closed = 0;
        DELETE FROM rag.terms WHERE tenant_id = batch.tenant_id AND term = ANY (unused);
    END LOOP;
    RETURN NULL;
END $$;
REVOKE EXECUTE ON FUNCTION rag.count_terms FROM PUBLIC;

CREATE TRIGGER count_inserted AFTER INSERT ON public.rag_chunks
REFERENCING NEW TABLE AS changed EXECUTE FUNCTION rag.count_terms(1, 0);
CREATE TRIGGER count_updated AFTER UPDATE ON public.rag_chunks
REFERENCING NEW TABLE AS changed EXECUTE FUNCTION rag.count_terms(1, 0);
CREATE TRIGGER discount_updated AFTER UPDATE ON public.rag_chunks
REFERENCING OLD TABLE AS changed EXECUTE FUNCTION rag.count_terms('-1', 0);
CREATE TRIGGER discount_deleted AFTER DELETE ON public.rag_chunks
REFERENCING OLD TABLE AS changed EXECUTE FUNCTION rag.count_terms('-1', 0);

CREATE TRIGGER count_inserted AFTER INSERT ON rag.chunks
REFERENCING NEW TABLE AS changed EXECUTE FUNCTION rag.count_terms(0, 1);
CREATE TRIGGER count_updated AFTER UPDATE ON rag.chunks
REFERENCING NEW TABLE AS changed EXECUTE FUNCTION rag.count_terms(0, 1);
CREATE TRIGGER discount_updated AFTER UPDATE ON rag.chunks
REFERENCING OLD TABLE AS changed EXECUTE FUNCTION rag.count_terms(0, '-1');
CREATE TRIGGER discount_deleted AFTER DELETE ON rag.chunks
REFERENCING OLD TABLE AS changed EXECUTE FUNCTION rag.count_terms(0, '-1');
