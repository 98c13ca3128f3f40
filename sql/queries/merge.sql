-- The one way in which records of any kind get versions. What was read is staged in `incoming` and compared with
-- `stored`, the records that it may affect. That gives `arriving` (new versions) and `leaving` (closings), which
-- are then applied.
--
-- With `few`, records are looked up by id rather than scanned. Such look-ups say `latest IS NOT FALSE`, because a
-- plain `latest` would let an out-of-date estimate choose a partial index over the primary key.

-- name: start_merge
-- A row with no body says that its key is still there or, with `gone`, that it is not. Postgres spells equal JSON
-- one way, and hashes it while the reader is busy with the next rows.
CREATE TEMP TABLE incoming (
    position        bigint GENERATED ALWAYS AS IDENTITY (CACHE 1000),
    line            bigint,
    dated_from      timestamptz,
    expires_at      timestamptz,
    seen_at         timestamptz,  -- in the place of the run's time
    explicit_id     boolean,      -- the user wrote wanted_id
    kind            text,
    natural_key     text COLLATE "C",
    wanted_id       text COLLATE "C",
    checksum        text COLLATE "C" GENERATED ALWAYS AS (
        CASE WHEN body IS NOT NULL THEN coalesce(text_checksum, encode(sha256(jsonb_send(body)), 'hex')) END
    ) STORED,
    text_checksum   text,
    gone            text,         -- missing or deleted
    path            text,
    source_checksum text,
    parser          text,
    principals      text[],
    body            jsonb,
    content         text
);
ALTER TABLE incoming ALTER content SET STORAGE EXTERNAL;

-- name: copy_incoming
-- types: text text text bool bytea int8 text text[] timestamptz timestamptz timestamptz text text text
COPY incoming (kind, natural_key, wanted_id, explicit_id, body, line, gone, principals, dated_from, expires_at,
               seen_at, path, source_checksum, parser)
FROM STDIN (FORMAT BINARY);

-- name: stage_parsed_documents
-- A broken file is staged with no body, which keeps its record as it is.
INSERT INTO incoming (kind, natural_key, wanted_id, explicit_id, text_checksum, body, content, principals,
                      dated_from, expires_at, path, source_checksum, parser)
SELECT 'document', path, wanted_id, explicit_id, checksum, body::jsonb, content, principals, dated_from, expires_at,
       path, source_checksum,
       (SELECT parser FROM rag.items i WHERE (i.tenant_id, i.source, i.path) = (p.tenant_id, p.source, p.path))
FROM rag.parsed_documents p
WHERE tenant_id = %(tenant)s AND source = %(source)s AND (checksum IS NOT NULL OR problem IS NOT NULL)
ORDER BY path;

-- name: stage_due_changes
WITH staged AS (
    INSERT INTO incoming (kind, natural_key, wanted_id, explicit_id, text_checksum, body, content, principals,
                          dated_from, expires_at, path, source_checksum, parser)
    SELECT kind, natural_key, wanted_id, explicit_id, checksum, body, content, principals, dated_from, expires_at,
           source_path, source_checksum, parser
    FROM rag.waiting WHERE tenant_id = %(tenant)s AND source = %(source)s AND dated_from <= %(at)s
    ORDER BY dated_from, natural_key
    RETURNING 1
)
SELECT count(*) FROM staged;

-- name: stage_lapsed_edges
-- The open edges that these records asserted, and assert no longer, close at each record's own time.
INSERT INTO incoming (kind, natural_key, gone, seen_at)
SELECT 'edge', r.natural_key, 'deleted', asserter.at
FROM rag.records r JOIN unnest(%(ids)s::text[], %(times)s::timestamptz[]) asserter (id, at) ON asserter.id = r.from_id
WHERE r.tenant_id = %(tenant)s AND r.from_id = ANY (%(ids)s::text[]) AND r.source = %(source)s
  AND r.valid_to IS NULL AND r.parser = ANY (%(parsers)s::text[])
  AND NOT EXISTS (SELECT FROM incoming i WHERE i.natural_key = r.natural_key);

-- name: drop_suppressed
WITH tombstones AS (SELECT digest FROM rag.tombstones WHERE tenant_id = %(tenant)s)
DELETE FROM incoming
WHERE EXISTS (TABLE tombstones)
  AND (ARRAY(SELECT rag.digest(%(tenant)s::text, name, kind, natural_key) FROM unnest(%(names)s::text[]) name
             WHERE rag.digest(%(tenant)s::text, name, kind, natural_key) IN (TABLE tombstones)) <> '{}'
       OR explicit_id AND rag.digest(%(tenant)s::text, wanted_id) IN (TABLE tombstones)
       OR content IS NOT NULL AND rag.digest(%(tenant)s::text, 'content', content) IN (TABLE tombstones));

-- name: load_stored
-- `in_scope` means that the record closes unless it is staged: its item was read completely, or is gone. So does
-- a record that a waiting change was to continue at another path, if that change is up for review.
DROP TABLE IF EXISTS pg_temp.stored;
CREATE TEMP TABLE stored AS
WITH reviewed AS MATERIALIZED (
    SELECT logical_id FROM rag.waiting
    WHERE tenant_id = %(tenant)s AND source = %(source)s AND kind = 'document'
      AND natural_key IN (SELECT natural_key FROM incoming WHERE checksum IS NOT NULL
                          UNION ALL (SELECT unnest(%(paths)s::text[]) EXCEPT SELECT natural_key FROM incoming))
), found AS (
    SELECT * FROM rag.records WHERE NOT %(few)s AND tenant_id = %(tenant)s AND source = %(source)s AND latest
    UNION ALL
    SELECT DISTINCT ON (logical_id) * FROM (
        (SELECT * FROM rag.records
         WHERE latest AND rag.key_hash(tenant_id, source, natural_key) = ANY (ARRAY(
             SELECT rag.key_hash(%(tenant)s, %(source)s, natural_key) FROM incoming))
         OFFSET 0)
        UNION ALL
        SELECT * FROM rag.records
        WHERE tenant_id = %(tenant)s AND source = %(source)s AND latest AND cardinality(%(paths)s::text[]) > 0
          AND hashtext(source_path) = ANY (ARRAY(SELECT hashtext(unnest(%(paths)s::text[]))))
        UNION ALL
        SELECT * FROM rag.records
        WHERE tenant_id = %(tenant)s AND logical_id = ANY (ARRAY(SELECT logical_id FROM reviewed))
          AND latest IS NOT FALSE
    ) matches
    WHERE %(few)s AND (tenant_id, source) IS NOT DISTINCT FROM (%(tenant)s, %(source)s)
)
SELECT valid_from, valid_to, dated_from, expires_at, version, logical_id, kind, natural_key,
       checksum COLLATE "C", source_path, source_checksum, parser,
       (%(whole_source)s OR source_path = ANY (%(paths)s::text[])
        OR logical_id IN (SELECT logical_id FROM reviewed) AND (
            SELECT true FROM rag.items i
            WHERE (i.tenant_id, i.source, i.path) = (found.tenant_id, found.source, found.natural_key)
        ) IS NULL) IS TRUE AS in_scope
FROM found WHERE kind = ANY (%(kinds)s::text[]);
ANALYZE incoming (kind, natural_key, explicit_id), stored (kind, natural_key, logical_id, valid_to, in_scope);

-- name: files_that_hold_staged_keys
SELECT DISTINCT s.source_path FROM stored s JOIN incoming i USING (kind, natural_key)
WHERE s.valid_to IS NULL AND NOT s.in_scope AND s.source_path IS NOT NULL;

-- name: settle_duplicates
-- Equal rows become one. Rows that share a key and differ are all set aside. Returns those, and one of the equal
-- rows for each pair of files.
WITH twice AS MATERIALIZED (
    SELECT natural_key FROM incoming GROUP BY natural_key HAVING count(*) > 1
), repeated AS (
    SELECT kind, natural_key, coalesce(min(checksum) <> max(checksum), false) AS conflicting,
           count(DISTINCT coalesce(principals::text, '')) > 1 AS lists_differ,
           (array_agg(position ORDER BY checksum IS NULL, gone IS NOT NULL, path, position))[1] AS first
    FROM incoming
    WHERE EXISTS (TABLE twice) AND natural_key IN (TABLE twice)
    GROUP BY kind, natural_key HAVING count(*) > 1
), emptied AS (
    UPDATE incoming i SET body = NULL, principals = CASE WHEN lists_differ THEN '{}' ELSE principals END FROM repeated r
    WHERE EXISTS (TABLE twice) AND r.conflicting AND i.position = r.first
), removed AS (
    DELETE FROM incoming i USING repeated r
    WHERE EXISTS (TABLE twice) AND i.kind = r.kind AND i.natural_key = r.natural_key AND i.position <> r.first
    RETURNING i.position, i.path, i.line, i.natural_key, r.first, r.conflicting
)
SELECT DISTINCT ON (CASE WHEN conflicting THEN removed.position END, removed.path, first.path)
       removed.path, removed.line, removed.natural_key, first.path AS first_path, first.line AS first_line,
       conflicting
FROM removed JOIN incoming first ON first.position = removed.first
WHERE EXISTS (TABLE twice) AND (conflicting OR removed.path <> first.path)
ORDER BY CASE WHEN conflicting THEN removed.position END, removed.path, first.path;

-- name: compare_with_stored
-- Returns how many records differ.
CREATE TEMP TABLE arriving AS
SELECT i.position, i.line, i.dated_from, i.expires_at, coalesce(i.seen_at, %(at)s) AS seen_at, s.version,
       i.explicit_id, i.kind, i.natural_key, i.wanted_id, i.checksum, i.path, i.source_checksum, i.parser,
       i.principals, i.body, i.content, coalesce(s.logical_id, i.wanted_id) AS logical_id,
       CASE WHEN s.logical_id IS NULL THEN 'added'
            WHEN s.source_checksum = i.source_checksum AND s.parser <> i.parser THEN 'reparsed'
            ELSE 'changed' END AS reason
FROM incoming i
LEFT JOIN stored s ON s.valid_to IS NULL AND s.kind = i.kind AND s.natural_key = i.natural_key
WHERE i.checksum IS NOT NULL
  AND (s.checksum IS DISTINCT FROM i.checksum
       OR i.wanted_id <> s.logical_id AND (i.explicit_id OR s.logical_id IN (
           SELECT wanted_id FROM incoming WHERE explicit_id AND kind = 'document')))
  -- What has expired, and is still as it was, does not come back.
  AND (s.logical_id IS NOT NULL OR (i.expires_at <= %(at)s) IS NOT TRUE
       OR i.checksum || CASE WHEN i.kind = 'document' THEN '' ELSE i.natural_key END NOT IN (
           SELECT checksum || CASE WHEN kind = 'document' THEN '' ELSE natural_key END FROM stored
           WHERE valid_to IS NOT NULL AND expires_at IS NOT NULL));
CREATE TEMP TABLE leaving AS
SELECT s.logical_id, s.kind, s.natural_key, s.checksum, s.source_path, coalesce(i.seen_at, %(at)s) AS ends_at,
       (i.gone = 'deleted' OR s.source_path = ANY (%(deleted)s::text[])) IS TRUE AS deleted_by_name
FROM stored s LEFT JOIN incoming i ON i.kind = s.kind AND i.natural_key = s.natural_key
WHERE s.valid_to IS NULL AND (i.gone IS NOT NULL OR s.in_scope AND i.position IS NULL);
ANALYZE arriving (kind, natural_key, logical_id, reason, explicit_id), leaving (kind, natural_key, logical_id);
SELECT (SELECT count(*) FROM arriving) + (SELECT count(*) FROM leaving);

-- name: ignore_empty_columns
-- A column that comes or goes changes nothing in a row where it is empty.
DELETE FROM arriving a
WHERE reason <> 'added' AND (
    SELECT r.body - 'fields' = a.body - 'fields' AND NOT EXISTS (
        SELECT FROM (SELECT jsonb_object_keys((r.body -> 'fields') || (a.body -> 'fields'))) columns (name)
        WHERE coalesce(r.body -> 'fields' -> name, 'null') <> coalesce(a.body -> 'fields' -> name, 'null'))
    FROM rag.records r WHERE r.tenant_id = %(tenant)s AND r.logical_id = a.logical_id AND r.version = a.version);

-- name: follow_written_ids
-- A file that now names another id, or whose id another file now names, is no longer that record. Whatever names
-- the id of a record that is leaving continues it.
WITH parted AS (
    SELECT position, logical_id, kind, natural_key, path, seen_at FROM arriving
    WHERE reason <> 'added'
      AND CASE WHEN explicit_id THEN wanted_id <> logical_id
               ELSE logical_id IN (SELECT wanted_id FROM arriving WHERE explicit_id) END
), renamed AS (
    UPDATE arriving a SET logical_id = a.wanted_id, reason = 'added' FROM parted WHERE a.position = parted.position
)
INSERT INTO leaving (logical_id, kind, natural_key, source_path, ends_at, deleted_by_name)
SELECT logical_id, kind, natural_key, path, seen_at, false FROM parted;
WITH moves AS (
    SELECT DISTINCT ON (l.logical_id) a.position, l.logical_id, a.checksum = l.checksum AS same
    FROM arriving a JOIN leaving l ON l.logical_id = a.wanted_id AND l.kind = a.kind
    WHERE a.reason = 'added' AND a.explicit_id ORDER BY l.logical_id, a.checksum = l.checksum DESC, a.position
), claimed AS (
    DELETE FROM leaving l USING moves WHERE l.logical_id = moves.logical_id
)
UPDATE arriving a SET reason = CASE WHEN same THEN 'moved' ELSE 'changed' END
FROM moves WHERE a.position = moves.position;

-- name: follow_moved_documents
-- Copies of one text are paired in the order of their file names, which a move of their folders keeps. Says
-- whether documents are still both leaving and arriving.
WITH moves AS (
    SELECT a.position, l.logical_id
    FROM (SELECT position, checksum, row_number() OVER (
                     PARTITION BY checksum ORDER BY split_part(natural_key, '/', -1), natural_key) AS copy
          FROM arriving WHERE reason = 'added' AND NOT explicit_id) a
    JOIN (SELECT logical_id, checksum, row_number() OVER (
                     PARTITION BY checksum ORDER BY split_part(natural_key, '/', -1), natural_key) AS copy
          FROM leaving) l USING (checksum, copy)
), claimed AS (
    DELETE FROM leaving l USING moves WHERE l.logical_id = moves.logical_id
)
UPDATE arriving a SET logical_id = moves.logical_id, reason = 'moved' FROM moves WHERE a.position = moves.position;
SELECT EXISTS (SELECT FROM leaving) AND EXISTS (SELECT FROM arriving WHERE reason = 'added' AND NOT explicit_id);

-- name: leaving_texts
-- One with no checksum has not left: its file now has another id.
SELECT logical_id AS id, natural_key AS path,
       (SELECT content FROM rag.records r WHERE r.tenant_id = %(tenant)s AND r.logical_id = l.logical_id
        ORDER BY version DESC LIMIT 1) AS content
FROM leaving l WHERE checksum IS NOT NULL;

-- name: arriving_texts
SELECT natural_key AS id, natural_key AS path, content FROM arriving WHERE reason = 'added' AND NOT explicit_id;

-- name: sample_staying_texts
SELECT logical_id AS id, natural_key AS path, content FROM rag.records
WHERE tenant_id = %(tenant)s AND source = %(source)s AND latest AND kind = 'document' AND valid_to IS NULL
  AND logical_id NOT IN (SELECT logical_id FROM leaving)
ORDER BY hashtext(source_path) LIMIT %(limit)s;

-- name: join_edited_moves
DELETE FROM leaving WHERE logical_id = ANY (%(ids)s::text[]);
UPDATE arriving a SET logical_id = move.id, reason = 'changed'
FROM unnest(%(ids)s::text[], %(paths)s::text[]) move (id, path) WHERE a.natural_key = move.path;

-- name: assign_ids
-- A key that returns gets its old id back. Of the rest, an id that is taken gets a suffix if we derived it, and is
-- returned as a clash if the user wrote it. A written id may continue a closed record, and takes over from a
-- document that does not name it (in another source: unless it is that document's path). It never takes another
-- source's record if that would show its history to more viewers.
UPDATE arriving a SET logical_id = earlier.logical_id, reason = 'returned'
FROM (SELECT DISTINCT ON (kind, natural_key) kind, natural_key, logical_id FROM stored s
      WHERE valid_to IS NOT NULL
        AND NOT EXISTS (SELECT FROM arriving g WHERE g.explicit_id AND g.wanted_id = s.logical_id)
      ORDER BY kind, natural_key, valid_to DESC) earlier
WHERE a.reason = 'added' AND NOT a.explicit_id AND a.kind = earlier.kind AND a.natural_key = earlier.natural_key;
CREATE TEMP TABLE contested AS
SELECT a.position, a.explicit_id, holder.source, holder.source_path,
       CASE WHEN a.explicit_id AND holder.source <> %(source)s AND (
                SELECT (a.principals <@ old.principals) IS NOT TRUE FROM rag.access old
                WHERE old.tenant_id = %(tenant)s AND old.logical_id = holder.logical_id) THEN 'guarded'
            WHEN holder.valid_to IS NOT NULL THEN 'closed'
            WHEN a.explicit_id AND holder.kind = 'document' AND (
                SELECT i.gone IS NULL AND i.explicit_id IS DISTINCT FROM holder.logical_id
                       AND (i.source = %(source)s OR i.explicit_id IS NOT NULL
                            OR regexp_replace(i.path, '\.[^./]*$', '') <> holder.logical_id)
                FROM rag.items i
                WHERE (i.tenant_id, i.source, i.path) = (holder.tenant_id, holder.source, holder.natural_key)
            ) AND holder.logical_id NOT IN (SELECT logical_id FROM arriving WHERE reason <> 'added') THEN 'yields'
            ELSE 'holds' END AS holder
FROM arriving a
JOIN rag.records holder ON holder.tenant_id = %(tenant)s AND holder.logical_id = a.logical_id
                       AND holder.latest IS NOT FALSE
WHERE a.reason = 'added'
  AND (NOT %(few)s OR holder.logical_id = ANY (ARRAY(SELECT logical_id FROM arriving WHERE reason = 'added')))
UNION ALL
SELECT position, explicit_id, %(source)s, first_path, 'holds'
FROM (SELECT position, explicit_id, row_number() OVER rivals AS place, first_value(path) OVER rivals AS first_path
      FROM arriving
      WHERE reason = 'added'
        AND logical_id IN (SELECT logical_id FROM arriving GROUP BY logical_id HAVING count(*) > 1)
      WINDOW rivals AS (PARTITION BY logical_id ORDER BY explicit_id DESC, position)) ranked
WHERE place > 1;
UPDATE arriving
SET logical_id = rag.suffixed_id(%(tenant)s, logical_id, %(source)s, kind, natural_key)
WHERE EXISTS (TABLE contested) AND position IN (SELECT position FROM contested WHERE NOT explicit_id);
UPDATE arriving a SET reason = CASE c.holder WHEN 'closed' THEN 'returned' ELSE 'changed' END
FROM contested c WHERE EXISTS (TABLE contested) AND c.position = a.position AND c.explicit_id
  AND c.holder IN ('closed', 'yields');
WITH refused AS (
    DELETE FROM arriving a USING contested c
    WHERE EXISTS (TABLE contested) AND c.position = a.position AND c.explicit_id AND c.holder IN ('holds', 'guarded')
    RETURNING a.position, a.kind, a.natural_key, a.path, a.line, a.wanted_id, c.source, c.source_path, c.holder
), kept_open AS (
    DELETE FROM leaving l USING refused WHERE l.kind = refused.kind AND l.natural_key = refused.natural_key
)
SELECT path, line, wanted_id, source, source_path, holder = 'guarded' AS guarded FROM refused ORDER BY position;

-- name: sources_that_held_wanted_ids
SELECT DISTINCT source FROM contested;

-- name: documents_that_yield
SELECT source, source_path AS path FROM contested c JOIN arriving USING (position) WHERE c.holder = 'yields';

-- name: save_access_lists
-- Before anything is held back, since a list counts from the moment it is read. A row with no body never
-- opens a record, and its empty list (it had one that could not be read) only closes an open one. The same goes
-- for the change that is waiting for its key. A change of list that makes no version is in the feed too.
UPDATE rag.waiting w SET principals = i.principals FROM incoming i
WHERE w.tenant_id = %(tenant)s AND w.source = %(source)s AND (w.kind, w.natural_key) = (i.kind, i.natural_key)
  AND i.checksum IS NULL AND (i.principals <> '{}' OR i.principals = '{}' AND w.principals IS NULL);
WITH read AS (
    SELECT logical_id, principals, true AS has_body, true AS arrives FROM arriving
    UNION ALL
    SELECT s.logical_id, i.principals, i.checksum IS NOT NULL, false
    FROM incoming i JOIN stored s USING (kind, natural_key)
    WHERE (s.valid_to IS NULL OR s.checksum = i.checksum)
      AND NOT EXISTS (SELECT FROM arriving a WHERE a.position = i.position)
      AND NOT EXISTS (SELECT FROM arriving a WHERE a.logical_id = s.logical_id)
), differing AS (
    SELECT read.* FROM read
    LEFT JOIN rag.access old ON old.tenant_id = %(tenant)s AND old.logical_id = read.logical_id
                            AND (NOT %(few)s OR old.logical_id = ANY (ARRAY(SELECT logical_id FROM read)))
    WHERE read.principals IS DISTINCT FROM old.principals
      AND (has_body OR read.principals <> '{}' OR read.principals = '{}' AND old.principals IS NULL)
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
WHERE tenant_id = %(tenant)s AND valid_to IS NULL AND logical_id = ANY (ARRAY(
    SELECT logical_id FROM differing
    WHERE NOT arrives OR logical_id IN (SELECT logical_id FROM arriving WHERE dated_from > seen_at)))
UNION
-- An edge is visible only where its ends are.
SELECT tenant_id, version, logical_id, kind, 'changed', source, from_id, to_id FROM rag.records
WHERE tenant_id = %(tenant)s AND valid_to IS NULL AND EXISTS (TABLE differing)
  AND (from_id = ANY (ARRAY(SELECT logical_id FROM differing)) OR to_id = ANY (ARRAY(SELECT logical_id FROM differing)));

-- name: refresh_unchanged
-- A row that is now in another file, or whose dates were not read before, stays the same version. None can be if
-- all rows, stored and read, have one path and no dates, and that is far quicker to tell.
WITH fresh AS MATERIALIZED (
    SELECT s.logical_id, s.version, i.path, i.source_checksum, i.dated_from, i.expires_at
    FROM incoming i JOIN stored s USING (kind, natural_key)
    WHERE s.valid_to IS NULL AND i.checksum IS NOT NULL
      AND (i.path, i.dated_from, i.expires_at) IS DISTINCT FROM (s.source_path, s.dated_from, s.expires_at)
      AND NOT EXISTS (SELECT FROM arriving a WHERE a.position = i.position)
      AND EXISTS (
          SELECT FROM (SELECT source_path, dated_from, expires_at FROM stored
                       UNION ALL SELECT path, dated_from, expires_at FROM incoming) all_rows
          WHERE source_path IS DISTINCT FROM (SELECT path FROM incoming LIMIT 1)
             OR coalesce(dated_from, expires_at) IS NOT NULL)
)
UPDATE rag.records r
SET source_path = fresh.path, dated_from = fresh.dated_from, expires_at = fresh.expires_at,
    source_checksum = CASE WHEN r.source_path IS DISTINCT FROM fresh.path
                           THEN coalesce(fresh.source_checksum, r.checksum) ELSE r.source_checksum END
FROM fresh
WHERE EXISTS (TABLE fresh) AND r.tenant_id = %(tenant)s AND (r.logical_id, r.version) = (fresh.logical_id, fresh.version)
  AND (NOT %(few)s OR r.logical_id = ANY (ARRAY(SELECT logical_id FROM stored)));

-- name: spare_missing
-- Returns the files whose records were to close.
WITH spared AS (DELETE FROM leaving WHERE NOT deleted_by_name RETURNING source_path)
SELECT source_path AS path, count(*) AS records FROM spared GROUP BY source_path;

-- name: count_missing
SELECT count(*) FROM leaving WHERE NOT deleted_by_name;

-- name: hold_back_additions
-- Once added, they would make the missing records a smaller share of the source, and lift the refusal. Moves wait
-- too, as they may be onto the path of a record that stays open.
DELETE FROM arriving a
WHERE NOT EXISTS (SELECT FROM stored s
                  WHERE s.valid_to IS NULL AND (s.logical_id, s.natural_key) = (a.logical_id, a.natural_key));

-- name: set_aside_future_changes
-- Whatever was read replaces the change that was waiting for its key.
DELETE FROM rag.waiting w
WHERE tenant_id = %(tenant)s AND source = %(source)s AND kind = ANY (%(kinds)s::text[])
  AND EXISTS (SELECT FROM incoming i
              WHERE (i.kind, i.natural_key) = (w.kind, w.natural_key)
                AND (i.checksum IS NOT NULL OR i.gone IS NOT NULL));
DELETE FROM rag.waiting w
WHERE tenant_id = %(tenant)s AND source = %(source)s AND kind = ANY (%(kinds)s::text[]) AND %(may_close)s
  AND (%(whole_source)s OR source_path = ANY (%(paths)s::text[]))
  AND NOT EXISTS (SELECT FROM incoming i WHERE (i.kind, i.natural_key) = (w.kind, w.natural_key));
WITH future AS (DELETE FROM arriving WHERE dated_from > seen_at RETURNING *)
INSERT INTO rag.waiting (tenant_id, source, kind, natural_key, logical_id, wanted_id, explicit_id, checksum,
                         source_path, source_checksum, parser, principals, dated_from, expires_at, body, content)
SELECT %(tenant)s, %(source)s, kind, natural_key, CASE WHEN reason <> 'added' THEN logical_id END, wanted_id,
       explicit_id, checksum, path, source_checksum, parser, principals, dated_from, expires_at, body, content
FROM future;

-- name: place_in_time
-- When each successor starts: at its own date if that is new and after the start of the version before it, and
-- else when it was seen. Returns those whose date was too early.
CREATE TEMP TABLE successions AS
SELECT r.logical_id, r.version, r.valid_from, r.valid_to IS NULL AS was_open, r.source, r.kind, r.natural_key,
       a.path, a.line,
       a.dated_from < r.valid_from AND a.dated_from IS DISTINCT FROM r.dated_from AS dated_too_early,
       greatest(CASE WHEN a.dated_from > r.valid_from AND a.dated_from IS DISTINCT FROM r.dated_from
                     THEN a.dated_from ELSE a.seen_at END,
                r.valid_to, r.valid_from + interval '1 microsecond') AS starts_at
FROM arriving a
JOIN rag.records r ON r.tenant_id = %(tenant)s AND r.logical_id = a.logical_id AND r.latest IS NOT FALSE
WHERE a.reason <> 'added'
  AND (NOT %(few)s OR r.logical_id = ANY (ARRAY(SELECT logical_id FROM arriving WHERE reason <> 'added')));
SELECT path, line, valid_from FROM successions WHERE dated_too_early ORDER BY path, line LIMIT 1000;

-- name: drop_expired_changes
-- A change that ends before it would start makes no version. It only ends the version before it. Nor does a record
-- come back that ended in the part of the past that was pruned.
DELETE FROM arriving
WHERE reason = 'added' AND (expires_at <= coalesce(dated_from, seen_at)
                            OR expires_at < (SELECT pruned_before FROM rag.tenants WHERE tenant_id = %(tenant)s));
WITH expired AS (
    DELETE FROM arriving a USING successions s
    WHERE a.logical_id = s.logical_id AND a.expires_at <= s.starts_at
    RETURNING s.*, a.expires_at, a.seen_at
), forgotten AS (
    DELETE FROM successions WHERE logical_id IN (SELECT logical_id FROM expired)
)
INSERT INTO leaving (logical_id, kind, natural_key, ends_at, deleted_by_name)
SELECT logical_id, kind, natural_key, CASE WHEN expires_at > valid_from THEN expires_at ELSE seen_at END, true
FROM expired WHERE was_open;

-- name: apply_merge
-- Closes what leaves or is replaced, opens the new versions, and tells the feed. Counts both by kind and reason.
WITH closed AS (
    UPDATE rag.records r
    SET latest = NOT ending.replaced, closed_at = coalesce(r.closed_at, now()),
        valid_to = coalesce(r.valid_to, greatest(ending.at, r.valid_from + interval '1 microsecond'))
    FROM (SELECT logical_id, starts_at AS at, true AS replaced FROM successions
          UNION ALL SELECT logical_id, ends_at, false FROM leaving) ending
    WHERE r.tenant_id = %(tenant)s AND r.logical_id = ending.logical_id AND r.latest IS NOT FALSE
      AND (NOT %(few)s OR r.logical_id = ANY (ARRAY(
          SELECT logical_id FROM successions UNION ALL SELECT logical_id FROM leaving)))
    RETURNING r.logical_id, r.version, r.kind, r.source, r.from_id, r.to_id, ending.replaced
)
INSERT INTO rag.changes (tenant_id, version, logical_id, kind, change, source, from_id, to_id)
SELECT %(tenant)s, version, logical_id, kind, 'deleted', source, from_id, to_id FROM closed WHERE NOT replaced;
WITH opened AS (
    INSERT INTO rag.records (tenant_id, logical_id, version, valid_from, recorded_at, dated_from, expires_at, kind,
                             source, natural_key, checksum, change_reason, run_id, source_path, source_checksum,
                             parser, body, content, from_id, relation, to_id)
    SELECT %(tenant)s, a.logical_id, coalesce(s.version, 0) + 1, coalesce(s.starts_at, a.dated_from, a.seen_at),
           now(), a.dated_from, a.expires_at, a.kind, %(source)s, a.natural_key, a.checksum, a.reason, %(run_id)s,
           a.path, coalesce(a.source_checksum, a.checksum), a.parser, a.body, a.content,
           CASE WHEN a.kind = 'edge' THEN body ->> 'from_id' END,
           CASE WHEN a.kind = 'edge' THEN body ->> 'relation' END, CASE WHEN a.kind = 'edge' THEN body ->> 'to_id' END
    FROM arriving a LEFT JOIN successions s USING (logical_id)
    RETURNING logical_id, version, kind, change_reason, from_id, to_id
)
INSERT INTO rag.changes (tenant_id, version, logical_id, kind, change, source, from_id, to_id)
SELECT %(tenant)s, version, logical_id, kind,
       CASE WHEN change_reason IN ('added', 'returned') THEN 'added' ELSE 'changed' END, %(source)s, from_id, to_id
FROM opened;
UPDATE rag.tenants
SET changed_at = greatest(changed_at, %(at)s, (SELECT max(starts_at) FROM successions)), unfinished = true
WHERE tenant_id = %(tenant)s AND (EXISTS (SELECT FROM arriving) OR EXISTS (SELECT FROM leaving));
SELECT kind, reason, count(*) AS records FROM arriving GROUP BY kind, reason
UNION ALL
SELECT kind, 'deleted', count(*) FROM leaving GROUP BY kind;

-- name: records_taken_over
-- Open records that were of another source or kind before.
SELECT s.source, s.kind AS old_kind, a.kind AS new_kind, count(*) AS records
FROM successions s JOIN arriving a USING (logical_id)
WHERE s.was_open AND (s.source, s.kind) <> (%(source)s, a.kind) GROUP BY 1, 2, 3;

-- name: sample_changes
(SELECT kind, logical_id, reason, path FROM arriving LIMIT %(limit)s)
UNION ALL
(SELECT kind, logical_id, 'deleted', source_path FROM leaving LIMIT %(limit)s);

-- name: forget_failures_of_staged_keys
DELETE FROM rag.failures
WHERE tenant_id = %(tenant)s AND source = %(source)s AND step = 'read' AND key_hash IS NOT NULL
  AND key_hash IN (SELECT encode(sha256(convert_to(natural_key, 'UTF8')), 'hex') FROM incoming);

-- name: finish_merge
DROP TABLE incoming, stored, arriving, leaving, contested, successions;

-- name: expire_records
-- Closes each record whose own end has passed, unless a waiting change takes over by then.
WITH due AS MATERIALIZED (
    SELECT tenant_id, source, logical_id, expires_at FROM rag.records
    WHERE expires_at <= %(at)s AND valid_to IS NULL
), closed AS (
    UPDATE rag.records
    SET closed_at = now(), valid_to = CASE WHEN expires_at > valid_from THEN expires_at
                                           ELSE greatest(%(at)s, valid_from + interval '1 microsecond') END
    WHERE tenant_id = %(tenant)s AND valid_to IS NULL AND logical_id = ANY (ARRAY(
        SELECT logical_id FROM due
        WHERE tenant_id = %(tenant)s AND source = %(source)s AND NOT EXISTS (
            SELECT FROM rag.waiting w
            WHERE w.tenant_id = %(tenant)s AND w.source = %(source)s AND w.logical_id = due.logical_id
              AND w.dated_from <= due.expires_at)))
    RETURNING version, logical_id, kind, source_path, from_id, to_id
), told AS (
    INSERT INTO rag.changes (tenant_id, version, logical_id, kind, change, source, from_id, to_id)
    SELECT %(tenant)s, version, logical_id, kind, 'deleted', %(source)s, from_id, to_id FROM closed
), changed AS (
    UPDATE rag.tenants SET changed_at = greatest(changed_at, %(at)s), unfinished = true
    WHERE tenant_id = %(tenant)s AND EXISTS (TABLE closed)
)
SELECT kind, logical_id, 'expired' AS reason, source_path AS path FROM closed;

-- name: analyze_records
ANALYZE (SKIP_LOCKED) rag.records (tenant_id, logical_id, source, kind, latest, valid_from, valid_to, from_id, to_id),
                      rag.changes (tenant_id, sequence, kind, source);
