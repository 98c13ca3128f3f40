-- BM25's counts for the records of each access list. A search subtracts those of the lists that its viewer is not
-- on, so a score says nothing about hidden records.

CREATE TABLE rag.access_lists (
    tenant_id     uuid NOT NULL REFERENCES rag.tenants ON DELETE CASCADE,
    list_id       uuid NOT NULL,
    served_chunks bigint NOT NULL,
    served_tokens bigint NOT NULL,
    closed_chunks bigint NOT NULL,
    closed_tokens bigint NOT NULL,
    principals    text[] NOT NULL,
    PRIMARY KEY (tenant_id, list_id)
);
ALTER TABLE rag.access_lists ENABLE ROW LEVEL SECURITY;

CREATE TABLE rag.restricted_terms (
    tenant_id uuid NOT NULL,
    list_id   uuid NOT NULL,
    served    int NOT NULL,
    closed    int NOT NULL,
    term      text COLLATE "C" NOT NULL,
    PRIMARY KEY (tenant_id, term, list_id)
) WITH (fillfactor = 70);
ALTER TABLE rag.restricted_terms ENABLE ROW LEVEL SECURITY;

CREATE FUNCTION rag.list_id(principals text[]) RETURNS uuid
LANGUAGE sql STABLE PARALLEL SAFE
RETURN left(rag.digest(VARIADIC principals), 32)::uuid;

-- `served` and `closed` are what the chunk adds to each count.
CREATE TYPE rag.counted_chunk AS (principals text[], content_tsv tsvector, token_count int, served int, closed int);

CREATE FUNCTION rag.count_restricted(tenant uuid, chunks rag.counted_chunk[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    emptied tid[];
BEGIN
    IF cardinality(chunks) = 0 OR NOT EXISTS (SELECT FROM rag.tenants WHERE tenant_id = tenant) THEN
        RETURN;
    END IF;
    WITH counted AS (
        INSERT INTO rag.access_lists AS known
        SELECT tenant, rag.list_id(principals), sum(served), sum(served * token_count), sum(closed),
               sum(closed * token_count), principals
        FROM unnest(chunks) GROUP BY principals
        ON CONFLICT (tenant_id, list_id) DO UPDATE
        SET served_chunks = known.served_chunks + excluded.served_chunks,
            served_tokens = known.served_tokens + excluded.served_tokens,
            closed_chunks = known.closed_chunks + excluded.closed_chunks,
            closed_tokens = known.closed_tokens + excluded.closed_tokens
        RETURNING ctid, served_chunks, closed_chunks
    )
    SELECT array_agg(ctid) INTO emptied FROM counted WHERE served_chunks = 0 AND closed_chunks = 0;
    DELETE FROM rag.access_lists WHERE ctid = ANY (emptied);

    WITH counted AS (
        INSERT INTO rag.restricted_terms AS known
        SELECT tenant, list_id, sum(served), sum(closed), term
        FROM (SELECT list_id, served, closed, unnest(tsvector_to_array(content_tsv)) COLLATE "C" AS term
              FROM (SELECT *, rag.list_id(principals) FROM unnest(chunks) OFFSET 0) listed) used
        GROUP BY term, list_id
        ON CONFLICT (tenant_id, term, list_id) DO UPDATE
        SET served = known.served + excluded.served, closed = known.closed + excluded.closed
        RETURNING ctid, served, closed
    )
    SELECT array_agg(ctid) INTO emptied FROM counted WHERE served = 0 AND closed = 0;
    DELETE FROM rag.restricted_terms WHERE ctid = ANY (emptied);
END $$;

-- Chunks came or went. The arguments are those of rag.count_terms.
CREATE FUNCTION rag.count_restricted_chunks() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    tenant uuid;
BEGIN
    FOR tenant IN SELECT DISTINCT tenant_id FROM changed LOOP
        CONTINUE WHEN NOT EXISTS (SELECT FROM rag.access WHERE tenant_id = tenant);
        PERFORM rag.count_restricted(tenant, ARRAY(
            SELECT (principals, content_tsv, token_count, TG_ARGV[0]::int, TG_ARGV[1]::int)::rag.counted_chunk
            FROM changed c, LATERAL (SELECT principals FROM rag.access
                                     WHERE tenant_id = tenant AND logical_id = c.logical_id LIMIT 1) a
            WHERE c.tenant_id = tenant AND content_tsv IS NOT NULL));
    END LOOP;
    RETURN NULL;
END $$;

-- Adds the chunks of some records to the counts of their lists, or with a `step` of -1 takes them out.
CREATE FUNCTION rag.count_restricted_records(records rag.access[], step int) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    page record;
BEGIN
    FOR page IN
        SELECT tenant_id, array_agg(logical_id) AS ids, jsonb_object_agg(logical_id, principals::text) AS lists
        FROM unnest(records) WITH ORDINALITY GROUP BY tenant_id, ordinality / 500
    LOOP
        PERFORM rag.count_restricted(page.tenant_id, ARRAY(
            SELECT ((page.lists ->> logical_id)::text[], content_tsv, token_count, step, 0)::rag.counted_chunk
            FROM public.rag_chunks WHERE tenant_id = page.tenant_id AND logical_id = ANY (page.ids)
            UNION ALL
            SELECT ((page.lists ->> logical_id)::text[], content_tsv, token_count, 0, step)::rag.counted_chunk
            FROM rag.chunks WHERE tenant_id = page.tenant_id AND logical_id = ANY (page.ids) AND valid_to IS NOT NULL));
    END LOOP;
END $$;

-- Access lists came or went. The argument is 1 or -1.
CREATE FUNCTION rag.count_restrictions() RETURNS trigger
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    PERFORM rag.count_restricted_records(ARRAY(SELECT ROW(changed.*)::rag.access FROM changed), TG_ARGV[0]::int);
    RETURN NULL;
END $$;

DO $$
DECLARE
    counted record;
    event record;
BEGIN
    FOR counted IN
        SELECT * FROM (VALUES ('public.rag_chunks', 'rag.count_restricted_chunks(%L, 0)'),
                              ('rag.chunks', 'rag.count_restricted_chunks(0, %L)'),
                              ('rag.access', 'rag.count_restrictions(%L)')) AS tables (name, call)
    LOOP
        FOR event IN
            SELECT * FROM (VALUES ('insert', 'new', 1), ('update', 'new', 1), ('update', 'old', -1),
                                  ('delete', 'old', -1)) AS events (name, rows, step)
        LOOP
            EXECUTE format(
                'CREATE TRIGGER count_restricted_%1$s_%2$s AFTER %1$s ON %3$s REFERENCING %2$s TABLE AS changed
                 EXECUTE FUNCTION %4$s', event.name, event.rows, counted.name, format(counted.call, event.step));
        END LOOP;
    END LOOP;
END $$;

CREATE FUNCTION rag.forget_restricted_terms() RETURNS trigger
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    DELETE FROM rag.restricted_terms WHERE tenant_id = OLD.tenant_id;
    RETURN NULL;
END $$;

-- A foreign key would be checked for every term.
CREATE TRIGGER forget_restricted_terms AFTER DELETE ON rag.tenants
FOR EACH ROW EXECUTE FUNCTION rag.forget_restricted_terms();
