from contextvars import ContextVar

import gevent
from gevent.event import AsyncResult

from zapcore.runtime.greenlets import spawn_reused

mark = ContextVar("mark", default="unset")


def test_a_greenlet_is_used_again_and_keeps_nothing_of_its_last_job():
    def run():
        def job():
            seen = mark.get()
            mark.set("set")
            gevent.sleep(0)
            result.set((gevent.getcurrent(), seen, mark.get()))

        result = AsyncResult()
        spawn_reused(job)
        return result.get(timeout=30)

    first = run()
    assert first[1:] == ("unset", "set")
    assert run() == first
