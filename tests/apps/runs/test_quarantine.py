from tests.support.mock_api import Answer


def test_a_run_that_was_rescued_twice_goes_on_in_a_child_process(stack, mock_api, eventually):
    url = mock_api.on("POST", "/a", Answer(503), {"ok": True})
    step = {"app": "http", "action": "request", "input": {"method": "POST", "url": url}}
    client = stack.first_account()
    zap = client.start_zap(
        {
            "name": "Suspect",
            "trigger": {"app": "webhook", "event": "catch"},
            "steps": [step | {"id": "a", "retry": {"delay": "1h"}}, step | {"id": "b"}],
        }
    )
    client.post(zap["hook_url"], json={})
    eventually(lambda: client.runs(zap)[0]["status"] == "waiting")
    stack.sql(
        """
        WITH run AS (UPDATE runs_run SET rescues = 2, due_at = now() WHERE zap_id = %s RETURNING id)
        DELETE FROM runs_runstep WHERE run_id IN (SELECT id FROM run) RETURNING 1
        """,
        [zap["workflow_id"]],
    )
    [run] = client.finished_runs(zap)
    assert (run["status"], len(mock_api.calls)) == ("completed", 3)
