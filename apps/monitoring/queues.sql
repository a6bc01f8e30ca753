-- name: queues
-- Each count stops at `most`, so a backlog costs the same however long it is.
SELECT id, name, depth, (
    SELECT queued_at FROM runs_run
    WHERE status = 'queued' AND (slot IS NULL OR slot = 'taken') AND account_id = account.id
    ORDER BY account_id, arrival LIMIT 1
) FROM accounts_account account, LATERAL (
    SELECT count(*) AS depth FROM (
        SELECT FROM runs_run
        WHERE status = 'queued' AND (slot IS NULL OR slot = 'taken') AND account_id = account.id
        ORDER BY account_id, arrival LIMIT %(most)s
    ) queued
) counted
WHERE id = ANY(%(account_ids)s) ORDER BY depth DESC;

-- name: not_queued
SELECT
    (SELECT count(*) FROM (SELECT FROM runs_run WHERE status = 'running' LIMIT %(most)s) r),
    (SELECT count(*) FROM (SELECT FROM runs_run WHERE status = 'waiting' LIMIT %(most)s) r),
    (SELECT count(*) FROM (SELECT FROM runs_run WHERE status = 'held' LIMIT %(most)s) r),
    (SELECT count(*) FROM (SELECT FROM runs_run WHERE slot = 'wanted' LIMIT %(most)s) r);
