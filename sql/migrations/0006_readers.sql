-- Row-level security. It is not forced: the owner, which syncs and dumps, always names the tenant itself.

DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY ARRAY[
        'public.rag_documents', 'public.rag_chunks', 'rag.tenants', 'rag.sources', 'rag.files', 'rag.parsed_files',
        'rag.failures', 'rag.tombstones', 'rag.records', 'rag.chunks', 'rag.chunked', 'rag.vectors', 'rag.terms'
    ] LOOP
        EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', name);
        EXECUTE format(
            $policy$CREATE POLICY tenant_isolation ON %s
                    USING (tenant_id = nullif(current_setting('app.tenant_id', true), '')::uuid)$policy$, name);
    END LOOP;
END $$;

-- An application may know its tenant only by name.
CREATE POLICY named_tenant ON rag.tenants FOR SELECT USING (name = current_setting('app.tenant_name', true));

ALTER TABLE rag.models ENABLE ROW LEVEL SECURITY;
CREATE POLICY any_tenant ON rag.models FOR SELECT USING (served AND EXISTS (SELECT FROM rag.tenants));

ALTER TABLE rag.served_elsewhere ENABLE ROW LEVEL SECURITY;
ALTER TABLE rag.discovery ENABLE ROW LEVEL SECURITY;

CREATE FUNCTION rag.grant_reader(reader name) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    EXECUTE format('GRANT USAGE ON SCHEMA rag, public, %s TO %I',
                   (SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'vector'), reader);
    EXECUTE format(
        'GRANT SELECT ON public.rag_documents, public.rag_chunks, public.rag_records, rag.as_documents,
                         rag.tenants, rag.sources, rag.failures, rag.records, rag.chunks, rag.chunked,
                         rag.vectors, rag.terms, rag.models TO %I', reader);
    EXECUTE format('GRANT EXECUTE ON FUNCTION public.rag_search TO %I', reader);
END $$;
