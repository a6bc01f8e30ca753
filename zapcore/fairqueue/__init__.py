"""Which run goes next: weighted round robin over one Redis queue per account.

Everything here is a hint that PostgreSQL can rebuild, so an id may be pushed twice or lost.
"""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID

import gevent
from redis import RedisError

from zapcore.runtime.redis import Script, client

_push = Script(Path(__file__).with_name("push.lua"))
_claim = Script(Path(__file__).with_name("claim.lua"))

_FILL_SECONDS = 5  # how long a filler that has died holds up the others
_WORKER_SECONDS = 10  # a worker that has not claimed for this long no longer counts


class Queued(NamedTuple):
    account_id: int
    weight: int
    concurrency: int
    runs: list[tuple[int, UUID]]  # arrival numbers and ids


@dataclass(frozen=True, slots=True)
class ClaimedRuns:
    run_ids: list[str]
    account_ids: list[int]
    more: bool  # other runs are queued, though their accounts may be at their caps
    needs_filling: bool
    emptied: int = 0  # accounts that have no run left in the queue


def push(accounts: Iterable[Queued]) -> None:
    """At most 3,000 runs for each account, as they must fit Lua's stack."""
    args: list[str | int] = []
    for *share, runs in accounts:
        args += [*share, len(runs), *(part for number, id_ in runs for part in (number, id_.hex))]
    _push(*args)


def claim(
    worker: str, count: int, running: Mapping[int, int], most_per_account: int, wait: float = 0
) -> ClaimedRuns:
    """Take up to `count` ids. `running` has this worker's runs per account, where changed.

    It first waits up to `wait` seconds for a push.
    """
    bell = [("BLPOP", "queue:bell", wait)] if wait else []
    counts = [part for pair in running.items() for part in pair]
    reply = _claim(worker, _WORKER_SECONDS, count, most_per_account, *counts, first=bell)
    filled, more, ids, accounts, emptied = reply
    return ClaimedRuns([id_.decode() for id_ in ids], accounts, bool(more), not filled, emptied)


def fill(push_everything: Callable[[], None]) -> bool:
    """Rebuild the queues, unless another worker is doing so. No claim is served meanwhile."""
    if not client().set("queue:filling", 1, nx=True, ex=_FILL_SECONDS):
        return False
    keeper = gevent.spawn(_keep_filling)
    try:
        push_everything()
        # It raises if Redis was flushed again. A key keeps its expiry when it is renamed.
        together = client().pipeline()
        together.rename("queue:filling", "queue:filled")
        together.persist("queue:filled")
        together.execute()
    finally:
        keeper.kill()
        client().delete("queue:filling")
    return True


def _keep_filling() -> None:
    while True:
        gevent.sleep(_FILL_SECONDS / 5)
        with suppress(RedisError):
            client().expire("queue:filling", _FILL_SECONDS)


def ask_for_filling() -> None:
    client().delete("queue:filled")


def list_workers() -> list[str]:
    seconds, _ = client().time()
    names: Any = client().zrangebyscore("queue:workers", seconds, "+inf")
    return [name.decode() for name in names]


def leave(worker: str) -> None:
    client().zrem("queue:workers", worker)


def forget_account(account_id: int) -> None:
    with client().pipeline() as together:
        together.zrem("queue:round", account_id)
        together.zrem("queue:emptied", account_id)
        together.hdel("queue:shares", str(account_id))
        together.unlink(f"queue:account.{account_id}", f"queue:running.{account_id}")
        together.unlink(f"queue:heavy.runs.{account_id}", f"queue:heavy.jobs.{account_id}")
        together.execute()
