"""Sends work to the heavy lane. Whatever is lost on the way comes due again in PostgreSQL."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any
from uuid import UUID

from msgspec import msgpack
from redis import RedisError

from zapcore.fairqueue import heavy
from zapcore.runtime.db import borrowed_connection

_TURN_TASK = "apps.runs.tasks.serve_account"
_functions: dict[str, Callable[[Any], None]] = {}


def heavy_job[T](function: Callable[[T], None]) -> Callable[[T], None]:
    """Lets `send_jobs` name the function. Its argument goes through msgpack, as plain data."""
    _functions[_name_of(function)] = function
    return function


def _name_of(function: Callable[[Any], None]) -> str:
    return f"{function.__module__}.{function.__name__}"


def send_runs(runs: Iterable[tuple[int, int, UUID]]) -> None:
    """Queued runs, as (account_id, arrival, id)."""
    _send("runs", ((account_id, arrival, id_.hex) for account_id, arrival, id_ in runs))


def send_jobs[T](function: Callable[[T], None], jobs: Iterable[tuple[int, T]]) -> None:
    """Have the function called with each argument, in the turn of the account beside it."""
    name, now = _name_of(function), time.time()
    _send("jobs", ((account_id, now, msgpack.encode((name, each))) for account_id, each in jobs))


def run_job(job: bytes) -> None:
    name, argument = msgpack.decode(job)
    with borrowed_connection():
        _functions[name](argument)


def nudge_waiting_accounts(account_ids: Iterable[int] | None = None) -> None:
    """Those accounts, or all, if they have work and no process."""
    with suppress(RedisError):
        for account_id in heavy.list_accounts() if account_ids is None else account_ids:
            _push(account_id, "runs", [])


def _send(line: heavy.Line, entries: Iterable[tuple[int, float, str | bytes]]) -> None:
    by_account = defaultdict(list)
    for account_id, rank, member in entries:
        by_account[account_id].append((rank, member))
    with suppress(RedisError):
        for account_id, ranked in by_account.items():
            _push(account_id, line, ranked)


def _push(account_id: int, line: heavy.Line, ranked: list[tuple[float, str | bytes]]) -> None:
    from celery import current_app  # the web server never pays for it
    from kombu.exceptions import OperationalError

    if heavy.push(account_id, line, ranked):
        with suppress(OperationalError):
            current_app.send_task(
                _TURN_TASK,
                [account_id],
                queue=heavy.CELERY_QUEUE,
                ignore_result=True,
                expires=6 * heavy.NUDGE_SECONDS,
            )
