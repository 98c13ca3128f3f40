-- name: is_unconfined
-- Whether row-level security would pass the role by. No row if there is no such role.
SELECT rolsuper OR rolbypassrls
       OR pg_has_role(oid, (SELECT relowner FROM pg_class WHERE oid = 'rag.records'::regclass), 'USAGE')
FROM pg_roles WHERE rolname = %(role)s;

-- name: grant_reader
SELECT rag.grant_reader(%(role)s);

-- name: grant_readers_again
SELECT rag.grant_reader(rolname) FROM rag.readers;
