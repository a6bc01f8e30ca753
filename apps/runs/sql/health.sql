-- name: store_probe
-- A run of no account, which `remove_probe` deletes in the same transaction.
INSERT INTO runs_run (id, account_id, zap_id, version_id, status, event, size)
VALUES (%(id)s, 0, %(id)s, 0, 'queued', %(event)s, 0);

-- name: remove_probe
DELETE FROM runs_run WHERE id = %(id)s;
