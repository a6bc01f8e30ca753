"""SMTP and IMAP, under the address policy and the size cap."""

from zapcore.net.mail.imap import Folder, Mailbox, Outline
from zapcore.net.mail.sessions import MailSession
from zapcore.net.mail.smtp import Outbox

__all__ = ["Folder", "MailSession", "Mailbox", "Outbox", "Outline"]
