"""The operator's proxy for outbound HTTP."""

import os
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urlsplit

from zapcore.net.addresses import Origin
from zapcore.net.errors import CallFailed
from zapcore.net.policy import Hosts

URL_SETTING = "ZAPCORE_PROXY_URL"
BYPASS_SETTING = "ZAPCORE_PROXY_BYPASS"

_PORTS = {"http": 80, "https": 443, "socks5h": 1080}


class Proxy(NamedTuple):
    url: str  # with its password, if it has one
    host: str
    port: int
    bypass: Hosts

    def answers_for(self, origin: Origin) -> bool:
        """Whether a reply may be the proxy's own. One that comes through a tunnel is not."""
        return origin.scheme == "http" and self.url.startswith("http")


@lru_cache(maxsize=1)
def _parse(url: str, bypass: str) -> Proxy:
    try:
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port or _PORTS[parts.scheme]
    except ValueError, KeyError:
        host = None
    if not host or parts.scheme not in _PORTS:
        raise ValueError(f"{URL_SETTING} must be an http://, https:// or socks5h:// URL.")
    login, at, _ = parts.netloc.rpartition("@")
    place = f"[{host}]" if ":" in host else host
    url = f"{parts.scheme}://{login}{at}{place}:{port}"
    return Proxy(url, host, port, Hosts(bypass, BYPASS_SETTING))


def configured_proxy() -> Proxy | None:
    """Raises ValueError, naming the setting, if one is malformed."""
    url = os.environ.get(URL_SETTING, "").strip()
    return _parse(url, os.environ.get(BYPASS_SETTING, "")) if url else None


def proxy_for(origin: Origin) -> Proxy | None:
    try:
        proxy = configured_proxy()
    except ValueError as error:
        raise CallFailed(str(error)) from None
    return None if proxy is None or proxy.bypass.names(origin.host, origin.port) else proxy
