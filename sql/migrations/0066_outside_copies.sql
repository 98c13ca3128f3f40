-- Copies outside the ledger: a target's get the database's id, and those for Dagster lose what they held of records.

CREATE TABLE rag.identity (
    only_row       boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    database_id    uuid NOT NULL DEFAULT gen_random_uuid(),
    wrote_unmarked boolean NOT NULL DEFAULT false
);
-- Targets came with migration 12. Those of this upgrade are not logged yet.
INSERT INTO rag.identity (wrote_unmarked) SELECT true FROM rag.migrations WHERE version = 12;

ALTER TABLE rag.targets ADD marked boolean NOT NULL DEFAULT false;
ALTER TABLE rag.targets ALTER marked SET DEFAULT true;
UPDATE rag.tenants SET outstanding_since = coalesce(outstanding_since, now())
WHERE tenant_id IN (SELECT tenant_id FROM rag.targets);

UPDATE rag.tenants SET unreported = NULL;
UPDATE rag.failed_checks SET result = result || '{"columns": [], "examples": []}';

-- Dagster's API cannot change an event, or remove one that belongs to no run. Only our own events are touched.
-- This block also runs alone, in a database that holds only Dagster's tables.
DO $$
DECLARE
    place record;
    json_string constant text := '"(?:[^"\\]|\\.)*"';
    ours constant text := '"what (changed|failed)"'
        '|"check_name": "(no_dangling_edges|windows_are_sound|chunks_match_records|all_embedded)"';
    our_error constant text := 'rag_assets[/\\]+orchestration[/\\]';
BEGIN
    FOR place IN
        SELECT table_schema, table_name, column_name FROM information_schema.columns
        WHERE (table_name, column_name) IN (('event_logs', 'event'), ('asset_keys', 'last_materialization'),
                                            ('asset_check_executions', 'evaluation_event'))
          AND table_schema IN (SELECT table_schema FROM information_schema.tables WHERE table_name = 'job_ticks')
          AND CASE WHEN has_schema_privilege(table_schema, 'USAGE')
                   THEN has_table_privilege(format('%I.%I', table_schema, table_name), 'UPDATE') END
    LOOP
        EXECUTE format('UPDATE %1$I.%2$I SET %3$I = regexp_replace(%3$I, $1, $2, ''g'') WHERE %3$I ~ $3',
                       place.table_schema, place.table_name, place.column_name)
        USING '"(logical_id|path|reason|edge|missing end)": ' || json_string, '"\1": "…"', ours;
        EXECUTE format('UPDATE %1$I.%2$I SET %3$I = regexp_replace(%3$I, $1, $2, ''g'') WHERE %3$I ~ $3',
                       place.table_schema, place.table_name, place.column_name)
        USING '"(message|user_message|description)": ' || json_string,
              '"\1": "An upgrade removed this message, which may have quoted a record."', our_error;
    END LOOP;
END $$;
