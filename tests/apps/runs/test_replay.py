import gevent
import pytest

from apps.accounts.actors import Actor
from apps.lifecycle.zaps import edit_zap
from apps.runs.history.search import RunFilter, find_runs
from apps.runs.recovery.replay import replay_run
from tests.factories import CATCH, ZapFactory
from tests.support.engine import post, steps_of
from zapcore.errors import Conflict, Invalid, NotFound
from zapcore.outcomes import Fail
from zapcore.runtime.db import borrowed_connection


@pytest.fixture
def zap(engine):
    return ZapFactory(steps=[post("a", {"id": 7}), post("b", {"to": "x", "keep": 1}), post("c")])


@pytest.fixture
def replay(engine, app, zap):
    """Replays a run that has failed at b."""
    app.script["b"] = [Fail("No.")]
    run_id = engine.run(zap).execution_id

    def replay(actor=None, **options):
        with borrowed_connection():
            plan = replay_run(actor=actor or Actor.system(zap.account_id), run_id=run_id, **options)
        engine.work()
        return plan if options.get("dry_run") else engine.read(zap, run_id)

    return replay


def edit(zap, steps):
    definition = {"name": "Z", "trigger": CATCH, "steps": steps}
    edit_zap(actor=Actor.system(zap.account_id), zap_id=zap.pk, definition=definition)


def test_it_resumes_at_the_failed_step_with_the_same_key(app, zap, replay):
    run = replay()
    assert (run.status, run.replays, run.tasks, app.called) == ("completed", 1, 3, list("abbc"))
    assert app.calls[1].idempotency_key == app.calls[2].idempotency_key
    assert [each.outcome for each in steps_of(run)["b"].tries] == ["fail", "done"]
    assert len(find_runs(account_id=zap.account_id, wanted=RunFilter(), limit=9).runs) == 1


def test_a_changed_input_is_merged_and_gets_a_new_key(app, replay):
    run = replay(input={"json": {"to": "{{trigger}}"}})
    assert app.sent[2] == {"to": "{{trigger}}", "keep": 1}
    assert app.calls[1].idempotency_key != app.calls[2].idempotency_key
    assert steps_of(run)["b"].tries[0].input["json"]["to"] == "x"


def test_an_input_can_stand_in_for_a_mapping_that_was_missing(engine, app):
    step = post("a")
    step["input"]["url"] = "https://app.example/{{trigger.path}}"
    zap = ZapFactory(steps=[step])
    run = engine.run(zap)
    assert "trigger.path" in run.error
    patch = {"url": "https://app.example/mended"}
    replay_run(actor=Actor.system(zap.account_id), run_id=run.execution_id, input=patch)
    engine.work()
    assert app.called == ["mended"]


def test_a_run_keeps_its_version_unless_asked(app, zap, replay):
    edit(zap, [post("a"), post("b", {"to": "y"})])
    assert (replay().version, app.sent[2]["to"]) == (1, "x")


def test_the_latest_version_keeps_completed_outputs_and_a_dry_run_shows_it(app, zap, replay):
    edit(zap, [post("a"), post("b", {"to": "{{steps.a.body.id}}"})])
    [planned] = replay(latest=True, dry_run=True).steps
    assert (planned.step_id, planned.input["json"], len(app.calls)) == ("b", {"to": 7}, 2)
    run = replay(latest=True)
    assert (run.status, run.version, app.sent[2:]) == ("completed", 2, [{"to": 7}])
    assert app.calls[1].idempotency_key != app.calls[2].idempotency_key


def test_from_redoes_a_step_and_what_follows_as_new_calls(app, replay):
    replay()
    with pytest.raises(Conflict, match="`from`"):
        replay()
    with pytest.raises(Invalid, match="no step"):
        replay(from_step="z")
    assert (replay(from_step="b").tasks, app.called[4:]) == (5, ["b", "c"])
    assert len({call.idempotency_key for call in app.calls}) == 5


@pytest.mark.parametrize(("from_step", "again"), [("each", "ababc"), ("b", "bbc")])
def test_from_reaches_into_loops(engine, app, from_step, again):
    loop = {"id": "each", "loop": {"over": "{{trigger}}", "steps": [post("a"), post("b")]}}
    zap = ZapFactory(steps=[loop, post("c")])
    run_id = engine.run(zap, [1, 2]).execution_id
    replay_run(actor=Actor.system(zap.account_id), run_id=run_id, from_step=from_step)
    engine.work()
    assert (engine.read(zap, run_id).status, app.called[5:]) == ("completed", list(again))


def test_two_replays_at_once_make_one(app, replay):
    def attempt():
        try:
            return replay().status
        except Conflict:
            return "refused"

    jobs = [gevent.spawn(attempt) for _ in range(2)]
    assert sorted(job.get() for job in jobs) == ["completed", "refused"]
    assert app.called == list("abbc")


def test_another_account_cannot_replay_it(zap, replay):
    with pytest.raises(NotFound):
        replay(actor=Actor.system(zap.account_id + 1))
