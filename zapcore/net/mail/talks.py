"""One call to a mail server: connect, sign in and do one piece of work, under one deadline."""

import imaplib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

import gevent

from zapcore.net.deadline import Deadline
from zapcore.net.errors import CallFailed
from zapcore.net.mail.imap import Mailbox
from zapcore.net.mail.servers import Protocol, Server
from zapcore.net.mail.smtp import Outbox
from zapcore.net.mail.wire import Status, Wire
from zapcore.runtime.limits import CALL_SECONDS

# Long enough for a poll to read all its new messages with one sign-in.
IDLE_SECONDS = 2

_GOODBYES = {"smtp": b"QUIT\r\n", "imap": b"Z LOGOUT\r\n"}
# Besides their own errors, the libraries raise these on a reply that breaks the protocol.
_BROKEN = (OSError, imaplib.IMAP4.error, ValueError, TypeError, LookupError, AttributeError)


@dataclass(frozen=True, slots=True)
class Talk[T]:
    """What an app's code asks for. `work` is given an Outbox or a Mailbox."""

    protocol: Protocol
    work: Callable[[Any], T]
    effect: Literal["reads", "writes"] = "reads"
    costs: Mapping[str, int] = field(default_factory=dict)  # as in a request


_idle: dict[tuple[int, Server], tuple[Wire, Mailbox, gevent.Greenlet[Any, None]]] = {}


def hold[T](talk: Talk[T], server: Server, *, account_id: int, seconds: float = CALL_SECONDS) -> T:
    """Raises Declined, CallFailed or CallRefused. It never repeats anything on its own."""
    key = (account_id, server)
    shares = talk.protocol == "imap" and talk.effect == "reads"
    wire: Wire | None = None
    session: Any = None
    if shares and key in _idle:
        wire, session, timer = _idle.pop(key)
        timer.kill(block=False)
    try:
        with Deadline(server.origin.authority, seconds) as deadline:
            try:
                if wire is None:
                    wire = Wire(server, account_id)
                    wire.open()
                    session = (Outbox if talk.protocol == "smtp" else Mailbox)(wire, deadline)
                result = talk.work(session)
            except _BROKEN as error:
                if wire and type(error) is imaplib.IMAP4.error and not deadline.sent:
                    raise wire.declined(Status.FOR_NOW, "a command", str(error).encode()) from None
                raise _broken(server, deadline.sent) from None
    except BaseException:
        if wire is not None:
            wire.close()
        raise
    if shares and key not in _idle:
        wire.rest()
        _idle[key] = wire, session, gevent.spawn_later(IDLE_SECONDS, _expire, key, wire)
    else:
        _hang_up(wire)
    return result


def _broken(server: Server, sent: bool) -> CallFailed:
    protocol = server.origin.scheme.upper()
    fault = f"dropped the connection, or did not answer in {protocol}"
    fate = "It may have received the message." if sent else "Nothing was sent."
    return CallFailed(f"{server.origin.authority} {fault}. {fate}", maybe_received=sent)


def _expire(key: tuple[int, Server], wire: Wire) -> None:
    if key in _idle and _idle[key][0] is wire:
        del _idle[key]
        _hang_up(wire)


def _hang_up(wire: Wire) -> None:
    """The work is done, so nothing that happens now may make it look as if it had failed."""
    with suppress(OSError), gevent.Timeout(1, False):
        wire.sendall(_GOODBYES[wire.server.origin.scheme])
    wire.close()
