import pytest

from apps.accounts.actors import Actor
from apps.accounts.models import Notification
from apps.lifecycle.variables import replace_vars
from apps.runs.recovery.control import release_run
from apps.runs.sweeps import report_failures
from apps.runs.usage import tasks_used
from tests.factories import CATCH, ZapFactory
from tests.support.engine import post, steps_of
from zapcore.flow.plan import RetryPolicy
from zapcore.flow.transitions import retry_gap
from zapcore.outcomes import Fail, Retry, Throttled

SLOW = {"attempts": 3, "delay": "1m"}


def test_by_default_the_first_retry_is_in_a_second_and_the_last_after_ten_hours():
    policy = RetryPolicy()
    gaps = [retry_gap(policy, spent) for spent in range(1, policy.attempts)]
    assert 0.9 <= gaps[0] <= 1.3
    assert 8 < sum(gaps) / 3600 < 12
    assert len({retry_gap(policy, 1) for _ in range(5)}) > 1


def test_a_retry_resends_the_stored_input_with_the_same_key_and_is_billed_once(engine, app):
    zap = ZapFactory(steps=[post("a", {"v": "{{vars.v}}"}, retry=SLOW), post("b", "{{vars.v}}")])
    actor = Actor.system(zap.account_id)
    replace_vars(actor=actor, values={"v": 1})
    app.script["a"] = [Retry("Down.")]
    run = engine.run(zap)
    assert (run.status, run.steps[0].waiting_for) == ("waiting", "retry")
    replace_vars(actor=actor, values={"v": 2})
    engine.pass_time(30)
    assert len(app.calls) == 1
    engine.pass_time(60)
    assert app.sent == [{"v": 1}, {"v": 1}, 2]
    first, second, other = (call.idempotency_key for call in app.calls)
    assert first == second != other
    assert [step.attempts for step in engine.read(zap, run.execution_id).steps] == [2, 1]
    assert tasks_used(account_id=zap.account_id) == 2


def test_a_run_fails_when_its_tries_are_spent_and_its_owner_is_told_once(engine, app):
    zap = ZapFactory(steps=[post("a", retry={"attempts": 3, "delay": 0.01}), post("b")])
    app.script["a"] = [Retry("Down.\0")] * 9
    run = engine.run(zap)
    assert (run.status, run.failed_step, app.called) == ("failed", "a", ["a"] * 3)
    assert steps_of(run)["b"].status == "pending"
    report_failures()
    report_failures()
    assert [notice.run_id for notice in Notification.objects.all()] == [run.execution_id]


def test_many_failures_are_reported_in_a_few_statements(engine, app, django_assert_max_num_queries):
    app.script["a"] = [Fail("No.")] * 30
    engine.fire(ZapFactory(steps=[post("a")]), *[{}] * 30)
    engine.work()
    with django_assert_max_num_queries(6):
        report_failures()
    assert Notification.objects.count() == 30


def test_waiting_for_a_limit_spends_no_try(engine, app):
    zap = ZapFactory(steps=[post("a", retry={"attempts": 1})])
    app.script["a"] = [lambda _: Throttled("Wait.", engine.clock.time() + 60, sent=True)] * 3
    [run_id] = engine.fire(zap)
    for _ in range(4):
        engine.pass_time(61)
    assert engine.read(zap, run_id).status == "completed"


def test_an_unknown_outcome_can_hold_the_run_for_a_person(engine, app):
    zap = ZapFactory(steps=[post("a", retry=SLOW | {"uncertain": "hold"})])
    app.script["a"] = [Retry("Refused."), Retry("No answer.", uncertain=True)]
    [run_id] = engine.fire(zap)
    for _ in range(3):
        engine.pass_time(3600)
    run = engine.read(zap, run_id)
    assert (run.status, run.steps[0].waiting_for, len(app.calls)) == ("held", "review", 2)
    release_run(actor=Actor.system(zap.account_id), run_id=run_id)
    engine.work()
    assert engine.read(zap, run_id).status == "completed"


def test_a_crash_during_such_a_call_holds_it_too(engine, app):
    zap = ZapFactory(steps=[post("a", retry={"uncertain": "hold"})])
    app.script["a"] = [lambda _: engine.lapse_leases()]
    assert (engine.run(zap).status, app.called) == ("held", ["a"])


@pytest.mark.parametrize(
    ("outcome", "status"), [(Retry("Down."), "completed"), (Fail("No."), "failed")]
)
def test_automatic_replay_is_for_transient_failures_only(engine, app, outcome, status):
    steps = [post("a", retry={"attempts": 1})]
    zap = ZapFactory(
        definition={"name": "Z", "trigger": CATCH, "auto_replay": True, "steps": steps}
    )
    app.script["a"] = [outcome, outcome]
    [run_id] = engine.fire(zap)
    engine.work()
    engine.pass_time(3500)
    assert len(app.calls) == 1
    engine.pass_time(200)
    engine.pass_time(7 * 3600)
    assert engine.read(zap, run_id).status == status


def test_a_bug_in_an_app_fails_only_its_step(engine, app):
    app.script["a"] = [lambda _: 1 / 0]
    run = engine.run(ZapFactory(steps=[post("a", on_error="continue"), post("b")]))
    assert (run.status, run.steps[0].handled) == ("completed", True)
