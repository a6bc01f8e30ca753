"""Each kind of step, in many runs at once or many times in one run."""

import asyncio
import json
from collections import Counter
from uuid import uuid4

from aiohttp import web

from benchmarks.features.lab import case
from benchmarks.stand_in import URL, step
from tests.support.outside_servers import running_mailpit
from tests.support.waiting import eventually

N = "{{trigger}}"
IS_EVEN = {"field": "{{trigger | modulo(2)}}", "op": "eq", "value": 0}


def each_run_sends(lab, n, steps, expected=None, **more):
    """The triggers are the numbers below `n`, which by default must all reach the sink."""
    lab.fire(lab.zap(*steps, **more), *range(n))
    assert sorted(lab.received) == list(range(n) if expected is None else expected)


def loop(over, *steps, step_id="each", **more):
    return {"id": step_id, "loop": {"over": over, "steps": list(steps), **more}}


def call_to_sink(lab, value):
    called = lab.zap(lab.sink(N), trigger={"app": "zapcore", "event": "called"})
    return step("call", "zapcore", "call", zap=called["workflow_id"], input=value)


@case("one call, to compare the others with", "run", 200)
def plain(lab, n):
    each_run_sends(lab, n, [lab.sink(N)])


@case("filter", "run", 200)
def filters(lab, n):
    each_run_sends(lab, n, [{"id": "even", "filter": IS_EVEN}, lab.sink(N)], range(0, n, 2))


@case("paths, one of 10 taken", "run", 100)
def paths(lab, n):
    def path(i):
        when = {"field": "{{trigger | modulo(10)}}", "op": "eq", "value": i}
        return {"name": f"p{i}", "when": when, "steps": [lab.sink(N, f"s{i}")]}

    each_run_sends(lab, n, [{"id": "route", "paths": list(map(path, range(10)))}])


@case("loop, in order", "item", 100)
def ordered_loop(lab, n):
    lab.fire(lab.zap(loop(N, lab.sink("{{item}}"))), list(range(n)))
    assert lab.received == list(range(n))


@case("loop, 100 at once", "item", 300)
def parallel_loop(lab, n):
    lab.fire(lab.zap(loop(N, lab.sink("{{item}}"), concurrency=100)), list(range(n)))
    assert sorted(lab.received) == list(range(n))


@case("loop, 100 at once, of slow calls", "item", 200)
def loop_of_slow_calls(lab, n):
    """The replies come one by one, and each makes the loop look at its other items."""

    async def answer_slowly(_, body):
        await asyncio.sleep(0.05 + int(body) * 0.618 % 1 / 5)
        lab.received.append(int(body))

    lab.routes["/slow"] = answer_slowly
    call = step("call", "http", "request", url=f"{URL}/slow", json="{{item}}")
    lab.fire(lab.zap(loop(N, call, concurrency=100)), list(range(n)))
    assert sorted(lab.received) == list(range(n))


@case("loop, nested, 10 at once in each", "item", 300)
def nested_loops(lab, n):
    inner = loop("{{row}}", lab.sink("{{item}}"), step_id="inner", concurrency=10)
    outer = loop("{{trigger | chunk(10)}}", inner, concurrency=10, **{"as": "row"})
    lab.fire(lab.zap(outer), list(range(n)))
    assert sorted(lab.received) == list(range(n))


@case("loop of formatter steps", "item", 200)
def formatter_loop(lab, n):
    double = step("double", "formatter", "multiply", value="{{item}}", by=2)
    total = lab.sink("{{steps.each.items[*].double.output | sum}}")
    lab.fire(lab.zap(loop(N, double), total), list(range(n)))
    assert lab.received == [n * (n - 1)]


@case("loop of storage steps", "item", 50)
def storage_loop(lab, n):
    count = step("count", "storage", "increment", key=uuid4().hex)
    lab.fire(lab.zap(loop(N, count), lab.sink("{{steps.each.items[-1].count.value}}")), [0] * n)
    assert lab.received == [n]


@case("loop of child Zaps, over large items", "item", 40)
def child_loop(lab, n):
    orders = [{"id": i, "lines": rows(20)} for i in range(n)]
    lab.fire(lab.zap(loop(N, call_to_sink(lab, "{{item.id}}"))), orders)
    assert lab.received == list(range(n))


@case("20 runs of a long Zap", "step", 400)
def long_zap(lab, n):
    lab.fire(lab.zap(*(lab.sink(i, f"s{i}") for i in range(n // 20))), *range(20))
    assert Counter(lab.received) == dict.fromkeys(range(n // 20), 20)


@case("20 runs of an `after` graph, 4 wide", "step", 400)
def graph(lab, n):
    def node(i):
        above = range(max(0, i // 4 * 4 - 4), i // 4 * 4)
        return lab.sink(i, f"s{i}") | {"after": [f"s{each}" for each in above]}

    lab.fire(lab.zap(*map(node, range(n // 20))), *range(20))
    assert Counter(lab.received) == dict.fromkeys(range(n // 20), 20)


@case("`concurrency: 1`", "run", 40)
def one_at_a_time(lab, n):
    lab.fire(lab.zap(lab.sink(N), concurrency=1), *range(n))
    assert lab.received == list(range(n))


@case("`concurrency_key`, 10 runs for each", "run", 100)
def one_for_each_key(lab, n):
    keys = n // 10
    lab.fire(lab.zap(lab.sink(N), concurrency_key=f"{{{{trigger | modulo({keys})}}}}"), *range(n))
    assert sorted(lab.received, key=lambda i: i % keys) == sorted(range(n), key=lambda i: i % keys)


@case("`concurrency_key`, two long lines", "run", 40)
def two_lines(lab, n):
    lab.fire(lab.zap(lab.sink(N), concurrency_key="{{trigger | modulo(2)}}"), *range(n))
    assert sorted(lab.received, key=lambda i: i % 2) == [*range(0, n, 2), *range(1, n, 2)]


def events_meet_runs(lab, n, key, sent, *, early=False):
    """The events' data is their number, which each run adds to its own."""
    key = uuid4().hex + key
    wait = {"id": "paid", "wait": {"event": key, "timeout": "1h"}}
    waiter = lab.zap(wait, lab.sink("{{steps.paid.data | add(trigger)}}"))
    sender = lab.zap(step("tell", "zapcore", "signal", key=key, data=N))
    with lab.timing():
        if not early:
            lab.send(waiter["hook_url"], [{"json": list(range(n))}])
            lab.wait_until_waiting(n)
        lab.send(sender["hook_url"], [{"json": list(sent)}])
        if early:
            eventually(lambda: lab.endings(sender) == {"completed": n}, timeout=300)
            lab.send(waiter["hook_url"], [{"json": list(range(n))}])
    assert len(lab.received) == n


@case("wait, and a signal for each", "run", 100)
def signal_each(lab, n):
    events_meet_runs(lab, n, N, range(n))
    assert sorted(lab.received) == list(range(0, 2 * n, 2))


@case("wait, and one signal for all", "run", 100)
def signal_all(lab, n):
    events_meet_runs(lab, n, "", [1])
    assert sorted(lab.received) == list(range(1, n + 1))


@case("wait, for kept events of one key", "run", 100)
def kept_events(lab, n):
    events_meet_runs(lab, n, "", range(n), early=True)
    assert sum(lab.received) == n * (n - 1)


@case("wait, in a loop that times out", "item", 50)
def waits_in_a_loop(lab, n):
    wait = {"event": uuid4().hex + "{{item}}", "timeout": 1, "on_timeout": [lab.sink("{{item}}")]}
    lab.fire(lab.zap(loop(N, {"id": "paid", "wait": wait}, concurrency=100)), list(range(n)))
    assert sorted(lab.received) == list(range(n))


@case("delay of 2.1 s", "run", 200)
def delay(lab, n):
    each_run_sends(lab, n, [{"id": "wait", "delay": {"for": 2.1}}, lab.sink(N)])


@case("approval", "run", 20)
def approval(lab, n):
    ask = {"id": "review", "approval": {"notify": [lab.sink("{{approval.url}}", "ask")]}}
    zap = lab.zap(ask)
    with lab.timing():
        lab.send(zap["hook_url"], [{"json": list(range(n))}])
        eventually(lambda: len(lab.received) == n)
        lab.send(None, [{"url": url, "json": {"decision": "approve"}} for url in lab.received])
    assert lab.endings(zap) == {"completed": n}


@case("approval, `on_reject`", "run", 20)
def rejection(lab, n):
    branches = {"notify": [lab.sink("{{approval.url}}", "ask")], "on_reject": [lab.sink(N)]}
    zap = lab.zap({"id": "review", "approval": branches}, lab.sink(-1, "never"))
    with lab.timing():
        lab.send(zap["hook_url"], [{"json": list(range(n))}])
        eventually(lambda: len(lab.received) == n)
        lab.send(None, [{"url": url, "json": {"decision": "reject"}} for url in lab.received])
    assert sorted(lab.received[n:]) == list(range(n))
    assert lab.endings(zap) == {"filtered": n}


@case("child Zap", "run", 50)
def child(lab, n):
    each_run_sends(lab, n, [call_to_sink(lab, N)])


@case("retry, in one run of 10", "run", 100)
def retry(lab, n):
    tried = set()

    def fail_first(_, body):
        status = 200 if body in tried or int(body) % 10 else 408  # too few to open the breaker
        tried.add(body)
        return web.Response(status=status)

    lab.routes["/flaky"] = fail_first
    call = step("call", "http", "request", url=f"{URL}/flaky", json=N)
    each_run_sends(lab, n, [call | {"retry": {"delay": "10ms"}}, lab.sink(N)])


@case("`on_error`", "run", 100)
def on_error(lab, n):
    lab.routes["/refusing"] = lambda *_: web.Response(status=422)
    call = step("call", "http", "request", url=f"{URL}/refusing")
    each_run_sends(lab, n, [call | {"on_error": [lab.sink(N)]}])


@case("failing, with a notification", "run", 100)
def failing(lab, n):
    lab.routes["/refusing"] = lambda *_: web.Response(status=422)
    zap = lab.zap(step("call", "http", "request", url=f"{URL}/refusing"))
    with lab.timing():
        lab.send(zap["hook_url"], [{"json": list(range(n))}])
        eventually(lambda: lab.endings(zap) == {"failed": n})
        eventually(lambda: not lab.sql("SELECT FROM runs_finishedrun WHERE unreported LIMIT 1"))


@case("storage, `increment` on one key", "run", 100)
def increment(lab, n):
    count = step("count", "storage", "increment", key=uuid4().hex)
    each_run_sends(lab, n, [count, lab.sink("{{steps.count.value}}")], range(1, n + 1))


@case("storage, `set` and `get` on many keys", "run", 100)
def set_and_get(lab, n):
    key = uuid4().hex + N
    steps = [
        step("set", "storage", "set", key=key, value=N),
        step("get", "storage", "get", key=key),
    ]
    each_run_sends(lab, n, [*steps, lab.sink("{{steps.get.value}}")])


@case("digest", "entry", 100)
def digest(lab, n):
    add = step("add", "digest", "append", name=uuid4().hex, entry=N, count=n)
    lab.fire(lab.zap(add, lab.sink("{{steps.add.entries | sort}}")), *range(n))
    assert lab.received == [list(range(n))]


@case("code", "run", 50)
def code(lab, n):
    script = step("script", "code", "python", code="output = {'n': -data}", data=N)
    each_run_sends(lab, n, [script, lab.sink("{{steps.script.n}}")], range(1 - n, 1))


@case("code, on large data", "row", 5000)
def code_on_large_data(lab, n):
    script = step("script", "code", "python", code="output = {'rows': data[::-1]}", data=N)
    lab.fire(lab.zap(script, lab.sink("{{steps.script.rows[0].id}}")), rows(n))
    assert lab.received == [n - 1]


@case("JavaScript, on large data", "row", 5000)
def javascript_on_large_data(lab, n):
    script = step("script", "code", "javascript", code="return {rows: data.reverse()}", data=N)
    lab.fire(lab.zap(script, lab.sink("{{steps.script.rows[0].id}}")), rows(n))
    assert lab.received == [n - 1]


@case("JavaScript that makes requests", "request", 50)
def javascript_requests(lab, n):
    call = f"await fetch('{URL}/sink', {{method: 'POST', body: String(data * 5 + i)}})"
    code = f"for (let i = 0; i < 5; i++) {call}; return {{}}"
    lab.fire(lab.zap(step("script", "code", "javascript", code=code, data=N)), *range(n // 5))
    assert sorted(lab.received) == list(range(n))


def rows(count):
    return [{"id": i, "name": f"Person {i}", "email": f"p{i}@example.com"} for i in range(count)]


@case("http, paging", "page", 100)
def paging(lab, n):
    page = rows(20)

    def serve(call, _):
        number = int(call.query["page"])
        return {"items": [row | {"page": number} for row in page] * (number <= n)}

    lab.routes["/pages"] = serve
    paginate = {"by": "page", "start": 1, "items": "items", "max_pages": n + 1}
    read = step("read", "http", "request", url=f"{URL}/pages", paginate=paginate)
    lab.fire(lab.zap(read, lab.sink("{{steps.read.items | length}}")), {})
    assert lab.received == [20 * n]


@case("http, a large reply", "row", 20_000)
def large_reply(lab, n):
    body = json.dumps(rows(n))
    lab.routes["/large"] = lambda *_: web.json_response(text=body)
    read = step("read", "http", "request", url=f"{URL}/large")
    lab.fire(lab.zap(read, lab.sink("{{steps.read.body[-1].id}}")), {})
    assert lab.received == [n - 1]


def files_are_relayed(lab, *, count, size):
    lab.routes["/file"] = lambda *_: web.Response(body=b"\xff" * size, content_type="image/png")
    lab.routes["/upload"] = lambda _, body: lab.received.append(len(body))
    fetch = step("fetch", "http", "request", url=f"{URL}/file")
    upload = step("upload", "http", "request", url=f"{URL}/upload", body="{{steps.fetch.body}}")
    each_run_sends(lab, count, [fetch, upload], [size] * count)


@case("http, fetching and sending a 10 KB file", "run", 50)
def small_files(lab, n):
    files_are_relayed(lab, count=n, size=10_000)


@case("http, fetching and sending a large file", "KB", 3000)
def large_files(lab, n):
    files_are_relayed(lab, count=2, size=n * 500)


@case("mail", "message", 20)
def mail(lab, n):
    name = uuid4().hex
    (folder := lab.engine.folder / name).mkdir()
    with running_mailpit(folder) as server:
        fields = {"address": "shop@example.com", "smtp_host": "127.0.0.1", "smtp_security": "none"}
        fields["smtp_port"] = server.smtp_port
        lab.client.call("POST", "/connections", {"app": "email", "name": name, "fields": fields})
        message = {"to": "ada@example.com", "subject": f"Order {N}", "text": "Thank you.\n" * 50}
        send = step("send", "email", "send_email", **message) | {"connection": name}
        lab.fire(lab.zap(send), *range(n))
        assert server.get("messages?limit=1").json()["total"] == n
