-- name: mark_heavy
UPDATE runs_run SET heavy = true WHERE id = %(id)s AND lease_token = %(token)s RETURNING 1;

-- name: store_piece
INSERT INTO runs_transcriptpiece (id, account_id, run_id, step_name, is_index, sealed)
VALUES (%(id)s, %(account_id)s, %(run_id)s, %(step_name)s, %(is_index)s, %(sealed)s)
ON CONFLICT DO NOTHING;

-- name: find_transcripts
SELECT step_name, id FROM runs_transcriptpiece WHERE run_id = %(run_id)s AND is_index ORDER BY id;

-- name: read_piece
SELECT sealed FROM runs_transcriptpiece WHERE id = %(id)s;

-- name: drop_transcript
DELETE FROM runs_transcriptpiece WHERE run_id = %(run_id)s AND step_name = %(step_name)s;

-- name: drop_orphans
DELETE FROM runs_transcriptpiece piece WHERE NOT EXISTS (SELECT FROM runs_run WHERE id = piece.run_id);
