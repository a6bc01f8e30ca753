from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from uuid import UUID

import pytest
from redis import RedisError

from tests.support.waiting import eventually
from zapcore import fairqueue
from zapcore.fairqueue import Queued, heavy


@pytest.fixture(autouse=True)
def filled(redis):
    assert fairqueue.fill(lambda: None)


def push(account, numbers, weight=1, concurrency=10_000):
    runs = [(number, UUID(int=account << 64 | number)) for number in numbers]
    fairqueue.push([Queued(account, weight, concurrency, runs)])


def claim(count, worker="w", running=None, most=10_000):
    ids = fairqueue.claim(worker, count, running or {}, most).run_ids
    return [divmod(int(id_, 16), 1 << 64) for id_ in ids]


def accounts(claimed):
    return Counter(account for account, _ in claimed)


def test_one_push_takes_many_accounts():
    runs = {id_: [(n, UUID(int=id_ << 64 | n)) for n in range(id_)] for id_ in (1, 2, 3)}
    fairqueue.push(Queued(id_, 1, 2, its_runs) for id_, its_runs in runs.items())
    assert sorted(claim(10)) == [(1, 0), (2, 0), (2, 1), (3, 0), (3, 1)]


def test_an_account_is_served_oldest_first_and_a_repeated_push_adds_nothing():
    push(1, [5, 3])
    push(1, [4, 3])
    assert claim(10) == [(1, 3), (1, 4), (1, 5)]
    assert not fairqueue.claim("w", 10, {}, 10).more


@pytest.mark.parametrize("size", [1, 7, 70])
def test_accounts_share_by_weight_whatever_the_size_of_a_claim(size):
    for account, weight in [(1, 1), (2, 2), (3, 4)]:
        push(account, range(1000), weight)
    served = accounts([run for _ in range(700 // size) for run in claim(size)])
    assert served == pytest.approx({1: 100, 2: 200, 3: 400}, abs=1)


def test_a_newcomer_goes_next_but_has_saved_nothing_up():
    push(1, range(2000))
    claim(1000)
    push(2, range(500))
    assert claim(1) == [(2, 0)]
    assert accounts(claim(100)) == {1: 50, 2: 50}


def test_the_cap_counts_every_worker_and_does_not_block_others():
    push(1, range(100), concurrency=5)
    assert len(claim(3, "a")) == 3
    push(2, range(10))
    assert accounts(claim(50, "b")) == {1: 2, 2: 10}
    assert claim(50, "b") == []
    assert len(claim(50, "a", running={1: 1})) == 2


def test_a_dead_workers_runs_stop_counting():
    push(1, range(100), concurrency=5)
    claim(5, "dead")
    fairqueue.leave("dead")
    assert len(claim(50, "alive")) == 5


def test_one_account_gets_only_its_part_of_a_worker():
    push(1, range(100))
    assert len(claim(50, "a", most=8)) == 8
    assert claim(50, "a", most=8) == []
    assert len(claim(50, "b", most=8)) == 8


def test_many_capped_accounts_do_not_hide_one_with_room():
    for account in range(1, 30):
        push(account, range(3), concurrency=1)
    claim(100)
    push(99, range(3))
    claim(3)
    push(99, [7])
    assert claim(2) == [(99, 7)]


def test_nothing_is_served_after_a_flush_until_older_runs_are_back(redis):
    redis.flushall()
    push(1, [9])
    assert fairqueue.claim("w", 10, {}, 10).needs_filling
    fairqueue.fill(lambda: push(1, [1, 9]))
    assert claim(10) == [(1, 1), (1, 9)]


def test_a_filler_that_dies_holds_up_the_others_briefly_and_a_filling_lasts(redis):
    redis.flushall()
    held_for = []
    fairqueue.fill(lambda: held_for.append(redis.ttl("queue:filling")))
    assert 0 < held_for[0] <= 5
    assert redis.ttl("queue:filled") == -1


def test_a_flush_during_the_refill_is_noticed(redis):
    redis.flushall()
    with pytest.raises(RedisError):
        fairqueue.fill(redis.flushall)
    assert fairqueue.claim("w", 10, {}, 10).needs_filling


def test_an_account_that_keeps_emptying_its_queue_gets_only_its_share():
    push(2, range(100))
    served = Counter()
    for _ in range(100):
        push(1, [served[1]])  # its next run comes only when its last has been taken
        served += accounts(claim(1))
    assert served == {1: 50, 2: 50}


def test_an_accounts_place_is_forgotten_once_the_round_has_passed_it(redis):
    push(1, [0])
    push(2, range(10))
    claim(2)
    assert redis.zcard("queue:emptied") == 1
    claim(2)
    assert redis.zcard("queue:emptied") == 0
    claim(10)
    assert not redis.exists("queue:emptied")


def test_a_worker_that_leaves_runs_behind_wakes_another(redis):
    push(1, range(10))
    assert len(fairqueue.claim("w", 3, {}, 10, wait=1).run_ids) == 3
    assert redis.llen("queue:bell") == 1
    claim(7)
    assert redis.llen("queue:bell") == 0


def test_the_heavy_lane_counts_against_an_accounts_cap():
    push(1, range(10), concurrency=5)
    heavy.push(1, "runs", [(0, "a"), (1, "b"), (2, "c")])
    assert heavy.claim(1, "p", running=0, runs=2, jobs=0).run_ids == ["a", "b"]
    assert len(fairqueue.claim("w", 10, {}, 10).run_ids) == 2
    heavy.claim(1, "p", running=1, runs=0, jobs=0)
    assert len(fairqueue.claim("w", 10, {}, 10).run_ids) == 1


def test_an_account_gets_one_nudge_and_one_heavy_process_at_a_time():
    assert [heavy.push(1, "jobs", [(0, "a")]) for _ in range(2)] == [True, False]
    assert heavy.claim(1, "p", running=0, runs=1, jobs=1).jobs == [b"a"]
    assert not heavy.push(1, "jobs", [(0, "b")])
    assert heavy.claim(1, "q", running=0, runs=1, jobs=1) == (False, True, [], [])
    heavy.end_turn(1, "q")
    assert not heavy.push(1, "runs", [])
    heavy.end_turn(1, "p")
    assert heavy.push(1, "runs", [])


def test_an_endless_line_of_newcomers_is_served_in_order_and_starves_nobody():
    push(1, range(3), weight=10)
    newcomers, served = range(5000, 2000, -1), []
    for start in range(0, len(newcomers), 100):
        fairqueue.push(Queued(n, 1, 1, [(0, UUID(int=n << 64))]) for n in newcomers[start:][:100])
        served += [account for account, _ in claim(90)]
    assert served.count(1) == 3
    assert [each for each in served if each != 1] == list(newcomers[: len(served) - 3])


def test_a_claim_that_waits_takes_what_is_pushed_meanwhile(redis):
    redis.script_flush()
    for number in range(2):  # the first finds that Redis lacks the script
        with ThreadPoolExecutor(1) as pool:
            claimed = pool.submit(fairqueue.claim, "w", 3, {}, 10, wait=1.5)
            eventually(lambda: redis.info("clients")["blocked_clients"])
            push(1, [number])
        assert len(claimed.result().run_ids) == 1
