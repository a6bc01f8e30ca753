"""Moves finished runs to bundles in cold storage, and reads them there.

No lock is held while the bucket is called. A bundle counts only if, once it has been verified, the
runs in it are still as they were; a replay or a purge that came first makes it be written again.
"""

from datetime import datetime
from uuid import UUID

import msgspec
from django.db import transaction
from django.db.models import QuerySet

from apps.runs.faults import sparing_others
from apps.runs.history.partitions import hold_partitions
from apps.runs.history.selection import first_ids
from apps.runs.models import Archive, ArchivedRun, FinishedRun
from apps.runs.retention import cold
from apps.runs.retention.files import archive_files, files_of
from zapcore.errors import Unavailable
from zapcore.runtime.limits import MB

BUNDLE_RUNS = 1000
_BUNDLE_BYTES = 4 * MB  # reading one run fetches its whole bundle


class StoredRun(msgspec.Struct):
    """A run in a bundle, which is a MessagePack list of these. Old bundles must stay readable."""

    id: UUID
    account_id: int
    zap_id: UUID
    version_id: int
    status: str
    error: str | None
    failed_step: str | None
    tasks: int
    replays: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime
    event: bytes
    steps: bytes


_decode = msgspec.msgpack.Decoder(list[StoredRun]).decode
_SUMMARY = [name for name in StoredRun.__struct_fields__ if hasattr(ArchivedRun, name)]


def archive_runs(account_id: int, runs: QuerySet[FinishedRun]) -> None:
    """A run that is changing just now is left for the next sweep."""
    left = runs = runs.filter(account_id=account_id).order_by("id")
    while ids := first_ids(left, count=BUNDLE_RUNS, size=_BUNDLE_BYTES):
        page = runs.filter(id__range=(ids[0], ids[-1]))
        if not _archive_page(account_id, page):
            _archive_page(account_id, page)
        left = runs.filter(id__gt=ids[-1])


def _archive_page(account_id: int, page: QuerySet[FinishedRun]) -> bool:
    runs = [StoredRun(*row) for row in page.values_list(*StoredRun.__struct_fields__)]
    if not runs:
        return True
    files = {run.id: files_of(run.event + run.steps) for run in runs}
    archive_files(account_id, {id_ for ids in files.values() for id_ in ids})
    archive = cold.write(account_id, msgspec.msgpack.encode(runs))
    entries = [
        ArchivedRun(
            archive_id=archive.pk,
            file_ids=files[run.id],
            **{name: getattr(run, name) for name in _SUMMARY},
        )
        for run in runs
    ]
    hot = page.filter(id__in=files)
    try:
        with transaction.atomic():
            locked = hot.select_for_update(skip_locked=True).values_list("id", "finished_at")
            if list(locked) != [(run.id, run.finished_at) for run in runs]:
                raise cold.Overtaken
            cold.keep(archive)
            ArchivedRun.objects.bulk_create(entries)
            hot.delete()
    except cold.Overtaken:
        cold.abandon(archive)
        return False
    return True


def read_archived(*, account_id: int, run_id: UUID) -> FinishedRun | None:
    """An unsaved copy of the run. Raises Unavailable if cold storage cannot give it."""
    found = _find(account_id, run_id)
    return found and found[1]


def _find(account_id: int, run_id: UUID) -> tuple[Archive, FinishedRun] | None:
    while archive := Archive.objects.filter(account_id=account_id, runs=run_id).first():
        if (bundle := _read_bundle(archive)) is not None:
            [run] = [run for run in bundle if run.id == run_id]
            return archive, FinishedRun(**msgspec.structs.asdict(run))
    return None


def _read_bundle(archive: Archive) -> list[StoredRun] | None:
    """None if it has just been replaced."""
    try:
        return _decode(cold.read(archive))
    except Unavailable:
        if Archive.objects.filter(pk=archive.pk).exists():
            raise
        return None


def restore_run(*, account_id: int, run_id: UUID) -> None:
    """Bring the run back to hot history, if it is archived. Its files are read where they are."""
    while found := _find(account_id, run_id):
        archive, run = found
        with transaction.atomic():
            hold_partitions()
            if forget_archived(ArchivedRun.objects.filter(id=run_id, archive=archive)):
                run.save(force_insert=True)
                return


@transaction.atomic(savepoint=False)
def forget_archived(runs: QuerySet[ArchivedRun]) -> list[UUID]:
    """Returns their ids. Their bytes go with `rewrite_stale_bundles` and `collect_files`."""
    rows = list(runs.order_by("id").select_for_update().values_list("id", "archive", "file_ids"))
    ids = [id_ for id_, _, _ in rows]
    ArchivedRun.objects.filter(id__in=ids).delete()
    _mark_stale(Archive.objects.filter(pk__in={archive_id for _, archive_id, _ in rows}))
    _mark_stale(Archive.objects.filter(file_id__in={id_ for _, _, files in rows for id_ in files}))
    return ids


def _mark_stale(archives: QuerySet[Archive]) -> None:
    locked = archives.order_by("pk").select_for_update().values_list("pk", flat=True)
    Archive.objects.filter(pk__in=list(locked)).update(stale=True)


def rewrite_stale_bundles(*, account_id: int | None = None) -> None:
    """Replace each bundle that has lost runs. One that cannot be read stops no other."""
    stale = Archive.objects.filter(stale=True, file_id=None)
    if account_id is not None:
        stale = stale.filter(account_id=account_id)
    cold.discard(stale.filter(runs=None))
    fatal = Unavailable if account_id is None else Exception  # a purge must not claim success
    fault = None
    for archive in list(stale):
        try:
            with sparing_others(
                "erase archived runs", account_id=archive.account_id, stop_for=fatal
            ):
                while not _rewrite(archive):
                    pass
        except cold.Unreadable as error:
            fault = error
    if fault:
        raise fault


def _rewrite(old: Archive) -> bool:
    members = ArchivedRun.objects.filter(archive=old).order_by("id")
    if not (ids := set(members.values_list("id", flat=True))):
        cold.discard(Archive.objects.filter(pk=old.pk))
        return True
    if (bundle := _read_bundle(old)) is None:
        return False
    new = cold.write(old.account_id, msgspec.msgpack.encode([r for r in bundle if r.id in ids]))
    try:
        with transaction.atomic():
            if set(members.select_for_update().values_list("id", flat=True)) != ids:
                raise cold.Overtaken
            cold.keep(new)
            members.update(archive=new)
            cold.discard(Archive.objects.filter(pk=old.pk))
    except cold.Overtaken:
        cold.abandon(new)
        return False
    return True
