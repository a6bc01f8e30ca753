"""A saved Zap can stop being valid, as when the operator lowers a limit or leaves an app out."""

import pytest

from apps.integrations import library
from apps.triggers.hooks.addresses import hook_url
from apps.zaps.plans import load_plan
from tests.apps.triggers.hooks.sending import send
from tests.factories import CATCH, PASS, ZapFactory
from tests.support.api_client import ApiClient
from zapcore.formats import jsonio
from zapcore.runtime import limits

TWO_STEPS = [PASS, PASS | {"id": "again"}]


@pytest.fixture
def api(engine):
    return ApiClient()


@pytest.fixture
def lower_the_limit(monkeypatch):
    def lower():
        monkeypatch.setattr(limits, "ZAP_STEPS", limits.Limit("ZAPCORE_MAX_ZAP_STEPS", 1))
        load_plan.cache_clear()

    return lower


def test_its_history_can_be_read_and_says_why_a_run_failed(api, engine, lower_the_limit):
    zap = ZapFactory(account=api.account, steps=TWO_STEPS)
    earlier = engine.run(zap)
    [later] = engine.fire(zap)
    lower_the_limit()
    engine.work()

    steps = api.get(f"/executions/{earlier.execution_id}")["steps"]
    assert {step["step_id"]: step["status"] for step in steps} == {
        "always": "completed",
        "again": "completed",
    }
    error = api.get(f"/executions/{later}")["error"]
    assert "Version 1 of the Zap is no longer valid" in error
    assert "ZAPCORE_MAX_ZAP_STEPS" in error


@pytest.mark.parametrize("stored", [{}, {"reads_raw": None, "responds": None}])
def test_its_events_are_kept_until_it_is_mended(api, client, engine, lower_the_limit, stored):
    zap = ZapFactory(account=api.account, steps=TWO_STEPS)
    zap.versions.update(**stored)
    lower_the_limit()
    [run_id] = send(hook_url(zap.pk), {"n": 1}).json["execution_ids"]
    engine.work()
    assert api.get(f"/executions/{run_id}")["status"] == "failed"

    client.force_login(api.member.user)
    page = client.get(f"/zaps/{zap.pk}")
    assert page.status_code == 200
    assert "ZAPCORE_MAX_ZAP_STEPS" in page.text

    api.put(f"/workflows/{zap.pk}", {"name": "Mended", "trigger": CATCH, "steps": [PASS]})
    api.post("/executions/replay", {"workflow_id": str(zap.pk), "version": "latest"})
    engine.work()
    assert api.get(f"/executions/{run_id}")["status"] == "completed"


def test_senders_are_asked_to_try_again_while_its_trigger_is_invalid(api):
    zap = ZapFactory(account=api.account)
    outdated = zap.version.read_definition() | {"trigger": CATCH | {"input": {"withdrawn": 1}}}
    zap.versions.update(definition=jsonio.dumps(outdated))
    refused = send(hook_url(zap.pk), {})
    assert refused.status == 503
    assert "withdrawn" not in refused.json["detail"]  # the sender is a stranger


def test_one_whose_app_is_gone_does_not_hide_the_others(api):
    gone = ZapFactory(account=api.account, trigger={"app": "gone", "event": "thing"})
    ZapFactory(account=api.account)
    assert "gone" not in library.app_keys()

    listed = {each["workflow_id"]: each for each in api.get("/workflows")["results"]}
    assert len(listed) == 2
    assert "no longer valid" in listed[str(gone.pk)]["trigger_state"]["notice"]
    api.call("DELETE", f"/workflows/{gone.pk}")
