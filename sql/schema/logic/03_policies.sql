-- Row-level security. It is not forced: the owner, which syncs and dumps, always names the tenant itself.

-- Every table has it, so one with no policy below shows a reader nothing.
DO $$
DECLARE
    unguarded regclass;
BEGIN
    FOR unguarded IN
        SELECT oid FROM pg_class
        WHERE relkind IN ('r', 'p') AND NOT relrowsecurity
          AND (relnamespace = 'rag'::regnamespace OR oid IN ('public.rag_documents'::regclass, 'public.rag_chunks'::regclass))
    LOOP
        EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', unguarded);
    END LOOP;
END $$;

DROP POLICY IF EXISTS tenant_isolation ON public.rag_documents;
CREATE POLICY tenant_isolation ON public.rag_documents USING (tenant_id = nullif(current_setting('app.tenant_id', true), '')::uuid);
DROP POLICY IF EXISTS tenant_isolation ON public.rag_chunks;
CREATE POLICY tenant_isolation ON public.rag_chunks USING (tenant_id = nullif(current_setting('app.tenant_id', true), '')::uuid);
DROP POLICY IF EXISTS tenant_isolation ON rag.tenants;
CREATE POLICY tenant_isolation ON rag.tenants USING (tenant_id = nullif(current_setting('app.tenant_id', true), '')::uuid);
DROP POLICY IF EXISTS tenant_isolation ON rag.sources;
CREATE POLICY tenant_isolation ON rag.sources USING (tenant_id = nullif(current_setting('app.tenant_id', true), '')::uuid);
DROP POLICY IF EXISTS tenant_isolation ON rag.items;
CREATE POLICY tenant_isolation ON rag.items USING (tenant_id = nullif(current_setting('app.tenant_id', true), '')::uuid);
DROP POLICY IF EXISTS tenant_isolation ON rag.failures;
CREATE POLICY tenant_isolation ON rag.failures USING (tenant_id = nullif(current_setting('app.tenant_id', true), '')::uuid);
DROP POLICY IF EXISTS tenant_isolation ON rag.tombstones;
CREATE POLICY tenant_isolation ON rag.tombstones USING (tenant_id = nullif(current_setting('app.tenant_id', true), '')::uuid);
DROP POLICY IF EXISTS tenant_isolation ON rag.records;
CREATE POLICY tenant_isolation ON rag.records USING (tenant_id = nullif(current_setting('app.tenant_id', true), '')::uuid);
DROP POLICY IF EXISTS tenant_isolation ON rag.chunks;
CREATE POLICY tenant_isolation ON rag.chunks USING (tenant_id = nullif(current_setting('app.tenant_id', true), '')::uuid);
DROP POLICY IF EXISTS tenant_isolation ON rag.chunked;
CREATE POLICY tenant_isolation ON rag.chunked USING (tenant_id = nullif(current_setting('app.tenant_id', true), '')::uuid);
DROP POLICY IF EXISTS tenant_isolation ON rag.vectors;
CREATE POLICY tenant_isolation ON rag.vectors USING (tenant_id = nullif(current_setting('app.tenant_id', true), '')::uuid);
DROP POLICY IF EXISTS tenant_isolation ON rag.terms;
CREATE POLICY tenant_isolation ON rag.terms USING (tenant_id = nullif(current_setting('app.tenant_id', true), '')::uuid);
DROP POLICY IF EXISTS tenant_isolation ON rag.changes;
CREATE POLICY tenant_isolation ON rag.changes USING (tenant_id = nullif(current_setting('app.tenant_id', true), '')::uuid);
DROP POLICY IF EXISTS tenant_isolation ON rag.progress;
CREATE POLICY tenant_isolation ON rag.progress USING (tenant_id = nullif(current_setting('app.tenant_id', true), '')::uuid);
DROP POLICY IF EXISTS tenant_isolation ON rag.waiting;
CREATE POLICY tenant_isolation ON rag.waiting USING (tenant_id = nullif(current_setting('app.tenant_id', true), '')::uuid);
DROP POLICY IF EXISTS named_tenant ON rag.tenants;
CREATE POLICY named_tenant ON rag.tenants FOR SELECT USING (name = current_setting('app.tenant_name', true));
DROP POLICY IF EXISTS any_tenant ON rag.models;
CREATE POLICY any_tenant ON rag.models FOR SELECT USING (served AND EXISTS (SELECT FROM rag.tenants));
DROP POLICY IF EXISTS access_lists ON rag.records;
CREATE POLICY access_lists ON rag.records AS RESTRICTIVE USING ((records.logical_id IS NULL OR NOT EXISTS (SELECT FROM rag_policy.hidden_records h WHERE h.tenant_id = records.tenant_id AND h.logical_id = records.logical_id))
       AND (records.from_id IS NULL OR NOT EXISTS (SELECT FROM rag_policy.hidden_records h WHERE h.tenant_id = records.tenant_id AND h.logical_id = records.from_id))
       AND (records.to_id IS NULL OR NOT EXISTS (SELECT FROM rag_policy.hidden_records h WHERE h.tenant_id = records.tenant_id AND h.logical_id = records.to_id)));
DROP POLICY IF EXISTS access_lists ON rag.changes;
CREATE POLICY access_lists ON rag.changes AS RESTRICTIVE USING ((changes.logical_id IS NULL OR NOT EXISTS (SELECT FROM rag_policy.hidden_records h WHERE h.tenant_id = changes.tenant_id AND h.logical_id = changes.logical_id))
       AND (changes.from_id IS NULL OR NOT EXISTS (SELECT FROM rag_policy.hidden_records h WHERE h.tenant_id = changes.tenant_id AND h.logical_id = changes.from_id))
       AND (changes.to_id IS NULL OR NOT EXISTS (SELECT FROM rag_policy.hidden_records h WHERE h.tenant_id = changes.tenant_id AND h.logical_id = changes.to_id)));
DROP POLICY IF EXISTS access_lists ON rag.chunks;
CREATE POLICY access_lists ON rag.chunks AS RESTRICTIVE USING ((chunks.logical_id IS NULL OR NOT EXISTS (SELECT FROM rag_policy.hidden_records h WHERE h.tenant_id = chunks.tenant_id AND h.logical_id = chunks.logical_id)));
DROP POLICY IF EXISTS access_lists ON rag.chunked;
CREATE POLICY access_lists ON rag.chunked AS RESTRICTIVE USING ((chunked.logical_id IS NULL OR NOT EXISTS (SELECT FROM rag_policy.hidden_records h WHERE h.tenant_id = chunked.tenant_id AND h.logical_id = chunked.logical_id)));
DROP POLICY IF EXISTS access_lists ON public.rag_documents;
CREATE POLICY access_lists ON public.rag_documents AS RESTRICTIVE USING ((rag_documents.logical_id IS NULL OR NOT EXISTS (SELECT FROM rag_policy.hidden_records h WHERE h.tenant_id = rag_documents.tenant_id AND h.logical_id = rag_documents.logical_id)));
DROP POLICY IF EXISTS access_lists ON public.rag_chunks;
CREATE POLICY access_lists ON public.rag_chunks AS RESTRICTIVE USING ((rag_chunks.logical_id IS NULL OR NOT EXISTS (SELECT FROM rag_policy.hidden_records h WHERE h.tenant_id = rag_chunks.tenant_id AND h.logical_id = rag_chunks.logical_id)));
DROP POLICY IF EXISTS access_lists ON rag.sources;
CREATE POLICY access_lists ON rag.sources AS RESTRICTIVE USING ((SELECT rag.sees_whole_tenant()));
DROP POLICY IF EXISTS access_lists ON rag.failures;
CREATE POLICY access_lists ON rag.failures AS RESTRICTIVE USING ((SELECT rag.sees_whole_tenant()));
DROP POLICY IF EXISTS access_lists ON rag.vectors;
CREATE POLICY access_lists ON rag.vectors AS RESTRICTIVE USING ((SELECT rag.sees_whole_tenant()));
DROP POLICY IF EXISTS access_lists ON rag.terms;
CREATE POLICY access_lists ON rag.terms AS RESTRICTIVE USING ((SELECT rag.sees_whole_tenant()));
DROP POLICY IF EXISTS access_lists ON rag.progress;
CREATE POLICY access_lists ON rag.progress AS RESTRICTIVE USING ((SELECT rag.sees_whole_tenant()));
DROP POLICY IF EXISTS access_lists ON rag.waiting;
CREATE POLICY access_lists ON rag.waiting AS RESTRICTIVE USING ((SELECT rag.sees_whole_tenant()));
