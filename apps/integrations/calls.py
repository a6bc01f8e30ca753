"""What the runtime asks of the outbound road. The runtime itself knows no credentials."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from zapcore.net.http import Address, Reply, Request
from zapcore.outcomes import FOR_EVER, Setback

SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})


class Draw(NamedTuple):
    """Tokens that a call takes from one of its app's buckets."""

    name: str
    scope: Literal["app", "connection"]
    key: str  # tells apart the buckets of one name and scope; "" if there is just one
    rate: str  # such as "110/10s"
    cost: int
    endpoint: bool
    typed: bool = False  # the key is from the input, so it may name what is another's


class Verdict(NamedTuple):
    """Why a reply is not a success."""

    setback: Setback  # Refresh for any 401: whether there is a token to refresh is not known here
    wait: float | None = None  # seconds, if the app said how long
    limit: str | None = None  # the bucket that a throttle stops, if the manifest names it
    unanswered: bool = False  # the reply does not say whether the app did the work


class Transport(Protocol):
    """Carries a call in a protocol other than HTTP. `values` include the connection's secrets."""

    def address(self, values: Mapping[str, Any]) -> Address: ...

    def send(self, values: Mapping[str, Any], account_id: int) -> Reply: ...


@dataclass(slots=True, repr=False)
class Call:
    request: Request  # its URL may be relative: see `Access.locate`
    judge: Callable[[Reply], Verdict | None]
    draws: tuple[Draw, ...] = ()
    signed: bool = True  # false: add no credentials
    follows_redirects: bool = field(default=True, kw_only=True)
    transport: Transport | None = None  # with one, only the request's method counts
    repeatable_for: float = FOR_EVER  # seconds for which sending it again does nothing twice


class Caller(Protocol):
    """Calls one app for one account, through one connection or none."""

    @property
    def account_id(self) -> int: ...

    @property
    def notes(self) -> list[str]:
        """The story of a step's try, for its history."""

    @property
    def connection(self) -> Mapping[str, Any]:
        """The connection's fields and kept values, less its secrets."""

    def send(self, call: Call) -> Reply:
        """Raises Interrupted unless a reply came and `call.judge` found no fault with it."""
