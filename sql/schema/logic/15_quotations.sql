-- Whether a stored value holds a text, for `erase --containing`. upkeep/spellings.py makes the pattern.

-- The keys at the top are ours, so they do not count.
CREATE OR REPLACE FUNCTION rag.has_part_that_quotes(document jsonb, pattern text) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN EXISTS (
    SELECT FROM jsonb_path_query(document, 'strict $.**') part
    WHERE CASE jsonb_typeof(part)
          WHEN 'object' THEN part <> document AND EXISTS (SELECT FROM jsonb_object_keys(part) key WHERE key ~ pattern)
          WHEN 'array' THEN false
          ELSE part #>> '{}' ~ pattern END);

-- The same, after a quicker test. With no subquery of its own, the planner inlines it.
CREATE OR REPLACE FUNCTION rag.quotes(document jsonb, pattern text) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN document::text ~ pattern THEN rag.has_part_that_quotes(document, pattern) ELSE false END;

CREATE OR REPLACE FUNCTION rag.waiting_quotes(change rag.waiting, pattern text) RETURNS boolean
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT rag.quotes(change.body - 'format', pattern)
        OR rag.quotes(jsonb_build_array(change.logical_id, change.wanted_id, change.natural_key, change.source_path,
                                        change.former_path, change.principals, change.content), pattern)
        OR EXISTS (SELECT FROM jsonb_array_elements(change.timeline) dated
                   WHERE rag.quotes(dated -> 'body', pattern)
                      OR rag.quotes(jsonb_build_array(dated -> 'path', dated -> 'principals'), pattern))
$$;

-- The id of a pushed row.
CREATE OR REPLACE FUNCTION rag.id_of_key(entity_type text, key text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN entity_type || '_' || replace(regexp_replace(key, '^\["(.*)"\]$', '\1'), '","', '_');

-- What was pushed is kept as it came: JSON that jsonb refuses, and files that are not text.
CREATE OR REPLACE FUNCTION rag.readable(fields json) RETURNS jsonb
LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    RETURN fields::jsonb;
EXCEPTION WHEN data_exception THEN
    RETURN to_jsonb(fields::text);
END $$;

CREATE OR REPLACE FUNCTION rag.readable(file bytea) RETURNS text
LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    RETURN convert_from(file, 'UTF8');
EXCEPTION WHEN character_not_in_repertoire THEN
    RETURN encode(file, 'escape');
END $$;

-- The columns that hold it, in the tenant's rows and in those of no tenant. The catalog names them, so none is missed.
CREATE OR REPLACE FUNCTION rag.columns_that_quote(tenant uuid, pattern text) RETURNS SETOF text
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
DECLARE
    search text;
BEGIN
    -- Each table is read once, and a row's columns are only told apart if it has the text somewhere.
    FOR search IN
        SELECT format($query$SELECT DISTINCT quoting_column FROM %I.%I, unnest(ARRAY[%s]) quoting_column
                             WHERE %s AND concat(%s) COLLATE "default" ~ $2 AND quoting_column IS NOT NULL ORDER BY 1$query$,
                      nspname, relname, string_agg(format('CASE WHEN %s THEN %L END', test, name), ', '),
                      CASE WHEN EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attname = 'tenant_id')
                           THEN 'tenant_id = $1' ELSE 'true' END, string_agg(value, ', '))
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_attribute ON attrelid = c.oid,
             format('%I.%I.%s', nspname, relname, attname) name,
             format(CASE WHEN atttypid IN ('bytea'::regtype, 'json'::regtype) THEN 'rag.readable(%I.%I)'
                         WHEN atttypid = 'text[]'::regtype THEN 'to_jsonb(%I.%I)' ELSE '%I.%I' END, relname, attname) value,
             format(CASE WHEN atttypid IN ('bytea'::regtype, 'text'::regtype, 'varchar'::regtype) THEN '%s::text COLLATE "default" ~ $2'
                         ELSE 'rag.quotes(jsonb_build_array(%s), $2)' END, value) test
        WHERE relkind IN ('r', 'p') AND NOT relispartition AND attnum > 0 AND has_table_privilege(c.oid, 'SELECT')
          AND (nspname IN ('rag', 'rag_dagster') OR nspname = 'public' AND relname IN ('rag_documents', 'rag_chunks'))
          AND atttypid = ANY ('{text, varchar, text[], json, jsonb, bytea}'::regtype[]) AND attname !~ 'checksum|digest|hash'
        GROUP BY c.oid, nspname, relname ORDER BY nspname, relname
    LOOP
        RETURN QUERY EXECUTE search USING tenant, pattern;
    END LOOP;
END $$;
