import time
from email.utils import formatdate
from uuid import uuid4

import gevent
import pytest

from apps.connections import services
from apps.connections.models import Connection, LearnedRate
from apps.connections.outbound.invoke import Invocation, open_caller, perform_action
from apps.connections.traffic import pacing
from apps.integrations import library
from apps.integrations.calls import Call
from tests.factories import make_actor
from tests.support.mock_api import Answer, MockApi
from zapcore.limiter import Limiter, token_buckets
from zapcore.net.http import Request
from zapcore.net.redaction_mark import MARK
from zapcore.outcomes import Done, Fail, Interrupted, Reconnect, Retry, Throttled

CHAT = """
key: chat
name: Chat
base_url: https://chat.example
connection:
  auth:
    key:
      fields: {key: {secret: true, required: true}}
      query: {key: "{{connection.key}}"}
limits:
  everyone: {rate: 500/s, scope: app}
  calls: {rate: 200/s}
  channel: {rate: 1/m, scope: app, key: "{{input.channel}}", endpoint: true}
  base: {rate: 100/h, scope: app, key: "{{input.base}}", endpoint: true}
replies:
  - {status: [421], outcome: throttled, limit: base}
  - {status: [420], outcome: throttled, limit: everyone}
actions:
  post:
    name: Post
    inputs: {channel: {}}
    request: {method: POST, url: /post, costs: {channel: 1}}
  edit:
    name: Edit
    inputs: {base: {}}
    request: {method: POST, url: /edit, costs: {base: 1}}
  get:
    name: Get
    inputs: {url: {escape: url}}
    request: {url: "{{input.url}}"}
  twice:
    name: Twice
    request: [{method: POST, url: /first}, {method: POST, url: /second}]
"""


@pytest.fixture
def chat(mock_api, monkeypatch, tmp_path):
    (tmp_path / "chat").mkdir()
    (tmp_path / "chat" / "app.yaml").write_text(CHAT)
    monkeypatch.setattr(library, "FOLDER", tmp_path)
    monkeypatch.setenv("ZAPCORE_APP_CHAT_ORIGIN", mock_api.url)
    library.app_keys.cache_clear()
    yield lambda actor: connect(actor, "chat", {"key": "chat-key-1234"})
    library.app_keys.cache_clear()
    library.get_app.cache_clear()


def connect(actor, app, fields, **more):
    name = uuid4().hex[:8]
    return services.create_connection(
        actor=actor, app=app, name=name, fields=fields, **more
    ).connection


def act(through, action="request", notes=None, **input):
    """`through` is a connection, or an account's id for a plain http step."""
    plain = isinstance(through, int)
    whose = (through, "http") if plain else (through.account_id, through.app)
    connection_id = None if plain else through.id
    notes = [] if notes is None else notes
    return perform_action(
        Invocation(*whose, action, connection_id, input, uuid4().hex, None, (), notes)
    )


def status_of(connection):
    return Connection.objects.get(id=connection.id).status


def test_a_plain_step_needs_neither_redis_nor_the_database(mock_api, monkeypatch):
    monkeypatch.delattr(token_buckets, "_SCRIPT")
    outcome = act(1, url=mock_api.on("POST", "/a", {"id": 7}), json={"a": 1})
    assert outcome.output["body"] == {"id": 7}


@pytest.mark.parametrize(
    ("status", "kind"), [(400, Fail), (401, Fail), (408, Retry), (429, Retry), (503, Retry)]
)
def test_a_plain_step_is_judged_by_its_status(actor, mock_api, status, kind):
    assert isinstance(act(actor.account_id, url=mock_api.on("GET", "/a", Answer(status))), kind)
    assert len(mock_api.calls) == 1


@pytest.mark.parametrize("write", [str, lambda gap: formatdate(time.time() + gap, usegmt=True)])
def test_retry_after_stops_one_account_at_one_origin(actor, mock_api, write):
    busy = mock_api.on("GET", "/a", Answer(429, headers={"Retry-After": write(300)}), {})
    told, held = act(actor.account_id, url=busy), act(actor.account_id, url=f"{mock_api.url}/b")
    assert (told.sent, held.sent, len(mock_api.calls)) == (True, False, 1)
    assert [told.until, held.until] == pytest.approx([time.time() + 300] * 2, abs=20, rel=0)
    assert isinstance(act(actor.account_id + 1, url=busy), Done)


def test_a_retry_after_that_names_no_time_spends_a_try(actor, mock_api):
    url = mock_api.on("GET", "/a", Answer(429, headers={"Retry-After": "soon"}))
    assert isinstance(act(actor.account_id, url=url), Retry)


def test_the_breaker_parks_only_the_failing_account_and_path(mock_api):
    broken = mock_api.on("GET", "/broken", Answer(500))
    assert [type(act(1, url=broken)) for _ in range(6)] == [Retry] * 5 + [Throttled]
    assert len(mock_api.calls) == 5
    assert isinstance(act(1, url=mock_api.on("GET", "/fine")), Done)
    assert isinstance(act(2, url=broken), Retry)


def test_a_401_is_refreshed_once_and_no_token_comes_back(actor, provider):
    crm, notes = connect(actor, "http", provider.imported()), []
    provider.expire()
    output = act(crm, url="/data", notes=notes).output
    assert output["body"]["you sent"] == output["headers"]["x-echo"] == f"Bearer {MARK}"
    assert notes == ["401: refreshed the token and sent the request again."]


def test_a_second_401_asks_for_a_reconnection(actor, provider):
    crm = connect(actor, "http", provider.imported())
    provider.api.on("GET", "/no", lambda call: Answer(401, [call.headers["Authorization"]]))
    outcome = act(crm, url="/no")
    assert isinstance(outcome, Reconnect)
    assert "access-token" not in outcome.message
    assert (len(provider.refreshes), status_of(crm)) == (1, "broken")


def test_another_origin_gets_no_credentials_and_cannot_break_the_connection(actor, mock_api):
    crm = connect(actor, "http", {"base_url": mock_api.url, "auth": "bearer", "token": "t0ken-123"})
    other = MockApi()
    url = other.on("GET", "/a", Answer(401))
    mock_api.on("GET", "/away", Answer(302, headers={"Location": url}))
    outcomes = [act(crm, url=url), act(crm, url="/away")]
    other.close()
    assert [type(outcome) for outcome in outcomes] == [Fail, Fail]
    assert [call.headers.get("Authorization") for call in other.calls] == [None, None]
    assert status_of(crm) == "active"


def test_a_connection_keeps_to_its_own_rate_limit(actor, mock_api):
    crm = connect(actor, "http", {"base_url": mock_api.url, "auth": "none"}, rate_limit="1/m")
    mock_api.on("GET", "/a")
    first, *rest = [act(crm, url="/a") for _ in range(3)]
    assert isinstance(first, Done)
    assert rest[1].until - rest[0].until == pytest.approx(64, abs=3)

    poller = open_caller(account_id=crm.account_id, app="http", connection_id=crm.id, wait=False)
    with pytest.raises(Interrupted, match="rate limit"):
        poller.send(Call(Request("GET", "/a"), lambda reply: None))
    assert len(mock_api.calls) == 1


def test_a_short_wait_is_slept_through(actor, mock_api):
    crm = connect(actor, "http", {"base_url": mock_api.url, "auth": "none"}, rate_limit="100/s")
    mock_api.on("GET", "/a")
    act(crm, url="/a")
    began = time.monotonic()
    steps = [gevent.spawn(act, crm, url="/a") for _ in range(30)]
    assert {type(step.get()) for step in steps} == {Done}
    assert mock_api.calls[-1].at - began > 0.29


def test_connections_that_share_a_key_share_a_bucket(actor, chat, mock_api):
    mock_api.on("POST", "/post")
    mine, theirs = chat(actor), chat(make_actor())
    assert isinstance(act(mine, "post", channel="a"), Done)
    assert isinstance(act(theirs, "post", channel="a"), Throttled)
    assert isinstance(act(theirs, "post", channel="b"), Done)


@pytest.mark.parametrize(("status", "for_others"), [(429, Done), (420, Throttled)])
def test_a_refusal_stops_other_accounts_only_if_the_manifest_says_so(
    actor, chat, mock_api, status, for_others
):
    mock_api.on("GET", "/a", Answer(status, headers={"Retry-After": 60}), {})
    mine = chat(actor)
    assert [act(mine, "get", url="/a").sent for _ in range(2)] == [True, False]
    assert isinstance(act(chat(make_actor()), "get", url="/a"), for_others)


def test_an_app_calls_only_its_own_hosts(actor, chat, monkeypatch):
    other = MockApi()
    outcome = act(chat(actor), "get", url=other.on("GET", "/a"))
    other.close()
    assert (type(outcome), other.calls) == (Fail, [])


def test_a_later_call_waits_rather_than_repeat_the_first(actor, chat, mock_api):
    mock_api.on("POST", "/first")
    mock_api.on("POST", "/second", Answer(429, headers={"Retry-After": 0}), {})
    assert isinstance(act(chat(actor), "twice"), Done)
    assert [call.path for call in mock_api.calls] == ["/first", "/second", "/second"]


def test_a_later_call_that_cannot_wait_is_an_uncertain_retry(actor, chat, mock_api):
    mock_api.on("POST", "/first")
    mock_api.on("POST", "/second", Answer(429, headers={"Retry-After": 600}))
    outcome = act(chat(actor), "twice")
    assert (type(outcome), outcome.uncertain) == (Retry, True)
    assert outcome.not_before > time.time() + 500


def test_an_undeclared_rate_is_learned_from_a_503_and_kept(
    actor, mock_api, monkeypatch, redis, eventually
):
    mock_api.on("GET", "/v1/account")
    mock_api.on("POST", "/", Answer(503), {})
    ntfy = connect(actor, "ntfy", {"base_url": mock_api.url})
    assert isinstance(act(ntfy, "publish", topic="t", message="m"), Retry)
    assert eventually(LearnedRate.objects.first).rate == 5

    redis.flushall()
    monkeypatch.setattr(pacing, "limiter", Limiter(pacing.LearnedRates()))
    began = time.monotonic()
    for _ in range(2):
        act(ntfy, "publish", topic="t", message="m")
    assert mock_api.calls[-1].at - began > 0.19


def test_an_account_cannot_spend_a_limit_by_naming_what_it_has_no_access_to(actor, chat, mock_api):
    owner, colleague, stranger = chat(actor), chat(make_actor()), chat(make_actor())
    mock_api.on("POST", "/edit", *[Answer(403)] * 3, {})
    assert [type(act(stranger, "edit", base="b")) for _ in range(3)] == [Fail] * 3
    # Of a burst of four, the stranger has had one. Those who have access share the rest.
    outcomes = [act(each, "edit", base="b") for each in (owner, colleague, owner, colleague)]
    assert Throttled in map(type, outcomes[2:]) and isinstance(outcomes[1], Done)


def test_only_an_account_that_has_access_stops_a_limit_for_all(actor, chat, mock_api):
    owner, colleague, stranger = chat(actor), chat(make_actor()), chat(make_actor())
    stop = Answer(421, headers={"Retry-After": "3000"})
    mock_api.on("POST", "/edit", stop, {}, stop)
    outcomes = [act(each, "edit", base="b") for each in (stranger, owner, owner, colleague)]
    assert [type(each) for each in outcomes] == [Throttled, Done, Throttled, Throttled]
    assert outcomes[-1].until > time.time() + 2000 and len(mock_api.calls) == 3
