-- name: release_due
UPDATE runs_run SET status = 'queued', due_at = NULL,
    queued_at = greatest(queued_at, least(due_at, now()))
WHERE id = ANY (ARRAY(
    SELECT id FROM runs_run WHERE status = 'waiting' AND due_at <= %(now)s
    ORDER BY due_at LIMIT %(limit)s FOR UPDATE SKIP LOCKED
))
RETURNING account_id, arrival, id, zap_id, slot;

-- name: rescue
UPDATE runs_run SET status = 'queued', lease_token = NULL, rescues = rescues + 1,
    queued_at = now(), worked = worked + extract(epoch FROM now() - queued_at)
WHERE id = ANY (ARRAY(
    SELECT id FROM runs_run WHERE status = 'running' AND lease_expires_at < now()
    LIMIT %(limit)s FOR UPDATE SKIP LOCKED
))
RETURNING account_id, arrival, id, zap_id, slot;

-- name: send_wakeup
INSERT INTO runs_wakeup AS was (run_id, step_name, account_id, ending)
VALUES (%(run_id)s, %(step_name)s, %(account_id)s, %(ending)s)
ON CONFLICT (run_id, step_name) DO UPDATE SET ending = excluded.ending, announced = false
    WHERE was.ending IS NULL
RETURNING 1;

-- name: read_wakeups
-- One that the holder has read counts as announced: if the holder dies, the next reads it again.
WITH found AS (
    SELECT ordinality, largest, wakeup.*,
        lease_token = (SELECT lease_token FROM runs_run WHERE id = wait.run_id) AS is_held
    FROM ROWS FROM (
        json_to_recordset(%(waits)s::json) AS (
            run_id uuid, lease_token uuid, step_names text[], largest int
        )
    ) WITH ORDINALITY wait, unnest(step_names) AS name, LATERAL (
        SELECT * FROM runs_wakeup WHERE run_id = wait.run_id AND step_name = name OFFSET 0
    ) wakeup
    WHERE ending IS NOT NULL
), noted AS (
    UPDATE runs_wakeup SET announced = true WHERE ctid = ANY (ARRAY(
        SELECT own.ctid FROM found, LATERAL (
            SELECT ctid FROM runs_wakeup WHERE run_id = found.run_id AND step_name = found.step_name
            FOR UPDATE SKIP LOCKED
        ) own
        WHERE is_held AND NOT announced
    ))
)
SELECT ordinality, step_name, CASE WHEN length(ending) > largest THEN NULL ELSE ending END FROM found;

-- name: wake
-- Queues the waiting runs that have a new wakeup. A wakeup's writer and a run that parks both call
-- this after their commit, so whichever comes second sees the other.
WITH news AS (
    SELECT run_id, step_name FROM runs_wakeup
    WHERE NOT announced AND (%(ids)s::uuid[] IS NULL OR run_id = ANY (%(ids)s::uuid[]))
), woken AS (
    UPDATE runs_run SET status = 'queued', due_at = NULL, queued_at = now()
    WHERE id = ANY (ARRAY(
        SELECT id FROM runs_run WHERE id = ANY (ARRAY(SELECT run_id FROM news))
            AND status || '' = 'waiting'  -- written so as not to scan the index of waiting runs
        ORDER BY id FOR UPDATE
    ))
    RETURNING account_id, arrival, id, zap_id, slot
), announced AS (
    UPDATE runs_wakeup SET announced = true
    WHERE run_id = ANY (ARRAY(SELECT id FROM woken)) AND NOT announced
), orphaned AS (
    DELETE FROM runs_wakeup WHERE run_id = ANY (ARRAY(
        SELECT run_id FROM news WHERE NOT EXISTS (SELECT FROM runs_run WHERE id = news.run_id)
    ))
)
SELECT * FROM woken;

-- name: queued_accounts
-- Skips through the index, so a backlog costs one probe however long it is.
WITH RECURSIVE account (id) AS (
    SELECT 0::bigint
    UNION ALL
    SELECT (
        SELECT min(account_id) FROM runs_run
        WHERE status = 'queued' AND (slot IS NULL OR slot = 'taken') AND account_id > account.id
    ) FROM account WHERE id IS NOT NULL
)
SELECT id FROM account WHERE id > 0;

-- name: queued_runs
SELECT run.* FROM unnest(%(account_ids)s::bigint[]) AS account (id), LATERAL (
    SELECT account_id, arrival, id, zap_id, slot FROM runs_run
    WHERE status = 'queued' AND (slot IS NULL OR slot = 'taken')
        AND account_id = account.id AND arrival > %(after)s
    ORDER BY account_id, arrival LIMIT %(limit)s
) run;

-- name: find_overlooked
SELECT 1 FROM runs_run
WHERE status = 'queued' AND (slot IS NULL OR slot = 'taken')
    AND queued_at < now() - make_interval(secs => %(seconds)s)
LIMIT 1;

-- name: zaps_wanting_slots
WITH RECURSIVE zap (id) AS (
    (SELECT zap_id FROM runs_run WHERE slot = 'wanted' ORDER BY zap_id LIMIT 1)
    UNION ALL
    SELECT (SELECT zap_id FROM runs_run WHERE slot = 'wanted' AND zap_id > zap.id ORDER BY zap_id LIMIT 1)
    FROM zap WHERE id IS NOT NULL
)
SELECT id FROM zap WHERE id IS NOT NULL;

-- name: lock_slots
-- A statement of its own, so that `grant_slots` counts what the last holder of the lock granted.
SELECT pg_advisory_xact_lock(hashtextextended('slots ' || id, 0))
FROM (SELECT unnest(%(zap_ids)s::uuid[]) AS id ORDER BY 1) zap;

-- name: grant_slots
-- Gives each line's free slots to its oldest runs. A locked run is waited for, never passed over.
-- A Zap has a line for each key, and finding one costs a probe however long it is.
WITH RECURSIVE line (zap_id, concurrency, key) AS (
    SELECT id, concurrency, (
        SELECT min(slot_key) FROM runs_run WHERE slot = 'wanted' AND zap_id = zap.id
    ) FROM zaps_zap zap WHERE id = ANY (%(zap_ids)s::uuid[])
    UNION ALL
    SELECT zap_id, concurrency, (
        SELECT min(slot_key) FROM runs_run
        WHERE slot = 'wanted' AND zap_id = line.zap_id AND slot_key > line.key
    ) FROM line WHERE key IS NOT NULL
), next AS (
    SELECT oldest.id FROM line, LATERAL (
        SELECT id FROM runs_run
        WHERE slot = 'wanted' AND zap_id = line.zap_id AND slot_key = line.key ORDER BY arrival
        LIMIT greatest(0, coalesce(
            line.concurrency - (
                SELECT count(*) FROM runs_run
                WHERE slot = 'taken' AND zap_id = line.zap_id AND slot_key = line.key
            ),
            5000  -- an edit has lifted the limit
        ))
    ) oldest
), granted AS (
    UPDATE runs_run SET slot = 'taken', queued_at = now() WHERE id = ANY (ARRAY(
        SELECT id FROM runs_run WHERE id = ANY (ARRAY(SELECT id FROM next)) ORDER BY id FOR UPDATE
    ))
    RETURNING account_id, arrival, id, zap_id, slot, status
)
SELECT account_id, arrival, id, zap_id, slot FROM granted WHERE status = 'queued';

-- name: zaps_with_held_runs
WITH RECURSIVE held (zap_id) AS (
    (SELECT zap_id FROM runs_run WHERE status = 'held' AND hold = %(hold)s ORDER BY zap_id LIMIT 1)
    UNION ALL
    SELECT (
        SELECT zap_id FROM runs_run WHERE status = 'held' AND hold = %(hold)s AND zap_id > held.zap_id
        ORDER BY zap_id LIMIT 1
    ) FROM held WHERE zap_id IS NOT NULL
)
SELECT zap.id, zap.account_id, zap.status
FROM held, LATERAL (SELECT * FROM zaps_zap WHERE id = held.zap_id OFFSET 0) zap;

-- name: hold
-- Only for show: whatever this passes over is held by its next lease or write.
UPDATE runs_run SET status = 'held', hold = 'zap'
WHERE id = ANY (ARRAY(
    SELECT id FROM runs_run WHERE zap_id = %(zap_id)s AND status IN ('queued', 'waiting')
    FOR UPDATE SKIP LOCKED
));

-- name: release
WITH released AS (
    UPDATE runs_run SET hold = NULL, queued_at = now(),
        status = CASE WHEN due_at > now() THEN 'waiting' ELSE 'queued' END
    WHERE id = ANY (ARRAY(
        SELECT id FROM runs_run WHERE status = 'held' AND hold = %(hold)s AND zap_id = %(zap_id)s
        ORDER BY arrival LIMIT %(limit)s FOR UPDATE SKIP LOCKED
    ))
    RETURNING account_id, arrival, id, zap_id, slot, status
)
SELECT account_id, arrival, id, zap_id, slot FROM released WHERE status = 'queued';

-- name: line_up
-- After an edit gives a Zap `concurrency`: runs that have begun hold a slot, and the rest want one.
UPDATE runs_run SET slot = CASE WHEN started_at IS NULL THEN 'wanted' ELSE 'taken' END
WHERE id = ANY (ARRAY(
    SELECT id FROM runs_run WHERE zap_id = %(zap_id)s AND slot IS NULL ORDER BY id FOR UPDATE
));
