"""Chooses how to read a body from its Content-Type."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from contextlib import suppress
from typing import Any, NamedTuple

from zapcore.errors import Invalid
from zapcore.formats import jsonio
from zapcore.formats.bodies.forms import parse_form
from zapcore.formats.bodies.media import MediaType, media_type
from zapcore.formats.bodies.multipart import parse_multipart
from zapcore.formats.bodies.xml import parse_xml
from zapcore.formats.charsets import declared_in, decode
from zapcore.formats.files import File

_OPENS_JSON = re.compile(rb"(?:\xef\xbb\xbf)?\s*+[\[{]")


class Payload(NamedTuple):
    value: Any
    files: tuple[File, ...] = ()  # those whose values `value` holds; the caller stores them


def parse_body(content: bytes, content_type: str) -> Payload:
    """A request's body. Raises Invalid or TooLarge if it is not what it says that it is."""
    media = media_type(content_type)
    match media.kind:
        case "json":
            return Payload(_json(content, media))
        case "form" if _OPENS_JSON.match(content):
            return Payload(_json(content, media))  # `curl -d` labels everything a form
        case "form":
            return Payload(parse_form(content, media.charset))
        case "multipart":
            return Payload(*parse_multipart(content, media))
        case "xml":
            return Payload(parse_xml(content, media.charset))
        case "text":
            return _json_or_text(content, content_type, "body")
        case "binary":
            return _file(content, content_type, "body")


def parse_reply(content: bytes, content_type: str, name: str = "body") -> Payload:
    """A reply's body: parsed if it is JSON, else text, else a file. Raises only TooLarge."""
    media = media_type(content_type)
    if not content:
        return Payload("")
    if media.kind in ("binary", "multipart"):
        return _file(content, content_type, name)
    return _json_or_text(content, content_type, name)


def text_or_file(content: bytes, content_type: str) -> Payload:
    """The exact bytes: as text if they are UTF-8, else as a file."""
    try:
        return Payload(content.decode())
    except UnicodeDecodeError:
        return _file(content, content_type, "body")


def _json(content: bytes, media: MediaType) -> Any:
    if media.charset not in (None, "utf-8") or content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        content = decode(content, media.charset).encode()
    return jsonio.loads(content)


def _json_or_text(content: bytes, content_type: str, name: str) -> Payload:
    media = media_type(content_type)
    if media.kind == "json" or _OPENS_JSON.match(content):
        with suppress(Invalid):
            return Payload(_json(content, media))
    try:
        is_markup = media.kind == "xml" or media.name == "text/html"
        label = media.charset or (declared_in(content) if is_markup else None)
        return Payload(decode(content, label))
    except Invalid:
        return _file(content, content_type, name)


def _file(content: bytes, content_type: str, name: str) -> Payload:
    file = File(name, content_type or "application/octet-stream", content)
    return Payload(file.as_value(), (file,))
