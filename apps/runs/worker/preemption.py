"""Breaks off a computation that keeps its process's loop from turning.

A timer on the process's CPU time looks at what is running. It raises TooHeavy only in a greenlet
that has set `current_lane`, and only within code that holds no lock, socket or transaction.
"""

import atexit
import gc
import signal
from time import thread_time
from traceback import walk_stack
from types import FrameType

import gevent

from zapcore.lanes import TooHeavy, current_lane

_OURS = ("apps.", "config.", "sandbox.", "zapcore.")
_INTERRUPTIBLE = (
    "apps.integrations.catalogue",
    "apps.integrations.inputs",
    "apps.integrations.runtime",
    "zapcore.definition",
    "zapcore.formatter",
    "zapcore.mappings",
    "zapcore.net.redaction",
)
# Like a library, it is as safe to interrupt as what called it.
_NEUTRAL = "zapcore.formats"
# Done once and then cached, which an interruption would prevent for ever.
_LOADING = frozenset({"importlib._bootstrap", "apps.integrations.library"})
_COMPILING, _COMPILING_SECONDS = "apps.zaps.plans", 0.025


class _Stopwatch:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._loop = gevent.get_hub().loop
        self._stretch: tuple[int, int] | None = None
        self._began = 0.0

    def restart(self, *_: object) -> None:
        self._stretch = None

    def check(self, _: int, frame: FrameType | None) -> None:
        if current_lane.get() is None:
            return
        stretch, now = (id(gevent.getcurrent()), self._loop.iteration), thread_time()
        if stretch != self._stretch:
            self._stretch, self._began = stretch, now
        elif now - self._began > self._seconds:
            modules = [each.f_globals.get("__name__", "") for each, _ in walk_stack(frame)]
            if not _LOADING.isdisjoint(modules):
                self._stretch = None
            elif _COMPILING in modules and now - self._began < _COMPILING_SECONDS:
                pass
            elif _is_interruptible(modules):
                self._stretch = None
                raise TooHeavy


def _is_interruptible(modules: list[str]) -> bool:
    """Of a stack, from the innermost frame."""
    ours = (name for name in modules if name.startswith(_OURS) and not name.startswith(_NEUTRAL))
    return next(ours, "").startswith(_INTERRUPTIBLE)


def preempt_after(seconds: float) -> None:
    """From now on, in this process. A call into C is broken off only once it returns."""
    stopwatch = _Stopwatch(seconds)
    gc.callbacks.append(stopwatch.restart)  # a collection is no fault of the run that it meets
    signal.signal(signal.SIGPROF, stopwatch.check)
    signal.siginterrupt(signal.SIGPROF, False)
    signal.setitimer(signal.ITIMER_PROF, tick := min(seconds / 2, 0.1), tick)
    atexit.register(stop_preempting)  # once Python has dropped the handler, a tick would kill it


def stop_preempting() -> None:
    signal.setitimer(signal.ITIMER_PROF, 0)
