import pytest

from apps.runs.admission import Event
from apps.runs.models import Digest, Run, StoredValue
from apps.triggers.hooks.samples import keep_samples
from apps.triggers.models import SeenItems
from tests.factories import ZapFactory
from tests.support.api_client import ApiClient


@pytest.fixture
def api(db):
    return ApiClient()


def action(app, action, step_id="it", **input):
    return {"id": step_id, "app": app, "action": action, "input": input}


def draft(api, *steps):
    zap = ZapFactory(account=api.account, status="draft", steps=list(steps))
    return zap, f"/workflows/{zap.pk}/test"


def test_samples_are_the_example_until_the_hook_has_caught_some(api):
    zap, path = draft(api, action("formatter", "upper", value="{{trigger.w}} {{request.method}}"))
    assert api.post(path)["source"] == "example"
    events = [Event({"w": word}, {"method": "put"}) for word in ("old", "new")]
    keep_samples(zap_id=zap.pk, account_id=zap.account_id, events=events)
    trial = api.post(path, {"step": "it"})
    assert (trial["source"], trial["samples"]) == ("hook", [{"w": "new"}, {"w": "old"}])
    assert trial["step"]["output"] == {"output": "NEW PUT"}


def test_earlier_outputs_are_given_or_are_samples(api):
    first = action("http", "request", "first", url="https://app.example/")
    second = action("http", "request", url="https://app.example/{{steps.first.body.id}}")
    _, path = draft(api, first, second)
    body = {"step": "it", "dry_run": True}
    assert api.post(path, body)["step"]["input"]["url"].endswith("/1042")
    given = body | {"steps": {"first": {"body": {"id": 7}}}}
    assert api.post(path, given)["step"]["input"]["url"].endswith("/7")
    failed = api.post(path, body | {"steps": {"first": {}}})["step"]
    assert (failed["outcome"], "steps.first.body.id" in failed["message"]) == ("fail", True)


LARGE = {"field": "{{trigger.n}}", "op": "gt", "value": 10}
ECHO = action("formatter", "upper", "inner", value="{{line}}")


@pytest.mark.parametrize(
    ("step", "outcome", "shows"),
    [
        ({"filter": LARGE}, "halt", "does not hold"),
        ({"delay": {"until": "2001-01-01"}}, "done", "would wait"),
        ({"delay": {"for": "{{trigger.none}}"}}, "fail", "trigger.none"),
        ({"loop": {"over": "{{trigger.lines}}", "as": "line", "steps": [ECHO]}}, "done", ": 2."),
        ({"paths": [{"name": "rest", "steps": []}]}, "done", "rest"),
        (action("storage", "increment", key="n"), "done", "Nothing was changed"),
        (action("digest", "append", name="d", entry=1), "halt", "Nothing was changed"),
        (action("digest", "append", name="d", entry=1, every="1h"), "done", "would wait"),
        (action("zapcore", "call", zap="child"), "done", "would start"),
        (action("webhook", "respond", body="ok"), "done", "Nothing was changed"),
    ],
)
def test_the_engines_own_steps_say_what_they_would_do(api, step, outcome, shows):
    ZapFactory(account=api.account, key="child")
    _, path = draft(api, {"id": "it"} | step)
    tried = api.post(path, {"step": "it", "trigger": {"n": 5, "lines": ["a", "b"]}})["step"]
    assert tried["outcome"] == outcome
    assert shows in f"{tried['message']} {tried['output']}"
    assert not any(model.objects.exists() for model in (Run, StoredValue, Digest, SeenItems))


def test_a_nested_step_sees_samples_of_what_is_around_it(api):
    say = action("formatter", "upper", value="{{line}} {{index}} {{error.step_id}}")
    ask = action("formatter", "trim", "ask", value="{{approval.url}}")
    inner = [ECHO | {"on_error": [say]}, {"id": "wait", "approval": {"notify": [ask]}}]
    loop = {"id": "each", "loop": {"over": "{{trigger}}", "as": "line", "steps": inner}}
    _, path = draft(api, loop)

    def tried(step, **body):
        return api.post(path, {"step": step, "trigger": ["a"]} | body)["step"]

    assert tried("it")["output"] == {"output": "A 0 INNER"}
    assert tried("it", values={"line": "z", "index": 3})["output"] == {"output": "Z 3 INNER"}
    assert "give `line`" in tried("it", trigger=[])["message"]
    assert "/approvals/" in tried("ask")["output"]["output"]
    assert "wait for a decision" in tried("wait")["message"]


def test_an_approvals_branch_sees_the_decision_that_leads_to_it(api):
    def say(step_id):
        return [action("formatter", "to_json", step_id, value="{{steps.ok}}")]

    _, path = draft(api, {"id": "ok", "approval": {"on_reject": say("a"), "on_timeout": say("b")}})
    rejected, late = (api.post(path, {"step": id_})["step"]["input"]["value"] for id_ in "ab")
    assert (rejected["approved"], rejected["comment"]) == (False, "")
    assert late == {"approved": False, "timed_out": True}


def test_mistakes_and_strangers_are_refused(api):
    _, path = draft(api, action("formatter", "upper", value="a"))
    for body in (
        {"step": "ti"},
        {"trigger": {}},
        {"step": "it", "steps": {"nope": 1}},
        {"step": "it", "values": {"steps": 1}},
    ):
        api.post(path, body, status=400)
    ApiClient().post(path, status=404)
    ApiClient(account=api.account, role="viewer").post(path, status=403)
