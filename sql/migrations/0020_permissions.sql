-- What the current viewer may not see. Policies, views and rag_search all ask rag_policy.hidden_records.

-- The principals in app.principals. With none set, the owner gets NULL and sees all, and other roles hold none.
CREATE FUNCTION rag.viewer_principals() RETURNS text[]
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

-- No role but the owner has USAGE on this schema. A policy can then use the view, and a reader cannot name it.
CREATE SCHEMA rag_policy;

-- Ask with NOT EXISTS on both columns, which is one look-up in the primary key. The subqueries run once a statement.
CREATE VIEW rag_policy.hidden_records AS
SELECT tenant_id, logical_id FROM rag.access
WHERE (SELECT rag.viewer_principals()) IS NOT NULL AND NOT principals && (SELECT rag.viewer_principals());
GRANT SELECT ON rag_policy.hidden_records TO PUBLIC;

-- The condition that a row of `relation` is visible, given its columns that name records.
CREATE FUNCTION rag_policy.visible(relation text, VARIADIC columns text[]) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN (SELECT string_agg(format(
    '(%1$I.%2$I IS NULL OR NOT EXISTS (SELECT FROM rag_policy.hidden_records h
                                       WHERE h.tenant_id = %1$I.tenant_id AND h.logical_id = %1$I.%2$I))',
    relation, name), ' AND ') FROM unnest(columns) name);

CREATE POLICY tenant_isolation ON rag.changes
USING (tenant_id = nullif(current_setting('app.tenant_id', true), '')::uuid);

-- Row-level security does not apply to the owner, so records and changes also get a view that does.
DO $$
DECLARE
    guarded record;
BEGIN
    FOR guarded IN
        SELECT *, rag_policy.visible(name, VARIADIC columns) AS visible
        FROM (VALUES ('rag', 'records', 'visible_records', '{logical_id,from_id,to_id}'::text[]),
                     ('rag', 'changes', 'visible_changes', '{logical_id,from_id,to_id}'),
                     ('rag', 'chunks', NULL, '{logical_id}'),
                     ('rag', 'chunked', NULL, '{logical_id}'),
                     ('public', 'rag_documents', NULL, '{logical_id}'),
                     ('public', 'rag_chunks', NULL, '{logical_id}')) AS tables (schema, name, view, columns)
    LOOP
        EXECUTE format('CREATE POLICY access_lists ON %I.%I AS RESTRICTIVE USING (%s)',
                       guarded.schema, guarded.name, guarded.visible);
        CONTINUE WHEN guarded.view IS NULL;
        EXECUTE format(
            'CREATE VIEW rag.%1$I WITH (security_invoker) AS SELECT * FROM %2$s
             WHERE (SELECT rag.viewer_principals() IS NULL OR row_security_active(%2$L::regclass)) OR %3$s',
            guarded.view, guarded.schema || '.' || guarded.name, guarded.visible);
    END LOOP;
END $$;
DROP FUNCTION rag_policy.visible;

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

CREATE VIEW public.rag_changes WITH (security_invoker) AS
SELECT tenant_id, sequence, logical_id, kind, version, change FROM rag.visible_changes;
