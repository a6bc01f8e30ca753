"""Tasks: one for each action that succeeds, counted in the commit that stores its result."""

import os
from collections.abc import Collection
from itertools import chain
from pathlib import Path
from uuid import uuid4

from django.db.models import BigIntegerField, DateField, F, OuterRef, Subquery
from django.db.models.functions import Coalesce, Now, TruncMonth
from redis import RedisError

from apps.accounts.models import Account
from apps.accounts.plans import terms_of
from apps.runs import sql
from apps.runs.models import Usage
from zapcore.runtime.batching import Batcher
from zapcore.runtime.db import integer_array
from zapcore.runtime.redis import Script

CLAIM_SECONDS = 120  # a worker that has been silent for longer is taken for dead
SPARE_TASKS = 8  # claimed ahead while the quota is far off, which saves each two round trips

_BOOT = uuid4().hex  # forks share it
_compare = Script(Path(__file__).with_suffix(".lua"))


def tasks_used(*, account_id: int) -> int:
    """This calendar month's count, in UTC."""
    return _read_all([account_id])[0]


def tasks_left(*, account_id: int) -> int | None:
    """None if the plan has no quota."""
    quota = terms_of(account_id).monthly_tasks
    return None if quota is None else max(0, quota - tasks_used(account_id=account_id))


def with_tasks_left(account_ids: Collection[int]) -> dict[int, int | None]:
    """`tasks_left` of those of the accounts that have any, in one query."""
    month = TruncMonth(Now(), output_field=DateField())
    used = Usage.objects.filter(account_id=OuterRef("pk"), month=month).values("tasks")
    left = F("plan__monthly_tasks") - Coalesce(Subquery(used), 0, output_field=BigIntegerField())
    rows = Account.objects.filter(pk__in=account_ids).values_list("pk", left)
    return {id_: count for id_, count in rows if count is None or count > 0}


def _read_all(account_ids: list[int]) -> list[int]:
    rows = sql.execution["read_usage"].run(account_ids=integer_array(set(account_ids)))
    used: dict[int, int] = dict(rows)
    return [used.get(id_, 0) for id_ in account_ids]


def _compare_claims(account_ids: list[int]) -> list[int]:
    """Tells other workers of the tasks that this one has begun, and returns the sum of theirs.

    Each tells its total, so that a message that is lost is made good by the next.
    """
    own = {id_: _uncounted.get(id_, 0) for id_ in account_ids}
    try:
        sums = _compare(f"{_BOOT}.{os.getpid()}", CLAIM_SECONDS, *chain.from_iterable(own.items()))
    except RedisError:
        return [0] * len(account_ids)
    elsewhere = dict(zip(own, sums, strict=True))
    return [elsewhere[id_] for id_ in account_ids]


_claims: Batcher[int, int] = Batcher(_compare_claims)
_shared_reads: Batcher[int, int] = Batcher(_read_all)
_uncounted: dict[int, int] = {}


class Allowance:
    """One run's claim on the quota, for tasks that it has begun and not yet stored.

    Workers learn of each other's claims through Redis, and count only their own while it is down.
    """

    def __init__(self, account_id: int) -> None:
        self._account_id = account_id
        self._reserved = 0
        self._spare = 0  # claimed for tasks that it may yet begin
        self._unlimited = False

    def reserve(self) -> bool:
        if self._spare:
            self._spare, self._reserved = self._spare - 1, self._reserved + 1
            return True
        if self._unlimited or (terms := terms_of(self._account_id)).monthly_tasks is None:
            self._unlimited = True
            return True
        # Noted before the read, so a task stored meanwhile is counted twice rather than never.
        ahead = _uncounted.get(self._account_id, 0)
        self._reserved += 1
        self._claim(1)
        ahead += _claims.submit(self._account_id)
        left = terms.monthly_tasks - _shared_reads.submit(self._account_id) - ahead
        if left <= 0:
            self.keep_only(self._reserved - 1)
        elif left > 2 * SPARE_TASKS * terms.concurrency:  # so every run could do the same
            self._spare = SPARE_TASKS
            self._claim(SPARE_TASKS)
            _claims.post(self._account_id)
        return left > 0

    def keep_only(self, count: int) -> None:
        """Of the tasks that it has begun."""
        if self._reserved > count:
            self._claim(count - self._reserved)
            self._reserved = count
            if not self._spare:  # else the quota is far off, and the others can hear of it later
                _claims.post(self._account_id)

    def release(self) -> None:
        self._reserved, self._spare = self._reserved + self._spare, 0
        self.keep_only(0)

    def _claim(self, by: int) -> None:
        if total := _uncounted.pop(self._account_id, 0) + by:
            _uncounted[self._account_id] = total
