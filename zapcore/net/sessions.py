"""What a protocol other than HTTP gives the outbound road."""

from collections.abc import Mapping
from typing import Any, Literal, Protocol

from zapcore.net.addresses import Origin
from zapcore.net.deadline import Deadline


class Session[T](Protocol):
    """Connects, signs in and does one piece of work. `values` include the connection's secrets."""

    @property
    def effect(self) -> Literal["reads", "writes"]: ...

    @property
    def costs(self) -> Mapping[str, int]:
        """Tokens by the name of the limit, as in a manifest's request."""

    def origin(self, values: Mapping[str, Any]) -> Origin:
        """Raises CallRefused if they name no server."""

    def run(self, values: Mapping[str, Any], account_id: int, deadline: Deadline) -> T:
        """Raises Declined, CallFailed or CallRefused, and repeats nothing."""
