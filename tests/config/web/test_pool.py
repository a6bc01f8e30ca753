from collections import Counter

from config.web.pool import PROCESSES, Process, choose


def serving(*owners, size=0, used_at=0):
    return Process(None, Counter(owners), size, used_at)


def test_an_owner_keeps_to_one_process_however_many_are_idle():
    own = serving("a", "a")
    assert choose([serving(), own, serving("b")], "a") is own


def test_another_owner_gets_the_idle_process_that_was_last_used_or_a_new_one():
    busy, warm = serving("a"), serving(used_at=2)
    assert choose([busy, serving(used_at=1), warm], "b") is warm
    assert choose([busy], "b") is None


def test_past_the_limit_an_owner_shares_with_the_smallest_bodies():
    waiting = serving("slow call", "slow call")
    parsing = [serving(n, size=9_000_000) for n in range(PROCESSES - 1)]
    assert choose([*parsing, waiting], "b") is waiting
