"""Hooks of each kind. Each starts a Zap of one call."""

import hmac
import json
import time
from urllib.parse import parse_qs, urlsplit
from uuid import uuid4

import aiohttp

from benchmarks.features.lab import case
from benchmarks.stand_in import step

SECRET = "benchmark-secret"
XML = {"Content-Type": "application/xml"}
JSON = {"Content-Type": "application/json"}
FIELDS = {f"field_{i}": "lorem ipsum dolor sit amet" for i in range(20)}
LARGE_BODIES = 10


def as_xml(fields):
    return "<order>" + "".join(f"<{k}>{v}</{k}>" for k, v in fields.items()) + "</order>"


def as_multipart(fields, file_bytes=10_000):
    form = aiohttp.FormData({name: str(value) for name, value in fields.items()})
    form.add_field("scan", b"\xff" * file_bytes, filename="scan.png", content_type="image/png")
    return form


def signed(fields):
    body = json.dumps(fields).encode()
    signature = hmac.digest(SECRET.encode(), body, "sha256").hex()
    return {"data": body, "headers": JSON | {"X-Signature": signature}}


ENCODINGS = {
    "JSON": lambda fields: {"json": fields},
    "form": lambda fields: {"data": fields},
    "XML": lambda fields: {"data": as_xml(fields), "headers": XML},
    "multipart with a file": lambda fields: {"data": as_multipart(fields)},
}


def hooks_arrive(lab, count, encode, fields=FIELDS, *, copies=1, client=None, **input):
    trigger = {"app": "webhook", "event": "catch", "input": input}
    number = "{{trigger.n | default(trigger.order.n) | to_number}}"
    zap = lab.zap(lab.sink([number]), trigger=trigger, client=client)
    requests = [encode({"n": n} | fields) for n in range(count)] * copies
    with lab.timing():
        lab.send(zap["hook_url"], requests)
    assert sorted(lab.received) == [[n] for n in range(count)]


for name, encode in ENCODINGS.items():

    @case(f"hook, {name}", "hook", 100)
    def many_hooks(lab, n, encode=encode):
        hooks_arrive(lab, n, encode)

    @case(f"hook, large {name}", "field", 9000)
    def large_hooks(lab, n, encode=encode):
        fields = {f"field_{i}": f"value {i}" for i in range(n // LARGE_BODIES)}
        hooks_arrive(lab, LARGE_BODIES, encode, fields)


@case("hook, large file", "KB", 4000)
def large_files(lab, n):
    hooks_arrive(lab, 5, lambda fields: {"data": as_multipart(fields, n * 200)})


@case("hook, signed", "hook", 100)
def signed_hooks(lab, n):
    hooks_arrive(lab, n, signed, secret=SECRET)


@case("hook, each sent twice with a dedupe key", "hook", 100)
def deduplicated_hooks(lab, n):
    hooks_arrive(lab, n // 2, ENCODINGS["JSON"], copies=2, dedupe_key="{{trigger.n}}")


@case("hook, on a plan with a rate and a quota", "hook", 100)
def limited_hooks(lab, n):
    hooks_arrive(lab, n, ENCODINGS["JSON"], client=lab.engine.stack.account("team"))


@case("hook, array", "event", 300)
def array_of_events(lab, n):
    lab.fire(lab.zap(lab.sink(["{{trigger.n}}"])), *({"n": i} | FIELDS for i in range(n)))
    assert sorted(lab.received) == [[i] for i in range(n)]


@case("hook, answered by `respond`", "hook", 50)
def responding(lab, n):
    zap = lab.zap(step("reply", "webhook", "respond", json="{{trigger.n}}"))
    with lab.timing():
        replies = lab.send(zap["hook_url"], [{"json": {"n": i}} for i in range(n)])
    assert list(map(int, replies)) == list(range(n))


def forms_arrive(lab, *, forms, fields):
    """Each is shown, and then sent."""
    asked = [
        {"name": f"field_{i}", "type": "choice", "options": list("abc")} for i in range(fields)
    ]
    given = {"title": "Survey", "fields": [{"name": "n", "type": "number"}, *asked]}
    trigger = {"app": "form", "event": "submitted", "input": given}
    zap = lab.zap(lab.sink(["{{trigger.n}}", "{{trigger.field_0}}"]), trigger=trigger)
    answers = {field["name"]: "b" for field in asked}
    with lab.timing():
        for _ in range(forms):
            assert asked[-1]["name"] in lab.client.get(zap["hook_url"]).text
        lab.send(zap["hook_url"], [{"data": {"n": n} | answers} for n in range(forms)])
    assert sorted(lab.received) == [[n, "b"] for n in range(forms)]


@case("hosted form", "form", 20)
def many_forms(lab, n):
    forms_arrive(lab, forms=n, fields=5)


@case("hosted form, long", "field", 180)
def long_forms(lab, n):
    forms_arrive(lab, forms=20, fields=n // 20)


def mentions_arrive(lab, *, hooks, zaps):
    team = uuid4().hex
    grant = {"access_token": "xoxb-benchmark", "bot_user_id": "U0BOT", "team": {"id": team}}
    lab.routes["/api/oauth.v2.access"] = lambda *_: {"ok": True, **grant}
    lab.routes["/api/auth.test"] = lambda *_: {"ok": True, "team_id": team, "user_id": "U0BOT"}
    begun = lab.client.call("POST", "/connections", {"app": "slack", "name": team, "fields": {}})
    consent = {"state": parse_qs(urlsplit(begun["authorize_url"]).query)["state"], "code": "1"}
    lab.client.get(f"{lab.client.url}/oauth/callback", params=consent).raise_for_status()
    trigger = {"app": "slack", "event": "new_mention", "connection": team}
    for _ in range(zaps):
        lab.zap(lab.sink(["{{trigger.text | to_number}}"]), trigger=trigger)

    def mention(n):
        event = {"type": "app_mention", "user": "U1", "channel": "C1", "text": str(n), "ts": "1.0"}
        body, stamp = json.dumps({"team_id": team, "event_id": n, "event": event}), int(time.time())
        digest = hmac.digest(SECRET.encode(), f"v0:{stamp}:{body}".encode(), "sha256").hex()
        headers = {"X-Slack-Signature": f"v0={digest}", "X-Slack-Request-Timestamp": str(stamp)}
        return {"data": body, "headers": JSON | headers}

    with lab.timing():
        lab.send(f"{lab.client.url}/hooks/apps/slack", list(map(mention, range(hooks))))
    assert sorted(lab.received) == [[n] for n in range(hooks) for _ in range(zaps)]


@case("hook, app-level", "hook", 100)
def app_level_hooks(lab, n):
    mentions_arrive(lab, hooks=n, zaps=1)


@case("hook, app-level to many Zaps", "run", 100)
def app_level_fan_out(lab, n):
    mentions_arrive(lab, hooks=25, zaps=n // 25)
