"""Finds runs in cold storage. The bundles' rows say which few must be opened, and often suffice."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator
from operator import attrgetter
from uuid import UUID

from django.db import connection
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from apps.accounts.text import storable
from apps.runs.history.selection import Selection, where_given
from apps.runs.models import Archive, FinishedRun, Run
from apps.runs.models.archives import IS_BUNDLE
from apps.runs.retention.bundles import ArchivedRun, load, runs_in
from apps.runs.retention.cold import repeated_if_overtaken
from zapcore.flow.status import RunStatus
from zapcore.runtime.db import uuid_array
from zapcore.runtime.objectstore import CALLS_AT_ONCE

_PAGE = 200
_NO_ID, _LAST_ID = UUID(int=0), UUID(int=2**128 - 1)
# As `icontains` does it, since PostgreSQL's idea of case is not Python's.
_HOLDING = "SELECT error FROM unnest(%s::text[]) error WHERE strpos(upper(error), upper(%s)) > 0"


class Archived:
    """The archived runs of a selection, which does not apply its `search`.

    `floor` is the least id to take, and `after` and `before` are ids to stay between.
    """

    def __init__(
        self,
        account_id: int | None,
        selection: Selection,
        *,
        floor: UUID | None = None,
        after: UUID | None = None,
        before: UUID | None = None,
    ) -> None:
        self._wanted, (since, until) = selection, selection.id_range()
        self._ids = None if selection.run_ids is None else set(selection.run_ids)
        lows = [since, floor, after and UUID(int=min(after.int + 1, _LAST_ID.int))]
        self._low = max(filter(None, lows), default=_NO_ID)
        self._high = min(filter(None, [until, before]), default=_LAST_ID)
        self.bundles: QuerySet[Archive] = Archive.objects.filter(
            IS_BUNDLE,
            where_given(
                account_id=account_id,
                last_id__gte=self._low,
                first_id__lt=self._high,
                zap_ids__contains=selection.zap_id and [selection.zap_id],
                statuses__contains=selection.status and [selection.status],
                first_ended_at__lt=selection.ended_before,
            ),
        )
        if self._ids is not None:
            self.bundles = _spanning(self.bundles, sorted(self._ids))

    def first(self, count: int, *, newest: bool) -> list[ArchivedRun]:
        """The newest or oldest, in that order. Bundles overlap, but no two begin or end alike."""
        edge, beyond, within = ("last_id", "lt", "gt") if newest else ("first_id", "gt", "lt")
        left = bundles = self.bundles.order_by(f"-{edge}" if newest else edge)
        found: list[ArchivedRun] = []
        while group := self._enough(list(left[:CALLS_AT_ONCE]), count):
            # A bundle that is replaced meanwhile may come again.
            seen = {run.id: run for run in (*found, *self.within(group))}
            found = sorted(seen.values(), key=attrgetter("id"), reverse=newest)[:count]
            left = bundles.filter(**{f"{edge}__{beyond}": getattr(group[-1], edge)})
            if len(found) == count:
                left = left.filter(**{f"{edge}__{within}": found[-1].id})
        return found

    def all(self) -> Iterator[ArchivedRun]:
        return self.within(list(self.bundles))

    def count(self) -> int:
        known = {bundle: self.known_count(bundle) for bundle in self.bundles}
        unknown = [bundle for bundle, count in known.items() if count is None]
        return sum(filter(None, known.values())) + sum(1 for _ in self.within(unknown))

    def known_count(self, bundle: Archive) -> int | None:
        """How many of its runs are selected, if its row tells."""
        assert bundle.first_id and bundle.last_id and bundle.last_ended_at
        wanted = self._wanted
        is_told = (
            self._low <= bundle.first_id <= bundle.last_id < self._high
            and (wanted.failed_step, wanted.error, self._ids) == (None, None, None)
            and (not wanted.status or bundle.statuses == [wanted.status])
            and (not wanted.ended_before or bundle.last_ended_at < wanted.ended_before)
        )
        return self._at_most(bundle) if is_told else None

    def among(self, runs: list[ArchivedRun]) -> list[ArchivedRun]:
        wanted, low, high = self._wanted, self._low.int, self._high.int
        step = wanted.failed_step and storable(wanted.failed_step)
        runs = [
            run
            for run in runs
            if low <= run.id.int < high
            and (wanted.zap_id is None or run.zap_id == wanted.zap_id)
            and (wanted.status is None or run.status == wanted.status)
            and (step is None or run.failed_step == step)
            and (wanted.ended_before is None or run.finished_at < wanted.ended_before)
            and (self._ids is None or run.id in self._ids)
        ]
        if runs and wanted.error is not None:
            with connection.cursor() as cursor:
                errors = list({run.error for run in runs})
                cursor.execute(_HOLDING, [errors, storable(wanted.error)])
                holding = {error for (error,) in cursor.fetchall()}
            return [run for run in runs if run.error in holding]
        return runs

    def within(self, bundles: list[Archive]) -> Iterator[ArchivedRun]:
        for runs in runs_in(bundles):
            yield from self.among(runs)

    def _at_most(self, bundle: Archive) -> int:
        counts = zip(bundle.zap_ids, bundle.zap_runs, strict=True)
        return sum(count for zap_id, count in counts if self._wanted.zap_id in (None, zap_id))

    def _enough(self, bundles: list[Archive], count: int) -> list[Archive]:
        for taken, bundle in enumerate(bundles, 1):
            if (count := count - self._at_most(bundle)) <= 0:
                return bundles[:taken]
        return bundles


def _spanning(bundles: QuerySet[Archive], ids: list[UUID]) -> QuerySet[Archive]:
    if not ids:
        return bundles.none()
    bundles = bundles.filter(last_id__gte=ids[0], first_id__lte=ids[-1])
    if len(ids) == 1:
        return bundles
    spans = bundles.values_list("pk", "first_id", "last_id")
    # By what they lack, so that a bundle which has just replaced another is not lost.
    return bundles.exclude(pk__in=[pk for pk, *span in spans if not _spans(span[0], span[1], ids)])


def _spans(first: UUID | None, last: UUID | None, ids: list[UUID]) -> bool:
    assert first and last
    return bisect_left(ids, first) < bisect_right(ids, last)


@repeated_if_overtaken
def find_archived(account_id: int | None, run_ids: Collection[UUID]) -> dict[UUID, ArchivedRun]:
    """Most runs that are asked for by id have failed, so those bundles are opened first."""
    left, found = sorted(run_ids), dict[UUID, ArchivedRun]()
    wanted = Archived(account_id, Selection(status=None, run_ids=run_ids))
    bundles = sorted(wanted.bundles, key=lambda b: (RunStatus.FAILED not in b.statuses, b.last_id))
    while bundles := [each for each in bundles if _spans(each.first_id, each.last_id, left)]:
        at_once = min(len(left), CALLS_AT_ONCE)
        found |= {run.id: run for run in wanted.within(bundles[:at_once])}
        left, bundles = [id_ for id_ in left if id_ not in found], bundles[at_once:]
    return found


def find_ended(account_id: int, run_ids: Collection[UUID]) -> dict[UUID, FinishedRun | ArchivedRun]:
    """Wherever they lie, without their data."""
    hot = FinishedRun.objects.filter(account_id=account_id, id__in=run_ids).defer("event", "steps")
    found = {run.id: run for run in hot}
    return {**found, **find_archived(account_id, set(run_ids) - found.keys())}


def find_anywhere(
    account_id: int, run_ids: Collection[UUID]
) -> dict[UUID, Run | FinishedRun | ArchivedRun]:
    """Without their data. They are looked for in the order in which a run moves."""
    going = Run.objects.filter(account_id=account_id, id__in=run_ids).only("zap_id", "status")
    found = {run.id: run for run in going}
    return {**found, **find_ended(account_id, set(run_ids) - found.keys())}


def find_statuses(account_id: int, run_ids: Collection[UUID]) -> dict[UUID, str]:
    """As `find_anywhere`, but for thousands: it builds no model, and sends the ids as one value."""
    found, left = dict[UUID, str](), set(run_ids)
    for runs in (Run.objects, FinishedRun.objects):
        if left:
            ids = RawSQL("SELECT unnest(%s::uuid[])", [uuid_array(left)])
            found.update(runs.filter(account_id=account_id, id__in=ids).values_list("id", "status"))
            left -= found.keys()
    return found | {id_: run.status for id_, run in find_archived(account_id, left).items()}


@repeated_if_overtaken
def read_archived(*, account_id: int, run_id: UUID) -> FinishedRun | None:
    """An unsaved copy of the run. Raises Unavailable if cold storage cannot give it."""
    return next(iter(load(list(find_archived(account_id, [run_id]).values()))), None)


@repeated_if_overtaken
def newest_of_each(
    account_id: int, newer_than: dict[UUID, UUID | None], status: str | None = None
) -> dict[UUID, ArchivedRun]:
    """By Zap, for those that have one past the id given. The bundles are opened together."""
    floors = {zap_id: run_id or _NO_ID for zap_id, run_id in newer_than.items()}
    left = bundles = Archived(account_id, Selection(status=status)).bundles.order_by("-last_id")
    needed, open_ = [], dict(floors)  # for each Zap, an id that its newest run is no older than
    while open_ and (
        page := list(
            left.filter(zap_ids__overlap=list(open_), last_id__gt=min(open_.values()))[:_PAGE]
        )
    ):
        for bundle in page:
            assert bundle.first_id and bundle.last_id
            open_ = {zap_id: id_ for zap_id, id_ in open_.items() if id_ < bundle.last_id}
            if zap_ids := open_.keys() & bundle.zap_ids:
                needed.append(bundle)
                if not status or bundle.statuses == [status]:
                    open_ |= {zap_id: max(open_[zap_id], bundle.first_id) for zap_id in zap_ids}
        left = bundles.filter(last_id__lt=page[-1].last_id)
    newest = {}
    for runs in runs_in(needed):
        for run in runs:
            if run.id > floors.get(run.zap_id, _LAST_ID) and status in (None, run.status):
                floors[run.zap_id], newest[run.zap_id] = run.id, run
    return newest
