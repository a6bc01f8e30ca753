"""What a Zap needs its account to have: vars, and the Zaps that it calls."""

from collections.abc import Iterable, Iterator
from typing import Any

from zapcore.flow.plan import Action, Delay, Filter, Loop, Paths, Plan, Step, all_steps
from zapcore.formats.values import as_text
from zapcore.mappings import Reference
from zapcore.mappings.variables import NeededVar


def absent_vars(plan: Plan, values: dict[str, Any]) -> list[str]:
    """The names of those that it reads with no default."""
    reads = (each.keys for step in all_steps(plan.steps) for each in _references(step))
    return sorted({v.name for v in reads if isinstance(v, NeededVar) and not v.is_in(values)})


def called_zaps(plan: Plan) -> set[str]:
    """Keys and ids. One that is mapped is known only to a run."""
    calls = (step for step in all_steps(plan.steps) if isinstance(step, Action) and step.calls_zap)
    return {
        as_text(written)
        for step in calls
        for name, mapping, written in step.input.inputs
        if name == "zap" and mapping is None
    }


def _references(step: Step) -> Iterator[Reference]:
    mapped: Iterable[Any] = ()
    match step:
        case Action() | Delay():
            mapped = [step.input]
        case Filter():
            mapped = [step.condition]
        case Loop():
            mapped = [step.over]
        case Paths():
            mapped = [path.when for path in step.paths if path.when]
    return (reference for each in mapped for reference in each.references)
