"""From hook to first call for a quiet account, while another works off a backlog."""

from benchmarks.engine import pick
from benchmarks.product import Zapcore

PEERS = True


def measure(engine, n):
    # Only arrays of events arrive fast enough to put the whole backlog in the queue at once.
    burst = {"n": n or 50_000, "batch": 1000, "concurrency": 4}
    if not isinstance(engine, Zapcore):
        burst = {"n": min(n or 3000, 3000)}
    report = engine.load(**burst, quiet_hook=engine.quiet_hook, delay_ms=500, timeout=900)
    quiet = ("quiet_to_a_p50_ms", "quiet_to_a_p99_ms", "quiet_sent", "quiet_missing")
    return pick(report, *quiet, "backlog_peak", "runs_per_s")
