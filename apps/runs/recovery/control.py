"""What a person can do to an unfinished run."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.db import transaction

from apps.accounts import audit
from apps.accounts.actors import Actor
from apps.accounts.models import Role
from apps.runs import sql
from apps.runs.dispatch import offer_free_slot
from apps.runs.history.activity import recount
from apps.runs.history.archived import find_ended
from apps.runs.models import Hold, Run
from apps.runs.recovery.review import require_may_give_output, reviews_of, store
from apps.runs.waits.pausing import release_held
from apps.zaps.plans import plan_if_valid
from apps.zaps.services import lock_zap
from zapcore.errors import Conflict, NotFound
from zapcore.flow.plan import steps_in_scope
from zapcore.flow.state import Ending
from zapcore.flow.status import RunStatus
from zapcore.flow.step import Gate
from zapcore.runtime.db import uuid_array

_PAGE = 5000


def cancel_run(*, actor: Actor, run_id: UUID) -> None:
    """End the run now. A call that it has in flight is not recalled, but no other starts."""
    with _locked_run(actor, run_id) as run:
        _cancel(run.account_id, [run_id])
        offer_free_slot(run.zap_id)
        audit.record(actor=actor, action="run.cancelled", subject=run_id)


def cancel_runs_of(*, actor: Actor, zap_id: UUID, hold: Hold | None = None) -> int:
    """Cancel a Zap's unfinished runs, or only those held for one reason. Returns how many."""
    actor.require(Role.EDITOR)
    runs = Run.objects.filter(account_id=actor.account_id, zap_id=zap_id).order_by("id")
    if hold:
        runs = runs.filter(status=RunStatus.HELD, hold=hold)
    count = 0
    with transaction.atomic():
        while ids := list(runs.select_for_update().values_list("id", flat=True)[:_PAGE]):
            _cancel(actor.account_id, ids)
            count += len(ids)
        if count:
            offer_free_slot(zap_id)
            audit.record(actor=actor, action="zap.runs_cancelled", subject=zap_id, runs=count)
    return count


def _cancel(account_id: int, run_ids: list[UUID]) -> None:
    """First the runs that they wait for, whose endings would wake them."""
    called = Run.objects.filter(account_id=account_id, parent_id__in=run_ids).order_by("id")
    if zap_by_run := dict(called.select_for_update().values_list("id", "zap_id")):
        _cancel(account_id, list(zap_by_run))
        for zap_id in set(zap_by_run.values()):
            offer_free_slot(zap_id)
    why = "The run of the Zap that it called was cancelled."
    children = Run.objects.filter(id__in=run_ids, parent_id__isnull=False)
    gated = {id_ for id_, version in children.values_list("id", "version_id") if _has_gate(version)}
    # A caller's `on_error` must not take the place of an approval.
    for ids, denial in ((gated, why), ({*run_ids} - gated, None)):
        if ids:
            ending = Ending("fail", why, denial=denial)
            recount(sql.control["cancel"].run(ids=uuid_array(ids), ending=ending.encode()), 1)


def _has_gate(version_id: int) -> bool:
    plan = plan_if_valid(version_id)
    return plan is None or any(isinstance(step, Gate) for step in steps_in_scope(plan.steps))


def release_run(*, actor: Actor, run_id: UUID) -> None:
    """Let a run that is held for review go on. A call of unknown outcome is sent again."""
    with _locked_run(actor, run_id) as run:
        if run.hold is None:
            raise Conflict(f"The run is {run.status}, not held.")
        if run.hold in (Hold.ZAP, Hold.QUOTA):
            why = Hold(run.hold).label
            raise Conflict(f"{why} The run goes on by itself when that changes.")
        [review] = reviews_of([run])
        review.send_again(review.states)
        store([review])
        audit.record(actor=actor, action="run.released", subject=run_id)


def confirm_run(
    *,
    actor: Actor,
    run_id: UUID,
    step_id: str | None = None,
    path: Sequence[int] | None = None,
    output: Any = None,
) -> None:
    """Take a step of unknown outcome as done, with that output. By default, each that is held."""
    with _locked_run(actor, run_id) as run:
        if run.hold != Hold.REVIEW:
            raise Conflict("The run is not held for an unknown outcome.")
        [review] = reviews_of([run])
        if output is not None:
            require_may_give_output(actor, [review])
        review.confirm(review.pick(step_id, path), output)
        store([review])
        steps = ", ".join(sorted({state.step_id for state in review.answered}))
        audit.record(actor=actor, action="run.confirmed", subject=run_id, steps=steps)


@transaction.atomic
def release_flood(*, actor: Actor, zap_id: UUID) -> int:
    """Let go all the runs that a Zap's flood threshold has held. Returns how many."""
    lock_zap(actor=actor, zap_id=zap_id)
    count = release_held(zap_id=zap_id, hold=Hold.FLOOD)
    audit.record(actor=actor, action="zap.flood_released", subject=zap_id, runs=count)
    return count


@contextmanager
def _locked_run(actor: Actor, run_id: UUID) -> Iterator[Run]:
    """A transaction that holds the run."""
    mine = {"id": run_id, "account_id": actor.account_id}
    with transaction.atomic():
        if run := Run.objects.select_for_update().defer("event").filter(**mine).first():
            actor.require(Role.EDITOR)
            yield run
            return
    # After the transaction, since this may call the bucket.
    if ended := find_ended(actor.account_id, [run_id]).get(run_id):
        raise Conflict(f"The run has ended already: it is {ended.status}.")
    raise NotFound("There is no such run.")
