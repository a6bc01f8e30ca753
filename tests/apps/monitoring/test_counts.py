import time
from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import call_command
from django.db.models import F
from django.utils import timezone

from apps.accounts.actors import Actor
from apps.accounts.tokens import create_token
from apps.connections.traffic.pacing import LearnedRates
from apps.metrics import store
from apps.metrics.models import AccountMinute, LevelMinute
from apps.metrics.tasks import forget_old_minutes
from apps.monitoring.exposition import expose_installation
from apps.monitoring.status import read_status
from apps.monitoring.views import operator_token
from apps.runs import health
from apps.runs.models import Run
from apps.runs.waits.pausing import pause_zap, resume_zap
from apps.runs.worker.progress import WorkerProgress
from tests.apps.monitoring.scraping import Samples
from tests.factories import ZapFactory, make_actor
from tests.support.engine import post
from tests.support.mock_api import Answer
from zapcore import fairqueue
from zapcore.errors import Unavailable
from zapcore.limiter import Bucket, Limiter, Mode, NoToken, TokenWait, parse_rate
from zapcore.outcomes import Done, Retry
from zapcore.runtime import metrics
from zapcore.runtime.metrics.instruments import SECONDS, quantile

pytestmark = pytest.mark.usefixtures("transactional_db")


def served():
    store.store_metrics()
    return Samples(expose_installation(now=timezone.now()).decode())


def make_zap(*steps):
    trigger = {"app": "webhook", "event": "catch"}
    definition = {"name": "Counted", "trigger": trigger, "steps": list(steps or [post("a")])}
    return ZapFactory(definition=definition, status="active")


def age_runs(seconds):
    Run.objects.update(queued_at=F("queued_at") - timedelta(seconds=seconds))


def add_worker(**report):
    fairqueue.claim("w", 1, {}, 1)
    health.report_worker("w", **{"runs": 0, "quiet_for": 0, "stuck_for": 0} | report)


@pytest.mark.parametrize("commits", [True, False])
def test_a_batch_that_got_no_answer_is_added_once(monkeypatch, commits):
    run = store._add.run

    def unanswered(**batch):
        if commits:
            run(**batch)
        raise Unavailable("No answer.")

    metrics.count_hook("accepted")
    with monkeypatch.context() as patch:
        patch.setattr(store._add, "run", unanswered)
        store.store_metrics()
        metrics.count_hook("accepted")
        store.store_metrics()
    assert served()("hooks_total", result="accepted") == 2
    assert sum(LevelMinute.objects.values_list("met", flat=True)) == 2


def test_labels_are_bounded_however_many_apps_and_accounts_there_are():
    for number in range(store.ACCOUNTS_STORED + 50):
        metrics.steps.pending[f"partner_{number}", "done"] += 1
        metrics.count_lease(10**6 + number, 0)
    metrics.steps.pending["slack", "done"] += 1
    for weight in range(2, 14):
        account_id = make_actor().account_id
        for _ in range(weight):
            metrics.count_lease(account_id, 0)
    samples = served()
    assert samples("steps_total", app="other", outcome="done") == store.ACCOUNTS_STORED + 50
    assert {each.labels["app"] for each in samples.named("steps_total")} == {
        "http",
        "other",
        "slack",
    }
    assert AccountMinute.objects.count() == store.ACCOUNTS_STORED
    assert len(samples.named("account_queue_depth")) == 10
    assert samples.named("account_queue_depth", account=str(account_id))


def test_time_in_the_queue_counts_but_holds_and_waits_do_not(engine):
    zap = make_zap()
    actor = Actor.system(zap.account_id)
    outcomes = [Retry("Later.", not_before=time.time() + 600), Done({})]
    engine.answer_with(lambda _: outcomes.pop(0))
    pause_zap(zap_id=zap.pk, reason="owner", actor=actor)
    engine.fire(zap, request={})
    age_runs(3600)
    resume_zap(zap_id=zap.pk, reason="owner", actor=actor)
    age_runs(100)
    engine.work()
    engine.pass_time(700)
    samples = served()
    assert 100 <= samples("hook_start_seconds_sum") < 200
    assert 100 <= samples("run_seconds_sum") < 200
    assert samples("hook_start_seconds_count") == samples("run_seconds_count") == 1
    for level in ("hook_start", "run_time"):
        assert samples("service_level_events_total", level=level, result="missed") == 1
    for outcome in ("retry", "done"):
        assert samples("steps_total", app="http", outcome=outcome) == 1


def test_the_time_that_a_dead_worker_held_a_run_counts(engine):
    engine.answer_with(lambda _: Done({}))
    engine.fire(make_zap())
    engine.lease()
    age_runs(100)
    engine.lapse_leases()
    engine.work()
    samples = served()
    assert samples("runs_rescued_total") == 1
    assert 100 <= samples("run_seconds_sum") < 200


def test_an_open_breaker_is_counted(engine, mock_api, eventually, monkeypatch):
    monkeypatch.setenv("ZAPCORE_EGRESS_ALLOW", "127.0.0.0/8")
    step = post("a", retry={"attempts": 1})
    step["input"]["url"] = mock_api.on("POST", "/a", Answer(500))
    zap = make_zap(step)
    for _ in range(6):
        engine.run(zap)
    eventually(lambda: served()("open_breakers") == 1)
    assert served()("breaker_trips_total") >= 1


def test_limiter_waits_and_deferrals_are_counted():
    limiter, buckets = Limiter(LearnedRates()), [Bucket.declared("counted", parse_rate("1/h"))]
    booked = 0
    with pytest.raises(NoToken):
        for booked in range(5):
            TokenWait(limiter, buckets, id=str(booked), mode=Mode.IN_LINE, patience=2).book()
    samples = served()
    assert samples("limiter_wait_seconds_count") == booked
    assert samples("limiter_deferrals_total") == 1


def test_a_tenant_sees_only_its_own_figures(client, engine):
    other, actor = make_zap(), make_actor()
    engine.fire(other, {}, {}, {})
    for delay in [0.02] * 98 + [4, 4]:
        metrics.count_lease(actor.account_id, delay)
    store.store_metrics()

    def get(token):
        return client.get("/metrics", headers={"Authorization": f"Bearer {token}"})

    own = Samples(get(create_token(actor=actor, name="Scraper")).content.decode())
    assert {sample.labels.get("account") for sample in own} == {str(actor.account_id)}
    assert 0.01 < own("account_queue_delay_seconds", percentile="50") <= 0.025
    assert 2.5 < own("account_queue_delay_seconds", percentile="99") <= 5
    everything = Samples(get(operator_token()).content.decode())
    assert everything("account_queue_depth", account=str(other.account_id)) == 3
    assert everything("unfinished_runs", state="queued") == 3
    refused = [client.get("/metrics"), get(""), get("wrong"), get("é")]
    assert {reply.status_code for reply in refused} == {401}


def test_quantiles_at_the_edges():
    assert quantile({}, 0.5) is None
    assert quantile({0: 2}, 0.5) == SECONDS[0] / 2
    assert quantile({0: 1, len(SECONDS): 1}, 0.99) == SECONDS[-1]


def test_old_minutes_are_forgotten_and_totals_are_not():
    metrics.count_ending(1, "completed", 1)
    store.store_metrics()
    forget_old_minutes()
    assert AccountMinute.objects.exists() and LevelMinute.objects.exists()
    for model in (AccountMinute, LevelMinute):
        model.objects.update(minute=F("minute") - timedelta(days=31))
    forget_old_minutes()
    assert not (AccountMinute.objects.exists() or LevelMinute.objects.exists())
    assert served()("runs_total", status="completed") == 1


def test_health_waits_for_no_first_tick_but_notices_when_they_stop(redis):
    assert list(health.check_health().problems) == ["workers"]
    add_worker()
    assert health.check_health().passed == list(health.CHECKS)
    redis.incrbyfloat("health:tick", -health.BEAT_SECONDS - 1)
    assert list(health.check_health().problems) == ["beat"]
    health.note_tick()
    assert not health.check_health().problems


def test_a_heavy_lane_is_missed_only_while_work_waits_for_one(redis):
    add_worker()
    health.note_tick()
    redis.incrbyfloat("health:heavy_served", -2 * health.BEAT_SECONDS - 1)
    assert not health.check_health().problems
    redis.lpush("heavy", "a task")
    health.note_tick()
    assert list(health.check_health().problems) == ["heavy"]
    health.report_heavy_lane("w")
    assert not health.check_health().problems


def test_a_quiet_worker_is_healthy_until_runs_are_overlooked(engine):
    engine.fire(make_zap())
    add_worker(quiet_for=1000)
    assert not health.check_health().problems
    age_runs(1000)
    add_worker(quiet_for=1000)
    assert list(health.check_health().problems) == ["progress"]
    add_worker(quiet_for=1)  # a backlog that is being worked off
    assert not health.check_health().problems


def test_a_worker_that_drops_every_run_is_stuck():
    progress = WorkerProgress()
    for now in range(1000, 1200, 16):
        progress.note_lease(now)
    assert progress.stuck_for(1200, has_runs=False, lease_seconds=15) == 200
    assert progress.stuck_for(1300, has_runs=False, lease_seconds=15) == 0
    progress.note_lease(2000)
    progress.note_write(2010)
    assert progress.stuck_for(2011, has_runs=True, lease_seconds=15) == 1


def test_status_is_degraded_while_a_service_level_is_missed():
    add_worker()
    for _ in range(5):
        assert read_status(now=timezone.now()).verdict == "healthy"
        metrics.count_hook("unavailable")
        store.store_metrics()
        add_worker()
    output = StringIO()
    with pytest.raises(SystemExit, match="1"):
        call_command("status", stdout=output)
    assert "degraded.\nHooks and API calls answered: 0% in the last 5" in output.getvalue()
