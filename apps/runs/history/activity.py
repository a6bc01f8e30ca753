"""What an account's Zaps have been doing, in figures that are cheap to show on every visit."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from apps.runs import sql
from apps.runs.models import AccountTally, Run
from zapcore.flow.status import RunStatus
from zapcore.runtime.db import uuid_array

HOUR = timedelta(hours=1)
MOST_COUNTED = 1000


class Latest(NamedTuple):
    run_id: UUID
    status: str
    created_at: datetime
    failed_run_id: UUID | None
    error: str | None
    failed_at: datetime | None


class Totals(NamedTuple):
    runs: int = 0
    failed: int = 0
    tasks: int = 0


def latest_runs(zap_ids: Iterable[UUID]) -> dict[UUID, Latest]:
    rows = sql.activity["latest"].run(zap_ids=uuid_array(zap_ids))
    return {zap_id: Latest(*rest) for zap_id, *rest in rows}


def count_held(*, account_id: int, **filters: object) -> int:
    """It stops at MOST_COUNTED."""
    held = Run.objects.filter(account_id=account_id, status=RunStatus.HELD, **filters)
    return held[:MOST_COUNTED].count()


def hourly_totals(*, account_id: int, since: datetime, now: datetime) -> dict[datetime, Totals]:
    """Each hour from `since` on."""
    first = since.astimezone(UTC).replace(minute=0, second=0, microsecond=0)
    hours = (first + HOUR * count for count in range((now - first) // HOUR + 1))
    tallies = AccountTally.objects.filter(account_id=account_id, hour__range=(first, now))
    counted = {each.hour: Totals(each.runs, each.failed, each.tasks) for each in tallies}
    return dict.fromkeys(hours, Totals()) | counted
