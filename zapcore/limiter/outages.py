"""Where every process notes the breakers that it opens, for operators to see.

It is written only when a circuit opens or its probe fails, so healthy calls pay nothing.
"""

from contextlib import suppress
from typing import Any, NamedTuple

import gevent
from redis import RedisError

from zapcore.limiter.breaker import LONGEST_COOLDOWN
from zapcore.runtime.redis import client

# A circuit that has calls waiting is probed more often than this, so it stays listed.
LISTED_SECONDS = 2 * LONGEST_COOLDOWN

_KEY = "outages"


class Outage(NamedTuple):
    account_id: int
    authority: str
    failed_at: float


def note_outage(outage: Outage) -> None:
    gevent.spawn(_write, outage)  # the failed call must not wait for Redis as well


def _write(outage: Outage) -> None:
    with suppress(RedisError), client().pipeline(transaction=False) as commands:
        commands.zadd(_KEY, {f"{outage.account_id} {outage.authority}": outage.failed_at})
        commands.zremrangebyscore(_KEY, 0, outage.failed_at - LISTED_SECONDS)
        commands.execute()


def list_outages(*, now: float, limit: int) -> list[Outage]:
    """The latest first. Raises RedisError."""
    rows: Any = client().zrevrangebyscore(
        _KEY, "+inf", now - LISTED_SECONDS, start=0, num=limit, withscores=True
    )
    named = [(*name.decode().split(" ", 1), failed_at) for name, failed_at in rows]
    return [Outage(int(account), authority, failed_at) for account, authority, failed_at in named]


def count_outages(*, now: float) -> int:
    """Raises RedisError."""
    return client().zcount(_KEY, now - LISTED_SECONDS, "+inf")


def forget_outages(account_id: int) -> None:
    if names := [name for name, _ in client().zscan_iter(_KEY, match=f"{account_id} *")]:
        client().zrem(_KEY, *names)
