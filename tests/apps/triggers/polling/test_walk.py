import pytest

from apps.integrations.runtime.polls import Page
from apps.triggers.polling import reading, seen
from apps.triggers.polling.seen import SeenSet, hash_of
from tests.apps.triggers.polling.sources import Rows
from tests.apps.triggers.polling.stores import InMemory
from tests.support.limits import lower
from zapcore.outcomes import Fail, Interrupted, Throttled


def newest_first(start, stop):
    return list(range(stop - 1, start - 1, -1))


def throttle():
    raise Interrupted(Throttled("Wait.", until=0))


def catch_up(zap):
    while zap.poll().unfinished:
        pass
    return zap.fired()


def fetches_of(rows, action):
    rows.fetches = 0
    action()
    return rows.fetches


def test_deleting_page_one_uncovers_nothing():
    rows = Rows(newest_first(0, 40))
    zap = InMemory(rows)
    del rows.ids[:20]
    assert catch_up(zap) == []


def test_a_few_new_items_cost_one_call():
    rows = Rows(newest_first(0, 400), size=10)
    zap = InMemory(rows)
    rows.ids[:0] = [401, 400]
    assert fetches_of(rows, zap.poll) == 1
    assert zap.fired() == [400, 401]


def test_an_edited_item_at_the_end_of_a_page_does_not_hide_a_new_one():
    rows = Rows(newest_first(0, 8))
    zap = InMemory(rows)
    rows.ids = [11, 10, 9, 7, 8, *newest_first(0, 7)]
    assert catch_up(zap) == [8, 9, 10, 11]


def test_a_bulk_edit_does_not_hide_a_new_item():
    rows = Rows(newest_first(0, 100), size=10)
    zap = InMemory(rows)
    rows.ids = [*rows.ids[50:85], 100, *rows.ids[:50], *rows.ids[85:]]
    assert catch_up(zap) == [100]


@pytest.mark.parametrize("share", [("ZAPCORE_MAX_POLL_PAGES", 3), ("ZAPCORE_MAX_POLL_SECONDS", -1)])
def test_a_long_walk_fires_nothing_until_it_ends_and_then_oldest_first(monkeypatch, share):
    lower(monkeypatch, *share)
    rows = Rows(newest_first(0, 8))
    zap = InMemory(rows)
    rows.ids = newest_first(0, 50)
    assert zap.poll().unfinished
    assert zap.fired() == []
    assert catch_up(zap) == list(range(8, 50))


def test_a_throttle_keeps_the_pages_read_so_far():
    rows = Rows()
    zap = InMemory(rows)
    rows.ids = newest_first(0, 20)
    rows.before_fetch = [int, int, int, throttle]
    assert isinstance(zap.poll().setback, Throttled)
    assert fetches_of(rows, zap.poll) == 3
    assert zap.fired() == list(range(20))


def test_a_limit_of_one_call_a_poll_still_primes_and_walks():
    rows = Rows(newest_first(0, 20))
    rows.before_fetch = [int, throttle]
    zap = InMemory(rows)
    rows.ids = newest_first(0, 32)
    for _ in range(8):
        rows.before_fetch = [int, throttle]
        zap.poll()
    assert zap.fired() == list(range(20, 32))


def test_an_item_that_a_deletion_slips_between_two_pages_fires_in_the_next_poll():
    rows = Rows(newest_first(0, 8))
    zap = InMemory(rows)
    rows.ids = newest_first(0, 24)
    rows.before_fetch = [int, int, lambda: rows.ids.remove(17)]
    zap.poll()
    assert 15 not in zap.fired()
    zap.poll()
    assert sorted(zap.fired()) == list(range(8, 24))
    zap.poll()
    assert fetches_of(rows, zap.poll) == 1


def test_an_old_item_that_slips_between_two_pages_of_priming_never_fires():
    rows = Rows(newest_first(0, 12))
    rows.before_fetch = [int, lambda: rows.ids.pop(0)]
    zap = InMemory(rows)
    del rows.ids[:2]
    assert catch_up(zap) == []


def test_an_oldest_first_list_fires_for_a_new_page():
    rows = Rows(range(4), order="oldest_first")
    zap = InMemory(rows)
    zap.poll()
    rows.ids += [4, 5]
    assert catch_up(zap) == [4, 5]


class TestPrimingCutShort:
    @pytest.fixture
    def rows(self, monkeypatch):
        lower(monkeypatch, "ZAPCORE_MAX_PRIMED_IDS", 12)
        return Rows(newest_first(0, 40))

    def test_what_lies_below_the_oldest_survivor_is_old(self, rows):
        zap = InMemory(rows)
        rows.ids = [41, 40, 30, *newest_first(0, 28)]
        assert catch_up(zap) == [40, 41]
        assert not zap.held
        del rows.ids[:10]
        assert catch_up(zap) == [40, 41]

    def test_with_no_survivor_the_items_are_held(self, rows):
        zap = InMemory(rows)
        rows.ids = [40, *newest_first(0, 5)]
        assert catch_up(zap) == [0, 1, 2, 3, 4, 40]
        assert zap.held

    def test_a_list_that_ends_with_its_new_items_is_refused(self):
        clock = iter([0, 1000]).__next__
        with pytest.raises(Interrupted, match="ZAPCORE_MAX_PRIMING_SECONDS"):
            reading.prime(Rows(range(40), order="oldest_first").feed(), clock)


@pytest.mark.parametrize(
    ("following", "words"),
    [(lambda page: page + 1, "same page again"), (lambda page: page % 2 + 1, "had been read")],
)
def test_paging_that_goes_in_circles_fails(following, words):
    class Stuck(Rows):
        def fetch(self, caller, page, cursor, etag):
            return Page([{"id": each} for each in self.ids], list(self.ids), following(page or 2))

    with pytest.raises(Interrupted, match=words):
        InMemory(Stuck("ba"))


def test_a_source_that_repeats_its_last_page_ends():
    class Clamped(Rows):
        def fetch(self, caller, page, cursor, etag):
            ids = self.ids[2:] if page else self.ids[:2]
            return Page([{"id": each} for each in ids], list(ids), (page or 1) + 1)

    rows = Clamped("cba")
    zap = InMemory(rows)
    rows.ids = ["f", "e", "d"]
    assert catch_up(zap) == ["d", "e", "f"]


@pytest.mark.parametrize("limit", ["ZAPCORE_MAX_SEEN_IDS", "ZAPCORE_MAX_STAGED_BYTES"])
def test_a_walk_past_a_limit_fails_and_names_it(monkeypatch, limit):
    lower(monkeypatch, limit, 100)
    rows = Rows(size=20)
    zap = InMemory(rows)
    rows.ids = newest_first(0, 200)
    setback = zap.poll().setback
    assert isinstance(setback, Fail)
    assert limit in setback.message


class TestEviction:
    def test_a_short_feed_keeps_a_thousand_spare_ids_and_no_more(self):
        rows = Rows(size=100)
        zap = InMemory(rows)
        for start in range(0, 3000, 100):
            rows.ids = newest_first(start, start + 100)
            zap.poll()
        kept = SeenSet.unpack(zap.packed).hashes
        assert kept == [hash_of(str(each)) for each in newest_first(1900, 3000)]

    def test_a_list_that_is_nearly_empty_for_a_while_does_not_fire_again(self):
        rows = Rows(newest_first(0, 60_000), size=100_000)
        zap = InMemory(rows)
        everything, rows.ids = rows.ids, [60_000]
        zap.poll()
        rows.ids += everything
        assert catch_up(zap) == [60_000]

    def test_past_the_cap_the_oldest_go_and_the_set_knows_it(self, monkeypatch):
        monkeypatch.setattr(seen, "SEEN_IDS", 3)
        a, b, c, d = map(hash_of, "abcd")
        after = SeenSet([c, b, a], listed=3).after([d, c], whole=False)
        assert (after.hashes, after.partial) == ([d, c, b], True)

    def test_a_thousand_ids_take_under_nine_kilobytes(self):
        ids = SeenSet([hash_of(str(each)) for each in range(1000)], listed=1000)
        assert len(ids.pack()) < 9000
        assert SeenSet.unpack(ids.pack()) == ids
