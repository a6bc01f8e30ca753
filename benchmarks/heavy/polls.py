"""Long lists, feeds, sheets and mail, read when a Zap is turned on and when it polls."""

from contextlib import contextmanager
from email.message import EmailMessage
from uuid import uuid4

from aiohttp import web

from benchmarks.heavy.lab import MB, as_json, case
from benchmarks.stand_in import URL
from tests.support.dovecot import Inbox, running_dovecot


@contextmanager
def polling(lab, trigger, mapping, expected):
    """Times turning the Zap on, and then the poll that finds what the block adds."""
    with lab.timing():
        zap = lab.zap(lab.sink([mapping]), trigger=trigger)
        yield
        lab.call("POST", f"/workflows/{zap['workflow_id']}/poll")
        lab.await_calls(zap, len(expected))
    lab.call("POST", f"/workflows/{zap['workflow_id']}/off")
    assert sorted(lab.received) == [[each] for each in expected], lab.received[:3]


def http_poll(path, **more):
    return {"app": "http", "event": "poll", "input": {"url": URL + path, **more}}


def serve_pages(lab, count, text=""):
    """Newest first, 100 to a page."""

    def page(request, _):
        top = int(request.query.get("top", count))
        rest = {"Link": f'</items?top={top - 100}>; rel="next"'} if top > 100 else {}
        items = [{"id": i, "text": text} for i in range(top, max(0, top - 100), -1)]
        return web.json_response(items, headers=rest)

    lab.routes["/items"] = page


@case("poll: priming with 10,000 ids, in 100 pages")
def priming(lab):
    serve_pages(lab, 10_000)
    with polling(lab, http_poll("/items"), "{{trigger.id}}", [10_001]):
        serve_pages(lab, 10_001)


@case("poll: 9,000 new items, in 90 pages")
def many_new(lab):
    serve_pages(lab, 100)
    with polling(lab, http_poll("/items"), "{{trigger.id}}", range(101, 9101)):
        serve_pages(lab, 9100)


@case("poll: 200 MB of new items")
def large_items(lab):
    serve_pages(lab, 100)
    with polling(lab, http_poll("/items"), "{{trigger.id}}", range(101, 2101)):
        serve_pages(lab, 2100, "x" * 100_000)


@case("poll: 250,000 ids in no order")
def large_seen_set(lab):
    before, after = (as_json([{"id": i} for i in range(n)])["data"] for n in (249_999, 250_000))
    lab.serve(before)
    with polling(lab, http_poll("/reply", order="unordered"), "{{trigger.id}}", [249_999]):
        lab.serve(after)


@case("poll: a feed of 5 MB")
def large_feed(lab):
    def feed(count):
        entries = "".join(
            f"<item><title>{i}</title><link>https://blog.example/{i}</link>"
            f"<description>{'Some &lt;b&gt;news&lt;/b&gt; of the day. ' * 22}</description></item>"
            for i in reversed(range(count))
        )
        return f'<rss version="2.0"><channel><title>Blog</title>{entries}</channel></rss>'.encode()

    before, after = feed(5000), feed(5001)
    lab.serve(before, "application/rss+xml")
    trigger = {"app": "rss", "event": "new_item", "input": {"url": f"{URL}/reply"}}
    with polling(lab, trigger, "{{trigger.title}}", ["5000"]):
        lab.serve(after, "application/rss+xml")


@case("poll: a sheet of 2,000,000 cells")
def large_sheet(lab):
    def sheet(count):
        header = ["Number", *(f"Column {n}" for n in range(19))]
        values = [header, *([str(i), *["cell"] * 19] for i in range(count))]
        body = as_json({"range": "Leads!A1:T1", "values": values})["data"]
        return lambda *_: web.json_response(body=body)

    name, path = uuid4().hex, "/v4/spreadsheets/book/values/'Leads'"
    lab.routes["/drive/v3/about"] = lambda *_: {"user": {"emailAddress": f"{name}@example.com"}}
    connection = {"app": "google_sheets", "name": name, "fields": {"access_token": name}}
    lab.client.call("POST", "/connections", connection)
    lab.routes[path], after = sheet(99_990), sheet(99_991)
    trigger = {"app": "google_sheets", "event": "new_row", "connection": name}
    trigger["input"] = {"spreadsheet": "book", "sheet": "Leads"}
    with polling(lab, trigger, "{{trigger.Number | to_number}}", [99_990]):
        lab.routes[path] = after


@case("poll: a mail of 17 MB")
def large_mail(lab):
    message = EmailMessage()
    message["From"], message["Subject"] = "ada@example.com", "Report"
    message.set_content("<p>Thank <b>you</b> for the order.</p>\n" * 100_000, subtype="html")
    message.add_attachment(bytes(9 * MB), "application", "pdf", filename="report.pdf")
    raw, name = message.as_bytes(), uuid4().hex
    with running_dovecot() as server:
        inbox = Inbox(server)
        connection = {"app": "email", "name": name, "fields": inbox.fields}
        lab.client.call("POST", "/connections", connection)
        trigger = {"app": "email", "event": "new_email", "connection": name}
        with polling(lab, trigger, "{{trigger.attachments[0].size}}", [9 * MB]):
            inbox.add(raw)
