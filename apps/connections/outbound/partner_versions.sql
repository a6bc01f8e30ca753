-- name: fields
SELECT fields FROM connections_connection WHERE id = ANY (%(ids)s::uuid[])
