"""A real `zapcore up`, driven from outside as a user would."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import psutil
import psycopg
import requests
from redis import Redis

from tests.support.waiting import eventually
from zapcore.launcher.home import Home
from zapcore.launcher.processes import Program

ROOT = Path(__file__).parents[2]
FINISHED = ("completed", "filtered", "failed", "cancelled")


class Client(requests.Session):
    """One account's API client. A path is taken as relative to /api/v1."""

    def __init__(self, url, account_id, token):
        super().__init__()
        self.url, self.account_id, self.token = url, account_id, token
        self.trust_env = False
        self.headers["Authorization"] = f"Bearer {token}"

    def request(self, method, url, **options):
        if url.startswith("/"):
            url = f"{self.url}/api/v1{url}"
        return super().request(method, url, **{"timeout": 60, **options})

    def call(self, method, path, body=None):
        """The JSON of a call that must succeed."""
        reply = self.request(method, path, json=body)
        assert reply.ok, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json() if reply.content else None

    def start_zap(self, definition):
        """Create a Zap and turn it on. The answer has `workflow_id` and `hook_url`."""
        defaults = {"name": "Test", "trigger": {"app": "webhook", "event": "catch"}}
        zap = self.call("POST", "/workflows", defaults | definition)
        return self.call("POST", f"/workflows/{zap['workflow_id']}/on")

    def runs(self, zap):
        """All of a Zap's runs, newest first."""
        found, page = [], f"/workflows/{zap['workflow_id']}/executions?limit=200"
        while page:
            listed = self.call("GET", page)
            found += listed["results"]
            page = listed["next"]
        return found

    def finished_runs(self, zap, count=1, timeout=60):
        """Wait until the Zap has `count` runs, all finished, and return them newest first."""

        def finished():
            runs = self.runs(zap)
            assert len(runs) == count, runs[:3]
            assert not [run for run in runs if run["status"] not in FINISHED][:3]
            return runs

        return eventually(finished, timeout=timeout)

    def run_detail(self, run):
        return self.call("GET", f"/executions/{run['execution_id']}")


class Stack:
    def __init__(self, folder, *, env=None, command=(sys.executable, ROOT / "manage.py")):
        self.home = Home(folder / "home")
        self.command = list(command)
        self.env = {
            **os.environ,
            "ZAPCORE_HOME": str(self.home.path),
            "ZAPCORE_EGRESS_ALLOW": "127.0.0.0/8",
            **(env or {}),
        }
        self.port = 0
        self._folder = folder
        self._log = folder / "stack.log"
        self._log.touch()
        self._started = []

    def start(self, *arguments):
        """Run `up` until it is ready. A second start keeps the data and the port."""
        offset = len(self.output())
        self.process = self.spawn("up", f"--port={self.port}", *arguments)

        def ready():
            if self.process.poll() is not None:
                raise RuntimeError(f"zapcore up exited:\n{self.output()}")
            return re.search(r"is ready at (http://\S+:(\d+))", self.output()[offset:])

        found = eventually(ready, timeout=180)
        self.url, self.port = found[1], int(found[2])
        return self

    def spawn(self, *arguments):
        """Start another process on this stack, such as `spawn("worker")`."""
        program = Program(arguments[0], [*self.command, *arguments], self.env, self._folder)
        with self._log.open("ab") as log:
            self._started.append(program.start(log, log))
        return self._started[-1]

    def run(self, *arguments, check=True, input=None):
        """Run a command to its end, and return the CompletedProcess."""
        done = subprocess.run(
            [*self.command, *map(str, arguments)],
            env=self.env,
            cwd=self._folder,
            input=input,
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def account(self, plan=None):
        options = ["--plan", plan] if plan else []
        made = json.loads(self.run("create_account", uuid4().hex, *options).stdout)
        return Client(self.url, made["account_id"], made["token"])

    def first_account(self):
        """The account that the first start made. It costs no command."""
        return Client(self.url, 1, re.search(r"Bearer ([^\s']+)", self.output())[1])

    def output(self):
        return self._log.read_text(errors="replace")

    def is_healthy(self):
        try:
            return requests.get(f"{self.url}/healthz", timeout=10).ok
        except requests.RequestException:
            return False

    def children(self, name):
        """The psutil processes of "web", "worker", "postgres" or "redis-server"."""
        found = []
        for child in psutil.Process(self.process.pid).children():
            with suppress(psutil.NoSuchProcess):
                if name == child.name() or name in child.cmdline():
                    found.append(child)
        return found

    def heavy_lane(self):
        """The psutil process that forks the heavy ones, once work has started it."""
        return eventually(lambda: heavy_lanes_of(*self.children("worker")))[0]

    def redis(self):
        return Redis.from_url(self.home.embedded_redis_url())

    def sql(self, statement, parameters=None):
        with psycopg.connect(self.home.embedded_database_url(), autocommit=True) as connection:
            cursor = connection.execute(statement, parameters)
            return [] if cursor.description is None else cursor.fetchall()

    def stop(self):
        """Stop everything cleanly, `up` last."""
        while self._started:
            process = self._started.pop()
            process.send_signal(signal.SIGCONT)
            process.terminate()
            process.wait(120)

    def discard(self):
        """End everything at once."""
        doomed = []
        for process in self._started:
            if process.poll() is None:
                parent = psutil.Process(process.pid)
                doomed += [parent, *parent.children(recursive=True)]
        for process in doomed:
            with suppress(psutil.NoSuchProcess):
                # SIGKILL would leave PostgreSQL's shared memory behind.
                is_postgres = process.name() == "postgres"
                process.send_signal(signal.SIGQUIT if is_postgres else signal.SIGKILL)
        while self._started:
            self._started.pop().wait()
        eventually(lambda: not any(map(is_alive, doomed)))


def heavy_lanes_of(*workers):
    found = []
    for worker in workers:
        with suppress(psutil.NoSuchProcess):
            found += [child for child in worker.children() if "heavy" in child.cmdline()]
    return found


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
