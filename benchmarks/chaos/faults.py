"""What goes wrong. Each fault is a context manager that mends it on leaving."""

import signal
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import psutil
import psycopg

from tests.support.network import dropping_packets
from tests.support.stack import heavy_lanes_of
from tests.support.waiting import eventually

OPEN_TRANSACTIONS = """
    SELECT FROM pg_stat_activity
    WHERE application_name = %s AND state = 'idle in transaction' AND backend_xid IS NOT NULL
"""
CATCHING_SECONDS = 4


@dataclass
class Fault:
    kind: str
    victim: Any
    strike: Any
    has_spare: bool  # then it lasts until the others have done the victim's work


@dataclass
class Blow:
    """One fault, as it happened."""

    kind: str
    victim: str
    pid: int
    began: float
    note: str | None = None
    mended: float = 0
    recovered: float = 0


class HeavyLanes:
    """Those of all the workers, since any may have the account's turn."""

    name = "heavy lanes"

    def __init__(self, workers):
        self._workers = workers
        self.process = None  # a parent that was last struck

    def _parents(self):
        workers = [psutil.Process(worker.process.pid) for worker in self._workers]
        return eventually(lambda: heavy_lanes_of(*workers))

    def send(self, number, *, only_forks=False):
        for parent in self._parents():
            self.process = parent
            for process in parent.children() if only_forks else [parent, *parent.children(True)]:
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(number)


@contextmanager
def killed_and_restarted(lanes, *, only_forks=False):
    """Their workers, or their parents, replace them."""
    lanes.send(signal.SIGKILL, only_forks=only_forks)
    yield "(their forks)" if only_forks else None


@contextmanager
def killed(service):
    service.kill()
    yield
    service.start().wait_until_ready()


@contextmanager
def drained(service):
    service.process.terminate()
    yield
    assert service.process.wait(60) == 0
    service.start().wait_until_ready()


@contextmanager
def frozen(service):
    service.send(signal.SIGSTOP)
    yield
    service.send(signal.SIGCONT)


@contextmanager
def frozen_holding_locks(cluster, worker):
    deadline = time.time() + CATCHING_SECONDS
    with psycopg.connect(cluster.database_url(), autocommit=True) as database:
        while True:
            worker.process.send_signal(signal.SIGSTOP)
            caught = database.execute(OPEN_TRANSACTIONS, [worker.name]).rowcount
            if caught or time.time() > deadline:
                break
            worker.process.send_signal(signal.SIGCONT)
            time.sleep(0.003)
    yield "in an open transaction" if caught else None
    worker.process.send_signal(signal.SIGCONT)


@contextmanager
def cut(cluster, worker):
    """It can still call apps. Redis forgets its connections, which leaves them half open."""
    with dropping_packets(worker.address):
        cluster.forget_redis_clients(worker.address)
        yield
    worker.wait_until_ready()


def plan_round(chance, cluster, webs, workers, beat, heavy, *, with_cut):
    """Every kind of fault once, in a random order.

    The workers take turns, so each that was struck must later carry all the work alone.
    """
    strikes = {"kill": killed, "freeze": frozen}
    shared = (beat, cluster.redis, cluster.postgres)
    faults = [Fault(kind, each, strikes[kind], False) for kind in strikes for each in shared]
    faults += [Fault(kind, chance.choice(webs), strikes[kind], True) for kind in strikes]
    faults += [
        Fault("kill", heavy, killed_and_restarted, False),
        Fault("kill", heavy, partial(killed_and_restarted, only_forks=True), False),
        Fault("freeze", heavy, frozen, False),
    ]
    of_workers = {"kill": killed, "freeze": partial(frozen_holding_locks, cluster)}
    if with_cut:
        of_workers["cut"] = partial(cut, cluster)
    faults += [Fault(kind, None, strike, True) for kind, strike in of_workers.items()]
    chance.shuffle(faults)
    for fault in [*faults, Fault("drain", None, drained, True)]:
        fault.victim = fault.victim or next(workers)
        yield fault
