"""The state of the installation, read once for either way of showing it."""

from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from django.db.models import Min
from redis import RedisError

from apps.accounts.models import Account
from apps.metrics.reading import most_active_accounts, read_activity
from apps.monitoring.queues import Queue, count_not_queued, read_queues
from apps.triggers.models import PollState
from zapcore.errors import Unavailable
from zapcore.limiter.outages import count_outages
from zapcore.runtime.db import DATABASE_DOWN
from zapcore.runtime.limits import Limit

BUSIEST = Limit("ZAPCORE_METRICS_ACCOUNTS", 10)
MOST_COUNTED = 100_000
OUTAGES = (Unavailable, *DATABASE_DOWN)


class AccountFigures(NamedTuple):
    account_id: int
    name: str
    queue_depth: int
    queue_wait: float  # of the run that is next
    runs_a_minute: float
    delay_p50: float | None
    delay_p99: float | None


class Figures(NamedTuple):
    unfinished: dict[str, int]
    queue_wait: float  # the longest of any account's next run
    poll_overdue: float
    open_breakers: int | None  # None while Redis is down
    accounts: list[AccountFigures]


def read_figures(*, now: datetime) -> Figures:
    queues = read_queues(most=MOST_COUNTED)
    busiest = {queue.account_id for queue in queues[:BUSIEST]}
    busiest.update(most_active_accounts(now=now, limit=BUSIEST))
    first_due = PollState.objects.aggregate(at=Min("due_at"))["at"]
    breakers = None
    with suppress(RedisError):
        breakers = count_outages(now=now.timestamp())
    queued = sum(queue.depth for queue in queues)
    return Figures(
        unfinished={"queued": queued, **count_not_queued(most=MOST_COUNTED)},
        queue_wait=max((_wait(queue, now) for queue in queues), default=0),
        poll_overdue=0 if first_due is None else max(0, now.timestamp() - first_due),
        open_breakers=breakers,
        accounts=_accounts(busiest, queues, now),
    )


def read_account(*, account_id: int, now: datetime) -> list[AccountFigures]:
    return _accounts([account_id], read_queues(most=MOST_COUNTED, account_id=account_id), now)


def _accounts(ids: Collection[int], queues: list[Queue], now: datetime) -> list[AccountFigures]:
    backlog = {queue.account_id: (queue.depth, _wait(queue, now)) for queue in queues}
    activity = read_activity(account_ids=ids, now=now)
    found = [
        AccountFigures(id_, name, *(backlog.get(id_, (0, 0.0)) + activity[id_]))
        for id_, name in Account.objects.filter(pk__in=ids).values_list("pk", "name")
    ]
    return sorted(found, key=lambda each: (-each.queue_depth, -each.runs_a_minute))


def _wait(queue: Queue, now: datetime) -> float:
    return max(0, (now - queue.next_since).total_seconds())
