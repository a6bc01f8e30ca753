"""Cheaper ways to start a greenlet, and to let the others go."""

from collections.abc import Callable
from contextvars import Context

import gevent
from gevent.hub import Waiter

type _Job = Callable[[], object]

_MOST_IDLE = 256
_idle: list[Waiter[_Job]] = []


def poll_other_sockets() -> None:
    """One turn of the loop. A sleep of 0 polls none, and a longer one idles for a millisecond."""
    gevent.sleep(1e-9)


def spawn_reused(job: _Job) -> None:
    """Like `gevent.spawn_raw`, for short and frequent work. No context variable is set in it.

    Python maps memory for the frames of each new greenlet, and unmaps it when the greenlet ends.
    """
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
