"""`paths`: take each branch whose condition holds."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from zapcore.flow.frames import Frame
from zapcore.flow.state import Failure, RunState, StepState
from zapcore.flow.step import Block, NestedList, Reopen, ReopenedSteps, SampleValues, Step
from zapcore.flow.walk import OPEN, Flow
from zapcore.mappings.conditions import Condition
from zapcore.runtime import limits
from zapcore.steps import syntax
from zapcore.steps.filter import Filter
from zapcore.steps.syntax import Key, ObjectShape, member

if TYPE_CHECKING:
    from zapcore.definition.scope import Scope
    from zapcore.definition.steps import StepCompiler

_PATH = ObjectShape(
    "ZapPath",
    {
        "name": Key(syntax.NAME, "Unique among this step's paths.", required=True),
        "when": Key(syntax.CONDITION, "Without it, the path is taken if no other is."),
        "steps": Key(syntax.STEPS, "What is done on this path.", required=True),
    },
)


@dataclass(frozen=True, slots=True, kw_only=True)
class ConditionalPath:
    name: str
    when: Condition | None
    steps: Block


@dataclass(frozen=True, slots=True, kw_only=True)
class Paths(Step):
    paths: tuple[ConditionalPath, ...]

    kind = "paths"
    syntax = Key(syntax.list_of(_PATH.name, "a list of paths"), "Branch on conditions.")
    shapes = (_PATH,)
    summary = "Take different steps in different cases."
    example = [
        {"name": "first", "when": Filter.example, "steps": []},
        {"name": "other", "steps": []},
    ]

    @classmethod
    def nested_lists(cls, written: Any) -> Iterable[NestedList]:
        for index, path in enumerate(written if isinstance(written, list) else ()):
            caption = str(member(path, "name") or "path")
            yield NestedList(f"[{index}].steps", member(path, "steps"), caption)

    @classmethod
    def compile(
        cls, written: Any, common: dict[str, Any], field: str, scope: Scope, compiler: StepCompiler
    ) -> Self | None:
        if not 0 < len(written) <= limits.ZAP_STEPS:
            compiler.refuse(field, f"There must be from 1 to {limits.ZAP_STEPS.describe('paths')}.")
            return None
        paths: list[ConditionalPath] = []
        for index, each in enumerate(written):
            here, when = f"{field}[{index}]", None
            path = _PATH.read(each, here, compiler.problems)
            name = path.get("name", "")
            if name and any(name == earlier.name for earlier in paths):
                compiler.refuse(f"{here}.name", f"Another path is already called '{name}'.")
            if "when" in path:
                when = compiler.condition(path["when"], f"{here}.when", scope)
            elif isinstance(each, dict) and "when" in each:
                compiler.refuse(f"{here}.when", "This is empty. Add a condition, or leave it out.")
            steps = compiler.block(path.get("steps", []), f"{here}.steps", scope.inside())
            paths.append(ConditionalPath(name=name, when=when, steps=steps))
        return cls(**common, paths=tuple(paths))

    @property
    def mappings(self) -> Iterable[Condition]:
        return (path.when for path in self.paths if path.when)

    @property
    def blocks(self) -> tuple[Block, ...]:
        return tuple(path.steps for path in self.paths)

    def advance(self, flow: Flow, state: StepState, frame: Frame) -> None:
        if state.status == "pending":
            state.input = {"taken": self._choose(state, frame.context)}
            state.status = "running"
            flow.frames.put(state, frame)
            for path in self.paths:
                if path.name not in state.input["taken"]:
                    flow.frames.skip(path.steps, frame, f"The path {path.name} was not taken.")
        taken = state.input["taken"]
        results = [flow.walk(path.steps, frame) for path in self.paths if path.name in taken]
        if OPEN not in results:
            failure = next((each for each in results if isinstance(each, Failure)), None)
            flow.end(state, frame, failure, state.input)

    def _choose(self, state: StepState, context: dict[str, Any]) -> list[str]:
        state.missing = []
        taken = [p.name for p in self.paths if p.when and p.when.holds(context, state.missing)]
        return taken or [path.name for path in self.paths if path.when is None]

    def entered(self, state: StepState) -> Iterable[Step]:
        taken = member(state.input, "taken")
        paths = (path for path in self.paths if taken is None or path.name in taken)
        return (inner for path in paths for inner in path.steps)

    def reopen_inside(self, state: StepState, run_state: RunState, reopen: Reopen) -> ReopenedSteps:
        has_begun = member(state.input, "taken") is not None
        return super().reopen_inside(state, run_state, reopen) if has_begun else []

    def sample_output(self, samples: SampleValues) -> Any:
        return {"taken": [self.paths[0].name]}

    def forecast(self, state: StepState) -> str:
        return "It would take these paths. Their steps were not run."
