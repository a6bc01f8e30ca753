"""The values by which a list may be sorted that also tell its items' age."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

_TIME_FIELD = re.compile(
    r"(?:date_?|last_?)?(?:(?P<created>created|creation|published)|(?P<changed>updated|modified))"
    r"(?:_?(?:at|on|time|date))?",
    re.IGNORECASE,
)


def sort_keys(ids: Sequence[str], items: Sequence[Any]) -> dict[str, list[float]]:
    """Under `id`, `created` and `changed`: a number for each item, where every item has one."""
    keys: dict[str, list[float]] = {}
    with suppress(ValueError):
        keys["id"] = [int(each) for each in ids]
    for field in items[0] if items and isinstance(items[0], dict) else ():
        if (match := _TIME_FIELD.fullmatch(field)) and match.lastgroup:
            with suppress(ValueError, TypeError, LookupError):
                keys.setdefault(match.lastgroup, [_moment(item[field]) for item in items])
    return keys


def _moment(value: Any) -> float:
    if type(value) in (int, float):
        return float(value)
    time = datetime.fromisoformat(value)
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
