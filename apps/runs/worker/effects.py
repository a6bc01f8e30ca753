"""Steps that change what zapcore itself keeps. Effect and result commit together, so each happens
exactly once. The steps that an account's runs reach at the same time share one transaction.
"""

from collections.abc import Callable
from itertools import islice
from typing import NamedTuple
from weakref import WeakValueDictionary

from gevent.lock import Semaphore

from apps.runs.actions import perform_effects
from apps.runs.actions.base import EngineCall, Result
from apps.runs.admission import StaleZap
from apps.runs.worker import leases
from apps.runs.worker.journal import Journal, save_in_transaction
from zapcore.errors import Unavailable
from zapcore.lanes import TooHeavy, current_lane
from zapcore.runtime.batching import Batcher
from zapcore.runtime.db import statement_transaction
from zapcore.runtime.logs import RunContext, current_run

_CALLS_AT_ONCE = 200
# Half of the pool: a transaction may wait for a lock, and other runs' writes must not wait for it.
_transactions = Semaphore(4)


class Effect(NamedTuple):
    call: EngineCall
    record: Callable[[Result], None]  # called while the run's own greenlet waits


class _BrokenOff(Exception):
    """TooHeavy, in a form that a Batcher passes on."""


class _Job(NamedTuple):
    journal: Journal
    effects: list[Effect]


_by_account: WeakValueDictionary[int, Batcher[_Job, int]] = WeakValueDictionary()


def commit_effects(journal: Journal, effects: list[Effect]) -> None:
    """After TooHeavy, those that were not recorded have had no effect."""
    batcher = _by_account.setdefault(
        journal.lease.account_id,
        Batcher(_commit, max_bytes=_CALLS_AT_ONCE, isolate=(Exception,)),
    )
    while effects:
        try:
            effects = effects[batcher.submit(_Job(journal, effects), len(effects)) :]
        except StaleZap:
            continue
        except _BrokenOff:
            raise TooHeavy from None


def _commit(jobs: list[_Job]) -> list[int] | list[Exception]:
    """How many of each job's effects were done. If it raises, the jobs go again one by one."""
    has_recorded = False
    counts = []
    try:
        with _transactions, statement_transaction():
            results = iter(_perform(jobs))
            if len(jobs) > 1:  # a lost lease must show while the others can still go again
                leases.lock_leased([job.journal.lease for job in jobs])
            has_recorded = True
            for job in jobs:
                counts.append(_record(job, list(islice(results, len(job.effects)))))
            save_in_transaction([job.journal for job, n in zip(jobs, counts, strict=True) if n])
    except Exception as error:
        if isinstance(error, leases.LeaseLost) and len(jobs) == 1:
            raise
        if not (has_recorded or isinstance(error, Unavailable)):
            raise
        # What they hold in memory may not be stored, so they are dropped, and later rescued.
        faults: list[Exception] = [Unavailable(f"Its step could not be stored: {error!r}")]
        faults *= len(jobs)
        if has_recorded and len(counts) < len(jobs):  # this one would only fail in the same way
            jobs[len(counts)].journal.run_state.take_unsaved()
            faults[len(counts)] = error
        return faults
    return counts


def _perform(jobs: list[_Job]) -> list[Result]:
    try:
        with current_lane.set(jobs[0].journal.lease.lane):
            return perform_effects([each.call for job in jobs for each in job.effects])
    except TooHeavy:
        raise _BrokenOff from None


def _record(job: _Job, results: list[Result]) -> int:
    token = current_run.set(RunContext(job.journal.lease.id, job.journal.lease.account_id))
    try:
        for effect, result in zip(job.effects, results, strict=False):
            effect.record(result)
    finally:
        current_run.reset(token)
    return len(results)
