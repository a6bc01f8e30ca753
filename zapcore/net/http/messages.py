"""What goes out, and what comes back."""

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
