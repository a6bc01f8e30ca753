import json

import pytest

from apps.accounts.models import AuditEntry
from apps.connections.models import Secret
from apps.zaps.models import Zap, ZapVersion
from apps.zaps.services import trigger_secret
from tests.factories import CATCH, PASS
from tests.support.api_client import ApiClient

ZAP = {"name": "Orders", "trigger": CATCH, "steps": [PASS]}


def with_input(**trigger_input):
    return ZAP | {"trigger": CATCH | {"input": trigger_input}}


def create(api, definition=ZAP):
    return f"/workflows/{api.post('/workflows', definition, status=201)['workflow_id']}"


def test_a_zap_goes_through_every_status(api):
    made = api.post("/workflows", ZAP, status=201)
    assert (made["status"], made["version"], made["definition"]) == ("draft", 1, ZAP)
    assert made["hook_url"].endswith(f"/hooks/{made['workflow_id']}")
    path = f"/workflows/{made['workflow_id']}"
    api.post(f"{path}/pause", status=409)
    for call, status, reasons in [
        ("on", "active", []),
        ("on", "active", []),
        ("pause", "paused", ["owner"]),
        ("pause", "paused", ["owner"]),
        ("resume", "active", []),
        ("pause", "paused", ["owner"]),
        ("off", "off", []),
        ("off", "off", []),
        ("on", "active", []),
    ]:
        reply = api.post(f"{path}/{call}")
        assert (reply["status"], reply["pause_reasons"]) == (status, reasons)
    api.call("DELETE", path, status=204)
    api.get(path, status=404)
    assert api.all_pages("/workflows") == []


def test_versions_never_change_and_restoring_adds_one(api):
    path = create(api)
    api.post(f"{path}/on")
    edited = api.put(path, ZAP | {"name": "Second"})
    assert (edited["version"], edited["name"], edited["status"]) == (2, "Second", "active")
    assert api.post(f"{path}/versions/1/restore")["name"] == "Orders"
    versions = api.all_pages(f"{path}/versions?limit=2")
    names = [(each["version"], each["definition"]["name"]) for each in versions]
    assert names == [(3, "Orders"), (2, "Second"), (1, "Orders")]
    assert api.get(f"{path}/versions/2") == versions[1]
    api.post(f"{path}/versions/{'9' * 30}/restore", status=404)


def test_a_definition_keeps_its_key_order_and_every_character(api):
    value = {"zz": 10**40, "a": "\x00\U0001f600", "\x00": None}
    step = {"input": {"json": value}, "action": "respond", "app": "webhook", "id": "answer"}
    definition = {"steps": [step], "trigger": CATCH, "name": "a\x00b"}
    assert json.dumps(api.get(create(api, definition))["definition"]) == json.dumps(definition)


@pytest.mark.parametrize("content_type", ["application/yaml", "application/x-www-form-urlencoded"])
def test_a_zap_may_be_yaml(api, content_type):
    body = f"name: no\ntrigger: {{app: webhook, event: catch}}\nsteps: [{json.dumps(PASS)}]"
    assert api.post("/workflows", body.encode(), content_type=content_type)["name"] == "no"


def test_every_fault_of_a_zap_is_named_at_once(api):
    call = {"app": "http", "action": "request", "input": {"url": "https://a.example"}}
    steps = [{"id": "a", "app": "nope", "action": "x"}, {"id": "b", "connection": "crm", **call}]
    problem = api.post("/workflows", ZAP | {"steps": steps}, status=400)
    assert {each["field"] for each in problem["errors"]} == {"steps[0].app", "steps[1].connection"}
    assert not Zap.objects.exists()


@pytest.mark.parametrize("wrong", [None, 7, "\x00", [], [None], {"\x00": []}, 10**30, "x" * 9000])
def test_no_shape_of_a_zap_is_a_500(api, wrong):
    api.post("/workflows", wrong, status=400)
    for field in ("trigger", "steps", "key", "concurrency", "flood_threshold"):
        if wrong is not None and (field, wrong) != ("steps", []) and wrong != 7:
            api.post("/workflows", ZAP | {field: wrong}, status=400)
    for field in ("app", "event"):
        api.post("/workflows", ZAP | {"trigger": CATCH | {field: wrong}}, status=400)


def test_a_key_is_unique_among_an_accounts_undeleted_zaps(api):
    keyed = ZAP | {"key": "orders"}
    path = create(api, keyed)
    api.post("/workflows", keyed, status=409)
    api.put(create(api), keyed, status=409)
    create(ApiClient(), keyed)
    assert len(api.all_pages("/workflows?key=orders")) == 1
    api.call("DELETE", path)
    create(api, keyed)


def test_a_secret_is_in_no_reply_or_row_and_outlives_an_edit(api):
    path = create(api, with_input(secret="hunter2"))
    edited = api.put(path, ZAP)
    assert edited["secrets"] == ["secret"]
    assert edited["definition"] == with_input(scheme="hmac-sha256")
    assert trigger_secret(Zap.objects.get(), "secret") == "hunter2"
    rows = [list(model.objects.values()) for model in (Zap, ZapVersion, AuditEntry, Secret)]
    assert "hunter2" not in str([rows, api.get(path), api.get(f"{path}/versions")])
    api.call("DELETE", path)
    assert not Secret.objects.exists()


def test_null_removes_a_secret(api):
    path = create(api, with_input(secret="hunter2"))
    assert api.put(path, with_input(secret=None))["secrets"] == []
    assert not Secret.objects.exists()


def test_a_signed_hook_cannot_be_on_without_its_secret(api):
    copy = api.get(create(api, with_input(secret="hunter2")))["definition"]
    path = create(api, copy)
    refusal = api.post(f"{path}/on", status=400)
    assert refusal["errors"][0]["field"] == "trigger.input.secret"
    zap = api.get(path)
    assert (zap["status"], zap["turn_on_error"]) == ("draft", refusal["detail"])
    api.put(path, with_input(secret="another"))
    assert api.post(f"{path}/on")["turn_on_error"] is None
    api.put(path, with_input(scheme="github", secret=None), status=400)
    assert api.get(path)["secrets"] == ["secret"]


CHANGES = [
    ("PUT", ""),
    ("DELETE", ""),
    *(("POST", f"/{call}") for call in ("on", "off", "pause", "resume", "release", "cancel")),
    ("POST", "/versions/1/restore"),
]
READS = [("GET", end) for end in ("", "/versions", "/versions/1", "/executions")]


def test_another_accounts_zap_does_not_exist(api):
    path, stranger = create(api), ApiClient()
    for method, end in CHANGES + READS:
        stranger.call(method, path + end, {}, status=404)
    assert stranger.all_pages("/workflows") == []


def test_a_viewer_reads_and_an_editor_changes(api):
    path, viewer = create(api), ApiClient(account=api.account, role="viewer")
    viewer.post("/workflows", ZAP, status=403)
    for method, end in CHANGES:
        viewer.call(method, path + end, {}, status=403)
    for method, end in READS:
        viewer.call(method, path + end, status=200)
    ApiClient(account=api.account, role="editor").post(f"{path}/on", status=200)


def test_a_connection_is_looked_up_once_and_reported_at_each_step(
    api, django_assert_max_num_queries
):
    call = {"app": "http", "action": "request", "connection": "crm", "input": {"url": "/"}}
    steps = [{"id": f"call_{number}", **call} for number in range(30)]
    with django_assert_max_num_queries(10):
        problem = api.post("/workflows", ZAP | {"steps": steps}, status=400)
    fields = [each["field"] for each in problem["errors"]]
    assert fields == [f"steps[{number}].connection" for number in range(30)]
