"""Mails notifications to each account's owners, or to the member whom they concern.

Failed runs come in floods, so they wait and go as one message. Anything else needs a person now.
A notification stops awaiting mail only once the server has taken it, so a crash may repeat a
message but cannot lose one.
"""

import logging
from collections import defaultdict
from datetime import datetime, timedelta
from smtplib import SMTPDataError, SMTPNotSupportedError, SMTPRecipientsRefused
from textwrap import shorten

from django.conf import settings
from django.db.models import Max, Min, Q, QuerySet

from apps.accounts.models import Mailbox, Member, Notification, Role
from apps.accounts.smtp import send_mail
from zapcore.runtime.db import release_connection
from zapcore.runtime.limits import Limit
from zapcore.runtime.outages import outage_behind

logger = logging.getLogger(__name__)

QUIET_SECONDS = Limit("ZAPCORE_MAIL_QUIET_SECONDS", 30)  # with no new failure: the flood is over
GAP_SECONDS = Limit("ZAPCORE_MAIL_GAP_SECONDS", 900)  # between two messages about failures
RETRY = timedelta(seconds=15)
CLAIM = timedelta(minutes=3)
ACCOUNTS_PER_SWEEP = 100
NOTIFICATIONS_PER_MESSAGE = 100_000
SECTIONS_PER_MESSAGE = 50
SECTION_CHARACTERS = 2_000

_FAILURE = Q(kind=Notification.Kind.RUN_FAILED)


def mail_due(now: datetime) -> None:
    if not settings.ZAPCORE_SMTP_URL:
        return
    for account_id, failures in _due(now):
        try:
            _mail_account(account_id, failures, now)
        except (SMTPRecipientsRefused, SMTPDataError, SMTPNotSupportedError) as error:
            logger.warning("Mail to account %s was refused, and will wait: %s", account_id, error)
        except OSError as error:
            logger.warning("The mail server is not available, so notices will wait: %s", error)
            return
        except Exception as error:  # its mailbox stays busy for a while, and the others go on
            if outage_behind(error):
                raise
            logger.exception("Account %s could not be mailed", account_id)


def _due(now: datetime) -> list[tuple[int, bool]]:
    """The accounts to write to, each with whether it is about failed runs."""
    gap_ago = now - timedelta(seconds=GAP_SECONDS)
    quiet_ago = now - timedelta(seconds=QUIET_SECONDS)
    waiting = Notification.objects.filter(awaits_mail=True)
    waiting = waiting.exclude(account__mailbox__busy_until__gt=now)
    urgent = waiting.exclude(_FAILURE).values_list("account_id", flat=True).distinct()
    settled = (
        waiting.filter(_FAILURE)
        .exclude(account__mailbox__failures_mailed_at__gt=gap_ago)
        .values("account_id")
        .annotate(oldest=Min("created_at"), newest=Max("created_at"))
        .filter(Q(newest__lte=quiet_ago) | Q(oldest__lte=gap_ago))
        .values_list("account_id", flat=True)
    )
    return [
        *((account_id, False) for account_id in urgent[:ACCOUNTS_PER_SWEEP]),
        *((account_id, True) for account_id in settled[:ACCOUNTS_PER_SWEEP]),
    ]


def _mail_account(account_id: int, failures: bool, now: datetime) -> None:
    Mailbox.objects.bulk_create([Mailbox(account_id=account_id)], ignore_conflicts=True)
    mailbox = Mailbox.objects.filter(account_id=account_id)
    free = mailbox.exclude(busy_until__gt=now)
    if failures:  # another sweep may have mailed some since they were found due
        free = free.exclude(failures_mailed_at__gt=now - timedelta(seconds=GAP_SECONDS))
    if not free.update(busy_until=now + CLAIM):
        return
    waiting = Notification.objects.filter(account_id=account_id, awaits_mail=True)
    try:
        _send(account_id, waiting.filter(_FAILURE if failures else ~_FAILURE))
    except OSError:
        mailbox.update(busy_until=now + RETRY)
        raise
    mailbox.update(busy_until=None, **({"failures_mailed_at": now} if failures else {}))


def _send(account_id: int, waiting: QuerySet[Notification]) -> None:
    members = Member.objects.filter(account_id=account_id, user__is_active=True).order_by("pk")
    addresses = dict(members.values_list("pk", "user__email"))
    owners = list(members.filter(role=Role.OWNER).values_list("user__email", flat=True))
    messages: dict[tuple[str, ...], dict[object, list[int]]] = defaultdict(dict)
    rows = waiting.order_by("pk").values_list("pk", "zap_id", "title", "member", "for_owners")
    for pk, zap_id, title, member_id, for_owners in rows[:NOTIFICATIONS_PER_MESSAGE]:
        named = [addresses[member_id]] if member_id in addresses else []
        to = dict.fromkeys([*named, *(owners if for_owners or not named else ())])
        messages[tuple(to)].setdefault((zap_id, title), []).append(pk)
    for recipients, alike in messages.items():
        if recipients:
            subject, body = _compose(list(alike.values()))
            release_connection()
            send_mail(to=list(recipients), subject=subject, body=body)
        # By id, as a notification with a lower one may have committed since they were read.
        mailed = [pk for group in alike.values() for pk in group]
        Notification.objects.filter(pk__in=mailed).update(awaits_mail=False)


def _compose(groups: list[list[int]]) -> tuple[str, str]:
    """A section for each group of notifications, showing its latest."""
    shown = groups[:SECTIONS_PER_MESSAGE]
    latest = Notification.objects.in_bulk([group[-1] for group in shown])
    sections = [_section(latest[group[-1]], len(group)) for group in shown]
    if left_out := sum(map(len, groups[SECTIONS_PER_MESSAGE:])):
        sections.append(f"And {left_out:,} more, at {settings.ZAPCORE_URL}/notifications")
    subject = shorten(latest[groups[0][-1]].title, 150)
    if others := sum(map(len, groups)) - 1:
        subject += f" (and {others:,} more)"
    return subject, "\n\n".join(sections) + "\n"


def _section(notification: Notification, count: int) -> str:
    heading = notification.title + (f" ({count:,} times; the latest follows)" if count > 1 else "")
    lines = [
        heading[:SECTION_CHARACTERS],
        notification.body[:SECTION_CHARACTERS],
        notification.link,
    ]
    return "\n".join(filter(None, lines))
