"""The order of sibling steps."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter


def find_cycle(after: Mapping[int, list[int]]) -> list[int]:
    """Steps that wait for each other, the first repeated at the end; or nothing."""
    if _is_in_order(after):
        return []
    try:
        TopologicalSorter(after).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []


def in_order(after: Mapping[int, list[int]]) -> list[int]:
    """As written, except that a step is placed later than those that it comes after."""
    if _is_in_order(after):
        return list(after)
    placed: dict[int, None] = {}
    while len(placed) < len(after):
        waiting = [step for step in after if step not in placed]
        ready = (step for step in waiting if all(other in placed for other in after[step]))
        placed[next(ready, waiting[0])] = None  # in a cycle none is ready, but all need checking
    return list(placed)


def _is_in_order(after: Mapping[int, list[int]]) -> bool:
    return all(other < step for step, others in after.items() for other in others)
