"""What a Content-Type header says."""

from functools import lru_cache
from typing import Literal, NamedTuple

from python_multipart.multipart import parse_options_header

from zapcore.errors import Invalid, Problem

Kind = Literal["json", "form", "multipart", "xml", "text", "binary"]

_TEXT_TYPES = {
    "",
    "application/graphql",
    "application/javascript",
    "application/x-ndjson",
    "application/x-yaml",
    "application/yaml",
}


class MediaType(NamedTuple):
    name: str  # such as "application/json"; empty if none was given
    kind: Kind
    charset: str | None
    boundary: bytes | None


@lru_cache(maxsize=256)
def media_type(header: str) -> MediaType:
    raw_name, options = parse_options_header(header.encode("latin-1", "replace"))
    name = raw_name.decode("latin-1").strip().lower()
    charset = options.get(b"charset", b"").decode("latin-1").lower() or None
    return MediaType(name, _kind(name), charset, options.get(b"boundary"))


def _kind(name: str) -> Kind:
    if name.endswith(("/json", "+json")):
        return "json"
    if name == "application/x-www-form-urlencoded":
        return "form"
    if name == "multipart/form-data":
        return "multipart"
    if name.endswith(("/xml", "+xml")) and not name.startswith("image/"):
        return "xml"
    return "text" if name.startswith("text/") or name in _TEXT_TYPES else "binary"


def unreadable(message: str) -> Invalid:
    return Invalid(Problem("", message))
