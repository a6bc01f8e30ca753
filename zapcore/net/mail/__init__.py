"""SMTP and IMAP, under the address policy, deadline and size cap of `zapcore.net.http`."""

from zapcore.net.mail.imap import Folder, Mailbox, Outline
from zapcore.net.mail.servers import Server, server_of
from zapcore.net.mail.smtp import Outbox
from zapcore.net.mail.talks import Talk, hold
from zapcore.net.mail.wire import Declined, Status

__all__ = [
    "Declined",
    "Folder",
    "Mailbox",
    "Outbox",
    "Outline",
    "Server",
    "Status",
    "Talk",
    "hold",
    "server_of",
]
