from datetime import timedelta
from unittest.mock import Mock

import pytest
from django.db import connections

from apps.accounts.actors import Actor
from apps.accounts.models import Notification
from apps.connections.vault import sealing
from apps.connections.vault.master_keys import VaultError
from apps.runs.guards.silence import expect_runs, report_silences
from apps.runs.history.reading import get_run
from apps.runs.history.selection import Selection
from apps.runs.models import Archive, FilePiece, RunFile
from apps.runs.recovery.bulk_replay import replay_runs
from apps.runs.recovery.control import cancel_run, confirm_run, release_run
from apps.runs.recovery.replay import ReplayOptions, replay_run
from apps.runs.retention import archives, bundles, cold, expiry
from apps.runs.retention.purging import PurgeScope, purge_runs
from apps.runs.sweeps import report_failures
from apps.runs.tasks import retain_history
from tests.apps.runs.retention.history import ago, cold_ids, hot_ids, old_run, places_of, sweep
from tests.factories import ZapFactory
from tests.support.api_client import ApiClient
from tests.support.engine import post
from zapcore.errors import Conflict, Invalid, Unavailable
from zapcore.formats.files import File
from zapcore.formats.spools import PIECE_BYTES, Spool
from zapcore.outcomes import Done, Fail
from zapcore.runtime.objectstore import ObjectStore


@pytest.fixture
def api(engine):
    return ApiClient(account__plan__retention_days=365)


@pytest.fixture
def zap(api):
    return ZapFactory(account=api.account, steps=[post("a"), post("b", "{{trigger}}")])


def meanwhile(bucket, act):
    """Do this once, during the next upload."""
    put = bucket.put

    def put_after(name, content):
        bucket.put = put
        act()
        put(name, content)

    bucket.put = put_after


def test_an_archived_run_reads_the_same_with_its_file_until_its_year_is_up(
    engine, app, api, zap, bucket, client
):
    file = File('a "b"\n.html', "text/html", b"the-bytes\x00\xff")
    [run_id] = engine.fire(zap, {"word": "marker", "scan": [file.as_value()]}, files=[file])
    engine.work()
    path = f"/executions/{run_id}"
    before = api.get(path), api.get("/executions?status=completed")
    sweep(days_later=0.9)
    assert (hot_ids(), bucket.names()) == ({run_id}, set())

    sweep(days_later=23 / 24)
    assert places_of("marker", bucket) == places_of("the-bytes", bucket) == {"bucket"}
    assert (api.get(path), api.get("/executions?status=completed")) == before
    download = client.get(
        f"/api/v1{path}/files/{file.id}", HTTP_AUTHORIZATION=f"Bearer {api.token}"
    )
    assert download.getvalue() == file.content
    assert download["Content-Type"] == "application/octet-stream"
    assert download["Content-Disposition"].startswith("attachment")
    api.get(f"{path}/files/{run_id}", status=404)
    for verb in ("cancel", "release", "confirm"):
        assert "it is completed" in api.post(f"{path}/{verb}", status=409)["detail"]
        ApiClient().post(f"{path}/{verb}", status=404)
    ApiClient().get(path, status=404)
    ApiClient().get(f"{path}/files/{file.id}", status=404)

    sweep(days_later=365)
    assert api.get(path) == before[0]
    sweep(days_later=367)
    api.get(path, status=404)
    assert (bucket.names(), Archive.objects.count()) == (set(), 0)


def test_runs_move_together_once_the_oldest_is_due_but_not_those_that_the_guards_read(zap, bucket):
    hour, quiet = 1 / 24, ZapFactory()
    moved = {old_run(zap, 23 * hour), old_run(zap, 3 * hour)}
    old_run(zap, 1.5 * hour), old_run(zap, 45, ended=hour), old_run(quiet, 21 * hour)
    old_run(zap, 2, status="failed", unreported=True)
    sweep()
    assert cold_ids() == moved


def test_a_list_opens_only_the_bundles_that_it_shows(api, zap, bucket, monkeypatch):
    monkeypatch.setattr(archives, "BUNDLE_RUNS", 2)
    monkeypatch.setattr(bundles, "BLOCK_BYTES", 20)
    rare = ZapFactory(account=api.account)
    ids = [old_run(zap, days) for days in (0, 0, 0, 2, 2, 2, 2, 3, 3, 4, 4, 5, 5)]
    ids += [old_run(rare, 6), old_run(zap, 7, status="failed")]
    sweep()
    reads, get = [], bucket.get
    bucket.get = lambda *place: reads.append(place) or get(*place)

    def reads_for(path):
        reads.clear()
        api.get(path)
        return len(reads)

    assert Archive.objects.count() == 7
    assert reads_for("/executions?limit=2") == reads_for("/executions?status=cancelled") == 0
    assert (reads_for("/executions?limit=3"), reads_for("/executions?status=failed")) == (2, 1)
    assert reads_for(f"/executions?workflow_id={rare.pk}") == 1
    assert reads_for(f"/executions/{ids[7]}") == 2  # its bundle's head, and its block
    listed = api.all_pages("/executions?limit=2")
    assert [run["execution_id"] for run in listed] == sorted(map(str, ids), reverse=True)


def test_a_silent_zap_s_watch_learns_of_the_runs_that_leave(zap, bucket):
    expect_runs(zap, 3 * 86400, now=ago(4), afresh=True)
    old_run(zap, 2, started_at=ago(2))
    sweep()
    report_silences(now=ago(0))
    assert cold_ids() and not Notification.objects.exists()


@pytest.mark.parametrize("fault", ["refuses", "loses", "damages"])
def test_the_hot_copy_stays_unless_the_archive_reads_back(zap, bucket, fault):
    run_id, put = old_run(zap, 40), bucket.put
    old_run(ZapFactory(), 40)

    def faulty_put(name, content):
        if fault == "refuses":
            raise Unavailable("Down.")
        if fault == "damages":
            put(name, content[:-1])

    bucket.put = faulty_put
    with pytest.raises(Unavailable):
        retain_history()
    assert (hot_ids(), cold_ids()) == ({run_id}, set())  # and the other has expired all the same
    bucket.put = put
    sweep(days_later=1)
    assert (hot_ids(), cold_ids(), len(bucket.names())) == (set(), {run_id}, 1)


def test_a_large_file_is_archived_in_pieces_and_purged(engine, app, api, zap, bucket, client):
    content = b"a" * PIECE_BYTES + b"b" * PIECE_BYTES + b"c"
    app.script["a"] = 2 * [lambda call: Done(call.files.save_spool("a", "b/c", Spool([content])))]
    [run_id] = engine.fire(zap, {})
    engine.work()
    sweep(days_later=32)
    assert (FilePiece.objects.count(), len(bucket.names())) == (0, 4)
    file = engine.read(zap, run_id).steps[0].output
    path = f"/api/v1/executions/{run_id}/files/{file['file_id']}"
    assert client.get(path, HTTP_AUTHORIZATION=f"Bearer {api.token}").getvalue() == content
    purge_runs(actor=Actor.system(zap.account_id), scope=PurgeScope())
    assert bucket.names() == set()


def test_an_archived_run_is_replayed_with_its_file(engine, app, api, zap, bucket):
    file = File("a", "b/c", b"bytes")

    def read(call):
        return Done(call.files.read(call.input["json"]).content.hex())

    # Reading an archive breaks the step off, and the heavy lane begins it again.
    app.script["b"] = [Fail("No."), read, read]
    [run_id] = engine.fire(zap, file.as_value(), files=[file])
    engine.work()
    report_failures()
    sweep(days_later=32)
    assert not RunFile.objects.exists()
    ApiClient(account=api.account, role="viewer").post(
        f"/executions/{run_id}/replay", {}, status=403
    )
    api.post(f"/executions/{run_id}/replay", {"dry_run": True}, status=200)
    assert cold_ids() == {run_id}
    api.post(f"/executions/{run_id}/replay", {}, status=202)
    sweep()
    engine.work()
    run = engine.read(zap, run_id)
    assert (run.status, run.steps[1].output) == ("completed", b"bytes".hex())
    assert (app.called, run.steps[1].attempts) == ([*"abbb"], 2)
    purge_runs(actor=api.actor, scope=PurgeScope(run_id=run_id))
    assert bucket.names() == set()


@pytest.mark.parametrize("ends", [True, False])
def test_a_replay_during_the_upload_wins(engine, app, zap, bucket, ends):
    app.script["b"] = [Fail("No.")]
    replayed, other = engine.run(zap).execution_id, engine.run(zap).execution_id

    report_failures()

    def replay():
        replay_run(actor=Actor.system(zap.account_id), run_id=replayed)
        if ends:
            engine.work()

    meanwhile(bucket, replay)
    expiry.move_to_cold(now=ago(-32))
    run = engine.read(zap, replayed)
    assert (run.replays, run.status) == (1, "completed" if ends else "queued")
    assert other in cold_ids() and len(bucket.names()) == Archive.objects.count() == 1


def test_one_accounts_lost_key_keeps_no_other_from_being_archived(engine, bucket, monkeypatch):
    zaps = [ZapFactory(account__plan__retention_days=365) for _ in range(2)]
    runs, seal_for, asked = {old_run(zap, 40) for zap in zaps}, sealing.seal_for, []

    def fail_first(row, content):
        asked.append(row.account_id)
        if row.account_id == asked[0]:
            raise VaultError("The key is missing.")
        return seal_for(row, content)

    monkeypatch.setattr(sealing, "seal_for", fail_first)
    monkeypatch.setattr(expiry, "_ACCOUNTS_AT_ONCE", 1)
    expiry.move_to_cold(now=ago(0))
    assert len(cold_ids()) == 1 and cold_ids() | hot_ids() == runs


def test_a_bulk_replay_skips_no_run_for_an_outage(zap, bucket, monkeypatch):
    run_id = old_run(zap, 40, status="failed")
    sweep()
    monkeypatch.setattr("apps.runs.recovery.replay.load_plan", Mock(side_effect=Unavailable))
    with pytest.raises(Unavailable):
        replay_runs(
            actor=Actor.system(zap.account_id), selection=Selection(), options=ReplayOptions()
        )
    assert cold_ids() == {run_id}


def test_a_purge_during_an_upload_or_a_rewrite_leaves_no_copy(api, zap, bucket):
    first, second, third, kept = (old_run(zap, 40, text=f"marker-{n}") for n in range(4))

    def purge(run_id):
        return purge_runs(actor=api.actor, scope=PurgeScope(run_id=run_id))

    meanwhile(bucket, lambda: purge(first))
    sweep()
    meanwhile(bucket, lambda: purge(third))
    purge(second)
    assert [places_of(f"marker-{n}", bucket) for n in range(4)] == [set(), set(), set(), {"bucket"}]
    assert get_run(account_id=zap.account_id, run_id=kept).trigger == "marker-3"


def test_two_sweeps_at_once_archive_a_run_once(zap, bucket):
    run_id = old_run(zap, 40)
    meanwhile(bucket, sweep)
    sweep()
    assert (cold_ids(), len(bucket.names())) == ({run_id}, 1)


def test_while_the_bucket_is_down_every_answer_is_whole_or_says_so(api, zap, bucket, client):
    gone, kept = old_run(zap, 40, text="marker", status="failed"), old_run(zap, 40, status="failed")
    old_run(zap, 0), old_run(zap, 0)
    sweep()
    get = bucket.get

    def down(*place):
        raise Unavailable("Down.")

    bucket.get = down
    for path in (f"/executions/{kept}", "/executions", "/executions?search=x"):
        assert api.get(path, status=503)["detail"] == "Down."
    api.post("/executions/replay", {}, status=503)
    assert api.get("/executions?limit=1")["next"]
    client.force_login(api.member.user)
    for path in ("/", "/runs", "/zaps"):
        assert "Older runs are left out of this page. Down." in client.get(path).text
    assert client.get("/runs", headers={"HX-Request": "true"}).status_code == 503
    assert client.get("/runs/replay").status_code == client.get(f"/runs/{kept}").status_code == 503
    with pytest.raises(Unavailable):
        purge_runs(actor=api.actor, scope=PurgeScope(run_id=gone))
    bucket.get = get
    assert purge_runs(actor=api.actor, scope=PurgeScope(run_id=gone)) == 1
    assert places_of("marker", bucket) == set()


def test_a_lost_bundle_is_named_and_can_be_purged_only_whole(api, zap, bucket):
    first, _ = old_run(zap, 40), old_run(zap, 40)
    sweep()
    bucket.delete(*bucket.names())
    assert "is missing from cold storage" in api.get("/executions", status=503)["detail"]
    with pytest.raises(Unavailable):
        purge_runs(actor=api.actor, scope=PurgeScope(run_id=first))
    assert purge_runs(actor=api.actor, scope=PurgeScope(until=ago(39))) == 2
    assert api.get("/executions")["results"] == []


def test_a_lost_bundle_takes_its_notifications_and_no_others(api, zap, bucket):
    noon = (ago(0) - ago(40).replace(hour=12)) / timedelta(days=1)
    lost = [old_run(zap, noon + offset, status="failed") for offset in (0.1, -0.1)]
    sweep()
    bucket.delete(*bucket.names())
    kept = [old_run(zap, noon), old_run(zap, noon, ended=0)]  # archived, and not yet
    sweep()
    Notification.objects.bulk_create(
        Notification(account=api.account, zap_id=zap.pk, run_id=id_) for id_ in lost + kept
    )
    purge_runs(actor=api.actor, scope=PurgeScope(status="failed", until=ago(1)))
    assert (cold_ids(), hot_ids()) == ({kept[0]}, {kept[1]})
    assert set(Notification.objects.values_list("run_id", flat=True)) == set(kept)


@pytest.mark.parametrize("act", [cancel_run, release_run, confirm_run])
def test_no_transaction_waits_for_the_bucket_to_say_that_a_run_has_ended(api, zap, bucket, act):
    run_id = old_run(zap, 40)
    sweep()
    get, open_at_calls = bucket.get, []
    own = connections["default"]  # the bucket is called from other greenlets
    bucket.get = lambda *place: open_at_calls.append(own.in_atomic_block) or get(*place)
    with pytest.raises(Conflict, match="it is completed"):
        act(actor=api.actor, run_id=run_id)
    assert open_at_calls == [False]


def test_what_a_replay_replaces_stays_for_backups_until_a_week_or_a_purge(api, zap, bucket):
    ids = [old_run(zap, 40, status="failed") for _ in range(4)]
    sweep()
    for run_id, days, objects in ((ids[0], 6, 2), (ids[1], 8, 1), (ids[2], 0, 2)):
        replay_run(actor=api.actor, run_id=run_id)
        expiry.tidy_cold(now=ago(-days))
        assert len(bucket.names()) == objects
    purge_runs(actor=api.actor, scope=PurgeScope(run_id=ids[3]))
    assert bucket.names() == set()


def test_a_read_that_a_purge_overtakes_starts_again(api, zap, bucket):
    gone, kept = old_run(zap, 40), old_run(zap, 40)
    sweep()
    stale = Archive.objects.get()
    purge_runs(actor=api.actor, scope=PurgeScope(run_id=gone))
    bundles_read = iter([stale, Archive.objects.get()])
    read = cold.repeated_if_overtaken(lambda: list(bundles.runs_in([next(bundles_read)])))
    assert [run.id for run in read()[0]] == [kept]


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("s3://b/c", "k"),
        ("http://127.0.0.1", "k"),
        ("http://127.0.0.1:x/b", "k"),
        ("http://127.0.0.1/b", ""),
    ],
)
def test_a_wrong_setting_is_named(url, key):
    with pytest.raises(Invalid, match="ZAPCORE_ARCHIVE_URL"):
        ObjectStore(url, key, key, "us-east-1")


def test_a_bucket_that_is_full_is_still_emptied(zap, bucket):
    old_run(zap, 400)
    sweep(days_later=-100)
    old_run(zap, 40)
    assert len(bucket.names()) == 1

    def full(name, content):
        raise Unavailable("Full.")

    bucket.put = full
    with pytest.raises(Unavailable):
        retain_history()
    assert bucket.names() == set()
