"""Turns the bytes of a request or reply into a value that mappings can read."""

from zapcore.formats.bodies.body import Payload, parse_body, parse_reply, text_or_file
from zapcore.formats.bodies.forms import parse_form
from zapcore.formats.bodies.media import MediaType, media_type
from zapcore.formats.bodies.xml import parse_xml

__all__ = [
    "MediaType",
    "Payload",
    "media_type",
    "parse_body",
    "parse_form",
    "parse_reply",
    "parse_xml",
    "text_or_file",
]
