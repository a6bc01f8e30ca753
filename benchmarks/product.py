"""zapcore, as `zapcore up` runs it by default."""

import os
import signal

import psutil

from benchmarks.engine import SERVERS, Engine
from tests.support.stack import Stack, heavy_lanes_of
from tests.support.waiting import eventually

OWN_ROLES = ("web", "worker", "beat")  # another checkout may run beat apart


def benchmark_steps(mock_url):
    def post(name, **fields):
        request = {"method": "POST", "url": f"{mock_url}/{name}"}
        request["json"] = {"n": "{{trigger.n}}", **fields}
        return {"id": name, "app": "http", "action": "request", "input": request}

    return [
        {"id": "large", "filter": {"field": "{{trigger.amount}}", "op": "gt", "value": 10}},
        post("a", email="{{trigger.email}}"),
        post("b", ref="{{steps.a.body.id}}"),
        post("c", ref="{{steps.b.body.id}}"),
    ]


class Zapcore(Engine):
    """Its own workloads may also use `stack` and `client`, as the tests do."""

    name = "zapcore"

    def __init__(self, folder, options, env=None, checkout=None):
        super().__init__(folder, options)
        self.stack = Stack(folder, env=env)
        if checkout:
            self.name = str(checkout)
            self.stack.command = [checkout / ".venv/bin/python", checkout / "manage.py"]

    def start(self):
        self.stack.start(*self.options.up)
        self.client = self.stack.first_account()
        zap = {"steps": benchmark_steps(self.mock_url)}
        self.hook = self.client.start_zap(zap)["hook_url"]
        self.quiet_hook = self.stack.account().start_zap(zap)["hook_url"]

    def settle(self):
        """The heavy processes that set-up called for run at a lower priority, and end when idle."""
        super().settle()

        def forks():
            parents = [process for role, process in self.roles() if role in ("web", "heavy")]
            return [each for parent in parents for each in parent.children() if each.nice() > own]

        own = os.nice(0)
        eventually(lambda: not forks(), timeout=180)

    def stop(self):
        self.stack.discard()

    def crash(self):
        for role, process in self.roles():
            if role in (*OWN_ROLES, "heavy"):
                os.killpg(process.pid, signal.SIGKILL)
        eventually(self.stack.is_healthy, timeout=120)  # `up` restarts them

    def roles(self):
        children = [(r, p) for r in (*OWN_ROLES, *SERVERS) for p in self.stack.children(r)]
        heavy = [("heavy", each) for each in heavy_lanes_of(*self.stack.children("worker"))]
        return [("up", psutil.Process(self.stack.process.pid)), *children, *heavy]
