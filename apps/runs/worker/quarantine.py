"""Runs that were on two workers when they died. They take their next step in a child process.

Suspects go together, since nearly all are bystanders. If the child dies they are halved, and halved
again, so that only a run which kills a process alone is failed.
"""

import os
import sys
from uuid import UUID

from gevent import subprocess

from apps.runs.worker import endings
from apps.runs.worker.journal import Journal
from apps.runs.worker.leases import Lease, take_leases
from zapcore.runtime import limits
from zapcore.runtime.batching import Batcher

SUSPECT_AFTER_RESCUES = 2
COMMAND = [sys.executable, "-m", "apps.runs.worker.alone"]
BEGUN = "begun"  # what the child prints before it touches a run
KILLS_ITS_WORKER = "The run stopped its worker three times, the last time alone, so it was ended."


def _try_apart(suspects: list[Lease]) -> list[None]:
    lines = "".join(f"{lease.id} {lease.token}\n" for lease in suspects)
    try:
        subprocess.run(
            COMMAND,
            input=lines.encode(),
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            check=True,
            timeout=4 * limits.CALL_SECONDS,
        )
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as death:
        if BEGUN.encode() not in (death.output or b""):
            raise  # no run is to blame, so their leases lapse and they are tried again
        left = retake([(lease.id, lease.token) for lease in suspects])
        if len(suspects) > 1:
            for half in filter(None, (left[::2], left[1::2])):
                _try_apart(half)
        elif left:
            endings.fail(Journal(left[0]), KILLS_ITS_WORKER)
    return [None] * len(suspects)


def retake(held: list[tuple[UUID, UUID]]) -> list[Lease]:
    """The current state of those (run, token) pairs that are still leased."""
    tokens = {token for _, token in held}
    return [
        lease
        for token in tokens
        for lease in take_leases((id_.hex for id_, own in held if own == token), token, anew=False)
    ]


try_apart = Batcher(_try_apart, max_items=2500, isolate=()).submit
