-- name: lease
-- Takes the runs that are still queued and have their slot; those of a stopped Zap are held instead.
-- The fast lane takes none that belongs in the heavy one: that stays queued, and has no token in its
-- row. A run's data comes with it only if that is small.
WITH locked AS (
    SELECT id, CASE
        WHEN (SELECT status = 'active' FROM zaps_zap WHERE id = run.zap_id) IS NOT TRUE THEN 'held'
        WHEN %(is_fast)s AND (
            heavy OR size > %(large)s OR rescues >= %(suspect)s
            OR version_id = ANY (%(costly)s::bigint[])
        ) THEN 'queued'
        ELSE 'running'
    END AS becomes
    FROM runs_run run
    WHERE id = ANY (%(ids)s::uuid[])
        AND coalesce(lease_token = %(token)s, status = 'queued' AND slot IS DISTINCT FROM 'wanted')
    ORDER BY id FOR UPDATE OF run
), leased AS (
    UPDATE runs_run run SET
        status = becomes,
        hold = CASE WHEN becomes = 'held' THEN 'zap' END,
        lease_token = CASE WHEN becomes = 'running' THEN %(token)s END,
        lease_expires_at = clock_timestamp() + make_interval(secs => %(seconds)s),
        started_at = coalesce(started_at, CASE WHEN becomes = 'running' THEN now() END),
        due_at = NULL
    FROM locked WHERE run.id = locked.id AND run.id = ANY (%(ids)s::uuid[])
    RETURNING run.*
)
SELECT id, lease_token, account_id, arrival, zap_id, version_id,
    (SELECT number FROM zaps_zapversion WHERE id = version_id),
    to_char(started_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"+00:00"'),
    writes, rescues, replays, size, step_count, heavy, slot IS NOT NULL, parent_id,
    CASE WHEN size <= %(small)s THEN event END,
    coalesce(steps, CASE WHEN size <= %(small)s AND step_count > 0
        THEN (SELECT string_agg(state, '\x0a') FROM runs_runstep WHERE run_id = leased.id) END),
    step_count > 0 AND steps IS NULL,
    greatest(0, date_part('epoch', now() - queued_at)), worked
FROM leased WHERE status <> 'held' ORDER BY arrival;

-- name: renew
-- Expiries go by the clock. now() is when the transaction began, and so could shorten a lease that
-- its holder has renewed since.
WITH locked AS (
    SELECT id FROM runs_run
    WHERE id = ANY (%(ids)s::uuid[]) AND lease_token = ANY (%(tokens)s::uuid[])
    ORDER BY id FOR UPDATE
)
UPDATE runs_run SET lease_expires_at = clock_timestamp() + make_interval(secs => %(seconds)s)
WHERE id = ANY (ARRAY(SELECT id FROM locked))
RETURNING id, lease_token;

-- name: renew_range
-- For a process that is too busy to do it. A run that it has locked is in no danger.
UPDATE runs_run SET lease_expires_at = clock_timestamp() + make_interval(secs => %(seconds)s)
WHERE id = ANY (ARRAY(
    SELECT id FROM runs_run WHERE status = 'running' AND lease_token BETWEEN %(first)s AND %(last)s
    FOR UPDATE SKIP LOCKED
));

-- name: rescue_range
-- For a process that is known to be dead.
UPDATE runs_run SET status = 'queued', lease_token = NULL, rescues = rescues + 1,
    queued_at = now(), worked = worked + extract(epoch FROM now() - queued_at)
WHERE id = ANY (ARRAY(
    SELECT id FROM runs_run WHERE status = 'running' AND lease_token BETWEEN %(first)s AND %(last)s
    ORDER BY id FOR UPDATE
))
RETURNING account_id, arrival, id, zap_id, slot, rescues;

-- name: record
-- Applies the writes of many runs, each only if its lease token is current and its number is new.
-- A write stores step states and counts tasks, and may park the run or move it to history.
-- Returns a row for each run whose lease held: whether its Zap is active, and its new status.
WITH write AS (
    SELECT * FROM json_to_recordset(%(writes)s::json) AS (
        id uuid, token uuid, number int, status text, size bigint, step_count int, tasks int,
        progressed bool, hold text, due_at float8, replays int, error text, failed_step text,
        ending text, worked float8, alarm_at float8, steps int[], step_rows json
    )
), owned AS (
    SELECT write.*, run.account_id, run.zap_id, run.writes < write.number AS is_new,
        write.status IN ('completed', 'filtered', 'failed') AS ends,
        (SELECT status = 'active' FROM zaps_zap WHERE id = run.zap_id) IS TRUE AS may_run
    FROM (SELECT * FROM write ORDER BY id) write, LATERAL (
        SELECT account_id, zap_id, writes FROM runs_run
        WHERE id = write.id AND lease_token IS NOT DISTINCT FROM write.token FOR UPDATE
    ) run
), applied AS (
    SELECT *, coalesce(hold, CASE WHEN NOT may_run AND status <> 'running' THEN 'zap' END) AS held_for,
        substring(%(states)s::bytea, steps[1], steps[2]) AS states
    FROM owned WHERE is_new
), stored_step AS (
    INSERT INTO runs_runstep (run_id, path, step_id, account_id, state)
    SELECT id, step.path, step.step_id, account_id, substring(%(states)s::bytea, state[1], state[2])
    FROM applied, json_to_recordset(step_rows) AS step (path text, step_id text, state int[])
    WHERE NOT ends AND step_rows IS NOT NULL
    ON CONFLICT (run_id, path, step_id) DO UPDATE SET state = excluded.state
), going_on AS (
    UPDATE runs_run run SET
        status = CASE WHEN held_for IS NULL THEN applied.status ELSE 'held' END,
        hold = held_for,
        due_at = to_timestamp(applied.due_at),
        alarm_at = to_timestamp(applied.alarm_at),
        queued_at = CASE WHEN applied.status = 'running' THEN queued_at ELSE now() END,
        worked = coalesce(applied.worked, run.worked),
        lease_token = CASE WHEN applied.status = 'running' THEN token END,
        lease_expires_at = clock_timestamp() + make_interval(secs => %(seconds)s),
        writes = number, size = applied.size, step_count = applied.step_count, steps = states,
        tasks = run.tasks + applied.tasks,
        replays = coalesce(applied.replays, run.replays),
        rescues = CASE WHEN progressed THEN 0 ELSE rescues END
    FROM applied
    WHERE run.id = applied.id AND NOT ends
        AND run.id = ANY (ARRAY(SELECT id FROM applied WHERE NOT ends))
    RETURNING run.id, run.status, run.arrival, run.slot
), ended AS (
    DELETE FROM runs_run WHERE id = ANY (ARRAY(SELECT id FROM applied WHERE ends)) RETURNING *
), ended_step AS (
    DELETE FROM runs_runstep
    WHERE run_id = ANY (ARRAY(SELECT id FROM applied WHERE ends AND states IS NULL))
), ended_wakeup AS (
    DELETE FROM runs_wakeup WHERE run_id = ANY (ARRAY(SELECT id FROM applied WHERE ends))
), history AS (
    INSERT INTO runs_finishedrun (
        id, account_id, zap_id, version_id, status, event, tasks, replays, created_at, started_at,
        error, failed_step, unreported, steps
    )
    SELECT id, ended.account_id, ended.zap_id, version_id, applied.status, event,
        ended.tasks + applied.tasks, ended.replays, created_at, started_at,
        error, failed_step, applied.status = 'failed',
        coalesce(states, (SELECT coalesce(string_agg(state, '\x0a'), '') FROM (
            SELECT DISTINCT ON (path, step_id) state FROM (
                SELECT path, step_id, substring(%(states)s::bytea, state[1], state[2]) AS state,
                    0 AS age
                FROM json_to_recordset(step_rows) AS step (path text, step_id text, state int[])
                UNION ALL
                SELECT path, step_id, state, 1 FROM runs_runstep WHERE run_id = ended.id
            ) every ORDER BY path, step_id, age
        ) latest))
    FROM ended JOIN applied USING (id)
    RETURNING account_id, zap_id, status, tasks, created_at
), parent_wakeup AS (
    INSERT INTO runs_wakeup (run_id, step_name, account_id, ending)
    SELECT parent_id, parent_step, ended.account_id, decode(ending, 'base64')
    FROM ended JOIN applied USING (id) WHERE parent_id IS NOT NULL
    ON CONFLICT DO NOTHING
), usage AS (
    INSERT INTO runs_usage AS was (account_id, month, tasks)
    SELECT account_id, date_trunc('month', now() AT TIME ZONE 'UTC'), sum(tasks)
    FROM applied WHERE tasks > 0 GROUP BY account_id ORDER BY account_id
    ON CONFLICT (account_id, month) DO UPDATE SET tasks = was.tasks + excluded.tasks
), tally AS (
    INSERT INTO runs_tally AS was (zap_id, hour, account_id, runs, failed, tasks)
    SELECT zap_id, date_trunc('hour', now(), 'UTC'), account_id, count(*),
        count(*) FILTER (WHERE status = 'failed'), sum(tasks)
    FROM history GROUP BY zap_id, account_id ORDER BY zap_id
    ON CONFLICT (zap_id, hour) DO UPDATE SET runs = was.runs + excluded.runs,
        failed = was.failed + excluded.failed, tasks = was.tasks + excluded.tasks
), account_tally AS (
    INSERT INTO runs_accounttally AS was (account_id, hour, runs, failed, tasks)
    SELECT account_id, date_trunc('hour', created_at, 'UTC'), count(*),
        count(*) FILTER (WHERE status = 'failed'), sum(tasks)
    FROM history GROUP BY 1, 2 ORDER BY 1, 2
    ON CONFLICT (account_id, hour) DO UPDATE SET runs = was.runs + excluded.runs,
        failed = was.failed + excluded.failed, tasks = was.tasks + excluded.tasks
)
SELECT id, token, may_run, going_on.status, going_on.arrival, going_on.slot
FROM owned LEFT JOIN going_on USING (id);

-- name: pin_app_versions
-- What the run has settled on already wins over what is chosen now.
UPDATE runs_run SET app_versions = %(chosen)s::jsonb || coalesce(app_versions, '{}')
WHERE id = %(id)s AND lease_token = %(token)s RETURNING app_versions::text;

-- name: read_event
SELECT event FROM runs_run WHERE id = %(id)s;

-- name: read_steps_at
SELECT state FROM runs_runstep WHERE run_id = %(id)s AND path = %(path)s;

-- name: read_steps
SELECT state FROM runs_runstep WHERE run_id = %(id)s;

-- name: read_usage
SELECT account_id, tasks FROM runs_usage
WHERE account_id = ANY (%(account_ids)s::bigint[])
    AND month = date_trunc('month', now() AT TIME ZONE 'UTC')::date;
