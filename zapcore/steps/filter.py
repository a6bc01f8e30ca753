"""`filter`: go on only if a condition holds."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from zapcore.flow import transitions
from zapcore.flow.frames import Frame
from zapcore.flow.state import StepState
from zapcore.flow.step import SampleValues, Step
from zapcore.flow.walk import Flow
from zapcore.mappings.conditions import Condition
from zapcore.steps import syntax
from zapcore.steps.syntax import Key

if TYPE_CHECKING:
    from zapcore.definition.scope import Scope
    from zapcore.definition.steps import StepCompiler


@dataclass(frozen=True, slots=True, kw_only=True)
class Filter(Step):
    condition: Condition

    kind = "filter"
    syntax = Key(syntax.CONDITION, "Go on only if this holds.")
    summary = "Go on only if a condition holds."
    example = {"field": "{{trigger.id}}", "op": "exists"}
    guards_branch = True

    @classmethod
    def compile(
        cls, written: Any, common: dict[str, Any], field: str, scope: Scope, compiler: StepCompiler
    ) -> Self | None:
        condition = compiler.condition(written, field, scope)
        return cls(**common, condition=condition) if condition else None

    @property
    def mappings(self) -> Iterable[Condition]:
        return (self.condition,)

    def advance(self, flow: Flow, state: StepState, frame: Frame) -> None:
        state.missing = []
        if self.condition.holds(frame.context, state.missing):
            transitions.complete(state, {"passed": True}, flow.now)
        else:
            transitions.stop(state, "The condition does not hold.", flow.now, {"passed": False})
        flow.frames.put(state, frame)

    def sample_output(self, samples: SampleValues) -> Any:
        return {"passed": True}
