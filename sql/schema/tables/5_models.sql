-- Embedding models, and the vectors that they gave.

CREATE TABLE rag.models (
    model_id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    identity text NOT NULL UNIQUE,
    settings jsonb NOT NULL,
    served   boolean NOT NULL DEFAULT false,
    stamp    jsonb GENERATED ALWAYS AS (
        jsonb_set(jsonb_set('{}', '{embed_model}', settings -> 'model'), '{embed_version}', settings -> 'version')
    ) STORED,
    approved_by uuid  -- the tenant whose sync was told to change to this model, until that is done or called off
);
CREATE UNIQUE INDEX one_served_model ON rag.models (served) WHERE served;

-- When the allowance of requests or tokens that all runs share is free again.
CREATE TABLE rag.rate_limits (
    name    text PRIMARY KEY,
    free_at timestamptz NOT NULL
);

-- Most vectors are in rag_chunks alone: see logic/vectors.
CREATE TABLE rag.vectors (
    tenant_id uuid NOT NULL,
    model_id  int NOT NULL,
    text_hash bytea NOT NULL,
    embedding vector NOT NULL,
    PRIMARY KEY (tenant_id, model_id, text_hash)
) WITH (toast_tuple_target = 8160);
