"""Durations and times as people and apps write them. Faults are ValueErrors that name the fix."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from zapcore.formats.numbers import NUMBER_TYPES, with_plain_digits
from zapcore.formats.values import as_text, show
from zapcore.formats.written_times import (
    AmbiguousTime,
    NotATime,
    WrittenTime,
    has_clock,
    read_written,
)
from zapcore.problems import suggest

UNIT_SECONDS = {
    **dict.fromkeys(("ms", "millisecond", "milliseconds"), 0.001),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600.0),
    **dict.fromkeys(("d", "day", "days"), 86400.0),
    **dict.fromkeys(("w", "week", "weeks"), 7 * 86400.0),
    **dict.fromkeys(("y", "yr", "year", "years"), 365 * 86400.0),
}
_LONGEST_TEXT = 100
_AMOUNT = r"(?:[0-9]++(?:\.[0-9]++)?|\.[0-9]++)"
_TERM = re.compile(rf"({_AMOUNT})\s*+([a-z]++)(?>(?:[\s,]|and)*)")
_ISO_DURATION = re.compile(r"p((?:[0-9.]++[ymwd])*+)(?:t((?:[0-9.]++[hms])++))?")
_DIGITS = re.compile(r"-?([0-9]+)(\.[0-9]+)?")
_OFFSET = re.compile(r"(?:UTC|GMT)?\s*([-+])([0-9]{1,2})(?::?([0-5][0-9]))?", re.IGNORECASE)
# Narrower than `fromisoformat`, which takes any character for the T, and a week for its Monday.
_ISO = re.compile(
    r"(?:[0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]{8}|[0-9]{4}-?W[0-9]{2}-?[0-9])"
    r"(?P<clock>T[0-9]{2}[0-9:.,]*(?:Z|[-+](?:0[0-9]|1[0-5])(?::?[0-5][0-9](?::(?!00)..)?)?)?"
    r"| [0-9]{2}(?::?[0-9]{2}){0,2})?"
)
_UNIX_ZERO = datetime(1970, 1, 1, tzinfo=UTC)
_YEAR_2100 = 4_102_444_800
# Abbreviations that mean one offset. CST, IST, BST and others mean several.
_ZONE_HOURS = {
    "UTC": 0, "UT": 0, "GMT": 0, "Z": 0, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6,
    "PST": -8, "PDT": -7, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3,
    "JST": 9, "KST": 9, "HKT": 8, "SGT": 8, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
}  # fmt: skip


def parse_duration(value: Any) -> float:
    """Seconds in `90`, "5m", "1h 30m", "2 days" or "PT5M"."""
    if type(value) in NUMBER_TYPES and 0 <= value < 1e12:
        return float(value)
    terms = duration_terms(value) if isinstance(value, str) else []
    if any(unit.startswith("mo") for _, unit in terms):
        raise ValueError(f"{show(value)} has no fixed length. Give it in days, such as 30d.")
    if terms and all(unit in UNIT_SECONDS for _, unit in terms):
        seconds = sum(amount * UNIT_SECONDS[unit] for amount, unit in terms)
        if seconds < 1e12:
            return seconds
    raise ValueError(f"{show(value)} is not a duration. Write one like 30s, 5m, 2h or 7d.")


def duration_terms(text: str) -> list[tuple[float, str]]:
    """The amounts and units of "1h 30m", or nothing if the text has another form."""
    text = text.strip().lower()
    if len(text) > _LONGEST_TEXT:
        return []
    if re.fullmatch(_AMOUNT, text):
        return [(float(text), "s")]
    if iso := _ISO_DURATION.fullmatch(text):
        text = iso[1].replace("m", "mo") + (iso[2] or "")
    if _TERM.sub("", text):
        return []
    return [(float(amount), unit) for amount, unit in _TERM.findall(text)]


def parse_zone(name: str) -> tzinfo:
    """A time zone from its IANA name, or an offset such as +05:30."""
    name = name.strip()
    if (offset := _OFFSET.fullmatch(name)) and int(offset[2]) < 24:
        gap = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-gap if offset[1] == "-" else gap)
    if known := _zone_names().get(name.lower().replace(" ", "_")):
        return ZoneInfo(known)
    hint = suggest(name, _zone_names().values()) or " Use a name such as Europe/London."
    raise ValueError(f"{show(name)} is not a time zone.{hint}")


def parse_time(value: Any, *, zone: tzinfo = UTC, order: str | None = None) -> datetime:
    """An aware time. `zone` is for text with no offset; `order` is "dmy", "mdy" or "ymd"."""
    if order not in (None, "dmy", "mdy", "ymd"):
        raise ValueError('The order must be "dmy", "mdy" or "ymd".')
    text = _text_of(value)
    try:
        if digits := _DIGITS.fullmatch(text):
            if (seconds := _unix_seconds(value, text, digits[1])) is not None:
                return from_unix(seconds, zone)
            text = _compact_time(text, order)
        if iso := _ISO.fullmatch(text.upper()):
            written = WrittenTime(_from_iso(iso[0], value), has_clock=bool(iso["clock"]))
        else:
            written = read_written(text, order)
        moment = written.moment if written.moment.tzinfo else _in_its_zone(written, text, zone)
        moment.astimezone(UTC)  # out of range at the ends of the calendar
    except ArithmeticError:
        raise NotATime(value) from None
    return moment


def from_unix(seconds: Decimal, zone: tzinfo) -> datetime:
    return (_UNIX_ZERO + timedelta(microseconds=int(seconds * 1_000_000))).astimezone(zone)


def has_time_of_day(text: str) -> bool:
    """For text that `parse_time` reads, which gives midnight for a bare date."""
    text = with_plain_digits(text).strip()
    if _DIGITS.fullmatch(text):
        return len(text) not in (6, 8)
    if iso := _ISO.fullmatch(text.upper()):
        return bool(iso["clock"])
    return has_clock(text)


def replied_at(reply: Mapping[str, Any]) -> int:
    """Epoch seconds by the app's own clock, which is the one that stamps its items."""
    return int(parse_time(reply["headers"]["date"]).timestamp())


def place_in_zone(wall_time: datetime, zone: tzinfo) -> datetime:
    """A time that the clocks skip moves forward; one that they repeat is the first."""
    return wall_time.replace(tzinfo=zone).astimezone(UTC).astimezone(zone)


def read_clock_in(wall_time: datetime, zone: tzinfo) -> datetime:
    """The one instant at which the zone's clocks show that time."""
    first, second = (wall_time.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
    if first.utcoffset() == second.utcoffset():
        return first
    shown = f"{wall_time:%Y-%m-%d %H:%M}"
    if place_in_zone(wall_time, zone).replace(tzinfo=None) != wall_time:
        raise ValueError(f"There is no {shown} in {zone}: the clocks skip it.")
    raise AmbiguousTime(
        shown, f"the clocks in {zone} show it twice. Add the offset {first:%:z} or {second:%:z}"
    )


def format_time(moment: datetime) -> str:
    return moment.isoformat().replace("+00:00", "Z")


def format_epoch(seconds: float) -> str:
    return format_time(datetime.fromtimestamp(int(seconds), UTC))


def _text_of(value: Any) -> str:
    text = as_text(value).strip() if type(value) in (str, *NUMBER_TYPES) else ""
    if not 0 < len(text) <= _LONGEST_TEXT:
        raise NotATime(value)
    return with_plain_digits(text) if type(value) is str else text.removesuffix(".0")


def _unix_seconds(value: Any, text: str, whole: str) -> Decimal | None:
    """None for digits that spell a date, as 202703041200 does."""
    number, length = Decimal(text), len(whole)
    if value == 0:
        return number
    if length == 5 and number > 0:
        raise ValueError(
            f"{show(value)} is not a date or time. If it is a spreadsheet's day number, "
            'use parse_date(format="serial").'
        )
    starts_with_year = text.startswith(("19", "20"))
    if text == whole and (length in (6, 8) or (length in (12, 14) and starts_with_year)):
        return None
    seconds = number / 1000 if length > 10 else number
    if not 9 <= length <= 13 or whole.startswith("0"):
        raise NotATime(value)
    is_text = isinstance(value, str)
    if (
        abs(seconds) > _YEAR_2100
        # These are as long as phone numbers, so only a whole day is taken for milliseconds.
        or ((length == 11 or (length == 12 and is_text)) and seconds % 86400)
        or (is_text and re.fullmatch(r"20[0-3].(0[1-9]|1[0-2])([0-2].|3[01])([01].|2[0-3])", text))
    ):
        raise AmbiguousTime(
            value,
            'it may not be a Unix time. Name its format, as in parse_date(format="unix"), '
            '"unix_ms" or "YYYYMMDDHH"',
        )
    return seconds


def _compact_time(digits: str, order: str | None) -> str:
    if len(digits) > 8:
        return f"{digits[:8]}T{digits[8:]}"
    if order is None or (order == "ymd" and len(digits) == 8):
        if len(digits) == 6 or not digits.startswith(("19", "20", "21", "9999")):
            raise NotATime(digits)
        return digits
    if re.fullmatch(r"(19|20)..(0[1-9]|1[0-2])..", digits):  # no year begins with a month
        return digits
    return f"{digits[:2]}/{digits[2:4]}/{digits[4:]}"


def _from_iso(text: str, value: Any) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise NotATime(value) from None


def _in_its_zone(written: WrittenTime, text: str, zone: tzinfo) -> datetime:
    wall_time, name = written.moment, written.zone
    named: tzinfo | None = None
    if name.upper() in _ZONE_HOURS:
        named = timezone(timedelta(hours=_ZONE_HOURS[name.upper()]))
    elif "/" in name:
        named = parse_zone(name)
    if written.offset:
        moment = wall_time.replace(tzinfo=parse_zone(written.offset))
        if named and moment.astimezone(named).utcoffset() != moment.utcoffset():
            raise AmbiguousTime(text, f"{name} and the offset {written.offset} disagree")
        return moment
    if name and not named:
        for fold in (0, 1):  # BST is clear to someone who has named Europe/London
            if (moment := wall_time.replace(tzinfo=zone, fold=fold)).tzname() == name:
                return moment
        raise AmbiguousTime(
            text, f"{name} is not one known time zone. Replace it with an offset such as -06:00"
        )
    return (read_clock_in if written.has_clock else place_in_zone)(wall_time, named or zone)


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}
