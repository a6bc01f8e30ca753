"""Turns the states of an ended run back to where a replay goes on from."""

from typing import Any

from msgspec import UNSET

from zapcore.flow import transitions
from zapcore.flow.plan import Approval, Block, Gate, Loop, Paths, Step, all_steps, blocks_in
from zapcore.flow.state import LoopPath, RunState, StepState, cursor_id


def reopen_failures(
    block: Block, run_state: RunState, path: LoopPath = (), *, remap: bool = False
) -> list[tuple[Step, StepState]]:
    """Make the steps that failed the run pending again, and return them.

    Failures that `on_error` handled stay as they are. With `remap`, inputs are mapped anew.
    """
    reopened = []
    scope = run_state.at(path)
    for step in block:
        state = scope.get(step.id)
        if state and state.status == "completed" and state.stops and isinstance(step, Gate):
            branch = step.branch_after(state.output)
            reopened += reopen_failures(branch.steps, run_state, path, remap=remap)
        if state is None or state.failure is None or state.handled:
            continue
        inside = reopen_failures(step.on_error or (), run_state, path, remap=remap)
        if not inside:
            inside = _reopen_inside(step, state, run_state, remap)
            _reset(state, keep_input=bool(inside) or not remap)
            if inside and not isinstance(step, Approval):
                state.status = "running"
            elif not inside:
                inside = [(step, state)]
            run_state.put(state)
        reopened += inside
    return reopened


def _reopen_inside(
    step: Step, state: StepState, run_state: RunState, remap: bool
) -> list[tuple[Step, StepState]]:
    # A newer version may have given the id to another kind of step.
    began = state.input if isinstance(state.input, dict) else {}
    if isinstance(step, Approval):
        return reopen_failures(step.notify, run_state, state.path, remap=remap)
    if isinstance(step, Paths) and "taken" in began:
        steps = tuple(inner for each in step.paths for inner in each.steps)
        return reopen_failures(steps, run_state, state.path, remap=remap)
    place = run_state.at(state.path).get(cursor_id(step.id))
    if not (isinstance(step, Loop) and "over" in began and place and place.cursor):
        return []
    cursor = place.cursor
    cursor.open, cursor.failed, place.failure = sorted(cursor.open + cursor.failed), [], None
    run_state.put(place)
    reopened = [
        each
        for index in cursor.open
        for each in reopen_failures(step.steps, run_state, (*state.path, index), remap=remap)
    ]
    # A loop that has begun keeps its list, even if the steps that failed are no longer in it.
    return reopened or [(step, state)]


def reopen_from(block: Block, run_state: RunState, step_id: str) -> list[tuple[Step, StepState]]:
    """Make a step, and all that follows from it, run again as new calls. Returns its states."""
    again, around = _affected(block, step_id)
    for state in run_state.states():
        id_ = state.step_id.removesuffix(cursor_id(""))
        if id_ in again:
            _reset(state, keep_input=False)
            state.generation += 1
            state.cursor = state.repeat_by = None
        elif id_ in around and around[id_] is None:
            state.handled = False
            state.stops &= state.status == "completed"  # a gate's decision stands
        elif id_ in around and state.cursor:
            state.cursor, state.failure = None, None
        elif id_ in around and state.status != "skipped" and state.input is not UNSET:
            _reset(state, keep_input=True)
            state.status = "pending" if isinstance(around[id_], Approval) else "running"
        else:
            continue
        run_state.put(state)
    step = next(step for step in all_steps(block) if step.id == step_id)
    return [(step, state) for state in run_state.states() if state.step_id == step_id]


def _affected(block: Block, step_id: str) -> tuple[set[str], dict[str, Step | None]]:
    """The ids that run again, and the steps around `step_id`: None if it is in their fallback."""
    again: set[str] = set()
    around: dict[str, Step | None] = {}
    touched: set[str] = set()
    for step in block:
        if step.id == step_id or touched.intersection(step.after):
            again.update(inner.id for inner in all_steps((step,)))
            touched.add(step.id)
            continue
        for inner in blocks_in(step):
            inner_again, inner_around = _affected(inner, step_id)
            if inner_again:
                again |= inner_again
                is_own = any(inner is own for own in blocks_in(step, fallbacks=False))
                around |= inner_around | {step.id: step if is_own else None}
                touched.add(step.id)
    return again, around


def forget_unfinished(run_state: RunState, *, remap: bool) -> None:
    """Start afresh what a cancellation cut short. Another version decides its skips again."""
    for state in run_state.states():
        if (remap and state.status == "skipped") or state.awaits:
            if state.awaits in ("approval", "child"):
                state.generation += 1
            _reset(state, keep_input=not remap)
            run_state.put(state)


def override_input(state: StepState, run_state: RunState, patch: dict[str, Any]) -> None:
    if state.input is UNSET:
        state.override = patch
    else:
        changed = transitions.merge(state.input, patch)
        _shelve_input(state)
        transitions.set_input(state, changed)
    run_state.put(state)


def _reset(state: StepState, *, keep_input: bool) -> None:
    if not keep_input:
        _shelve_input(state)
    state.status = "pending"
    state.output = state.failure = state.note = state.awaits = state.denial = None
    state.due_at = state.finished_at = state.throttled_since = state.set_back_since = None
    state.handled = state.stops = state.confirmed = False
    state.spent = 0


def _shelve_input(state: StepState) -> None:
    """History keeps the input beside the last try that sent it."""
    if state.tries and state.tries[-1].input is UNSET:
        state.tries[-1].input = state.input
    state.input = UNSET
