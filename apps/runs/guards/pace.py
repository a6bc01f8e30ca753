"""Finds how long a lap could take, when so many records loop at once that no lap can be seen.

Such a loop shows in how its runs began. If it multiplies, or feeds on a stream, they come ever
faster. If a burst started it, they go on at one burst a lap. A loop with neither sign cannot be
told from a stream without holding it, so every long stream is tried too, ever more rarely.
"""

from itertools import pairwise

from msgspec import Struct

_BREAK_SECONDS, _BLOCK_SECONDS, _BLOCK_RUNS = 900, 0.25, 8
_CHANCE_RUNS = 64  # by which a stream can get ahead of its own pace
_MARKS = 6  # from one count of runs to four times that
_BURST_LAPS, _ROUTINE_RUNS, _SHORTEST_LAG = 20, 3000, 0.25


def _runs_at(mark: int) -> float:
    return float(4 ** (1 + mark / _MARKS))


class Suspicion(Struct, array_like=True):
    lag: float
    rate: float
    under_way: int = 0  # events that the loop's earlier writes may yet cause


class Pace(Struct, array_like=True):
    """One Zap's runs, counted since they last became much more frequent."""

    began: float = 0
    latest: float = 0
    runs: int = 0
    marks: list[float] = []  # how long it took to reach each `_runs_at`
    block: tuple[int, float] = (0, 0)  # the count and time just before the latest few runs
    rate_before: float = 0
    first_pause: float = 0
    next_look: int = 0  # the mark at which to look for the two signs again
    tried_lag: float = 0
    routine_trials: int = 0
    routine_runs: int = 0  # since the last of them
    routine_at: float = 0
    ahead: float = 0  # by how many runs they are ahead of their usual pace
    most_ahead: float = 0

    def count(self, runs: int, at: float) -> None:
        if at - self.latest > _BREAK_SECONDS:
            self._start_again(at, runs=0, rate_before=0)
            self.routine_trials, self.routine_runs, self.routine_at, self.tried_lag = 0, 0, at, 0
        elif self.runs >= 4 and at - self.latest > self.latest - self.began:
            self.first_pause = self.first_pause or at - self.latest
        expected = self.runs * max(0, at - self.latest) / max(at - self.began, 1e-3)
        self.ahead = max(0, self.ahead + runs - expected)
        self.most_ahead = max(self.ahead, self.most_ahead)
        self.runs, self.latest = self.runs + runs, max(at, self.latest)
        self.routine_runs += runs
        earlier, since = self.block
        if (recent := self.runs - earlier) >= _BLOCK_RUNS:
            usual, seconds = earlier / max(since - self.began, 1e-3), self.latest - since
            is_sudden = earlier and recent > 16 * usual * max(seconds, _BLOCK_SECONDS)
            is_telling = earlier >= 4 and since - self.began < 30  # so its start is not forgotten
            if is_sudden and not is_telling and self.runs > 256 * self._burst():
                self._start_again(since, runs=recent, rate_before=usual)
            elif seconds > _BLOCK_SECONDS:
                self.block = self.runs, self.latest
        elif self.latest - since > 1 / _BLOCK_SECONDS:
            self.block = self.runs - runs, self.latest
        while self.runs >= _runs_at(len(self.marks)):
            self.marks.append(self.latest - self.began)

    def _start_again(self, at: float, *, runs: int, rate_before: float) -> None:
        self.began, self.runs, self.rate_before = at, runs, rate_before
        self.marks, self.block = [], (0, at)
        self.first_pause = self.next_look = self.ahead = self.most_ahead = 0

    @property
    def rate(self) -> float:
        """Of the last three quarters of the runs."""
        mark = max(0, len(self.marks) - 1 - _MARKS)
        seconds = self.latest - self.began - (self.marks[mark] if self.marks else 0)
        return (self.runs - _runs_at(mark)) / max(seconds, 1e-3)

    def _burst(self) -> float:
        """How many of the first runs came at three times the pace of them all."""
        gap = (self.latest - self.began) / self.runs
        early = (_runs_at(n) for n, took in enumerate(self.marks) if 3 * took < gap * _runs_at(n))
        return max(early, default=0)

    def take_suspicion(self, longest: float) -> Suspicion | None:
        """What to hold a trial for, if one is due."""
        earlier, since = self.block
        is_trickle = 8 * (self.runs - earlier) < self.rate * (self.latest - since)
        if is_trickle and self.runs > _ROUTINE_RUNS:  # which a trial would take for silence
            return None
        if self.runs >= 32 and len(self.marks) >= self.next_look:
            self.next_look = len(self.marks) + 1
            growth = self._suspect_growth(longest)
            if suspicion := growth or self._suspect_burst(longest):
                self.next_look = len(self.marks) + _MARKS
                self.tried_lag = growth.lag if growth else 0
                return suspicion
        if self.routine_runs < _ROUTINE_RUNS * 3**self.routine_trials:
            return None
        lag = min(longest, max(_SHORTEST_LAG * 2**self.routine_trials, 2 * self.tried_lag))
        if self.latest - self.routine_at < 60 * lag:
            return None
        self.routine_trials += 1
        self.routine_runs, self.routine_at = 0, self.latest
        return Suspicion(lag, self.rate) if lag * self.rate >= 4 else None

    def _suspect_growth(self, longest: float) -> Suspicion | None:
        """A stream takes four times as long each time that its count grows fourfold."""
        if len(self.marks) <= 3 * _MARKS:
            return None
        first, second, third = spans = [b - a for a, b in pairwise(self.marks[::-_MARKS][3::-1])]
        if third > 2.5 * second or max(spans) > 6 * min(spans) or self._has_leapt(max(spans)):
            return None
        lag = max(1.5 * min(spans), 2 * self.tried_lag, _SHORTEST_LAG)
        began_slowly = self.marks[-1 - 3 * _MARKS] * self.rate > self.runs / 32
        under_way = 0
        if began_slowly and min(spans) > 0.1:  # unlike a burst that stalled
            if third < 2 * first:  # it multiplies, so each lap costs more than the last
                lag, longest = max(lag, 3 * min(spans)), longest * self.runs / 128
                under_way = 6 * self.runs
            elif lag < 3:  # it may have multiplied until its app could send no faster
                under_way = 3 * self.runs
        return Suspicion(lag, self.rate, under_way) if lag <= longest else None

    def _has_leapt(self, span: float) -> bool:
        """From a slow trickle to a burst. A loop's laps are as sudden from its start."""
        steps = [b - a for a, b in zip(self.marks, self.marks[2:], strict=False)]
        first = steps[:_MARKS]
        is_sudden = 30 * min(steps[-2 * _MARKS :]) < span
        return span > 2 and is_sudden and 100 * min(first) > max(first)

    def _suspect_burst(self, longest: float) -> Suspicion | None:
        rate, burst = self.rate, self._burst()
        if burst and self.most_ahead > 1.5 * burst + _CHANCE_RUNS:  # no lap outgrows the first
            burst = self.most_ahead
        is_steady = 0.5 < rate * (self.latest - self.began) / self.runs < 1.5
        is_due = _BURST_LAPS * burst <= self.runs < 4 * _BURST_LAPS * burst
        if self.first_pause * rate < 4:  # a stream often begins with a backlog, but no pause
            longest = 1
        if is_due and is_steady and rate > 3 * self.rate_before and burst / rate <= longest:
            return Suspicion(max(2 * burst / rate, _SHORTEST_LAG), rate)
        return None
