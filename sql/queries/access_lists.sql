-- name: tenant_has_access_lists
SELECT EXISTS (SELECT FROM rag.access WHERE tenant_id = %(tenant)s);

-- name: values_of_latest_versions
-- Closed records too. Edges that links, columns or mentions assert follow the record that asserts them.
SELECT logical_id, kind,
       CASE WHEN %(with_values)s THEN coalesce(body -> 'fields', body -> 'properties', body -> 'metadata', '{}')
            ELSE '{}' END AS values
FROM rag.records
WHERE tenant_id = %(tenant)s AND source = %(source)s AND latest AND kind = ANY (%(kinds)s::text[]);

-- name: replace_access_lists
-- `lists` has each id's principals, or null for none.
WITH differing AS (
    SELECT new.key AS logical_id, CASE WHEN new.value <> 'null' THEN rag.strings(new.value) END AS principals
    FROM jsonb_each(%(lists)s) new
    WHERE new.value <> coalesce((SELECT to_jsonb(principals) FROM rag.access old
                                 WHERE old.tenant_id = %(tenant)s AND old.logical_id = new.key), 'null')
), opened AS (
    DELETE FROM rag.access
    WHERE tenant_id = %(tenant)s
      AND logical_id = ANY (ARRAY(SELECT logical_id FROM differing WHERE principals IS NULL))
), restricted AS (
    INSERT INTO rag.access (tenant_id, logical_id, principals)
    SELECT %(tenant)s, logical_id, principals FROM differing WHERE principals IS NOT NULL
    ON CONFLICT (tenant_id, logical_id) DO UPDATE SET principals = excluded.principals
)
INSERT INTO rag.changes (tenant_id, version, logical_id, kind, change, source, from_id, to_id)
SELECT tenant_id, version, logical_id, kind, 'changed', source, from_id, to_id FROM rag.records
WHERE tenant_id = %(tenant)s AND valid_to IS NULL AND logical_id = ANY (ARRAY(SELECT logical_id FROM differing))
UNION
-- An edge is visible only where its ends are.
SELECT tenant_id, version, logical_id, kind, 'changed', source, from_id, to_id FROM rag.records
WHERE tenant_id = %(tenant)s AND valid_to IS NULL AND EXISTS (TABLE differing)
  AND (from_id = ANY (ARRAY(SELECT logical_id FROM differing)) OR to_id = ANY (ARRAY(SELECT logical_id FROM differing)));

-- name: values_of_waiting_changes
SELECT logical_id, kind, natural_key,
       coalesce(body -> 'fields', body -> 'properties', body -> 'metadata', '{}') AS values
FROM rag.waiting WHERE tenant_id = %(tenant)s AND source = %(source)s;

-- name: replace_lists_of_waiting_changes
-- `lists` has the principals for each kind and key, joined by a colon.
UPDATE rag.waiting w SET principals = CASE WHEN new.value <> 'null' THEN rag.strings(new.value) END
FROM jsonb_each(%(lists)s) new
WHERE tenant_id = %(tenant)s AND source = %(source)s AND new.key = w.kind || ':' || w.natural_key;
