from datetime import UTC, datetime, timedelta
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from zapcore.errors import Invalid
from zapcore.formats.timetable import read_timetable


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@cache
def ticks(start, end, **values):
    timetable = read_timetable(values)
    due, found = timetable.first(at(start)), []
    while due < at(end):
        tick, due = timetable.around(due, due + timedelta(seconds=0.4))
        found.append(tick)
    return found


def test_an_interval_runs_on_past_midnight():
    found = ticks("2026-01-01T00:00", "2026-01-02T16:00", every="13h")
    assert [tick.hour for tick in found] == [13, 2, 15]


def test_a_time_that_the_clocks_repeat_ticks_once():
    found = ticks("2026-10-24T12:00", "2026-10-26", cron="30 1 * * *", timezone="Europe/London")
    assert found == [at("2026-10-25T00:30")]


def test_a_time_that_the_clocks_skip_ticks_just_after():
    found = ticks("2026-03-28T12:00", "2026-03-30", cron="30 1 * * *", timezone="Europe/London")
    assert found == [at("2026-03-29T01:00")]


@pytest.mark.parametrize("values", [{"cron": "*/15 * * * *"}, {"every": "15m"}])
def test_a_day_of_25_hours_has_100_quarters(values):
    found = ticks("2026-10-24T22:45", "2026-10-26", timezone="Europe/London", **values)
    assert len(found) == len(set(found)) == 100


@given(
    cron=st.sampled_from(["30 1 * * *", "*/20 * * * *", "0,45 0-2 * * *", "10 * * * *"]),
    day=st.sampled_from(["2026-10-24T22:00", "2026-03-28T22:00"]),
    down=st.integers(0, 8 * 60),
)
def test_downtime_ends_on_the_same_ticks_as_no_downtime(cron, day, down):
    timetable = read_timetable({"cron": cron, "timezone": "Europe/London"})
    end = (at(day) + timedelta(days=2)).isoformat()
    every = ticks(day, end, cron=cron, timezone="Europe/London")
    now = every[0] + timedelta(minutes=down)
    come = [tick for tick in every if tick <= now]
    assert timetable.around(every[0], now) == (come[-1], every[len(come)])


@pytest.mark.parametrize(
    ("values", "field"),
    [
        ({}, "cron"),
        ({"cron": "* * * * *", "every": "1h"}, "cron"),
        ({"cron": "* * * * * *"}, "cron"),
        ({"cron": "0 25 * * *"}, "cron"),
        ({"cron": "0 0 30 2 *"}, "cron"),
        ({"cron": "*/0 ² * * *"}, "cron"),
        ({"cron": "² * * * *"}, "cron"),
        ({"cron": "@daily", "timezone": "Mars/Olympus"}, "timezone"),
        ({"every": "0s"}, "every"),
        ({"every": "soon"}, "every"),
        ({"every": "900d"}, "every"),
    ],
)
def test_a_bad_timetable_names_its_field(values, field):
    with pytest.raises(Invalid) as refusal:
        read_timetable(values)
    assert refusal.value.problems[0].field == field
