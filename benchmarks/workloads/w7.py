"""From a quiet account's hook to its first call, while another's inputs are at the limits."""

from benchmarks.heavy import hooks, polls, site, steps  # noqa: F401 (they add the cases)
from benchmarks.heavy.lab import CASES, ENV, run_cases  # noqa: F401

QUIET_RATE = 40  # hooks a second: more than W3's, so that no stall of 25 ms falls between two
COLUMNS = {
    "to_a_p50_ms": "p50",
    "to_a_p99_ms": "p99",
    "to_a_p100_ms": "worst",
    "own_ms": "the heavy account's own time",
}


def measure(engine, n):
    engine.load(hook=engine.quiet_hook, n=10, rate=20)
    table = {"in milliseconds": " / ".join(COLUMNS.values())}
    first_pages_first = sorted(CASES, key=lambda name: not name.startswith("pages"))
    for name, figures in run_cases(engine, first_pages_first, n or QUIET_RATE):
        is_clean = isinstance(figures, dict) and figures.keys() == COLUMNS.keys()
        table[name] = tuple(map(figures.get, COLUMNS)) if is_clean else str(figures)
    return table
