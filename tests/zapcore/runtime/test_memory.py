import random

import gevent

from zapcore.runtime.limits import MB
from zapcore.runtime.memory import FREE_BYTES, MemoryBudget, Reservation


def test_one_account_leaves_memory_for_the_others():
    budget = MemoryBudget(8 * MB)
    claims = [Reservation(budget, account) for account in [1] * 8 + [2]]
    takers = [gevent.spawn(claim.wait_for, MB) for claim in claims]
    gevent.idle()
    assert [taker.ready() for taker in takers] == [True] * 4 + [False] * 4 + [True]
    for claim in (claims[0], claims[8]):
        claim.release()
    takers[4].get(timeout=10)
    gevent.killall(takers)
    assert budget.held == {1: 4 * MB}


def test_small_things_are_free_and_a_huge_one_goes_alone():
    budget = MemoryBudget(MB)
    assert Reservation(budget, 1).grow_to(50 * MB)
    assert Reservation(budget, 1).grow_to(FREE_BYTES)
    assert not Reservation(budget, 2).grow_to(FREE_BYTES + 1)


def test_the_total_is_passed_by_one_claim_at_most_and_everything_comes_back():
    rng, budget = random.Random(1), MemoryBudget(20 * MB)
    claims = [Reservation(budget, rng.randrange(10)) for _ in range(50)]
    for _ in range(2000):
        claim, size = rng.choice(claims), rng.randrange(4 * MB)
        rng.choice([claim.grow_to, claim.grow_to, claim.shrink_to])(size)
        assert sum(each.size for each in claims) == budget.held.total() < 24 * MB
    for claim in claims:
        claim.release()
    assert (budget.free, len(budget.held)) == (20 * MB, 0)
