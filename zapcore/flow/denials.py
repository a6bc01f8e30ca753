"""Finds the gate that did not open, after which nothing may run.

It is read from the states each time, so no `paths`, `on_error` or replay can lose it.
"""

from collections.abc import Iterable, Mapping

from zapcore.flow.plan import steps_in_scope
from zapcore.flow.state import StepState
from zapcore.flow.step import Gate, Step

States = Mapping[str, StepState]


def find_denial(steps: Iterable[Step], states: States, *, cut_short: bool = False) -> str | None:
    """Why what follows these ended steps is skipped, or None. A loop's items end by themselves.

    `cut_short` says that a failure ended them, so a gate among them may never have been reached.
    """
    return next(filter(None, (_denial(step, states, cut_short) for step in steps)), None)


def _denial(step: Step, states: States, cut_short: bool) -> str | None:
    state = states.get(step.id) or StepState(step.id)
    if state.status == "skipped" or (state.status == "pending" and not cut_short):
        return None
    unfinished = state.status != "completed"
    fallback = (step.on_error or ()) if state.status == "failed" else ()
    return (
        state.denial
        or find_denial(step.entered(state), states, cut_short=unfinished)
        or find_denial(fallback, states, cut_short=not state.handled)
        or (_unopened(step, state, states) if isinstance(step, Gate) else None)
    )


def _unopened(gate: Gate, state: StepState, states: States) -> str | None:
    if state.status == "completed":
        if not state.stops or gate.branch_after(state.output).goes_on:
            return None
        return f"The step {gate.id} ended the run. {state.note}"
    stand_ins = (each for each in steps_in_scope(gate.on_error or ()) if isinstance(each, Gate))
    if any(each.id in states and states[each.id].status == "completed" for each in stand_ins):
        return None
    return f"The step {gate.id} ended the run. A failure kept it from being decided."
