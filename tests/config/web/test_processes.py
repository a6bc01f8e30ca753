"""The two lanes of a real web server, whose processes are frozen, killed and stopped."""

import json
import socket
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import gevent
import psutil
import pytest
import requests

from tests.support.stack import is_alive
from tests.support.waiting import eventually, free_port

MB = 1024 * 1024
LARGE = json.dumps({"text": "a" * MB}).encode()
JSON = {"Content-Type": "application/json"}
STEPS = [{"id": "pass", "filter": {"field": "{{trigger}}", "op": "exists"}}]


class Web:
    """A web server of its own, beside the shared stack's."""

    def __init__(self, stack):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = stack.spawn("web", "--checked", f"--port={self.port}", "--workers=1")
        self.master = psutil.Process(self.process.pid)
        eventually(self._is_up, timeout=120)
        [self.fast] = self.master.children()

    def _is_up(self):
        with socket.socket() as probe:
            listens = not probe.connect_ex(("127.0.0.1", self.port))
        return listens and requests.get(f"{self.url}/healthz/hooks", timeout=120).ok

    def heavy(self):
        return [each for each in self.master.children() if each != self.fast and is_alive(each)]

    def post(self, zap, body):
        url = self.url + urlsplit(zap["hook_url"]).path
        return requests.post(url, data=body, headers=JSON, timeout=120)

    @contextmanager
    def half_sent(self, zap):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=120)) as sender:
            path, length = urlsplit(zap["hook_url"]).path, {"Content-Length": len(LARGE)}
            sender.request("POST", path, LARGE[:-1], JSON | length)
            yield sender


@contextmanager
def running_web(stack, **settings):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stack, "env", stack.env | settings)
        web = Web(stack)
    try:
        yield web
    finally:
        if is_alive(web.master):
            for process in (web.master, *web.master.children()):
                process.kill()
        web.process.wait()


@pytest.fixture
def api(stack):
    return stack.first_account()


@pytest.fixture
def zap(api):
    return api.start_zap({"steps": STEPS})


def test_one_connection_carries_both_kinds_of_request(stack, api, zap):
    hook, token = urlsplit(zap["hook_url"]).path, {"Authorization": f"Bearer {api.token}"}
    turns = [
        ("POST", hook, b"{}", 200),
        ("GET", "/api/v1/usage", None, 200),
        ("POST", hook, LARGE, 200),
        ("HEAD", "/sign-in", None, 200),
        ("POST", hook, iter([LARGE[:9], LARGE[9:]]), 200),
        ("POST", hook, bytes(11 * MB), 413),
        ("GET", "/static/console/console.css", None, 200),
        ("POST", hook, b"{}", 200),
    ]
    with closing(HTTPConnection("127.0.0.1", stack.port, timeout=120)) as client:
        client.connect()
        first = client.sock
        for method, path, body, status in turns:
            client.request(method, path, body, JSON | token)
            reply = client.getresponse()
            reply.read()
            assert (path, reply.status, client.sock) == (path, status, first)
    assert len(api.finished_runs(zap, 4)) == 4


@pytest.mark.slow
def test_a_stuck_process_holds_up_only_its_own_hooks_and_a_stop_loses_nothing(stack, api, zap):
    other = stack.account()
    others_zap = other.start_zap({"steps": STEPS})
    key = {"dedupe_key": "{{trigger.a[?count($.trigger.a[?@ >= 0]) > 0] | length}}"}
    trigger = {"app": "webhook", "event": "catch", "input": key}
    costly = api.start_zap({"trigger": trigger, "steps": STEPS})
    with running_web(stack) as web:
        assert web.post(zap, b"{}").ok and not web.heavy()
        assert web.post(costly, json.dumps({"a": list(range(200))})).ok
        [process] = web.heavy()
        assert process.nice() > web.fast.nice()
        assert process.rlimit(psutil.RLIMIT_DATA)[0] == 4096 * MB

        process.suspend()
        sockets = len(web.fast.net_connections("unix"))
        stuck = gevent.spawn(web.post, zap, LARGE)
        eventually(lambda: len(web.fast.net_connections("unix")) > sockets)
        assert web.post(zap, b"{}").ok and web.post(others_zap, LARGE).ok
        assert api.get(f"{web.url}/api/v1/usage").ok and not stuck.ready()
        for each in web.heavy():
            each.kill()
        assert (stuck.get().status_code, stuck.get().headers["Retry-After"]) == (503, "5")

        with web.half_sent(zap) as sender, socket.create_connection(("127.0.0.1", web.port)):
            assert web.post(zap, b"{}").ok  # by now the other two have been accepted
            web.process.terminate()
            eventually(lambda: "LISTEN" not in {c.status for c in web.fast.net_connections()})
            sender.send(LARGE[-1:])
            assert sender.getresponse().status == 200
            assert web.process.wait(30) == 0
    assert len(api.finished_runs(zap, 4)) == 4


@pytest.mark.slow
def test_heavy_processes_end_when_idle_stalled_stopped_or_left_alone(stack, zap):
    settings = {"ZAPCORE_WEB_HEAVY_IDLE_SECONDS": "3", "ZAPCORE_WEB_STALL_SECONDS": "10"}
    with running_web(stack, **settings) as web:

        def start_one():
            assert web.post(zap, LARGE).ok
            [process] = web.heavy()
            return process

        start_one()
        eventually(lambda: web.master.children() == [web.fast])
        start_one().suspend()
        assert web.post(zap, LARGE).status_code == 503
        start_one().terminate()
        eventually(lambda: not web.heavy())
        orphan = start_one()
        web.fast.kill()
        eventually(lambda: not is_alive(orphan))
        assert web.post(zap, b"{}").ok
        [web.fast] = web.master.children()
        last = start_one()
        web.master.kill()
        eventually(lambda: not is_alive(last) and not is_alive(web.fast))


@pytest.mark.slow
def test_a_hook_that_runs_out_of_memory_is_not_acknowledged(stack, api, zap):
    with running_web(stack, ZAPCORE_WEB_HEAVY_MEMORY_MB="200") as web:
        assert web.post(zap, b'{"a":[%s[]]}' % (b"[]," * 3 * MB)).status_code >= 500
        assert web.post(zap, LARGE).ok and is_alive(web.fast)
    assert len(api.finished_runs(zap, 1)) == 1


def test_a_web_server_keeps_noting_that_it_is_up(stack):
    def noted():
        return stack.sql("SELECT at FROM triggers_heartbeat WHERE id = 2")

    first = eventually(noted)
    assert eventually(lambda: noted() > first)
