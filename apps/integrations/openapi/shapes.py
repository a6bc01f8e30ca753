"""A JSON Schema with its $refs, allOf, oneOf and anyOf folded in, one level deep.

Each schema is folded once and keeps a bounded number of properties, so cycles end, and schemas
that share parts cost no more than their text.
"""

from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from apps.integrations.openapi.document import Document, Node, Unsupported, list_in, object_in

MOST_PROPERTIES = 300
MOST_CHOICES = 200

_DEEPEST = 40
_MOST_GROUPS = 8
_TYPES = ("string", "integer", "number", "boolean", "array", "object", "file")
_FACTS = (
    *("description", "format", "default", "example", "examples", "items", "readOnly"),
    *(
        "nullable",
        "x-nullable",
        "writeOnly",
        "maxLength",
        "pattern",
        "contentMediaType",
        "contentEncoding",
    ),
)


@dataclass(slots=True)
class Shape:
    type: str = ""  # empty if it is unknown, or may be one of several
    facts: Node = field(default_factory=dict)
    choices: list[Any] | None = None
    properties: dict[str, Any] = field(default_factory=dict)  # their schemas, not yet folded
    required: frozenset[str] = frozenset()
    partial: bool = False  # it has properties that are not listed here
    groups: tuple[list[Any], ...] = ()  # of alternatives, not yet folded


class Shapes:
    def __init__(self, document: Document) -> None:
        self._document = document
        # By the identity of a schema, which is kept here so that no other can take its place.
        self._joined: dict[int, tuple[Node, Shape]] = {}
        self._folded: dict[int, Shape] = {}
        self._members: dict[int, set[int]] = {}
        self._alternatives: dict[int, Shape | None] = {}

    def of(self, schema: Any, depth: int = 0) -> Shape:
        if not isinstance(schema, dict) or not schema:
            return Shape()
        if (key := id(schema)) not in self._folded:
            shape = self._join(schema, depth)
            self._folded[key] = shape  # what a cycle finds
            for group in shape.groups:
                if either := self._either(group, schema, depth):
                    shape = _both(shape, either)
            self._folded[key] = shape
        return self._folded[key]

    def _join(self, schema: Any, depth: int) -> Shape:
        """The schema with its $ref and allOf."""
        if not isinstance(schema, dict):
            return Shape()
        if known := self._joined.get(id(schema)):
            return known[1]
        shape = _own_shape(schema)
        self._joined[id(schema)] = schema, shape
        parts = list_in(schema, "allOf")
        if isinstance(ref := schema.get("$ref"), str):
            try:
                parts = [self._document.target(ref), *parts]
            except Unsupported as error:
                self._document.omit("A schema's type", error.reason, error.detail)
                shape.partial = True
        if depth > _DEEPEST:
            shape.partial = True
        elif len(schema) == len(parts) == 1 and not shape.partial:
            shape = self._join(parts[0], depth + 1)
        else:
            for part in parts:
                shape = _both(shape, self._join(part, depth + 1))
        self._joined[id(schema)] = schema, shape
        return shape

    def _either(self, group: list[Any], schema: Node, depth: int) -> Shape | None:
        if (key := id(group)) not in self._members:
            self._members[key] = {self._identity(member) for member in group}
        if self._identity(schema) in self._members[key]:
            return None  # a Cat inherits "Cat or Dog" from Pet, and has already chosen
        if depth > _DEEPEST:
            return Shape(partial=True)
        if key not in self._alternatives:
            self._alternatives[key] = None
            shapes = [self.of(member, depth + 1) for member in group if not _is_null(member)]
            either = self._alternatives[key] = _any_of(shapes) if shapes else None
            if either and len(shapes) < len(group):
                either.facts = either.facts | {"nullable": True}
        return self._alternatives[key]

    def _identity(self, schema: Any) -> int:
        try:
            return id(self._document.resolve(schema) or schema)
        except Unsupported:
            return id(schema)


def _is_null(schema: Any) -> bool:
    return isinstance(schema, dict) and (
        schema.get("type", "") in ("null", None) or schema.get("enum") == [None]
    )


def _own_shape(schema: Node) -> Shape:
    properties = object_in(schema, "properties")
    written = [schema["const"]] if "const" in schema else list_in(schema, "enum")
    choices = [value for value in written if value is not None]
    declared = list_in(schema, "type") or [schema.get("type")]
    types = {name for name in declared if name in _TYPES}
    if not types:
        implied = {"object": properties, "array": "items" in schema, "string": choices}
        if not all(isinstance(value, str) for value in choices):
            del implied["string"]
        types = {name for name in implied if implied[name]}
    required = [name for name in list_in(schema, "required") if isinstance(name, str)]
    return Shape(
        type=_common_type(types),
        facts={name: schema[name] for name in _FACTS if schema.get(name) is not None}
        | ({"nullable": True} if "null" in declared else {}),
        choices=choices if 0 < len(choices) <= MOST_CHOICES else None,
        properties=dict(islice(properties.items(), MOST_PROPERTIES)),
        required=frozenset(required[:MOST_PROPERTIES]),
        partial=len(properties) > MOST_PROPERTIES,
        groups=tuple(group for key in ("oneOf", "anyOf") if (group := list_in(schema, key))),
    )


def _common_type(types: set[str]) -> str:
    if types == {"integer", "number"}:
        return "number"
    return next(iter(types)) if len(types) == 1 else ""


def _both(first: Shape, second: Shape) -> Shape:
    properties = first.properties | second.properties
    for name in first.properties.keys() & second.properties.keys():
        properties[name] = {"allOf": [first.properties[name], second.properties[name]]}
    in_both = [value for value in first.choices or () if value in (second.choices or ())]
    return _bounded(
        Shape(
            type=first.type or second.type,
            facts=second.facts | first.facts,
            choices=in_both or first.choices or second.choices,
            properties=properties,
            required=first.required | second.required,
            partial=first.partial or second.partial,
            groups=(first.groups + second.groups)[:_MOST_GROUPS],
        )
    )


def _any_of(shapes: list[Shape]) -> Shape:
    """Accepts whatever one of them accepts: a property is required only if all require it."""
    if len(shapes) == 1:
        return replace(shapes[0], groups=())
    variants: dict[str, list[Any]] = {}
    for shape in shapes:
        for name, schema in shape.properties.items():
            variants.setdefault(name, []).append(schema)
    choices = [value for shape in shapes for value in shape.choices or ()]
    is_closed = all(shape.choices for shape in shapes) and len(choices) <= MOST_CHOICES
    distinct = {(type(each), each): each for each in choices if not isinstance(each, dict | list)}
    first = shapes[0].facts
    return _bounded(
        Shape(
            type=_common_type({shape.type for shape in shapes}),
            facts={
                name: first[name]
                for name in ("format", "readOnly")
                if name in first and all(shape.facts.get(name) == first[name] for shape in shapes)
            },
            choices=list(distinct.values()) if is_closed else None,
            properties={
                name: schemas[0] if len(schemas) == 1 else {"anyOf": schemas}
                for name, schemas in variants.items()
            },
            required=frozenset.intersection(*(shape.required for shape in shapes)),
            partial=any(shape.partial or shape.type not in ("", "object") for shape in shapes),
        )
    )


def _bounded(shape: Shape) -> Shape:
    if max(len(shape.properties), len(shape.required)) > MOST_PROPERTIES:
        shape.properties = dict(islice(shape.properties.items(), MOST_PROPERTIES))
        shape.required = frozenset(shape.required & shape.properties.keys())
        shape.partial = True
    return shape
