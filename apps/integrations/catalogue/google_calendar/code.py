"""Google Calendar: writing events, whose times are in the calendar's zone unless they say."""

from datetime import UTC, datetime, timedelta, timezone
from functools import cache
from hashlib import blake2b
from typing import Any
from urllib.parse import quote

from sandbox.sdk import Context, FailError
from zapcore.formats.mime import read_addresses
from zapcore.formats.times import (
    format_time,
    has_time_of_day,
    parse_duration,
    parse_time,
    parse_zone,
)

_TEXTS = ("summary", "description", "location")
_ELSEWHERE = timezone(timedelta(hours=1))
_WRITE = {"writes": 1}


def create_event(context: Context) -> Any:
    # Every try of a step gives the same id, so Google refuses to make the event twice.
    id = blake2b(context.idempotency_key.encode(), digest_size=16).hexdigest()
    reply = context.request(
        method="POST",
        url=_events(context),
        query={"sendUpdates": context.input["notify"]},
        json={"id": id, **_described(context), **_times(context)},
        costs=_WRITE,
        accept=[409],
    )
    if reply["status"] == 409:
        reply = context.request(url=f"{_events(context)}/{id}")
    return reply["body"]


def update_event(context: Context) -> Any:
    input, event = context.input, _described(context)
    url = f"{_events(context)}/{quote(input['event_id'], safe='')}"
    if (input.get("end") or input.get("duration")) and not input.get("start"):
        raise FailError("To change when an event ends, give its start too.")
    current = cache(lambda: context.request(url=url)["body"])
    if "attendees" in event:  # a patch replaces the whole list, with the guests' answers
        guests = {each["email"].lower(): each for each in current().get("attendees", [])}
        added = [each for each in event["attendees"] if each["email"].lower() not in guests]
        event["attendees"] = [*guests.values(), *added]
    # Those that are to be cleared. A patch deletes a field that is null.
    event |= {name: input[name] for name in (*_TEXTS, "attendees") if not input.get(name, True)}
    if input.get("start"):
        length = None if input.get("end") or input.get("duration") else _length_of(current())
        times = _times(context, length)
        # A patch merges, so the other kind of time has to be cleared.
        event |= {edge: {"date": None, "dateTime": None} | time for edge, time in times.items()}
    query = {"sendUpdates": input["notify"]}
    return context.request(method="PATCH", url=url, query=query, json=event, costs=_WRITE)["body"]


def _events(context: Context) -> str:
    return f"/calendars/{quote(context.input['calendar'].strip(), safe='')}/events"


def _described(context: Context) -> dict[str, Any]:
    event = {name: context.input[name] for name in _TEXTS if context.input.get(name) is not None}
    if guests := read_addresses("attendees", context.input.get("attendees")):
        event["attendees"] = [{"email": guest.addr_spec} for guest in guests]
    return event


def _length_of(event: dict[str, Any]) -> timedelta:
    start, end = (event[edge].get("dateTime") or event[edge]["date"] for edge in ("start", "end"))
    return parse_time(end) - parse_time(start)


def _times(context: Context, length: timedelta | None = None) -> dict[str, dict[str, str]]:
    input = context.input
    if input.get("duration"):
        length = timedelta(seconds=parse_duration(input["duration"]))
    written = [input[edge].strip() for edge in ("start", "end") if input.get(edge)]
    all_day = input.get("all_day")
    try:
        if all_day or (all_day is None and not any(map(has_time_of_day, written))):
            return _whole_days(written, length)
        return _hours(context, written, length)
    except (ValueError, OverflowError) as error:
        raise FailError(f"The event's time cannot be used. {error}") from None


def _whole_days(written: list[str], length: timedelta | None) -> dict[str, dict[str, str]]:
    first, *last = (parse_time(text).date() for text in written)
    day = timedelta(days=1)
    after = last[0] + day if last else first + max(length or day, day)  # Google's end is exclusive
    if after <= first:
        raise ValueError("It ends before it starts.")
    return {"start": {"date": first.isoformat()}, "end": {"date": after.isoformat()}}


def _hours(
    context: Context, written: list[str], length: timedelta | None
) -> dict[str, dict[str, str]]:
    name = context.input.get("timezone")
    if not name and any(parse_time(text) != parse_time(text, zone=_ELSEWHERE) for text in written):
        query = {"maxResults": 1, "fields": "timeZone"}
        name = context.request(url=_events(context), query=query)["body"]["timeZone"]
    zone = parse_zone(name) if name else UTC
    start, *given = (parse_time(text, zone=zone).replace(microsecond=0) for text in written)
    end = given[0] if given else _later(start, timedelta(hours=1) if length is None else length)
    if end.astimezone(UTC) < start.astimezone(UTC):
        raise ValueError("It ends before it starts.")
    return {"start": {"dateTime": format_time(start)}, "end": {"dateTime": format_time(end)}}


def _later(start: datetime, length: timedelta) -> datetime:
    return (start.astimezone(UTC) + length).astimezone(start.tzinfo)
