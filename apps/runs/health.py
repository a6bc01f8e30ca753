"""Whether work is getting done. Each check gives the sentence that says why not, or None."""

import os
import socket
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
from redis import RedisError

from apps.runs import sql
from apps.runs.probe import database_problem
from zapcore import fairqueue
from zapcore.errors import Unavailable
from zapcore.fairqueue import heavy
from zapcore.runtime import outages
from zapcore.runtime.limits import Limit
from zapcore.runtime.redis import client

BEAT_SECONDS = Limit("ZAPCORE_HEALTH_BEAT_SECONDS", 15)
# One step may make several calls of 30 s, and stores nothing between them.
STALL_SECONDS = Limit("ZAPCORE_HEALTH_STALL_SECONDS", 120)

CHECKS = ("postgres", "redis", "workers", "heavy", "beat", "progress")

_TICK = "health:tick"
_REPORT = "health:worker."
_REPORT_SECONDS = 15
_HEAVY_LANES, _HEAVY_PROGRESS = "health:heavy_lanes", "health:heavy_progress"
_HEAVY_SERVED = "health:heavy_served"
_STAND_IN = "health:beat_stand_in"
_REFUSAL = "health:refusal"
_REFUSAL_SECONDS = 10


class WorkerReport(msgspec.Struct):
    name: str
    runs: int  # that it holds
    quiet_for: float  # seconds since it last stored anything, or began
    stuck_for: float  # the part of that for which it has had runs


class Health(NamedTuple):
    problems: dict[str, str]  # by check
    passed: list[str]  # a check that is in neither could not be made
    workers: int = 0
    runs_in_flight: int = 0
    tick_age: float | None = None
    heavy_lanes: int = 0
    heavy_turns_waiting: int = 0


def report_worker(key: str, *, runs: int, quiet_for: float, stuck_for: float) -> None:
    report = WorkerReport(f"{os.getpid()}@{socket.gethostname()}", runs, quiet_for, stuck_for)
    with suppress(RedisError):
        client().set(_REPORT + key, msgspec.json.encode(report), ex=_REPORT_SECONDS)


def report_heavy_lane(name: str) -> None:
    with suppress(RedisError):
        now = _redis_time()
        client().zremrangebyscore(_HEAVY_LANES, "-inf", now)
        client().zadd(_HEAVY_LANES, {name: now + _REPORT_SECONDS})


def note_heavy_progress() -> None:
    with suppress(RedisError):
        client().set(_HEAVY_PROGRESS, 1, ex=int(STALL_SECONDS))


def note_tick() -> None:
    """A sweep calls this, so it shows that beat sends ticks and that a worker takes them."""
    with suppress(RedisError):
        client().set(_TICK, now := _redis_time())
        if _count_heavy_lanes(now) or not heavy.count_waiting_turns():
            client().set(_HEAVY_SERVED, now)


def claim_silent_beat(*, silence: float, seconds: int) -> bool:
    """True for one caller in that many seconds, if no sweep has run for so long."""
    with suppress(RedisError):
        tick: Any = client().set(_TICK, now := _redis_time(), nx=True, get=True)
        if now - float(tick or now) > silence:
            return bool(client().set(_STAND_IN, 1, nx=True, ex=seconds))
    return False


def _count_heavy_lanes(now: float) -> int:
    return int(client().zcount(_HEAVY_LANES, now, "+inf"))


def note_refused_hook(error: BaseException) -> None:
    """A full disk can leave room for the probe, and none in another table that hooks need."""
    if (outage := outages.outage_behind(error)) and outages.refuses_writes(outage):
        with suppress(RedisError):
            client().set(_REFUSAL, outages.describe(outage), ex=_REFUSAL_SECONDS)


def check_health() -> Health:
    found = {"postgres": database_problem()}
    try:
        workers, reports, tick_age = _read_redis()
        lanes = _count_heavy_lanes(now := _redis_time())
        served_at: Any = client().set(_HEAVY_SERVED, now, nx=True, get=True)
        waiting, heavy_is_busy = heavy.count_waiting_turns(), client().exists(_HEAVY_PROGRESS)
        refusal: Any = client().get(_REFUSAL)
    except RedisError as error:
        return _health(found | {"redis": outages.describe(error)})
    if refusal and not found["postgres"]:
        found["postgres"] = refusal.decode()
    found |= {"redis": None, "workers": None if workers else "No worker is taking runs."}
    if workers:
        unserved = now - float(served_at or now) if waiting and not lanes else 0
        absent = f"Work has waited {unserved:.0f} s for a heavy lane, and none is running."
        found["heavy"] = absent if unserved > 2 * BEAT_SECONDS else None
        late = f"No sweep has run for {tick_age:.0f} s."
        found["beat"] = late if tick_age > BEAT_SECONDS else None
        if not found["postgres"]:
            with suppress(Unavailable):
                all_reported = len(reports) == workers and not heavy_is_busy
                found["progress"] = _stall(reports, all_reported=all_reported)
    runs = sum(report.runs for report in reports)
    return _health(found)._replace(
        workers=workers,
        runs_in_flight=runs,
        tick_age=tick_age,
        heavy_lanes=lanes,
        heavy_turns_waiting=waiting,
    )


def _health(found: dict[str, str | None]) -> Health:
    problems = {check: problem for check, problem in found.items() if problem}
    return Health(problems, [check for check in found if check not in problems])


def _read_redis() -> tuple[int, list[WorkerReport], float]:
    now = _redis_time()
    # In a new or emptied Redis the first check starts the clock, so start-up waits for no tick.
    tick: Any = client().set(_TICK, now, nx=True, get=True)
    keys = [_REPORT + name for name in fairqueue.list_workers()]
    stored: Any = client().mget(keys) if keys else []
    reports = [msgspec.json.decode(each, type=WorkerReport) for each in stored if each]
    return len(keys), reports, max(0, now - float(tick or now))


def _redis_time() -> float:
    """One clock for every host."""
    seconds, microseconds = client().time()
    return seconds + microseconds / 1e6


def _stall(reports: list[WorkerReport], *, all_reported: bool) -> str | None:
    for report in reports:
        if report.stuck_for > STALL_SECONDS:
            return (
                f"Worker {report.name} has finished no step for {report.stuck_for:.0f} s. "
                f"Runs in flight there: {report.runs:,}."
            )
    quiet = all_reported and all(report.quiet_for > STALL_SECONDS for report in reports)
    if quiet and sql.scheduling["find_overlooked"].run(seconds=float(STALL_SECONDS)):
        return f"Runs are queued, and no worker has finished a step for {STALL_SECONDS} s."
    return None
