import re
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from zapcore.formats.times import format_time, has_time_of_day, parse_duration, parse_time


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        (90, 90),
        ("1.5", 1.5),
        ("250ms", 0.25),
        ("1h30m", 5400),
        (" 2 Days, 1 hour and 5 min ", 176_700),
        ("P1DT5M", 86_700),
    ],
)
def test_durations(value, seconds):
    assert parse_duration(value) == seconds


@pytest.mark.parametrize("value", [-1, "-1s", True, None, "", "5x", "1h30", "1 month", "P1M", 1e99])
def test_what_is_not_a_duration(value):
    with pytest.raises(ValueError, match=r"not a duration|no fixed length"):
        parse_duration(value)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("2027-01-31", "2027-01-31T00:00:00Z"),
        ("20270131", "2027-01-31T00:00:00Z"),
        ("2027-01-31t09:00:00.5z", "2027-01-31T09:00:00.500000Z"),
        ("2027-01-31 09:00:00 +0800", "2027-01-31T09:00:00+08:00"),
        ("2027/2/1 9:05 PM", "2027-02-01T21:05:00Z"),
        ("31.01.2027", "2027-01-31T00:00:00Z"),
        ("1/31/2027 09:00 EST", "2027-01-31T09:00:00-05:00"),
        ("03/03/2027", "2027-03-03T00:00:00Z"),
        ("Sun, 31 Jan 2027 09:00:00 GMT", "2027-01-31T09:00:00Z"),
        ("Sun Jan 31 2027 09:00:00 GMT+0200 (Eastern European Time)", "2027-01-31T09:00:00+02:00"),
        ("January 2nd, 2027", "2027-01-02T00:00:00Z"),
        ("2-Jan-27", "2027-01-02T00:00:00Z"),
        (1800000000, "2027-01-15T08:00:00Z"),
        ("1800000000000", "2027-01-15T08:00:00Z"),
        ("1800000000.000100", "2027-01-15T08:00:00.000100Z"),
        (1.8e12, "2027-01-15T08:00:00Z"),
        ("631152000000", "1990-01-01T00:00:00Z"),
        (-315619200000, "1960-01-01T00:00:00Z"),
        ("202703041200", "2027-03-04T12:00:00Z"),
        (20270304120059, "2027-03-04T12:00:59Z"),
        ("20270304T120000Z", "2027-03-04T12:00:00Z"),
        ("2027-W09-4", "2027-03-04T00:00:00Z"),
        ("2027-03-04T09:00-10:00", "2027-03-04T09:00:00-10:00"),
        ("2027-03-04 09:00:00-10:00", "2027-03-04T09:00:00-10:00"),
        ("2027-03-04 09:00:00.123456789 +0000 UTC", "2027-03-04T09:00:00.123456Z"),
        ("2027-03-04 09:00 -05:00", "2027-03-04T09:00:00-05:00"),
        ("2027-03-04 9:00 am est", "2027-03-04T09:00:00-05:00"),
        ("2027-03-04T9:00", "2027-03-04T09:00:00Z"),
        ("20270304 09:00", "2027-03-04T09:00:00Z"),
        ("2027-03-04 09:00:00+00", "2027-03-04T09:00:00Z"),
        ("2027-03-04T09:00:00 +01:00", "2027-03-04T09:00:00+01:00"),
        ("2027-03-04T09:00:00+01:00[Europe/Paris]", "2027-03-04T09:00:00+01:00"),
        ("2027-07-04 09:00 America/New_York", "2027-07-04T09:00:00-04:00"),
        ("Thu, 4 Mar 2027 09:00 -0600 (CST)", "2027-03-04T09:00:00-06:00"),
        ("Thu Mar  4 09:00:00 UTC 2027", "2027-03-04T09:00:00Z"),
        ("Thu Mar 04 09:00:00 +0100 2027", "2027-03-04T09:00:00+01:00"),
        ("Thursday, 04-Mar-27 09:00:00 GMT", "2027-03-04T09:00:00Z"),
        ("04/Mar/2027:09:00:00 +0000", "2027-03-04T09:00:00Z"),
        ("9am on the 4th of March, 2027", "2027-03-04T09:00:00Z"),
        ("9:30 MAR 4 2027", "2027-03-04T09:30:00Z"),
        ("March 4, 2027 at 9:30\u202fp.m. (EST)", "2027-03-04T21:30:00-05:00"),
        ("March 4, 2027 - 9.30pm", "2027-03-04T21:30:00Z"),
        ("4 March 2027 at noon", "2027-03-04T12:00:00Z"),
        ("4 March 2027 9:00 UTC-10:00", "2027-03-04T09:00:00-10:00"),
        ("Sept. 4, 2027 (Sat)", "2027-09-04T00:00:00Z"),
        ("04MAR2027 9h30", "2027-03-04T09:30:00Z"),
        ("2027年3月4日 9:30", "2027-03-04T09:30:00Z"),
    ],
)
def test_times(value, expected):
    assert format_time(parse_time(value)) == expected


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("01/02/2027", "day and month could be either way round"),
        ("13/02/27", "year could be first or last"),
        ("2027-01-31 09:00 CST", "CST is not one known time zone"),
        ("March 2027", "not a whole date"),
        ("09:00", "not a whole date"),
        ("2027-02-30", "not a date"),
        ("13/13/2027", "no month 13"),
        ("0001-01-01T00:00+10:00", "not a date"),
        ("soon", "not a date"),
        (46000, "day number"),
        (False, "not a date"),
        ("4-5 March 2027", "not a date"),
        ("March 4-5, 2027", "not a date"),
        ("4 & 5 March 2027", "not a date"),
        ("March 4-10", "not a date"),
        ("4 March 2027 - 6 March 2027", "not a date"),
        ("2027-03-04/2027-03-06", "not a date"),
        ("March 4, 2027 9:00-10:00", "could be a range"),
        ("2027-03-04 09:00-10:00", "could be a range"),
        ("March 4, 2027 9am-5", "could be a range"),
        ("March 4, 2027 9:00 - 10:00", "not a date"),
        ("March 4, 2027 9-10am", "not a date"),
        ("March 4, 2027 9am-5pm", "not a date"),
        ("2027-03-04T09:00-17:00", "not a date"),
        ("2027-03-04+02:00", "not a date"),
        ("2027-03-04 08:00-09:00", "could be a range"),
        ("2027-03-04T09:00:00-10:00:00", "not a date"),
        ("4 March 2027 9:00 +1", "not a date"),
        ("4 March 2027 9:00 UTC (or later)", "not a date"),
        ("2027-03-04-10:00", "not a date"),
        ("2027-03-04 5", "not a date"),
        ("2027-W09", "not a date"),
        ("4 March 10:00", "not a whole date"),
        ("4 March 10 am", "not a whole date"),
        ("Friday", "not a whole date"),
        ("Friday 4 March 2027", "2027-03-04 is a Thursday"),
        ("4-Mar-55", "1955 or 2055"),
        ("4 March 2027 13:00 AM", "not a date"),
        ("4 March 2027 9:00 (Eastern Time)", "not one known time zone"),
        ("4 March 2027 9:00 +0100 EST", "disagree"),
        ("270304", "not a date"),
        ("04032027", "not a date"),
        ("202702301200", "not a date"),
        ("310120271200", "may not be a Unix time"),
        ("2027030412", "may not be a Unix time"),
        ("4155550100", "may not be a Unix time"),
        (14155550100, "may not be a Unix time"),
    ],
)
def test_a_time_is_never_guessed(value, words):
    with pytest.raises(ValueError, match=words):
        parse_time(value)


def test_a_bare_date_is_told_from_midnight():
    dates = ["2027-02-01", "20270201", "1 Apr 2027", "Thu, May 6th, 2027", "31/01/2027"]
    midnights = ["2027-02-01T00:00Z", "2027-02-01 00", "1 Feb 2027 12 AM", "1801440000"]
    assert {parse_time(text).hour for text in dates + midnights} == {0}
    assert list(filter(has_time_of_day, dates + midnights)) == midnights


def test_a_time_that_the_clocks_skip_or_repeat_is_refused():
    london = ZoneInfo("Europe/London")
    with pytest.raises(ValueError, match="the clocks skip it"):
        parse_time("2027-03-28 01:30", zone=london)
    with pytest.raises(ValueError, match=r"twice. Add the offset \+01:00 or \+00:00"):
        parse_time("2027-10-31T01:30", zone=london)
    settled = parse_time("2027-10-31 01:30 BST", zone=london)
    assert format_time(settled) == "2027-10-31T01:30:00+01:00"
    no_midnight = parse_time("2027-09-05", zone=ZoneInfo("America/Santiago"))
    assert format_time(no_midnight) == "2027-09-05T01:00:00-03:00"


SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=200)
OFFSETS = st.integers(-48, 56).map(lambda quarters: timezone(timedelta(minutes=15 * quarters)))
MOMENTS = st.datetimes(datetime(1900, 1, 1), datetime(2099, 1, 1), timezones=OFFSETS)  # noqa: DTZ001
FORMS = [
    "%Y-%m-%d %H:%M:%S%:z",
    "%Y%m%dT%H%M%S%z",
    "%a, %d %b %Y %H:%M:%S %z",
    "%A, %B %-d, %Y at %-I:%M:%S %p GMT%:z",
    "%a %b %d %H:%M:%S %z %Y",
    "%Y/%-m/%-d %-H:%M:%S %z",
]


@SEEDED
@given(MOMENTS, st.sampled_from(FORMS))
def test_times_round_trip(moment, form):
    assert format_time(parse_time(format_time(moment))) == format_time(moment)
    whole_seconds = moment.replace(microsecond=0)
    assert format_time(parse_time(moment.strftime(form))) == format_time(whole_seconds)
    assert parse_time(f"{moment:%Y%m%d%H%M%S}") == whole_seconds.replace(tzinfo=UTC)


@SEEDED
@given(
    st.sampled_from(["4 March 2027", "Mar 4, 2027", "2027-03-04", "25/03/2027", "4-Mar-27"]),
    st.sampled_from(["", " 9:10", " 8pm", "T09:10:11"]),
    st.sampled_from([" ", "-", " - ", ", ", "/", " to ", "+"]),
    st.sampled_from(["5", "06", "7:15", "11am", "2026", "1st"]),
    st.booleans(),
)
def test_every_number_in_a_time_is_used(day, clock, joint, extra, is_before):
    text = f"{extra}{joint}{day}{clock}" if is_before else f"{day}{clock}{joint}{extra}"
    try:
        moment = parse_time(text)
    except ValueError:
        return
    assert (moment.year, moment.month) == (2027, 3)
    for digits in re.finditer(r"[0-9]+", text):
        changed = f"{text[: digits.end() - 1]}{int(digits[0][-1]) ^ 1}{text[digits.end() :]}"
        try:
            assert parse_time(changed) != moment
        except ValueError as error:
            assert changed in str(error)
