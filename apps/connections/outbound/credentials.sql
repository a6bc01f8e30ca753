-- name: read
-- What calls need of their connections. It takes no lock.
SELECT id, account_id, app, status, name, problem, revision, rate_limit, fields, sealed
FROM connections_connection WHERE id = ANY (%(ids)s::uuid[])
