"""One reading of a URL, shared by the checks and the connection so that they cannot disagree."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote

from urllib3.exceptions import LocationParseError
from urllib3.util import parse_url

from zapcore.net.http.messages import CallRefused

DEFAULT_PORTS = {"http": 80, "https": 443}

_URL = re.compile(r"(https?://)(?:([^/?#\\]*)@)?([^/?#]*)([^#]*)", re.IGNORECASE)
_HOST = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*\.?|\[[0-9a-f:.]+\]")
_NEEDS_QUOTING = re.compile(r"[^A-Za-z0-9._~!$&'()*+,;=:@/?\[\]%-]+|%(?![0-9A-Fa-f]{2})")


class Origin(NamedTuple):
    scheme: str
    host: str  # ASCII, in lower case; an IPv6 address has no brackets
    port: int
    authority: str  # as in a Host header

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}"


class Address(NamedTuple):
    origin: Origin
    target: str  # the encoded path and query
    login: str | None  # the `user:password` that the URL held

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]


@lru_cache(maxsize=4096)
def _origin(scheme: str, authority: str) -> Origin:
    try:
        url = parse_url(scheme + authority)
    except LocationParseError:
        raise CallRefused("The URL's host or port is not valid.") from None
    if not url.scheme or not url.host or url.path or not _HOST.fullmatch(url.host):
        raise CallRefused("The URL has no valid host.")
    default = DEFAULT_PORTS[url.scheme]
    port = default if url.port is None else url.port
    authority = url.host if port == default else f"{url.host}:{port}"
    return Origin(url.scheme, url.host.strip("[]"), port, authority)


def _quoted(match: re.Match[str]) -> str:
    return quote(match[0], safe="")


def parse_address(url: str) -> Address:
    """Raises CallRefused unless the URL is a valid http or https one."""
    match = _URL.match(url.strip())
    if match is None:
        raise CallRefused("The URL must begin with http:// or https://.")
    scheme, login, authority, target = match.groups()
    try:
        target = _NEEDS_QUOTING.sub(_quoted, target)
    except UnicodeEncodeError:
        raise CallRefused("The URL holds text that is not valid Unicode.") from None
    return Address(_origin(scheme, authority), target if target[:1] == "/" else f"/{target}", login)


def origin_of(url: str) -> Origin:
    return parse_address(url).origin
