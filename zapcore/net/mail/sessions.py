"""One call to a mail server: connect, sign in and do one piece of work."""

import imaplib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

import gevent

from zapcore.net.addresses import Origin
from zapcore.net.deadline import Deadline
from zapcore.net.errors import AnswerKind, CallFailed
from zapcore.net.mail.imap import Mailbox
from zapcore.net.mail.servers import Protocol, Server, server_of
from zapcore.net.mail.smtp import Outbox
from zapcore.net.mail.transport import MailSocket

# Long enough for a poll to read all its new messages with one sign-in.
IDLE_SECONDS = 2

_GOODBYES = {"smtp": b"QUIT\r\n", "imap": b"Z LOGOUT\r\n"}
# Besides their own errors, the libraries raise these on a reply that breaks the protocol.
_BROKEN = (OSError, imaplib.IMAP4.error, ValueError, TypeError, LookupError, AttributeError)


_idle: dict[tuple[int, Server], tuple[MailSocket, Mailbox, gevent.Greenlet[Any, None]]] = {}


@dataclass(frozen=True, slots=True)
class MailSession[T]:
    """A `Session` whose `work` is given an Outbox or a Mailbox."""

    protocol: Protocol
    work: Callable[[Any], T]
    effect: Literal["reads", "writes"] = "reads"
    costs: Mapping[str, int] = field(default_factory=dict)

    def origin(self, values: Mapping[str, Any]) -> Origin:
        return server_of(self.protocol, values).origin

    def run(self, values: Mapping[str, Any], account_id: int, deadline: Deadline) -> T:
        server = server_of(self.protocol, values)
        key, shares = (account_id, server), (self.protocol, self.effect) == ("imap", "reads")
        box: Any = None
        if shares and key in _idle:
            socket, box, timer = _idle.pop(key)
            timer.kill(block=False)
        else:
            socket = MailSocket(server, account_id)
        try:
            if box is None:
                socket.open()
                box = (Outbox if self.protocol == "smtp" else Mailbox)(socket, deadline)
            result = self.work(box)
        except BaseException as error:
            socket.close()
            if type(error) is imaplib.IMAP4.error and not deadline.sent:
                words = str(error).encode()
                raise socket.declined(AnswerKind.UNAVAILABLE, "a command", words) from None
            if isinstance(error, _BROKEN):
                raise _broken(server, deadline.sent) from None
            raise
        deadline.lift()
        if shares and key not in _idle:
            socket.rest()
            _idle[key] = socket, box, gevent.spawn_later(IDLE_SECONDS, _expire, key, socket)
        else:
            _hang_up(socket)
        return result


def _broken(server: Server, sent: bool) -> CallFailed:
    protocol = server.origin.scheme.upper()
    fault = f"dropped the connection, or did not answer in {protocol}"
    fate = "It may have received the message." if sent else "Nothing was sent."
    return CallFailed(f"{server.origin.authority} {fault}. {fate}", maybe_received=sent)


def _expire(key: tuple[int, Server], socket: MailSocket) -> None:
    if key in _idle and _idle[key][0] is socket:
        del _idle[key]
        _hang_up(socket)


def _hang_up(socket: MailSocket) -> None:
    """The work is done, so nothing that happens now may make it look as if it had failed."""
    with suppress(OSError), gevent.Timeout(1, False):
        socket.sendall(_GOODBYES[socket.server.origin.scheme])
    socket.close()
