-- name: lock_checks
SELECT pg_advisory_xact_lock(hashtext('rag_assets'), hashtext('checks'));

-- name: save_failed_checks
DELETE FROM rag.failed_checks WHERE tenant_id = %(tenant)s AND name = ANY (%(evaluated)s::text[]);
INSERT INTO rag.failed_checks (tenant_id, name, result) SELECT %(tenant)s, key, value FROM jsonb_each(%(failed)s);

-- name: failed_checks
-- Of every tenant.
SELECT t.name AS tenant, c.name, c.result FROM rag.failed_checks c JOIN rag.tenants t USING (tenant_id) ORDER BY 1, 2;

-- name: has_failed_checks
SELECT EXISTS (SELECT FROM rag.failed_checks WHERE tenant_id = %(tenant)s);

-- name: prepare_dagster_session
-- Dagster stores times without a zone and reads them as UTC, and its connections idle while a stage works.
-- The URL's own settings come last, and so win.
SELECT set_config(name, value, false)
FROM (SELECT 'timezone' AS name, 'UTC' AS value
      UNION ALL
      SELECT name, '0'
      FROM unnest(ARRAY['transaction_timeout', 'idle_session_timeout', 'idle_in_transaction_session_timeout']) name
      WHERE current_setting(name, true) IS NOT NULL
      UNION ALL
      SELECT * FROM unnest(%(names)s::text[], %(values)s::text[])) settings;
