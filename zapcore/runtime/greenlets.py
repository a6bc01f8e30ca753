"""Greenlets that are used again, for work that is short and frequent.

Python maps memory for the frames of each new one, and unmaps it when the greenlet ends.
"""

from collections.abc import Callable
from contextvars import Context

import gevent
from gevent.hub import Waiter

type _Job = Callable[[], object]

_MOST_IDLE = 256
_idle: list[Waiter[_Job]] = []


def spawn_reused(job: _Job) -> None:
    """Like `gevent.spawn_raw`. It starts with no context variable set."""
    if _idle:
        waiter = _idle.pop()
        run_soon: Callable[..., object] = waiter.hub.loop.run_callback
        run_soon(waiter.switch, job)
    else:
        gevent.spawn_raw(_serve, [job])


def _serve(jobs: list[_Job]) -> None:
    """The list is emptied, so that an idle greenlet keeps nothing of its last job."""
    while True:
        Context().run(jobs.pop())
        if len(_idle) >= _MOST_IDLE:
            return
        waiter: Waiter[_Job] = Waiter()
        _idle.append(waiter)
        jobs.append(waiter.get())
