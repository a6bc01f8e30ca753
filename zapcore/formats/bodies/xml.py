"""XML as a value: attributes are `@name`, mixed text is `#text`, repeated elements are a list."""

from typing import Any, NoReturn
from xml.parsers import expat

from zapcore.errors import TooLarge
from zapcore.formats.bodies.media import unreadable
from zapcore.formats.charsets import declared_in, decode
from zapcore.runtime.limits import JSON_DEPTH

_MOST_DECLARATIONS = 100


def parse_xml(content: bytes, charset: str | None = None) -> Any:
    """A charset from Content-Type overrides the document's own. Entities cannot be declared."""
    builder = _Builder()
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.specified_attributes = True  # a default from a DTD would be copied to every element
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.text
    parser.EntityDeclHandler = _refuse_entity
    parser.AttlistDeclHandler = builder.declare
    try:
        parser.Parse(decode(content, charset or declared_in(content)).lstrip(), True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise unreadable(f"The XML cannot be read: {error}.") from None
    return builder.document


def _refuse_entity(*_: object) -> NoReturn:
    raise ValueError("it declares entities")


class _Builder:
    def __init__(self) -> None:
        self.document: dict[str, Any] = {}
        self._open: list[tuple[dict[str, Any], list[str]]] = [(self.document, [])]
        self._declarations = 0

    def declare(self, *_: object) -> None:
        self._declarations += 1
        if self._declarations > _MOST_DECLARATIONS:  # expat goes through them at each element
            raise TooLarge(f"The XML declares more than {_MOST_DECLARATIONS} attributes.")

    def start(self, name: str, attributes: dict[str, str]) -> None:
        if len(self._open) > JSON_DEPTH:
            raise TooLarge(f"The XML is nested past {JSON_DEPTH.describe('levels')}.")
        self._open.append(({f"@{key}": value for key, value in attributes.items()}, []))

    def text(self, text: str) -> None:
        self._open[-1][1].append(text)

    def end(self, name: str) -> None:
        members, pieces = self._open.pop()
        text = "".join(pieces).strip() or None
        if members and text:
            members["#text"] = text
        parent, value = self._open[-1][0], members or text
        if name not in parent:
            parent[name] = value
        elif isinstance(parent[name], list):
            parent[name].append(value)
        else:
            parent[name] = [parent[name], value]
