"""What a Content-Type header says, and text in the charset that it declares."""

import codecs
from functools import lru_cache
from typing import Literal, NamedTuple

from python_multipart.multipart import parse_options_header

from zapcore.errors import Invalid, Problem

Kind = Literal["json", "form", "multipart", "xml", "text", "binary"]

# Python would accept these as charsets, but they take quadratic time or yield lone surrogates.
_NOT_CHARSETS = {"idna", "punycode", "raw-unicode-escape", "undefined", "unicode-escape", "utf-7"}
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


def codec_of(charset: str | None) -> str:
    """Python's name for a declared charset. Text that declares none is UTF-8."""
    try:
        codec = codecs.lookup(charset or "utf-8").name
        "".encode(codec)  # refuses the codecs, such as zlib, that are not for text
    except LookupError, ValueError:
        codec = "undefined"
    if codec in _NOT_CHARSETS:
        raise unreadable(f"The charset {charset!r} is not known.")
    return codec


def decode(content: bytes, charset: str | None) -> str:
    codec = codec_of(charset)
    try:
        return content.decode("utf-8-sig" if codec == "utf-8" else codec)
    except UnicodeError:
        raise wrong_charset(codec) from None


def wrong_charset(codec: str) -> Invalid:
    return unreadable(f"The text is not valid {codec}. Declare its charset in Content-Type.")


def unreadable(message: str) -> Invalid:
    return Invalid(Problem("", message))
