"""What a run's mappings see, and a look at what it would do next."""

import time
from functools import partial
from typing import Any
from uuid import UUID

from apps.accounts.variables import get_vars
from apps.runs.events import StoredEvent
from apps.runs.files import RunFiles
from apps.runs.models import RunFacts
from apps.runs.waits.approvals import approval_url
from zapcore.flow.plan import Plan
from zapcore.flow.state import RunState, StepState
from zapcore.flow.walk import Flow
from zapcore.formats.contents import current_files
from zapcore.runtime import limits


def make_context(
    plan: Plan,
    event: StoredEvent,
    *,
    account_id: int,
    run_id: UUID,
    zap_id: UUID,
    version: int,
    started_at: str | None,
) -> dict[str, Any]:
    run = {
        "id": str(run_id),
        "workflow_id": str(zap_id),
        "version": version,
        "started_at": started_at,
    }
    context = {"trigger": event.trigger, "run": run}
    if event.request is not None:
        context["request"] = event.request
    if plan.reads_vars:
        context["vars"] = get_vars(account_id=account_id)
    return context


def run_context(run: RunFacts, version: int, plan: Plan, event: StoredEvent) -> dict[str, Any]:
    return make_context(
        plan,
        event,
        account_id=run.account_id,
        run_id=run.id,
        zap_id=run.zap_id,
        version=version,
        started_at=run.started_at.isoformat(timespec="milliseconds") if run.started_at else None,
    )


def preview(
    plan: Plan, run_state: RunState, context: dict[str, Any], run: RunFacts
) -> list[StepState]:
    """Advance the run in memory. Returns the actions that would start, and new failures."""
    failed = {state.name for state in run_state.states() if state.failure}
    flow = Flow(plan, run_state, context, approval_url=partial(approval_url, run.id))
    with current_files.set(RunFiles(run.account_id, run.id)):
        ready = [task.state for task in flow.advance(time.time(), limits.PARALLEL_CALLS)]
    return ready + [
        state
        for state in run_state.states()
        if state.failure and state.failure.step_id == state.step_id and state.name not in failed
    ]
