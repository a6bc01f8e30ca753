"""Dates and times. Between functions and steps they are ISO 8601 text."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from decimal import Decimal
from typing import Any

from dateutil.relativedelta import relativedelta

from zapcore.formatter.numbers import divide
from zapcore.formatter.table import function
from zapcore.numbers import parse_number
from zapcore.times import UNIT_SECONDS, duration_terms, parse_time, place_in_zone
from zapcore.values import as_text, show

_LONGEST_FORMAT = 200
_DAY = UNIT_SECONDS["d"]
_SERIAL_ZERO = datetime(1899, 12, 30, tzinfo=UTC)  # spreadsheets count days from here
_UNIT_MONTHS = {
    **dict.fromkeys(("mo", "month", "months"), 1),
    **dict.fromkeys(("y", "yr", "year", "years"), 12),
}
_CODES = {
    "YYYY": "%Y", "YY": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%-m", "DD": "%d",
    "D": "%-d", "dddd": "%A", "ddd": "%a", "HH": "%H", "H": "%-H", "hh": "%I", "h": "%-I",
    "mm": "%M", "ss": "%S", "A": "%p", "ZZ": "%z", "z": "%Z", "T": "T",
}  # fmt: skip
_TOKEN = re.compile(r"\[([^\]]*)\]|([A-Za-z])\2*")


@function(reads_clock=True)
def now(timezone: tzinfo = UTC) -> datetime:
    """The present time."""
    return datetime.now(timezone).replace(microsecond=0)


@function()
def parse_date(
    value: Any, order: str | None = None, timezone: tzinfo = UTC, format: str | None = None
) -> datetime:
    """A time from text or a Unix timestamp. The order is dmy, mdy or ymd; the time zone is for
    text that names none. The format `serial` reads a spreadsheet's day number."""
    if format is None:
        return parse_time(value, zone=timezone, order=order and order.lower())
    if format == "serial":
        seconds = round(parse_number(value) * int(_DAY))
        return place_in_zone(_SERIAL_ZERO + timedelta(seconds=seconds), timezone)
    codes = _as_codes(format).replace("%-", "%")
    if not re.search("%[Yy]", codes):
        raise ValueError(f"The format {show(format)} has no year.")
    try:
        moment = datetime.strptime(as_text(value).strip(), codes)  # noqa: DTZ007
    except ValueError, re.error:
        raise ValueError(f"{show(value)} does not fit the format {show(format)}.") from None
    return moment if moment.tzinfo else place_in_zone(moment, timezone)


@function()
def format_date(value: Any, format: str = "YYYY-MM-DD", timezone: tzinfo | None = None) -> str:
    """A time as text, by tokens such as `D MMM YYYY HH:mm` or by strftime codes."""
    return _local_time(value, timezone).strftime(_as_codes(format))


@function()
def shift_date(value: Any, by: str, timezone: tzinfo | None = None) -> datetime:
    """A time moved by, say, `2h`, `-1d` or `1 month`. Days and longer keep the time of day."""
    moment = _local_time(value, timezone)
    sign = -1 if by.strip().startswith("-") else 1
    terms = duration_terms(re.sub(r"^\s*[-+]", "", by))
    if not terms or any(unit not in UNIT_SECONDS | _UNIT_MONTHS for _, unit in terms):
        raise ValueError(f"{show(by)} is not a shift. Write one like 2h, -1d or 1 month.")
    zone = moment.tzinfo or UTC
    for amount, unit in terms:
        if unit in _UNIT_MONTHS:
            if (months := sign * amount * _UNIT_MONTHS[unit]) % 1:
                raise ValueError(f"{show(by)} is not a whole number of months.")
            moment = place_in_zone(moment + relativedelta(months=int(months)), zone)
        else:
            gap = timedelta(seconds=sign * amount * UNIT_SECONDS[unit])
            if UNIT_SECONDS[unit] >= _DAY:
                moment = place_in_zone(moment + gap, zone)
            else:
                moment = (moment.astimezone(UTC) + gap).astimezone(zone)
    return moment


@function()
def to_timezone(value: datetime, timezone: tzinfo) -> datetime:
    """The same instant, on that time zone's clocks."""
    return value.astimezone(timezone)


@function()
def to_timestamp(value: datetime) -> int:
    """Whole seconds since 1970."""
    return int(value.timestamp() // 1)


@function()
def date_diff(value: datetime, since: datetime, unit: str = "days") -> Decimal:
    """How long after `since` the time is, in seconds, minutes, hours, days or weeks."""
    if unit not in UNIT_SECONDS:
        raise ValueError("The unit must be seconds, minutes, hours, days or weeks.")
    seconds = (value.astimezone(UTC) - since.astimezone(UTC)).total_seconds()
    return divide(Decimal(repr(seconds)), Decimal(repr(UNIT_SECONDS[unit])))


def _local_time(value: Any, zone: tzinfo | None) -> datetime:
    return parse_time(value, zone=zone).astimezone(zone) if zone else parse_time(value)


def _as_codes(format: str) -> str:
    def code(token: re.Match[str]) -> str:
        if token[1] is not None:
            return token[1]
        if token[0] not in _CODES:
            raise ValueError(
                f"The format has '{token[0]}'. Use {', '.join(_CODES)}, and put words in [ ]."
            )
        return _CODES[token[0]]

    if len(format) > _LONGEST_FORMAT:
        raise ValueError(f"A format can have at most {_LONGEST_FORMAT} characters.")
    return format if "%" in format else _TOKEN.sub(code, format)
