"""The fast lane: claim a batch from the fair queue, lease it, start its runs, and repeat."""

import logging
import time
from contextlib import suppress
from uuid import uuid4

import gevent
from django.utils import timezone
from redis import RedisError

from apps.runs.dispatch import refill_queues, wait_for_dispatch
from apps.runs.health import report_worker
from apps.runs.history.partitions import create_partitions
from apps.runs.worker.claim_size import ClaimSize
from apps.runs.worker.handover import list_costly_versions
from apps.runs.worker.held_runs import SLOTS, HeldRuns
from apps.runs.worker.leases import LEASE_SECONDS, take_leases
from apps.runs.worker.preemption import preempt_after
from apps.runs.worker.progress import progress
from apps.runs.worker.turnstile import MANY_RUNS
from zapcore import fairqueue
from zapcore.errors import Unavailable
from zapcore.runtime.db import borrowed_connection

logger = logging.getLogger(__name__)

# Of CPU, with no pause. A run or poll that computes for longer goes to the heavy lane.
WORK_SECONDS = 0.005


class FastLane:
    def __init__(self) -> None:
        self.draining = False
        self._name = uuid4().hex
        self._runs = HeldRuns(lambda: self.draining)
        self._claim_size = ClaimSize()
        self._found_empty = False

    def serve(self) -> None:
        heartbeat = gevent.spawn(self._runs.keep_leases)
        reporter = gevent.spawn(self._keep_reporting)
        failing = False
        while not self.draining:
            try:
                self._take_round()
                failing = False
            except Exception as error:
                if not failing:
                    expected = isinstance(error, RedisError | Unavailable)
                    logger.error("Cannot take runs for now: %r", error, exc_info=not expected)
                failing = True
                self._runs.unreported.update(self._runs.by_account)
                gevent.sleep(0.25)
        while self._runs:
            self._wait_for_slot(1)
        gevent.killall([heartbeat, reporter])
        wait_for_dispatch()
        with suppress(RedisError):
            fairqueue.leave(self._name)

    def _take_round(self) -> None:
        cpu, runs = time.process_time(), self._runs
        was_empty, self._found_empty = self._found_empty, False
        counts = {account_id: runs.by_account[account_id] for account_id in runs.unreported}
        runs.unreported.clear()
        runs.changed.clear()
        wanted, most_of_one = self._room()
        claim = fairqueue.claim(self._name, wanted, counts, most_of_one, wait=int(was_empty))
        if was_empty:
            cpu = time.process_time()
        if claim.needs_filling:
            runs.unreported.update(runs.by_account)
            if not fairqueue.fill(lambda: refill_queues(whole=True)):
                gevent.sleep(0.05)
            return
        runs.unreported.update(claim.account_ids)  # in case some of their runs are not leased
        if claim.run_ids:
            for lease in take_leases(claim.run_ids, uuid4(), "fast", list_costly_versions()):
                runs.start(lease)
            self._claim_size.adjust(
                claim, cpu=time.process_time() - cpu, in_flight=len(runs), now=time.monotonic()
            )
        if not claim.more:
            self._found_empty = True
        elif not claim.run_ids:
            self._wait_for_slot(0.01)  # not for long, as another account's run may come

    def _room(self) -> tuple[int, int]:
        """How many runs to claim, and how many one account may then hold.

        The last fifth of the slots is only for accounts that hold fewer than half as many as are
        free. So a few accounts whose calls hang still leave room for the others.
        While runs pile up at the turnstile, the accounts that it holds back get no more.
        """
        free, reserve = SLOTS - len(self._runs), SLOTS // 5
        most = MANY_RUNS if self._runs.turnstile.is_jammed else SLOTS
        if free > reserve:
            return min(self._claim_size.runs, free - reserve), most
        half = (free + 1) // 2
        return min(self._claim_size.runs, half), min(half, most)

    def _wait_for_slot(self, seconds: float) -> None:
        self._runs.changed.wait(seconds)
        self._runs.changed.clear()

    def _keep_reporting(self) -> None:
        while True:
            now, runs = time.monotonic(), len(self._runs)
            report_worker(
                self._name,
                runs=runs,
                quiet_for=progress.quiet_for(now),
                stuck_for=progress.stuck_for(now, has_runs=runs > 0, lease_seconds=LEASE_SECONDS),
            )
            gevent.sleep(1)


_lane = FastLane()
_serving = gevent.Greenlet(_lane.serve)


def announce() -> None:
    """Begin taking runs. Call it once, when the worker is ready."""
    with borrowed_connection():
        create_partitions(now=timezone.now())
    preempt_after(WORK_SECONDS)
    _serving.start()


def drain() -> None:
    """Take no more runs, and hand each one back as soon as its calls in flight are stored."""
    _lane.draining = True


def finish() -> None:
    drain()
    if _serving:
        _serving.join()
