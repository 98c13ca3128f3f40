-- The last step of a merge, and the one place that writes versions. Access lists follow in restrictions.sql.

-- name: write_versions
-- Closes what leaves or is replaced, opens the new versions, and tells the feed. Counts both by kind and reason.
WITH closed AS (
    UPDATE rag.records r
    SET latest = p.action = 'close', closed_at = coalesce(r.closed_at, now()),
        valid_to = coalesce(r.valid_to, greatest(CASE p.action WHEN 'close' THEN p.seen_at ELSE p.starts_at END,
                                                 r.valid_from + interval '1 microsecond'))
    FROM plan p
    WHERE p.verdict = 'apply' AND p.action <> 'touch' AND p.reason <> 'added'
      AND r.tenant_id = %(tenant)s AND r.logical_id = p.logical_id AND r.latest IS NOT FALSE
      AND (NOT %(few)s OR r.logical_id = ANY (ARRAY(SELECT logical_id FROM plan WHERE reason <> 'added')))
    RETURNING r.logical_id, r.version, r.kind, r.source, r.from_id, r.to_id, p.action
)
INSERT INTO rag.changes (tenant_id, version, logical_id, kind, change, source, from_id, to_id)
SELECT %(tenant)s, version, logical_id, kind, 'deleted', source, from_id, to_id FROM closed WHERE action = 'close';
WITH opening AS NOT MATERIALIZED (
    SELECT *, coalesce(version, 0) + 1 AS new_version, body ? 'hidden' AS hides
    FROM plan WHERE action = 'open' AND verdict = 'apply'
), hidden AS (
    INSERT INTO rag.hidden_values (tenant_id, logical_id, version, fields, checksum, read_checksum, source_checksum)
    SELECT %(tenant)s, logical_id, new_version, rag.hidden_part(kind, body), checksum, checksum,
           coalesce(source_checksum, checksum)
    FROM opening WHERE hides
), opened AS (
    INSERT INTO rag.records (tenant_id, logical_id, version, valid_from, recorded_at, dated_from, expires_at, ends_at,
                             kind, source, natural_key, change_reason, run_id, source_path, parser,
                             checksum, source_checksum, body, content, from_id, relation, to_id)
    SELECT %(tenant)s, logical_id, new_version, coalesce(starts_at, dated_from, seen_at), now(), dated_from, expires_at,
           expires_at, kind, %(source)s, natural_key, reason, %(run_id)s, path, parser,
           CASE WHEN hides THEN rag.digest(rag.shown_part(kind, body)::text, content) ELSE checksum END,
           CASE WHEN NOT hides THEN coalesce(source_checksum, checksum) END,
           rag.shown_part(kind, body), content,
           CASE WHEN kind = 'edge' THEN body ->> 'from_id' END, CASE WHEN kind = 'edge' THEN body ->> 'relation' END,
           CASE WHEN kind = 'edge' THEN body ->> 'to_id' END
    FROM opening
    RETURNING logical_id, version, kind, change_reason, from_id, to_id
)
INSERT INTO rag.changes (tenant_id, version, logical_id, kind, change, source, from_id, to_id)
SELECT %(tenant)s, version, logical_id, kind,
       CASE WHEN change_reason IN ('added', 'returned') THEN 'added' ELSE 'changed' END, %(source)s, from_id, to_id
FROM opened;
WITH outcome AS MATERIALIZED (
    SELECT kind, reason, count(*) AS records, max(starts_at) FILTER (WHERE action = 'open') AS latest_start
    FROM plan WHERE verdict = 'apply' AND action <> 'touch' GROUP BY kind, reason
), changed AS (
    UPDATE rag.tenants
    SET changed_at = greatest(changed_at, %(at)s, (SELECT max(latest_start) FROM outcome)), unfinished = true
    WHERE tenant_id = %(tenant)s AND EXISTS (TABLE outcome)
)
SELECT kind, reason, records FROM outcome;

-- name: touch_versions
-- A version keeps its text and its checksum, and takes its entry's path, dates and access list.
WITH touched AS MATERIALIZED (
    SELECT p.*, r.checksum AS stored_checksum, r.source_checksum AS stored_source_checksum,
           r.source_path IS DISTINCT FROM p.path AS has_moved,
           (r.dated_from, r.expires_at) IS DISTINCT FROM (p.dated_from, p.expires_at) AS has_new_dates,
           (p.body ? 'hidden' OR (SELECT true FROM rag.hidden_values h
                                  WHERE (h.tenant_id, h.logical_id, h.version) = (r.tenant_id, r.logical_id, r.version))
           ) IS TRUE AS hides
    FROM plan p JOIN rag.records r USING (logical_id, version)
    WHERE p.action = 'touch' AND r.tenant_id = %(tenant)s
      AND (NOT %(few)s OR r.logical_id = ANY (ARRAY(SELECT logical_id FROM plan WHERE action = 'touch')))
), hidden AS (
    INSERT INTO rag.hidden_values AS known (tenant_id, logical_id, version, fields, checksum, read_checksum, source_checksum)
    SELECT %(tenant)s, logical_id, version, rag.hidden_part(kind, body), stored_checksum, checksum,
           CASE WHEN has_moved THEN coalesce(source_checksum, checksum) ELSE stored_source_checksum END
    FROM touched WHERE hides
    ON CONFLICT (tenant_id, logical_id, version) DO UPDATE
    SET fields = CASE WHEN excluded.fields = '{}' THEN known.fields ELSE excluded.fields END,
        read_checksum = excluded.read_checksum, source_checksum = coalesce(excluded.source_checksum, known.source_checksum)
)
UPDATE rag.records r
SET source_path = t.path, dated_from = t.dated_from, expires_at = t.expires_at,
    source_checksum = CASE WHEN NOT has_moved THEN r.source_checksum
                           WHEN NOT hides THEN coalesce(t.source_checksum, r.checksum) END
FROM touched t
WHERE (has_moved OR has_new_dates) AND r.tenant_id = %(tenant)s AND (r.logical_id, r.version) = (t.logical_id, t.version)
  AND (NOT %(few)s OR r.logical_id = ANY (ARRAY(SELECT logical_id FROM touched WHERE has_moved OR has_new_dates)));

-- name: save_waiting_changes
-- Whatever was read replaces the change that was waiting for its key. Returns the records whose end may differ now.
WITH replaced AS (
    DELETE FROM rag.waiting w
    WHERE tenant_id = %(tenant)s AND source = %(source)s AND kind = ANY (%(kinds)s::text[])
      AND ((kind, natural_key) IN (SELECT kind, natural_key FROM incoming WHERE checksum IS NOT NULL OR gone IS NOT NULL)
           OR %(may_close)s AND (%(whole_source)s OR source_path = ANY (%(paths)s::text[]))
              AND NOT EXISTS (SELECT FROM incoming i WHERE (i.kind, i.natural_key) = (w.kind, w.natural_key)))
    RETURNING logical_id
), saved AS (
    INSERT INTO rag.waiting (tenant_id, source, kind, natural_key, logical_id, wanted_id, explicit_id, checksum,
                             source_path, source_checksum, parser, principals, list_origin, dated_from, expires_at, body,
                             content)
    SELECT %(tenant)s, %(source)s, p.kind, p.natural_key, p.logical_id, p.wanted_id, p.explicit_id, p.checksum, p.path,
           p.source_checksum, p.parser, i.principals, i.list_origin, p.dated_from, p.expires_at, p.body, p.content
    FROM plan p JOIN incoming i USING (position) WHERE verdict = 'wait'
)
SELECT logical_id FROM replaced WHERE logical_id IS NOT NULL
UNION
SELECT logical_id FROM plan
WHERE reason IS DISTINCT FROM 'added' AND (verdict = 'wait' OR action = 'touch' OR action = 'open' AND expires_at IS NOT NULL);

-- name: note_known_ends
-- An open version ends when it expires, or when a waiting change takes over. So does an older one that is served.
WITH ends AS MATERIALIZED (
    SELECT logical_id, version, least(expires_at, takeover) AS ends_at
    FROM rag.records
    LEFT JOIN (SELECT logical_id, min(dated_from) AS takeover FROM rag.waiting
               WHERE tenant_id = %(tenant)s AND source = %(source)s GROUP BY logical_id) w USING (logical_id)
    WHERE tenant_id = %(tenant)s AND logical_id = ANY (%(ids)s::text[]) AND valid_to IS NULL
), noted AS (
    UPDATE rag.records r SET ends_at = ends.ends_at
    FROM ends
    WHERE r.tenant_id = %(tenant)s AND r.logical_id = ANY (%(ids)s::text[])
      AND (r.logical_id, r.version) = (ends.logical_id, ends.version) AND r.ends_at IS DISTINCT FROM ends.ends_at
)
UPDATE public.rag_documents d
SET ends_at = CASE WHEN d.version = ends.version THEN ends.ends_at ELSE least(d.ends_at, ends.ends_at) END
FROM ends
WHERE d.tenant_id = %(tenant)s AND d.logical_id = ANY (%(ids)s::text[]) AND d.logical_id = ends.logical_id
  AND d.ends_at IS DISTINCT FROM ends.ends_at;

-- name: pass_ends_to_edges
-- An edge that a record asserts ends with that record's version, unless the next one asserts it too.
UPDATE rag.records edge SET ends_at = r.ends_at
FROM rag.records r
WHERE edge.tenant_id = %(tenant)s AND edge.from_id = ANY (%(ids)s::text[]) AND edge.valid_to IS NULL
  AND edge.source IN (SELECT name FROM rag.sources WHERE tenant_id = %(tenant)s AND kind <> 'graph')
  AND r.tenant_id = %(tenant)s AND r.logical_id = ANY (%(ids)s::text[]) AND r.valid_to IS NULL
  AND r.logical_id = edge.from_id AND edge.ends_at IS DISTINCT FROM r.ends_at;

-- name: dates_that_were_too_early
SELECT path, line, former_start AS valid_from FROM plan
WHERE verdict = 'apply' AND dated_too_early ORDER BY path, line LIMIT 1000;

-- name: records_taken_over
-- Open records that were of another source or kind before.
SELECT former_source AS source, former_kind AS old_kind, kind AS new_kind, count(*) AS records FROM plan
WHERE action = 'open' AND verdict = 'apply' AND was_open AND (former_source, former_kind) <> (%(source)s, kind)
GROUP BY 1, 2, 3;

-- name: analyze_records
ANALYZE (SKIP_LOCKED) rag.records (tenant_id, logical_id, source, kind, latest, valid_from, valid_to, from_id, to_id),
                      rag.changes (tenant_id, sequence, kind, source), rag.restrictions,
                      rag.hidden_values (tenant_id, logical_id, version);
