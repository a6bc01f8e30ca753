import random

import pytest

from apps.integrations.partners.regression import Count, has_regressed


def counts(*pairs):
    return {account: Count(*pair) for account, pair in enumerate(pairs)}


@pytest.mark.parametrize(
    ("new", "old", "regressed"),
    [
        ([(4, 4)], [(100, 0)], False),
        ([(5, 5)], [], True),
        ([(50, 30)], [(100, 55)], False),
        ([(100_000, 3000)], [(100_000, 1000)], False),
        ([(100_000, 30_000)], [(100_000, 1000)], True),
        ([(9000, 9000), (20, 0)], [(100, 0), (100, 0)], False),
        ([(9000, 9000)], [(100, 0), (100, 0)], False),
        ([(6, 6), (6, 6)], [(100, 0), (100, 0)], True),
        ([(1, 1)] * 8, [(3, 0)] * 8, True),
        ([(90_000, 0), (30, 30), (30, 30)], [(90_000, 0), (30, 0), (30, 0)], True),
    ],
)
def test_only_a_clear_jump_that_is_not_one_accounts_counts(new, old, regressed):
    assert has_regressed(counts(*new), counts(*old)) is regressed


def test_equal_versions_are_seldom_told_apart_however_often_they_are_compared():
    dice, alarms = random.Random(3), 0
    for _ in range(100):
        rate, new, old = dice.uniform(0, 0.5), Count(0, 0), Count(0, 0)
        for _ in range(200):
            new, old = (Count(c.calls + 1, c.errors + (dice.random() < rate)) for c in (new, old))
            if has_regressed({1: new}, {1: old}):
                alarms += 1
                break
    assert alarms <= 2
