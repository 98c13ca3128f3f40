-- What the current viewer may see.

-- The principals in app.principals. With none set, the owner gets NULL and sees all, and other roles hold none.
CREATE OR REPLACE FUNCTION rag.viewer_principals() RETURNS text[]
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    setting text := nullif(current_setting('app.principals', true), '');
    -- Not current_user, which is the owner inside rag_search.
    caller name := coalesce(nullif(current_setting('role'), 'none'), session_user);
BEGIN
    IF setting IS NULL THEN
        RETURN (SELECT CASE WHEN NOT pg_has_role(caller, relowner, 'USAGE') THEN '{}'::text[] END
                FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
                WHERE nspname = 'rag' AND relname = 'access');
    ELSIF setting !~ '^\s*\[\s*["\]]' THEN
        RAISE insufficient_privilege USING MESSAGE = 'app.principals must be a JSON list of strings, like ["staff"].';
    END IF;
    RETURN ARRAY(SELECT principal #>> '{}' FROM jsonb_array_elements(setting::jsonb) principal
                 WHERE jsonb_typeof(principal) = 'string');
END $$;
GRANT EXECUTE ON FUNCTION rag.viewer_principals TO PUBLIC;

-- Ask with NOT EXISTS on both columns, which is one look-up in the primary key. The subqueries run once a statement.
CREATE OR REPLACE VIEW rag_policy.hidden_records AS
SELECT tenant_id, logical_id FROM rag.access
WHERE (SELECT rag.viewer_principals()) IS NOT NULL AND NOT principals && (SELECT rag.viewer_principals());
GRANT SELECT ON rag_policy.hidden_records TO PUBLIC;

-- Whether nothing of the tenant in app.tenant_id can be hidden from the viewer.
CREATE OR REPLACE FUNCTION rag.sees_whole_tenant() RETURNS boolean
LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT AS $$
    SELECT rag.viewer_principals() IS NULL
           OR NOT EXISTS (SELECT FROM rag.sources WHERE tenant_id = tenant AND restricted)
              AND NOT EXISTS (SELECT FROM rag.access WHERE tenant_id = tenant)
    FROM CAST(nullif(current_setting('app.tenant_id', true), '') AS uuid) tenant
$$;

CREATE OR REPLACE VIEW rag.visible_records WITH (security_invoker) AS SELECT * FROM rag.records
WHERE (SELECT rag.viewer_principals() IS NULL OR row_security_active('rag.records'::regclass))
   OR (records.logical_id IS NULL OR NOT EXISTS (SELECT FROM rag_policy.hidden_records h WHERE h.tenant_id = records.tenant_id AND h.logical_id = records.logical_id))
       AND (records.from_id IS NULL OR NOT EXISTS (SELECT FROM rag_policy.hidden_records h WHERE h.tenant_id = records.tenant_id AND h.logical_id = records.from_id))
       AND (records.to_id IS NULL OR NOT EXISTS (SELECT FROM rag_policy.hidden_records h WHERE h.tenant_id = records.tenant_id AND h.logical_id = records.to_id));

CREATE OR REPLACE VIEW rag.visible_changes WITH (security_invoker) AS SELECT * FROM rag.changes
WHERE (SELECT rag.viewer_principals() IS NULL OR row_security_active('rag.changes'::regclass))
   OR (changes.logical_id IS NULL OR NOT EXISTS (SELECT FROM rag_policy.hidden_records h WHERE h.tenant_id = changes.tenant_id AND h.logical_id = changes.logical_id))
       AND (changes.from_id IS NULL OR NOT EXISTS (SELECT FROM rag_policy.hidden_records h WHERE h.tenant_id = changes.tenant_id AND h.logical_id = changes.from_id))
       AND (changes.to_id IS NULL OR NOT EXISTS (SELECT FROM rag_policy.hidden_records h WHERE h.tenant_id = changes.tenant_id AND h.logical_id = changes.to_id));

CREATE OR REPLACE VIEW public.rag_records WITH (security_invoker) AS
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
FROM rag.visible_records;

CREATE OR REPLACE VIEW public.rag_changes WITH (security_invoker) AS
SELECT tenant_id, sequence, logical_id, kind, version, change FROM rag.visible_changes;
