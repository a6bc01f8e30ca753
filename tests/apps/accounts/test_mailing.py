from datetime import timedelta

import gevent
import pytest
from django.utils import timezone

from apps.accounts import mailing
from apps.accounts.mailing import mail_due
from apps.accounts.models import Notification
from apps.accounts.notifications import notify
from apps.accounts.smtp import backend_for
from tests.factories import MemberFactory
from tests.support.waiting import free_port
from zapcore.errors import Invalid
from zapcore.runtime.db import borrowed_connection

START = timezone.now()


def at(seconds):
    return START + timedelta(seconds=seconds)


@pytest.fixture
def owner(db, settings, mailpit):
    settings.ZAPCORE_SMTP_URL = mailpit.smtp_url
    return MemberFactory()


@pytest.fixture
def inbox(mailpit):
    return mailpit.messages


def fail(owner, when, count=1, title="A run of Orders failed"):
    fields = {"account": owner.account, "kind": "run_failed", "title": title, "body": "500"}
    rows = (Notification(**fields, created_at=at(when)) for _ in range(count))
    Notification.objects.bulk_create(rows)


def break_connection(owner):
    notify(
        account_id=owner.account_id,
        kind="connection_broken",
        title="Reconnect crm\r\nBcc: other@example.com",
        body="Der Zugang ist ungültig.",
        link="https://zapcore.example/reconnect",
    )


def test_a_flood_of_failures_is_one_message(owner, inbox):
    fail(owner, 0, 2000)
    mail_due(at(20))
    fail(owner, 25, 2999)
    fail(owner, 25, title="A run of Refunds failed")
    mail_due(at(50))
    assert inbox() == []
    mail_due(at(55))
    mail_due(at(5000))
    [message] = inbox()
    assert message["Subject"] == "A run of Orders failed (and 4,999 more)"
    assert "Orders failed (4,999 times" in message["Text"]
    assert "Refunds" in message["Text"]


def test_failures_that_never_stop_are_reported_once_a_gap(owner, inbox):
    for second in range(0, 2000, 25):
        fail(owner, second)
        mail_due(at(second))
    assert len(inbox()) == 2


def test_a_lone_failure_waits_out_the_gap_after_the_last_message(owner, inbox):
    for failed, swept, messages in [(0, 30, 1), (40, 900, 1), (41, 930, 2)]:
        fail(owner, failed)
        mail_due(at(swept))
        assert len(inbox()) == messages


def test_a_broken_connection_goes_at_once_and_to_owners_only(owner, inbox):
    MemberFactory(account=owner.account, role="editor")
    fail(owner, 0)
    break_connection(owner)
    mail_due(at(0))
    [message] = inbox()
    assert [each["Address"] for each in message["To"]] == [owner.user.email]
    assert (message["Subject"], message["Bcc"]) == ("Reconnect crm Bcc: other@example.com", [])
    assert "ungültig" in message["Text"]
    assert "https://zapcore.example/reconnect" in message["Text"]


def test_a_message_about_many_zaps_stays_short(owner, inbox):
    for number in range(mailing.SECTIONS_PER_MESSAGE + 7):
        fail(owner, 0, title=f"A run of Zap {number} failed")
    mail_due(at(30))
    assert "And 7 more" in inbox()[0]["Text"]


def test_nothing_is_lost_while_the_server_is_unset_or_down(owner, inbox, settings, mailpit):
    break_connection(owner)
    for second, url in [(0, ""), (1, f"smtp://127.0.0.1:{free_port()}"), (2, mailpit.smtp_url)]:
        settings.ZAPCORE_SMTP_URL = url
        mail_due(at(second))
    assert inbox() == []
    mail_due(at(20))
    assert len(inbox()) == 1


def test_sweeps_that_overlap_send_one_message(transactional_db, owner, inbox):
    break_connection(owner)
    sweep = borrowed_connection()(mail_due)
    gevent.joinall([gevent.spawn(sweep, at(0)) for _ in range(3)], raise_error=True)
    assert len(inbox()) == 1


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("smtp://mail.example", (25, False, False, "")),
        ("smtp://me:p%40ss@mail.example:587", (587, True, False, "p@ss")),
        ("smtp+tls://mail.example", (587, True, False, "")),
        ("smtps://me:pass@mail.example", (465, False, True, "pass")),
    ],
)
def test_the_url_chooses_port_and_encryption(url, expected):
    backend = backend_for(url)
    assert (backend.port, backend.use_tls, backend.use_ssl, backend.password) == expected


@pytest.mark.parametrize("url", ["mail.example:25", "smtp://me:hunter2/x@mail.example", "smtp://["])
def test_a_wrong_url_names_its_setting_and_not_its_password(url):
    with pytest.raises(Invalid, match="ZAPCORE_SMTP_URL") as refusal:
        backend_for(url)
    assert "hunter2" not in str(refusal.value)
