import json
from base64 import b64encode
from collections import Counter
from datetime import timedelta

import pytest
from django.utils import timezone

from apps.accounts.models import Notification
from apps.connections.oauth.tokens import read_grant
from apps.integrations.manifest import OAuth2
from apps.integrations.models import AppLog, Tally, Timing
from apps.integrations.operator import app_values
from apps.integrations.partners import listings, reports
from apps.integrations.partners.telemetry import recorder
from apps.integrations.registry import get_app
from apps.zaps.models import Zap
from tests.apps.integrations.partners.building import BEARER, TOKEN, action, archive
from tests.apps.integrations.partners.conftest import Partner
from tests.apps.triggers.hooks.sending import send
from tests.support.limits import lower
from tests.support.mock_api import Answer, MockApi
from zapcore.net.http import Reply

PING = {"id": "ping", "app": "acme", "action": "ping"}
SIGNED = {"auth": {"token": BEARER}}


def definition(*steps):
    return {"name": "Z", "trigger": {"app": "webhook", "event": "catch"}, "steps": steps or [PING]}


def start(client, *steps):
    zap_id = client.post("/workflows", definition(*steps))["workflow_id"]
    client.post(f"/workflows/{zap_id}/on")
    return Zap.objects.get(pk=zap_id)


def connect(client, **options):
    body = {"app": "acme", "name": "mine", "fields": {"token": TOKEN}}
    return client.post("/connections", body, **options)


@pytest.fixture
def push(partner, mock_api):
    """Pushes a version whose action calls `path`."""
    for path in ("/v1", "/v2"):
        mock_api.on("GET", path, {"from": path})
    mock_api.on("GET", "/broken", Answer(400))

    def push(path, query="", **more):
        limits = {"calls": {"rate": "1000/s"}}
        manifest = {"base_url": mock_api.url, "limits": limits, "actions": {"ping": action(path)}}
        return partner.push(query, **manifest | more)

    return push


def work(engine, zap, times):
    engine.fire(zap, *[{}] * times)
    engine.work()
    recorder.flush()


def test_an_app_is_unknown_to_others_until_staff_approve_it(partner, staff):
    other = Partner()
    assert partner.push(connection=SIGNED | {"required": False})["version"] == 1
    assert partner.get("/apps/acme")["version"] == 1
    assert "acme" not in [app["key"] for app in other.all_pages("/apps")]
    for path in ("/apps/acme", "/integrations/acme", "/integrations/acme/versions/1/logs"):
        other.get(path, status=404)
    other.post("/apps/acme/choices/any", status=404)
    assert "no app called" in str(other.post("/workflows", definition(), status=400))
    assert "no app called 'acme'" in str(connect(other, status=400))
    other.push(status=409)
    partner.post("/integrations/acme/versions/1/approve", status=403)
    partner.get("/integration-reviews", status=403)

    [waiting] = staff.get("/integration-reviews")["results"]
    assert "base_url https://api.acme.example" in waiting["destinations"]
    assert staff.post("/integrations/acme/versions/1/approve")["public"]
    assert "acme" in [app["key"] for app in other.all_pages("/apps")]
    connect(other)
    start(other)
    other.get("/integrations/acme/versions/1/health", status=404)
    other.post("/integrations/acme/rollback", status=404)


def test_only_valid_changes_by_editors_become_versions(partner):
    assert [partner.push()["version"] for _ in range(2)] == [1, 1]
    partner.push(hosts=["*"], status=400)
    partner.push("?percent=101", status=400)
    partner.post("/integrations", b"not a zip", status=400)
    Partner(account=partner.account, role="viewer").push(name="Other", status=403)
    assert partner.post("/integration-validations", archive(name="Other"))["key"] == "acme"
    assert partner.push("?percent=0", name="Other")["percent"] == 0
    listed = partner.get("/integrations/acme/versions")["results"]
    assert [(each["version"], each["percent"]) for each in listed] == [(2, 0), (1, 100)]
    partner.post("/integrations/acme/rollout", {"version": 10**30, "percent": 5}, status=404)


def test_an_app_reads_only_settings_that_name_its_owner(partner, monkeypatch):
    partner.push()
    monkeypatch.setenv("ZAPCORE_APP_ACME_CLIENT_SECRET", "meant for a built-in")
    monkeypatch.setenv(f"ZAPCORE_PARTNER_{partner.account.pk}_ACME_CLIENT_ID", "its own")
    assert app_values(get_app("acme")) == {"client_id": "its own"}


def test_a_new_destination_needs_approval_and_then_consent(partner, staff, push, engine, request):
    elsewhere, user = MockApi(), Partner()
    request.addfinalizer(elsewhere.close)
    elsewhere.on("GET", "/v2", {"from": "elsewhere"})
    push("/v1", connection=SIGNED)
    staff.post("/integrations/acme/versions/1/approve")
    path = f"/connections/{connect(user)['connection_id']}"
    zap = start(user, PING | {"connection": "mine"})

    pushed = push("/v2", "?percent=100", connection=SIGNED, base_url=elsewhere.url)
    assert (pushed["approved"], pushed["percent"]) == (False, 0)
    partner.post("/integrations/acme/rollout", {"version": 2, "percent": 100}, status=409)
    user.put(path, {"fields": {"app_version": 2, "token": TOKEN}}, status=400)
    staff.post("/integrations/acme/versions/2/approve")
    partner.post("/integrations/acme/rollout", {"version": 2, "percent": 100})
    assert engine.run(zap).steps[0].output == {"from": "/v1"}
    user.put(path, {"fields": {"app_version": 2}}, status=400)
    assert elsewhere.calls == []

    user.put(path, {"fields": {"app_version": 2, "token": TOKEN}})
    assert engine.run(zap).steps[0].output == {"from": "elsewhere"}
    pushed = push("/v3", connection=SIGNED, base_url=elsewhere.url)
    assert (pushed["approved"], pushed["percent"]) == (True, 10)


def test_a_step_that_needs_a_new_host_gets_no_old_credentials(partner, push, engine, request):
    elsewhere = MockApi()
    request.addfinalizer(elsewhere.close)
    push("/v1", connection=SIGNED)
    connect(partner)
    actions = {"send": action(elsewhere.on("GET", "/new"))}
    push("", connection=SIGNED, base_url=elsewhere.url, actions=actions)
    run = engine.run(start(partner, PING | {"action": "send", "connection": "mine"}))
    assert "not one of its hosts" in run.steps[0].error
    assert "app_version" in run.steps[0].error
    assert elsewhere.calls == []


def test_a_percentage_of_runs_gets_the_candidate(partner, push, engine, mock_api):
    push("/v1")
    push("/v2", "?percent=25")
    work(engine, start(partner), 120)
    paths = Counter(call.path for call in mock_api.calls)
    assert paths.total() == 120
    assert 5 <= paths["/v2"] <= 60


def test_a_run_keeps_its_version_through_a_wait_a_retry_and_a_crash(
    partner, push, engine, mock_api
):
    mock_api.on("GET", "/v1", {}, Answer(503), {})
    push("/v1")
    later = PING | {"id": "again", "retry": {"delay": "10m"}}
    zap = start(partner, PING, {"id": "wait", "delay": {"for": "1h"}}, later)
    run_id = engine.run(zap).execution_id
    push("/v2")
    engine.pass_time(3601)
    engine.clock.ahead += 3600
    engine.sweep()
    assert engine.lease()
    engine.lapse_leases()
    engine.work()
    assert engine.read(zap, run_id).status == "completed"
    assert [call.path for call in mock_api.calls] == ["/v1"] * 3
    assert engine.run(zap).steps[0].output == {"from": "/v2"}


@pytest.mark.parametrize(
    ("actions", "problem"),
    [
        ({"other": action()}, "It is gone"),
        ({"ping": action(inputs={"a": {}, "b": {"required": True}})}, "'b' is newly required"),
        ({"ping": action()}, "'a' is gone"),
        ({"ping": action(inputs={"a": {"type": "integer"}})}, "no longer takes"),
    ],
)
def test_a_version_that_would_break_a_saved_zap_is_refused(partner, actions, problem):
    partner.push(actions={"ping": action(inputs={"a": {}}), "unused": action()})
    partner.push("?percent=1", actions=actions)
    start(partner)
    rollout = {"version": 2, "percent": 100}
    assert problem in str(partner.post("/integrations/acme/rollout", rollout, status=400))
    assert problem in str(partner.push(name="Other", actions=actions, status=400))
    partner.push(actions={"ping": action(inputs={"a": {}, "b": {}})})


def test_code_may_not_give_a_watched_list_other_ids(partner):
    def push(id, **options):
        code = f"def items(context): return [{{'id': {id}}} for n in (2, 1)]"
        triggers = {"item": {"name": "Item", "poll": {"code": "items"}, "sample": {"id": 1}}}
        return partner.push(code=code, triggers=triggers, cases=[{"poll": "item"}], **options)

    push("n")
    partner.post("/workflows", definition() | {"trigger": {"app": "acme", "event": "item"}})
    assert "would fire again" in str(push("f'item-{n}'", status=400))
    assert push("str(n)")["version"] == 2


def test_a_rollout_reaches_a_hook_that_is_already_listening(partner):
    def push(kind):
        hook = {"when": {"field": "{{event.kind}}", "op": "eq", "value": kind}}
        partner.push(triggers={"event": {"name": "Event", "hook": hook, "sample": {}}})

    push("old")
    zap = partner.post("/workflows", definition() | {"trigger": {"app": "acme", "event": "event"}})
    url = partner.post(f"/workflows/{zap['workflow_id']}/on")["hook_url"]
    assert send(url, {"kind": "new"}).json["execution_ids"] == []
    push("new")
    assert len(send(url, {"kind": "new"}).json["execution_ids"]) == 1


def test_polls_follow_a_rollout_and_count_against_it(partner, mock_api):
    listed = [{"id": 2}, {"id": 1}]

    def push(path, answer):
        trigger = {"name": "Item", "poll": {"request": {"url": path}}, "sample": {"id": 1}}
        call = {"send": f"GET {mock_api.on('GET', path, answer)}", "reply": {"json": listed}}
        cases = [{"poll": "item", "calls": [call]}]
        partner.push(base_url=mock_api.url, triggers={"item": trigger}, cases=cases)

    push("/v1", listed)
    zap = partner.post("/workflows", definition() | {"trigger": {"app": "acme", "event": "item"}})
    path = f"/workflows/{zap['workflow_id']}"
    partner.post(f"{path}/on")
    push("/v2", Answer(404))
    for _ in range(5):
        partner.post(f"{path}/poll", status=422)
    recorder.flush()
    listings.listing_of.cache_clear()
    mock_api.on("GET", "/v1", [{"id": 3}, *listed])
    assert partner.post(f"{path}/poll") == {"new": 1}


def test_a_token_reply_leaves_no_token_among_the_kept_values():
    paths = {"team": "team.id", "whole": "team", "copy": "link"}
    body = {"access_token": TOKEN, "team": {"id": "T1"}, "link": f"/me?key={TOKEN}"}
    reply = Reply(200, {}, json.dumps(body).encode())
    assert read_grant(OAuth2(token_url="", keep=paths), reply, 0).kept == {"team": "T1"}


def test_a_rollback_keeps_zaps_that_only_the_withdrawn_version_can_run(partner, push, engine):
    push("/v1")
    push("", actions={"ping": action("/v2"), "extra": action("/v2")})
    plain, extra = start(partner), start(partner, PING | {"action": "extra"})
    assert partner.post("/integrations/acme/rollback")["candidate"] is None
    assert engine.run(plain).steps[0].output == {"from": "/v1"}
    assert engine.run(extra).steps[0].output == {"from": "/v2"}
    partner.post("/integrations/acme/rollback", status=409)


def test_it_takes_two_accounts_errors_to_roll_back_a_shared_app(partner, staff, push, engine):
    push("/v1")
    staff.post("/integrations/acme/versions/1/approve")
    first, second = start(Partner()), start(Partner())
    work(engine, second, 10)
    push("/broken", "?percent=100")
    work(engine, first, 20)
    assert partner.get("/integrations/acme")["candidate"] == 2

    work(engine, second, 5)
    assert partner.get("/integrations/acme")["candidate"] is None
    notice = Notification.objects.get(kind="app_rolled_back", account=partner.account)
    assert notice.body.startswith("25 of its 25 calls failed, against 0 of 10 for version 1.")
    assert push("/broken")["percent"] == 0


CARELESS = """
def ping(context):
    if not (name := context.input.get("name")):
        return {}
    echo = context.request(url="/echo")["body"]
    print(f"Looking up {name} now", echo, name[::-1], name.encode().hex())
    if context.input.get("range"):
        context.request(url="/echo", headers={"Range": "bytes=0-20"})
    raise type(name, (Exception,), {})(f"There is nobody called {name}")
"""


def test_logs_hold_no_step_data_and_code_sees_no_token(partner, push, engine, mock_api):
    def echo(call):
        header = call.headers["authorization"]
        return {"plain": header, "encoded": b64encode(header.encode()).decode()}

    mock_api.on("GET", "/echo", echo)
    ping = action(request=None, code="ping", inputs={"name": {}, "range": {}})
    connection = SIGNED | {"required": False}
    cases = [{"action": "ping"}]
    push("", connection=connection, actions={"ping": ping}, code=CARELESS, cases=cases)
    connect(partner)
    step = PING | {"connection": "mine", "input": {"name": "Marguerite"}}
    error = engine.run(start(partner, step)).steps[0].error
    assert "nobody called Marguerite" in error
    assert "Bearer [redacted]" in error
    assert TOKEN not in error
    step["input"]["range"] = "yes"
    assert "may not send Range" in engine.run(start(partner, step)).steps[0].error
    recorder.flush()

    _, log = logs = partner.get("/integrations/acme/versions/1/logs")["results"]
    assert (log["crash"], log["requests"]) == ("Exception at code.py:9", ["GET 200"])
    assert log["phrases"] == ["Looking up … now", "There is nobody called …"]
    assert "Marg" not in json.dumps(logs)
    [health] = partner.get("/integrations/acme/versions/1/health")["results"]
    assert (health["operation"], health["calls"], health["error_rate"]) == ("actions.ping", 2, 1)
    assert 0 < health["p50_ms"] <= health["p99_ms"]


def test_records_are_bounded_and_errors_go_last(partner, push, engine, mock_api, monkeypatch):
    mock_api.on("GET", "/v1", Answer(400), {})
    push("/v1")
    zap = start(partner)
    work(engine, zap, 1)
    work(engine, zap, 10)
    assert AppLog.objects.count() == 3
    lower(monkeypatch, "ZAPCORE_MAX_APP_LOGS", 2)
    reports.drop_old_records(now=timezone.now())
    assert sorted(AppLog.objects.values_list("outcome", flat=True)) == ["done", "fail"]
    reports.drop_old_records(now=timezone.now() + timedelta(days=15))
    assert not any(model.objects.exists() for model in (AppLog, Tally, Timing))


def test_apps_and_versions_are_counted(partner, monkeypatch):
    lower(monkeypatch, "ZAPCORE_MAX_ACCOUNT_APPS", 1)
    lower(monkeypatch, "ZAPCORE_MAX_APP_VERSIONS", 2)
    partner.push()
    partner.push(name="Second")
    assert "ZAPCORE_MAX_APP_VERSIONS" in partner.push(name="Third", status=413)["detail"]
    assert "ZAPCORE_MAX_ACCOUNT_APPS" in partner.push(key="other", status=413)["detail"]
    assert len(partner.all_pages("/integrations")) == 1
