"""Polls as workers make them: shared calls, cursors, tokens and broken connections."""

import time
from functools import partial

import msgspec
import pytest

from apps.accounts.models import Account
from apps.connections.services import create_connection
from apps.integrations.manifest.triggers import Trigger
from apps.integrations.registry import get_app
from apps.triggers.models import PollState
from tests.apps.triggers.polling.driving import due_in, shown, work
from tests.apps.triggers.polling.sources import Listing, fired
from tests.factories import AccountFactory, make_actor
from tests.support.limits import lower
from tests.support.mock_api import Answer
from zapcore.net import http


@pytest.fixture
def declare(monkeypatch):
    """Give the `http` app another trigger, with this `poll` and one input."""

    def declare(poll):
        manifest = {"name": "Watch", "inputs": {"team": {}}, "poll": poll}
        monkeypatch.setitem(get_app("http").triggers, "watch", msgspec.convert(manifest, Trigger))
        return {"app": "http", "event": "watch"}

    return declare


@pytest.fixture
def connected(turn_on, mock_api):
    """Turn on Zaps that use one connection."""

    def connected(triggers, rate_limit=""):
        actor = make_actor()
        fields = {"base_url": mock_api.url, "auth": "bearer", "token": "a-long-token"}
        made = create_connection(
            actor=actor, app="http", name="crm", fields=fields, rate_limit=rate_limit
        )
        account = Account.objects.get(pk=actor.account_id)
        connections = {"crm": made.connection.pk}
        return [
            turn_on(trigger | {"connection": "crm"}, account=account, connections=connections)
            for trigger in triggers
        ]

    return connected


def test_zaps_that_watch_one_thing_share_a_call_but_not_a_seen_set(turn_on, mock_api):
    source = Listing(mock_api, [1])
    early = turn_on(source.trigger)
    source.add(2)
    late, stranger = turn_on(source.trigger, account=early.account), turn_on(source.trigger)
    source.add(3)
    mock_api.calls.clear()
    work(early, late, stranger)
    assert [fired(each) for each in (early, late, stranger)] == [[2, 3], [3], [3]]
    assert len(mock_api.calls) == 2
    assert shown(early)["next_poll_at"] == shown(late)["next_poll_at"]


def test_a_bulk_endpoint_serves_several_zaps(connected, declare, mock_api):
    mock_api.on("GET", "/team", [])
    mock_api.on("GET", "/teams", [{"id": 2, "team": "b"}, {"id": 1, "team": "a"}])
    bulk = {
        "request": {"url": "/teams", "query": {"of": "{{keys}}"}},
        "key": "{{input.team}}",
        "item_key": "{{item.team}}",
    }
    trigger = declare({"request": {"url": "/team"}, "bulk": bulk})
    zaps = connected([trigger | {"input": {"team": team}} for team in "abc"])
    mock_api.calls.clear()
    work(*zaps)
    assert [fired(zap) for zap in zaps] == [[1], [2], []]
    assert [call.path for call in mock_api.calls] == ["/teams"]


def test_a_cursor_moves_on_and_the_seen_set_is_its_net(connected, declare, mock_api):
    def changes(token, *ids):
        return {"token": token, "rows": [{"id": each} for each in ids]}

    answers = [
        changes("a", 1),
        changes("b"),
        changes("c", 1, 2),
        Answer(410),
        changes("d", 1, 2, 3),
    ]
    mock_api.on("GET", "/changes", *answers)
    poll = {
        "request": {"url": "/changes", "query": {"since": "{{cursor}}"}},
        "items": "rows",
        "order": "oldest_first",
        "sync": {"next": "{{reply.body.token}}", "expired": [410]},
    }
    [zap] = connected([declare(poll)])
    for _ in range(5):
        work(zap)
    assert [call.query.get("since") for call in mock_api.calls] == [None, *"abc", None, "d"]
    assert fired(zap) == [2, 3]


def test_a_poll_with_no_token_is_skipped_and_has_not_failed(connected, mock_api):
    source = Listing(mock_api, [1])
    [zap] = connected([source.trigger])
    source.faults = [Answer(429, headers={"Retry-After": "600"})]
    work(zap)
    work(zap)
    assert len(mock_api.calls) == 2  # priming, and the one that was turned away
    assert (shown(zap)["failures"], PollState.objects.get().skips) == (0, 2)
    assert due_in(zap) > 500


def test_refused_credentials_pause_the_connections_zaps(connected, mock_api):
    source, other = Listing(mock_api, [1]), Listing(mock_api, path="/other")
    zap, idle = connected([source.trigger, other.trigger])
    source.faults = [Answer(401)] * 3
    work(zap)
    idle.refresh_from_db()
    assert idle.pause_reasons == [f"connection:{idle.connection_ids[0]}"]
    assert shown(zap)["error"]


def test_a_source_that_hangs_and_then_fails_still_fires_its_item(turn_on, mock_api, monkeypatch):
    source = Listing(mock_api, [1])
    zap = turn_on(source.trigger)
    source.add(2)
    source.faults = [Answer(delay=60), Answer(500)]
    with monkeypatch.context() as patch:
        patch.setattr(http, "send", partial(http.send, seconds=0.2))
        work(zap)
    assert "0.2 seconds" in shown(zap)["error"]
    work(zap)
    assert (shown(zap)["failures"], "500" in shown(zap)["error"]) == (2, True)
    work(zap)
    assert (fired(zap), shown(zap)["error"]) == ([2], None)


def test_slow_sources_of_one_account_leave_places_for_another(turn_on, mock_api, monkeypatch):
    lower(monkeypatch, "ZAPCORE_MAX_POLLS_AT_ONCE", 4)
    account = AccountFactory()
    slow = [Listing(mock_api, path=f"/slow{number}") for number in range(4)]
    crowd = [turn_on(source.trigger, account=account) for source in slow]
    quick = Listing(mock_api)
    other = turn_on(quick.trigger)
    quick.add(1)
    work(*crowd, other)
    assert fired(other) == [1]
    assert PollState.objects.filter(skips=1).count() == 2


def test_an_idle_adaptive_zap_slows_down_until_it_finds_something(turn_on, mock_api):
    source = Listing(mock_api)
    zap = turn_on(source.trigger | {"interval": "adaptive"})
    PollState.objects.update(found_at=time.time() - 86_400)
    assert shown(zap)["interval"] == 900
    source.add(1)
    work(zap)
    assert shown(zap)["interval"] == 60
    assert due_in(zap) <= 60


def test_a_source_with_large_replies_is_polled_in_the_heavy_lane(turn_on, mock_api, heavy_jobs):
    items = [{"id": 1, "text": "x" * 300_000}]
    url = mock_api.on("GET", "/large", lambda _: items)
    zap = turn_on({"app": "http", "event": "poll", "input": {"url": url, "id": "id"}})
    calls = []
    for number in (2, 3):
        mock_api.calls.clear()
        items.insert(0, {"id": number})
        work(zap)
        calls.append(len(mock_api.calls))
    assert (fired(zap), len(heavy_jobs), calls) == ([2, 3], 2, [2, 1])
    assert shown(zap)["next_poll_at"]
