"""The row that says what a Zap polls and when, as a poll takes it."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

from zapcore.runtime import metrics
from zapcore.runtime.db import Statements, integer_array, uuid_array

SQL = Statements(Path(__file__).with_name("polls.sql"))


class State(NamedTuple):
    """A PollState as it was when the poll began."""

    id: int
    zap_id: UUID
    account_id: int
    app: str
    event: str
    connection_id: UUID | None
    input: bytes
    backup: bool
    shortest: int  # the plan's interval
    interval: float | None
    adaptive: bool
    slot: int
    due_at: float
    revision: int
    walking: bool
    cursor: bytes | None
    etag: bytes | None
    digest: bytes | None
    succeeded_at: float
    found_at: float
    error: str
    failures: int
    skips: int
    heavy_until: float


class Checkpoint(NamedTuple):
    """What lets the next poll do less."""

    cursor: bytes | None
    etag: bytes | None = None
    digest: bytes | None = None


def claim(ids: Sequence[int], now: float) -> list[State]:
    rows = SQL["claim"].run(ids=integer_array(ids), now=now)
    for row in rows:
        metrics.poll_lag.observe(row[-1])
    return [State._make(row[:-1]) for row in rows]


def read_state(zap_id: UUID) -> State | None:
    return next(iter(read_states([zap_id])), None)


def read_states(zap_ids: Iterable[UUID]) -> list[State]:
    return [State._make(row) for row in SQL["read"].run(zap_ids=uuid_array(zap_ids))]


def mark_heavy(states: Iterable[State], until: float) -> None:
    SQL["mark_heavy"].run(ids=[state.id for state in states], until=until)
