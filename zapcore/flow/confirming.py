"""What a Zap needs to know of the output of a step that a person confirmed."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from zapcore.flow.plan import Plan, all_steps, steps_in_scope

# A path under `steps`. None stands for any item of a loop.
Place = tuple[str | int | None, ...]


def unmet_reads(
    plan: Plan, step_id: str, output: Any, callers: Iterable[tuple[Plan, str]] = ()
) -> list[str]:
    """The paths in mappings that would be blank, only because `output` does not have them.

    An `output` of None is unknown, but a null within it says that a value is blank. `callers`
    are the Zaps that wait for this one, innermost first, each with the id of its calling step.
    """
    places = _with_loops(plan, [(step_id,)])
    unmet = set(_unmet(plan, places, output))
    for caller, call_id in callers:
        results = [("result", *place[1:]) for place in places if place[0] == plan.steps[-1].id]
        within = [*results, *(("steps", *place) for place in places)]
        plan, places = caller, _with_loops(caller, [(call_id, *place) for place in within])
        unmet.update(_unmet(plan, places, output))
    return sorted(unmet)


def _with_loops(plan: Plan, places: list[Place]) -> list[Place]:
    """A loop's output holds those of its steps."""
    for loop in reversed([step for step in all_steps(plan.steps) if step.item_steps]):
        ids = {step.id for step in steps_in_scope(loop.item_steps)}
        places += [(loop.id, "items", None, *place) for place in places if place[0] in ids]
    return places


def _unmet(plan: Plan, places: list[Place], output: Any) -> Iterator[str]:
    for read in plan.reads:
        for place in places:
            path = ("steps", *place)
            overlaps = all(own in (None, key) for own, key in zip(path, read, strict=False))
            if overlaps and (output is None or not _has(output, read[len(path) :])):
                yield ".".join(map(str, read)) or "$"


def _has(value: Any, keys: Sequence[str | int]) -> bool:
    for key in keys:
        if value is None:
            return True
        if isinstance(value, list) and type(key) is not str:
            if not -len(value) <= int(key) < len(value):
                return False
            value = value[int(key)]
        elif isinstance(value, dict) and key in value:
            value = value[key]
        else:
            return False
    return True
