import re
import signal
from itertools import count

import gevent
import pytest

from zapcore.runtime import watchdog


def work_for_ever():
    for _ in count():
        watchdog.make_way()


@pytest.mark.parametrize("work", [work_for_ever, lambda: re.match("(a+)+b", "a" * 100)])
def test_endless_work_is_stopped_and_the_timer_is_off_for_others(work):
    other = gevent.spawn(signal.getitimer, signal.ITIMER_VIRTUAL)
    with pytest.raises(watchdog.Overrun), watchdog.watched(0.02, stretch=0.05):
        work()
    assert other.get() == signal.getitimer(signal.ITIMER_VIRTUAL) == (0, 0)
