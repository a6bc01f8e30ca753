"""When a schedule ticks: by cron in a time zone, or at a plain interval."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

from cronsim import CronSim, CronSimError

from zapcore.errors import Invalid, Problem
from zapcore.formats.times import parse_duration, parse_zone
from zapcore.runtime.limits import DELAY_SECONDS

_CLOCK_CHANGE = timedelta(hours=2)  # the largest that any zone makes
_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


@dataclass(frozen=True, slots=True)
class Cron:
    """A fixed time that the clocks repeat ticks once; one that they skip ticks just after."""

    expression: str
    zone: tzinfo

    def first(self, now: datetime) -> datetime:
        ticks = CronSim(self.expression, now.astimezone(self.zone))
        # Started inside a repeated hour, cronsim can give that hour's first pass, which is over.
        return next(tick for local in ticks if (tick := local.astimezone(UTC)) > now)

    def around(self, due: datetime, now: datetime) -> tuple[datetime, datetime]:
        """The last tick that has come and the next, given a tick `due` that has come."""
        last = due
        if now - due > _CLOCK_CHANGE:  # jump most of the way, since walking back is inexact
            nearly = (now - _CLOCK_CHANGE).astimezone(self.zone)
            last = max(due, next(CronSim(self.expression, nearly, reverse=True)).astimezone(UTC))
        while (following := self.first(last)) <= now:
            last = following
        return last, following


@dataclass(frozen=True, slots=True)
class Every:
    """Counts elapsed time from its start, so neither midnight nor a change of clocks moves it."""

    gap: timedelta
    zone: tzinfo

    def first(self, now: datetime) -> datetime:
        return now.replace(microsecond=0) + self.gap

    def around(self, due: datetime, now: datetime) -> tuple[datetime, datetime]:
        last = now - (now - due) % self.gap
        return last, last + self.gap


Timetable = Cron | Every


def read_timetable(values: Mapping[str, Any]) -> Timetable:
    """From `cron` or `every`, and `timezone`. Raises Invalid, naming one of those fields."""
    cron, every = values.get("cron"), values.get("every")
    if (cron is None) == (every is None):
        raise Invalid(Problem("cron", "Give exactly one of `cron` and `every`."))
    zone = _read_zone(values.get("timezone") or "UTC")
    return Every(_read_gap(every), zone) if cron is None else _read_cron(cron, zone)


def _read_zone(written: str) -> tzinfo:
    try:
        return parse_zone(written)
    except ValueError as error:
        raise Invalid(Problem("timezone", str(error))) from None


def _read_gap(written: Any) -> timedelta:
    try:
        seconds = parse_duration(written)
    except ValueError as error:
        raise Invalid(Problem("every", str(error))) from None
    if not 1 <= seconds <= DELAY_SECONDS:
        message = f"It must be from 1 second up to {DELAY_SECONDS.describe('seconds')}."
        raise Invalid(Problem("every", message))
    return timedelta(seconds=seconds)


def _read_cron(written: str, zone: tzinfo) -> Cron:
    fields = _SHORTHANDS.get(written.strip().lower(), written).split()
    if len(fields) != 5:
        message = "It needs five fields: minute, hour, day of month, month and day of week."
        raise Invalid(Problem("cron", message))
    cron = Cron(" ".join(fields), zone)
    try:
        cron.first(datetime.now(UTC))
    except CronSimError as error:
        raise Invalid(Problem("cron", f"{error} in {written!r}.")) from None
    except StopIteration:
        raise Invalid(Problem("cron", f"No date ever matches {written!r}.")) from None
    return cron
