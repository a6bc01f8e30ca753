"""Polls that read or find much, and schedules that fall due together."""

import json
from pathlib import Path
from uuid import uuid4

from aiohttp import web

from benchmarks.features.lab import case
from benchmarks.stand_in import URL
from tests.support.waiting import eventually

COPY_SCHEDULE = Path(__file__).with_name("copy_schedule.sql").read_text()
PAGE = 100
FOUND = 10  # new items in a long list


def turn_off(lab, zap):
    lab.client.call("POST", f"/workflows/{zap['workflow_id']}/off")


def poll_finds(lab, zap, expected):
    with lab.timing():
        lab.client.call("POST", f"/workflows/{zap['workflow_id']}/poll")
        eventually(lambda: len(lab.received) >= len(expected), timeout=120)
    turn_off(lab, zap)
    assert sorted(lab.received) == list(expected)


def list_items(lab, count):
    """Gives the trigger that polls them, newest first in pages."""

    def page(request, _):
        top = int(request.query.get("top", count))
        rest = {"Link": f'</items?top={top - PAGE}>; rel="next"'} if top > PAGE else {}
        items = [{"id": i, "title": f"Item {i}"} for i in range(top, max(0, top - PAGE), -1)]
        return web.json_response(items, headers=rest)

    lab.routes["/items"] = page
    return {"app": "http", "event": "poll", "input": {"url": f"{URL}/items"}}


@case("poll, priming", "item", 1000)
def priming(lab, n):
    with lab.timing():
        zap = lab.zap(lab.sink("{{trigger.id}}"), trigger=list_items(lab, n))
    assert lab.client.call("POST", f"/workflows/{zap['workflow_id']}/poll") == {"new": 0}
    turn_off(lab, zap)


@case("poll that finds many items", "item", 1000)
def finding(lab, n):
    zap = lab.zap(lab.sink("{{trigger.id}}"), trigger=list_items(lab, PAGE))
    list_items(lab, PAGE + n)
    poll_finds(lab, zap, range(PAGE + 1, PAGE + n + 1))


@case("poll of an RSS feed", "entry", 300)
def feed(lab, n):
    def publish(count):
        entries = "".join(
            f"<item><title>{i}</title><link>https://blog.example/{i}</link>"
            "<pubDate>Sat, 02 Jan 2027 09:00:00 GMT</pubDate>"
            f"<description>{'Some &lt;b&gt;news&lt;/b&gt; of the day. ' * 5}</description></item>"
            for i in reversed(range(count))
        )
        text = f'<rss version="2.0"><channel><title>Blog</title>{entries}</channel></rss>'
        lab.routes["/feed"] = lambda *_: web.Response(text=text, content_type="application/rss+xml")

    publish(n - FOUND)
    trigger = {"app": "rss", "event": "new_item", "input": {"url": f"{URL}/feed"}}
    zap = lab.zap(lab.sink("{{trigger.title | to_number}}"), trigger=trigger)
    publish(n)
    poll_finds(lab, zap, range(n - FOUND, n))


@case("poll of a sheet", "row", 5000)
def sheet(lab, n):
    def fill(count):
        header = ["Number", "Name", "Email", "Status", "Total"]
        rows = [[str(i), f"Person {i}", f"p{i}@example.com", "new", "9.50"] for i in range(count)]
        text = json.dumps({"range": "Leads!A1:E1", "values": [header, *rows]})
        lab.routes["/v4/spreadsheets/book/values/'Leads'"] = lambda *_: web.json_response(text=text)

    name = uuid4().hex
    lab.routes["/drive/v3/about"] = lambda *_: {"user": {"emailAddress": f"{name}@example.com"}}
    connection = {"app": "google_sheets", "name": name, "fields": {"access_token": name}}
    lab.client.call("POST", "/connections", connection)
    fill(n - FOUND)
    trigger = {"app": "google_sheets", "event": "new_row", "connection": name}
    trigger["input"] = {"spreadsheet": "book", "sheet": "Leads"}
    zap = lab.zap(lab.sink("{{trigger.Number | to_number}}"), trigger=trigger)
    fill(n)
    poll_finds(lab, zap, range(n - FOUND, n))


@case("schedules due at once, each a Zap that no worker has seen", "schedule", 200)
def schedules(lab, n):
    trigger = {"app": "schedule", "event": "tick", "input": {"cron": "0 9 1 1 *"}}
    zap = lab.zap(lab.sink("{{run.workflow_id}}"), trigger=trigger)
    lab.sql(COPY_SCHEDULE, {"template": zap["workflow_id"], "count": n})
    with lab.timing():
        lab.sql("UPDATE triggers_schedule SET due_at = now() WHERE tick_at < now()")
        eventually(lambda: len(lab.received) >= n, timeout=120)
    assert len(lab.received) == len(set(lab.received)) == n
