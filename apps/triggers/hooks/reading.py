"""Reads a request from its WSGI environment, and undoes its compression."""

import zlib
from dataclasses import dataclass
from functools import lru_cache
from wsgiref.types import WSGIEnvironment

from django.conf import settings

from apps.triggers.hooks.answers import Refused
from zapcore.errors import TooLarge
from zapcore.formats.signatures import Delivery
from zapcore.runtime.limits import HOOK_BYTES
from zapcore.runtime.memory import FREE_BYTES
from zapcore.runtime.uploads import Upload

_GZIP_MEMBERS = 16  # senders write one


@dataclass(slots=True)
class Incoming(Delivery):
    """A delivery whose `body` has been inflated."""

    query: str
    sent: bytes  # the body as it travelled
    upload: Upload | None = None
    counted: bool = False  # against the plan's hook rate, which a second try must not be


def read_request(environ: WSGIEnvironment, upload: Upload) -> Incoming:
    headers = {name: value for key, value in environ.items() if (name := _header_name(key))}
    query = environ.get("QUERY_STRING", "")
    url = settings.ZAPCORE_URL + environ["PATH_INFO"] + (f"?{query}" if query else "")
    if "content-encoding" in headers and _is_gzip(headers["content-encoding"].lower()):
        sent = upload.read(inflates=True)
        body = _inflate(sent, upload) if sent else sent
        upload.await_turn_to_parse(len(sent) + len(body))
    else:
        sent = body = upload.read()
        upload.await_turn_to_parse(len(body))
    return Incoming(environ["REQUEST_METHOD"], url, headers, body, query, sent, upload)


@lru_cache(maxsize=1024)
def _header_name(key: str) -> str | None:
    if key.startswith("HTTP_") or key in ("CONTENT_TYPE", "CONTENT_LENGTH"):
        return key.removeprefix("HTTP_").replace("_", "-").lower()
    return None


def _is_gzip(encoding: str) -> bool:
    if encoding in ("", "identity", "utf-8"):  # some senders put their charset here
        return False
    if encoding not in ("gzip", "x-gzip"):
        message = f"The Content-Encoding {encoding!r} is not supported. Use gzip, or none."
        raise Refused(415, message, ("Accept-Encoding", "gzip"))
    return True


def _inflate(sent: bytes, upload: Upload) -> bytes:
    body = _gunzip(sent, FREE_BYTES)
    if len(body) > FREE_BYTES:
        upload.make_room(len(sent) + HOOK_BYTES)
        body = _gunzip(sent, HOOK_BYTES)
    if len(body) > HOOK_BYTES:
        raise TooLarge(f"The body inflates past {HOOK_BYTES.describe('bytes')}.")
    return body


def _gunzip(sent: bytes, most: int) -> bytes:
    """Stops one byte past `most`."""
    body = b""
    for _ in range(_GZIP_MEMBERS):
        member = zlib.decompressobj(wbits=zlib.MAX_WBITS | 16)
        try:
            body += member.decompress(sent, most + 1 - len(body))
        except zlib.error:
            break
        if len(body) > most or (member.eof and not member.unused_data):
            return body
        if not member.eof:
            break
        sent = member.unused_data
    raise Refused(400, f"The body is not whole, valid gzip of at most {_GZIP_MEMBERS} members.")
