"""Runs that change lanes. Both lanes are in the test's process."""

import json
from uuid import uuid4

import gevent
import pytest

from apps.runs import sql
from apps.runs.models import Run, TranscriptPiece
from apps.runs.worker import execution, handover, leases
from tests.factories import ZapFactory
from tests.support.engine import post, steps_of
from tests.support.mock_api import Answer
from zapcore.lanes import LARGE_BYTES, TooHeavy, current_lane
from zapcore.outcomes import Done

pytestmark = pytest.mark.usefixtures("transactional_db")

LARGE = "x" * (LARGE_BYTES + 1)


@pytest.fixture(autouse=True)
def loopback(monkeypatch):
    monkeypatch.setenv("ZAPCORE_EGRESS_ALLOW", "127.0.0.0/8")


def request(url, **more):
    return {"id": "a", "app": "http", "action": "request", "input": {"url": url, **more}}


def work_once(engine):
    [lease] = engine.lease()
    gevent.spawn(execution.execute, lease, lambda: False).get()
    return lease.lane


@pytest.fixture
def lanes(app):
    """The lane of each call to the steps a and b."""
    seen = []
    for name in "ab":
        app.script[name] = [lambda _: seen.append(current_lane.get())] * 10
    return seen


@pytest.mark.parametrize(("text", "lane"), [("small", "fast"), (LARGE, "heavy")], ids=len)
def test_a_run_takes_its_lane_by_its_size(engine, lanes, text, lane):
    engine.run(ZapFactory(steps=[post("a")]), {"text": text})
    assert lanes == [lane]


def test_a_run_that_grows_is_handed_over_between_its_steps(engine, app, lanes):
    app.script["a"] = [Done(LARGE)]
    run = engine.run(ZapFactory(steps=[post("a"), post("b")]))
    assert (run.status, app.called, lanes) == ("completed", ["a", "b"], ["heavy"])


def test_a_run_with_many_steps_that_need_no_call_is_handed_over(engine, app, lanes, monkeypatch):
    monkeypatch.setattr(execution, "SLICE_SECONDS", 0)
    monkeypatch.setattr(execution, "FAST_SLICES", 10)
    check = {"id": "check", "filter": {"field": "{{item}}", "op": "gt", "value": 0}}
    loop = {"id": "each", "loop": {"over": "{{trigger}}", "steps": [check]}}
    run = engine.run(ZapFactory(steps=[loop, post("a")]), list(range(1, 31)))
    assert steps_of(run)["each"].output["items"] == [{"check": {"passed": True}}] * 30
    assert lanes == ["heavy"]


def test_a_mapping_that_is_broken_off_makes_no_step_look_cut_short(engine, app, lanes):
    careful = post("a", retry={"uncertain": "hold"})
    swelling = post("b", {"text": "{{trigger.text}}" * 10}, after=[])
    run = engine.run(ZapFactory(steps=[careful, swelling]), {"text": LARGE[::8]})
    assert (run.status, lanes) == ("completed", ["heavy", "heavy"])


def test_calls_in_flight_end_before_the_handover(engine, app):
    def break_off(_):
        raise TooHeavy

    app.script = {"a": [lambda _: gevent.sleep(0.02)], "b": [break_off]}
    run = engine.run(ZapFactory(steps=[post("a"), post("b", after=[])]))
    assert (run.status, run.tasks, app.called) == ("completed", 2, ["a", "b", "b"])


@pytest.mark.parametrize(
    ("error", "setting"), [(TooHeavy, "STEP_CPU_SECONDS"), (MemoryError, "HEAVY_MEMORY_MB")]
)
def test_a_step_that_is_too_much_for_the_heavy_lane_fails_by_name(engine, app, error, setting):
    def exceed(_):
        raise error

    app.script["a"] = [exceed] * 2
    run = engine.run(ZapFactory(steps=[post("a")]))
    assert (run.status, run.failed_step) == ("failed", "a")
    assert f"ZAPCORE_MAX_{setting}" in run.error


def test_a_large_reply_is_sealed_unread_and_its_call_is_not_repeated(engine, mock_api):
    url = mock_api.on("POST", "/a", {"text": LARGE})
    zap = ZapFactory(steps=[request(url, method="POST")])
    [run_id] = engine.fire(zap)
    assert work_once(engine) == "fast"
    assert Run.objects.get().size < 2000
    pieces = [bytes(each) for each in TranscriptPiece.objects.values_list("sealed", flat=True)]
    assert len(pieces) == 2 and not any(b"xxxxxxxx" in each for each in pieces)
    assert work_once(engine) == "heavy"
    run = engine.read(zap, run_id)
    assert (steps_of(run)["a"].output["body"], run.tasks) == ({"text": LARGE}, 1)
    assert (len(mock_api.calls), TranscriptPiece.objects.count()) == (1, 0)


def test_a_heavy_process_that_dies_after_playing_back_repeats_no_call(
    engine, mock_api, monkeypatch
):
    def die(*_):
        raise leases.LeaseLost

    url = mock_api.on("POST", "/a", {"text": LARGE})
    zap = ZapFactory(steps=[request(url, method="POST")])
    [run_id] = engine.fire(zap)
    work_once(engine)
    with monkeypatch.context() as patch:
        patch.setattr(leases, "commit", die)
        work_once(engine)
    engine.lapse_leases()
    engine.work()
    assert (engine.read(zap, run_id).status, len(mock_api.calls)) == ("completed", 1)


def test_pages_go_on_in_the_heavy_lane_from_where_they_were(engine, mock_api):
    def page(call):
        number = int(call.query.get("page", 0))
        link = {"Link": f'<{mock_api.url}/a?page={number + 1}>; rel="next"'} if number < 5 else {}
        return Answer(json=[{"n": number, "text": LARGE[::3]}], headers=link)

    step = request(mock_api.on("GET", "/a", page), paginate={"by": "link"})
    run = engine.run(ZapFactory(steps=[step]))
    assert [item["n"] for item in steps_of(run)["a"].output["items"]] == list(range(6))
    assert len(mock_api.calls) == 6


def test_a_large_refusal_is_played_back_once(engine, mock_api):
    url = mock_api.on("GET", "/a", Answer(503, body=LARGE.encode()), {"ok": True})
    zap = ZapFactory(steps=[request(url) | {"retry": {"delay": "1h"}}])
    [run_id] = engine.fire(zap)
    engine.work()
    engine.pass_time(2 * 3600)
    tries = steps_of(engine.read(zap, run_id))["a"].tries
    assert ([each.outcome for each in tries], len(mock_api.calls)) == (["retry", "done"], 2)


def test_a_secret_in_a_large_reply_is_redacted_in_the_heavy_lane(engine, mock_api):
    secret = uuid4().hex
    mock_api.on("GET", "/a", {"echo": secret, "text": LARGE})
    url = mock_api.url.replace("//", f"//me:{secret}@") + "/a"
    run = engine.run(ZapFactory(steps=[request(url)]))
    assert run.status == "completed"
    assert secret not in json.dumps(steps_of(run)["a"].output)


def test_the_transcript_of_a_run_that_has_gone_is_dropped(engine, mock_api):
    engine.fire(ZapFactory(steps=[request(mock_api.on("GET", "/a", {"text": LARGE}))]))
    work_once(engine)
    sql.handover["drop_orphans"].run()
    assert TranscriptPiece.objects.exists()
    Run.objects.all().delete()
    sql.handover["drop_orphans"].run()
    assert not TranscriptPiece.objects.exists()


def test_a_large_digest_is_released_whole_and_once(engine):
    entry = {"name": "d", "entry": "{{trigger.text}}", "count": 4}
    zap = ZapFactory(steps=[{"id": "a", "app": "digest", "action": "append", "input": entry}])
    runs = [engine.run(zap, {"text": LARGE[::3]}) for _ in range(4)]
    assert steps_of(runs[-1])["a"].output["count"] == 4
    assert handover._handovers[zap.version_id] == 1


def test_a_zap_that_keeps_being_handed_over_skips_the_fast_lane(engine, app):
    zap = ZapFactory(steps=[post("a")])
    app.script["a"] = [Done(LARGE)] * 3
    for _ in range(3):
        assert zap.version_id not in handover.list_costly_versions()
        engine.run(zap)
    [run_id] = engine.fire(zap)
    assert leases.take_leases([run_id.hex], uuid4(), "fast", handover.list_costly_versions()) == []
    assert Run.objects.get().status == "queued"


def test_a_zap_that_is_seldom_handed_over_stays_in_the_fast_lane(engine, app):
    zap = ZapFactory(steps=[post("a")])
    for _ in range(4):
        app.script["a"] = [Done(LARGE)]
        engine.run(zap)
        engine.fire(zap, *range(10))
        engine.work()
    assert handover.list_costly_versions() == []
