-- name: read
-- What hooks need of their Zaps. A long definition is cut, and its rest is read when it is compiled.
-- The columns of each model are in the order of its fields.
SELECT zap.id, zap.account_id, status, version_id, revision, secret_fields, concurrency_key,
    trigger_app, trigger_event,
    version.id, version.account_id, number, substring(definition FOR %(longest)s::int),
    connections, trigger_values, input_is_trigger, reads_raw, responds,
    (
        SELECT json_object_agg(token, extract(epoch FROM ends_at))
        FROM triggers_hookaddress WHERE zap_id = zap.id
    ),
    (SELECT true FROM triggers_subscription WHERE zap_id = zap.id LIMIT 1)
FROM zaps_zap zap,
    LATERAL (SELECT * FROM zaps_zapversion WHERE id = zap.version_id OFFSET 0) version
WHERE zap.id = ANY (%(ids)s::uuid[]) AND status <> 'deleted';
