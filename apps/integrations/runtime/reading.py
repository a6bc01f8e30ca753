"""Reads a reply's body in the form that was asked for, and says when it is not what it claims."""

import re
from typing import Any
from xml.parsers import expat

from apps.integrations.manifest.requests import ResponseForm
from zapcore.errors import Invalid
from zapcore.formats.bodies import Payload, media_type, parse_body, parse_reply
from zapcore.formats.charsets import declared_in, decode
from zapcore.formats.files import File

# Many servers put `OK` or `Accepted` under whatever Content-Type they always send.
_ACKNOWLEDGEMENT = re.compile(r"\s*+(?:[^\W\d][\w .,!'-]{0,60}|\[[a-z]+\])?\s*+")
_WEB_PAGE = re.compile(r"\s*+<(?:!doctype html|html|head|body|form|script)\b", re.IGNORECASE)


def read_as(form: ResponseForm, content: bytes, content_type: str) -> Payload:
    """Raises Invalid if the body does not have that form."""
    if form == "file":
        file = File("body", content_type or "application/octet-stream", content)
        return Payload(file.as_value(), (file,))
    if form == "auto" or not content:
        return parse_reply(content, content_type)
    text = decode(content, media_type(content_type).charset or declared_in(content))
    return Payload(text) if form == "text" else parse_body(text.encode(), "application/json")


def fault_in(body: Any, is_file: bool, content: bytes, content_type: str) -> str | None:
    """Why a body that was read as text or a file is not the JSON or XML that it says it is."""
    if not is_file and (not isinstance(body, str) or _ACKNOWLEDGEMENT.fullmatch(body)):
        return None
    media = media_type(content_type)
    try:
        if media.kind == "json":
            parse_body(content, content_type)
        elif media.kind == "xml" and not is_file and media.name != "application/xhtml+xml":
            expat.ParserCreate().Parse(body.lstrip(), True)
    except Invalid as error:
        return str(error)
    except expat.ExpatError as error:
        return f"The XML is malformed: {error}."
    return None


def is_web_page(body: Any, content_type: str) -> bool:
    if not isinstance(body, str):
        return False
    return bool(_WEB_PAGE.match(body)) or (
        media_type(content_type).name == "text/html" and "<" in body
    )
