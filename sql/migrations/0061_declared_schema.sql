-- From here on, sql/schema declares every function, view, trigger and policy, and a migration changes only tables and
-- data. This one gives two constraints the names that they have in a new database.

ALTER TABLE rag.items RENAME CONSTRAINT files_pkey TO items_pkey;
ALTER TABLE rag.items RENAME CONSTRAINT files_tenant_id_source_fkey TO items_tenant_id_source_fkey;
