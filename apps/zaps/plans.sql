-- name: read_versions
SELECT id, account_id, number, definition, connections, trigger_values, input_is_trigger,
    reads_raw, responds
FROM zaps_zapversion WHERE id = ANY (%(ids)s::bigint[]);
