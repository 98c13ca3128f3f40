-- Some tables speak of records without holding their ids: a failure names a file, a cursor is a row's value, and a term
-- is a word of some text. No policy can tell which of their rows a viewer may see. So in a tenant that uses access
-- lists, a viewer sees none of them.

-- Whether it has `access` or `access_from`. A file that fails there has no list in rag.access, and is still secret.
ALTER TABLE rag.sources ADD restricted boolean NOT NULL DEFAULT false;

-- Whether nothing of the tenant in app.tenant_id can be hidden from the viewer.
CREATE FUNCTION rag.sees_whole_tenant() RETURNS boolean
LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT AS $$
    SELECT rag.viewer_principals() IS NULL
           OR NOT EXISTS (SELECT FROM rag.sources WHERE tenant_id = tenant AND restricted)
              AND NOT EXISTS (SELECT FROM rag.access WHERE tenant_id = tenant)
    FROM CAST(nullif(current_setting('app.tenant_id', true), '') AS uuid) tenant
$$;

DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY '{progress,waiting}'::text[] LOOP
        EXECUTE format(
            $policy$CREATE POLICY tenant_isolation ON rag.%I
                    USING (tenant_id = nullif(current_setting('app.tenant_id', true), '')::uuid)$policy$, name);
    END LOOP;
    FOREACH name IN ARRAY '{sources,failures,vectors,terms,progress,waiting}'::text[] LOOP
        EXECUTE format(
            'CREATE POLICY access_lists ON rag.%I AS RESTRICTIVE USING ((SELECT rag.sees_whole_tenant()))', name);
    END LOOP;
END $$;
