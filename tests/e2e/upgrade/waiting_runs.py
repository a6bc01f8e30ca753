"""Runs that are unfinished at the upgrade. Each scenario's `yield` is the upgrade."""

import requests
from gevent.event import Event

from tests.apps.connections.provider import Provider
from tests.support.mock_api import Answer
from tests.support.waiting import eventually

NAP = {"id": "nap", "delay": {"for": "3s"}}


def asking(user, name="review"):
    notify = [user.post("ask", {"n": "{{trigger.n}}", "link": "{{approval.url}}"})]
    return {"id": name, "approval": {"notify": notify}}


def decide(user, n, decision):
    [link] = [asked["link"] for asked in user.received("ask") if asked["n"] == n]
    answer = {"decision": decision, "comment": "Seen"}
    requests.post(link, json=answer, timeout=60).raise_for_status()


def a_delay(user):
    before = user.post("before", {}, {"id": 10**20, "price": 0.1, "name": "Zoë\x00"})
    zap = user.zap(before, NAP, user.post("after", "{{steps.before.body}}"))
    long = user.zap({"id": "nap", "delay": {"for": "2d"}}, user.post("never"))
    user.send(zap, {})
    user.send(long, {})
    user.runs(zap, "waiting")
    [sleeper] = user.runs(long, "waiting")
    yield
    user.runs(zap, "completed")
    assert user.received("before") == [{}]
    assert user.received("after") == [{"id": 10**20, "price": 0.1, "name": "Zoë\x00"}]
    assert user.runs(long, "waiting")[0]["resumes_at"] == sleeper["resumes_at"]


def a_retry(user):
    zap = user.zap(user.post("flaky", "{{trigger}}", Answer(503), {}, retry={"delay": "6s"}))
    user.send(zap, {"n": 1})
    user.runs(zap, "waiting")
    yield
    user.runs(zap, "completed")
    assert user.received("flaky") == [{"n": 1}] * 2
    assert len(set(user.headers("flaky", "Idempotency-Key"))) == 1


def a_rate_limit(user):
    fields = {"base_url": user.app.url, "auth": "bearer", "token": "paced-token"}
    user.connect("paced", fields, rate_limit="1/4s")
    zap = user.zap(user.post("paced", connection="paced"))
    user.send(zap, {"n": 0})
    user.runs(zap, "completed")
    user.send(zap, {"n": 1}, {"n": 2}, {"n": 3})
    eventually(lambda: sum(run["status"] == "waiting" for run in user.api.runs(zap)) >= 2)
    yield
    user.runs(zap, *["completed"] * 4)
    assert sorted(each["n"] for each in user.received("paced")) == [0, 1, 2, 3]
    *_, earlier, last = user.app.calls
    assert last.at - earlier.at >= 4


def a_retry_after(user):
    busy = Answer(429, headers={"Retry-After": 3})
    zap = user.zap(user.post("busy", "{{trigger}}", busy, {}))
    user.send(zap, {"n": 1})
    user.runs(zap, "waiting")
    yield
    user.runs(zap, "completed")
    assert user.received("busy") == [{"n": 1}] * 2


def an_approval(user):
    zap = user.zap(asking(user), user.post("pay", ["{{trigger.n}}", "{{steps.review.comment}}"]))
    user.send(zap, {"n": 1}, {"n": 2})
    user.runs(zap, "waiting", "waiting")
    yield
    decide(user, 1, "approve")
    decide(user, 2, "reject")
    user.runs(zap, "completed", "filtered")
    assert user.received("pay") == [[1, "Seen"]]


def an_approval_inside_a_path(user):
    large = {"field": "{{trigger.n}}", "op": "gt", "value": 1000}
    paths = [{"name": "large", "when": large, "steps": [asking(user)]}]
    zap = user.zap({"id": "route", "paths": paths}, user.post("pay"))
    user.send(zap, {"n": 1001}, {"n": 1002})
    user.runs(zap, "waiting", "waiting")
    yield
    decide(user, 1001, "approve")
    decide(user, 1002, "reject")
    user.runs(zap, "completed", "filtered")
    assert user.received("pay") == [{"n": 1001}]


def an_approval_that_times_out(user):
    zap = user.zap({"id": "review", "approval": {"timeout": "3s"}}, user.post("pay"))
    user.send(zap, {})
    user.runs(zap, "waiting")
    yield
    user.runs(zap, "filtered")
    assert user.received("pay") == []


def a_child_zap(user):
    child = user.zap(NAP, user.post("price", "{{trigger}}", {"price": 7}), key="child")
    call = {"zap": "child", "input": {"sku": "{{trigger.sku}}"}}
    parent = user.zap(
        {"id": "call", "app": "zapcore", "action": "call", "input": call},
        user.post("quote", "{{steps.call.result.body}}"),
    )
    user.send(parent, {"sku": "A-1"})
    user.runs(child, "waiting")
    user.runs(parent, "waiting")
    yield
    user.runs(child, "completed")
    user.runs(parent, "completed")
    assert (user.received("price"), user.received("quote")) == ([{"sku": "A-1"}], [{"price": 7}])


def a_loop_with_parked_items(user):
    """One item has ended, two are parked and one has not begun."""
    nap = {"id": "nap", "delay": {"for": "{{item.nap}}"}}
    steps = [
        user.post("begin", "{{item.n}}"),
        nap,
        user.post("end", "{{item.n}}", lambda c: c.json),
    ]
    zap = user.zap(
        {"id": "each", "loop": {"over": "{{trigger.items}}", "concurrency": 2, "steps": steps}},
        user.post("all", "{{steps.each.items[*].end.body}}"),
    )
    naps = ["1ms", "3s", "3s", "1ms"]
    user.send(zap, {"items": [{"n": {"is": n}, "nap": nap} for n, nap in enumerate(naps)]})
    user.runs(zap, "waiting")
    assert (len(user.received("begin")), len(user.received("end"))) == (3, 1)
    yield
    user.runs(zap, "completed")
    for name in ("begin", "end"):
        assert sorted(each["is"] for each in user.received(name)) == [0, 1, 2, 3]
    assert user.received("all") == [[{"is": n} for n in range(4)]]


def a_line_behind_concurrency(user):
    zap = user.zap(
        user.post("in_order", "{{trigger}}", Answer(503), {}, retry={"delay": "6s"}), concurrency=1
    )
    user.send(zap, *({"n": n} for n in range(4)))
    user.runs(zap, "waiting", *["queued"] * 3)
    yield
    user.runs(zap, *["completed"] * 4)
    assert [each["n"] for each in user.received("in_order")] == [0, 0, 1, 2, 3]


def a_hold_by_a_pause(user):
    zap = user.zap(user.post("out"))
    user.do("pause", zap)
    user.send(zap, {"n": 1})
    user.runs(zap, "held")
    yield
    user.runs(zap, "held")
    user.do("resume", zap)
    user.runs(zap, "completed")
    assert user.received("out") == [{"n": 1}]


def a_hold_by_a_flood(user):
    zap = user.zap(user.post("out"), flood_threshold=1)
    user.send(zap, {"n": 1}, {"n": 2})
    user.runs(zap, "completed", "held")
    yield
    user.runs(zap, "completed", "held")
    user.do("release", zap)
    user.runs(zap, "completed", "completed")
    assert user.received("out") == [{"n": 1}, {"n": 2}]


def a_hold_by_the_quota(user):
    set_quota = "UPDATE accounts_plan SET monthly_tasks = %s WHERE name = 'pro'"
    user.stack.sql(set_quota, [1])
    user.api = user.stack.account("pro")
    zap = user.zap(user.post("first"), user.post("second"))
    user.send(zap, {"n": 1})
    user.runs(zap, "held")
    yield
    assert (user.api.call("GET", "/usage")["tasks"], user.received("second")) == (1, [])
    user.stack.sql(set_quota, [10])
    user.runs(zap, "completed")
    assert user.received("first") == user.received("second") == [{"n": 1}]
    assert user.api.call("GET", "/usage")["tasks"] == 2


def a_hold_for_an_unknown_outcome(user):
    zap = user.zap(user.post("charge", "{{trigger}}", Answer(504), {}, retry={"uncertain": "hold"}))
    user.send(zap, {"n": 1})
    [run] = user.runs(zap, "held")
    yield
    user.runs(zap, "held")
    eventually(lambda: user.api.call("GET", "/notifications?kind=outcome_unknown")["results"])
    assert len(user.received("charge")) == 1
    user.do_to_run("release", run)
    user.runs(zap, "completed")
    assert user.received("charge") == [{"n": 1}] * 2
    assert len(set(user.headers("charge", "Idempotency-Key"))) == 1


def a_hold_by_a_broken_connection(user):
    provider = Provider(user.app)
    made = user.connect("revoked", provider.imported())
    provider.revoke()
    read = {"app": "http", "action": "request", "connection": "revoked", "input": {"url": "/data"}}
    zap = user.zap({"id": "read", **read}, user.post("out"))
    user.send(zap, {"n": 1})
    user.runs(zap, "held")
    yield
    [notice] = user.api.call("GET", "/notifications?kind=connection_broken")["results"]
    assert made["connection_id"] in notice["link"]
    provider.access_token, provider.refresh_token = "new-access-token", "new-refresh-token"
    user.api.call("PUT", f"/connections/{made['connection_id']}", {"fields": provider.imported()})
    user.runs(zap, "completed")
    assert user.received("out") == [{"n": 1}]


def a_call_in_flight_as_the_worker_dies(user):
    upgraded = Event()
    hanging = user.post("hanging", "{{trigger}}", lambda _: upgraded.wait(300) and {}, {})
    zap = user.zap(user.post("done"), hanging)
    user.send(zap, {"n": 1})
    eventually(lambda: user.received("hanging"))
    yield
    upgraded.set()
    user.runs(zap, "completed")
    assert (user.received("done"), user.received("hanging")) == ([{"n": 1}], [{"n": 1}] * 2)
    assert len(set(user.headers("hanging", "Idempotency-Key"))) == 1


SCENARIOS = [
    a_delay,
    a_retry,
    a_rate_limit,
    a_retry_after,
    an_approval,
    an_approval_inside_a_path,
    an_approval_that_times_out,
    a_child_zap,
    a_loop_with_parked_items,
    a_line_behind_concurrency,
    a_hold_by_a_pause,
    a_hold_by_a_flood,
    a_hold_by_the_quota,
    a_hold_for_an_unknown_outcome,
    a_hold_by_a_broken_connection,
    a_call_in_flight_as_the_worker_dies,  # the last to begin, so that its call does not time out
]
