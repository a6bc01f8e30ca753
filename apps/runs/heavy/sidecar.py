"""A small process beside each heavy one, for what that cannot do when it is stuck or dead.

No thread would do, since a long call into C holds the interpreter's lock. The sidecar renews the
leases of a process that is computing, and kills one that is well past its CPU limit. After a death
it queues the runs again, and fails the one that was to blame.
"""

import ctypes
import logging
import mmap
import os
import select
import signal
from contextlib import suppress
from pathlib import Path
from time import monotonic, process_time
from typing import Any, NoReturn
from uuid import UUID, uuid4

import greenlet
from redis import RedisError

from apps.metrics.store import keep_storing_metrics, store_metrics
from apps.runs import sql
from apps.runs.dispatch import dispatch, wait_for_dispatch
from apps.runs.heavy.limits import CPU_SECONDS, MEMORY_MB, TOO_SLOW
from apps.runs.worker import endings
from apps.runs.worker.journal import Journal
from apps.runs.worker.leases import LEASE_SECONDS, SUSPECT_AFTER_RESCUES, take_leases
from zapcore.errors import Unavailable
from zapcore.fairqueue import heavy
from zapcore.runtime import metrics
from zapcore.runtime.logs import current_run

logger = logging.getLogger(__name__)

BEAT_SECONDS = 0.25
KILLS_ITS_PROCESS = (
    "The run's process died three times, the last time while it was working on this run, so the "
    f"run was ended. It may need more memory than the host has, or than {MEMORY_MB.describe('MB')}."
)
_OVERTIME_SECONDS = 2  # for the process to break the work off by itself
_LOW_BITS = 2**64 - 1


class _Vitals(ctypes.Structure):
    _fields_ = [
        ("account_id", ctypes.c_int64),  # 0 between turns
        ("runs", ctypes.c_int64),
        ("beat_at", ctypes.c_double),  # when its loop was last seen to turn
        ("cpu_seconds", ctypes.c_double),  # used by then
        ("running", ctypes.c_uint64 * 2),  # the id of the run that has the CPU, or 0
    ]


class Sidecar:
    """Make it before the process opens any connection, since it forks."""

    def __init__(self) -> None:
        self._pid = os.getpid()
        self._first_token = uuid4().int & ~_LOW_BITS
        self._tokens = 0
        self.process_name = f"{self._first_token:x}"
        self._vitals = _Vitals.from_buffer(mmap.mmap(-1, ctypes.sizeof(_Vitals)))
        lifeline, held_open = os.pipe()
        if not os.fork():
            os.close(held_open)
            self._watch_and_exit(lifeline)
        os.close(lifeline)
        greenlet.settrace(self._note_switch)

    def new_token(self) -> UUID:
        """The process's lease tokens are one range, by which the sidecar finds its runs."""
        self._tokens += 1
        return UUID(int=self._first_token + self._tokens)

    def beat(self, account_id: int, runs: int) -> None:
        vitals = self._vitals
        vitals.beat_at, vitals.cpu_seconds = monotonic(), process_time()
        vitals.account_id, vitals.runs = account_id, runs

    def _note_switch(self, _: str, pair: Any) -> None:
        context = pair[1].gr_context
        run = context and context.get(current_run)
        self._vitals.running[:] = divmod(run.run_id.int if run else 0, 2**64)

    def _watch_and_exit(self, lifeline: int) -> NoReturn:
        try:
            cause = self._watch(lifeline)
            if self._vitals.account_id:
                self._clear_up(cause)
        except Exception:
            logger.exception("The runs of a heavy process are left to be rescued.")
        finally:
            os._exit(0)

    def _watch(self, lifeline: int) -> str | None:
        """Returns once the process is dead, with the cause if that is known."""
        vitals, renewed_at = self._vitals, 0.0
        ended = select.poll()
        ended.register(lifeline, select.POLLIN)
        while not ended.poll(1000 * BEAT_SECONDS):
            if not vitals.account_id or monotonic() - vitals.beat_at < 2 * BEAT_SECONDS:
                continue
            is_computing, cpu_seconds = _read_activity(self._pid)
            if cpu_seconds - vitals.cpu_seconds > CPU_SECONDS + _OVERTIME_SECONDS:
                os.kill(self._pid, signal.SIGKILL)
                return TOO_SLOW
            if is_computing and monotonic() - renewed_at > min(LEASE_SECONDS / 5, 3):
                renewed_at = monotonic()
                self._renew()
        return None

    def _renew(self) -> None:
        with suppress(Unavailable):
            sql.execution["renew_range"].run(**self._range(), seconds=float(LEASE_SECONDS))
        with suppress(RedisError):
            vitals = self._vitals
            heavy.claim(vitals.account_id, self.process_name, running=vitals.runs, runs=0, jobs=0)

    def _clear_up(self, cause: str | None) -> None:
        keep_storing_metrics()
        high, low = self._vitals.running
        culprit = UUID(int=high << 64 | low)
        rows = sql.execution["rescue_range"].run(**self._range())
        metrics.rescues.pending[()] += len(rows)
        for _, _, run_id, _, _, rescues in rows:
            if run_id == culprit and (cause or rescues > SUSPECT_AFTER_RESCUES):
                for lease in take_leases([run_id.hex], uuid4(), "heavy"):
                    endings.fail(Journal(lease), cause or KILLS_ITS_PROCESS)
        with suppress(RedisError):
            heavy.end_turn(self._vitals.account_id, self.process_name)
        dispatch([row[:5] for row in rows])
        wait_for_dispatch()
        store_metrics()

    def _range(self) -> dict[str, UUID]:
        first = self._first_token
        return {"first": UUID(int=first), "last": UUID(int=first | _LOW_BITS)}


def _read_activity(pid: int) -> tuple[bool, float]:
    """Whether the process is running, as opposed to stopped or asleep, and its seconds of CPU."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except FileNotFoundError, ProcessLookupError:
        return False, 0
    return fields[0] in b"RD", (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
