from datetime import UTC, datetime, timedelta
from uuid import uuid4

import gevent
import pytest
from django.db import IntegrityError, connection, transaction

from apps.accounts.actors import Actor
from apps.runs import admission, dispatch
from apps.runs.admission import Arrival, Event, StaleZap, admit, dropped_duplicates
from apps.runs.dispatch import refill_queues, wait_for_dispatch
from apps.runs.files import RunFiles
from apps.runs.history.partitions import create_partitions
from apps.runs.models import DedupeKey, FinishedRun, Run, RunFile
from apps.runs.recovery.control import cancel_runs_of, release_flood
from tests.factories import ZapFactory
from zapcore import fairqueue
from zapcore.errors import NotFound
from zapcore.formats.files import File


def arrival(zap, *events, **more):
    return Arrival(zap.pk, zap.account_id, zap.version_id, zap.revision, events, **more)


def keyed(*keys):
    return [Event(n, dedupe_key=key) for n, key in enumerate(keys)]


def test_every_character_and_digit_survives(engine):
    trigger = {"z": "a\0b\u2028😀", "a": 10**3999, "m": None}
    run = engine.run(ZapFactory(), trigger)
    assert list(run.trigger.items()) == list(trigger.items())


@pytest.mark.parametrize("change", [{"revision": 2}, {"status": "off"}, {"status": "deleted"}])
def test_a_stale_view_of_the_zap_stores_nothing_and_spares_its_neighbours(engine, change):
    zap, other = ZapFactory(), ZapFactory()
    type(zap).objects.filter(pk=zap.pk).update(**change)
    neighbour = gevent.spawn(admit, arrival(other, Event(1)))
    with pytest.raises(StaleZap):
        admit(arrival(zap, Event(1, dedupe_key="k")))
    assert [run.id for run in Run.objects.all()] == neighbour.get().run_ids
    assert not DedupeKey.objects.exists()


def test_a_key_fires_once_per_zap_and_an_empty_key_always(engine):
    zap, other = ZapFactory(), ZapFactory()
    assert admit(arrival(zap, *keyed("a", "a", "", "", None, "b"))).duplicates == 1
    racing = [gevent.spawn(admit, arrival(zap, *keyed("b", "c"))) for _ in range(5)]
    assert sum(len(job.get().run_ids) for job in racing) == 1
    assert admit(arrival(other, *keyed("a"))).duplicates == 0
    assert dropped_duplicates([zap.pk, other.pk]) == {zap.pk: 10, other.pk: 0}


def test_a_key_is_forgotten_after_its_window(engine):
    zap = ZapFactory()
    admit(arrival(zap, *keyed("a", "b"), dedupe_window=0))
    assert admit(arrival(zap, *keyed("a"))).duplicates == 0
    admission.forget_dedupe_keys()
    assert DedupeKey.objects.count() == 1


def test_runs_commit_with_the_callers_transaction(engine):
    zap = ZapFactory()
    with transaction.atomic():
        admit(arrival(zap, *keyed("a")))
        transaction.set_rollback(True)
    assert len(admit(arrival(zap, *keyed("a"))).run_ids) == Run.objects.count() == 1


def test_a_shared_file_is_stored_once_and_only_its_account_reads_it(engine):
    zap, file = ZapFactory(), File("a.bin", "application/pdf", b"\xff\0")
    engine.fire(zap, 1, 2, files=[file])
    assert RunFile.objects.count() == 1
    assert RunFiles(zap.account_id, uuid4()).read(file.as_value()) == file
    with pytest.raises(NotFound):
        RunFiles(zap.account_id + 1, uuid4()).read(file.as_value())


def test_a_flushed_queue_is_rebuilt_in_order(engine, redis):
    ids = engine.fire(ZapFactory(account__plan__concurrency=5000), *range(2500))
    wait_for_dispatch()
    redis.flushall()
    fairqueue.fill(lambda: refill_queues(whole=True))
    assert fairqueue.claim("w", 5000, {}, 5000).run_ids == [id_.hex for id_ in ids]


@pytest.mark.parametrize("whole", [True, False])
def test_the_queues_of_many_accounts_are_rebuilt_in_pages(engine, redis, monkeypatch, whole):
    monkeypatch.setattr(dispatch, "_PAGE", 6)
    monkeypatch.setattr(dispatch, "_FEW", 2)
    queued = [engine.fire(ZapFactory(), *range(count)) for count in (1, 2, 3, 8, 15)]
    wait_for_dispatch()
    redis.flushall()
    fairqueue.fill(lambda: refill_queues(whole=whole))
    expected = [id_.hex for ids in queued for id_ in (ids if whole else ids[:8])]
    assert sorted(fairqueue.claim("w", 100, {}, 100).run_ids) == sorted(expected)


@pytest.mark.parametrize(("verb", "finished"), [(release_flood, 5), (cancel_runs_of, 3)])
def test_a_burst_past_the_flood_threshold_waits_for_review(engine, verb, finished):
    zap = ZapFactory(flood_threshold=3)
    ids = engine.fire(zap, 1, 2) + engine.fire(zap, 3, 4, 5)
    engine.pass_time(3600)
    assert [engine.read(zap, id_).status for id_ in ids] == ["completed"] * 3 + ["held"] * 2
    assert verb(actor=Actor.system(zap.account_id), zap_id=zap.pk) == 2
    engine.work()
    assert FinishedRun.objects.filter(status="completed").count() == finished


@pytest.mark.parametrize(
    ("change", "constraint"),
    [
        ({"status": "completed"}, "run_is_unfinished"),
        ({"status": "running"}, "run_leased_exactly_while_running"),
        ({"hold": "zap"}, "run_held_exactly_with_a_reason"),
    ],
)
def test_an_impossible_state_is_refused(engine, change, constraint):
    engine.fire(ZapFactory())
    with pytest.raises(IntegrityError, match=constraint):
        Run.objects.update(**change)


def test_a_run_goes_to_the_partition_of_its_day(engine):
    now = datetime.now(UTC)
    create_partitions(now=now - timedelta(days=1))
    create_partitions(now=now)
    run = engine.run(ZapFactory())
    day = datetime.fromtimestamp((run.execution_id.int >> 80) / 1000, UTC)
    with connection.cursor() as cursor:
        cursor.execute("SELECT tableoid::regclass::text FROM runs_finishedrun")
        assert cursor.fetchall() == [(f"runs_finishedrun_{day:%Y%m%d}",)]
