"""The format against the habits of real services, each as a small manifest."""

import json
import time

import jsonschema
import msgspec
import pytest
import yaml

from apps.integrations.calls import Draw
from apps.integrations.checks import manifest_problems
from apps.integrations.manifest import App, manifest_schema
from apps.integrations.runtime import hooks
from apps.integrations.runtime.actions import perform
from apps.integrations.runtime.connections import check_connection
from apps.integrations.runtime.polls import CursorExpired, Source, fetch_bulk
from tests.apps.integrations.callers import ScriptedCaller, answer, make_app
from zapcore.outcomes import Fail, Interrupted, Reconnect, Throttled

CHAT = """
base_url: https://chat.example/api
error: "{{reply.body.error}}"
connection:
  auth: {key: {fields: {team: {}}}}
  test: {url: auth.test}
  label: "{{reply.body.team}}"
  keep: {team_id: team_id}
limits:
  all: {rate: 100/m, scope: app, key: "{{connection.team}}"}
  post: {rate: 1/s, key: "{{input.channel}}", endpoint: true}
replies:
  - when: {field: "{{reply.body.error}}", op: in, value: [invalid_auth, token_revoked]}
    outcome: reconnect
  - when: {field: "{{reply.body.error}}", op: eq, value: slow_down}
    outcome: throttled
    wait: "{{reply.body.retry_after}}"
    limit: post
  - status: [403]
    when: {field: "{{reply.headers.x-remaining}}", op: eq, value: 0}
    outcome: throttled
    until: "{{reply.headers.x-reset}}"
  - {when: {field: "{{reply.body.ok}}", op: is_false}, outcome: fail}
actions:
  post:
    name: Post
    inputs: {channel: {required: true}}
    request: {method: POST, url: post, json: {to: "{{input.channel}}"}, costs: {post: 1, all: 5}}
  upsert:
    name: Create or update
    request:
      - {method: POST, url: people, replies: [{status: [409], outcome: done}], name: create}
      - when: {field: "{{replies.create.status}}", op: eq, value: 409}
        method: PATCH
        url: people/{{replies.create.body.existing}}
  charge:
    name: Charge
    inputs: {amount: {type: integer}, lines: {type: list}, notes: {type: object}}
    request:
      method: POST
      url: charges
      headers: {Idempotency-Key: "{{idempotency_key}}"}
      form: "{{input}}"
      form_lists: indexed
  tag:
    name: Tag
    inputs: {id: {}}
    request:
      url: graphql
      graphql: "mutation($id: ID!) {tag(id: $id){id}}"
      json: {id: "{{input.id}}"}
    output: "{{reply.body.data.tag}}"
"""


def act(action, input, *replies):
    app = make_app(CHAT)
    caller = ScriptedCaller(app, *replies, fields={"team": "T1"})
    try:
        return caller, perform(app, action, input, caller, idempotency_key="k1")
    except Interrupted as interruption:
        return caller, interruption.setback


def test_errors_inside_a_200():
    _, failed = act("post", {"channel": "c"}, answer({"ok": False, "error": "no_channel"}))
    assert failed == Fail("Demo answered 200 OK: no_channel")
    _, revoked = act("post", {"channel": "c"}, answer({"ok": False, "error": "token_revoked"}))
    assert isinstance(revoked, Reconnect)


def test_a_wait_in_the_body_names_its_bucket():
    caller, setback = act(
        "post", {"channel": "c"}, answer({"error": "slow_down", "retry_after": 2.5})
    )
    assert isinstance(setback, Throttled)
    assert caller.verdict[1:3] == (2.5, "post")


def test_a_reset_time_in_a_header():
    reset = int(time.time()) + 600
    _, setback = act(
        "post", {"channel": "c"}, answer(status=403, x_remaining="0", x_reset=str(reset))
    )
    assert setback.until == pytest.approx(reset, abs=30)
    assert isinstance(act("post", {"channel": "c"}, answer(status=403, x_remaining="7"))[1], Fail)


def test_buckets_have_scopes_keys_costs_and_the_operators_rate(monkeypatch):
    monkeypatch.setenv("ZAPCORE_APP_DEMO_LIMIT_POST", "3/s")
    caller, _ = act("post", {"channel": "c"}, answer({}))
    assert caller.draws == [
        (
            Draw("all", "app", "T1", "100/m", 5, False),
            Draw("post", "connection", "c", "3/s", 1, True),
        )
    ]
    assert act("upsert", {}, answer({}))[0].draws == [
        (Draw("all", "app", "T1", "100/m", 1, False),)
    ]


def test_a_later_request_depends_on_an_earlier_reply():
    caller, output = act("upsert", {}, answer({"existing": 9}, 409), answer({"id": 9}))
    assert (caller.urls[1], output) == ("https://chat.example/api/people/9", {"id": 9})
    assert act("upsert", {}, answer({"id": 10}))[1] == {"id": 10}


def test_a_bracketed_form_with_an_idempotency_key():
    input = {"amount": "500", "lines": ["a", {"n": 2}], "notes": '{"a b": true}'}
    [request] = act("charge", input, answer({}))[0].requests
    assert request.body == b"amount=500&lines%5B0%5D=a&lines%5B1%5D%5Bn%5D=2&notes%5Ba+b%5D=true"
    assert request.headers["Idempotency-Key"] == "k1"


def test_graphql_sends_values_as_variables():
    caller, output = act("tag", {"id": '"){x'}, answer({"data": {"tag": {"id": 1}}}))
    [request] = caller.requests
    assert (request.method, output) == ("POST", {"id": 1})
    assert json.loads(request.body)["variables"] == {"id": '"){x'}


def test_the_connection_test_gives_a_label_and_kept_values():
    app = make_app(CHAT)
    caller = ScriptedCaller(app, answer({"team": "Acme", "team_id": "T1"}), fields={})
    assert check_connection(app, caller) == ("Acme", {"team_id": "T1"})


MAIL = """
base_url: https://mail.example
triggers:
  mail:
    name: Mail
    inputs: {box: {}}
    poll:
      request:
        url: history
        query: {start: "{{cursor}}"}
        paginate: {by: cursor, next: more, param: token}
      items: history
      order: oldest_first
      sync: {first: {url: profile}, next: "{{reply.body.position}}", expired: [404]}
      when: {field: "{{item.box}}", op: eq, value: "{{input.box}}"}
      detail: {url: "messages/{{item.id}}"}
      output: {subject: "{{item.subject}}"}
    hook:
      ping: true
      subscribe: {method: POST, url: watch, json: {to: "{{subscription.url}}"}}
      keep: {id: id, secret: mac}
      expires: until
      renew: {method: POST, url: "watch/{{subscription.id}}"}
  rows:
    name: Rows
    inputs: {table: {}}
    poll:
      request:
        url: rows
        paginate: {by: cursor, next: "data[-1].id", more: has_more, param: after}
      items: data
      id: [table, id]
      bulk:
        request: {url: rows, query: {table: "{{keys}}"}}
        key: "{{input.table}}"
        item_key: "{{item.table}}"
"""


def test_a_sync_cursor_from_first_to_expired():
    app = make_app(MAIL)
    replies = [{"position": 5}, {"more": "p2"}, {"history": [{"id": 1}], "position": 6}]
    caller = ScriptedCaller(app, *map(answer, replies), answer(status=404))
    source = Source(app, "mail", {})
    assert source.fetch(caller).cursor == 5
    empty = source.fetch(caller, cursor=5)
    assert (empty.items, empty.next, empty.cursor) == ([], "p2", None)
    last = source.fetch(caller, page="p2", cursor=5)
    assert (last.keys, last.next, last.cursor) == (["1"], None, 6)
    with pytest.raises(CursorExpired):
        source.fetch(caller, cursor=6)
    assert caller.urls[2] == "https://mail.example/history?start=5&token=p2"


def test_new_items_are_filtered_fetched_in_full_and_shaped():
    app = make_app(MAIL)
    caller = ScriptedCaller(app, answer(status=404), answer({"subject": "Hi", "size": 1}))
    items = [{"id": 1, "box": "sent"}, {"id": 2, "box": "in"}, {"id": 3, "box": "in"}]
    assert Source(app, "mail", {"box": "in"}).events(caller, items) == [{"subject": "Hi"}]
    assert caller.urls == ["https://mail.example/messages/2", "https://mail.example/messages/3"]


def test_the_last_id_as_the_page_cursor():
    app = make_app(MAIL)
    data = [{"table": "a", "id": 9}, {"id": 8}]
    caller = ScriptedCaller(
        app, *(answer({"data": data, "has_more": more}) for more in (True, False))
    )
    source = Source(app, "rows", {})
    page = source.fetch(caller)
    assert (page.keys, page.next) == (["a\x1f9", None], 8)
    assert source.fetch(caller, page=7).next is None


def test_one_bulk_call_serves_several_polls():
    app = make_app(MAIL)
    caller = ScriptedCaller(app, answer([{"table": "a", "id": 1}, {"table": "c", "id": 2}]))
    pages = fetch_bulk([Source(app, "rows", {"table": table}) for table in "aba"], caller)
    assert [page.keys for page in pages] == [["a\x1f1"], [], ["a\x1f1"]]
    assert caller.urls == ["https://mail.example/rows?table=a&table=b"]


def test_a_subscription_keeps_the_apps_secret_and_is_renewed_or_made_again():
    app = make_app(MAIL)
    caller = ScriptedCaller(
        app,
        answer({"id": 1, "mac": "theirs", "until": "2027-01-01T08:00:00+08:00"}),
        answer({"until": "1798848000000"}),
        answer(status=404),
        answer({"id": 2, "mac": "newer"}),
    )
    made = hooks.subscribe(app, "mail", {}, caller, url="u", secret="ours", now=0)
    assert made == ({"url": "u", "secret": "theirs", "id": 1}, 1798761600)
    assert hooks.renew(app, "mail", {}, caller, made.values, now=0) == (made.values, 1798848000)
    assert hooks.renew(app, "mail", {}, caller, made.values, now=0).values["id"] == 2


FAULTY = """
key: demo
name: Demo
limits: {all: {rate: 5/week}}
delivery: {signature: guthub}
actions:
  post:
    name: Post
    inputs: {text: {escape: slak}, count: {type: integer, default: many}}
    request: {url: "/{{input.txt}}", json: {a: "{{input.text | shout}}"}, costs: {al: 2}}
    find: {items: "a[", create: make}
"""


def test_the_checker_names_each_fault_in_a_manifest():
    problems = manifest_problems(msgspec.convert(yaml.safe_load(FAULTY), App))
    post = "sample inputs.text.escape inputs.count.default request.url request.json.a request.costs"
    post += " find.items find.create"
    assert {problem.field for problem in problems} == {
        "limits.all.rate",
        "delivery.signature",
        *(f"actions.post.{field}" for field in post.split()),
    }


def test_the_schema_refuses_a_misspelt_key():
    manifest = {"key": "a", "name": "A", "actions": {"x": {"name": "X", "reqest": {"url": "/"}}}}
    with pytest.raises(jsonschema.ValidationError, match="reqest"):
        jsonschema.validate(manifest, manifest_schema())
