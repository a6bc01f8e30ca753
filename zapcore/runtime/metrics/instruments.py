"""Counters and histograms that hold only what this process has not stored yet.

prometheus-client's own are shared through files on one host, and take a lock for each event.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product

Labels = tuple[str, ...]
Series = tuple[str, ...]  # a metric's name, then its labels' values, then a bucket's bound or SUM

SUM = "sum"
SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)
BOUNDS = (*map(str, map(float, SECONDS)), "+Inf")


class Counter:
    """Count with `counter.pending[labels] += 1`. `labels` lists each label's values."""

    def __init__(self, name: str, meaning: str, **labels: Sequence[str]) -> None:
        self.name, self.meaning, self.labels = name, meaning, labels
        self.pending: defaultdict[Labels, int] = defaultdict(int)

    def expected(self) -> Iterable[Labels]:
        """Served as 0 from the start, or Prometheus would miss their first rise."""
        return product(*self.labels.values())

    def take(self) -> Iterator[tuple[Series, float]]:
        taken, self.pending = self.pending, defaultdict(int)
        return (((self.name, *labels), count) for labels, count in taken.items())


class Histogram:
    """Seconds, in the buckets of SECONDS."""

    def __init__(self, name: str, meaning: str) -> None:
        self.name, self.meaning = name, meaning
        self._counts = [0] * len(BOUNDS)
        self._sum = 0.0

    def observe(self, seconds: float) -> int:
        """Returns the index of the bucket."""
        bucket = bisect_left(SECONDS, seconds)
        self._counts[bucket] += 1
        self._sum += seconds
        return bucket

    def take(self) -> Iterator[tuple[Series, float]]:
        taken = {**dict(zip(BOUNDS, self._counts, strict=True)), SUM: self._sum}
        self._counts, self._sum = [0] * len(BOUNDS), 0.0
        return (((self.name, part), value) for part, value in taken.items() if value)


def quantile(counts: Mapping[int, int], share: float) -> float | None:
    """From counts by bucket index, interpolated as Prometheus's `histogram_quantile` does."""
    rank = share * sum(counts.values())
    for bucket, count in sorted(counts.items()):
        if count and rank <= count:
            if bucket == len(SECONDS):
                return SECONDS[-1]
            lower = SECONDS[bucket - 1] if bucket else 0
            return lower + (SECONDS[bucket] - lower) * rank / count
        rank -= count
    return None
