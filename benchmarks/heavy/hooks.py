"""Hooks that are large, or small and costly."""

import asyncio
import gzip
import json

from benchmarks.heavy.lab import MB, as_json, case, rows, typed
from benchmarks.stand_in import step

FORM, JSON, XML = "application/x-www-form-urlencoded", "application/json", "application/xml"
ROWS = 150_000  # 10 MB


def table():
    return as_json({"rows": rows(ROWS)})


def gzipped(body):
    return typed(JSON, gzip.compress(body), **{"Content-Encoding": "gzip"})


def multipart(*parts):
    head = b"--b\r\nContent-Disposition: form-data; %s\r\n\r\n%s\r\n"
    body = b"".join(head % part for part in parts) + b"--b--"
    return typed("multipart/form-data; boundary=b", body)


async def in_pieces(body, size, pause=0):
    for start in range(0, len(body), size):
        yield body[start : start + size]
        await asyncio.sleep(pause)


def nested(depth):
    return [nested(depth - 1)] if depth else 0


# Each gives a request, a mapping of it, and what that gives.
BODIES = {
    "10 MB of JSON": lambda: (table(), "trigger.rows | length", ROWS),
    "10 MB of JSON, chunked": lambda: (
        typed(JSON, in_pieces(table()["data"], 1000)),
        "trigger.rows | length",
        ROWS,
    ),
    "10 MB of JSON, gzipped": lambda: (
        gzipped(table()["data"]),
        "trigger.rows | length",
        ROWS,
    ),
    "10 KB of gzip that inflates to 10 MB": lambda: (
        gzipped(b'{"a":[%s0]}' % (b"0," * 5_000_000)),
        "trigger.a[4999999]",
        0,
    ),
    "4 MB of JSON, 100 deep": lambda: (
        as_json({"a": [nested(98)] * 20_000}),
        "trigger.a | length",
        20_000,
    ),
    "9 MB of XML": lambda: (
        typed(XML, b"<list>%s</list>" % (b'<a b="1">x</a>' * 670_000)),
        "trigger.list.a | length",
        670_000,
    ),
    "a form of 10,000 fields and 10 MB": lambda: (
        typed(FORM, b"&".join(b"f[k%d]=%s" % (i, b"%C3%A9+" * 145) for i in range(10_000))),
        "trigger.f | length",
        10_000,
    ),
    "multipart of 10,000 fields": lambda: (
        multipart(*((b'name="k%d"' % i, b"x" * 900) for i in range(10_000))),
        "trigger | length",
        10_000,
    ),
    "multipart with a file of 10 MB": lambda: (
        multipart((b'name="scan"; filename="scan.png"', b"\xff\r\n-" * 2_600_000)),
        "trigger.scan.size",
        10_400_000,
    ),
}
SMALL_BODIES = {
    "60 KB of JSON": lambda: (as_json({"a": [[1.5]] * 10_000}), "trigger.a | length", 10_000),
    "60 KB of XML": lambda: (
        typed(XML, b"<list>%s</list>" % (b"<a/>" * 15_000)),
        "trigger.list.a | length",
        15_000,
    ),
    "a form of 60 KB": lambda: (
        typed(FORM, b"&".join(b"f[k%d]=1" % i for i in range(5500))),
        "trigger.f | length",
        5500,
    ),
}

for name, make in BODIES.items():

    @case(f"hook: {name}", large_run=True)
    def one_body(lab, make=make):
        request, mapping, expected = make()
        lab.hooks([request], [], f"{{{{{mapping}}}}}", [expected])


for name, make in SMALL_BODIES.items():

    @case(f"hook: {name}, 50 times")
    def many_bodies(lab, make=make):
        request, mapping, expected = make()
        lab.hooks([request] * 50, [], f"{{{{{mapping}}}}}", [expected] * 50)


@case("hook: 15 of 10 MB at once", large_run=True)
def many_large(lab):
    size = 10 * MB - 2
    lab.hooks([as_json("x" * size)] * 15, [], "{{trigger | length}}", [size] * 15)


@case("hook: 30 slow senders of 1 MB")
def slow_senders(lab):
    body = as_json("x" * MB)["data"]
    requests = [typed(JSON, in_pieces(body, 10_000, pause=0.02)) for _ in range(30)]
    lab.hooks(requests, [], "{{trigger | length}}", [MB] * 30)


@case("hook: an array of 10,000 elements, in 50 KB")
def small_array(lab):
    lab.hooks([as_json(list(range(10_000)))], [], "{{trigger}}", range(10_000))


@case("hook: an array of 10,000 elements, in 10 MB, with dedupe keys")
def large_array(lab):
    trigger = {"app": "webhook", "event": "catch", "input": {"dedupe_key": "{{trigger.n}}"}}
    request = as_json([{"n": n, "text": "x" * 1000} for n in range(10_000)])
    lab.hooks([request], [], "{{trigger.n}}", range(10_000), trigger=trigger)


@case("hook: 30 KB, whose dedupe key maps 36 MB")
def costly_key(lab):
    key = "{{trigger.n}} {{trigger.text | replace('x', trigger.by) | upper | length}}"
    trigger = {"app": "webhook", "event": "catch", "input": {"dedupe_key": key}}
    requests = [as_json({"n": n, "text": "x" * 30_000, "by": "é" * 600}) for n in range(10)]
    lab.hooks(requests, [], "{{trigger.n}}", range(10), trigger=trigger)


@case("hook: 10 MB, as a draft's sample")
def sample(lab):
    trigger = {"app": "webhook", "event": "catch"}
    draft = {"name": "Draft", "trigger": trigger, "steps": [lab.sink("{{trigger}}")]}
    url, request = lab.client.call("POST", "/workflows", draft)["hook_url"], table()
    with lab.timing():
        [answer] = lab.send(url, [request])
    assert json.loads(answer)["status"] == "draft"


@case("hook: answered with 10 MB by `respond`", large_run=True)
def large_answer(lab):
    reply = step("reply", "webhook", "respond", json="{{steps.read.body}}")
    trigger = {"app": "webhook", "event": "catch", "input": {"reply_timeout": "30s"}}
    zap = lab.zap(lab.serve(as_json("x" * 10 * MB)["data"]), reply, trigger=trigger)
    with lab.timing():
        [answer] = lab.send(zap["hook_url"], [as_json({})])
    assert len(answer) > 10 * MB, answer
