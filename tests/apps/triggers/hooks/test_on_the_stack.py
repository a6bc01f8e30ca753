"""Through gunicorn, a worker and, for subscriptions, a real Gitea."""

import gzip
import http.client
import socket
from urllib.parse import urlsplit
from uuid import uuid4

import pytest
import requests
import yaml

from tests.apps.triggers.hooks.sending import signed
from tests.support.mock_api import Answer
from tests.support.stack import ROOT
from zapcore.runtime.limits import HOOK_BYTES


@pytest.fixture
def api(stack):
    return stack.first_account()


def forward(url, value):
    input = {"method": "POST", "url": url, "json": value}
    return [{"id": "send", "app": "http", "action": "request", "input": input}]


def test_a_chunked_gzipped_hook_reaches_the_app_with_its_digits(api, mock_api):
    zap = api.start_zap({"steps": forward(mock_api.on("POST", "/in"), "{{trigger}}")})
    packed = gzip.compress(b'{"id": 9007199254740993}')
    headers = {"Content-Type": "application/json", "Content-Encoding": "gzip"}
    reply = requests.post(zap["hook_url"], iter([packed[:9], packed[9:]]), headers=headers)
    [run] = api.finished_runs(zap)
    assert reply.json()["execution_ids"] == [run["execution_id"]]
    assert mock_api.calls[0].json == {"id": 9007199254740993}


def test_a_body_that_is_cut_short_or_too_long_starts_nothing(api, stack, mock_api):
    zap = api.start_zap({"steps": forward(mock_api.url, {})})
    head = f"POST {urlsplit(zap['hook_url']).path} HTTP/1.1\r\nHost: a\r\n"
    for rest in ("Content-Length: 5\r\n\r\n123", "Transfer-Encoding: chunked\r\n\r\n3\r\n123\r\n"):
        with socket.create_connection(("127.0.0.1", stack.port)) as sender:
            sender.sendall((head + rest).encode())
            sender.shutdown(socket.SHUT_WR)
            reply = http.client.HTTPResponse(sender)
            reply.begin()
            assert reply.status == 400
    too_long = requests.post(zap["hook_url"], b" " * (HOOK_BYTES + 1))
    assert "ZAPCORE_MAX_HOOK_BYTES" in too_long.json()["detail"]
    assert api.runs(zap) == []


def test_the_sender_gets_the_zaps_own_reply_at_its_rotated_url(api):
    say = {"status": 201, "json": {"echo": "{{trigger.word}}"}}
    step = {"id": "say", "app": "webhook", "action": "respond", "input": say}
    trigger = {"app": "webhook", "event": "catch", "input": {"reply_timeout": "60s"}}
    zap = api.start_zap({"trigger": trigger, "steps": [step]})
    rotate = f"/workflows/{zap['workflow_id']}/rotate_hook"
    assert api.post(rotate, json={"grace": "soon"}).status_code == 400
    reply = requests.get(api.call("POST", rotate)["hook_url"], {"word": "é"})
    assert (reply.status_code, reply.json()) == (201, {"echo": "é"})
    assert requests.get(zap["hook_url"]).status_code == 404


def test_the_relay_forwards_exact_bytes_and_chosen_headers_until_they_arrive(api, mock_api):
    url = mock_api.on("*", "/relayed", Answer(503), {})
    api.call("PUT", "/vars", {"relay_url": url})
    zap = api.start_zap(yaml.safe_load((ROOT / "examples/relay.yaml").read_text()))
    sent = {
        (bytes(range(256)), "application/octet-stream"),
        (b"caf\xe9", "text/plain; charset=latin-1"),
        ('\ufeff[ {"q":"\\"é{{x}}"} ,2 ]\r\n'.encode(), "application/json"),
        (b'{"cut', "application/json"),
        (b"a=%FF&b=\x00", "application/x-www-form-urlencoded"),
    }
    for body, content_type in sent:
        headers = {"Content-Type": content_type, "X-Hub-Signature-256": signed("s", body)}
        assert requests.put(zap["hook_url"], body, headers=headers | {"X-Other": "1"}).ok
    assert {run["status"] for run in api.finished_runs(zap, len(sent))} == {"completed"}
    arrived = mock_api.calls[1:]
    assert sorted((call.body, call.headers["Content-Type"]) for call in arrived) == sorted(sent)
    for call in arrived:
        assert call.method == "PUT"
        assert call.headers["X-Hub-Signature-256"] == signed("s", call.body)
        assert not {"X-Other", "X-GitHub-Event"} & call.headers.keys()


def test_gitea_is_subscribed_to_heard_reconciled_and_left(api, gitea, mock_api, eventually):
    name = f"repo-{uuid4().hex[:8]}"
    repo = f"/repos/{gitea.username}/{name}"
    gitea.api("POST", "/user/repos", {"name": name})
    gitea.api("POST", f"{repo}/issues", {"title": "old"})
    scopes = ["read:user", "write:issue", "write:repository"]
    token = gitea.api("POST", f"/users/{gitea.username}/tokens", {"name": name, "scopes": scopes})
    fields = {"base_url": gitea.url, "token": token["sha1"]}
    connection = api.call("POST", "/connections", {"app": "gitea", "name": name, "fields": fields})
    trigger = {
        "app": "gitea",
        "event": "new_issue",
        "connection": name,
        "input": {"owner": gitea.username, "repo": name},
        "reconcile": "1h",
    }
    steps = forward(mock_api.on("POST", "/in"), {"title": "{{trigger.title}}"})
    zap = api.start_zap({"trigger": trigger, "steps": steps})
    workflow = f"/workflows/{zap['workflow_id']}"
    [hook] = gitea.api("GET", f"{repo}/hooks")

    gitea.api("POST", f"{repo}/issues", {"title": "delivered"})
    [run] = api.finished_runs(zap)
    assert api.run_detail(run)["trigger"]["title"] == "delivered"

    # Gitea sends the next delivery astray, and the test passes it on only after the poll.
    astray = {"config": {"url": mock_api.on("POST", "/astray")}, "events": hook["events"]}
    gitea.api("PATCH", f"{repo}/hooks/{hook['id']}", astray)
    gitea.api("POST", f"{repo}/issues", {"title": "dropped"})
    [dropped] = eventually(lambda: mock_api.calls_to("/astray"))
    assert api.call("POST", f"{workflow}/poll")["new"] == 1
    late = requests.post(hook["config"]["url"], dropped.body, headers=dropped.headers)
    assert late.json() == {"execution_ids": [], "duplicates": 1}
    api.finished_runs(zap, 2)
    assert [call.json["title"] for call in mock_api.calls_to("/in")] == ["delivered", "dropped"]

    api.call("DELETE", f"/connections/{connection['connection_id']}")
    eventually(lambda: gitea.api("GET", f"{repo}/hooks") == [])
    assert api.call("GET", workflow)["status"] == "off"
