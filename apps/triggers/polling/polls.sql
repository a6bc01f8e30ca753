-- name: just_due
SELECT id, account_id, slot FROM triggers_pollstate
WHERE due_at > %(late)s AND due_at <= %(now)s
ORDER BY due_at LIMIT %(limit)s;

-- name: overdue
-- The oldest few, and then those that fell due in the `span` seconds after them.
SELECT id, account_id, slot FROM triggers_pollstate
WHERE due_at <= least(
    %(late)s,
    (SELECT due_at + %(span)s FROM triggers_pollstate ORDER BY due_at OFFSET %(few)s LIMIT 1)
)
ORDER BY due_at LIMIT %(limit)s;

-- name: claim
-- Moves each due time on by whole minutes, so a repeated message finds nothing to claim, and a
-- poll that dies, or is passed over because its Zap is paused, comes round again at its offset.
-- A plan that polls more often has a shorter step. The last column is how late the poll is.
WITH due AS (
    SELECT s.place, s.due_at AS was_due_at, plan.poll_interval,
        least(60, greatest(10, plan.poll_interval)) AS step
    FROM (
        SELECT ctid AS place, account_id, due_at FROM triggers_pollstate
        WHERE id = ANY(%(ids)s::bigint[]) AND due_at + 0 <= %(now)s  -- "+ 0": go by id
        FOR NO KEY UPDATE SKIP LOCKED
    ) s, LATERAL (
        SELECT poll_interval FROM accounts_plan
        WHERE name = (SELECT plan_id FROM accounts_account WHERE id = s.account_id) OFFSET 0
    ) plan
), claimed AS (
    UPDATE triggers_pollstate
    SET due_at = due_at + step * (floor((%(now)s - due_at) / step) + 1)
    FROM due WHERE ctid = place
    RETURNING *
)
SELECT s.id, s.zap_id, s.account_id, s.app, s.event, s.connection_id, s.input, s.backup,
    s.poll_interval,
    s.interval, s.adaptive, s.slot, s.due_at, s.revision, s.walking, s.cursor, s.etag, s.digest,
    s.succeeded_at, s.found_at, s.error, s.failures, s.skips, s.heavy_until,
    %(now)s - s.was_due_at
FROM claimed s
WHERE (SELECT status FROM zaps_zap WHERE id = s.zap_id) IN (
    'active', CASE WHEN s.backup THEN 'paused' END  -- as its hook is heard while it is paused
)
ORDER BY s.skips DESC;

-- name: read
SELECT s.id, s.zap_id, s.account_id, s.app, s.event, s.connection_id, s.input, s.backup,
    p.poll_interval,
    s.interval, s.adaptive, s.slot, s.due_at, s.revision, s.walking, s.cursor, s.etag, s.digest,
    s.succeeded_at, s.found_at, s.error, s.failures, s.skips, s.heavy_until
FROM triggers_pollstate s
JOIN accounts_account a ON a.id = s.account_id
JOIN accounts_plan p ON p.name = a.plan_id
WHERE s.zap_id = ANY (%(zap_ids)s::uuid[]);

-- name: mark_heavy
UPDATE triggers_pollstate SET heavy_until = %(until)s WHERE id = ANY (ARRAY(
    SELECT id FROM triggers_pollstate WHERE id = ANY (%(ids)s::bigint[])
    FOR NO KEY UPDATE SKIP LOCKED
));

-- name: make_due
UPDATE triggers_pollstate SET due_at = %(now)s, hurry_until = %(hurry_until)s
WHERE zap_id = %(zap_id)s;

-- name: seen
SELECT state_id, packed FROM triggers_seenitems WHERE state_id = ANY(%(ids)s::bigint[]);

-- name: lock_free
-- Takes the locks that `save` needs, where nobody holds them, so that a batch waits for no one.
SELECT s.id FROM unnest(%(ids)s::bigint[]) wanted (id), LATERAL (
    SELECT id, zap_id FROM triggers_pollstate WHERE id = wanted.id FOR NO KEY UPDATE SKIP LOCKED
) s, LATERAL (SELECT FROM zaps_zap WHERE id = s.zap_id FOR SHARE SKIP LOCKED) zap;

-- name: save
-- Compare-and-swap: of two polls that began at one revision, the second changes nothing and gets
-- no row. The Zap is locked first, as by those who edit it, and keeps its version until we commit.
WITH change AS (
    SELECT c.*, zap.version_id, zap.revision AS zap_revision, zap.concurrency_key
    FROM json_to_recordset(%(changes)s::json) AS c(
        id bigint, zap_id uuid, revision bigint, walking bool, packed int[],
        cursor text, etag text, digest text
    ), LATERAL (
        SELECT version_id, revision, concurrency_key FROM zaps_zap
        WHERE id = c.zap_id AND status IN ('active', 'paused')
        FOR SHARE
    ) zap
), state AS (
    UPDATE triggers_pollstate s
    SET revision = s.revision + 1, walking = c.walking, cursor = decode(c.cursor, 'base64'),
        etag = decode(c.etag, 'base64'), digest = decode(c.digest, 'base64')
    FROM change c
    WHERE s.id = ANY (%(ids)s::bigint[]) AND s.id = c.id AND s.revision = c.revision
        AND NOT EXISTS (
            SELECT FROM connections_connection WHERE id = s.connection_id AND user_in_doubt OFFSET 0
        )
    RETURNING c.*
), seen AS (
    UPDATE triggers_seenitems
    SET packed = substring(%(data)s::bytea, state.packed[1], state.packed[2])
    FROM state
    WHERE state_id = ANY (%(ids)s::bigint[]) AND state_id = state.id AND state.packed IS NOT NULL
), unstaged AS (
    DELETE FROM triggers_stagedpage
    WHERE state_id = ANY (ARRAY(SELECT id FROM state WHERE NOT walking))
)
SELECT id, version_id, zap_revision, concurrency_key FROM state;

-- name: record
-- A due time that has moved since the claim was set by a change notice or a later poll, and stays.
-- One that is already right is not rewritten, which spares the indexes. A checkpoint holds only
-- for the seen set that it was made with. While the list may lag a ping, polls are 10 s apart.
UPDATE triggers_pollstate s
SET due_at = CASE WHEN s.due_at = r.claimed_due_at AND abs(s.due_at - r.due_at) > 0.01
        THEN least(r.due_at, CASE WHEN r.succeeded_at < s.hurry_until THEN r.succeeded_at + 10 END)
        ELSE s.due_at END,
    succeeded_at = coalesce(r.succeeded_at, s.succeeded_at),
    found_at = greatest(r.found_at, s.found_at),
    error = r.error, failures = r.failures, skips = r.skips,
    recovered = s.recovered + r.recovered,
    etag = CASE WHEN s.revision = r.marked THEN decode(r.etag, 'base64') ELSE s.etag END,
    digest = CASE WHEN s.revision = r.marked THEN decode(r.digest, 'base64') ELSE s.digest END,
    cursor = CASE WHEN s.revision = r.marked AND r.cursor IS NOT NULL
        THEN decode(r.cursor, 'base64') ELSE s.cursor END
FROM json_to_recordset(%(reports)s::json) AS r(
    id bigint, claimed_due_at float8, due_at float8, succeeded_at float8, found_at float8,
    error text, failures int, skips int, recovered int,
    marked bigint, etag text, digest text, cursor text
)
WHERE s.id = r.id AND s.id = ANY(%(ids)s::bigint[]);
