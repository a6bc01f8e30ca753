"""Input past each limit is refused by name and cheaply, by processes whose memory is capped."""

import gzip
import io
import json
import re
import shutil
import socket
import zipfile
from contextlib import suppress
from functools import cache
from itertools import repeat
from urllib.parse import urlsplit

import gevent
import psutil
import pytest
import requests

from tests.support.mock_api import Answer
from tests.support.stack import ROOT, Stack

pytestmark = pytest.mark.slow

MB = 1024 * 1024
MEMORY_CAP = 768 * MB
CPU_SECONDS = 6  # far above what a refusal takes, and far below what doing the work would
# Those that only waiting, or a long history, would reach. The others keep their defaults.
LOWERED = {
    "BODY_SECONDS": 8,
    "CALL_SECONDS": 8,
    "CODE_SECONDS": 8,
    "RUN_STEPS": 2000,
    "STORED_VALUES": 100,
    "STORED_BYTES": 4 * MB,
    "DIGEST_BYTES": 2 * MB,
    "INVITATIONS": 2,
}
CATCH = {"app": "webhook", "event": "catch"}
JSON = {"Content-Type": "application/json"}


def servers(stack):
    """Those that live on. Heavy web processes come and go."""
    [web], [worker] = stack.children("web"), stack.children("worker")
    return [web, min(web.children(), key=psutil.Process.create_time), worker]


@pytest.fixture(scope="module")
def capped_stack(tmp_path_factory):
    env = {f"ZAPCORE_MAX_{name}": str(value) for name, value in LOWERED.items()}
    stack = Stack(tmp_path_factory.mktemp("limits"), env=env)
    try:
        stack.start("--workers=1", "--web-workers=1")
        for process in servers(stack):  # their forks inherit it
            process.rlimit(psutil.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        yield stack
    finally:
        stack.discard()
        shutil.rmtree(stack.home.path)


@pytest.fixture
def client(capped_stack):
    processes, seen = servers(capped_stack), len(capped_stack.output())

    def cpu():
        family = {*processes, *processes[0].children()}
        return sum(sum(process.cpu_times()[:4]) for process in family)

    before = cpu()
    yield capped_stack.first_account()
    assert servers(capped_stack) == processes
    assert "MemoryError" not in capped_stack.output()[seen:]
    print(f"CPU: {cpu() - before:.2f} s")
    assert cpu() - before < CPU_SECONDS


@cache
def gigabyte_in_gzip():
    return gzip.compress(b" " * (16 * MB)) * 64


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def zap(*steps, trigger=CATCH):
    return {"name": "Too much", "trigger": trigger, "steps": list(steps)}


def action(app, name, /, **input):
    return {"id": "step", "app": app, "action": name, "input": input, "retry": {"attempts": 1}}


def mapping(text):
    return {"id": "step", "filter": {"field": text, "op": "exists"}}


def code(source):
    return action("code", "python", code=source)


def loop(*steps, over="{{trigger.list}}", id="each", **more):
    return {"id": id, "loop": {"over": over, "steps": list(steps), **more}}


def nested(depth):
    inner = [nested(depth - 1)] if depth else []
    return {"id": f"level{depth}", "paths": [{"name": "only", "steps": inner}]}


def typed(kind, data):
    return {"data": data, "headers": {"Content-Type": kind}}


def cases(table):
    """Each key is a limit's name, and then perhaps the way in which it is passed."""
    rows = [pytest.param(f"ZAPCORE_MAX_{k.split()[0]}", v, id=k) for k, v in table.items()]
    return pytest.mark.parametrize(("limit", "make"), rows)


FORM = "application/x-www-form-urlencoded"
ALIASES = "a0: &a0 [xxxxxxxxxx]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(30)
)
LONG_TOKEN = {"base_url": "http://127.0.0.1", "auth": "bearer", "token": "x" * (9 * MB)}
MANIFEST = (ROOT / "examples/triage/app.yaml").read_text()
PADDING = b" " * MB
FILTER = mapping("{{trigger.x}}")


@cases(
    {
        "HOOK_BYTES": lambda: {"data": bytes(10 * MB + 1)},
        "HOOK_BYTES chunked": lambda: {"data": repeat(bytes(MB), 11)},
        "HOOK_BYTES gzip": lambda: {
            "data": gigabyte_in_gzip(),
            "headers": {"Content-Encoding": "gzip"},
        },
        "ITEMS": lambda: {"data": b"[" + b"{}," * (3 * MB) + b"{}]", "headers": JSON},
        "JSON_DEPTH": lambda: {"data": b"[" * (4 * MB) + b"]" * (4 * MB), "headers": JSON},
        "JSON_DEPTH xml": lambda: typed("text/xml", b"<a>" * MB + b"</a>" * MB),
        "JSON_DEPTH form": lambda: typed(FORM, b"a" + b"[a]" * (3 * MB) + b"=1"),
        "FORM_FIELDS": lambda: typed(FORM, b"a=1&" * (2 * MB)),
        "FORM_FIELDS multipart": lambda: typed(
            "multipart/form-data; boundary=b",
            b'--b\r\nContent-Disposition: form-data; name="a"\r\n\r\n1\r\n' * 150_000 + b"--b--",
        ),
        "RUN_BYTES": lambda: {
            "json": [{}] * 10_000,
            "headers": {f"X-Padding-{n}": "x" * 8000 for n in range(50)},
        },
    }
)
def test_a_hook(client, limit, make):
    started = client.start_zap(zap(mapping("{{request.headers}}")))
    reply = requests.post(started["hook_url"], timeout=120, **make())
    assert (reply.status_code, limit in reply.text) == (413, True), reply.text[:500]
    assert not client.runs(started)


def stall_near_the_end(url, token):
    """Sends all but the last byte of a body, or as much as is read, and returns the answer."""
    target = urlsplit(url)
    head = (
        f"POST {target.path} HTTP/1.1\r\nHost: here\r\nAuthorization: Bearer {token}\r\n"
        f"Content-Length: {10 * MB}\r\nConnection: close\r\n\r\n"
    )
    with socket.create_connection((target.hostname, target.port), timeout=120) as sender:
        with suppress(ConnectionError):
            for piece in (head.encode(), *repeat(PADDING, 9), PADDING[1:]):
                sender.sendall(piece)
        return sender.recv(4096).decode()


def test_slow_uploads_are_bounded_and_hold_up_no_other_account(capped_stack, client):
    other = capped_stack.account()
    others_url = other.start_zap(zap(FILTER))["hook_url"]
    own_url = client.start_zap(zap(FILTER))["hook_url"]
    urls = [own_url, f"{client.url}/api/v1/workflows", f"{client.url}/sign-in"] * 50
    slow = [gevent.spawn(stall_near_the_end, url, client.token) for url in urls]
    gevent.sleep(2)
    assert requests.post(others_url, json="x" * (9 * MB), timeout=120).status_code == 200
    assert requests.post(own_url, json={}, timeout=120).status_code == 200
    named = {re.search(r"ZAPCORE_\w+", each.get(timeout=120))[0] for each in slow}
    assert named == {"ZAPCORE_MAX_BODY_SECONDS", "ZAPCORE_MAX_WEB_BODY_BYTES"}


@cases(
    {
        "API_BYTES": lambda: {"data": bytes(10 * MB + 1), "headers": JSON},
        "JSON_DEPTH": lambda: {"data": b'{"a":' * MB + b"1" + b"}" * MB, "headers": JSON},
        "JSON_DEPTH yaml": lambda: typed(
            "application/yaml", "a: " + "[" * (MB // 2) + "]" * (MB // 2)
        ),
        "YAML_ALIAS_BYTES": lambda: typed("application/yaml", ALIASES),
        "DEFINITION_BYTES": lambda: {"json": zap(mapping("x" * (9 * MB)))},
        "DEFINITION_BYTES yaml": lambda: typed(
            "application/yaml", "name: Too much\nsteps: [" + "a," * (4 * MB) + "]"
        ),
        "ZAP_STEPS": lambda: {
            "json": zap(*({"id": f"s{n}", "delay": {"for": 1}} for n in range(20_000)))
        },
        "ZAP_MAPPINGS": lambda: {"json": zap(mapping("{{trigger.x}}" * 70_000))},
        "NESTING": lambda: {"json": zap(nested(20))},
        "PARALLEL_CALLS": lambda: {"json": zap(loop(FILTER, concurrency=10**9))},
        "DELAY_SECONDS": lambda: {"json": zap({"id": "wait", "delay": {"for": "367d"}})},
        "CODE_LENGTH": lambda: {"json": zap(code("x = 1\n" * 100_000))},
    }
)
def test_a_zap(client, limit, make):
    assert_refused(client.post("/workflows", **make()), limit)


def upload(data):
    return "POST", "/integrations", typed("application/zip", data)


@cases(
    {
        "VARS_BYTES": lambda: ("PUT", "/vars", {"json": {"text": "x" * (9 * MB)}}),
        "CONNECTION_FIELD": lambda: (
            "POST",
            "/connections",
            {"json": {"app": "http", "name": "crm", "fields": LONG_TOKEN}},
        ),
        "APP_ARCHIVE_BYTES": lambda: upload(bytes(2 * MB + 1)),
        "APP_BYTES": lambda: upload(zipped({"app.yaml": bytes(200 * MB)})),
        "APP_FILES": lambda: upload(zipped({f"{n}.py": "" for n in range(15_000)})),
        "APP_CODE_BYTES": lambda: upload(zipped({"app.yaml": MANIFEST, "code.py": "x = 1\n" * MB})),
    }
)
def test_another_api_call(client, limit, make):
    method, path, options = make()
    assert_refused(client.request(method, path, **options), limit)


def test_invitations(client):
    for n in range(LOWERED["INVITATIONS"] + 1):
        reply = client.post("/invitations", json={"email": f"{n}@example.com", "role": "editor"})
    assert_refused(reply, "ZAPCORE_MAX_INVITATIONS")


def assert_refused(reply, limit):
    assert 400 <= reply.status_code < 500, reply.text[:500]
    assert limit in reply.text, reply.text[:500]
    assert len(reply.content) < MB


def listing(count):
    return {"list": list(range(count))}


def storing(value):
    return loop(action("storage", "set", key="key{{index}}", value=value, ttl="1h"))


@cases(
    {
        "ITEMS": lambda: (loop(FILTER), listing(1_000_000)),
        "RUN_STEPS": lambda: (loop(loop(FILTER, id="inner", **{"as": "x"})), listing(1000)),
        "RUN_BYTES": lambda: (
            loop(action("formatter", "upper", value="{{trigger.text}}")),
            listing(1000) | {"text": "x" * (5 * MB)},
        ),
        "DELAY_SECONDS": lambda: ({"id": "s", "delay": {"for": "{{trigger.d}}"}}, {"d": "999d"}),
        "MAPPING_BYTES": lambda: (
            mapping("{{trigger.text | replace('x', trigger.text)}}"),
            {"text": "x" * MB},
        ),
        "MAPPING_BYTES repeated": lambda: (
            mapping("{{trigger.text}}" * 900),
            {"text": "x" * (9 * MB)},
        ),
        "MAPPING_VALUES": lambda: (mapping("{{trigger.t | split(',')}}"), {"t": "a," * (4 * MB)}),
        "MAPPING_WORK": lambda: (
            mapping("{{trigger.list[?$.trigger.list[?@ < 0]]}}"),
            listing(100_000),
        ),
        "PATTERN_WORK": lambda: (
            mapping("{{trigger.text | matches('(a|b){900}c')}}"),
            {"text": "ab" * (4 * MB)},
        ),
        "CODE_SECONDS": lambda: (code("import time; time.sleep(3600)"), {}),
        "CODE_MEMORY_MB": lambda: (code("output = len(bytearray(10**9))"), {}),
        "CODE_OUTPUT_BYTES": lambda: (code("output = 'x' * 40_000_000"), {}),
        "STORED_VALUE_BYTES": lambda: (storing("{{trigger.t}}"), listing(1) | {"t": "x" * 9 * MB}),
        "DIGEST_BYTES": lambda: (
            loop(action("digest", "append", name="news", entry="{{trigger.text}}")),
            listing(50) | {"text": "x" * (MB // 2)},
        ),
        "STORED_BYTES": lambda: (storing("{{trigger.t}}"), listing(50) | {"t": "x" * (MB // 2)}),
        "STORED_VALUES": lambda: (storing(1), listing(1000)),
    }
)
def test_a_step(client, limit, make):
    assert limit in failure_of(client, *make())


@cases(
    {
        "REPLY_BYTES": lambda: Answer(body=bytes(60 * MB)),
        "REPLY_BYTES gzip": lambda: Answer(
            body=gigabyte_in_gzip(), headers={"Content-Encoding": "gzip"}
        ),
        "REPLY_HEADER_BYTES": lambda: Answer(headers={f"X-{n}": "x" * 8000 for n in range(1000)}),
        "CALL_SECONDS": lambda: Answer(delay=3600),
    }
)
def test_a_reply(client, mock_api, limit, make):
    step = action("http", "request", url=mock_api.on("GET", "/", make()))
    assert limit in failure_of(client, step, {})


def failure_of(client, step, trigger):
    started = client.start_zap(zap(step))
    requests.post(started["hook_url"], json=trigger, timeout=120).raise_for_status()
    [run] = client.finished_runs(started, timeout=180)
    assert run["status"] == "failed"
    return json.dumps(run)


def test_a_poll(client, mock_api):
    source = {"url": mock_api.on("GET", "/", Answer(json=[])), "order": "unordered"}
    started = client.start_zap(
        zap(FILTER, trigger={"app": "http", "event": "poll", "input": source})
    )
    mock_api.on("GET", "/", [{"id": n} for n in range(400_000)])
    path = f"/workflows/{started['workflow_id']}"
    assert_refused(client.post(f"{path}/poll"), "ZAPCORE_MAX_SEEN_IDS")
    assert not client.runs(started)
    client.call("DELETE", path)
