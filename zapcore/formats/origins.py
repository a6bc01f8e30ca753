"""The origin of a URL, read strictly, since it decides where credentials may go."""

import ipaddress
import re
from enum import IntEnum

_ORIGIN = re.compile(r"(https?)://([^\s/?#\\@:\[\]]+|\[[0-9a-f:.]+\])(:[0-9]+)?(?=[/?#]|\Z)", re.I)
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*://", re.I)
_PRIVATE_DOMAINS = (".home.arpa", ".internal", ".lan", ".local")


class Reach(IntEnum):
    MACHINE = 0
    NETWORK = 1
    INTERNET = 2


def is_absolute(url: str) -> bool:
    return _SCHEME.match(url) is not None


def origin_of(url: str) -> str | None:
    """None if the URL is relative, or odd enough that two parsers might read it differently."""
    if not (match := _ORIGIN.match(url)):
        return None
    scheme, port = match[1].lower(), match[3] or ""
    return f"{scheme}://{match[2].lower()}{'' if port == _DEFAULT_PORTS[scheme] else port}"


def with_origin(url: str, origin: str) -> str:
    return _ORIGIN.sub(lambda _: origin, url, count=1)


def extend_url(base: str, rest: str) -> str:
    """Adds a path and a query to a URL that may have both. The parameters of `rest` win."""
    address, _, standing = base.partition("#")[0].partition("?")
    path, mark, query = rest.partition("#")[0].partition("?")
    if path:
        address = f"{address.rstrip('/')}/{path.lstrip('/')}"
    if not standing:
        return address + mark + query
    named = {pair.partition("=")[0] for pair in query.split("&")}
    pairs = [pair for pair in standing.split("&") if pair.partition("=")[0] not in named]
    return f"{address}?{'&'.join(filter(None, [*pairs, query]))}"


def reach_of(url: str) -> Reach:
    """From how far away the URL can be called, as far as its host's name shows."""
    host = re.sub(r"^https?://|:[0-9]+$", "", origin_of(url) or "").strip("[].")
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        if f".{host}".endswith(".localhost"):
            return Reach.MACHINE
        is_private = "." not in host or host.endswith(_PRIVATE_DOMAINS)
        return Reach.NETWORK if is_private else Reach.INTERNET
    if address.is_loopback or address.is_unspecified:
        return Reach.MACHINE
    return Reach.INTERNET if address.is_global else Reach.NETWORK
