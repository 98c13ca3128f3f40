-- What a reader is granted. After any migration, every reader is granted it again.

CREATE OR REPLACE FUNCTION rag.grant_reader(reader name) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    EXECUTE format('GRANT USAGE ON SCHEMA rag, public, %s TO %I',
                   (SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'vector'), reader);
    EXECUTE format(
        'GRANT SELECT ON public.rag_documents, public.rag_chunks, public.rag_records, public.rag_changes,
                         rag.records, rag.visible_records, rag.changes, rag.visible_changes, rag.as_documents,
                         rag.tenants, rag.sources, rag.failures, rag.chunks, rag.chunked, rag.models TO %I', reader);
    EXECUTE format('GRANT EXECUTE ON FUNCTION public.rag_search TO %I', reader);
END $$;

-- The roles that were given to rag.grant_reader, and have not been revoked since.
CREATE VIEW rag.readers AS
SELECT rolname FROM pg_roles
WHERE oid IN (SELECT grantee FROM pg_class, aclexplode(relacl)
              WHERE oid = 'rag.records'::regclass AND privilege_type = 'SELECT' AND grantee <> relowner)
  AND oid IN (SELECT grantee FROM pg_namespace, aclexplode(nspacl) WHERE nspname = 'rag');

-- These hold no record's id, so no policy could tell which of their rows a viewer may see.
DROP POLICY tenant_isolation ON rag.vectors;
DROP POLICY tenant_isolation ON rag.terms;
DO $$
DECLARE
    reader name;
BEGIN
    FOR reader IN SELECT rolname FROM rag.readers LOOP
        EXECUTE format('REVOKE ALL ON rag.vectors, rag.terms FROM %I', reader);
    END LOOP;
END $$;
