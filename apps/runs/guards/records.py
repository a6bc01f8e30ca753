"""What the search for loops reads from an event or a reply."""

import re
from itertools import islice
from typing import Any

_ID_NAMES = ("id", "Id", "ID", "uuid", "guid", "key", "ts", "row")
_ID_ENDINGS = ("_id", "-id", "Id", "ID", "_uuid", "_key", "gid", "sid", "number")
_ENVELOPES = ("data", "object", "record", "item", "payload", "event", "result", "resource")
_WORD = re.compile(r"[^\d\s]{1,32}")
_MEMBERS = 16


def record_id(value: Any, depth: int = 2) -> str | None:
    """That of the record in an envelope, rather than the envelope's own."""
    if type(value) is not dict:
        return None
    for name in _ENVELOPES if depth else ():
        if name in value and (found := record_id(value[name], depth - 1)):
            return found
    for name in _ID_NAMES:
        if type(value.get(name)) in (str, int):
            return str(value[name])[:64]
    return None


def only_id(value: Any, depth: int = 3) -> str | None:
    """Under any name or wrapper, if it has just one. That may be a person's, and no record's."""
    if type(value) is list and len(value) == 1 and depth:
        return only_id(value[0], depth - 1)
    if type(value) is not dict:
        return None
    if found := record_id(value, 0):
        return found
    members = list(islice(value.items(), _MEMBERS))
    ids = {
        str(each)[:64]
        for name, each in members
        if name.endswith(_ID_ENDINGS) and type(each) in (str, int)
    }
    if depth and not ids:
        ids = set(filter(None, (only_id(each, depth - 1) for _, each in members)))
    return ids.pop() if len(ids) == 1 else None


def kind_of(value: Any, depth: int = 2) -> Any:
    """What events of one source share: their fields and single words, without ids or free text."""
    if type(value) is dict and depth:
        fields = islice(value.items(), _MEMBERS)
        return [(name[:32], kind_of(each, depth - 1)) for name, each in fields]
    return value if type(value) is bool or (type(value) is str and _WORD.fullmatch(value)) else None
