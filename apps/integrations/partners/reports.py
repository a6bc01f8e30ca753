"""What a partner sees of a version at work, and how long that is kept."""

from bisect import bisect_left
from collections import defaultdict
from datetime import datetime, timedelta
from itertools import accumulate
from typing import NamedTuple

from django.db.models import Count, Q, QuerySet, Sum

from apps.integrations.models import AppLog, AppVersion, Tally, Timing
from zapcore.runtime.limits import Limit

KEPT_DAYS = Limit("ZAPCORE_APP_RECORD_DAYS", 14)
KEPT_LOGS = Limit("ZAPCORE_MAX_APP_LOGS", 1000)  # of each version

_TALLIES_KEPT = timedelta(days=3)  # longer than a watched rollout and its baseline


class Health(NamedTuple):
    operation: str
    calls: int
    errors: int
    error_rate: float
    p50_ms: int
    p95_ms: int
    p99_ms: int


def health_of(version: AppVersion, *, since: datetime) -> list[Health]:
    rows = (
        Timing.objects.filter(version_id=version.pk, hour__gt=since - timedelta(hours=1))
        .values_list("operation", "at_most_ms")
        .annotate(made=Sum("calls"), failed=Sum("errors"))
        .order_by("operation", "at_most_ms")
    )
    histograms = defaultdict(list)
    for operation, bound, calls, errors in rows:
        histograms[operation].append((bound, calls, errors))
    return [_summed(operation, histogram) for operation, histogram in histograms.items()]


def _summed(operation: str, histogram: list[tuple[int, int, int]]) -> Health:
    bounds, calls, errors = zip(*histogram, strict=True)
    running = list(accumulate(calls))
    made, failed = running[-1], sum(errors)
    p50, p95, p99 = (bounds[bisect_left(running, share * made)] for share in (0.5, 0.95, 0.99))
    return Health(operation, made, failed, failed / made, p50, p95, p99)


def logs_of(version: AppVersion) -> QuerySet[AppLog]:
    return AppLog.objects.filter(version_id=version.pk)


def drop_old_records(*, now: datetime) -> None:
    oldest = now - timedelta(days=KEPT_DAYS)
    Tally.objects.filter(minute__lt=now - _TALLIES_KEPT).delete()
    Timing.objects.filter(hour__lt=oldest).delete()
    AppLog.objects.filter(at__lt=oldest).delete()
    sizes = AppLog.objects.values_list("version_id").annotate(entries=Count("id"))
    for version_id, _ in sizes.filter(entries__gt=int(KEPT_LOGS)):
        logs = AppLog.objects.filter(version_id=version_id)
        # Errors are the last to go, or a busy app's successes would push them all out.
        errors_first = logs.alias(fine=Q(outcome="done")).order_by("fine", "-id")
        logs.exclude(id__in=errors_first.values("id")[: int(KEPT_LOGS)]).delete()
