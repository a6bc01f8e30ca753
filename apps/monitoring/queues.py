"""Unfinished runs. Every count stops at `most`, so that a backlog does not make looking slow."""

from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from apps.runs import sql
from zapcore.runtime.db import Statements

_statements = Statements(Path(__file__).with_name("queues.sql"))


class Queue(NamedTuple):
    account_id: int
    name: str
    depth: int
    next_since: datetime  # when the run at its head was queued


def read_queues(*, most: int, account_id: int | None = None) -> list[Queue]:
    """Those that are not empty, the deepest first."""
    rows = [(account_id,)] if account_id else sql.scheduling["queued_accounts"].run()
    found = _statements["queues"].run(account_ids=[id_ for (id_,) in rows], most=most)
    return [queue for queue in map(Queue._make, found) if queue.depth]


def count_not_queued(*, most: int) -> dict[str, int]:
    [counts] = _statements["not_queued"].run(most=most)
    return dict(zip(("running", "waiting", "held", "behind_concurrency"), counts, strict=True))
