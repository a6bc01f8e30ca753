"""Where a call goes, in any protocol."""

import re
from functools import lru_cache
from typing import NamedTuple

from urllib3.exceptions import LocationParseError
from urllib3.util import parse_url

from zapcore.net.errors import CallRefused

_DEFAULT_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*\.?|\[[0-9a-f:.]+\]")


class Origin(NamedTuple):
    scheme: str
    host: str  # ASCII, in lower case; an IPv6 address has no brackets
    port: int
    authority: str  # as in a URL

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}"


class Address(NamedTuple):
    origin: Origin
    target: str = ""  # a URL's encoded path and query
    login: str | None = None  # the `user:password` that a URL held

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]


@lru_cache(maxsize=4096)
def parse_origin(scheme: str, authority: str) -> Origin:
    """`authority` is `host:port`. Only HTTP's may leave the port out. Raises CallRefused."""
    scheme = scheme.lower()
    try:
        url = parse_url(f"http://{authority}")  # it encodes international names only for HTTP
    except LocationParseError:
        raise CallRefused("The URL's host or port is not valid.") from None
    if not url.host or url.path or not _HOST.fullmatch(url.host):
        raise CallRefused("The URL has no valid host.")
    port = _DEFAULT_PORTS[scheme] if url.port is None else url.port
    authority = url.host if port == _DEFAULT_PORTS.get(scheme) else f"{url.host}:{port}"
    return Origin(scheme, url.host.strip("[]"), port, authority)
