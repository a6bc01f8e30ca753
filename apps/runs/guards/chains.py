"""Tells a chain, in which each write causes the next event, from a stream that looks alike.

In both, each event arrives after the write before it. So once that has gone on for long, the next
write is held back, as a trial. A stream's next event comes all the same. A chain's cannot.
"""

from itertools import pairwise
from statistics import median

from msgspec import Struct

TRIALS = 4  # that must all fall silent, so that chance cannot pause a Zap
TRUST = 300  # times what its trial cost: how long a stream is then left alone
FEWEST_LAGS = 5
_MOST_LAGS = 19
_FIRST_WRITES = 4
_CLOCK_SKEW = 0.05


class LoopTrial(Struct, array_like=True):
    began: float
    settled: float  # by now, whatever earlier writes caused has arrived
    until: float
    too_soon: float = 0  # a lag that shows the next event kept to its own time
    weight: int = 1  # how many trials it counts for


class Chain(Struct, array_like=True):
    """Generations of runs, each of which arrived after the one before began to write."""

    key: str = ""
    generation: int = 0
    lags: list[float] = []  # from a generation's first write to the next one's first arrival
    first_write: float = 0  # of the latest generation; 0 until it writes
    last_write: float = 0
    writes: int = 0  # of the latest generation
    last_arrival: float = 0
    runs: int = 0
    doubled_at: list[float] = []  # when `runs` last reached a power of two
    overlaps: bool = False  # some generation had several runs
    trial: LoopTrial | None = None
    silent_trials: int = 0
    late_answers: int = 0
    trusted_until: float = 0
    trusted_lag: float = 0

    @property
    def is_loop(self) -> bool:
        return self.silent_trials >= TRIALS

    @property
    def longest_lag(self) -> float:
        return max(self.lags, default=0)

    @property
    def answer_time(self) -> float:
        """After a write that was held, a chain's next event comes within this."""
        settling = self.trial.settled - self.trial.began if self.trial else 0
        return max(0.25, 3 * self.longest_lag, settling)

    def arrive(self, at: float) -> None:
        """Take in a run that is about to write. Runs may come again, and out of order."""
        if at == self.last_arrival:
            return None
        gap, lag, trial = at - self.last_arrival, at - self.first_write, self.trial
        self.last_arrival = max(at, self.last_arrival)
        self.runs += 1
        if self.runs >= 16 and self.runs.bit_count() == 1:
            self.doubled_at = [*self.doubled_at[-3:], at]
        if trial and trial.settled < at < trial.until - _CLOCK_SKEW:
            return self._trust(at, cost=at - trial.began)
        if not self.first_write or lag <= 0 or (self.overlaps and lag < self.longest_lag / 4):
            self.overlaps |= bool(self.last_write)
            return None
        if self.lags and lag > max(2, 10 * self.longest_lag, self.answer_time):
            self.runs, self.doubled_at = 0, []
            return self._start_again(keep_trust=self.trusted_lag > 1)
        if self.trusted_until and (at > self.trusted_until or self._has_quickened()):
            return self._start_again(keep_trust=False)
        is_late = trial is not None and lag > self.answer_time
        self.late_answers += is_late  # an app may be slow once; a sender that waits always is
        if trial and (lag < trial.too_soon or self.late_answers > 1):
            self._trust(at, cost=trial.until - trial.began)
        elif not is_late:
            self.silent_trials += trial.weight if trial else 0
            self._note_lag(lag if gap > lag / 4 else max(gap, 0))
        self.generation += 1
        self.first_write, self.trial = 0, None
        return None

    def _note_lag(self, lag: float) -> None:
        if self.overlaps and lag > self.longest_lag / 2:  # far shorter ones lay within a burst
            self.lags = [each for each in self.lags if each >= lag / 4]
        if self.generation < FEWEST_LAGS and not self.overlaps:  # far longer ones led in by chance
            self.lags = [each for each in self.lags if each <= max(1, 4 * lag)]
        self.lags = [*self.lags[1 - _MOST_LAGS :], lag]

    def _trust(self, at: float, *, cost: float) -> None:
        self.trial, self.silent_trials, self.late_answers = None, 0, 0
        self.trusted_lag = median(self.lags)
        self.trusted_until = at + TRUST * max(cost, self.trusted_lag)

    def _has_quickened(self) -> bool:
        """A loop may have begun amid the stream."""
        return len(self.lags) >= FEWEST_LAGS and median(self.lags[-9:]) < self.trusted_lag / 4

    def _start_again(self, *, keep_trust: bool) -> None:
        self.generation = self.silent_trials = self.late_answers = 0
        self.lags, self.first_write, self.overlaps, self.trial = [], 0, False, None
        if not keep_trust:
            self.trusted_until = 0

    def write(self, now: float) -> None:
        self.writes = self.writes + 1 if self.first_write else 1
        self.first_write, self.last_write = self.first_write or now, now

    def held_until(self) -> float:
        """Only a few writes follow a hold at first, or a loop would multiply with each trial."""
        if self.trial is None:
            return 0
        if self.first_write and self.writes >= _FIRST_WRITES and not self.trial.too_soon:
            return self.first_write + self.answer_time
        return self.trial.until

    def hold(self, now: float, *, may_overlap: bool = False) -> LoopTrial:
        """For so long that a stream would have sent more. The first is short, as most end it."""
        longest = self.longest_lag
        settled = self.last_arrival
        if self.overlaps or may_overlap:
            settled = max(now, self.last_write + max(1.25 * longest, min(4 * longest, 1))) + 0.01
        seconds = max(0.1, 1.5 * longest)
        if self.silent_trials:
            seconds = max(2**self.silent_trials / 8, (2 + 30 / len(self.lags)) * longest)
        return LoopTrial(now, settled, max(now, settled) + seconds)

    def hold_growth(self, now: float) -> LoopTrial | None:
        """A stream takes twice as long to double its runs each time. A loop that multiplies does
        not, and its many overlapping laps hide its lag, which is about the time of a doubling.
        """
        spans = [later - earlier for earlier, later in pairwise(self.doubled_at)]
        if len(spans) < 3 or not all(0.5 * a < b < 1.4 * a for a, b in pairwise(spans)):
            return None
        self.doubled_at = self.doubled_at[-3:]
        settled = now + 6 * max(spans)
        return LoopTrial(now, settled, settled + max(0.5, 2 * max(spans)), weight=TRIALS)

    def nudge(self, now: float) -> LoopTrial | None:
        """Where lags are regular, a hold that is just longer than their jitter will do."""
        lags = sorted(self.lags[-10:])
        low, high = (lags[1], lags[-2]) if len(lags) == 10 else (lags[0], lags[-1])
        seconds = 3 * (high - low) + 0.004
        if seconds > low / 2:
            return None
        return LoopTrial(now, now + seconds, now + seconds, min(lags[0], low - seconds / 2))
