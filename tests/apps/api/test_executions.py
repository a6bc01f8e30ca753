import pytest

from tests.factories import CATCH, PASS, ZapFactory
from tests.support.api_client import ApiClient
from tests.support.engine import Engine, post
from zapcore.outcomes import Done, Fail


@pytest.fixture
def api(transactional_db):
    return ApiClient()


@pytest.fixture
def engine(api, monkeypatch):
    """Its app refuses whatever is not marked `ok`."""
    engine = Engine(monkeypatch)
    engine.answer_with(lambda call: Done({}) if call.input["json"]["ok"] else Fail("Refused."))
    return engine


@pytest.fixture
def zap(api):
    return ZapFactory(account=api.account, steps=[PASS, post("send", {"ok": "{{trigger.ok}}"})])


def ids(runs):
    return [run["execution_id"] for run in runs]


def test_runs_are_listed_filtered_and_read(api, engine, zap):
    done, failed = map(str, engine.fire(zap, {"ok": True}, {"ok": False, "id": 10**30}))
    engine.work()
    [queued] = map(str, engine.fire(ZapFactory(account=api.account)))
    assert ids(api.all_pages("/executions?limit=1")) == [queued, failed, done]
    assert ids(api.all_pages(f"/executions?workflow_id={zap.pk}")) == [failed, done]
    assert ids(api.all_pages(f"/workflows/{zap.pk}/executions?status=failed")) == [failed]
    run = api.get(f"/executions/{failed}")
    assert (run["version"], run["trigger"]["id"]) == (1, 10**30)
    step = run["steps"][1]
    assert (step["error"], step["attempts"], len(step["tries"])) == ("Refused.", 1, 1)
    assert api.get("/usage")["tasks"] == 1

    stranger, viewer = ApiClient(), ApiClient(account=api.account, role="viewer")
    assert stranger.all_pages(f"/executions?workflow_id={zap.pk}") == []
    stranger.get(f"/executions/{failed}", status=404)
    for path in (f"{failed}/replay", f"{queued}/cancel", f"{queued}/release"):
        stranger.post(f"/executions/{path}", status=404)
        viewer.post(f"/executions/{path}", status=403)


def test_a_replay_takes_an_input_or_the_mended_zap(api, engine, zap):
    first, second = (f"/executions/{each}" for each in engine.fire(zap, *[{"ok": False}] * 2))
    engine.work()
    api.post(f"{first}/replay", {"from": "nowhere"}, status=400)
    api.post(f"{first}/replay", {"input": {"json": {"ok": True}}}, status=202)
    api.post(f"{first}/replay", status=409)
    mended = {"name": "Mended", "trigger": CATCH, "steps": [PASS, post("send", {"ok": True})]}
    api.put(f"/workflows/{zap.pk}", mended)
    preview = api.post(f"{second}/replay", {"version": "latest", "dry_run": True}, status=200)
    assert preview["steps"][0]["input"]["json"] == {"ok": True}
    api.post(f"{second}/replay", {"version": "latest"}, status=202)
    engine.work()
    runs = [api.get(first), api.get(second)]
    assert [(run["status"], run["version"]) for run in runs] == [("completed", 1), ("completed", 2)]


def test_runs_follow_their_zap_off_on_and_to_its_deletion(api, engine, zap):
    def statuses():
        return [run["status"] for run in api.all_pages("/executions")]

    path = f"/workflows/{zap.pk}"
    first, _ = engine.fire(zap, {}, {})
    assert api.post(f"/executions/{first}/cancel")["status"] == "cancelled"
    api.post(f"{path}/off")
    assert statuses() == ["held", "cancelled"]
    assert api.post(f"{path}/cancel", {"held_for": "flood"}) == {"cancelled": 0}
    assert api.post(f"{path}/release") == {"released": 0}
    api.post(f"{path}/on")
    assert statuses() == ["queued", "cancelled"]
    api.call("DELETE", path)
    assert statuses() == ["cancelled", "cancelled"]
