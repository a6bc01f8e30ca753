import signal
from time import thread_time

import gevent
import pytest

from apps.runs.worker.preemption import preempt_after, stop_preempting
from zapcore.lanes import TooHeavy, current_lane
from zapcore.mappings import compile_template

COSTLY = compile_template("{{items | sort | unique | sum}}")
CONTEXT = {"items": [f"{n}.5" for n in range(20_000)]}


@pytest.fixture(autouse=True)
def preempting():
    preempt_after(0.001)
    yield
    stop_preempting()
    signal.signal(signal.SIGPROF, signal.SIG_IGN)


def test_a_costly_mapping_is_broken_off_only_where_that_is_handled():
    assert COSTLY.render(CONTEXT) == 200_000_000
    with current_lane.set("heavy"), pytest.raises(TooHeavy):
        COSTLY.render(CONTEXT)


def test_other_code_is_never_broken_off():
    with current_lane.set("heavy"):
        began = thread_time()
        while thread_time() < began + 0.05:
            pass
        gevent.sleep(0.001)
        assert compile_template("{{a}}").render({"a": 1}) == 1
