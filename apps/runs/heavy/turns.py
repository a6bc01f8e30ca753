"""One account's turn in a heavy process: its runs and jobs, as greenlets."""

import logging
import mmap
import os
import resource
from contextlib import suppress
from functools import cache
from time import monotonic

import gevent
import gevent.pool
from redis import RedisError

from apps.connections.oauth.refresh import finish_refreshes
from apps.metrics.store import STORE_SECONDS, keep_storing_metrics, store_metrics
from apps.runs.dispatch import wait_for_dispatch
from apps.runs.health import note_heavy_progress
from apps.runs.heavy import limits
from apps.runs.heavy.sending import nudge_waiting_accounts, run_job
from apps.runs.heavy.sidecar import BEAT_SECONDS, Sidecar
from apps.runs.worker.held_runs import SLOTS, HeldRuns
from apps.runs.worker.leases import take_leases
from apps.runs.worker.preemption import preempt_after
from apps.runs.worker.progress import progress
from zapcore.errors import Unavailable
from zapcore.fairqueue import heavy
from zapcore.runtime.limits import MB

logger = logging.getLogger(__name__)

TURN_SECONDS = 2  # before it gives way, so that reading a large run again is the lesser part
LINGER_SECONDS = 1  # for more work, unless another account waits
_CLAIM = 32
_JOBS_AT_ONCE = 100

_draining = mmap.mmap(-1, 1)  # shared by the parent and all that it forks


def drain() -> None:
    """In the parent: have every turn end at its next step boundary."""
    _draining[0] = 1


@cache
def prepare_process() -> Sidecar:
    """Before the first task of a process that has just been forked."""
    sidecar = Sidecar()
    os.nice(limits.NICENESS)
    _, hard = resource.getrlimit(resource.RLIMIT_DATA)
    with suppress(ValueError):  # the operator has set a lower one
        resource.setrlimit(resource.RLIMIT_DATA, (limits.MEMORY_MB * MB, hard))
    keep_storing_metrics()
    preempt_after(limits.CPU_SECONDS)
    return sidecar


class AccountTurn:
    def __init__(self, account_id: int, sidecar: Sidecar) -> None:
        self._account_id = account_id
        self._sidecar = sidecar
        self._runs = HeldRuns(self._must_give_way)
        self._jobs = gevent.pool.Group()
        self._began = self._busy_at = monotonic()
        self._has_turn, self._others_wait = True, False

    def serve(self) -> None:
        """Returns once nothing is in flight, and the account has no more work or must give way."""
        self._sidecar.beat(self._account_id, 0)
        chores = (self._runs.keep_leases, self._keep_beating, self._keep_reporting, self._listen)
        helpers = [gevent.spawn(chore) for chore in chores]
        try:
            while self._take_round():
                pass
        finally:
            gevent.killall(helpers)
            self._sidecar.beat(0, 0)
        with suppress(RedisError):
            heavy.end_turn(self._account_id, self._sidecar.process_name)
        nudge_waiting_accounts([self._account_id])
        # The loop stands still between tasks, so nothing may be left to it.
        wait_for_dispatch()
        finish_refreshes()
        store_metrics()
        self._report()

    def _take_round(self) -> bool:
        self._runs.changed.clear()
        try:
            found_work = self._start_more()
        except (RedisError, Unavailable) as error:
            logger.info("Cannot take heavy work for now: %r", error)
            found_work = False
        if found_work or self._runs or self._jobs:
            self._busy_at = monotonic()
        elif self._others_wait or _draining[0] or monotonic() > self._busy_at + LINGER_SECONDS:
            return False
        if not found_work:
            self._runs.changed.wait(BEAT_SECONDS)
        return True

    def _start_more(self) -> bool:
        is_open = not self._must_give_way()
        work = heavy.claim(
            self._account_id,
            self._sidecar.process_name,
            running=len(self._runs),
            runs=is_open * min(_CLAIM, SLOTS - len(self._runs)),
            jobs=is_open * min(_CLAIM, _JOBS_AT_ONCE - len(self._jobs)),
        )
        self._has_turn, self._others_wait = work.has_turn, work.others_wait
        for job in work.jobs:
            self._jobs.spawn(run_job, job).rawlink(lambda _: self._runs.changed.set())
        if work.run_ids:
            for lease in take_leases(work.run_ids, self._sidecar.new_token(), "heavy"):
                self._runs.start(lease)
        return bool(work.run_ids or work.jobs)

    def _must_give_way(self) -> bool:
        """It keeps the turn while calls are in flight, or slow ones could take every process."""
        is_over = self._others_wait and monotonic() > self._began + TURN_SECONDS
        return is_over or not self._has_turn or bool(_draining[0])

    def _listen(self) -> None:
        while True:
            try:
                heavy.wait_for_push(self._account_id, 1)
            except RedisError:
                gevent.sleep(BEAT_SECONDS)
            self._runs.changed.set()

    def _keep_beating(self) -> None:
        while True:
            self._sidecar.beat(self._account_id, len(self._runs))
            gevent.sleep(BEAT_SECONDS)

    def _keep_reporting(self) -> None:
        while True:
            gevent.sleep(STORE_SECONDS)
            self._report()

    def _report(self) -> None:
        if progress.quiet_for(monotonic()) < 2 * STORE_SECONDS:
            note_heavy_progress()
