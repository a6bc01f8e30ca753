"""Finding the steps of a definition that has not been checked yet."""

from collections.abc import Iterator
from typing import Any, NamedTuple


class WrittenStep(NamedTuple):
    field: str
    step: dict[str, Any]
    loops: tuple[Any, ...]  # the ids of the loops around it, outermost first


def connection_uses(definition: dict[str, Any]) -> list[tuple[str, str, str]]:
    """The field, app and name or id of each connection that the definition asks for."""
    parts = [("trigger", definition.get("trigger"))]
    parts += ((field, step) for field, step, _ in written_steps(definition.get("steps"), "steps"))
    return [
        (f"{field}.connection", part["app"], part["connection"])
        for field, part in parts
        if isinstance(_member(part, "app"), str) and isinstance(_member(part, "connection"), str)
        if part is not None
    ]


def written_steps(block: Any, field: str, loops: tuple[Any, ...] = ()) -> Iterator[WrittenStep]:
    """Every step at any depth. Skips whatever is malformed."""
    for here, step in _objects(block, field):
        yield WrittenStep(here, step, loops)
        body = _member(step.get("loop"), "steps")
        yield from written_steps(body, f"{here}.loop.steps", (*loops, step.get("id")))
        yield from steps_beside(step, here, loops)


def steps_beside(
    step: dict[str, Any], field: str, loops: tuple[Any, ...] = ()
) -> Iterator[WrittenStep]:
    """The steps within a step's paths, approval and on_error: all but its loop's body."""
    for path_field, path in _objects(step.get("paths"), f"{field}.paths"):
        yield from written_steps(path.get("steps"), f"{path_field}.steps", loops)
    for key in ("notify", "on_reject", "on_timeout"):
        block = _member(step.get("approval"), key)
        yield from written_steps(block, f"{field}.approval.{key}", loops)
    yield from written_steps(step.get("on_error"), f"{field}.on_error", loops)


def _objects(value: Any, field: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for index, element in enumerate(value if isinstance(value, list) else ()):
        if isinstance(element, dict):
            yield f"{field}[{index}]", element


def _member(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else None
