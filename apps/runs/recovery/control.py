"""What a person can do to an unfinished run."""

from collections.abc import Iterable
from uuid import UUID

from django.db import transaction
from django.db.models.functions import Now

from apps.accounts import audit
from apps.accounts.actors import Actor
from apps.accounts.models import Role
from apps.runs import sql
from apps.runs.dispatch import dispatch, offer_free_slot
from apps.runs.models import FinishedRun, Hold, Run, RunStep, Status
from apps.runs.waits.pausing import release_held
from apps.runs.waits.wakeups import Ending
from apps.zaps.services import lock_zap
from zapcore.db import uuid_array
from zapcore.errors import Conflict, NotFound
from zapcore.flow import transitions
from zapcore.flow.state import decode_state, encode_state

_PAGE = 5000


@transaction.atomic
def cancel_run(*, actor: Actor, run_id: UUID) -> None:
    """End the run now. A call that it has in flight is not recalled, but no other starts."""
    run = _lock_run(actor, run_id)
    _cancel([run_id])
    offer_free_slot(run.zap_id)
    audit.record(actor=actor, action="run.cancelled", subject=run_id)


def cancel_runs_of(*, actor: Actor, zap_id: UUID, hold: Hold | None = None) -> int:
    """Cancel a Zap's unfinished runs, or only those held for one reason. Returns how many."""
    actor.require(Role.EDITOR)
    runs = Run.objects.filter(account_id=actor.account_id, zap_id=zap_id).order_by("id")
    if hold:
        runs = runs.filter(status=Status.HELD, hold=hold)
    count = 0
    with transaction.atomic():
        while ids := list(runs.select_for_update().values_list("id", flat=True)[:_PAGE]):
            _cancel(ids)
            count += len(ids)
        if count:
            offer_free_slot(zap_id)
            audit.record(actor=actor, action="zap.runs_cancelled", subject=zap_id, runs=count)
    return count


def _cancel(run_ids: Iterable[UUID]) -> None:
    ending = Ending("fail", "The run of the Zap that it called was cancelled.")
    sql.control["cancel"].run(ids=uuid_array(run_ids), ending=ending.encode())


@transaction.atomic
def release_run(*, actor: Actor, run_id: UUID) -> None:
    """Let a run that is held for review go on. A call of unknown outcome is sent again."""
    run = _lock_run(actor, run_id)
    if run.hold is None:
        raise Conflict(f"The run is {run.status}, not held.")
    if run.hold in (Hold.ZAP, Hold.QUOTA):
        raise Conflict(f"{Hold(run.hold).label} The run goes on by itself when that changes.")
    for step in RunStep.objects.filter(run_id=run_id):
        state = decode_state(step.state)
        if state.awaits == "review":
            transitions.send_again(state)
            step.state = encode_state(state)
            step.save(update_fields=["state"])
    Run.objects.filter(id=run_id).update(
        status=Status.QUEUED, hold=None, due_at=None, queued_at=Now()
    )
    dispatch([(run.account_id, run.arrival, run.id, run.zap_id, run.slot)])
    audit.record(actor=actor, action="run.released", subject=run_id)


@transaction.atomic
def release_flood(*, actor: Actor, zap_id: UUID) -> int:
    """Let go all the runs that a Zap's flood threshold has held. Returns how many."""
    lock_zap(actor=actor, zap_id=zap_id)
    count = release_held(zap_id=zap_id, hold=Hold.FLOOD)
    audit.record(actor=actor, action="zap.flood_released", subject=zap_id, runs=count)
    return count


def _lock_run(actor: Actor, run_id: UUID) -> Run:
    mine = {"id": run_id, "account_id": actor.account_id}
    run = Run.objects.select_for_update().defer("event").filter(**mine).first()
    if run is None:
        status = FinishedRun.objects.filter(**mine).values_list("status", flat=True).first()
        if status is None:
            raise NotFound("There is no such run.")
        raise Conflict(f"The run has ended already: it is {status}.")
    actor.require(Role.EDITOR)
    return run
