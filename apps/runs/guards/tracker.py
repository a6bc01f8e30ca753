"""Finds the chains that a run belongs to, and decides when one is put on trial.

Every run belongs to its Zap's chain. Two others let a loop stand out from the Zap's other traffic:
that of its kind of event, and that of its record, which goes on to the id in an app's reply.
"""

from math import inf, log
from statistics import median
from typing import NamedTuple
from uuid import UUID
from zlib import crc32

from msgspec import Struct, field
from msgspec.structs import replace

from apps.runs.guards.chains import FEWEST_LAGS, LONGEST_LAP, TRIALS, TRUST, Chain, LoopTrial
from apps.runs.guards.pace import Pace
from zapcore.runtime.limits import Limit

GENERATIONS = Limit("ZAPCORE_LOOP_GENERATIONS", 20)
BUSY_RUNS, _BUSY_RATE = 64, 100
_SLOTS, _QUICK_LAG, _LONGEST_RECORD_LAG, _LONGEST_KIND_LAG = 16_384, 2, 120, 5
_SKIP_SECONDS, _SKIP_RUNS = 0.1, 128


class Arrival(NamedTuple):
    zap_id: UUID
    version_id: int
    at: float
    record: str | None  # the id in its trigger
    kind: int
    longest_lag: float  # events further apart than this are not worth keeping one waiting for
    is_polled: bool = False
    responds: bool = False
    is_resumed: bool = False  # and so it may have been counted
    skipped: tuple[int, float] = (0, 0)  # runs that did not ask, and when the last of them came
    is_guess: bool = False  # its `record` may be a person, unless a write made it


class LoopDecision(NamedTuple):
    hold_until: float = 0
    ask_again_in: float = inf
    linger: float = 0  # how long after its write the run must not yet reply or end
    looping_zap: UUID | None = None
    may_skip: bool = False  # the Zap's next runs need not all ask


class Sample(Struct):
    """Of a busy Zap that is not on trial, only a few runs each second ask."""

    until: float = 0
    skipped: tuple[int, float] = (0, 0)

    def skips(self, arrived: float, now: float) -> bool:
        if now < self.until and self.skipped[0] < _SKIP_RUNS:
            self.skipped = self.skipped[0] + 1, max(arrived, self.skipped[1])
            return True
        if now < self.until + _SKIP_SECONDS:  # this run asks for those that come meanwhile
            self.until = now + _SKIP_SECONDS
        return False

    def take_skipped(self) -> tuple[int, float]:
        skipped, self.skipped = self.skipped, (0, 0)
        return skipped

    def follow(self, decision: LoopDecision, now: float) -> None:
        self.until = now + _SKIP_SECONDS if decision.may_skip else 0


class ZapChain(Chain, tag="zap"):
    pace: Pace = field(default_factory=Pace)
    account_runs: int = 0  # the account's count when this chain began
    next_trials: dict[int, float] = {}  # of its records and kinds, by the magnitude of their lag
    still: tuple[float, float] = (0, 0)  # from and until when only a suspect record may write

    def keep_still_for(self, record: Chain, now: float) -> None:
        """Another table's ids may run just ahead of an import's, so that each write seems to make
        a later row. If nothing is written for two laps, the import gets past the next id.
        """
        assert record.trial
        begins, (began, ends) = record.trial.until - 2 * record.lag, self.still
        until = record.trial.until + min(record.trial.answer_time, 2)
        self.still = min(begins, began) if now < ends else begins, max(ends, until)


class AccountTrials(Struct, array_like=True, tag="trials"):
    runs: int = 0
    zap_id: UUID | None = None  # whose turn it is
    key: str = ""
    lag: float = 0
    until: float = 0


def places_for(run: Arrival, made: str | None = None) -> list[str]:
    """The entries that a question about this run may read or change."""
    keys = [f"{owner} {id_}" for id_ in (run.record, made) if id_ for owner in (run.version_id, "")]
    return ["account", run.zap_id.hex, *map(_slot, [_kind_key(run), *keys])]


def _kind_key(run: Arrival) -> str:
    return f"{run.version_id}:{run.kind}"


def _slot(key: str) -> str:
    return str(crc32(key.encode()) % _SLOTS)


class Tracker:
    """One account's chains."""

    def __init__(self, entries: dict[str, Chain | AccountTrials]) -> None:
        account = entries.setdefault("account", AccountTrials())
        assert isinstance(account, AccountTrials)
        self._entries, self._account = entries, account

    def before_write(self, run: Arrival, now: float, *, again: bool = False) -> LoopDecision:
        account, zap = self._account, self._entries.get(run.zap_id.hex)
        if not (isinstance(zap, ZapChain) and zap.key == str(run.version_id)):
            zap = self._entries[run.zap_id.hex] = ZapChain(str(run.version_id))
        kind = self._entries[_slot(_kind_key(run))] = self._chain(_kind_key(run))
        chains = [zap, self._record_chain(run), kind] if run.record else [zap, kind]
        is_only_kind = kind.last_arrival == zap.last_arrival  # then the Zap's trial is its trial
        new_to = [
            c for c in chains if not again and (run.at > c.last_arrival or not run.is_resumed)
        ]
        if run.skipped[0] and not again:
            zap.pace.count(*run.skipped)
            if zap.first_write and not zap.trial:  # or their time would pass for a pause
                zap.first_write = max(zap.first_write, run.skipped[1])
        if zap in new_to:
            account.runs += 1
            zap.pace.count(1, run.at)
        if not zap.generation and not zap.first_write:
            zap.account_runs = account.runs
        for chain in chains:
            if chain in new_to:
                chain.arrive(run.at, now)
            if chain.silent_trials >= TRIALS:
                return self._stop(run, chains, chain.writer or run.zap_id, now)
            if not (chain.trial or (chain is kind and is_only_kind and not kind.silent_trials)):
                chain.trial = self._choose_trial(run, zap, chain, now)
        tried = [(chain, chain.trial) for chain in chains if chain.trial]
        if suspect := next((c for c, _ in tried if c.writer and c.silent_trials), None):
            if (run.record or "").isdigit():
                zap.keep_still_for(suspect, now)
        elif zap.still[0] < now < zap.still[1]:
            return LoopDecision(zap.still[1])
        if (until := max(chain.held_until for chain in chains)) > now:
            if zap.overlaps and zap.silent_trials:  # too many wait for each to keep asking
                return LoopDecision(until)
            waits = (max(t.settled - now, t.answer_time / (4 if t.rate else 12)) for _, t in tried)
            return LoopDecision(until, min(waits))
        for chain in chains:
            chain.write(now)
        if tried:
            # A sender that waits for its runs falls silent too, but also while one lingers.
            silent = [t for c, t in tried if c.silent_trials and not (run.is_polled and c.writer)]
            return LoopDecision(linger=max((trial.answer_time for trial in silent), default=0))
        if account.zap_id == run.zap_id and account.key in ("", *(each.key for each in chains)):
            account.until = 0
        is_busy = zap.runs > BUSY_RUNS * (1 if zap.pace.rate > _BUSY_RATE else 8)
        is_watched = account.zap_id == run.zap_id and now < account.until
        return LoopDecision(may_skip=is_busy and not is_watched)

    def after_write(self, run: Arrival, began: float, made: str) -> None:
        """The run's chain goes on to the record that the app's reply names."""
        chain = self._record_chain(run)  # anew, as a hook can overtake the reply to its cause
        chain.arrive(run.at, began)
        chain.write(began)
        seen = self._chain(f"{run.version_id} {made}").last_arrival
        if not (chain.trial and run.at < seen < chain.trial.until):  # else it came in the hold
            self._entries[_slot(f" {made}")] = _copy(chain, f" {made}", run.zap_id)

    def _chain(self, key: str) -> Chain:
        chain = self._entries.get(_slot(key))
        return chain if isinstance(chain, Chain) and chain.key == key else Chain(key)

    def _record_chain(self, run: Arrival) -> Chain:
        """The Zap's own for this record, or the longer one that has just led to its making."""
        chain, cause = self._chain(f"{run.version_id} {run.record}"), self._chain(f" {run.record}")
        if chain.inherited < cause.first_write < run.at:
            if cause.generation >= chain.generation:
                chain = _copy(cause, chain.key, cause.writer)
            chain.inherited = cause.first_write
        elif run.at > chain.last_arrival:
            chain.writer = None
        self._entries[_slot(chain.key)] = chain
        return chain

    def _choose_trial(
        self, run: Arrival, zap: ZapChain, chain: Chain, now: float
    ) -> LoopTrial | None:
        account, is_sequel = self._account, bool(chain.silent_trials or chain.late_answers)
        is_trusted = chain.trusted_until and (chain.overlaps or not chain.trusts_bursts)
        if chain is zap and not (is_sequel or zap.suspicion):
            zap.suspicion = zap.pace.take_suspicion(run.longest_lag)
            zap.overlaps |= bool(zap.suspicion)
        if is_sequel or chain.suspicion:
            trial: LoopTrial | None = chain.hold(now)
        elif chain.first_write or is_trusted or len(chain.lags) < FEWEST_LAGS:
            return None
        else:
            trial = self._first_trial(run, zap, chain, now)
        if trial is None:
            return None
        # Zaps that a loop merely sets off fall silent too while it is held, so they take turns.
        usual = chain.suspicion.lag if chain.suspicion else median(chain.lags)
        is_taken = now < account.until and usual / 4 < account.lag < usual * 4
        if is_taken and account.zap_id != run.zap_id and not is_sequel:
            return None
        if chain is not zap and not is_sequel:  # a Zap has many, so they share its patience
            rest, size = TRUST * max(trial.until - now, chain.lag), round(log(chain.lag + 0.1, 4))
            if now < (due := zap.next_trials.get(size, 0)):
                return None
            zap.next_trials[size] = max(due, now - rest) + rest
        account.zap_id, account.lag = run.zap_id, usual
        account.key = "" if chain.writer else chain.key  # its next record will have another
        account.until, chain.first_write = trial.until + trial.answer_time, 0
        return trial

    def _first_trial(
        self, run: Arrival, zap: ZapChain, chain: Chain, now: float
    ) -> LoopTrial | None:
        lag, longest = chain.lag, run.longest_lag
        if chain.writer:  # each record has led to the next
            is_quick = lag <= max(longest, 0 if run.responds else _LONGEST_RECORD_LAG)
            due = GENERATIONS // 4 if is_quick else inf if run.responds else GENERATIONS
            return chain.hold(now) if chain.generation >= due else None
        if chain.key == _kind_key(run) or (run.is_guess and chain is not zap):
            # A person who talks with a Zap also answers each write, but not so quickly.
            is_slow = median(chain.lags) > _LONGEST_KIND_LAG and not run.is_polled
            if is_slow or zap.pace.rate > _BUSY_RATE:
                return None
        # A ring of Zaps, or a loop that multiplies, makes many runs in few laps.
        runs = self._account.runs - zap.account_runs if chain is zap and lag < _QUICK_LAG else 0
        if max(chain.generation, runs) < GENERATIONS:
            return None
        nudge = None if run.is_polled or chain.overlaps else chain.nudge(now)
        if lag > longest:
            is_lap = chain.is_bunched and lag <= LONGEST_LAP and not chain.overlaps
            return None if run.responds else nudge or (chain.hold(now) if is_lap else None)
        # Events that come on a timer ignore a nudge, so the next trial is a full one.
        return nudge if nudge and not chain.trusted_lag else chain.hold(now)

    def _stop(self, run: Arrival, chains: list[Chain], zap_id: UUID, now: float) -> LoopDecision:
        """The count starts again. Runs that are under way wait until they learn of the pause."""
        wait = LoopTrial(now, now + 0.5, now + 0.5, answer_time=0.25, too_soon=-1)
        self._entries[run.zap_id.hex] = ZapChain(chains[0].key, trial=wait)
        for chain in chains[1:]:
            self._entries[_slot(chain.key)] = Chain(chain.key, inherited=now)
        return LoopDecision(wait.until, looping_zap=zap_id)


def _copy(chain: Chain, key: str, writer: UUID | None) -> Chain:
    return replace(chain, key=key, writer=writer, trial=chain.trial and replace(chain.trial))
