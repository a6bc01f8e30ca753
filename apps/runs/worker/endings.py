"""The last write of a lease: the run is parked, or moves to history."""

import logging
import time

from apps.accounts.text import storable
from apps.runs.dispatch import offer_free_slot
from apps.runs.guards.stuck import AT_ONCE, alarm_time
from apps.runs.models import Hold
from apps.runs.waits.wakeups import wake_runs
from apps.runs.worker.journal import Journal
from zapcore.flow.plan import Plan
from zapcore.flow.reopen import reopen_failures
from zapcore.flow.state import Ending, Failure
from zapcore.flow.status import RunStatus
from zapcore.flow.walk import Flow
from zapcore.runtime import metrics
from zapcore.steps.approval import Approval

logger = logging.getLogger(__name__)

AUTO_REPLAY_GAPS = (3600, 6 * 3600, 24 * 3600)


def park(journal: Journal, flow: Flow) -> None:
    if flow.needs_review:
        journal.save(RunStatus.HELD, hold=Hold.REVIEW.value)
        return
    asks_nobody = any(
        isinstance(t.step, Approval) and not t.step.was_announced(t.frame) for t in flow.awaited
    )
    alarm_at = AT_ONCE if asks_nobody else alarm_time(flow.set_back)
    journal.save(RunStatus.WAITING, due_at=flow.next_due, alarm_at=alarm_at)
    if flow.awaited:
        wake_runs(journal.lease.id)


def finish(journal: Journal, plan: Plan, flow: Flow) -> None:
    lease, result = journal.lease, flow.result
    status, denial = flow.conclusion()
    if not isinstance(result, Failure):
        ending = _result_for_parent(journal, plan, status, denial) if lease.parent_id else None
        _end(journal, status, ending, error=denial)
    elif plan.auto_replay and lease.replays < len(AUTO_REPLAY_GAPS) and _all_transient(journal):
        reopen_failures(plan.steps, journal.run_state)
        due_at = time.time() + AUTO_REPLAY_GAPS[lease.replays]
        for state in journal.run_state.states():
            if state.status == "pending" and state.tries:
                state.status, state.awaits, state.due_at = "waiting", "retry", due_at
                state.note = "It ran out of tries, and will be replayed automatically."
                state.set_back_since = state.tries[0].started_at
                journal.run_state.put(state)
        alarm_at = alarm_time(journal.run_state.states())
        journal.save(RunStatus.WAITING, due_at=due_at, alarm_at=alarm_at, replays=lease.replays + 1)
    else:
        fail(journal, result.message, result.step_id, denial)


def fail(
    journal: Journal, message: str, step_id: str | None = None, denial: str | None = None
) -> None:
    where = f" at its step {step_id}" if step_id else ""
    ending = Ending("fail", f"The Zap that it called failed{where}: {message}")
    ending.denial = _told_to_parent(denial)
    _end(journal, RunStatus.FAILED, ending, error=storable(message), failed_step=step_id)


def _end(journal: Journal, status: RunStatus, ending: Ending | None, **details: str | None) -> None:
    lease = journal.lease
    journal.save(status, ending=ending.encode() if ending and lease.parent_id else None, **details)
    worked = journal.worked()
    metrics.count_ending(lease.account_id, status, worked)
    logger.info("The run ended as %s, after %.3f s", status, worked)
    if lease.has_slot:
        offer_free_slot(lease.zap_id)
    if lease.parent_id:
        wake_runs(lease.parent_id)


def _all_transient(journal: Journal) -> bool:
    states = journal.run_state.states()
    return all(state.failure.transient for state in states if state.failure and not state.handled)


def _result_for_parent(
    journal: Journal, plan: Plan, status: RunStatus, denial: str | None
) -> Ending:
    states = journal.run_state.at(())
    outputs = {id_: state.output for id_, state in states.items() if state.status == "completed"}
    result = (
        outputs.get(plan.steps[-1].id) if plan.steps and status == RunStatus.COMPLETED else None
    )
    run_id = str(journal.lease.id)
    return Ending(
        "done",
        output={"execution_id": run_id, "status": status, "result": result, "steps": outputs},
        denial=_told_to_parent(denial),
    )


def _told_to_parent(denial: str | None) -> str | None:
    return denial and f"In a Zap that it called: {denial}"
