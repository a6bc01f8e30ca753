"""Runs whose mappings, replies, loops, storage and code are as large as they may be."""

import gzip
from uuid import uuid4

from benchmarks.heavy.lab import MB, as_json, case, rows
from benchmarks.stand_in import URL, step
from tests.support.outside_servers import running_mailpit

OVER_ITEMS = "{{trigger.items}}"


def prices(count):
    return [f"${i % 1000}.50" for i in range(count)]


def words(count):
    return [f"w{i * 7919 % count}" for i in range(count)]


def loop(*steps, over=OVER_ITEMS, step_id="each", **more):
    return {"id": step_id, "loop": {"over": over, "steps": list(steps), **more}}


# Each gives the data, called `x`, a mapping of it, and what that gives.
MAPPINGS = {
    "`sum` and `max` of 100,000 prices": lambda: (
        prices(100_000),
        "{{trigger.x | sum | floor}} {{trigger.x | max | floor}}",
        "50000000 999",
    ),
    "`sort | unique` of 200,000": lambda: (
        words(200_000),
        "{{trigger.x | sort | unique | length}}",
        200_000,
    ),
    "a filter that visits 450,000 values": lambda: (
        rows(150_000),
        "{{trigger.x[?@.id >= 10].email | length}}",
        149_990,
    ),
    "`..` through 400,000 values": lambda: (rows(60_000), "{{trigger..email | length}}", 60_000),
    "50 MB of text from 40 KB": lambda: (
        {"text": "x" * 40_000, "by": "y" * 300},
        "{{trigger.x.text | replace('x', trigger.x.by) | upper | length}}",
        12_000_000,
    ),
    "a pattern over 8 MB": lambda: (
        "Order 12345 is late, and the customer has been told about it by mail. " * 115_000,
        "{{trigger.x | extract_all('Order ([0-9]+)') | length}}",
        115_000,
    ),
    "CSV of 100,000 rows, there and back": lambda: (
        rows(100_000),
        "{{trigger.x | to_csv | from_csv | length}}",
        100_000,
    ),
    "`strip_html` of 4 MB": lambda: (
        "<p><b>Ada</b> &amp; Bo</p>" * 160_000,
        "{{trigger.x | strip_html | word_count}}",
        480_000,
    ),
}

for name, make in MAPPINGS.items():

    @case(f"mapping: {name}", large_run=True)
    def maps(lab, make=make):
        data, mapping, expected = make()
        lab.run({"x": data}, [], mapping, expected)


@case("mapping: four functions of 300,000 prices", large_run=True)
def four_functions(lab):
    names = ("sum", "max", "min", "average")
    steps = [step(f"{n}_of", "formatter", "floor", value=f"{{{{trigger.x | {n}}}}}") for n in names]
    mapping = " ".join(f"{{{{steps.{name}_of.output}}}}" for name in names)
    lab.run({"x": prices(300_000)}, steps, mapping, "150000000 999 0 500")


@case("mapping: `split` into 1,000,000", large_run=True)
def long_list(lab):
    split = step("split", "formatter", "split", value="{{trigger}}")
    lab.run("a " * 999_999 + "z", [split], "{{steps.split.output[999999]}}", "z")


@case("mapping: `in` over 800,000", large_run=True)
def membership(lab):
    test = {"id": "known", "filter": {"field": "{{trigger.w}}", "op": "in", "value": OVER_ITEMS}}
    items = words(800_000)
    lab.run({"w": items[-1], "items": items}, [test], "{{trigger.w}}", items[-1])


@case("call: a `form` of 350,000 fields", large_run=True)
def large_form(lab):
    lab.routes["/form"] = lambda _, body: {"fields": body.count(b"=")}
    post = step("post", "http", "request", url=f"{URL}/form", form="{{trigger}}")
    lab.run(dict.fromkeys(words(350_000), "a b"), [post], "{{steps.post.body.fields}}", 350_000)


@case("call: a reply of 20 MB of JSON", large_run=True)
def large_reply(lab):
    read = lab.serve(as_json(rows(295_000))["data"])
    lab.run({}, [read], "{{steps.read.body | length}}", 295_000)


@case("call: a gzipped reply that inflates to 20 MB", large_run=True)
def gzipped_reply(lab):
    body = gzip.compress(b"[%s{}]" % (b'{"a":1},' * 2_500_000))
    read = lab.serve(body, **{"Content-Encoding": "gzip"})
    lab.run({}, [read], "{{steps.read.body[2499999].a}}", 1)


@case("call: 16 replies of 20 MB at once", large_run=True)
def many_replies(lab):
    read = lab.serve(b"\xff" * 20 * MB, "image/png")
    lab.hooks([as_json([{}] * 16)], [read], "{{steps.read.body.size}}", [20 * MB] * 16)


@case("call: 100 replies with 120 KB of headers")
def large_headers(lab):
    read = lab.serve(b"1", **{f"X-Header-{n}": "x" * 100 for n in range(1000)})
    lab.hooks([as_json([{}] * 100)], [read], "{{steps.read.status}}", [200] * 100)


@case("run: 95 MB of data", large_run=True)
def large_run(lab):
    read = lab.serve(as_json("x" * 19 * MB)["data"])
    reads = [read | {"id": f"read{n}"} for n in range(5)]
    lab.run({}, reads, "{{steps.read4.body | length}}", 19 * MB)


@case("run: a loop of 10,000 calls, 100 at once", large_run=True)
def wide_loop(lab):
    calls = loop(lab.serve(b"1"), concurrency=100)
    lab.run({"items": rows(10_000)}, [calls], "{{steps.each.items | length}}", 10_000)


@case("run: 90,000 steps in a loop", large_run=True)
def many_steps(lab):
    steps = [step(f"s{n}", "formatter", "upper", value="{{item}}") for n in range(9)]
    lab.run({"items": words(10_000)}, [loop(*steps)], "{{steps.each.items | length}}", 10_000)


@case("run: a loop of 200 items that each wait, 100 at once", large_run=True)
def parked_loop(lab):
    waits = loop({"id": "wait", "delay": {"for": 2.1}}, concurrency=100)
    trigger = {"items": rows(200), "rest": rows(15_000)}
    lab.run(trigger, [waits], "{{steps.each.items | length}}", 200)


@case("run: loops 9 deep")
def nested_loops(lab):
    inner = step("leaf", "formatter", "upper", value="{{trigger.word}}")
    for depth in range(9):
        inner = loop(inner, step_id=f"each{depth}", **{"as": f"item{depth}"})
    lab.run({"items": [0, 1], "word": "a"}, [inner], "{{steps.each8.items | length}}", 2)


@case("storage: 25 values of 1 MB", large_run=True)
def large_values(lab):
    key = uuid4().hex
    put = step("put", "storage", "set", key=key + "{{item}}", value="{{trigger.value}}", ttl="1m")
    trigger = {"items": list(range(25)), "value": rows(15_000)}
    get = step("get", "storage", "get", key=f"{key}24")
    lab.run(trigger, [loop(put), get], "{{steps.get.value | length}}", 15_000)


@case("storage: a digest of 10,000 entries and 9 MB")
def large_digest(lab):
    add = step("add", "digest", "append", name=uuid4().hex, entry="{{trigger}}", count=10_000)
    entries = as_json(["x" * 900] * 10_000)
    lab.hooks([entries], [add], "{{steps.add.entries | length}}", [10_000])


@case("code: 10 MB in and out", large_run=True)
def code_on_large_data(lab):
    code = "output = {'rows': data[::-1]}"
    script = step("script", "code", "python", code=code, data="{{trigger.rows}}")
    lab.run({"rows": rows(130_000)}, [script], "{{steps.script.rows[0].id}}", 129_999)


@case("code: 8 at once, each with 0.3 s of CPU and 150 MB")
def busy_code(lab):
    code = "import time\nheld = b'x' * 150_000_000\nwhile time.process_time() < 0.3: pass\n"
    script = step("script", "code", "python", code=code + "output = {'n': len(held)}")
    lab.hooks([as_json([{}] * 8)], [script], "{{steps.script.n}}", [150_000_000] * 8)


@case("code: 100,000 characters, which print 10,000")
def long_code(lab):
    code = "n = 0\n" + "n += 1\n" * 14_000 + "print('x' * 9999)\noutput = {'n': n}"
    lab.run({}, [step("script", "code", "python", code=code)], "{{steps.script.n}}", 14_000)


@case("mail: sending 9 MB", large_run=True)
def large_mail(lab):
    name = uuid4().hex
    (folder := lab.engine.folder / name).mkdir()
    with running_mailpit(folder) as server:
        fields = {"address": "shop@example.com", "smtp_host": "127.0.0.1", "smtp_security": "none"}
        fields["smtp_port"] = server.smtp_port
        lab.client.call("POST", "/connections", {"app": "email", "name": name, "fields": fields})
        message = {"to": "ada@example.com", "subject": "Report", "html": "<p>{{trigger.text}}</p>"}
        send = step("send", "email", "send_email", **message) | {"connection": name}
        trigger = {"text": "Grüße & thanks.\n" * 350_000}
        lab.run(trigger, [send], "{{steps.send.recipients | length}}", 1)
