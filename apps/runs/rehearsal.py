"""Runs one step outside any run. An app is really called; nothing in zapcore is changed."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from msgspec import UNSET, Struct

from apps.connections.outbound.invoke import Invocation, perform_action
from apps.integrations.registry import get_app
from apps.runs.actions import ENGINE_ACTIONS, WITH_EFFECTS, perform_effects, perform_reader
from apps.runs.actions.base import AwaitChild, EngineCall, Result
from apps.runs.admission import StaleZap
from apps.runs.files import RunFiles
from apps.runs.guards.lineage import mark_of
from apps.runs.waits.approvals import TIMED_OUT
from zapcore.flow import inputs, transitions
from zapcore.flow.plan import (
    Action,
    Approval,
    Block,
    Delay,
    Filter,
    Loop,
    Paths,
    Plan,
    Step,
    all_steps,
    blocks_in,
)
from zapcore.flow.state import StepState
from zapcore.formats.contents import current_files
from zapcore.formats.files import File
from zapcore.formats.times import format_epoch
from zapcore.mappings import MappingError
from zapcore.outcomes import Done, Fail, Halt, Outcome, Throttled
from zapcore.runtime.db import release_connection

_UNDONE = "This is what it would do. Nothing was changed."


class StepTrial(Struct, kw_only=True):
    step_id: str
    outcome: str  # done, halt, fail, retry, throttled or reconnect
    input: Any
    output: Any
    message: str | None
    missing: list[str]


@dataclass(slots=True)
class _PassingFiles(RunFiles):
    """There is no run to keep a new file with."""

    def save(self, file: File) -> dict[str, Any]:
        return file.as_value()


@dataclass(slots=True)
class Rehearsal:
    account_id: int
    zap_id: UUID
    run_id: UUID
    plan: Plan
    dry_run: bool
    _note: str | None = field(default=None, init=False)

    def run(self, step: Step, context: dict[str, Any]) -> StepTrial:
        """Samples stand in for whatever the context lacks."""
        state = StepState(step.id)
        try:
            with current_files.set(RunFiles(self.account_id, self.run_id)):
                outcome = self._perform(step, state, self._complete(step, context))
        except MappingError as error:
            outcome = Fail(str(error))
        return StepTrial(
            step_id=step.id,
            outcome=type(outcome).__name__.lower(),
            input=None if state.input is UNSET else state.input,
            output=outcome.output if isinstance(outcome, Done) else None,
            message=self._note if isinstance(outcome, Done) else outcome.message,
            missing=state.missing,
        )

    def _complete(self, step: Step, given: dict[str, Any]) -> dict[str, Any]:
        samples = {each.id: _sample_output(each) for each in all_steps(self.plan.steps)}
        context = given | {"steps": samples | given.get("steps", {})}
        for outer, block in _around(self.plan.steps, step):
            if block is outer.on_error:
                offered: dict[str, Any] = {"error": {"message": "A test.", "step_id": outer.id}}
            elif isinstance(outer, Approval) and block is not outer.notify:
                if outer.id not in given.get("steps", {}):
                    context["steps"][outer.id] = _sample_denial(outer, block)
                continue
            elif isinstance(outer, Approval):
                link = f"{settings.ZAPCORE_URL}/approvals/test"
                expires_at = format_epoch(time.time() + outer.timeout)
                offered = {"approval": {"url": link, "expires_at": expires_at}}
            elif isinstance(outer, Loop):
                offered = {"index": 0}
                if outer.name not in given:
                    offered[outer.name] = _first_item(outer, context)
            else:
                continue
            context |= {name: value for name, value in offered.items() if name not in given}
        return context

    def _perform(self, step: Step, state: StepState, context: dict[str, Any]) -> Outcome:
        match step:
            case Action():
                transitions.map_input(step, state, context)
                return self._act(step, state)
            case Filter():
                holds = step.condition.holds(context, state.missing)
                return Done({"passed": True}) if holds else Halt("The condition does not hold.")
            case Paths():
                self._note = "It would take these paths. Their steps were not run."
                return Done({"taken": inputs.choose_paths(step, state, context)})
            case Delay():
                state.input = step.input.render(context, state.missing)
                self._note = "It would wait until then."
                return Done({"until": format_epoch(inputs.end_of_delay(state, time.time()))})
            case Loop():
                state.input = {"over": (items := inputs.list_items(step, state, context))}
                self._note = f"It would run its steps for each of these items: {len(items):,}."
        if isinstance(step, Approval):
            until = format_epoch(time.time() + step.timeout)
            self._note = f"It would run its `notify` steps, and wait for a decision until {until}."
        return Done(_sample_output(step))

    def _act(self, step: Action, state: StepState) -> Outcome:
        if self.dry_run:
            self._note = "Nothing was sent."
            return Done(None)
        files, lineage = _PassingFiles(self.account_id, self.run_id), (mark_of(self.zap_id),)
        if (action := (step.app, step.action)) in ENGINE_ACTIONS:
            outcome = _perform_and_undo(
                EngineCall(
                    action=action,
                    account_id=self.account_id,
                    zap_id=self.zap_id,
                    run_id=self.run_id,
                    step_name=state.name,
                    input=state.input,
                    files=files,
                    lineage=lineage,
                )
            )
            self._note = _UNDONE
            if isinstance(outcome, AwaitChild):
                self._note = "It would start that Zap and wait for it. The output is a sample."
            elif isinstance(outcome, Throttled):
                self._note = f"It would wait until {format_epoch(outcome.until)}. {_UNDONE}"
            elif isinstance(outcome, Halt):
                return Halt(f"{outcome.message} {_UNDONE}")
            else:
                return outcome
            return Done(_sample_output(step))
        release_connection()
        return perform_action(
            Invocation(
                account_id=self.account_id,
                app=step.app,
                action=step.action,
                connection_id=step.connection_id,
                input=state.input,
                idempotency_key=self.run_id.hex,
                files=files,
                lineage=lineage,
                notes=[],
            )
        )


def _perform_and_undo(call: EngineCall) -> Result:
    if call.action not in WITH_EFFECTS:
        return perform_reader(call)
    while True:
        with suppress(StaleZap), transaction.atomic():
            [result] = perform_effects([call])
            transaction.set_rollback(True)
            return result


def _around(block: Block, step: Step) -> Iterator[tuple[Step, Block]]:
    """The steps that contain it, outermost first, each with its block that does."""
    for outer in block:
        for inner in blocks_in(outer):
            if any(each is step for each in all_steps(inner)):
                yield outer, inner
                yield from _around(inner, step)


def _first_item(loop: Loop, context: dict[str, Any]) -> Any:
    if items := inputs.list_items(loop, StepState(loop.id), context):
        return items[0]
    raise MappingError(f"The sample gives the loop {loop.id} no items, so give `{loop.name}`.")


def _sample_denial(approval: Approval, branch: Block) -> Any:
    if branch is approval.on_timeout.steps:
        return TIMED_OUT.output
    return _sample_output(approval) | {"approved": False}


def _sample_output(step: Step) -> Any:
    match step:
        case Action():
            return get_app(step.app).actions[step.action].sample
        case Paths():
            return {"taken": [step.paths[0].name]}
        case Loop():
            return {"items": [{inner.id: _sample_output(inner) for inner in step.steps}]}
        case Delay():
            return {"until": format_epoch(time.time())}
        case Approval():
            return {"approved": True, "comment": "", "decided_at": format_epoch(time.time())}
    return {"passed": True}
