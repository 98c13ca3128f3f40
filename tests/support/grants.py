"""A host that grants every new object to its own roles, as Supabase does."""

from tests.support.project import administer

HELD = """
    SELECT oid::regclass::text, privilege
    FROM pg_class, unnest('{SELECT,INSERT,UPDATE,DELETE,TRUNCATE,TRIGGER,REFERENCES}'::text[]) privilege
    WHERE relkind IN ('r', 'p', 'v') AND relnamespace::regnamespace::text IN ('public', 'rag')
      AND has_table_privilege(%s, oid, privilege)
    UNION ALL
    SELECT oid::regproc::text, 'EXECUTE' FROM pg_proc
    WHERE prosecdef AND proname <> 'schema_version' AND pronamespace::regnamespace::text IN ('public', 'rag')
      AND has_function_privilege(%s, oid, 'EXECUTE')
    UNION ALL
    SELECT nspname, 'USAGE' FROM pg_namespace WHERE nspname LIKE 'rag%%' AND has_schema_privilege(%s, oid, 'USAGE')"""


def create_role(admin_url, name):
    administer(admin_url, f"DO $$ BEGIN CREATE ROLE {name}; EXCEPTION WHEN duplicate_object THEN END $$")


def default_grants(roles, in_every_schema):
    where = "" if in_every_schema else "IN SCHEMA public"
    kinds = ["TABLES", "FUNCTIONS", "SEQUENCES"] + ["SCHEMAS"] * in_every_schema
    return [
        f"ALTER DEFAULT PRIVILEGES FOR ROLE keeper {where} GRANT ALL ON {kind} TO {roles}" for kind in kinds
    ]


def privileges(project, role):
    return set(project.sql(HELD, role, role, role))
