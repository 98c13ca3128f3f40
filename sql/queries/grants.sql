-- name: is_unconfined
-- Whether row-level security would pass the role by. No row if there is no such role.
SELECT rolsuper OR rolbypassrls
       OR pg_has_role(oid, (SELECT relowner FROM pg_class WHERE oid = 'rag.records'::regclass), 'USAGE')
FROM pg_roles WHERE rolname = %(role)s;

-- name: grant_reader
SELECT rag.grant_reader(%(role)s);

-- name: list_objects
-- The tables, views, sequences, functions and schemas that are ours, or are named as ours are.
WITH objects (oid, name, namespace) AS (
    SELECT oid, relname, relnamespace FROM pg_catalog.pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'S')
    UNION ALL SELECT oid, proname, pronamespace FROM pg_catalog.pg_proc
    UNION ALL SELECT oid, nspname, oid FROM pg_catalog.pg_namespace
)
SELECT objects.oid FROM objects JOIN pg_catalog.pg_namespace n ON n.oid = namespace
WHERE nspname ~ '^rag($|_)' OR nspname = 'public' AND name ~ '^rag_';

-- name: secure_new_objects
SELECT rag.revoke_default_grants(%(objects)s::oid[]);
SELECT rag.grant_policies();
SELECT rag.grant_reader(rolname) FROM rag.readers;
