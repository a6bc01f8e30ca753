from unittest.mock import Mock

import gevent
import psycopg
import pytest
from gevent.event import Event

from zapcore.ids import new_id
from zapcore.runtime.batching import LARGE_BYTES, Batcher


def submit_all(batcher, items, size=0):
    def outcome(item):
        try:
            return batcher.submit(item, size)
        except Exception as error:
            return type(error)

    return [job.get() for job in [gevent.spawn(outcome, item) for item in items]]


def recording(batches):
    def flush(items):
        batches.append(items)
        return [12 // item for item in items]

    return flush


def test_callers_share_a_flush_and_each_gets_its_own_result():
    batches = []
    assert submit_all(Batcher(recording(batches)), [1, 2, 3]) == [12, 6, 4]
    assert batches == [[1, 2, 3]]


def test_a_pause_gathers_the_next_batch_but_holds_up_no_backlog(monkeypatch):
    batches, over = [], Event()
    monkeypatch.setattr(gevent, "sleep", lambda _: over.wait())
    batcher = Batcher(recording(batches), max_items=2, pause=1)
    assert submit_all(batcher, [1, 2, 3]) == [12, 6, 4]
    batcher.post(4)
    gevent.idle()
    last = batcher.post(6)
    over.set()
    assert (last.get(), batches) == (2, [[1, 2], [3], [4, 6]])


def test_a_small_item_does_not_wait_for_a_large_one():
    def flush(items):
        return [small.get(timeout=10) + 1] if items == ["large"] else [1] * len(items)

    batcher = Batcher(flush)
    large, small = batcher.post("large", LARGE_BYTES), batcher.post("small")
    assert large.get() == 2


def test_a_batch_is_bounded_by_bytes():
    batches = []
    submit_all(Batcher(recording(batches), max_bytes=100), [1, 2, 3], size=60)
    assert batches == [[1, 2], [3]]


@pytest.mark.parametrize(
    ("isolate", "expected"),
    [((ZeroDivisionError,), [12, ZeroDivisionError, 4]), ((), [ZeroDivisionError] * 3)],
)
def test_a_bad_item_fails_alone_but_a_fault_of_the_server_fails_all(isolate, expected):
    assert submit_all(Batcher(recording([]), isolate=isolate), [1, 0, 3]) == expected


def test_a_bad_item_is_found_by_halves_by_default():
    batches = []
    outcomes = submit_all(Batcher(recording(batches)), [1] * 63 + [0])
    assert (outcomes, len(batches)) == ([12] * 63 + [ZeroDivisionError], 13)


def test_an_outage_is_met_only_once():
    flush = Mock(side_effect=psycopg.OperationalError)
    assert submit_all(Batcher(flush), [1, 2]) == [psycopg.OperationalError] * 2
    assert flush.call_count == 1


def test_ids_made_in_the_same_instant_still_ascend():
    ids = [new_id() for _ in range(5000)]
    assert ids == sorted(set(ids))
    assert {id_.version for id_ in ids} == {7}
