-- The second step of a merge: which of the plan's changes must wait. These statements only set verdicts.

-- name: count_missing
SELECT count(*) FROM plan WHERE reason = 'missing';

-- name: hold_missing
-- Returns the files whose records were to close.
WITH held AS (UPDATE plan SET verdict = 'hold' WHERE reason = 'missing' RETURNING path)
SELECT path, count(*) AS records FROM held GROUP BY path;

-- name: hold_additions
-- Once added, they would make the missing records a smaller share of the source, and lift the refusal. Moves wait
-- too, as they may be onto the path of a record that stays open.
UPDATE plan p SET verdict = 'hold'
WHERE action = 'open' AND NOT EXISTS (
    SELECT FROM stored s WHERE s.valid_to IS NULL AND (s.logical_id, s.natural_key) = (p.logical_id, p.natural_key));

-- name: hold_new_edges
-- Returns their files.
WITH held AS (UPDATE plan SET verdict = 'hold' WHERE kind = 'edge' AND reason = 'added' RETURNING path)
SELECT DISTINCT path FROM held;

-- name: defer_future_changes
UPDATE plan SET verdict = 'wait' WHERE action = 'open' AND verdict = 'apply' AND dated_from > seen_at;
