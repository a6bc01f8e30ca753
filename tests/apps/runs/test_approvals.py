from unittest.mock import Mock
from urllib.parse import urlsplit

import pytest
from django.db import OperationalError, connection

from apps.accounts.actors import Actor
from apps.runs.models import FinishedRun, Run, RunStep, Wakeup
from apps.runs.recovery.control import cancel_run
from apps.runs.recovery.replay import replay_run
from apps.runs.waits.approvals import LONGEST_COMMENT
from tests.factories import ZapFactory
from tests.support.engine import post, steps_of
from zapcore.flow import walk
from zapcore.outcomes import Fail


@pytest.fixture
def waiting(engine, app):
    """The link of a run that waits for approval, and a function that reads the run."""
    approval = {"notify": [post("ask", "{{approval.url}}")], "timeout": "2d"}
    zap = ZapFactory(name="<b>Refund</b>", steps=[{"id": "ok", "approval": approval}, post("pay")])
    run_id = engine.run(zap).execution_id

    def read():
        engine.pass_time(0)
        return engine.read(zap, run_id)

    return urlsplit(app.sent[0]).path, read


def test_opening_the_link_decides_nothing_and_approving_twice_resumes_once(client, app, waiting):
    link, read = waiting
    assert b"&lt;b&gt;Refund" in client.get(link).content
    assert client.head(link).status_code == 200
    assert client.post(link).status_code == 400
    assert read().status == "waiting"
    assert [client.post(link, {"decision": "approve"}).status_code for _ in "12"] == [200, 409]
    assert (read().status, app.called) == ("completed", ["ask", "pay"])


def test_a_decision_during_an_outage_is_asked_for_again(client, waiting):
    link, read = waiting
    with connection.execute_wrapper(Mock(side_effect=OperationalError("The server has gone."))):
        assert client.post(link, {"decision": "approve"}).status_code == 503
    assert client.post(link, {"decision": "approve"}).status_code == 200
    assert read().status == "completed"


def test_rejection_skips_what_follows(client, waiting):
    link, read = waiting
    client.post(link, {"decision": "reject", "comment": "Too much"}, "application/json")
    run = read()
    assert (run.status, run.steps[-1].status) == ("filtered", "skipped")
    assert run.steps[0].output["comment"] == "Too much"


def test_a_timeout_skips_what_follows_and_ends_the_link(client, engine, waiting):
    link, read = waiting
    engine.pass_time(2 * 24 * 3600 + 1)
    assert read().status == "filtered"
    assert client.post(link, {"decision": "approve"}).status_code == 409


def test_the_link_cannot_revive_a_run_that_failed_later(client, app, waiting):
    link, read = waiting
    app.script["pay"] = [Fail("No funds.")]
    client.post(link, {"decision": "approve"})
    assert read().status == "failed"
    assert client.post(link, {"decision": "approve"}).status_code == 409
    assert read().status == "failed"


def test_a_changed_link_is_refused(client, waiting):
    assert client.post(waiting[0] + "x", {"decision": "approve"}).status_code == 404


def test_a_comment_is_kept_whole_or_refused(client, waiting):
    link, read = waiting
    refused = client.post(link, {"decision": "approve", "comment": "x" * (LONGEST_COMMENT + 1)})
    assert (refused.status_code, read().status) == (400, "waiting")
    assert "The comment is over 100,000 characters." in refused.text
    client.post(link, {"decision": "approve", "comment": "x" * 5000})
    assert read().steps[0].output["comment"] == "x" * 5000


LARGE = {"field": "{{trigger.amount}}", "op": "gt", "value": 1000}


def review(step_id="review", ask="ask", **keys):
    notify = [post(ask, {"link": "{{approval.url}}"})]
    return {"id": step_id, "approval": {"notify": notify, "timeout": "2d", **keys}}


def if_large(*steps, **more):
    return {"id": "route", "paths": [{"name": "large", "when": LARGE, "steps": [*steps]}], **more}


@pytest.fixture
def decide(client, engine, app):
    """Answers the latest link that was sent, or lets it time out."""

    def decide(decision):
        if decision == "timeout":
            return engine.pass_time(2 * 24 * 3600 + 1)
        link = [sent["link"] for sent in app.sent if isinstance(sent, dict) and "link" in sent][-1]
        answer = {"decision": decision, "comment": "Too much"}
        assert client.post(urlsplit(link).path, answer).status_code == 200
        return engine.pass_time(0)

    return decide


@pytest.fixture
def run_of(engine, decide):
    def run_of(steps, *decisions, amount=5000, account=None):
        zap = ZapFactory(steps=steps, **{"account": account} if account else {})
        run_id = engine.run(zap, {"amount": amount}).execution_id
        for decision in decisions:
            decide(decision)
        run_of.read = lambda: engine.read(zap, run_id)
        run_of.replay = lambda **options: (
            replay_run(actor=Actor.system(zap.account_id), run_id=run_id, **options),
            engine.work(),
        )
        return run_of.read()

    return run_of


@pytest.mark.parametrize(
    ("decision", "branch", "why"),
    [("reject", "sorry", "It was rejected."), ("timeout", "late", "Nobody decided in time.")],
)
def test_an_approval_in_a_path_guards_what_follows_the_paths(run_of, app, decision, branch, why):
    branches = {"on_reject": [post("sorry")], "on_timeout": [post("late")]}
    run = run_of([if_large(review(**branches), post("log")), post("pay")], decision)
    assert app.called == ["ask", branch]
    assert (run.status, run.error) == ("filtered", None)
    assert run.reason == f"The step review ended the run. {why}"
    assert steps_of(run)["pay"].status == "skipped"


def test_an_approval_that_is_given_or_not_needed_goes_on(run_of, app):
    steps = [if_large(review(on_reject=[post("sorry")])), post("pay")]
    assert run_of(steps, "approve").status == run_of(steps, amount=5).status == "completed"
    assert app.called == ["ask", "pay", "pay"]


@pytest.mark.parametrize("key", ["on_reject", "on_timeout"])
@pytest.mark.parametrize("decision", ["reject", "timeout"])
def test_continue_goes_on_after_its_own_ending_only(run_of, app, key, decision):
    steps = [if_large(review(**{key: "continue"})), post("pay", "{{steps.review.approved}}")]
    run = run_of(steps, decision)
    expected = ("completed", [False]) if key == f"on_{decision}" else ("filtered", [])
    assert (run.status, app.sent[1:]) == expected


def test_a_branch_that_does_not_follow_the_approval_goes_on(run_of, app):
    steps = [if_large(review()), post("log", after=[]), post("pay", after=["route", "log"])]
    run = run_of([*steps, post("count", after="log")], "reject")
    assert (run.status, sorted(app.called)) == ("filtered", ["ask", "count", "log"])


def test_in_a_loop_it_ends_that_item(run_of, app):
    body = [if_large(review()), post("pay", "{{item}}")]
    steps = [{"id": "each", "loop": {"over": [1, 2], "steps": body}}, post("report")]
    assert run_of(steps, "reject", "approve").status == "completed"
    assert (app.called, app.sent[2]) == (["ask", "ask", "pay", "report"], 2)


@pytest.mark.parametrize(
    ("steps", "decisions"),
    [
        ([post("broken", on_error=[review()])], ["reject"]),
        ([if_large(review(on_reject=[post("broken")]), on_error="continue")], ["reject"]),
        ([if_large(review(), post("broken", after=[]), on_error="continue")], ["reject"]),
        ([if_large(post("broken"), review(), on_error="continue")], []),
        ([review(ask="broken") | {"on_error": [post("alert")]}], []),
        ([review("outer", notify=[review()], on_reject="continue")], ["reject"]),
        ([{"id": "f", "filter": LARGE | {"field": "{{1 | divide(0)}}"}, "on_error": []}], []),
        ([post("broken", on_error=[{"id": "f", "filter": {"not": LARGE}}])], []),
    ],
)
def test_handling_an_error_does_not_pass_a_guard(run_of, app, steps, decisions):
    app.script["broken"] = [Fail("No.")]
    assert run_of([*steps, post("pay")], *decisions).status == "filtered"
    assert "pay" not in app.called


def test_a_fallback_can_ask_in_another_way(run_of, app):
    app.script["chat"] = [Fail("No.")]
    steps = [review(ask="chat") | {"on_error": [review("second", "mail")]}, post("pay")]
    assert (run_of(steps, "approve").status, app.called) == ("completed", ["chat", "mail", "pay"])


@pytest.mark.parametrize(
    ("decision", "failures", "status"),
    [("approve", [], "completed"), ("reject", [], "filtered"), ("reject", [Fail("")], "filtered")],
)
def test_a_childs_approval_guards_the_parent(run_of, app, decision, failures, status):
    app.script["sorry"] = [*failures]
    child = ZapFactory(key="check", steps=[review(on_reject=[post("sorry")])])
    call = {"id": "check", "app": "zapcore", "action": "call", "input": {"zap": "check"}}
    steps = [if_large(call | {"on_error": "continue"}), post("pay")]
    run = run_of(steps, decision, account=child.account)
    assert (run.status, "pay" in app.called) == (status, decision == "approve")
    assert decision == "approve" or "It was rejected." in run.reason


def test_cancelling_a_child_does_not_stand_for_its_approval(run_of, engine, app):
    child = ZapFactory(key="check", steps=[review()])
    call = {"id": "check", "app": "zapcore", "action": "call", "input": {"zap": "check"}}
    run_of([call | {"on_error": "continue"}, post("pay")], account=child.account)
    cancel_run(actor=Actor.system(child.account_id), run_id=Run.objects.get(zap_id=child.pk).id)
    engine.pass_time(0)
    assert (run_of.read().status, app.called) == ("filtered", ["ask"])


def test_a_replay_keeps_the_decision_unless_it_starts_from_the_approval(run_of, decide, app):
    app.script["sorry"] = [Fail("No.")]
    sorry = post("sorry", "{{steps.review.comment}}")
    assert run_of([if_large(review(on_reject=[sorry])), post("pay")], "reject").status == "failed"
    for options in ({}, {"from_step": "sorry"}, {"from_step": "pay"}):
        run_of.replay(**options)
        assert run_of.read().status == "filtered"
    assert app.sent[1:] == ["Too much"] * 3
    run_of.replay(from_step="review")
    decide("approve")
    assert (run_of.read().status, app.called[-2:]) == ("completed", ["ask", "pay"])


def test_a_run_that_was_stored_beyond_a_rejection_stops(run_of, engine, app, monkeypatch):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(walk, "find_denial", lambda *_: None)
        run_of([if_large(review()), {"id": "rest", "delay": {"for": "1h"}}, post("pay")], "reject")
    assert RunStep.objects.filter(step_id="rest").exists()
    engine.pass_time(3601)
    run = run_of.read()
    assert (run.status, app.called) == ("filtered", ["ask"])
    assert [step.status for step in run.steps[-2:]] == ["skipped", "skipped"]


def test_cancelling_a_run_cancels_those_that_it_waits_for(run_of, engine, app):
    def call(key):
        return {"id": key, "app": "zapcore", "action": "call", "input": {"zap": key}}

    inner = ZapFactory(key="inner", steps=[review(), post("pay")])
    ZapFactory(key="outer", account=inner.account, steps=[call("inner")])
    run_of([call("outer")], account=inner.account)
    cancel_run(actor=Actor.system(inner.account_id), run_id=Run.objects.get(parent_id=None).id)
    assert list(FinishedRun.objects.values_list("status", flat=True)) == ["cancelled"] * 3
    assert not (Run.objects.exists() or Wakeup.objects.exists())


@pytest.mark.parametrize(("decision", "words"), [("approve", "approved"), ("reject", "rejected")])
def test_a_used_link_says_which_way_it_went(client, waiting, decision, words):
    link, read = waiting
    client.post(link, {"decision": decision})
    assert f"This was {words} on" in client.get(link).text
    assert read().status != "waiting"
    assert f"This was {words} on" in client.post(link, {"decision": "approve"}).text
