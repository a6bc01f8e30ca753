"""Each account's line for the heavy lane, and which process has its turn. These are hints too.

A run comes here from the fair queue, which goes on counting it against the account's cap.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, NamedTuple

from zapcore.runtime.redis import Script, client

CELERY_QUEUE = "heavy"
NUDGE_SECONDS = 10  # after which another is sent
_TURN_SECONDS = 10  # how long a process that has died keeps the turn

_push = Script(Path(__file__).with_name("heavy_push.lua"))
_claim = Script(Path(__file__).with_name("heavy_claim.lua"))

Line = Literal["runs", "jobs"]


class HeavyWork(NamedTuple):
    has_turn: bool
    others_wait: bool  # for a process
    run_ids: list[str]
    jobs: list[bytes]


def push(account_id: int, line: Line, ranked: Iterable[tuple[float, str | bytes]]) -> bool:
    """Whether the caller must send a nudge, as the account has work and no process."""
    return bool(_push(account_id, NUDGE_SECONDS, line, *(part for p in ranked for part in p)))


def claim(account_id: int, process: str, *, running: int, runs: int, jobs: int) -> HeavyWork:
    """Take or keep the account's turn, and with it up to that many runs and jobs."""
    has_turn, others_wait, ids, popped = _claim(
        account_id, process, _TURN_SECONDS, running, runs, jobs, CELERY_QUEUE
    )
    return HeavyWork(bool(has_turn), bool(others_wait), [id_.decode() for id_ in ids], popped)


def wait_for_push(account_id: int, seconds: float) -> None:
    client().blpop([f"queue:heavy.bell.{account_id}"], seconds)


def end_turn(account_id: int, process: str) -> None:
    key = f"queue:heavy.turn.{account_id}"
    if client().hget(key, "process") == process.encode():
        client().delete(key)


def list_accounts() -> list[int]:
    """Those that have work here, or lately had."""
    members: Any = client().smembers("queue:heavy")
    return [int(each) for each in members]


def count_waiting_turns() -> int:
    return int(client().llen(CELERY_QUEUE))
