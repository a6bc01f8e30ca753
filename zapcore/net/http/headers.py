"""A request's header lines. Nothing that they are given can add a line of its own."""

import re
from base64 import b64encode
from functools import lru_cache
from urllib.parse import unquote_to_bytes

from zapcore.net.addresses import Address
from zapcore.net.errors import CallRefused
from zapcore.net.http.decompression import ACCEPTED
from zapcore.net.http.messages import Request

_TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")

# These describe the connection and the framing, which only this module knows.
_OURS = frozenset(
    {"accept-encoding", "connection", "content-length", "expect", "te", "transfer-encoding"}
    | {"host", "upgrade"}
)
_DEFAULTS = {
    "accept-encoding": f"Accept-Encoding: {ACCEPTED}".encode(),
    "user-agent": b"User-Agent: zapcore",
    # With no value, these keep libcurl from adding its own.
    "content-type": b"Content-Type:",
    "expect": b"Expect:",
}
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})


@lru_cache(maxsize=1024)
def _header_key(name: str) -> str:
    if not _TOKEN.fullmatch(name):
        raise CallRefused(f"{name[:100]!r} is not a valid header name.")
    return name.lower()


def header_lines(request: Request, address: Address) -> list[bytes]:
    method, authority = request.method, address.origin.authority
    if method not in _METHODS and (method == "CONNECT" or not _TOKEN.fullmatch(method)):
        raise CallRefused(f"{method[:100]!r} is not a method that can be sent.")
    lines = _DEFAULTS.copy()
    try:
        if address.login:
            login = unquote_to_bytes(address.login + ("" if ":" in address.login else ":"))
            lines["authorization"] = b"Authorization: Basic " + b64encode(login)
        for name, value in request.headers.items():
            key = _header_key(name)
            if not value.isprintable() and _CONTROL.search(value):
                raise CallRefused(f"The header {name} holds a line break or control character.")
            if key not in _OURS:
                lines[key] = (f"{name}: {value}" if value.strip() else f"{name};").encode()
            elif key == "host" and value.lower() != authority:
                raise CallRefused("The Host header cannot differ from the URL's host.")
    except UnicodeEncodeError:
        raise CallRefused("A header holds text that is not valid Unicode.") from None
    return list(lines.values())
