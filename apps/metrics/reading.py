"""What the stored counts say."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import QuerySet, Sum

from apps.metrics.models import AccountMinute, LevelMinute, Total
from zapcore.runtime.metrics import ENDED, LEVELS
from zapcore.runtime.metrics.instruments import Series, quantile

WINDOWS = {"5m": timedelta(minutes=5), "1h": timedelta(hours=1), "30d": timedelta(days=30)}
ACCOUNT_WINDOW = timedelta(minutes=5)


class Attainment(NamedTuple):
    met: int = 0
    missed: int = 0

    @property
    def ratio(self) -> float | None:
        return self.met / (self.met + self.missed) if self.met or self.missed else None


class Activity(NamedTuple):
    runs_a_minute: float = 0
    delay_p50: float | None = None
    delay_p99: float | None = None


def read_totals() -> dict[Series, float]:
    rows = Total.objects.values_list("series", "value")
    return {tuple(series.split(" ")): value for series, value in rows}


def read_levels(*, now: datetime, window: timedelta) -> dict[str, Attainment]:
    rows = LevelMinute.objects.filter(minute__gt=now - window).values_list("level")
    sums = rows.annotate(all_met=Sum("met"), all_missed=Sum("missed"))
    found = {level: Attainment(met, missed) for level, met, missed in sums}
    return {level: found.get(level, Attainment()) for level in LEVELS}


def most_active_accounts(*, now: datetime, limit: int) -> list[int]:
    ranked = _recent(now).values_list("account_id").annotate(total=Sum("runs")).order_by("-total")
    return [account_id for account_id, _ in ranked[:limit]]


def read_activity(*, account_ids: Collection[int], now: datetime) -> dict[int, Activity]:
    rows = _recent(now).filter(account_id__in=account_ids).values_list("account_id", "bucket")
    counts: defaultdict[int, dict[int, int]] = defaultdict(dict)
    for account_id, bucket, runs in rows.annotate(total=Sum("runs")):
        counts[account_id][bucket] = runs
    # The window is whole minutes, and as much of this one as has passed.
    minutes = ACCOUNT_WINDOW / timedelta(minutes=1) - 1 + now.second / 60
    activity = {}
    for account_id in account_ids:
        delays = counts[account_id]
        rate = delays.pop(ENDED, 0) / minutes
        activity[account_id] = Activity(rate, quantile(delays, 0.5), quantile(delays, 0.99))
    return activity


def _recent(now: datetime) -> QuerySet[AccountMinute]:
    return AccountMinute.objects.filter(minute__gt=now - ACCOUNT_WINDOW)
