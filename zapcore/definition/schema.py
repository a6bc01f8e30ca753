"""A Zap's JSON Schema. It covers form; apps' inputs and references are checked on save."""

from typing import Any

from zapcore.definition import shapes
from zapcore.formats import jsonio
from zapcore.mappings.conditions import OPERATORS
from zapcore.steps import syntax


def zap_schema() -> dict[str, Any]:
    """A whole document, for editors."""
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Zap",
        **syntax.reference(shapes.ZAP.name).schema,
        "$defs": _definitions(),
    }


def zap_components() -> dict[str, Any]:
    """The same schemas by name, for an OpenAPI 3.1 document's `components.schemas`."""
    document = jsonio.dumps(_definitions()).replace(b"#/$defs/", b"#/components/schemas/")
    components: dict[str, Any] = jsonio.loads(document)
    return components


def _definitions() -> dict[str, Any]:
    definitions = {shape.name: shape.schema() for shape in shapes.SHAPES}
    condition = syntax.CONDITION.schema
    several = {"type": "array", "items": condition, "minItems": 1}
    forms: list[dict[str, Any]] = [
        {"field": {}, "op": {"enum": list(OPERATORS)}, "value": {}},
        {"all": several},
        {"any": several},
        {"not": condition},
    ]
    definitions["ZapCondition"] = {
        "oneOf": [
            {
                "type": "object",
                "properties": properties,
                "required": [key for key in properties if key != "value"],
                "additionalProperties": False,
            }
            for properties in forms
        ]
    }
    return definitions
