"""Tells a chain, in which each write causes the next event, from a stream that looks alike.

In both, each event arrives after the write before it. So once that has gone on for long, the next
writes are held back, as a trial. A stream's events come all the same. A chain's cannot.

A Zap is paused only after four trials in a row were silent, each followed promptly by events. A
held run also ends and replies a little late, so a sender that waits for its runs is not taken for a
chain. A stream is then left alone for 300 times as long as it was held, or until its events stop or
come four times as fast. The counts start again if Redis loses them.
"""

from statistics import median
from uuid import UUID

from msgspec import Struct

from apps.runs.guards.pace import Suspicion

TRIALS = 4  # that must all fall silent, so that chance cannot pause a Zap
TRUST = 300  # times what its trial cost: how long a stream is then left alone
FEWEST_LAGS, _MOST_LAGS = 5, 19
LONGEST_LAP = 900  # seconds; a slower loop does less harm than the hold that would show it
_BURST_RUNS, _FIRST_WRITES, _CLOCK_SKEW = 16, 4, 0.05


class LoopTrial(Struct, array_like=True):
    began: float
    settled: float  # by now, whatever earlier writes caused has arrived
    until: float
    answer_time: float  # after the hold, a chain's next event comes within this
    too_soon: float = 0  # a lag that shows the next event kept to its own time
    rate: float = 0  # of events before it, if they may be a loop's and a stream's together
    settling: int = 0  # events that came while it settled
    strays: int = 0  # and after that, although nothing was written
    answers: int = 0
    backlog_at: float = 0  # when a run that came before its end was last seen

    @property
    def full_rate(self) -> float:
        return self.rate and max(self.rate, self.settling / (self.settled - self.began))

    @property
    def answers_needed(self) -> float:
        """Far more than the strays account for."""
        return 1 + (
            self.strays and 3 * self.strays * self.answer_time / (self.until - self.settled)
        )


class Chain(Struct, array_like=True, tag="chain", eq=False):
    """Generations of runs, each of which arrived after the one before began to write."""

    key: str
    writer: UUID | None = None  # the Zap that made this chain's latest record
    inherited: float = 0  # when it made it
    generation: int = 0
    lags: list[float] = []  # from a generation's first write to the next one's first arrival
    first_write: float = 0  # of the latest generation; 0 until it writes
    last_write: float = 0
    writes: int = 0  # of the latest generation
    last_arrival: float = 0
    runs: int = 0
    overlaps: bool = False  # some generation had several runs
    suspicion: Suspicion | None = None  # of laps that overlap too much to be seen
    trial: LoopTrial | None = None
    silent_trials: int = 0
    late_answers: int = 0
    trusted_until: float = 0
    trusted_lag: float = 0
    trusts_bursts: bool = False  # and so not a single file of runs that follows them

    @property
    def lag(self) -> float:
        """The longest, unless it stands so far out that it came by chance."""
        longest = sorted(self.lags)[-2:] or [0]
        return longest[-1] if longest[-1] <= 3 * longest[0] else longest[0]

    @property
    def is_bunched(self) -> bool:
        """Events that come by chance are now and then close together. Laps never are."""
        return median(self.lags) <= 4 * min(self.lags)

    @property
    def _spread(self) -> float:
        """How long a generation of several runs may go on arriving after its first write."""
        return self.lag / 4 if self.overlaps and len(self.lags) > 1 else 0

    @property
    def held_until(self) -> float:
        """Only a few writes follow a hold at first, or a loop would multiply with each trial."""
        if not (trial := self.trial):
            return 0
        if self.suspicion and not (self.silent_trials or self.suspicion.under_way):
            return trial.until
        if self.first_write and self.writes >= _FIRST_WRITES + 2 * (trial.answers_needed - 1):
            # The answer may be in line behind many runs that were held.
            wait = trial.answer_time * (3 if self.suspicion and self.silent_trials else 1)
            return 0 if trial.too_soon else max(self.first_write, trial.backlog_at) + wait
        return trial.until

    def write(self, now: float) -> None:
        self.writes = self.writes + 1 if self.first_write else 1
        self.first_write, self.last_write = self.first_write or now, now

    def arrive(self, at: float, now: float) -> None:
        """Take in a run that is about to write. Runs may come again, and out of order."""
        gap, lag, trial = at - self.last_arrival, at - self.first_write, self.trial
        self.last_arrival = max(at, self.last_arrival)
        self.runs += bool(gap)
        if trial and at < trial.until - _CLOCK_SKEW:
            self.overlaps |= bool(gap) and at <= trial.settled
            self._arrive_in_hold(trial, at, now)
        elif not self.first_write or lag <= (0 if trial else self._spread):
            self.overlaps |= bool(self.last_write and gap)
        elif trial:
            self._answer(trial, at, lag, gap)
        elif self._is_break(lag):
            self.runs = 0
            self._start_again(keep_trust=self.trusts_bursts or self.trusted_lag > 1)
        elif self.trusted_until and (at > self.trusted_until or self._has_quickened()):
            self._start_again(keep_trust=False)
        else:
            self._next_generation(lag, gap)

    def _arrive_in_hold(self, trial: LoopTrial, at: float, now: float) -> None:
        trial.backlog_at = now if self.silent_trials else 0
        if at <= trial.settled:
            trial.settling += at > trial.began
            return
        trial.strays += 1
        share = trial.strays / (trial.full_rate * (trial.until - trial.settled) or 1)
        suspicion = self.suspicion or Suspicion(0, 0)
        under_way = suspicion.under_way - trial.settling - trial.strays
        # Each stray lets more writes through, so a short hold is lengthened for even a few.
        if under_way > 0 and share > (1 / 16 if suspicion.lag < 5 else 1 / 4):
            self.trial, self.suspicion = (
                None,
                Suspicion(2 * suspicion.lag, trial.full_rate, under_way),
            )
        elif share > 1 / 4:
            self._trust(at, cost=at - trial.began)

    def _answer(self, trial: LoopTrial, at: float, lag: float, gap: float) -> None:
        if trial.too_soon <= lag <= trial.answer_time:
            trial.answers += 1
            if trial.answers >= trial.answers_needed:
                self.silent_trials += 1
                if self.suspicion and self.suspicion.under_way:
                    self.suspicion.under_way += 6 * self.writes
                self._next_generation(lag, gap)
            return
        self.trial, self.first_write = None, 0
        self.late_answers += 1  # an app may be slow once; a sender that waits always is
        if lag < trial.too_soon or self.overlaps or self.late_answers > 1 or self._is_break(lag):
            self._trust(at, cost=trial.until - trial.began)
        if self._is_break(lag):
            self.runs = 0
            self._start_again(keep_trust=self.overlaps or self.trusted_lag > 1)

    def _next_generation(self, lag: float, gap: float) -> None:
        if self.generation < FEWEST_LAGS and not self.overlaps:  # some led in by chance
            self.lags = [each for each in self.lags if each <= max(1, 4 * lag)]
        self.lags = [*self.lags[1 - _MOST_LAGS :], lag if gap > lag / 4 else max(gap, 0)]
        self.generation, self.first_write, self.trial = self.generation + 1, 0, None

    def _is_break(self, lag: float) -> bool:
        """The pause after a burst is no lag. Whether it is a lap shows in the Zap's `Pace`."""
        if self.runs > _BURST_RUNS:
            return lag > max(5 * (self.lag or self.trusted_lag), 0.1)
        return bool(self.lags) and lag > max(2, 10 * self.lag)

    def _has_quickened(self) -> bool:
        """A loop may have begun amid the stream."""
        return len(self.lags) >= FEWEST_LAGS and median(self.lags[-9:]) < self.trusted_lag / 4

    def _trust(self, at: float, *, cost: float) -> None:
        self.trial, self.suspicion, self.silent_trials, self.late_answers = None, None, 0, 0
        self.trusted_lag, self.trusts_bursts = median(self.lags or [0]), self.overlaps
        self.trusted_until = at + TRUST * max(cost, self.trusted_lag)

    def _start_again(self, *, keep_trust: bool) -> None:
        self.generation = self.silent_trials = self.late_answers = 0
        self.lags, self.first_write, self.overlaps, self.suspicion = [], 0, False, None
        self.trusted_until *= keep_trust

    def hold(self, now: float) -> LoopTrial:
        """For so long that a stream would have sent more. The first is short, as most end it."""
        if self.suspicion:
            lag, rate = self.suspicion.lag, self.suspicion.rate
            until = now + (2 + self.silent_trials) * lag
            return LoopTrial(now, now + lag, until, lag, rate=rate)
        lag, settled = self.lag, self.last_arrival
        if self.overlaps or self.trusted_lag:
            hidden_lag = min(4 * lag, 20 * median(self.lags), 1)  # of chains side by side
            settled = max(now, self.last_write + max(1.25 * lag, hidden_lag)) + 0.01
        seconds = max(0.1, 1.5 * lag)
        if self.silent_trials:
            seconds = max(2**self.silent_trials / 8, (2 + 30 / len(self.lags)) * lag)
        return LoopTrial(
            now, settled, max(now, settled) + seconds, max(0.25, 3 * lag, settled - now)
        )

    def nudge(self, now: float) -> LoopTrial | None:
        """Where lags are regular, a hold that is just longer than their jitter will do."""
        lags = sorted(self.lags[-10:])
        low, high = (lags[1], lags[-2]) if len(lags) == 10 else (lags[0], lags[-1])
        seconds = 3 * (high - low) + 0.004
        until, too_soon = now + seconds, min(lags[0], low - seconds / 2)
        trial = LoopTrial(now, until, until, max(0.25, 3 * self.lag), too_soon)
        return trial if seconds <= min(low / 2, LONGEST_LAP) else None
