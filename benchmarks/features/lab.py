"""What a case works with: a stack, a stand-in for every outside API, and a stopwatch."""

import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from uuid import uuid4

import psycopg

from benchmarks.stand_in import StandIn
from tests.support.waiting import eventually

IDLE_SECONDS = 3
CASES = {}


def case(name, unit, small):
    """The function takes the lab and a number of units, times them once, and checks the result."""

    def register(function):
        CASES[name] = (function, unit, small)
        return function

    return register


class Lab(StandIn):
    def __init__(self, engine, database):
        super().__init__(engine)
        self._database = database
        self.servers, self._running = ExitStack(), {}
        before = engine.cpu_seconds()
        time.sleep(IDLE_SECONDS)
        self._idle_cpu = engine.cpu_seconds() - before

    def server(self, start):
        """What `start` gives. It runs from its first use until the lab closes."""
        if start not in self._running:
            self._running[start] = self.servers.enter_context(start())
        return self._running[start]

    def connect(self, app, fields):
        """What a step or trigger needs, to use a new connection."""
        name = uuid4().hex
        self.client.call("POST", "/connections", {"app": app, "name": name, "fields": fields})
        return {"connection": name}

    def wait_until_waiting(self, count):
        waiting = "SELECT count(*) FROM runs_run WHERE status = 'waiting'"
        eventually(lambda: self.sql(waiting) == [(count,)], timeout=300)

    def fire(self, zap, *triggers):
        """Time a run for each trigger. They go in one request, so that hooks cost little."""
        with self.timing():
            self.send(zap["hook_url"], [{"json": triggers}])

    @contextmanager
    def timing(self):
        """Until every run has ended. `cpu` leaves out what an idle stack would have spent."""
        self.received.clear()
        cpu, began = self.engine.cpu_seconds(), time.perf_counter()
        yield
        eventually(lambda: not self.sql("SELECT FROM runs_run LIMIT 1"), timeout=300)
        self.seconds = time.perf_counter() - began
        idle = {role: spent * self.seconds / IDLE_SECONDS for role, spent in self._idle_cpu.items()}
        self.cpu = self.engine.cpu_seconds() - cpu - Counter(idle)

    def endings(self, zap):
        """How many of its runs ended with each status."""
        rows = self.sql(
            "SELECT status FROM runs_finishedrun WHERE zap_id = %s", [zap["workflow_id"]]
        )
        return Counter(status for (status,) in rows)

    def sql(self, statement, parameters=None):
        cursor = self._database.execute(statement, parameters)
        return cursor.fetchall() if cursor.description is not None else []


@contextmanager
def open_lab(engine):
    url = engine.stack.home.embedded_database_url()
    with psycopg.connect(url, autocommit=True) as database, Lab(engine, database).serving() as lab:
        try:
            yield lab
        finally:
            lab.servers.close()
