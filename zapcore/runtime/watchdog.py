"""Stops a library that some input sends into quadratic time, even within one regular expression."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import perf_counter, process_time
from typing import NoReturn

from zapcore.runtime import timeslice


class Overrun(BaseException):
    """Not an Exception, which the library might swallow."""


class _Watch:
    """The process has one timer, so it is set only while the watched greenlet runs."""

    def __init__(self, seconds: float, stretch: float) -> None:
        self._left = seconds
        self._stretch = stretch

    def resume(self) -> None:
        if self._left <= 0:
            raise Overrun
        self.resumed_at, self._cpu = perf_counter(), process_time()
        signal.setitimer(signal.ITIMER_VIRTUAL, self._stretch)

    def pause(self) -> None:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        self._left -= process_time() - self._cpu


_watch: ContextVar[_Watch] = ContextVar("watch")


@contextmanager
def watched(seconds: float, *, stretch: float) -> Iterator[None]:
    """Raises Overrun past `seconds` of CPU, or past `stretch` with no call to `make_way`.

    The work must wait for nothing else.
    """
    signal.signal(signal.SIGVTALRM, _overrun)
    watch = _Watch(seconds, stretch)
    token = _watch.set(watch)
    try:
        watch.resume()
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        _watch.reset(token)


def make_way() -> None:
    watch = _watch.get(None)
    if watch and perf_counter() - watch.resumed_at > timeslice.SECONDS:
        watch.pause()
        timeslice.give_way()
        watch.resume()


def _overrun(*_: object) -> NoReturn:
    raise Overrun
