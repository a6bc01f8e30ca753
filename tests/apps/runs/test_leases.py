from datetime import timedelta

import gevent
import pytest
from django.db import connection
from psycopg.errors import DataError, DiskFull, QueryCanceled
from psycopg_pool import PoolTimeout

from apps.accounts.actors import Actor
from apps.accounts.plans import terms_of
from apps.connections.outbound.invoke import perform_action
from apps.runs.models import Run, RunStep
from apps.runs.recovery.control import cancel_run, release_run
from apps.runs.usage import tasks_used
from apps.runs.waits.pausing import pause_zap, resume_zap
from apps.runs.worker import effects, execution, leases
from apps.runs.worker.execution import execute
from apps.runs.worker.journal import Journal
from tests.factories import ZapFactory
from tests.support.engine import post, steps_of
from zapcore.errors import Conflict, NotFound, Unavailable
from zapcore.flow.status import RunStatus
from zapcore.outcomes import Done, Retry, Throttled
from zapcore.runtime.memory import MemoryBudget


@pytest.fixture
def zap(engine):
    return ZapFactory(steps=[post("a"), post("b")])


@pytest.fixture
def actor(zap):
    return Actor.system(zap.account_id)


@pytest.mark.parametrize(
    ("first", "trigger", "has_rows"),
    [
        (post("a"), {}, False),
        (post("a"), {"text": "x" * 9000}, True),
        ({"id": "a", "delay": {"for": "1h"}}, {}, True),
    ],
    ids=["small", "large", "waited"],
)
def test_a_step_is_read_and_kept_wherever_it_is_stored(engine, app, first, trigger, has_rows):
    zap, seen = ZapFactory(steps=[first, post("b"), post("c")]), []

    def look_and_cancel(_):
        seen.append((RunStep.objects.exists(), steps_of(engine.read(zap, run_id))["b"].status))
        cancel_run(actor=Actor.system(zap.account_id), run_id=run_id)

    app.script["c"] = [look_and_cancel]
    [run_id] = engine.fire(zap, trigger)
    engine.work()
    engine.pass_time(3600)
    assert seen == [(has_rows, "completed")]
    assert [step.status for step in engine.read(zap, run_id).steps[:2]] == ["completed"] * 2
    assert not RunStep.objects.exists()


def test_a_refused_move_to_rows_loses_no_stored_step(engine, app, monkeypatch):
    zap, commit = ZapFactory(steps=[post("a"), post("b"), post("c")]), leases.commit

    def refuse_rows(lease, write):
        if write.step_rows:
            raise DataError
        return commit(lease, write)

    monkeypatch.setattr(leases, "commit", refuse_rows)
    app.script["b"] = [Done({"text": "x" * 9000})]
    run = engine.run(zap)
    assert (run.status, steps_of(run)["a"].status) == ("failed", "completed")


def test_a_run_has_one_holder(engine, zap):
    engine.fire(zap)
    [lease] = engine.lease()
    assert leases.take_leases([lease.id.hex], lease.id, "fast") == []


def test_a_stalled_holder_cannot_overwrite_its_successor(engine, app, zap):
    def stall(_):
        engine.lapse_leases()
        engine.work()
        return Done("stale")

    app.script["a"] = [stall]
    run = engine.run(zap)
    assert (app.called, run.steps[0].output) == (["a", "a", "b"], {"body": {}})
    assert run.tasks == tasks_used(account_id=zap.account_id) == 2


def test_a_holder_that_stalls_between_steps_starts_no_call(engine, app, zap):
    engine.fire(zap)
    [lease] = engine.lease()
    engine.lapse_leases()
    leases.renew_leases([lease])
    execute(lease, lambda: False)
    assert app.calls == []


@pytest.mark.parametrize("is_overtaken", [True, False])
def test_a_holder_that_stalls_on_its_way_to_a_call_asks_again_before_sending(
    engine, mock_api, monkeypatch, is_overtaken
):
    monkeypatch.setenv("ZAPCORE_EGRESS_ALLOW", "127.0.0.0/8")
    step = post("a", retry={"attempts": 1})
    step["input"]["url"] = mock_api.on("POST", "/a")
    zap = ZapFactory(steps=[step])
    [run_id] = engine.fire(zap)
    [lease] = engine.lease()

    def stall(invocation):
        engine.answer_with(perform_action)
        lease.valid_until = 0
        if is_overtaken:
            engine.lapse_leases()
            engine.work()
        return perform_action(invocation)

    engine.answer_with(stall)
    execute(lease, lambda: False)
    assert (engine.read(zap, run_id).status, len(mock_api.calls)) == ("completed", 1)


def database_time():
    with connection.cursor() as cursor:
        return cursor.execute("SELECT clock_timestamp()").fetchone()[0]


def test_a_slow_transaction_does_not_commit_a_lease_that_has_run_down(engine, app, monkeypatch):
    count = {"id": "n", "app": "storage", "action": "increment", "input": {"key": "n"}}
    perform, times = effects.perform_effects, []

    def perform_and_note(calls):
        results = perform(calls)
        times.append(database_time())
        return results

    monkeypatch.setattr(effects, "perform_effects", perform_and_note)
    app.script["a"] = [lambda _: times.append(Run.objects.get().lease_expires_at)]
    engine.run(ZapFactory(steps=[count, post("a")]))
    performed_at, expires_at = times
    assert expires_at >= performed_at + timedelta(seconds=leases.LEASE_SECONDS)


def test_a_write_that_is_sent_again_gains_its_holder_no_time(engine, zap, monkeypatch):
    engine.fire(zap)
    [lease] = engine.lease()
    submit, clock = leases._group_commit.submit, [0]

    def lose_first_answer(write, size):
        receipt = submit(write, size)
        clock[0] += 10
        if clock == [10]:
            raise Unavailable("Gone.")
        return receipt

    monkeypatch.setattr(leases._group_commit, "submit", lose_first_answer)
    monkeypatch.setattr(leases, "monotonic", lambda: clock[0])
    Journal(lease).save(RunStatus.RUNNING)
    assert 0 < lease.valid_until < leases.LEASE_SECONDS


def test_a_call_that_outlives_its_run_is_not_sent(engine, mock_api, monkeypatch):
    monkeypatch.setenv("ZAPCORE_EGRESS_ALLOW", "127.0.0.0/8")
    step, late = post("a"), []
    step["input"]["url"] = mock_api.on("POST", "/a")
    loop = {"id": "each", "loop": {"over": [1, 2], "concurrency": 2, "steps": [step]}}
    zap = ZapFactory(steps=[loop])
    [run_id] = engine.fire(zap)

    def cancel_and_keep(invocation):
        if not late:
            late.append(invocation)
            cancel_run(actor=Actor.system(zap.account_id), run_id=run_id)
        return Done({})

    engine.answer_with(cancel_and_keep)
    engine.work()
    assert isinstance(perform_action(late[0]), Throttled)
    assert not mock_api.calls


def test_a_write_whose_answer_was_lost_counts_once(engine, app, zap, monkeypatch):
    submit, answers = leases._group_commit.submit, iter([False])

    def lose_first_answer(write, size):
        verdict = submit(write, size)
        if not next(answers, True):
            raise Unavailable("Gone.")
        return verdict

    monkeypatch.setattr(leases._group_commit, "submit", lose_first_answer)
    assert (engine.run(zap).tasks, app.called) == (2, ["a", "b"])
    assert tasks_used(account_id=zap.account_id) == 2


@pytest.mark.parametrize(
    ("cause", "status"),
    [(DiskFull(), "completed"), (PoolTimeout(), "completed"), (QueryCanceled(), "running")],
)
def test_a_result_is_kept_for_as_long_as_the_server_cannot_store_it(
    engine, app, zap, monkeypatch, cause, status
):
    submit, answers = leases._group_commit.submit, iter([False])

    def refuse_the_first(write, size):
        if not next(answers, True):
            raise Unavailable("Not now.") from cause
        return submit(write, size)

    monkeypatch.setattr(leases._group_commit, "submit", refuse_the_first)
    monkeypatch.setattr(leases, "PATIENCE_SECONDS", -1)
    [run_id] = engine.fire(zap)
    execute(*engine.lease(), lambda: False)
    assert engine.read(zap, run_id).status == status


def test_a_draining_worker_hands_the_run_back_between_steps(engine, app, zap):
    [run_id] = engine.fire(zap)
    execute(*engine.lease(), lambda: bool(app.calls))
    assert (engine.read(zap, run_id).status, app.called) == ("queued", ["a"])
    engine.work()
    assert app.called == ["a", "b"]


def test_a_call_in_flight_shows_as_running(engine, app, zap):
    [run_id] = engine.fire(zap)
    seen = []
    app.script["b"] = [lambda _: seen.extend(s.status for s in engine.read(zap, run_id).steps)]
    engine.work()
    assert seen == ["completed", "running"]


def test_a_pause_holds_runs_at_every_stage_and_loses_none(engine, app, zap, actor):
    app.script["a"] = [lambda _: pause_zap(zap_id=zap.pk, reason="owner", actor=actor) and None]
    [under_way] = engine.fire(zap)
    [lease] = engine.lease()
    [queued] = engine.fire(zap)
    execute(lease, lambda: False)
    ids = [under_way, queued, *engine.fire(zap)]
    pause_zap(zap_id=zap.pk, reason="loop", actor=actor)
    resume_zap(zap_id=zap.pk, reason="owner", actor=actor)
    engine.pass_time(60)
    assert ([engine.read(zap, id_).status for id_ in ids], app.called) == (["held"] * 3, ["a"])
    with pytest.raises(Conflict, match="paused or off"):
        release_run(actor=actor, run_id=queued)
    resume_zap(zap_id=zap.pk, reason="loop", actor=actor)
    engine.work()
    assert sorted(app.called) == list("aaabbb")


def test_cancelling_starts_no_further_step(engine, app, zap, actor):
    [run_id] = engine.fire(zap)
    with pytest.raises(NotFound):
        cancel_run(actor=Actor.system(zap.account_id + 1), run_id=run_id)
    app.script["a"] = [lambda _: cancel_run(actor=actor, run_id=run_id)]
    engine.work()
    assert (engine.read(zap, run_id).status, app.called) == ("cancelled", ["a"])
    assert not RunStep.objects.exists()
    with pytest.raises(Conflict, match="ended already"):
        cancel_run(actor=actor, run_id=run_id)


def test_at_concurrency_one_runs_keep_their_order_through_retries(engine, app):
    zap = ZapFactory(concurrency=1, steps=[post("a", "{{trigger}}", retry={"delay": "1m"})])
    app.script["a"] = [None, Retry("Down.")]
    ids = engine.fire(zap, 1, 2) + engine.fire(zap, 3, 4)
    engine.pass_time(0)
    assert app.sent == [1, 2]
    assert leases.take_leases([id_.hex for id_ in ids], ids[0], "fast") == []
    engine.pass_time(100)
    assert app.sent == [1, 2, 2, 3, 4]


def test_concurrency_caps_the_runs_at_once(engine):
    engine.fire(ZapFactory(concurrency=3), *range(10))
    assert len(engine.lease()) == 3
    engine.sweep()
    assert engine.lease() == []


def test_past_the_quota_runs_are_held_until_it_allows(engine, app):
    zap = ZapFactory(account__plan__monthly_tasks=5, steps=[post("a"), post("b")])
    ids = engine.fire(zap, *range(10))
    for _ in range(3):
        engine.pass_time(1)
    assert len(app.calls) == tasks_used(account_id=zap.account_id) == 5
    assert "month's tasks" in engine.read(zap, ids[-1]).reason
    type(zap.account.plan).objects.update(monthly_tasks=None)
    terms_of.cache_clear()
    engine.pass_time(1)
    assert (len(app.calls), Run.objects.count()) == (20, 0)


def test_large_runs_take_turns_at_the_memory_budget(engine, app, zap, monkeypatch):
    monkeypatch.setattr(execution, "_memory", MemoryBudget(500_000))
    in_memory = []
    app.script["a"] = [
        lambda _: gevent.sleep(0.01) or in_memory.append(execution._memory.held.total())
    ] * 6
    engine.fire(zap, *["x" * 100_000] * 6)
    engine.work()
    assert len(app.calls) == 12
    assert 100_000 < max(in_memory) <= 250_000


def test_formatters_before_a_deadly_step_do_not_keep_it_in_the_fast_lane(engine, monkeypatch):
    monkeypatch.setattr("apps.runs.worker.journal._UNSAVED_SECONDS", {"fast": 3600, "heavy": 3600})
    upper = {"app": "formatter", "action": "upper", "input": {"value": "a"}}
    engine.fire(ZapFactory(steps=[*({"id": f"f{n}", **upper} for n in range(5)), post("a")]))
    deaths = []

    def kill(invocation):
        if invocation.app == "formatter":
            return perform_action(invocation)
        deaths.append(lease.lane)
        raise gevent.GreenletExit

    engine.answer_with(kill)
    while "heavy" not in deaths:
        [lease] = engine.lease()
        gevent.spawn(execute, lease, lambda: False).join()
        engine.lapse_leases()
    assert deaths.count("fast") <= 3
