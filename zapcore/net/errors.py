"""The ways in which a call can end without a result, in any protocol."""


class CallError(Exception):
    """A call that ended with no reply. Its text is a plain sentence with no path or query."""

    def __init__(self, message: str, *, maybe_received: bool = False) -> None:
        super().__init__(message)
        self.maybe_received = maybe_received


class CallFailed(CallError):
    """A fault that may pass: no connection, a timeout, a reply cut short."""


class CallRefused(CallError):
    """A fault that trying again will not mend: a bad URL, a forbidden address, a huge reply."""
