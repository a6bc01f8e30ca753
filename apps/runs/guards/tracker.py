"""Finds the chains that a run belongs to, and decides when one is put on trial.

Every run belongs to its Zap's chain, which needs no ids. One whose trigger has an id belongs to
that record's chain too, which goes on to the id in an app's reply, and so stands out from traffic.
"""

from copy import copy
from math import inf
from statistics import median
from typing import NamedTuple
from uuid import UUID
from zlib import crc32

from msgspec import Struct

from apps.runs.guards.chains import FEWEST_LAGS, TRUST, Chain, LoopTrial
from zapcore.runtime.limits import Limit

GENERATIONS = Limit("ZAPCORE_LOOP_GENERATIONS", 20)
ACCOUNT = "account"
_RECORD_SLOTS = 16_384
_QUICK_LAG = 2
_LONGEST_RECORD_LAG = 120
_BUSY_RUNS = 600


class Run(NamedTuple):
    zap_id: UUID
    version_id: int
    arrived: float
    record: str | None  # the id in its trigger
    longest_lag: float  # events further apart than this are not worth keeping one waiting for
    is_polled: bool = False
    responds: bool = False


class Verdict(NamedTuple):
    hold_until: float = 0
    ask_again_in: float = inf
    linger: float = 0  # how long after its write the run must not yet reply or end
    looping_zap: UUID | None = None
    skip_before: float = 0  # runs that arrived before this need not all ask


class ZapChain(Chain, tag="zap"):
    account_runs: int = 0  # the account's count when this chain began
    was_tried: bool = False
    record_trial_ends: float = 0
    next_record_trial: float = 0
    stopped_until: float = 0


class RecordChain(Chain, tag="record"):
    writer: UUID | None = None  # the Zap that made this record, from the chain's last
    inherited: float = 0


class Account(Struct, array_like=True, tag="account"):
    runs: int = 0
    tried_zap: UUID | None = None
    tried_lag: float = 0
    tried_until: float = 0


Entry = ZapChain | RecordChain | Account


def places_for(run: Run, made: str | None = None) -> list[str]:
    """The entries that a question about this run may read or change."""
    keys = [key for record in (run.record, made) if record for key in _keys(run, record)]
    return [ACCOUNT, run.zap_id.hex, *map(_slot, keys)]


def _keys(run: Run, record: str) -> tuple[str, str]:
    """Of the Zap's own chain for a record, and of the one that led to its making."""
    return f"{run.version_id} {record}", f"made {record}"


def _slot(key: str) -> str:
    return str(crc32(key.encode()) % _RECORD_SLOTS)


def _linger(run: Run, chain: Chain) -> float:
    """A sender that waits for its runs falls silent in a trial too, but also while one lingers.

    A list that keeps showing the very record that was just made is no such sender.
    """
    lists_its_own = run.is_polled and isinstance(chain, RecordChain) and chain.writer
    return chain.answer_time if chain.silent_trials and not lists_its_own else 0


class Tracker:
    """One account's chains."""

    def __init__(self, entries: dict[str, Entry]) -> None:
        self._entries = entries
        account = entries.setdefault(ACCOUNT, Account())
        assert isinstance(account, Account)
        self._account = account

    def before_write(self, run: Run, now: float, *, again: bool = False) -> Verdict:
        zap = self._zap_chain(run)
        chains: list[Chain] = [zap, self._record_chain(run)] if run.record else [zap]
        if not again:
            self._account.runs += 1
            for chain in chains:
                chain.arrive(run.arrived)
            if not zap.generation and not zap.first_write:
                zap.account_runs = self._account.runs
        if loop := next((chain for chain in chains if chain.is_loop), None):
            return self._stop(run, loop, now)
        if now < zap.stopped_until:
            return Verdict(hold_until=zap.stopped_until)
        for chain in chains:
            if not (chain.first_write or chain.trial):
                chain.trial = self._choose_trial(run, zap, chain, now)
        tried = [chain for chain in chains if chain.trial]
        if (until := max(chain.held_until() for chain in chains)) > now:
            often = min(chain.answer_time for chain in tried) / 12
            return Verdict(hold_until=until, ask_again_in=often)
        for chain in chains:
            chain.write(now)
        if tried:
            return Verdict(linger=max(_linger(run, chain) for chain in tried))
        if self._account.tried_zap == run.zap_id and not any(c.silent_trials for c in chains):
            self._account.tried_until = 0
        if now < zap.record_trial_ends or zap.runs < _BUSY_RUNS:
            return Verdict()
        return Verdict(skip_before=inf if zap.trusted_until else zap.first_write)

    def after_write(self, run: Run, began: float, made: str) -> None:
        """The run's chain goes on to the record that the app's reply names."""
        chain = self._record_chain(run)  # anew, as a hook can overtake the reply to its cause
        chain.arrive(run.arrived)
        chain.write(began)
        own, key = _keys(run, made)
        seen = self._find(own)
        if chain.trial and seen and run.arrived < seen.last_arrival < chain.trial.until:
            return  # its event came while the write was held
        heir = self._entries[_slot(key)] = copy(chain)
        heir.key, heir.writer = key, run.zap_id

    def _zap_chain(self, run: Run) -> ZapChain:
        chain = self._entries.get(run.zap_id.hex)
        if not isinstance(chain, ZapChain) or chain.key != str(run.version_id):
            chain = self._entries[run.zap_id.hex] = ZapChain(str(run.version_id))
        return chain

    def _record_chain(self, run: Run) -> RecordChain:
        own, made = _keys(run, str(run.record))
        chain, cause = self._find(own) or RecordChain(own), self._find(made)
        if cause and chain.inherited < cause.first_write < run.arrived:
            if cause.generation >= chain.generation:
                chain = copy(cause)
            chain.key, chain.inherited = own, cause.first_write
        elif run.arrived > chain.last_arrival:
            chain.writer = None
        self._entries[_slot(own)] = chain
        return chain

    def _find(self, key: str) -> RecordChain | None:
        chain = self._entries.get(_slot(key))
        return chain if isinstance(chain, RecordChain) and chain.key == key else None

    def _choose_trial(self, run: Run, zap: ZapChain, chain: Chain, now: float) -> LoopTrial | None:
        account, lag = self._account, chain.longest_lag
        if len(chain.lags) < FEWEST_LAGS:
            return None
        is_sequel = bool(chain.silent_trials or chain.late_answers)
        trial = chain.hold_growth(now) if chain is zap and lag <= run.longest_lag else None
        if not (trial or chain.trusted_until):
            trial = chain.hold(now) if is_sequel else self._first_trial(run, zap, chain, now)
        # Zaps that a loop merely sets off fall silent too while it is held, so they take turns.
        usual = median(chain.lags)
        is_taken = now < account.tried_until and usual / 4 < account.tried_lag < usual * 4
        if trial is None or (is_taken and account.tried_zap != run.zap_id and not is_sequel):
            return None
        account.tried_zap, account.tried_lag = run.zap_id, usual
        account.tried_until = trial.until + chain.answer_time
        if chain is zap:
            zap.was_tried = True
        else:
            zap.record_trial_ends = trial.until
            zap.next_record_trial = now + TRUST * max(trial.until - now, lag)
        return trial

    def _first_trial(self, run: Run, zap: ZapChain, chain: Chain, now: float) -> LoopTrial | None:
        lag = chain.longest_lag
        if chain is not zap and now < zap.next_record_trial:
            return None
        if isinstance(chain, RecordChain) and chain.writer:  # each record has led to the next
            longest = run.longest_lag if run.responds else max(run.longest_lag, _LONGEST_RECORD_LAG)
            is_due = chain.generation >= GENERATIONS // 4 and lag <= longest
            return chain.hold(now) if is_due else None
        # A ring of Zaps, or a loop that multiplies, makes many runs in few laps.
        runs = self._account.runs - zap.account_runs if chain is zap and lag < _QUICK_LAG else 0
        if max(chain.generation, runs) < GENERATIONS:
            return None
        # Events that come on a timer ignore a nudge, so the next trial is a full one.
        nudge = None if run.is_polled else chain.nudge(now)
        if lag > run.longest_lag:
            return None if run.responds else nudge
        if zap.was_tried and chain is zap:
            return chain.hold(now, may_overlap=not nudge)
        return nudge or chain.hold(now)

    def _stop(self, run: Run, loop: Chain, now: float) -> Verdict:
        """The count starts again. Runs that are under way wait until they learn of the pause."""
        writer = loop.writer if isinstance(loop, RecordChain) else None
        self._entries[run.zap_id.hex] = ZapChain(str(run.version_id), stopped_until=now + 0.5)
        if run.record:
            own, _ = _keys(run, run.record)
            self._entries[_slot(own)] = RecordChain(own, inherited=now)
        return Verdict(hold_until=now + 0.5, looping_zap=writer or run.zap_id)
