"""An operation's parameters and body as an action's inputs and request."""

import re
from typing import Any

from apps.integrations.openapi.document import (
    Document,
    Node,
    Operation,
    Unsupported,
    list_in,
    object_in,
    text_in,
)
from apps.integrations.openapi.fields import input_field, is_binary
from apps.integrations.openapi.media import (
    FORM,
    JSON,
    MULTIPART,
    Content,
    best_content,
    swagger_content,
)
from apps.integrations.openapi.security import Place
from apps.integrations.openapi.shapes import Shape, Shapes
from apps.integrations.openapi.wording import Names, is_header_name, literal, slug, url_literal
from zapcore.mappings import escape_for_content_type

_MOST_PARAMETERS = 500
_LONGEST_NAME = 200
_LONGEST_PATH = 2000
_PLACEHOLDER = re.compile(r"(?<!\{)\{([^{}/]+)\}")
_NOT_INPUTS = {"accept", "accept-encoding", "content-length", "content-type", "host", "connection"}
_SEPARATORS = {
    "csv": ",",
    "ssv": " ",
    "tsv": r"\t",
    "pipes": "|",
    "form": ",",
    "simple": ",",
    "spaceDelimited": " ",
    "pipeDelimited": "|",
}
_KEEP_SLASHES = ' | url_encode | replace("%2F", "/") | raw'
_DOUBLE_QUOTES = """ | replace("'", "''")"""  # OData's escape, as in `search(q='{text}')`
_SEGMENT = r"([^/.][^/]*|\.[^/.][^/]*|\.\.[^/]+)"  # anything but `.` and `..`
_RESOURCE_NAME = re.compile(r"""(?:^\^?|[\s`"'])[a-z][A-Za-z]*/(?:\{\w|\*|\[\^/)""")
_SEGMENTS = rf"{_SEGMENT}(/{_SEGMENT})*/?"


class RequestBuilder:
    def __init__(self, document: Document, shapes: Shapes, operation: Operation) -> None:
        self._document, self._shapes, self._operation = document, shapes, operation
        self._names = Names()
        self.inputs: dict[str, Node] = {}
        self.clear: Node = {}  # what would empty each field of the body that can be emptied
        self._merges = False  # the body is a JSON Merge Patch, in which null removes
        self.request: Node = {"method": operation.method}
        self.is_keyed = False  # the spec says that the app takes an idempotency key

    def build(self, signed: set[Place]) -> None:
        """Raises Unsupported if no correct request can be made."""
        parameters = self._parameters()
        self.request["url"] = self._path(parameters)
        for (where, name), parameter in parameters.items():
            if where in ("path", "body", "formData") or (where, name) in signed:
                continue
            try:
                self._add_parameter(where, parameter)
            except Unsupported as error:
                if _is_required(parameter):
                    raise
                self._omit(f"parameter {name}", error.reason)
        if self._document.is_swagger:
            self._add_swagger_body(parameters)
        elif body := self._document.resolve(self._operation.node.get("requestBody")):
            self._add_body(body, object_in(body, "content"))

    def _omit(self, part: str, reason: str) -> None:
        self._document.omit(f"{self._operation.label}, {part}", reason)

    def _set(self, section: str, name: str, template: str) -> None:
        if len(name) > _LONGEST_NAME:
            raise Unsupported(f"A name is over {_LONGEST_NAME} characters long.")
        self.request.setdefault(section, {})[literal(name)] = template

    def _input(self, name: str, where: str, field: Node, functions: str = "") -> str:
        """Declares an input, and gives the mapping that reads it."""
        key = self._names.claim(slug(name, "field"), where)
        self.inputs[key] = field
        return f"{{{{input.{key}{functions}}}}}"

    def _field(self, shape: Shape, owner: Node, *, required: bool) -> Node:
        description = text_in(owner, "description")
        return input_field(self._shapes, shape, required=required, description=description)

    def _parameters(self) -> dict[Place, Node]:
        lists = [
            list_in(n, "parameters") for n in (self._operation.path_item, self._operation.node)
        ]
        if sum(map(len, lists)) > _MOST_PARAMETERS:
            raise Unsupported(f"It has over {_MOST_PARAMETERS} parameters.")
        parameters = {}
        for parameter in map(self._document.resolve, lists[0] + lists[1]):
            where, name = text_in(parameter, "in"), text_in(parameter, "name")[: _LONGEST_NAME + 1]
            parameters[where, name.lower() if where == "header" else name] = parameter
        return parameters

    def _shape(self, parameter: Node) -> Shape:
        content = best_content(object_in(parameter, "content"))
        return self._shapes.of((content.node if content else parameter).get("schema", parameter))

    def _path(self, parameters: dict[Place, Node]) -> str:
        if len(self._operation.path) > _LONGEST_PATH:
            raise Unsupported(f"The path is over {_LONGEST_PATH:,} characters long.")
        # Specs add a fragment to describe one path twice.
        pieces = _PLACEHOLDER.split("/" + self._operation.path.partition("#")[0].lstrip("/"))
        mappings: dict[str, str] = {}
        for written in dict.fromkeys(pieces[1::2]):
            name = written.strip("+*")
            parameter = parameters.get(("path", name)) or parameters.get(("path", written), {})
            spans = name != written or _holds_a_path(parameter, self._shape(parameter))
            quoted = f"'{{{written}}}'" in self._operation.path
            mappings[written] = self._path_input(name, parameter, spans=spans, quoted=quoted)
        return "".join(
            mappings[piece] if index % 2 else url_literal(piece)
            for index, piece in enumerate(pieces)
        )

    def _path_input(self, name: str, parameter: Node, *, spans: bool, quoted: bool) -> str:
        shape = self._shape(parameter)
        if text_in(parameter, "style") in ("label", "matrix") or shape.type == "object":
            raise Unsupported("A path parameter has a style that cannot be sent.", name)
        field = self._field(shape, parameter, required=True)
        if "choices" not in field:
            field.pop("default", None)  # or an id that is mapped empty would name someone's record
        if shape.type == "array":
            return self._input(name, "path", field, self._joining(parameter, "simple"))
        if quoted and shape.type == "string":
            return self._input(name, "path", field, _DOUBLE_QUOTES)
        if spans and field.get("type", "any") == "any":
            field = {key: field[key] for key in ("required", "help") if key in field}
            return self._input(name, "path", field | {"pattern": _SEGMENTS}, _KEEP_SLASHES)
        return self._input(name, "path", field)

    def _joining(self, parameter: Node, style: str) -> str:
        """The function that makes a list one value, unless the name is repeated for each."""
        if self._document.is_swagger:
            style = text_in(parameter, "collectionFormat") or "csv"
        else:
            style = text_in(parameter, "style") or style
            if style != "simple" and parameter.get("explode", style == "form") is True:
                return ""
        return f' | join("{_SEPARATORS[style]}")' if style in _SEPARATORS else ""

    def _add_parameter(self, where: str, parameter: Node) -> None:
        name, shape = text_in(parameter, "name"), self._shape(parameter)
        required = _is_required(parameter)
        if not 0 < len(name) <= _LONGEST_NAME or where not in ("query", "header", "cookie"):
            raise Unsupported("A parameter has no valid name or place.", name)
        if where != "query" and not is_header_name(name):
            raise Unsupported("A header or cookie has a name that HTTP forbids.", name)
        if where == "header" and name.lower() in _NOT_INPUTS:
            return
        if where == "header" and name.lower() in ("idempotency-key", "x-idempotency-key"):
            self._set("headers", name, "{{idempotency_key}}")
            self.is_keyed = True
            return
        field = self._field(shape, parameter, required=required)
        if where == "cookie":
            if not required:
                raise Unsupported("Optional cookies are not sent.")
            pair = f"{name}={self._input(name, where, field, ' | url_encode')}"
            earlier = self.request.setdefault("headers", {}).get("Cookie")
            self.request["headers"]["Cookie"] = f"{earlier}; {pair}" if earlier else pair
            return
        functions = ""
        if content := best_content(object_in(parameter, "content")):
            functions = " | to_json" if content.is_json else ""
        elif shape.type == "array":
            functions = self._joining(parameter, "form" if where == "query" else "simple")
        elif shape.type == "object" and parameter.get("style") != "deepObject":
            if where != "query" or not shape.properties or parameter.get("explode") is False:
                raise Unsupported("An object parameter has a style that cannot be sent.", name)
            self._add_members("query", shape, {}, required=required)
            return
        section = "query" if where == "query" else "headers"
        self._set(section, name, self._input(name, where, field, functions))

    def _add_swagger_body(self, parameters: dict[Place, Node]) -> None:
        document, operation = self._document, self._operation
        members = {name: each for (where, name), each in parameters.items() if where == "formData"}
        body = next((each for (where, _), each in parameters.items() if where == "body"), None)
        if body is not None:
            self._add_body(body, swagger_content(document, operation, "consumes", body))
        elif members:
            types = swagger_content(document, operation, "consumes", {})
            has_file = any(each.get("type") == "file" for each in members.values())
            kind = MULTIPART if has_file or (MULTIPART in types and FORM not in types) else FORM
            required = [name for name, each in members.items() if _is_required(each)]
            form = {"schema": {"properties": members, "required": required}, "encoding": members}
            self._add_body({"required": bool(required)}, {kind: form})

    def _add_body(self, body: Node, offered: Node) -> None:
        content, required = best_content(offered), _is_required(body)
        if content is None:
            if required and offered:
                raise Unsupported("The body has no valid media type.")
            return
        if self._operation.method in ("GET", "HEAD") and not required:
            self._omit("body", "An optional body is not sent with GET or HEAD.")
            return
        shape = self._shapes.of(content.node.get("schema"))
        is_open = "*" in content.essence
        self._merges = "merge-patch" in content.essence
        section = {FORM: "form", MULTIPART: "multipart"}.get(content.essence, "body")
        if content.is_json or (is_open and shape.type in ("object", "array")):
            section = "json"
        if section == "body" and content.essence.startswith("multipart/"):
            raise Unsupported("Of multipart bodies, only form-data can be sent.", content.essence)
        if section in ("json", "body") and not is_open and content.media_type != JSON:
            self._set("headers", "Content-Type", content.media_type)
        if section == "body":
            field = self._raw_field(content, shape, body)
        elif shape.properties and shape.type in ("object", "") and not shape.partial:
            self.request[section] = {}
            self._add_members(section, shape, object_in(content.node, "encoding"), required=True)
            return
        else:
            whole = shape if section == "json" else Shape("object", properties=shape.properties)
            field = self._field(whole, body, required=required)
        self.request[section] = self._input("body", "request", field)
        if field.get("type") in ("object", "list"):
            self._note_clearing(section, shape)

    def _raw_field(self, content: Content, shape: Shape, body: Node) -> Node:
        escape = escape_for_content_type(content.media_type)
        field = self._field(Shape(facts=shape.facts), body, required=_is_required(body))
        field.pop("default", None)
        if is_binary(shape) and not (escape or content.essence.startswith("text/")):
            return field | {"type": "file"}
        field["help"] = f"A file, or text as {content.essence}. {field.get('help', '')}".strip()
        return field | ({"escape": escape} if escape else {})

    def _add_members(self, section: str, shape: Shape, encodings: Node, *, required: bool) -> None:
        unlisted = sorted(shape.required - shape.properties.keys())
        for name, schema in (shape.properties | dict.fromkeys(unlisted)).items():
            member = self._shapes.of(schema)
            if member.facts.get("readOnly") is True:
                continue
            field = self._field(member, {}, required=required and name in shape.required)
            functions = ""
            if section == "multipart" and is_binary(member):
                field = {"type": "file"} | {k: field[k] for k in ("required", "help") if k in field}
            elif section != "json":
                functions = self._encoding(section, member, object_in(encodings, name))
            where = "query" if section == "query" else "body"
            self._set(section, name, self._input(name, where, field, functions))
            if where == "body":
                self._note_clearing(section, member)

    def _note_clearing(self, section: str, shape: Shape) -> None:
        """Of the input that was declared last, as far as its schema allows an empty value."""
        key, field = next(reversed(self.inputs.items()))
        kind = field.get("type", "text")
        is_nullable = True in (shape.facts.get("nullable"), shape.facts.get("x-nullable"))
        if kind == "list":
            self.clear[key] = []
        elif kind == "object":
            self.clear[key] = None
        elif field.get("required") or kind == "file":
            return
        elif section == "json" and (is_nullable or self._merges):
            self.clear[key] = None
        elif kind == "text" and "choices" not in field:
            self.clear[key] = ""

    def _encoding(self, section: str, member: Shape, encoding: Node) -> str:
        if encoding.get("style") == "deepObject":
            if member.type == "array":
                self.request["form_lists"] = "brackets"
            return ""
        items = self._shapes.of(member.facts.get("items"))
        is_nested = "object" in (member.type, items.type)
        if is_nested and (section == "multipart" or encoding.get("contentType") == JSON):
            return " | to_json"
        is_plain_list = member.type == "array" and not is_nested and not is_binary(items)
        return self._joining(encoding, "form") if is_plain_list else ""


def _holds_a_path(parameter: Node, shape: Shape) -> bool:
    """OpenAPI has no way to say so. Specs use extensions, or show one: `projects/{project}`."""
    if any(parameter.get(key) is True for key in ("allowReserved", "x-ms-skip-url-encoding")):
        return True
    told = text_in(parameter, "description")[:1000], text_in(shape.facts, "pattern")[:1000]
    return any(map(_RESOURCE_NAME.search, told)) and "encoded" not in told[0]


def _is_required(node: Any) -> bool:
    return text_in(node, "required") == "true" or node.get("required") is True
