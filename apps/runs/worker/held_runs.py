"""The runs that a process has leased. Each is a greenlet, and one more renews their leases."""

import logging
import time
from collections import Counter
from collections.abc import Callable
from functools import partial

import gevent
from gevent.event import Event

from apps.runs.worker.execution import execute
from apps.runs.worker.leases import HELD_SECONDS, LEASE_SECONDS, Lease, renew_leases
from apps.runs.worker.progress import progress
from apps.runs.worker.turnstile import Turnstile
from zapcore.runtime import metrics
from zapcore.runtime.greenlets import spawn_reused
from zapcore.runtime.limits import Limit

logger = logging.getLogger(__name__)

SLOTS = Limit("ZAPCORE_WORKER_SLOTS", 2500)


class HeldRuns:
    def __init__(self, should_stop: Callable[[], bool]) -> None:
        self.by_account: Counter[int] = Counter()
        self.turnstile = Turnstile(self.by_account)
        self.unreported: set[int] = set()  # accounts whose count Redis has not heard
        self.changed = Event()  # set when a run leaves
        self._should_stop = should_stop
        self._leases: dict[int, Lease] = {}

    def __len__(self) -> int:
        return len(self._leases)

    def start(self, lease: Lease) -> None:
        metrics.count_lease(lease.account_id, lease.queued_for)
        progress.note_lease(time.monotonic())
        self._leases[id(lease)] = lease
        self.by_account[lease.account_id] += 1
        spawn_reused(partial(self._run, lease))

    def _run(self, lease: Lease) -> None:
        try:
            execute(lease, self._should_stop, partial(self.turnstile.enter, lease))
        finally:
            del self._leases[id(lease)]
            self.by_account[lease.account_id] -= 1
            if not self.by_account[lease.account_id]:
                del self.by_account[lease.account_id]
            self.unreported.add(lease.account_id)
            self.changed.set()

    def keep_leases(self) -> None:
        while True:
            gevent.sleep(min(LEASE_SECONDS / 5, 3))
            self.unreported.update(self.by_account)
            soon = time.monotonic() + HELD_SECONDS * 0.75
            if ageing := [lease for lease in self._leases.values() if lease.valid_until < soon]:
                try:
                    renew_leases(ageing)
                except Exception as error:
                    logger.warning("Cannot renew leases for now: %r", error)
