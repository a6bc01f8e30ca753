-- name: store
-- `names` are those of the states that it stands for. Their rows' versions show if any changes.
UPDATE runs_run SET excerpt = %(excerpt)s, excerpt_of = (
    SELECT jsonb_object_agg(name, step.xmin::text)
    FROM unnest(%(names)s::text[]) name, runs_runstep step
    WHERE run_id = %(id)s AND path = split_part(name, '/', 1) AND step_id = split_part(name, '/', 2)
)
WHERE id = %(id)s AND lease_token = %(token)s;

-- name: read
SELECT excerpt FROM runs_run run
WHERE id = %(id)s AND excerpt IS NOT NULL AND NOT EXISTS (
    SELECT FROM jsonb_each_text(excerpt_of) was (name, version)
    WHERE version IS DISTINCT FROM (
        SELECT xmin::text FROM runs_runstep
        WHERE run_id = run.id AND path = split_part(name, '/', 1) AND step_id = split_part(name, '/', 2)
    )
);

-- name: read_other_steps
SELECT state FROM runs_runstep
WHERE run_id = %(id)s AND path = %(path)s AND step_id <> ALL (%(step_ids)s::text[]);

-- name: drop
UPDATE runs_run SET excerpt = NULL, excerpt_of = NULL WHERE id = %(id)s AND lease_token = %(token)s;
