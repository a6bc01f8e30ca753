"""Bytes as text. A label means what it does on the web, for HTTP, mail and files alike."""

import codecs
import re
from functools import lru_cache

import webencodings

from zapcore.errors import Invalid, Problem

_DECLARATION = re.compile(
    rb"""(?:<\?xml\s[^>]*?encoding|<meta\s[^>]*?charset)\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE
)
_DECLARED_WITHIN = 1024  # bytes, as HTML has it


def _as_on_the_web(error: UnicodeError) -> tuple[str, int]:
    """The few bytes that the web's tables have and Python's lack."""
    if isinstance(error, UnicodeDecodeError):
        byte = error.object[error.start]
        if error.encoding == "charmap" and byte < 0xA0:
            return chr(byte), error.start + 1
        if error.encoding == "gb18030" and byte == 0x80:
            return "€", error.start + 1
    raise error


codecs.register_error("web", _as_on_the_web)


@lru_cache(maxsize=256)
def charset_named(label: str | None) -> str:
    """The web's name for a label, or for Python's spelling of one. With none, text is UTF-8."""
    try:
        label = re.sub("(?i)^utf8mb[34]$", "utf-8", label or "utf-8")  # as MySQL calls it
        found = webencodings.lookup(label) or webencodings.lookup(codecs.lookup(label).name)
    except LookupError, ValueError:
        found = None
    if found is None or found.name == "replacement":
        raise Invalid(Problem("", f"The charset {label!r} is not known."))
    return "gb18030" if found.name == "gbk" else str(found.name)


def decode(content: bytes, label: str | None, errors: str = "web") -> str:
    """A byte order mark wins over the label. Raises Invalid rather than change a character."""
    charset = charset_named(label)
    try:
        text: str = webencodings.decode(content, charset, errors)[0]
    except UnicodeError:
        message = f"The text is not valid {charset}. Declare its charset in Content-Type."
        raise Invalid(Problem("", message)) from None
    return text


def declared_in(markup: bytes) -> str | None:
    """The label in an XML declaration or an HTML `meta` element."""
    found = _DECLARATION.search(markup, 0, _DECLARED_WITHIN)
    label = found[1].decode() if found else None
    # It was readable as ASCII, so it is not UTF-16, whatever it says.
    return None if label and label.lower().startswith("utf-16") else label


def codec_for_sending(label: str | None) -> str:
    """Just the charset named: its receiver may not take a superset, as browsers do."""
    charset = charset_named(label)
    try:
        return codecs.lookup(label or charset).name
    except LookupError:
        return str(webencodings.lookup(charset).codec_info.name)
