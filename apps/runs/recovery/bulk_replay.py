"""Replays many runs, a page at a time. A page commits whole, so stopping anywhere is safe."""

from uuid import UUID

import msgspec
from django.db import transaction

from apps.accounts import audit
from apps.accounts.actors import Actor
from apps.accounts.models import Role
from apps.runs.history.selection import Selection, first_ids
from apps.runs.recovery.replay import (
    PlannedStep,
    Reopened,
    ReplayOptions,
    requeue,
    require_may_steer,
)
from apps.zaps.models import Zap, ZapVersion
from zapcore.errors import Invalid, Problem, Refusal
from zapcore.flow.status import RunStatus
from zapcore.runtime.limits import MB, Limit

PAGE_RUNS = Limit("ZAPCORE_MAX_REPLAY_RUNS", 500)
_PAGE_BYTES = 16 * MB


class SkippedRun(msgspec.Struct):
    execution_id: UUID
    reason: str


class Preview(msgspec.Struct):
    execution_id: UUID
    version: int
    steps: list[PlannedStep]


class BulkReplay(msgspec.Struct):
    replayed: int  # or, in a dry run, would be
    skipped: list[SkippedRun]
    previews: list[Preview]  # only in a dry run
    after: UUID | None  # where the next page begins; null after the last


@transaction.atomic
def replay_runs(
    *,
    actor: Actor,
    selection: Selection,
    options: ReplayOptions,
    dry_run: bool = False,
    after: UUID | None = None,
    limit: int = PAGE_RUNS,
) -> BulkReplay:
    """The oldest selected runs. One that fails again keeps its id, so later pages pass it by."""
    actor.require(Role.EDITOR)
    if selection.status != RunStatus.FAILED and options.from_step is None:
        problem = f"Runs that are {selection.status} have no failed step, so name one to redo."
        raise Invalid(Problem("from", problem))
    selected = selection.runs(actor.account_id, after)
    ids = first_ids(selected, count=limit, size=_PAGE_BYTES)
    has_more = bool(ids) and selected.filter(id__gt=ids[-1]).exists()
    page = selected.filter(id__in=ids)
    runs = list(page if dry_run else page.select_for_update())
    zaps = Zap.objects.in_bulk({run.zap_id for run in runs})
    reopened, skipped = [], []
    for run in runs:
        try:
            reopened.append(Reopened(run, zaps[run.zap_id], options))
        except Refusal as refusal:
            skipped.append(SkippedRun(run.id, str(refusal)))
    require_may_steer(actor, reopened)
    if reopened and not dry_run:
        requeue(reopened)
        subject = selection.zap_id or actor.account_id
        span = {"first": reopened[0].ended.id, "last": reopened[-1].ended.id}
        audit.record(
            actor=actor, action="runs.replayed", subject=subject, runs=len(reopened), **span
        )
    previews = _previews(reopened) if dry_run else []
    return BulkReplay(len(reopened), skipped, previews, ids[-1] if has_more else None)


def _previews(reopened: list[Reopened]) -> list[Preview]:
    versions = ZapVersion.objects.filter(pk__in={each.version_id for each in reopened})
    numbers = dict(versions.values_list("pk", "number"))
    numbered = ((each, numbers[each.version_id]) for each in reopened)
    return [Preview(each.ended.id, number, each.first_steps(number)) for each, number in numbered]
