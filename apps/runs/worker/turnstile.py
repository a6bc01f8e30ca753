"""Keeps a wave of one account's replies from holding up the other runs of its process.

A run waits for five or six turns of the event loop before its first call, and a turn handles all
that is ready. So the runs of an account that has many get only a slice of each turn between them.
"""

from collections.abc import Mapping
from time import perf_counter

from gevent.lock import Semaphore

from apps.runs.worker.leases import Lease
from zapcore.runtime.greenlets import poll_other_sockets

MANY_RUNS = 64
SLICE_SECONDS = 0.002
_LONG_LINE = 64


class Turnstile:
    def __init__(self, runs_by_account: Mapping[int, int]) -> None:
        self._runs_by_account = runs_by_account
        self._gate = Semaphore()
        self._waiting = 0
        self._slice_ends = 0.0

    @property
    def is_jammed(self) -> bool:
        """More runs of those accounts would only lengthen the line."""
        return self._waiting > _LONG_LINE

    def enter(self, lease: Lease) -> None:
        # A heavy process serves one account, so there it would only make the batches small.
        if lease.lane == "heavy" or self._runs_by_account[lease.account_id] < MANY_RUNS:
            return
        self._waiting += 1
        try:
            with self._gate:
                if perf_counter() > self._slice_ends:
                    poll_other_sockets()
                    self._slice_ends = perf_counter() + SLICE_SECONDS
        finally:
            self._waiting -= 1
