"""The ways in which a call can end, in any protocol."""

from enum import Enum, auto


class AnswerKind(Enum):
    """What a server's answer tells the breaker and the limiter."""

    DONE = auto()
    BAD_LOGIN = auto()
    NO_ACCESS = auto()  # to what the call names
    TOO_FAST = auto()
    UNAVAILABLE = auto()  # for now
    SERVER_FAULT = auto()
    OTHER = auto()


class Declined(Exception):
    """A session's server said no, so it has not acted."""

    def __init__(self, kind: AnswerKind, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class CallError(Exception):
    """A call that ended with no reply. Its text is a plain sentence with no path or query."""

    def __init__(self, message: str, *, maybe_received: bool = False) -> None:
        super().__init__(message)
        self.maybe_received = maybe_received


class CallFailed(CallError):
    """A fault that may pass: no connection, a timeout, a reply cut short."""


class CallRefused(CallError):
    """A fault that trying again will not mend: a bad URL, a forbidden address, a huge reply."""
