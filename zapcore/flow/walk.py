"""Picks a run's ready steps from its plan and its states. It calls nothing and reads no clock.

Steps that need no app (filters, paths, loops, delays) are worked out on the way.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any

from msgspec import UNSET

from zapcore.flow import inputs, transitions
from zapcore.flow.denials import find_denial
from zapcore.flow.frames import Frame, Frames
from zapcore.flow.plan import (
    Action,
    Approval,
    Block,
    Delay,
    Filter,
    Gate,
    Loop,
    Paths,
    Plan,
    Step,
)
from zapcore.flow.state import Cursor, Failure, LoopPath, RunState, StepState, cursor_id
from zapcore.formats.times import format_epoch
from zapcore.mappings import MappingError


class StepProgress(Enum):
    OPEN = "open"
    PASSED = "passed"
    STOPPED = "stopped"


OPEN, PASSED, STOPPED = StepProgress.OPEN, StepProgress.PASSED, StepProgress.STOPPED
Result = StepProgress | Failure


@dataclass(slots=True)
class Task:
    step: Action | Gate
    state: StepState
    frame: Frame


class Flow:
    def __init__(
        self,
        plan: Plan,
        run_state: RunState,
        context: dict[str, Any],
        *,
        approval_url: Callable[[StepState], str],
        between_steps: Callable[[], None] = lambda: None,
    ) -> None:
        self._plan = plan
        self._gated = plan.gated
        self._approval_url = approval_url
        self._between_steps = between_steps
        self._repeatable = not (plan.reads_vars or plan.reads_clock)
        self._frames = Frames(run_state, repeatable=self._repeatable)
        self._root = self._frames.enter((), context, {})
        self._items: dict[tuple[str, LoopPath], Frame] = {}
        self._in_flight: set[int] = set()  # the identities of their states
        self._now = 0.0
        self._room = 0
        self._ready: list[Task] = []
        # What the last call of `advance` found.
        self.result: Result = OPEN
        self.next_due: float | None = None
        self.awaited: list[Task] = []  # these wait for a person or a child run
        self.set_back: list[StepState] = []  # these wait for another try
        self.needs_review = False

    def advance(self, now: float, room: int) -> list[Task]:
        """Go as far as possible, and return up to `room` actions, which are now in flight."""
        self._now, self._room, self._ready = now, room, []
        self.next_due, self.awaited, self.set_back, self.needs_review = None, [], [], False
        self.result = self._walk(self._plan.steps, self._root)
        return self._ready

    def record(self, task: Task, *, repeatable: bool = False) -> None:
        """Take in a task whose state the caller has changed."""
        self._in_flight.discard(id(task.state))
        self._frames.put(task.state, task.frame, repeatable=repeatable)

    def _walk(self, block: Block, frame: Frame) -> Result:
        """A failure blocks only what follows it, and ends the block once the rest has ended."""
        results: dict[str, Result] = {}
        failure = None
        is_open = stopped = False
        for step in block:
            result: Result = PASSED
            for before in step.after:
                if result is PASSED or (result is STOPPED and results[before] is not PASSED):
                    result = results[before]
            if result is PASSED:
                result = self._step(step, frame)
                if result is PASSED and step.id in self._gated:
                    result = STOPPED if find_denial((step,), frame.states) else PASSED
            elif result is STOPPED:
                self._frames.skip((step,), frame, "A step before it stopped this branch.")
            results[step.id] = result
            if result is OPEN:
                is_open = True
            elif result is STOPPED:
                stopped = True
            elif isinstance(result, Failure):
                failure = failure or result
        if is_open:
            return OPEN
        return failure or (STOPPED if stopped and _no_branch_passed(block, results) else PASSED)

    def _step(self, step: Step, frame: Frame) -> Result:
        state = self._frames.state_of(step.id, frame)
        if state.status != "completed" and state.status != "failed":
            self._between_steps()
            try:
                if state.status == "pending":
                    self._frames.check_size()
                    state.started_at = state.started_at or self._now
                _KINDS[type(step)](self, step, state, frame)
            except MappingError as error:
                self._end(state, frame, Failure(step.id, str(error)))
        if state.status == "completed" or state.handled:
            if not state.stops:
                return PASSED
            if isinstance(step, Gate) and not state.handled:
                return self._take_branch(step, state, frame)
            return STOPPED
        if state.failure is None:
            return OPEN
        if step.on_error is None:
            return state.failure
        error_value = {"message": state.failure.message, "step_id": state.failure.step_id}
        result = self._walk(step.on_error, frame.seeing("error", error_value))
        if result is OPEN or isinstance(result, Failure):
            return result
        state.handled = True
        # A filter that could not be read has not passed. One in a fallback can stop the run too.
        state.stops = isinstance(step, Filter) or (
            result is STOPPED
            and any(isinstance(s, Filter) and frame.states[s.id].stops for s in step.on_error)
        )
        self._frames.put(state, frame)
        return STOPPED if state.stops else PASSED

    def _take_branch(self, gate: Gate, state: StepState, frame: Frame) -> Result:
        branch = gate.branch_after(state.output)
        if branch.goes_on:
            return PASSED
        result = self._walk(branch.steps, frame)
        return STOPPED if result is PASSED else result

    def _end(
        self, state: StepState, frame: Frame, failure: Failure | None, output: Any = None
    ) -> None:
        if failure:
            transitions.fail(state, failure, self._now)
        else:
            transitions.complete(state, output, self._now)
        self._frames.put(state, frame)

    def _is_due(self, state: StepState) -> bool:
        if state.due_at is None or state.due_at <= self._now:
            return True
        self.next_due = min(state.due_at, self.next_due or state.due_at)
        return False

    def _action(self, step: Action, state: StepState, frame: Frame) -> None:
        if id(state) in self._in_flight:
            return
        if state.status == "running" and step.retry.uncertain == "hold":
            transitions.hold_for_review(state, "The worker stopped during the call.")
            self._frames.put(state, frame, repeatable=False)
        elif state.repeat_by and state.repeat_by <= self._now and state.awaits != "review":
            cause = "An earlier try got no answer, and the app may have forgotten its key."
            transitions.hold_for_review(state, cause)
            self._frames.put(state, frame, repeatable=False)
        if state.awaits == "review":
            self.needs_review = True
        elif state.awaits == "child":
            self.awaited.append(Task(step, state, frame))
        elif self._is_due(state) and len(self._ready) < self._room:
            if state.input is UNSET:
                transitions.map_input(step, state, frame.context)
            state.status = "running"
            state.awaits = state.due_at = state.note = None
            # The start is stored first only if a crash could change the input or hide the call.
            if not self._repeatable or step.retry.uncertain == "hold":
                self._frames.put(state, frame, repeatable=False)
            self._in_flight.add(id(state))
            self._ready.append(Task(step, state, frame))
        elif state.set_back_since:
            self.set_back.append(state)

    def _filter(self, step: Filter, state: StepState, frame: Frame) -> None:
        state.missing = []
        if step.condition.holds(frame.context, state.missing):
            transitions.complete(state, {"passed": True}, self._now)
        else:
            transitions.stop(state, "The condition does not hold.", self._now, {"passed": False})
        self._frames.put(state, frame)

    def _delay(self, step: Delay, state: StepState, frame: Frame) -> None:
        if state.awaits != "delay":
            state.missing = []
            state.input = step.input.render(frame.context, state.missing)
            transitions.wait(state, "delay", inputs.end_of_delay(state, self._now))
            self._frames.put(state, frame, repeatable=False)
        if self._is_due(state):
            self._end(state, frame, None, {"until": format_epoch(state.due_at or self._now)})

    def _paths(self, step: Paths, state: StepState, frame: Frame) -> None:
        if state.status == "pending":
            state.input = {"taken": inputs.choose_paths(step, state, frame.context)}
            state.status = "running"
            self._frames.put(state, frame)
            for path in step.paths:
                if path.name not in state.input["taken"]:
                    self._frames.skip(path.steps, frame, f"The path {path.name} was not taken.")
        taken = state.input["taken"]
        results = [self._walk(path.steps, frame) for path in step.paths if path.name in taken]
        if OPEN not in results:
            failure = next((each for each in results if isinstance(each, Failure)), None)
            self._end(state, frame, failure, state.input)

    def _approval(self, step: Approval, state: StepState, frame: Frame) -> None:
        if state.status == "pending":
            transitions.wait(state, "approval", self._now + step.timeout)
            state.input = {"expires_at": format_epoch(self._now + step.timeout)}
            self._frames.put(state, frame, repeatable=False)
        approval = state.input | {"url": self._approval_url(state)}
        result = self._walk(step.notify, frame.seeing("approval", approval))
        if isinstance(result, Failure):
            self._end(state, frame, result)
        elif result is not OPEN and find_denial(step.notify, frame.states):
            why = "An approval among its `notify` steps was not given."
            transitions.stop(state, why, self._now, {"approved": False})
            self._frames.put(state, frame)
        elif result is not OPEN:
            self._is_due(state)
            self.awaited.append(Task(step, state, frame))

    def _loop(self, step: Loop, state: StepState, frame: Frame) -> None:
        place = self._frames.state_of(cursor_id(step.id), frame)
        if state.status == "pending":
            state.input = {"over": inputs.list_items(step, state, frame.context)}
            state.status = "running"
            self._frames.put(state, frame)
        over = state.input["over"]
        cursor = place.cursor = place.cursor or Cursor()
        before = (cursor.next, len(cursor.open))
        try:
            for index in tuple(cursor.open):
                self._walk_item(step, frame, place, over, index)
            while not cursor.failed and cursor.next < len(over):
                if len(cursor.open) >= step.concurrency or len(self._ready) >= self._room:
                    break
                self._frames.check_size()
                cursor.open.append(cursor.next)
                cursor.next += 1
                self._walk_item(step, frame, place, over, cursor.next - 1)
        except MappingError:
            if not cursor.open:  # else the items under way end first
                raise
        finally:
            if before != (cursor.next, len(cursor.open)):
                self._frames.put(place, frame)
        if cursor.failed and not cursor.open:
            self._end(state, frame, place.failure)
        elif cursor.next == len(over) and not cursor.open:
            self._end(
                state, frame, None, {"items": self._frames.join_items(step, frame, len(over))}
            )

    def _walk_item(
        self, step: Loop, outer: Frame, place: StepState, over: list[Any], index: int
    ) -> None:
        path = (*outer.path, index)
        frame = self._items.get((step.id, path))
        if frame is None:
            context = outer.context | {step.name: over[index], "index": index}
            frame = self._items[step.id, path] = self._frames.enter(
                path, context, outer.context["steps"]
            )
        result = self._walk(step.steps, frame)
        if result is not OPEN and place.cursor:
            del self._items[step.id, path]
            place.cursor.open.remove(index)
            if isinstance(result, Failure):
                place.cursor.failed.append(index)
                place.failure = place.failure or result


_KINDS: dict[type[Step], Callable[[Flow, Any, StepState, Frame], None]] = {
    Action: Flow._action,
    Filter: Flow._filter,
    Delay: Flow._delay,
    Paths: Flow._paths,
    Approval: Flow._approval,
    Loop: Flow._loop,
}


def _no_branch_passed(block: Block, results: dict[str, Result]) -> bool:
    followed = {before for step in block for before in step.after}
    return all(results[step.id] is STOPPED for step in block if step.id not in followed)
