"""Whether two readings of a list let a poll fire each item once."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any

from apps.integrations.runtime.compiled import find
from apps.integrations.runtime.polls import Page, Source
from zapcore.formats.times import parse_time

_CREATED = ("created_at", "createdAt", "created", "created_time", "createdTime", "date_created")


def poll_faults(source: Source, first: Page, second: Page, *, same_list: bool) -> Iterator[str]:
    """`same_list` says that the app gave the same replies both times."""
    for page in (first, second):
        if None in page.keys:
            yield f"Item {page.keys.index(None) + 1} has no id at {source.poll.id!r}."
            return
        if repeated := [key for key, times in Counter(page.keys).items() if times > 1]:
            yield f"Ids must be unique, but several items have {str(repeated[0])[:100]!r}."
            return
    if len(first.items) < 2:
        yield "The list needs two items or more, to show its order."
    elif not _is_stable(source, first, second, same_list):
        yield "Ids must be stable, but an item had another id in the second poll."
    elif source.order != "unordered" and not _is_in_order(source, first, second):
        order = (source.order or "newest_first").replace("_", " ")
        yield f"Items must come {order}. If the app cannot sort them, give the poll its `order`."


def _is_stable(source: Source, first: Page, second: Page, same_list: bool) -> bool:
    if same_list:
        return set(first.keys) == set(second.keys)
    known = set(first.keys)
    if not known & set(second.keys):
        return False
    # An item that has left the list and one that has joined it must differ in more than their ids.
    staying = set(second.keys)
    gone = [_without(key, item) for key, item in _pairs(first) if key not in staying]
    return not any(
        (rest := _without(key, item)) and rest in gone
        for key, item in _pairs(second)
        if key not in known
    )


def _pairs(page: Page) -> Iterator[tuple[str | None, Any]]:
    return zip(page.keys, page.items, strict=True)


def _without(key: str | None, item: Any) -> Any:
    return {k: v for k, v in item.items() if str(v) != key} if isinstance(item, dict) else item


def _is_in_order(source: Source, first: Page, second: Page) -> bool:
    step = -1 if source.order == "oldest_first" else 1
    known = set(first.keys)
    is_old = [key in known for key in second.keys[::step]]
    if is_old != sorted(is_old):  # what is new must be at the new end
        return False
    if source.order == "last_changed_first" and not source.poll.version:
        return True
    items = first.items[::step]
    for path in [source.poll.version] if source.poll.version else _CREATED:
        with suppress(ValueError):
            times = [parse_time(find(path, item)) for item in items]
            if len(set(times)) > 1:
                return all(newer >= older for newer, older in pairwise(times))
    # With no times to go by, only ids that count steadily upwards tell against it.
    numbers = [int(key) for key in first.keys[::step] if key and key.isdecimal() and len(key) < 30]
    return len(numbers) < len(items) or numbers != sorted(numbers)
