from datetime import timedelta

import pytest
from django.utils import timezone

from apps.accounts import plans
from apps.accounts.actors import Actor
from apps.accounts.models import Notification
from apps.runs.guards.alarms import report_holds
from apps.runs.guards.stuck import report_delays, report_unknown_outcomes
from apps.runs.models import RunStep
from apps.runs.recovery.control import confirm_run
from tests.apps.runs.test_unknown_outcomes import LOST, replaying_zap
from tests.factories import CATCH, ZapFactory
from tests.support.engine import post
from zapcore.outcomes import Fail, Reconnect, Retry, Throttled


def told(report, minutes=0):
    """The notices that a sweep adds, so many minutes from now."""
    known = list(Notification.objects.values_list("pk", flat=True))
    now = timezone.now() + timedelta(minutes=minutes)
    report_holds(now=now)
    report(now=now)
    return list(Notification.objects.exclude(pk__in=known))


def test_many_held_runs_make_one_notice_at_once_and_later_ones_make_another(engine, app):
    zap = ZapFactory(steps=[post("a")])
    app.script["a"] = [LOST] * 31
    engine.fire(zap, *range(30))
    engine.work()
    [notice] = told(report_unknown_outcomes)
    assert (notice.kind, notice.zap_id, notice.awaits_mail) == ("outcome_unknown", zap.pk, True)
    assert "30 runs are held" in notice.body and "Step a: No answer." in notice.body
    assert notice.link.endswith(f"/runs/review?zap={zap.pk}")
    assert told(report_unknown_outcomes, 60) == []
    engine.run(zap)
    assert told(report_unknown_outcomes, 14) == []
    assert "31 runs" in told(report_unknown_outcomes, 16)[0].body
    assert told(report_unknown_outcomes, 23 * 60) == []
    assert len(told(report_unknown_outcomes, 25 * 60)) == 1


def test_a_held_run_keeps_its_place_in_line_and_the_notice_says_so(engine, app):
    definition = {"name": "Z", "trigger": CATCH, "concurrency": 1}
    zap = ZapFactory(definition=definition | {"steps": [post("a", "{{trigger}}")]}, concurrency=1)
    app.script["a"] = [LOST, None, LOST]
    first, _, third = engine.fire(zap, 1, 2, 3)
    engine.pass_time(1)
    [notice] = told(report_unknown_outcomes)
    assert app.sent == [1]
    assert "later runs wait behind it (2 so far) until each is sent again, conf" in notice.body
    confirm_run(actor=Actor.system(zap.account_id), run_id=first)
    engine.pass_time(1)
    assert app.sent == [1, 2, 3]
    assert [each.run_id for each in told(report_unknown_outcomes)] == [third]


@pytest.mark.parametrize(
    ("setback", "minutes"),
    [
        (lambda now: Retry("It is down."), 5),
        (lambda now: Throttled("It is down.", now + 5 * 3600, sent=True), 5),
        (lambda now: Reconnect("It is down."), 5),
        (lambda now: Throttled("It is down.", now + 5 * 3600), 60),
    ],
    ids=["retrying", "refused by the app", "no credentials", "in our own line"],
)
def test_a_step_that_stays_stuck_is_reported_once_for_its_zap(engine, app, setback, minutes):
    zap = ZapFactory(steps=[post("a", retry={"delay": "10s"})])
    app.script["a"] = [setback(engine.clock.time())] * 3
    engine.fire(zap, 1, 2, 3)
    engine.work()
    assert told(report_delays, minutes - 1) == []
    [notice] = told(report_delays, minutes + 1)
    assert notice.kind == "runs_delayed"
    assert all(text in notice.body for text in ("3 runs", "Step a has not got", "It is down."))
    for later in range(30, 200, 30):
        assert told(report_delays, minutes + later) == []


def test_the_wait_counts_from_the_first_try(engine, app):
    zap = ZapFactory(steps=[post("a", retry={"delay": "100s"})])
    app.script["a"] = [Retry("Down.")] * 2
    engine.run(zap)
    engine.pass_time(240)
    assert (len(app.calls), len(told(report_delays, 6))) == (2, 1)


def test_a_wait_for_auto_replay_is_reported(engine, app):
    app.script["a"] = [Retry("Down.")]
    engine.run(replaying_zap(post("a", retry={"attempts": 1})))
    assert "replayed automatically" in told(report_delays, 6)[0].body


def test_a_step_that_recovered_and_a_delay_are_not_reported(engine, app):
    steps = [post("a", retry={"delay": "10s"}), {"id": "later", "delay": {"for": "2d"}}]
    app.script["a"] = [Retry("Down.")]
    engine.run(ZapFactory(steps=steps))
    engine.pass_time(20)
    assert (len(app.calls), told(report_delays, 600)) == (2, [])


def test_a_larger_quota_that_is_used_up_too_is_reported_again(engine, app):
    zap = ZapFactory(steps=[post("a")], account__plan__monthly_tasks=1)
    for _ in range(3):
        engine.run(zap)
    assert len(told(report_delays)) == 1
    plan = zap.account.plan
    plan.monthly_tasks = 2
    plan.save()
    plans._fresh.clear()
    engine.pass_time(1)
    assert (len(app.calls), [each.kind for each in told(report_delays)]) == (2, ["quota_reached"])


@pytest.mark.parametrize(
    ("report", "outcome"), [(report_unknown_outcomes, LOST), (report_delays, Retry("Down."))]
)
def test_a_run_that_cannot_be_read_spares_other_zaps_their_notices(engine, app, report, outcome):
    app.script["a"] = [outcome] * 3
    zaps = [ZapFactory(steps=[post("a", retry={"delay": "1h"})]) for _ in range(3)]
    runs = [engine.run(zap) for zap in zaps]
    RunStep.objects.filter(run_id=runs[1].execution_id).update(state=b'{"awaits":"')
    is_fault = {each.zap_id: each.kind == "upkeep_failed" for each in told(report, 6)}
    assert [is_fault[zap.pk] for zap in zaps] == [False, True, False]


def test_an_approval_that_asks_nobody_is_announced_once(engine, app):
    silent = ZapFactory(steps=[{"id": "ok", "approval": {}}])
    engine.run(ZapFactory(steps=[{"id": "ok", "approval": {"notify": [post("ask")]}}]))
    engine.fire(silent, 1, 2)
    engine.work()
    [notice] = told(report_delays)
    assert (notice.kind, notice.zap_id) == ("approval_needed", silent.pk)
    assert "2 runs wait" in notice.body and "status=approval" in notice.link
    assert told(report_delays, 60) == []


def test_an_approval_whose_notice_did_not_get_through_is_announced(engine, app):
    never = {"id": "f", "filter": {"field": "{{trigger.absent}}", "op": "exists"}}
    app.script["lost"] = [Fail("No such channel")]
    notices = [[never, post("ask")], [post("lost") | {"on_error": "continue"}]]
    zaps = [ZapFactory(steps=[{"id": "ok", "approval": {"notify": each}}]) for each in notices]
    for zap in zaps:
        engine.run(zap)
    assert {each.zap_id for each in told(report_delays)} == {zap.pk for zap in zaps}
