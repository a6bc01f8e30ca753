"""What goes out, what comes back, and the ways in which a call can fail."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(slots=True, repr=False)  # no repr: any field may hold a secret
class Request:
    method: str
    url: str  # with its query; non-ASCII text and spaces are encoded on the way out
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes | None = None


@dataclass(slots=True, repr=False)
class Reply:
    status: int
    headers: dict[str, str]  # names in lower case; repeats joined by ", "
    body: bytes  # decompressed
    url: str = ""  # where the reply came from, after any redirects
    cookies: Sequence[str] = ()  # each Set-Cookie, which cannot be told apart once joined


class CallError(Exception):
    """A call that ended with no reply. Its text is a plain sentence with no path or query."""

    def __init__(self, message: str, *, maybe_received: bool = False) -> None:
        super().__init__(message)
        self.maybe_received = maybe_received


class CallFailed(CallError):
    """A fault that may pass: no connection, a timeout, a reply cut short."""


class CallRefused(CallError):
    """A fault that trying again will not mend: a bad URL, a forbidden address, a huge reply."""
