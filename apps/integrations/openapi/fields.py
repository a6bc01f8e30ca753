"""Schemas as a manifest's fields and samples."""

import re
from itertools import islice
from typing import Any

from apps.integrations.inputs import check_inputs
from apps.integrations.manifest import Field
from apps.integrations.openapi.document import Node, list_in, text_in
from apps.integrations.openapi.shapes import Shape, Shapes
from apps.integrations.openapi.wording import prose
from zapcore.errors import Refusal
from zapcore.formats.values import as_text

_LONGEST_HELP = 240
_LONGEST_VALUE = 200
_MOST_KEYS_NAMED = 12
_MOST_OUTPUTS = 60
_MOST_INNER_VALUES = 40
_SAMPLE_DEPTH = 3

_FIELD_TYPES = {"string": "text", "array": "list", "": "any"}
_PLAIN_KEY = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")
_BLANKS = {"string": "text", "integer": 1, "number": 1.5, "boolean": True}
_FORMATTED = {
    "date-time": "2025-01-31T09:30:00Z",
    "date": "2025-01-31",
    "email": "user@example.com",
    "uri": "https://example.com/",
    "url": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


def is_binary(shape: Shape) -> bool:
    facts = shape.facts
    is_raw = "contentMediaType" in facts and "contentEncoding" not in facts
    return shape.type == "file" or facts.get("format") == "binary" or is_raw


def type_of(shape: Shape) -> str:
    if shape.type == "string" and shape.facts.get("format") == "date-time":
        return "datetime"
    return "text" if shape.type == "file" else _FIELD_TYPES.get(shape.type, shape.type)


def input_field(shapes: Shapes, shape: Shape, *, required: bool, description: str = "") -> Node:
    kind = type_of(shape)
    field: Node = {} if kind == "text" else {"type": kind}
    if kind == "list":
        items = shapes.of(shape.facts.get("items"))
        if type_of(items) != "any" and not is_binary(items):
            field["item_type"] = type_of(items)
    if required:
        field["required"] = True
    choices = [_typed(kind, value) for value in shape.choices or () if value != ""]
    if choices and None not in choices:
        field["choices"] = choices
    longest = shape.facts.get("maxLength")
    if kind == "text" and type(longest) is int and longest > 0 and "choices" not in field:
        field["max_length"] = longest
    default = _typed(kind, shape.facts.get("default"))
    if required and len(choices) == 1:
        default = choices[0]
    notes = [prose(description or text_in(shape.facts, "description"), _LONGEST_HELP)]
    notes.append(_contents(shapes, shape))
    if default is not None and not required:
        # The server applies it. If it were sent, an update would reset what it did not name.
        notes.append(f"Default: {prose(as_text(default), 60)}.")
    elif default is not None and _checked(Field(**field), default) is not None:
        field["default"] = default
    if said := [note for note in notes if note]:
        ended = [note if note[-1] in ".!?…" else f"{note}." for note in said[:-1]]
        field["help"] = " ".join([*ended, said[-1]])
    return field


def _typed(kind: Any, value: Any) -> Any:
    """A short plain value as an input of this type holds it, or None."""
    if not isinstance(value, str | int | float) or len(str(value)) > _LONGEST_VALUE:
        return None
    if kind == "text" and isinstance(value, str):
        return value or None
    return None if kind in ("list", "object") else _checked(Field(type=kind), value)


def _checked(field: Field, value: Any) -> Any:
    try:
        return check_inputs({"": field}, {"": value}).get("")
    except Refusal:
        return None


def _contents(shapes: Shapes, shape: Shape) -> str:
    """What a list or object holds, which its field's type cannot say."""
    is_list = shape.type == "array"
    inner = shapes.of(shape.facts.get("items")) if is_list else shape
    if inner.properties:
        keys = sorted(inner.properties, key=lambda name: name not in inner.required)
        words = [key[:60] + " (required)" * (key in inner.required) for key in keys]
        lead = "Each has the keys" if is_list else "Keys"
    elif is_list and inner.choices:
        words = [str(value)[:60] for value in inner.choices if isinstance(value, str | int)]
        lead = "Any of"
    else:
        return ""
    more = "…" if len(words) > _MOST_KEYS_NAMED else "."
    return prose(f"{lead}: {', '.join(words[:_MOST_KEYS_NAMED])}{more}", 1000)


def output_fields(shapes: Shapes, shape: Shape) -> dict[str, Node]:
    outputs = {}
    for name, schema in islice(shape.properties.items(), _MOST_OUTPUTS):
        member = shapes.of(schema)
        if _PLAIN_KEY.fullmatch(name) and member.facts.get("writeOnly") is not True:
            kind = type_of(member)
            outputs[name] = {} if kind == "text" else {"type": kind}
    return outputs


class Sampler:
    """Makes one small sample: from the spec's examples where it has them, or else from types."""

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        self._left = _MOST_INNER_VALUES

    def sample(self, shape: Shape, example: Any = None, depth: int = 0) -> Any:
        if example is None:
            example = shape.facts.get("example", next(iter(list_in(shape.facts, "examples")), None))
        if shape.type in ("object", "array") and not isinstance(example, dict | list):
            example = None
        if isinstance(example, list) or (example is None and shape.type == "array"):
            if depth >= _SAMPLE_DEPTH or example == []:
                return []
            items = self._shapes.of(shape.facts.get("items"))
            # A list of lists can be its own element, so it counts as a level.
            is_nested = items.type == "array" or bool(example and isinstance(example[0], list))
            return [self.sample(items, example[0] if example else None, depth + is_nested)]
        if isinstance(example, dict) or (example is None and shape.type in ("object", "")):
            return self._object(shape, example or {}, depth)
        if example is None:
            plain = [value for value in (shape.choices or ())[:1] if isinstance(value, str | int)]
            formatted = shape.type == "string" and _FORMATTED.get(text_in(shape.facts, "format"))
            example = plain[0] if plain else formatted or _BLANKS.get(shape.type, "text")
        return prose(example, 100) if isinstance(example, str) else example

    def _object(self, shape: Shape, example: Node, depth: int) -> Node:
        sample: Node = {}
        names = [*islice(shape.properties, _MOST_OUTPUTS), *islice(example, _MOST_OUTPUTS)]
        for name in dict.fromkeys(names):
            if depth >= _SAMPLE_DEPTH or (depth and self._left <= 0):
                break
            member = self._shapes.of(shape.properties.get(name))
            if len(name) <= _LONGEST_VALUE and member.facts.get("writeOnly") is not True:
                self._left -= bool(depth)
                sample[name] = self.sample(member, example.get(name), depth + 1)
        return sample
