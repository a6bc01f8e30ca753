import json

import pytest
import requests

from tests.apps.runs.retention.seaweed import ACCESS_KEY, SECRET_KEY, names_in, settings_for
from zapcore.errors import Unavailable
from zapcore.runtime.objectstore import ObjectStore

pytestmark = pytest.mark.slow

SWEEP_LATER = "from tests.apps.runs.retention.history import sweep; sweep(days_later=32)"


def test_history_goes_to_a_real_bucket_and_is_purged_from_it(own_stack, seaweed, mock_api):
    url, stack = f"{seaweed}/stack", own_stack
    store = ObjectStore(url, ACCESS_KEY, SECRET_KEY, "us-east-1")
    stack.env |= settings_for(url)
    stack.start()
    api, items = stack.account("team"), []
    mock_api.on("GET", "/items", lambda call: items)
    steps = [{"id": "any", "filter": {"field": "{{run.id}}", "op": "exists"}}]
    poll = {"app": "http", "event": "poll", "input": {"url": f"{mock_api.url}/items", "id": "id"}}
    hooked, polled = (api.start_zap({"steps": steps} | more) for more in ({}, {"trigger": poll}))
    items.append({"id": 1})
    api.call("POST", f"/workflows/{polled['workflow_id']}/poll")
    upload = {"scan": ("scan.bin", b"\x00\xffbytes")}
    requests.post(hooked["hook_url"], files=upload, timeout=60).raise_for_status()
    [_], [run] = api.finished_runs(polled), api.finished_runs(hooked)
    detail, usage = api.run_detail(run), api.call("GET", "/usage")

    stack.run("shell", "-c", SWEEP_LATER)
    assert stack.sql("SELECT FROM runs_finishedrun UNION ALL SELECT FROM runs_runfile") == []
    assert api.run_detail(run) == detail
    file = f"/executions/{run['execution_id']}/files/{detail['trigger']['scan']['file_id']}"
    assert api.get(file).content == b"\x00\xffbytes"

    purge = ("purge", "--account", api.account_id)
    assert json.loads(stack.run(*purge, "--zap", polled["workflow_id"]).stdout)["purged"] == 1
    assert api.call("POST", f"/workflows/{polled['workflow_id']}/poll") == {"new": 0}
    assert (api.runs(polled), api.run_detail(run)) == ([], detail)
    assert (api.call("GET", "/usage"), len(names_in(store))) == (usage, 2)

    stack.run(*purge, "--delete")
    assert names_in(store) == set()
    assert api.get("/workflows").status_code == 401
    assert requests.post(hooked["hook_url"], json={}, timeout=60).status_code in (404, 410)
    assert "Traceback" not in stack.output()


def test_a_wrong_key_is_reported_without_the_address(seaweed):
    with pytest.raises(Unavailable, match=r"^Cold storage is not available \(SignatureDoesNot"):
        ObjectStore(seaweed, ACCESS_KEY, "wrong", "us-east-1").put("a", b"b")
