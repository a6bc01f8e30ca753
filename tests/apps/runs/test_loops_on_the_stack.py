"""Loops through an app that passes on no header, and honest traffic that looks like them."""

from itertools import count
from uuid import uuid4

import gevent
import pytest
import requests
from gevent.pool import Pool

from tests.support.waiting import eventually

slow = pytest.mark.slow


@pytest.fixture
def api(stack):
    return stack.first_account()


def create(url):
    return {"id": "create", "app": "http", "action": "request", "input": {"url": url, "json": {}}}


def hook(zap, body):
    return requests.post(zap["hook_url"], json=body, timeout=30)


def status_of(api, zap):
    return api.call("GET", f"/workflows/{zap['workflow_id']}")["status"]


# From the number of the record: the app's reply, and its hook.
ECHOES = {
    "counted": lambda n: ({"id": n}, {"id": n}),
    "none": lambda n: ({}, {}),
    "uuids": lambda n: ({}, {"id": str(uuid4())}),
}


@pytest.mark.parametrize(
    ("ids", "records", "most"),
    [
        ("counted", 1, 25),
        pytest.param("none", 1, 27, marks=slow),
        pytest.param("uuids", 1, 27, marks=slow),
        pytest.param("counted", 2, 300, marks=slow),
        pytest.param("none", 2, 300, marks=slow),
    ],
)
def test_a_zap_whose_records_come_back_is_paused(api, mock_api, ids, records, most):
    numbers = count(2)

    def app(call):
        for number in [next(numbers) for _ in range(records)]:
            reply, event = ECHOES[ids](number)
            if number < 1000:
                gevent.spawn_later(0.02, hook, zap, event)
        return reply

    zap = api.start_zap({"steps": [create(mock_api.on("POST", "/records", app))]})
    hook(zap, ECHOES[ids](1)[1])
    eventually(lambda: status_of(api, zap) == "paused", timeout=60)
    assert len(mock_api.calls) <= most


@slow
@pytest.mark.parametrize("responds", [False, True])
def test_a_sender_that_waits_for_each_answer_goes_through(api, mock_api, responds):
    numbers = count(2)
    steps = [create(mock_api.on("POST", "/records", lambda call: {"id": next(numbers)}))]
    if responds:
        steps.append({"id": "answer", "app": "webhook", "action": "respond", "input": {}})
    zap = api.start_zap({"steps": steps})
    assert all(hook(zap, {"id": n}).ok for n in range(1, 151))
    eventually(lambda: len(mock_api.calls) == 150, timeout=60)
    assert status_of(api, zap) == "active"


@slow
@pytest.mark.parametrize("gives_id", [True, False])
def test_a_zap_that_adds_to_the_list_that_it_polls_is_paused(api, mock_api, gives_id):
    rows = [{"id": 1}]

    def add(call=None):
        rows.insert(0, {"id": len(rows) + 1})
        return rows[0] if gives_id else {}

    url = mock_api.on("GET", "/rows", lambda call: rows)
    trigger = {"app": "http", "event": "poll", "input": {"url": url}}
    zap = api.start_zap({"trigger": trigger, "steps": [create(mock_api.on("POST", "/rows", add))]})
    add()

    def poll_until_paused():
        api.request("POST", f"/workflows/{zap['workflow_id']}/poll")
        return status_of(api, zap) == "paused"

    eventually(poll_until_paused, timeout=90, interval=0.1)
    assert len(rows) <= 30


@slow
@pytest.mark.parametrize(("events", "senders", "gap"), [(40, 1, 0.2), (1000, 32, 0)])
def test_steady_hooks_and_floods_go_through(api, mock_api, events, senders, gap):
    numbers = count(1)
    url = mock_api.on("POST", "/records", lambda call: {"id": next(numbers)})
    zap = api.start_zap({"steps": [create(url) | {"id": name} for name in "abc"]})

    def send(n):
        hook(zap, {"id": n})
        gevent.sleep(gap)

    Pool(senders).map(send, range(events))
    eventually(lambda: len(mock_api.calls) == 3 * events, timeout=90)
    assert status_of(api, zap) == "active"
