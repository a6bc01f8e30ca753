"""The CPU that metrics and log context add to one hook with three steps."""

import logging
import time
from uuid import uuid4

from apps.runs.worker.progress import progress
from zapcore.runtime import metrics
from zapcore.runtime.logs import RunContext, current_run

RUNS = 50_000
logger = logging.getLogger(__name__)


def count_one_run(run_id):
    metrics.count_hook("accepted")
    metrics.count_lease(1, 0.02)
    progress.note_lease(time.monotonic())
    current_run.set(RunContext(run_id, 1))
    metrics.count_hook_start(0.02)
    for _ in range(3):
        metrics.steps.pending["http", "done"] += 1
        logger.debug("Step %s: %s", "a", "done")
    metrics.count_ending(1, "completed", time.monotonic() % 1)
    logger.info("The run ended as %s, after %.3f s", "completed", 0.1)


if __name__ == "__main__":
    run_id, began = uuid4(), time.process_time()
    for _ in range(RUNS):
        count_one_run(run_id)
    print(f"{(time.process_time() - began) / RUNS * 1e6:.1f} µs a run")
