"""A worker's turn at the fair queue: claim a batch, lease it, start its runs, and repeat."""

import logging
import time
from collections import Counter
from contextlib import suppress
from uuid import uuid4

import gevent
from django.utils import timezone
from gevent.event import Event
from redis import RedisError

from apps.runs.dispatch import refill_queues, wait_for_dispatch
from apps.runs.health import report_worker
from apps.runs.history.partitions import create_partitions
from apps.runs.worker import quarantine
from apps.runs.worker.execution import execute
from apps.runs.worker.journal import Journal
from apps.runs.worker.leases import LEASE_SECONDS, Lease, renew_leases, take_leases
from apps.runs.worker.progress import progress
from zapcore import fairqueue
from zapcore.errors import Unavailable
from zapcore.runtime import metrics
from zapcore.runtime.db import borrowed_connection
from zapcore.runtime.limits import Limit

logger = logging.getLogger(__name__)

SLOTS = Limit("ZAPCORE_WORKER_SLOTS", 2500)

# Runs that we claim but cannot start promptly would form a second queue, and an unfair one. So a
# claim shrinks when a round takes more CPU than this. A newcomer waits for a few rounds.
ROUND_CPU_SECONDS = 0.02
# With more runs in flight their replies come in waves, so rounds are halved to leave room for one.
CROWD = 500
SMALLEST_CLAIM, LARGEST_CLAIM = 2, 128


class Turn:
    def __init__(self) -> None:
        self.draining = False
        self._name = uuid4().hex
        self._leases: dict[int, Lease] = {}
        self._running: Counter[int] = Counter()
        self._changed: set[int] = set()  # accounts whose count Redis has not heard
        self._slot_freed = Event()
        self._claim_size = LARGEST_CLAIM // 4

    def serve(self) -> None:
        heartbeat = gevent.spawn(self._keep_leases)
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
                self._changed.update(self._running)
                gevent.sleep(0.25)
        while self._leases:
            self._wait_for_slot(1)
        gevent.killall([heartbeat, reporter])
        wait_for_dispatch()
        with suppress(RedisError):
            fairqueue.leave(self._name)

    def _take_round(self) -> None:
        cpu = time.process_time()
        counts = {account_id: self._running[account_id] for account_id in self._changed}
        self._changed.clear()
        self._slot_freed.clear()
        wanted, most_of_one = self._room()
        claim = fairqueue.claim(self._name, wanted, counts, most_of_one)
        if claim.needs_filling:
            self._changed.update(self._running)
            if not fairqueue.fill(lambda: refill_queues(whole=True)):
                gevent.sleep(0.05)
            return
        self._changed.update(claim.account_ids)  # in case some of their runs cannot be leased
        if claim.run_ids:
            for lease in take_leases(claim.run_ids, uuid4()):
                self._start(lease)
            self._pace(time.process_time() - cpu, was_full=len(claim.run_ids) == wanted)
        if not claim.more:
            fairqueue.wait_for_push(1)
        elif not claim.run_ids:
            self._wait_for_slot(0.01)  # not for long, as another account's run may come

    def _room(self) -> tuple[int, int]:
        """How many runs to claim, and how many one account may then hold.

        The last fifth of the slots is only for accounts that hold fewer than half as many as are
        free. So a few accounts whose calls hang still leave room for the others.
        """
        free, reserve = SLOTS - len(self._leases), SLOTS // 5
        if free > reserve:
            return min(self._claim_size, free - reserve), SLOTS
        half = (free + 1) // 2
        return min(self._claim_size, half), half

    def _pace(self, cpu: float, *, was_full: bool) -> None:
        allowed = ROUND_CPU_SECONDS / (2 if len(self._leases) > CROWD else 1)
        if cpu > allowed:
            self._claim_size = max(SMALLEST_CLAIM, self._claim_size * 3 // 4)
        elif was_full:
            self._claim_size = min(LARGEST_CLAIM, self._claim_size + 4)

    def _wait_for_slot(self, seconds: float) -> None:
        self._slot_freed.wait(seconds)
        self._slot_freed.clear()

    def _start(self, lease: Lease) -> None:
        metrics.count_lease(lease.account_id, lease.queued_for)
        progress.note_lease(time.monotonic())
        self._leases[id(lease)] = lease
        self._running[lease.account_id] += 1
        gevent.spawn_raw(self._run, lease)

    def _run(self, lease: Lease) -> None:
        try:
            if lease.rescues >= quarantine.SUSPECT_AFTER_RESCUES:
                quarantine.try_apart(lease)
                progress.note_write(time.monotonic())
            else:
                execute(lease, self._is_draining)
        finally:
            del self._leases[id(lease)]
            self._running[lease.account_id] -= 1
            if not self._running[lease.account_id]:
                del self._running[lease.account_id]
            self._changed.add(lease.account_id)
            self._slot_freed.set()

    def _is_draining(self, _: Journal) -> bool:
        return self.draining

    def _keep_reporting(self) -> None:
        while True:
            now, runs = time.monotonic(), len(self._leases)
            report_worker(
                self._name,
                runs=runs,
                quiet_for=progress.quiet_for(now),
                stuck_for=progress.stuck_for(now, has_runs=runs > 0, lease_seconds=LEASE_SECONDS),
            )
            gevent.sleep(1)

    def _keep_leases(self) -> None:
        while True:
            gevent.sleep(min(LEASE_SECONDS / 5, 3))
            self._changed.update(self._running)
            soon = time.monotonic() + LEASE_SECONDS * 0.75
            if ageing := [lease for lease in self._leases.values() if lease.valid_until < soon]:
                try:
                    renew_leases(ageing)
                except Exception as error:
                    logger.warning("Cannot renew leases for now: %r", error)


_turn = Turn()
_serving = gevent.Greenlet(_turn.serve)


def announce() -> None:
    """Begin taking runs. Call it once, when the worker is ready."""
    with borrowed_connection():
        create_partitions(now=timezone.now())
    _serving.start()


def drain() -> None:
    """Take no more runs, and hand each one back as soon as its calls in flight are stored."""
    _turn.draining = True


def finish() -> None:
    drain()
    if _serving:
        _serving.join()
