"""The operator's mail server, as ZAPCORE_SMTP_URL names it."""

import logging
import os
from urllib.parse import unquote, urlsplit

from django.conf import settings
from django.core.cache import cache
from django.core.mail import EmailMessage
from django.core.mail.backends.smtp import EmailBackend
from redis import RedisError

from zapcore.errors import Invalid, Problem
from zapcore.runtime.db import release_connection

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10
REQUEST_GAP_SECONDS = 60
_PORTS = {"smtp": 25, "smtp+tls": 587, "smtps": 465}


def backend_for(smtp_url: str) -> EmailBackend:
    expected = "Expected smtp://, smtp+tls:// or smtps://, a host and perhaps a port."
    try:
        url = urlsplit(smtp_url)
        port = url.port
    except ValueError:  # its text can show the password
        url = None
    if url is None or url.scheme not in _PORTS or not url.hostname:
        raise Invalid(Problem("ZAPCORE_SMTP_URL", expected))
    encrypted_at_once = url.scheme == "smtps"
    return EmailBackend(
        host=url.hostname,
        port=port or _PORTS[url.scheme],
        username=unquote(url.username or ""),
        password=unquote(url.password or ""),
        use_ssl=encrypted_at_once,
        # A password never travels in the clear.
        use_tls=not encrypted_at_once and (url.scheme == "smtp+tls" or bool(url.password)),
        timeout=TIMEOUT_SECONDS,
    )


def send_mail(*, to: list[str], subject: str, body: str) -> None:
    """Raises OSError, which SMTP's errors are too, unless the server took the message."""
    EmailMessage(
        subject=" ".join(subject.split()),  # a Zap's name may hold line breaks
        body=body,
        from_email=os.environ.get("ZAPCORE_MAIL_FROM") or "zapcore <zapcore@localhost>",
        to=to,
        headers={"Auto-Submitted": "auto-generated"},
        connection=backend_for(settings.ZAPCORE_SMTP_URL),
    ).send()


def mail_on_request(*, topic: str, to: str, subject: str, body: str) -> None:
    """For mail that a stranger can ask for: one a minute on each topic, and no fault is shown."""
    release_connection()
    try:
        if settings.ZAPCORE_SMTP_URL and cache.add(f"mailed:{topic}", 1, REQUEST_GAP_SECONDS):
            send_mail(to=[to], subject=subject, body=body)
    except (OSError, RedisError) as error:
        logger.warning("The mail for %s could not be sent: %s", topic, error)
