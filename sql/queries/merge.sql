-- The one way in which records of any kind get versions. A source's content is staged in `incoming` and compared
-- with its open records, giving `arriving` (new versions) and `leaving` (closings), which are then applied.

-- name: start_merge
-- A row with no body says only that its key is still there. Postgres spells equal JSON one way, and hashes it
-- while the reader is busy with the next rows.
CREATE TEMP TABLE incoming (
    position        bigint GENERATED ALWAYS AS IDENTITY (CACHE 1000),
    line            bigint,
    given           boolean,  -- the user wrote wanted_id
    kind            text,
    natural_key     text COLLATE "C",
    wanted_id       text COLLATE "C",
    checksum        text COLLATE "C" GENERATED ALWAYS AS (
        CASE WHEN body IS NOT NULL THEN coalesce(text_checksum, encode(sha256(jsonb_send(body)), 'hex')) END
    ) STORED,
    text_checksum   text,
    path            text,
    source_checksum text,
    parser          text,
    body            jsonb,
    content         text
);
ALTER TABLE incoming ALTER content SET STORAGE EXTERNAL;

-- name: copy_incoming
-- types: text text text bool bytea int8 text text text
COPY incoming (kind, natural_key, wanted_id, given, body, line, path, source_checksum, parser)
FROM STDIN (FORMAT BINARY);

-- name: drop_suppressed
DELETE FROM incoming
WHERE EXISTS (SELECT FROM rag.tombstones WHERE tenant_id = %(tenant)s)
  AND (rag.digest(%(tenant)s::text, %(source)s, kind, natural_key)
           IN (SELECT digest FROM rag.tombstones WHERE tenant_id = %(tenant)s)
       OR given AND rag.digest(%(tenant)s::text, wanted_id)
           IN (SELECT digest FROM rag.tombstones WHERE tenant_id = %(tenant)s)
       OR content IS NOT NULL AND rag.digest(%(tenant)s::text, 'content', content)
           IN (SELECT digest FROM rag.tombstones WHERE tenant_id = %(tenant)s));

-- name: settle_duplicates
-- Equal rows become one. Rows that share a key and differ are all set aside, and returned.
ANALYZE incoming (kind, natural_key, given);
WITH twice AS MATERIALIZED (
    SELECT natural_key FROM incoming GROUP BY natural_key HAVING count(*) > 1
), repeated AS (
    SELECT kind, natural_key, min(checksum) <> max(checksum) AS conflicting,
           coalesce(min(position) FILTER (WHERE checksum IS NOT NULL), min(position)) AS first
    FROM incoming
    WHERE EXISTS (TABLE twice) AND natural_key IN (TABLE twice)
    GROUP BY kind, natural_key HAVING count(*) > 1
), emptied AS (
    UPDATE incoming i SET body = NULL FROM repeated r
    WHERE EXISTS (TABLE twice) AND r.conflicting AND i.position = r.first
    RETURNING i.position, i.path, i.line
), removed AS (
    DELETE FROM incoming i USING repeated r
    WHERE EXISTS (TABLE twice) AND i.kind = r.kind AND i.natural_key = r.natural_key AND i.position <> r.first
    RETURNING i.position, i.path, i.line, i.natural_key, r.first
)
SELECT removed.path, removed.line, removed.natural_key, emptied.path AS first_path, emptied.line AS first_line
FROM removed JOIN emptied ON emptied.position = removed.first
ORDER BY removed.position;

-- name: compare_with_open_records
-- Nothing leaves unless the source was read completely.
CREATE TEMP TABLE arriving AS
SELECT i.*, coalesce(r.logical_id, i.wanted_id) AS logical_id,
       CASE WHEN r.logical_id IS NULL THEN 'added'
            WHEN r.source_checksum = i.source_checksum AND r.parser <> i.parser THEN 'reparsed'
            ELSE 'changed' END AS reason
FROM incoming i
LEFT JOIN rag.records r
       ON r.tenant_id = %(tenant)s AND r.source = %(source)s AND r.kind = ANY (%(kinds)s::text[])
      AND r.latest AND r.valid_to IS NULL AND r.kind = i.kind AND r.natural_key = i.natural_key
WHERE i.checksum IS NOT NULL
  AND (r.checksum IS DISTINCT FROM i.checksum
       OR i.wanted_id <> r.logical_id AND (i.given OR r.logical_id IN (
           SELECT wanted_id FROM incoming WHERE given AND kind = 'document')));
CREATE TEMP TABLE leaving AS
SELECT r.logical_id, r.kind, r.natural_key, r.checksum COLLATE "C"
FROM rag.records r
WHERE r.tenant_id = %(tenant)s AND r.source = %(source)s AND r.kind = ANY (%(kinds)s::text[])
  AND r.latest AND r.valid_to IS NULL AND %(complete)s
  AND NOT EXISTS (SELECT FROM incoming i WHERE i.kind = r.kind AND i.natural_key = r.natural_key);
ANALYZE arriving (kind, natural_key, logical_id, reason, given), leaving;

-- name: follow_written_ids
-- A file that now names another id, or whose id another file now names, is no longer that record. Whatever names
-- the id of a record that is leaving continues it.
WITH parted AS (
    SELECT position, logical_id, kind, natural_key FROM arriving
    WHERE reason <> 'added'
      AND CASE WHEN given THEN wanted_id <> logical_id
               ELSE logical_id IN (SELECT wanted_id FROM arriving WHERE given) END
), renamed AS (
    UPDATE arriving a SET logical_id = a.wanted_id, reason = 'added' FROM parted WHERE a.position = parted.position
)
INSERT INTO leaving SELECT logical_id, kind, natural_key FROM parted;
WITH moves AS (
    SELECT DISTINCT ON (l.logical_id) a.position, l.logical_id, a.checksum = l.checksum AS same
    FROM arriving a JOIN leaving l ON l.logical_id = a.wanted_id AND l.kind = a.kind
    WHERE a.reason = 'added' AND a.given ORDER BY l.logical_id, a.checksum = l.checksum DESC, a.position
), claimed AS (
    DELETE FROM leaving l USING moves WHERE l.logical_id = moves.logical_id
)
UPDATE arriving a SET reason = CASE WHEN same THEN 'moved' ELSE 'changed' END
FROM moves WHERE a.position = moves.position;

-- name: follow_moved_documents
-- Copies of one text are paired in the order of their file names, which a move of their folders keeps.
WITH moves AS (
    SELECT a.position, l.logical_id
    FROM (SELECT position, checksum, row_number() OVER (
                     PARTITION BY checksum ORDER BY split_part(natural_key, '/', -1), natural_key) AS copy
          FROM arriving WHERE reason = 'added' AND NOT given) a
    JOIN (SELECT logical_id, checksum, row_number() OVER (
                     PARTITION BY checksum ORDER BY split_part(natural_key, '/', -1), natural_key) AS copy
          FROM leaving) l USING (checksum, copy)
), claimed AS (
    DELETE FROM leaving l USING moves WHERE l.logical_id = moves.logical_id
)
UPDATE arriving a SET logical_id = moves.logical_id, reason = 'moved' FROM moves WHERE a.position = moves.position;

-- name: assign_ids
-- A key that returns gets its old id back. Of the rest, an id that is taken gets a suffix if we derived it, and is
-- returned as a clash if the user wrote it. A written id may continue a closed record.
UPDATE arriving a SET logical_id = earlier.logical_id, reason = 'returned'
FROM (SELECT DISTINCT ON (kind, natural_key) kind, natural_key, logical_id FROM rag.records r
      WHERE tenant_id = %(tenant)s AND source = %(source)s AND latest AND valid_to IS NOT NULL
        AND NOT EXISTS (SELECT FROM arriving g WHERE g.given AND g.wanted_id = r.logical_id)
      ORDER BY kind, natural_key, valid_to DESC) earlier
WHERE a.reason = 'added' AND NOT a.given AND a.kind = earlier.kind AND a.natural_key = earlier.natural_key;
CREATE TEMP TABLE contested AS
SELECT a.position, a.given, holder.source, holder.source_path, holder.valid_to IS NOT NULL AS closed
FROM arriving a
JOIN rag.records holder ON holder.tenant_id = %(tenant)s AND holder.latest AND holder.logical_id = a.logical_id
WHERE a.reason = 'added'
UNION ALL
SELECT position, given, %(source)s, first_path, false
FROM (SELECT position, given, row_number() OVER rivals AS place, first_value(path) OVER rivals AS first_path
      FROM arriving
      WHERE reason = 'added'
        AND logical_id IN (SELECT logical_id FROM arriving GROUP BY logical_id HAVING count(*) > 1)
      WINDOW rivals AS (PARTITION BY logical_id ORDER BY given DESC, position)) ranked
WHERE place > 1;
UPDATE arriving
SET logical_id = rag.suffixed_id(%(tenant)s, logical_id, %(source)s, kind, natural_key)
WHERE position IN (SELECT position FROM contested WHERE NOT given);
UPDATE arriving SET reason = 'returned' WHERE position IN (SELECT position FROM contested WHERE given AND closed);
WITH refused AS (
    DELETE FROM arriving a USING contested c WHERE c.position = a.position AND c.given AND NOT c.closed
    RETURNING a.position, a.kind, a.natural_key, a.path, a.line, a.wanted_id, c.source, c.source_path
), kept_open AS (
    DELETE FROM leaving l USING refused WHERE l.kind = refused.kind AND l.natural_key = refused.natural_key
)
SELECT path, line, wanted_id, source, source_path FROM refused ORDER BY position;

-- name: count_leaving
SELECT count(*) FROM leaving;

-- name: hold_back_replacement
-- Additions wait too: they would thin out the share of missing records until the refusal lifted by itself.
-- So do moves, which may be onto the path of a record that stays open.
DELETE FROM leaving;
DELETE FROM arriving a
WHERE NOT EXISTS (SELECT FROM rag.records r
                  WHERE r.tenant_id = %(tenant)s AND r.source = %(source)s AND r.latest AND r.valid_to IS NULL
                    AND (r.logical_id, r.natural_key) = (a.logical_id, a.natural_key));

-- name: apply_merge
-- Closes what leaves or is replaced, opens the new versions, and counts both by kind and reason.
CREATE TEMP TABLE previous (logical_id text COLLATE "C", version int, valid_to timestamptz);
WITH closed AS (
    UPDATE rag.records r
    SET latest = NOT ending.replaced, closed_at = coalesce(r.closed_at, now()),
        valid_to = coalesce(r.valid_to, greatest(%(at)s, r.valid_from + interval '1 microsecond'))
    FROM (SELECT logical_id, true AS replaced FROM arriving WHERE reason <> 'added'
          UNION ALL SELECT logical_id, false FROM leaving) ending
    WHERE r.tenant_id = %(tenant)s AND r.latest AND r.logical_id = ending.logical_id
    RETURNING r.logical_id, r.version, r.valid_to
)
INSERT INTO previous SELECT * FROM closed;
INSERT INTO rag.records (tenant_id, logical_id, version, valid_from, recorded_at, kind, source, natural_key,
                         checksum, change_reason, run_id, source_path, source_checksum, parser, body, content,
                         from_id, relation, to_id)
SELECT %(tenant)s, a.logical_id, coalesce(p.version, 0) + 1, greatest(%(at)s, p.valid_to), now(), a.kind,
       %(source)s, a.natural_key, a.checksum, a.reason, %(run_id)s, a.path,
       coalesce(a.source_checksum, a.checksum), a.parser, a.body, a.content,
       CASE WHEN kind = 'edge' THEN body ->> 'from_id' END, CASE WHEN kind = 'edge' THEN body ->> 'relation' END,
       CASE WHEN kind = 'edge' THEN body ->> 'to_id' END
FROM arriving a LEFT JOIN previous p USING (logical_id);
UPDATE rag.tenants
SET changed_at = greatest(changed_at, %(at)s, (SELECT max(valid_to) FROM previous)), unfinished = true
WHERE tenant_id = %(tenant)s AND (EXISTS (SELECT FROM arriving) OR EXISTS (SELECT FROM leaving));
SELECT kind, reason, count(*) AS records FROM arriving GROUP BY kind, reason
UNION ALL
SELECT kind, 'deleted', count(*) FROM leaving GROUP BY kind;

-- name: sample_changes
(SELECT kind, logical_id, reason FROM arriving LIMIT %(limit)s)
UNION ALL
(SELECT kind, logical_id, 'deleted' FROM leaving LIMIT %(limit)s);

-- name: finish_merge
UPDATE rag.sources SET open_records = %(open_records)s WHERE tenant_id = %(tenant)s AND name = %(source)s;
DROP TABLE incoming, arriving, leaving, contested, previous;

-- name: analyze_records
ANALYZE (SKIP_LOCKED) rag.records (tenant_id, logical_id, source, kind, latest, valid_from, valid_to, from_id, to_id);
