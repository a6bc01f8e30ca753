"""Each disaster strikes while runs are in their second step, others are queued, and more arrive."""

import shutil
import threading
from collections import Counter
from contextlib import suppress

import gevent
import pytest
import requests

from tests.support.stack import Stack
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

IN_FLIGHT = 20  # four fifths of the worker's slots
BEFORE, DURING = 40, 20
RESUMES_WITHIN_SECONDS = 30


@pytest.fixture(scope="module")
def fragile_stack(tmp_path_factory):
    env = {"ZAPCORE_LEASE_SECONDS": "3", "ZAPCORE_WORKER_SLOTS": "25"}
    stack = Stack(tmp_path_factory.mktemp("crashes"), env=env)
    try:
        yield stack.start("--workers=1")
    finally:
        stack.discard()
        shutil.rmtree(stack.home.path)


class Burst:
    def __init__(self, stack, api):
        self.stack, self.api, self.client = stack, api, stack.first_account()
        self.acknowledged = set()
        self._gate = threading.Event()
        urls = {
            "a": api.on("POST", "/a"),
            "b": api.on("POST", "/b", lambda _: {"opened": self._gate.wait(120)}),
            "c": api.on("POST", "/c"),
        }
        steps = [
            {
                "id": name,
                "app": "http",
                "action": "request",
                "input": {"method": "POST", "url": url, "json": {"n": "{{trigger.n}}"}},
            }
            for name, url in urls.items()
        ]
        # A process that has been idle since PostgreSQL was killed answers 503 once.
        self.zap = eventually(lambda: self.client.start_zap({"steps": steps}))

    def send(self, numbers):
        def send_one(n):
            with suppress(requests.ConnectionError):
                reply = requests.post(self.zap["hook_url"], json={"n": n}, timeout=60)
                assert reply.status_code in (200, 503), reply.text
                if reply.ok:
                    self.acknowledged.add(n)

        gevent.joinall([gevent.spawn(send_one, n) for n in numbers], raise_error=True)

    def calls(self, step):
        return Counter(call.json["n"] for call in self.api.calls_to(f"/{step}"))

    def begin(self):
        self.send(range(BEFORE))
        assert len(self.acknowledged) == BEFORE
        eventually(lambda: len(self.calls("b")) == IN_FLIGHT)
        self._first_step_committed = self.calls("a")

    def go_on(self):
        self._gate.set()
        self.send(range(BEFORE, BEFORE + DURING))
        eventually(lambda: self.calls("c"), timeout=RESUMES_WITHIN_SECONDS)

    def assert_nothing_lost_or_repeated(self):
        eventually(lambda: self.acknowledged <= self.calls("c").keys(), timeout=60)
        eventually(self.stack.is_healthy)
        eventually(lambda: self._outcomes() == {("completed", 3)})
        assert len(self.client.runs(self.zap)) == len(self.calls("c"))
        assert self._first_step_committed.items() <= self.calls("a").items()
        keys = {
            (call.path, call.json["n"], call.headers["Idempotency-Key"]) for call in self.api.calls
        }
        assert len(keys) == 3 * len(self.calls("c"))

    def _outcomes(self):
        return {(run["status"], run["tasks"]) for run in self.client.runs(self.zap)}


@pytest.fixture
def burst(fragile_stack, mock_api):
    seen = len(fragile_stack.output())
    burst = Burst(fragile_stack, mock_api)
    burst.begin()
    yield burst
    print(fragile_stack.output()[seen:])


@pytest.mark.parametrize("victim", ["worker", "redis-server", "postgres"])
def test_a_killed_process_is_restarted_and_nothing_is_lost(burst, victim):
    [process] = burst.stack.children(victim)
    process.kill()
    burst.go_on()

    burst.assert_nothing_lost_or_repeated()
    assert burst.stack.children(victim) not in ([], [process])
    if victim != "postgres":
        assert len(burst.acknowledged) == BEFORE + DURING


def test_a_flushed_redis_is_refilled(burst):
    burst.stack.redis().flushall()
    burst.go_on()

    burst.assert_nothing_lost_or_repeated()
    assert len(burst.acknowledged) == BEFORE + DURING


def test_a_worker_frozen_past_its_lease_wakes_to_no_effect(burst):
    [frozen] = burst.stack.children("worker")
    frozen.suspend()
    try:
        successor = burst.stack.spawn("worker")
        burst.go_on()
        burst.assert_nothing_lost_or_repeated()
        successor.terminate()
        assert successor.wait(60) == 0
        finished = burst.calls("c")
    finally:
        frozen.resume()

    burst.send([1000])  # only the woken worker can run it, after reading its stale replies

    burst.assert_nothing_lost_or_repeated()
    assert burst.calls("c") == finished + Counter([1000])
