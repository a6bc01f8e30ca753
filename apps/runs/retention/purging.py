"""Removes finished runs on request, wherever they are.

Dedupe keys, polls' seen items, usage and tallies are tables of their own, which this leaves alone.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from apps.accounts import audit
from apps.accounts.actors import Actor
from apps.accounts.models import Notification, Role
from apps.runs.history.archived import Archived
from apps.runs.history.selection import Selection, where_given
from apps.runs.models import Archive, FinishedRun, Run
from apps.runs.retention import cold
from apps.runs.retention.archives import drop_bundles, taking_out
from apps.runs.retention.files import collect_files
from apps.runs.waits.replies import forget_replies
from zapcore.errors import Unavailable
from zapcore.ids import first_id_at
from zapcore.runtime.db import pages_of

logger = logging.getLogger(__name__)

Progress = Callable[[int], None]  # takes the number of runs removed so far


@dataclass(frozen=True, slots=True, kw_only=True)
class PurgeScope:
    run_id: UUID | None = None
    zap_id: UUID | None = None
    status: str | None = None
    until: datetime | None = None  # they ended before this

    def count_finished(self, account_id: int) -> int:
        return self.hot(account_id).count() + self.archived(account_id).count()

    def count_unfinished(self, account_id: int) -> int:
        """Those that a purge passes over."""
        return 0 if self.status else Run.objects.filter(self._named(account_id)).count()

    def hot(self, account_id: int) -> QuerySet[FinishedRun]:
        ended = where_given(finished_at__lt=self.until)
        return FinishedRun.objects.filter(self._named(account_id), ended)

    def archived(self, account_id: int) -> Archived:
        selection = Selection(
            run_ids=[self.run_id] if self.run_id else None,
            zap_id=self.zap_id,
            status=self.status,
            until=self.until,
            ended_before=self.until,
        )
        return Archived(account_id, selection)

    def _named(self, account_id: int) -> Q:
        return Q(account_id=account_id) & where_given(
            id=self.run_id,
            zap_id=self.zap_id,
            status=self.status,
            id__lt=self.until and first_id_at(self.until),
        )


def purge_runs(*, actor: Actor, scope: PurgeScope, progress: Progress | None = None) -> int:
    """Returns how many. Each page commits, so it can be stopped anywhere and run again."""
    actor.require(Role.OWNER)
    given = {name: value for name, value in asdict(scope).items() if value is not None}
    subject = scope.run_id or scope.zap_id or actor.account_id
    audit.record(actor=actor, action="runs.purged", subject=subject, **given)
    removed = remove_runs(actor.account_id, scope, progress)
    collect_files(actor.account_id)
    clear_cold(actor.account_id)
    return removed


def remove_runs(account_id: int, scope: PurgeScope, progress: Progress | None) -> int:
    cold.forget_backups(account_id)
    removed = 0
    # A sweep moves runs from hot to cold, and a replay moves them back.
    for remove in (_remove_hot, _remove_archived, _remove_hot):
        for count in remove(account_id, scope):
            removed += count
            if progress:
                progress(removed)
    return removed


def _remove_hot(account_id: int, scope: PurgeScope) -> Iterator[int]:
    for page in pages_of(scope.hot(account_id)):
        with transaction.atomic():
            ids = list(page.order_by("id").select_for_update().values_list("id", flat=True))
            page.filter(id__in=ids).delete()
            _forget_notifications(account_id, ids)
        forget_replies(run_ids=ids)
        yield len(ids)


def _remove_archived(account_id: int, scope: PurgeScope) -> Iterator[int]:
    """It goes round again for the bundles that have replaced others meanwhile."""
    chosen, seen = scope.archived(account_id), set[Archive]()
    while unseen := [bundle for bundle in chosen.bundles.order_by("last_id") if bundle not in seen]:
        seen.update(unseen)
        for bundle in unseen:
            try:
                if count := _remove_from(bundle, chosen):
                    yield count
            except cold.Overtaken:
                seen.remove(bundle)


def _remove_from(bundle: Archive, chosen: Archived) -> int:
    try:
        if ids := [run.id for run in chosen.within([bundle])]:
            with taking_out([bundle], set(ids)):
                _forget_notifications(bundle.account_id, ids)
            forget_replies(run_ids=ids)
        return len(ids)
    except cold.Unreadable as error:  # it can still go, if none of it was to stay
        if chosen.known_count(bundle) != sum(bundle.zap_runs):
            raise
        logger.warning("%s Its key is erased, so no copy of it can be read.", error)
    ids = _notified_runs_of(bundle)
    with transaction.atomic():
        drop_bundles([bundle])
        _forget_notifications(bundle.account_id, ids)
    return sum(bundle.zap_runs)


def _notified_runs_of(lost: Archive) -> list[UUID]:
    """Its list of runs is gone, so take those in its range of ids that are found nowhere else."""
    own = {"account_id": lost.account_id}
    notices = Notification.objects.filter(**own, run_id__range=(lost.first_id, lost.last_id))
    ids = {id_ for id_ in notices.values_list("run_id", flat=True) if id_}
    for runs in (Run.objects, FinishedRun.objects):  # in the order in which a run moves
        ids -= set(runs.filter(**own, id__in=ids).values_list("id", flat=True))
    archived = Archived(lost.account_id, Selection(status=None, run_ids=ids))
    for other in archived.bundles.exclude(pk=lost.pk):
        with suppress(cold.Unreadable):
            ids -= {run.id for run in archived.within([other])}
    return list(ids)


def _forget_notifications(account_id: int, run_ids: list[UUID]) -> None:
    Notification.objects.filter(account=account_id, run_id__in=run_ids).delete()


def clear_cold(account_id: int) -> None:
    cold.forget_backups(account_id)
    try:
        for bundle in Archive.objects.filter(account_id=account_id, stale=True, file_id=None):
            with suppress(cold.Overtaken), taking_out([bundle], ()):
                pass
        cold.delete_discarded(now=timezone.now(), account_id=account_id)
    except Unavailable as error:
        rest = "The data has left the database, and a sweep will remove it from the bucket."
        raise Unavailable(f"{error} {rest}") from error
