"""A manifest's template that can never have a value, and replies that a manifest cannot read."""

import msgspec
import pytest
import yaml

from apps.integrations.checks import manifest_problems
from apps.integrations.manifest import App
from apps.integrations.runtime.actions import perform
from tests.apps.integrations.callers import ScriptedCaller, answer
from zapcore.outcomes import Interrupted

NOTES = """
key: notes
name: Notes
base_url: https://notes.example/v1?k=1
headers: {Content-Type: application/json}
connection:
  auth:
    key:
      fields: {key: {secret: true, required: true}, team: {}}
      headers: {X-Key: "{{connection.key}}"}
"""


def app_with(request, **action):
    act = {"name": "Act", "inputs": {"text": {}}, "sample": {}, **action}
    act["request"] = {"method": "POST", "url": "/notes", **request}
    return msgspec.convert(yaml.safe_load(NOTES) | {"actions": {"act": act}}, App)


def run(app, reply, **input):
    caller = ScriptedCaller(app, reply, fields={"key": "key-123456"})
    return perform(app, "act", input, caller), caller.requests[0]


@pytest.mark.parametrize(
    ("mapping", "words"),
    [("connection.key", "is a secret"), ("connection.taem", "taem"), ("inputs.text", "inputs")],
)
def test_a_name_that_is_never_there_is_refused_and_fails_a_pushed_app(mapping, words):
    app = app_with({"json": {"a": "{{" + mapping + "}}"}})
    [problem] = manifest_problems(app)
    assert (problem.field, words in problem.message) == ("actions.act.request.json.a", True)
    with pytest.raises(Interrupted, match=words):
        run(app, answer({}))


@pytest.mark.parametrize("mapping", ["reply.id", "replies.first.body", "subscription.url"])
def test_an_output_cannot_name_what_its_action_never_has(mapping):
    assert len(manifest_problems(app_with({}, output="{{" + mapping + "}}"))) == 1


def test_optional_values_are_still_left_out():
    app = app_with({"json": {"team": "{{connection.team}}", "text": "{{input.text}}"}})
    assert manifest_problems(app) == []
    sent = run(app, answer({}))[1]
    assert (sent.url, sent.body) == ("https://notes.example/v1/notes?k=1", b"{}")


def test_a_body_is_escaped_for_the_apps_own_content_type():
    sent = run(app_with({"body": '["{{input.text}}"]'}), answer({}), text='a"b')[1]
    assert sent.body == rb'["a\"b"]'


def test_a_web_page_is_no_answer_unless_one_was_asked_for():
    page = answer(b"<html>Sign in</html>", content_type="text/html")
    with pytest.raises(Interrupted, match="web page"):
        run(app_with({}), page)
    for request in ({"response": "text"}, {"headers": {"Accept": "text/html"}}):
        assert run(app_with(request), page)[0] == "<html>Sign in</html>"


@pytest.mark.parametrize(
    "action", [{"output": {"id": "{{reply.body.id}}"}}, {"find": {"items": "data"}}]
)
def test_a_field_is_not_read_out_of_text(action):
    with pytest.raises(Interrupted, match="The reply is text"):
        run(app_with({}, **action), answer(b'Notice: x\n{"id": 1}', content_type="text/plain"))
