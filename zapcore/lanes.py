"""How work tells the fast lane that it belongs in the heavy one. Elsewhere these do nothing."""

from contextvars import ContextVar
from typing import Literal

LARGE_BYTES = 256 * 1024

Lane = Literal["fast", "heavy"]

# Set in each greenlet whose work can be broken off, by code that handles TooHeavy.
current_lane: ContextVar[Lane | None] = ContextVar("current_lane", default=None)


class TooHeavy(BaseException):
    """The work is more than its lane takes. Not an Exception, which a library might swallow."""


def require_heavy_lane() -> None:
    """Call it only where the operation can start again."""
    if current_lane.get() == "fast":
        raise TooHeavy


def require_lane_for(size: int) -> None:
    """Before that many bytes are parsed or copied."""
    if size > LARGE_BYTES:
        require_heavy_lane()
