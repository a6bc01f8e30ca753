"""Says which column of a sheet used to be which, after its header or its width has changed."""

from collections import Counter
from collections.abc import Sequence

from .matching import Row


def column_origins(
    old_names: list[str], old_rows: Sequence[Row], names: list[str], rows: Sequence[Row]
) -> list[int | None]:
    """Where each column was: by its values, else by its name. None for one that was added."""
    places = {name: place for place, name in enumerate(old_names)}
    by_name = {(places[name], new) for new, name in enumerate(names) if name in places}
    by_values = _sharing_values(old_rows, rows)
    origins: dict[int, int] = {}
    taken: set[int] = set()
    # A copy of a column shares its values too, so the one that also has its name goes first.
    for old, new in [*(by_name & by_values), *sorted(by_values), *by_name]:
        if new not in origins and old not in taken:
            origins[new] = old
            taken.add(old)
    gone = [old for old in range(len(old_names)) if old not in taken]
    come = [new for new in range(len(names)) if new not in origins]
    if len(gone) == len(come):  # so they were renamed
        origins.update(zip(come, gone, strict=True))
    return [origins.get(new) for new in range(len(names))]


def _sharing_values(old_rows: Sequence[Row], rows: Sequence[Row]) -> set[tuple[int, int]]:
    """Each old column with each new one that has most of the values that were its alone."""
    owners: dict[int, int | None] = {0: None}
    for old, cells in enumerate(zip(*old_rows, strict=True)):
        for cell in set(cells):
            owners[cell] = None if cell in owners else old
    owned = Counter(owners.values())
    return {
        (owner, new)
        for new, cells in enumerate(zip(*rows, strict=True))
        for owner, count in Counter(map(owners.get, set(cells))).items()
        if owner is not None and count > 1 and count * 2 > owned[owner]
    }
