"""What a case works with: a heavy account, and a stopwatch that a quiet account may watch."""

import json
import re
import subprocess
import sys
import time
from contextlib import contextmanager, nullcontext
from functools import cached_property

import requests
from aiohttp import web

from benchmarks.engine import pick
from benchmarks.stand_in import URL, StandIn, step
from tests.support.stack import Client

MB = 1024 * 1024
CASES = {}
LARGE_RUNS = set()
ENV = {
    "ZAPCORE_APP_GOOGLE_SHEETS_CLIENT_ID": "benchmark",
    "ZAPCORE_APP_GOOGLE_SHEETS_CLIENT_SECRET": "benchmark",
    "ZAPCORE_APP_GOOGLE_SHEETS_ORIGIN": URL,
}
PATIENCE_SECONDS = 180
_AFTERMATH_SECONDS = 0.5  # in which the last run goes to history
_PASSWORD = "benchmark-4711-password"


def case(name, *, large_run=False):
    """The function takes the lab, times one piece of work, and checks the result."""

    def register(function):
        CASES[name] = function
        if large_run:
            LARGE_RUNS.add(name)
        return function

    return register


def as_json(value):
    """aiohttp's options, encoded before the clock starts."""
    return typed("application/json", json.dumps(value, separators=(",", ":")).encode())


def typed(content_type, data, **headers):
    return {"data": data, "headers": {"Content-Type": content_type, **headers}}


def rows(count):
    """About 66 bytes each."""
    return [{"id": i, "name": f"Person {i}", "email": f"p{i}@example.com"} for i in range(count)]


def run_cases(engine, names, quiet_rate=0):
    """Yields each name, with the lab's figures or else why the case failed."""
    with Lab(engine, quiet_rate).serving() as lab:
        for name in names:
            if any(part in name for part in engine.options.only or [""]):
                try:
                    CASES[name](lab)
                    figures = lab.figures
                except (AssertionError, requests.RequestException) as failure:
                    figures = f"failed: {str(failure)[:300]}"
                print(name, figures, file=sys.stderr)
                yield name, figures


class Lab(StandIn):
    def __init__(self, engine, quiet_rate):
        super().__init__(engine)
        self.stack, self._quiet_rate = engine.stack, quiet_rate
        made = json.loads(self.command("create_account", "heavy", "--email=heavy@example.com"))
        self.client = Client(self.stack.url, made["account_id"], made["token"])
        self._link = re.search(r"http\S+", self.command("sign_in_link", "--account=heavy"))[0]

    @contextmanager
    def timing(self):
        self.received.clear()
        self.figures = {}
        with self._quiet_hooks() if self._quiet_rate else nullcontext():
            began = time.perf_counter()
            yield
            self.figures["own_ms"] = round(1000 * (time.perf_counter() - began))
            time.sleep(_AFTERMATH_SECONDS)

    @contextmanager
    def _quiet_hooks(self):
        command = self.engine.load_command(
            hook=self.engine.quiet_hook, n=10**6, rate=self._quiet_rate, timeout=3600, linger=0
        )
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([*command, "--while-stdin"], **pipes) as sender:
            sender.stdout.readline()
            try:
                yield
            finally:
                report = json.loads(sender.communicate()[0])
        self.figures |= pick(report, "to_a_p50_ms", "to_a_p99_ms", "to_a_p100_ms")

    def command(self, *arguments):
        return self.stack.run(*arguments).stdout

    def call(self, method, path, **options):
        reply = self.client.request(method, path, timeout=PATIENCE_SECONDS, **options)
        assert reply.ok, (path, reply.status_code, reply.text)
        return reply

    def visit(self, path):
        reply = self.browser.get(self.stack.url + path, allow_redirects=False)
        assert reply.status_code == 200, (path, reply.status_code)
        return reply.text

    @cached_property
    def browser(self):
        browser = requests.Session()
        browser.trust_env = False
        browser.get(self._link).raise_for_status()
        form = {"password": _PASSWORD, "again": _PASSWORD}
        form["csrfmiddlewaretoken"] = browser.cookies["csrftoken"]
        assert browser.post(self._link, form, allow_redirects=False).status_code == 302
        return browser

    def serve(self, body, content_type="application/json", **headers):
        """A step, `read`, that gets this reply."""
        headers["Content-Type"] = content_type
        self.routes["/reply"] = lambda *_: web.Response(body=body, headers=headers)
        return step("read", "http", "request", url=f"{URL}/reply")

    def hooks(self, requests, steps, mapping, expected, **more):
        """Time the requests' runs. Each ends by sending the mapping, which gives `expected`."""
        zap = self.zap(*steps, self.sink([mapping]), **more)
        with self.timing():
            self.send(zap["hook_url"], requests)
            self.await_calls(zap, len(expected))
        assert sorted(self.received) == [[each] for each in expected], self.received[:3]
        return zap

    def run(self, trigger, steps, mapping, expected):
        return self.hooks([as_json(trigger)], steps, mapping, [expected])

    def await_calls(self, zap, count):
        """Asks the API seldom, since that is work too."""
        for tick in range(1, 200 * PATIENCE_SECONDS):
            if len(self.received) >= count:
                return
            time.sleep(0.005)
            if tick % 400 == 0:
                path = f"/workflows/{zap['workflow_id']}/executions?status=failed&limit=1"
                for run in self.call("GET", path).json()["results"]:
                    raise AssertionError(run["error"])
        raise AssertionError(f"{len(self.received):,} of {count:,} calls came in time.")
