"""What a Zap needs its account to have: vars, and the Zaps that it calls."""

from typing import Any

from zapcore.flow.plan import Plan, all_steps
from zapcore.formats.values import as_text
from zapcore.mappings.variables import NeededVar
from zapcore.steps.action import Action


def absent_vars(plan: Plan, values: dict[str, Any]) -> list[str]:
    """The names of those that it reads with no default."""
    mappings = (each for step in all_steps(plan.steps) for each in step.mappings)
    reads = (reference.keys for each in mappings for reference in each.references)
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
