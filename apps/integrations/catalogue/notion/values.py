"""Plain values to and from Notion's typed properties and blocks."""

import re
from collections.abc import Callable, Iterator
from typing import Any
from uuid import UUID

from sandbox.sdk import FailError
from zapcore.formats.numbers import number_value, parse_number
from zapcore.formats.times import format_time, has_time_of_day, parse_time
from zapcore.formats.values import as_text, as_truth, show
from zapcore.problems import no_such

# Notion's limits. It counts text in UTF-16 units.
_TEXT_UNITS = 2000
_TEXT_PARTS = 100

_ID = re.compile(r"([0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12})(?![0-9a-f])")
_PEEKED = re.compile(r"[?&]p=([0-9a-f]{32})")
_BLANK_LINE = re.compile(r"\n[ \t]*\n")
_PARAGRAPH_PARTS = 20  # so that one paragraph always fits in a request


def id_in(link: Any) -> str:
    """From an id or a link. In a link, `v` is a view, and `p` a page that is open over it."""
    text = as_text(link).strip().lower()
    path = re.split("[?#]", text)[0].rstrip("/")
    found = _PEEKED.search(text) or _ID.fullmatch(path[-32:]) or _ID.fullmatch(path[-36:])
    if not found:
        raise FailError(f"{show(link)} is not the link or id of anything in Notion.")
    return str(UUID(found[1]))


def text_of(rich: list[Any]) -> str:
    return "".join(part["plain_text"] for part in rich)


def _parts(text: str) -> list[Any]:
    parts, start = [], 0
    while piece := text[start : start + _TEXT_UNITS]:
        units = piece.encode("utf-16-le", "replace")[: 2 * _TEXT_UNITS]
        piece = units.decode("utf-16-le", "ignore")  # which drops half a pair at the end
        parts.append({"text": {"content": piece}})
        start += len(piece)
    return parts


def rich_text(value: Any) -> list[Any]:
    if len(parts := _parts(as_text(value))) > _TEXT_PARTS:
        raise FailError(f"The text is past Notion's {_TEXT_UNITS * _TEXT_PARTS:,} characters.")
    return parts


def paragraphs(text: str) -> Iterator[Any]:
    for paragraph in _BLANK_LINE.split(text.replace("\r\n", "\n")):
        parts = _parts(paragraph.strip("\n"))
        for start in range(0, len(parts), _PARAGRAPH_PARTS):
            yield {"paragraph": {"rich_text": parts[start : start + _PARAGRAPH_PARTS]}}


def plain(property: dict[str, Any]) -> Any:
    kind = property["type"]
    if (value := property.get(kind)) is None:
        return None
    match kind:
        case "title" | "rich_text":
            return text_of(value)
        case "select" | "status":
            return value["name"]
        case "multi_select":
            return [option["name"] for option in value]
        case "relation":
            return [page["id"] for page in value]
        case "people":
            return list(map(_person, value))
        case "created_by" | "last_edited_by":
            return _person(value)
        case "date":
            return {"start": value["start"], "end": value.get("end")}
        case "files":
            return [{"name": f["name"], "url": f.get(f["type"], {}).get("url")} for f in value]
        case "formula" | "rollup":
            return plain(value)
        case "array":
            return list(map(plain, value))
        case "unique_id" if value.get("prefix"):
            return f"{value['prefix']}-{value['number']}"
        case "unique_id":
            return value["number"]
    return value


def _person(user: dict[str, Any]) -> dict[str, Any]:
    return {
        "id": user["id"],
        "name": user.get("name"),
        "email": user.get("person", {}).get("email"),
    }


def _several(value: Any) -> list[Any]:
    """An option's name cannot hold a comma, and nor can an id."""
    given = value if isinstance(value, list) else as_text(value).split(",")
    named = (each.get("id") if isinstance(each, dict) else each for each in given)
    return list(dict.fromkeys(filter(None, (as_text(each).strip() for each in named))))


def _moment(value: Any) -> str:
    moment = parse_time(value)
    return format_time(moment) if has_time_of_day(as_text(value)) else moment.date().isoformat()


def _date(value: Any) -> Any:
    span = value if isinstance(value, dict) else {"start": value}
    end = {"end": _moment(span["end"])} if span.get("end") else {}
    return {"start": _moment(span.get("start")), **end}


def _truth(value: Any) -> bool:
    if (truth := as_truth(value)) is None:
        raise ValueError(f"{show(value)} is not true or false.")
    return truth


def _number(value: Any) -> Any:
    return number_value(parse_number(value))


def _line(value: Any) -> str:
    return as_text(value).strip()


# For each type that can be written: how, and what clears it.
_WRITERS: dict[str, tuple[Callable[[Any], Any], Any]] = {
    "title": (rich_text, []),
    "rich_text": (rich_text, []),
    "number": (_number, None),
    "checkbox": (_truth, False),
    "date": (_date, None),
    "url": (_line, None),
    "email": (_line, None),
    "phone_number": (_line, None),
    "select": (lambda value: {"name": _line(value)}, None),
    "status": (lambda value: {"name": _line(value)}, None),
    "multi_select": (lambda value: [{"name": name} for name in _several(value)], []),
    "relation": (lambda value: [{"id": id_in(each)} for each in _several(value)], []),
    "people": (lambda value: [{"id": id_in(each)} for each in _several(value)], []),
}


def property_called(name: str, schema: dict[str, Any]) -> str:
    """Its exact name, from one that may differ in case or in spaces around it."""
    if name in schema:
        return name
    alike = [each for each in schema if each.strip().casefold() == name.strip().casefold()]
    if len(alike) != 1:
        raise FailError(no_such("property", name, schema))
    return alike[0]


def typed(values: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    written = {}
    for given, value in values.items():
        name = property_called(given, schema)
        if (kind := schema[name]["type"]) not in _WRITERS:
            raise FailError(f"{show(name)} is a {kind} property, which a step cannot set.")
        write, blank = _WRITERS[kind]
        try:
            written[name] = {kind: write(value) if _line(value) else blank}
        except ValueError as error:
            raise FailError(f"The property {show(name)} cannot take that. {error}") from None
    return written


def equal_to(given: str, value: Any, schema: dict[str, Any]) -> dict[str, Any]:
    """A query's filter."""
    name = property_called(given, schema)
    kind, text = schema[name]["type"], _line(value)
    if not text:
        raise FailError(f"There is no value of {show(name)} to look for.")
    try:
        match kind:
            case "title" | "rich_text":
                test = {"equals": as_text(value)}
            case "url" | "email" | "phone_number" | "select" | "status":
                test = {"equals": text}
            case "number" | "checkbox":
                test = {"equals": _WRITERS[kind][0](value)}
            case "unique_id":
                test = {"equals": _number(text.rpartition("-")[2])}
            case "date":
                test = {"equals": _moment(value)}
            case "multi_select":
                test = {"contains": text}
            case "relation" | "people":
                test = {"contains": id_in(text)}
            case _:
                raise FailError(f"{show(name)} is a {kind} property, which cannot be searched.")
    except ValueError as error:
        raise FailError(f"The property {show(name)} cannot have that value. {error}") from None
    return {"property": name, kind: test}
