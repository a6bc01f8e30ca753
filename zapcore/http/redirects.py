"""What a redirect may carry, and where."""

from urllib.parse import urljoin

from zapcore.http.messages import CallRefused, Reply, Request
from zapcore.http.urls import Address, Origin, parse_address

STATUSES = frozenset({301, 302, 303, 307, 308})
MAX_REDIRECTS = 10

# Any other header may be a secret, whatever its name. The chain stops loops between Zaps.
_HARMLESS = frozenset({"accept", "accept-language", "range", "user-agent", "zapcore-chain"})


def _same_party(old: Origin, new: Origin) -> bool:
    upgraded = (old.scheme, new.scheme) == ("http", "https") and old.authority == new.authority
    return old == new or upgraded


def follow(request: Request, address: Address, reply: Reply) -> tuple[Request, Address]:
    """The request that a redirect asks for."""
    try:
        url = urljoin(reply.url, reply.headers["location"])
        onward = parse_address(url)
    except ValueError, CallRefused:
        raise CallRefused(
            f"{address.origin.authority} redirected to something that is not an http(s) URL."
        ) from None
    method, headers, body = request.method, request.headers, request.body
    if reply.status in (301, 302, 303) and method not in ("GET", "HEAD"):
        if reply.status == 301:
            # Going on with a GET, as browsers do, would report success for data that was dropped.
            raise CallRefused(
                f"The URL has moved (301) to another at {onward.origin}, and a {method} cannot "
                "follow it. Use the new URL; it may differ only by https or a final slash."
            )
        method, body = "GET", None
        headers = {name: text for name, text in headers.items() if name.lower() != "content-type"}
    if _same_party(address.origin, onward.origin):
        onward = onward._replace(login=onward.login or address.login)
    elif body:
        raise CallRefused(
            f"{address.origin.authority} redirected to {onward.origin}, and a request's body is "
            "not sent on to another origin. Use that address in the URL if you trust it."
        )
    else:
        headers = {name: text for name, text in headers.items() if name.lower() in _HARMLESS}
    return Request(method, url, headers, body), onward
