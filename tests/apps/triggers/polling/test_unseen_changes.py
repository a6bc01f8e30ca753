"""Changes that an `http` poll could miss by reading or remembering too little."""

import pytest
from django.db.models import F

from apps.accounts.models import Notification
from apps.integrations.runtime.polls import Source
from apps.triggers.models import PollState
from apps.triggers.polling.services import SourceFailed
from tests.apps.triggers.polling.driving import check
from tests.apps.triggers.polling.sources import Listing, fired, triggers_of
from tests.support.limits import lower
from tests.support.mock_api import Answer
from zapcore.outcomes import Interrupted, Throttled


def watching(source, **input):
    return source.trigger | {"input": source.trigger["input"] | input}


def test_an_old_record_that_joins_a_falling_list_fires_within_an_hour(turn_on, mock_api):
    source = Listing(mock_api, [id for id in range(40, 0, -1) if id != 7], size=10)
    zap = turn_on(source.trigger)
    source.items.insert(33, {"id": 7})
    for _ in range(2):
        PollState.objects.update(succeeded_at=F("succeeded_at") - 3600)
        check(zap)
        assert fired(zap) == [7]


def test_an_edit_on_a_later_page_of_a_falling_list_fires(turn_on, mock_api):
    source = Listing(mock_api, size=10)
    source.items = [{"id": id, "updated_at": f"2027-01-01T00:{id}"} for id in range(50, 10, -1)]
    zap = turn_on(watching(source, version="updated_at"))
    source.items[35]["updated_at"] = "2027-01-02T00:00"
    assert (check(zap), check(zap), fired(zap)) == (1, 0, [15])


@pytest.mark.parametrize("order", [{}, {"order": "newest_first"}])
def test_a_version_that_returns_fires_each_time(turn_on, mock_api, order):
    source = Listing(mock_api, size=10)
    source.items = [{"id": id, "status": "open"} for id in range(30, 0, -1)]
    zap = turn_on(watching(source, version="status", **order))
    statuses = ["closed", "open", "closed", None, "open"]
    for status in statuses:
        source.items[2]["status"] = status
        assert (check(zap), check(zap)) == (1, 0)
    items, source.items = source.items, []
    check(zap)
    source.items = items
    check(zap)
    assert [item["status"] for item in triggers_of(zap)] == statuses


def test_a_list_that_keeps_each_version_fires_none_again(turn_on, mock_api):
    source = Listing(mock_api, size=5)
    source.items = [{"id": id, "status": "paid"} for id in range(20, 0, -1)]
    zap = turn_on(watching(source, version="status", order="newest_first"))
    source.items.insert(0, {"id": 12, "status": "sent"})
    check(zap)
    source.items[:0] = [{"id": 21, "status": "paid"}]
    source.size = 50
    check(zap)
    assert fired(zap) == [12, 21]


def test_a_misspelt_version_is_refused_but_an_absent_one_is_not(turn_on, mock_api):
    source = Listing(mock_api)
    source.items = [{"id": 1, "updated_at": "a", "created_at": "a"}]
    with pytest.raises(SourceFailed, match="Did you mean 'updated_at'"):
        turn_on(watching(source, version="updatedAt"))
    zap = turn_on(watching(source, version="edited_at"))
    source.items[0]["edited_at"] = "b"
    assert check(zap) == 1


def test_a_list_that_goes_on_in_its_body_needs_paging_unless_it_falls(turn_on, mock_api):
    def trigger(ids, **input):
        body = {"results": [{"id": id} for id in ids], "next": "/items?page=2"}
        url = mock_api.on("GET", "/items", Answer(json=body))
        return {"app": "http", "event": "poll", "input": {"url": url, "items": "results", **input}}

    for ids in ([1, 2, 3], "bca"):
        with pytest.raises(SourceFailed, match="next suggests that the list goes on"):
            turn_on(trigger(ids))
    for input in ({"paginate": False}, {"order": "newest_first"}):
        assert turn_on(trigger("bca", **input)).status == "active"
    assert turn_on(trigger([3, 2, 1])).status == "active"


@pytest.mark.parametrize("count", [3, 12])
def test_pages_that_count_from_zero_must_be_named(turn_on, mock_api, count):
    items = [{"id": id} for id in range(count)]
    url = mock_api.on(
        "GET", "/items", lambda call: Answer(json=items[5 * int(call.query["page"]) :][:5])
    )
    trigger = {"app": "http", "event": "poll"}
    with pytest.raises(SourceFailed, match="Page 0"):
        turn_on(trigger | {"input": {"url": url, "paginate": "page"}})
    zap = turn_on(trigger | {"input": {"url": url, "paginate": {"by": "page", "start": 0}}})
    items.insert(0, {"id": 99})
    assert (check(zap), fired(zap)) == (1, [99])


@pytest.mark.parametrize("instead", [1, 3, 9, None], ids=["first", "last", "empty", "refused"])
def test_pages_that_count_from_one_need_no_start(turn_on, mock_api, instead):
    def answer(call):
        if (page := int(call.query["page"]) or instead) is None:
            return Answer(400)
        return Answer(json=[{"id": id} for id in range(12)][5 * page - 5 :][:5])

    input = {"url": mock_api.on("GET", "/items", answer), "paginate": "page"}
    assert turn_on({"app": "http", "event": "poll", "input": input}).status == "active"


def test_page_zero_is_noticed_in_a_list_that_began_empty(turn_on, mock_api):
    items = []
    url = mock_api.on("GET", "/", lambda call: items[5 * int(call.query["page"]) :][:5])
    zap = turn_on({"app": "http", "event": "poll", "input": {"url": url, "paginate": "page"}})
    assert check(zap) == 0
    items.append({"id": 1})
    with pytest.raises(SourceFailed, match="Page 0"):
        check(zap)


def test_a_burst_past_the_only_page_that_is_read_is_told(turn_on, mock_api):
    ids = [5, 4, 3, 2, 1]
    url = mock_api.on("GET", "/", lambda _: {"data": [{"id": n} for n in ids[:3]], "next": "/2"})
    zap = turn_on({"app": "http", "event": "poll", "input": {"url": url, "items": "data"}})
    told = Notification.objects.filter(kind="events_missed", zap_id=zap.pk)
    ids.remove(4)  # which lifts an old item into view
    assert check(zap) == 0
    ids[:0] = [7, 6]
    assert (check(zap), told.count()) == (2, 0)
    ids[:0] = [11, 10, 9, 8]
    assert (check(zap), check(zap), fired(zap)) == (3, 0, [6, 7, 9, 10, 11])
    assert "`paginate`" in told.get().body


def an_hour_later(zap, hours=1):
    PollState.objects.update(succeeded_at=F("succeeded_at") - 3600 * hours)
    return check(zap)


def messages(mock_api, count, size):
    source = Listing(mock_api, size=size)
    source.items = [{"id": id, "status": "sent"} for id in range(count, 0, -1)]
    return source


@pytest.mark.parametrize(
    ("primed", "hours"), [(10_000, 4), (5400, 4), (5400, 1000)], ids=["whole", "in part", "deepest"]
)
def test_a_change_at_any_depth_of_a_list_of_declared_order_fires(
    turn_on, mock_api, monkeypatch, primed, hours
):
    lower(monkeypatch, "ZAPCORE_MAX_PRIMED_IDS", primed)
    source = messages(mock_api, 6000, 200)
    zap = turn_on(watching(source, version="status", order="newest_first"))
    for place in (300, 2000, 5390):
        source.items[place]["status"] = "undelivered"
    assert (check(zap), fired(zap)) == (1, [5700])
    lower(monkeypatch, "ZAPCORE_MAX_POLL_PAGES", 10)
    assert (an_hour_later(zap, hours), an_hour_later(zap, hours)) == (2, 0)
    assert sorted(fired(zap)) == [610, 4000, 5700]


@pytest.fixture
def tokens(monkeypatch):
    """Each fetch takes one, or is throttled."""
    left, fetch = [None] * 100, Source.fetch

    def limited(*given):
        if not left:
            raise Interrupted(Throttled("No token is free.", 0))
        left.pop()
        return fetch(*given)

    monkeypatch.setattr(Source, "fetch", limited)
    return left


@pytest.mark.parametrize("primed", [10_000, 80], ids=["whole", "in part"])
def test_a_deep_read_that_every_poll_s_rate_limit_stops_still_gets_to_the_end(
    turn_on, tokens, mock_api, monkeypatch, primed
):
    lower(monkeypatch, "ZAPCORE_MAX_PRIMED_IDS", primed)
    source = Listing(mock_api, range(200, 0, -2), size=10)
    zap = turn_on(watching(source, order="newest_first"))
    source.items.insert(75, {"id": 51})
    PollState.objects.update(succeeded_at=F("succeeded_at") - 3600)
    for id in range(201, 208):
        source.add(id)
        tokens[:] = [None] * 3
        check(zap)
        assert id in fired(zap) and (id > 202 or 51 not in fired(zap))
    assert sorted(fired(zap)) == [51, *range(201, 208)]


def test_a_deep_read_outlives_its_page_token_and_a_page_that_is_refused(turn_on, tokens, mock_api):
    source = Listing(mock_api, range(200, 0, -2), size=10)
    zap = turn_on(watching(source, order="newest_first"))
    source.items.insert(55, {"id": 91})
    tokens[:] = [None] * 3
    assert an_hour_later(zap) == 0
    tokens[:] = [None] * 100
    source.faults = [None, Answer(400), *[None] * 6, Answer(422)]
    assert (check(zap), check(zap), fired(zap)) == (1, 0, [91])


def test_a_rate_limit_cuts_the_hourly_read_short_and_delays_no_new_item(turn_on, mock_api):
    source = Listing(mock_api, range(40, 0, -1), size=10)
    zap = turn_on(watching(source, order="newest_first"))
    source.add(41)
    source.faults = [None, Answer(429, headers={"Retry-After": "600"})]
    assert (an_hour_later(zap), fired(zap)) == (1, [41])
