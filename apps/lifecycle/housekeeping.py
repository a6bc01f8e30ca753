"""Bounds the tables that would otherwise only grow."""

from datetime import datetime, timedelta

from django.contrib.sessions.models import Session

from apps.accounts.models import AuditEntry, Invitation
from apps.connections.models import LearnedRate
from apps.lifecycle.purging import remove_zap_if_unused
from apps.runs.faults import sparing_others
from apps.runs.models import AccountTally, Tally
from apps.zaps.models import Status, Zap
from zapcore.runtime.db import delete_in_pages
from zapcore.runtime.limits import Limit

AUDIT_DAYS = Limit("ZAPCORE_AUDIT_DAYS", 365)
TALLIES_KEPT = timedelta(days=90)
RATES_KEPT = timedelta(days=90)  # since the rate last changed
DELETED_ZAPS_KEPT = timedelta(days=1)  # at least


def drop_old_rows(*, now: datetime) -> None:
    _drop_audit_entries(before=now - timedelta(days=AUDIT_DAYS))
    for tallies in (Tally, AccountTally):
        delete_in_pages(tallies.objects.filter(hour__lt=now - TALLIES_KEPT))
    delete_in_pages(LearnedRate.objects.filter(updated_at__lt=now - RATES_KEPT))
    delete_in_pages(Session.objects.filter(expire_date__lt=now))
    delete_in_pages(Invitation.objects.filter(expires_at__lt=now))
    deleted = Zap.objects.filter(status=Status.DELETED, updated_at__lt=now - DELETED_ZAPS_KEPT)
    for zap in list(deleted.only("account_id")):
        with sparing_others("remove a deleted Zap", account_id=zap.account_id):
            remove_zap_if_unused(zap)


def _drop_audit_entries(*, before: datetime) -> None:
    """Ids follow time, so the first entry that stays ends the search."""
    old = AuditEntry.objects.filter(created_at__lt=before)
    staying = AuditEntry.objects.filter(created_at__gte=before).order_by("id").first()
    delete_in_pages(old.filter(id__lt=staying.pk) if staying else old)
