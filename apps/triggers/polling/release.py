"""Once a second: choose which due polls to offer the workers, and in what order.

Nothing is claimed here. A poll that no worker takes up stays due, and is offered again.

Batches take one poll from each account in turn. After downtime, overdue polls go out a quarter
faster than they fell due, plus 100 a second.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from operator import itemgetter
from typing import Any

from apps.triggers.polling.states import SQL
from zapcore.runtime.limits import Limit

POLLS_A_SECOND = Limit("ZAPCORE_MAX_POLLS_A_SECOND", 30_000)
BATCH = 500

LATE_SECONDS = 3
# Overdue polls are let out this much faster than they fell due, and always this many a second.
_CATCH_UP_PACE = 1.25
_CATCH_UP_FLOOR = 100

Due = tuple[Any, ...]  # id, account id, slot


def due_batches(now: float) -> list[list[int]]:
    window = {"late": now - LATE_SECONDS, "limit": int(POLLS_A_SECOND)}
    on_time = SQL["just_due"].run(now=now, **window)
    overdue = SQL["overdue"].run(span=_CATCH_UP_PACE, few=_CATCH_UP_FLOOR, **window)
    room = max(_CATCH_UP_FLOOR, len(overdue) - len(on_time), len(on_time) // 4)
    caught_up = islice(chain.from_iterable(_in_turns(overdue)), room)
    return list(_batches(_in_turns(chain(caught_up, on_time))))


def _in_turns(polls: Iterable[Due]) -> Iterator[list[Due]]:
    """Groups that can share a call, one from each account in turn."""
    accounts: dict[int, dict[int, list[Due]]] = {}
    for poll in polls:
        accounts.setdefault(poll[1], {}).setdefault(poll[2], []).append(poll)
    turns = [
        (turn, group) for groups in accounts.values() for turn, group in enumerate(groups.values())
    ]
    return (group for _, group in sorted(turns, key=itemgetter(0)))


def _batches(groups: Iterable[list[Due]]) -> Iterator[list[int]]:
    batch: list[int] = []
    for group in groups:
        batch += (poll[0] for poll in group)
        if len(batch) >= BATCH:
            yield batch
            batch = []
    if batch:
        yield batch
