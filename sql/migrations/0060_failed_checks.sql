-- The asset checks that each tenant failed in its latest run, so that one check can report on every tenant.
CREATE TABLE rag.failed_checks (
    tenant_id uuid NOT NULL REFERENCES rag.tenants ON DELETE CASCADE,
    name text NOT NULL,
    result jsonb NOT NULL,
    PRIMARY KEY (tenant_id, name)
);
