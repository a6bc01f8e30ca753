"""Notices when an app all but stops sending hooks, which no single Zap can tell from quiet."""

import logging
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path
from statistics import median_low

import gevent
from django.db import transaction
from django.utils import timezone

from apps.accounts.notifications import notify
from apps.integrations.registry import get_app
from apps.runs.faults import sparing_others
from apps.triggers.models import HookVolume, Subscription
from zapcore.errors import Unavailable
from zapcore.runtime.db import Statements
from zapcore.runtime.limits import Limit

logger = logging.getLogger(__name__)

# An app that usually sends fewer than this in an hour can fall silent by chance.
USUAL_FLOOR = Limit("ZAPCORE_HOOK_VOLUME_FLOOR", 50)
_COLLAPSED_SHARE = 0.1
_DAYS_COMPARED = 7
_FLUSH_SECONDS = 10
_HOUR = timedelta(hours=1)

_SQL = Statements(Path(__file__).with_suffix(".sql"))
_unsaved: Counter[str] = Counter()


def count_delivery(app: str) -> None:
    if not _unsaved:
        gevent.spawn_later(_FLUSH_SECONDS, lambda: save_counts(now=timezone.now()))
    _unsaved[app] += 1


def save_counts(*, now: datetime) -> None:
    counts = dict(_unsaved)
    _unsaved.clear()
    try:
        for app, deliveries in counts.items():
            _SQL["add"].run(app=app, hour=_hour_of(now), deliveries=deliveries)
    except Unavailable:
        logger.warning("Some hook deliveries were not counted: the database is not available")


def alert_on_collapses(*, now: datetime) -> None:
    """Compare the last whole hour with the same hour on the days before."""
    hour = _hour_of(now) - _HOUR
    earlier = [hour - timedelta(days=days) for days in range(1, _DAYS_COMPARED + 1)]
    HookVolume.objects.filter(hour__lt=earlier[-1]).delete()
    for app in set(HookVolume.objects.filter(hour__in=earlier).values_list("app", flat=True)):
        counts = dict(HookVolume.objects.filter(app=app).values_list("hour", "deliveries"))
        usual = median_low(counts.get(each, 0) for each in earlier if each >= min(counts))
        if usual >= USUAL_FLOOR and counts.get(hour, 0) < usual * _COLLAPSED_SHARE:
            with sparing_others(f"report that {app} has fallen silent"):
                _mark_collapsed(app, hour, usual)


@transaction.atomic
def _mark_collapsed(app: str, hour: datetime, usual: int) -> None:
    volume, _ = HookVolume.objects.get_or_create(app=app, hour=hour)
    collapses = HookVolume.objects.filter(app=app, hour__gte=hour - timedelta(days=1))
    if not collapses.filter(pk=volume.pk, collapsed=False).update(collapsed=True):
        return
    if collapses.filter(collapsed=True).count() > 1:  # one alert for one outage
        return
    logger.error("%s sent %d hooks in an hour that usually has %d", app, volume.deliveries, usual)
    name = get_app(app).name
    listening = Subscription.objects.filter(app=app, state=Subscription.State.ACTIVE)
    for account_id in listening.values_list("account_id", flat=True).distinct():
        notify(
            account_id=account_id,
            kind="hooks_collapsed",
            title=f"{name} has almost stopped sending events",
            body=(
                f"In the hour from {hour:%Y-%m-%d %H:%M} UTC, {name} sent far fewer events than "
                "usual. Zaps that it triggers may miss some, if they cannot list them."
            ),
        )


def _hour_of(time: datetime) -> datetime:
    return time.replace(minute=0, second=0, microsecond=0)
