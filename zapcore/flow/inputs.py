"""Reads the mapped inputs of the steps that steer a run. Each raises MappingError for a bad one."""

from typing import Any

from zapcore.flow.plan import Loop, Paths
from zapcore.flow.state import StepState
from zapcore.formats.times import parse_duration, parse_time
from zapcore.mappings import MISSING, MappingError
from zapcore.runtime import limits


def end_of_delay(state: StepState, now: float) -> float:
    try:
        if "for" in state.input:
            end = now + parse_duration(state.input["for"])
        elif "until" in state.input:
            end = parse_time(state.input["until"]).timestamp()
        else:
            raise MappingError(f"The delay has no length, as {_missing(state)} is missing.")
    except ValueError as error:
        raise MappingError(str(error)) from None
    if end - now > limits.DELAY_SECONDS:
        raise MappingError(f"The delay is over {limits.DELAY_SECONDS.describe('seconds')}.")
    return max(end, now)


def choose_paths(step: Paths, state: StepState, context: dict[str, Any]) -> list[str]:
    state.missing = []
    taken = [p.name for p in step.paths if p.when and p.when.holds(context, state.missing)]
    return taken or [path.name for path in step.paths if path.when is None]


def list_items(step: Loop, state: StepState, context: dict[str, Any]) -> list[Any]:
    state.missing = []
    items = step.over.render(context, state.missing)
    if items is MISSING:
        raise MappingError(f"The loop has nothing to go over, as {_missing(state)} is missing.")
    if not isinstance(items, list):
        raise MappingError(f"The loop's `over` must be a list, but it is {_kind(items)}.")
    if len(items) > limits.ITEMS:
        raise MappingError(f"The loop has {len(items):,} items, {_OVER_THE_LIMIT}.")
    return items


_OVER_THE_LIMIT = f"which is over {limits.ITEMS.describe('items')}"


def _missing(state: StepState) -> str:
    return ", ".join(state.missing)


def _kind(value: object) -> str:
    names = {dict: "an object", str: "text", bool: "true or false", type(None): "null"}
    return names.get(type(value), "a number")
