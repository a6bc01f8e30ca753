import gevent
import pytest
from gevent.event import Event

from apps.triggers.hooks.targets import get_target
from apps.zaps import plans
from tests.factories import ZapFactory
from tests.support.waiting import eventually
from zapcore.errors import Invalid, Problem


@pytest.fixture
def slow(transactional_db, monkeypatch):
    """A Zap that is not compiled until its `finish` is set, and counts the tries."""
    zap, compile_version = ZapFactory(), plans._compile
    zap.finish, zap.compiles = Event(), 0

    def compile_slowly(version, compile_):
        if version.pk == zap.version_id:
            zap.compiles += 1
            zap.finish.wait()
        return compile_version(version, compile_)

    monkeypatch.setattr(plans, "_compile", compile_slowly)
    yield zap
    zap.finish.set()


@pytest.mark.parametrize(
    "load",
    [lambda zap: plans.load_plan(zap.version_id), lambda zap: get_target(str(zap.pk))],
    ids=["for a run", "for a hook"],
)
def test_a_long_compilation_is_shared_and_holds_up_no_other_zap(slow, load):
    other = ZapFactory()
    plans.load_plan.cache_clear()
    waiting = [gevent.spawn(load, slow) for _ in range(3)]
    eventually(lambda: slow.compiles)
    assert gevent.spawn(load, other).get(timeout=10)
    slow.finish.set()
    assert len({id(each.get()) for each in waiting}) == slow.compiles == 1


def test_those_who_wait_for_a_compilation_share_its_refusal(slow, monkeypatch):
    def refuse(*_):
        raise Invalid(Problem("", "A limit was lowered."))

    monkeypatch.setattr(plans, "compile_zap", refuse)
    plans.load_plan.cache_clear()
    waiting = [gevent.spawn(plans.plan_if_valid, slow.version_id) for _ in range(3)]
    eventually(lambda: slow.compiles)
    slow.finish.set()
    assert ([each.get() for each in waiting], slow.compiles) == ([None] * 3, 1)
