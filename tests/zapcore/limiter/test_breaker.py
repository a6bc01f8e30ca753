import pytest

from zapcore.limiter import Breaker
from zapcore.limiter.breaker import PATIENCE
from zapcore.net.http import parse_address
from zapcore.outcomes import Retry, Throttled


def at(path):
    return parse_address(f"https://app.example{path}")


def fail(breaker, *paths, now=0):
    for path in paths:
        breaker.failed("mine", at(path), now)


def objection(breaker, path, now, key="mine", call_id="call"):
    return breaker.objection(key, at(path), call_id=call_id, now=now)


@pytest.fixture
def breaker():
    return Breaker()


def test_it_opens_on_the_fifth_failure_in_a_row(breaker):
    fail(breaker, *["/a"] * 4)
    breaker.succeeded("mine", at("/a"))
    fail(breaker, *["/a"] * 4)
    assert objection(breaker, "/a", 0) is None
    fail(breaker, "/a")
    assert 1 <= objection(breaker, "/a", 0).until <= 1.25


def test_a_failing_route_blocks_no_other_route_or_account(breaker):
    fail(breaker, *[f"/items/{number}?x=1" for number in range(20)])
    assert objection(breaker, "/items/99", 0)
    assert objection(breaker, "/orders", 0) is None
    assert objection(breaker, "/items/99", 0, key="theirs") is None


def test_many_failing_routes_open_the_whole_origin(breaker):
    fail(breaker, "/a", "/b", "/c", "/d", "/e")
    assert objection(breaker, "/f", 0)


def test_one_probe_goes_after_each_cooldown_and_a_success_closes_it(breaker):
    fail(breaker, *["/a"] * 5)
    for now, cooldown in [(1, 2), (3, 4), (7, 8), (15, 16), (31, 30), (61, 30)]:
        assert objection(breaker, "/a", now) is None
        breaker.admit("mine", at("/a"), now)
        assert objection(breaker, "/a", now, call_id="").until == now + 1
        fail(breaker, "/a", now=now)
        assert objection(breaker, "/a", now + cooldown - 0.01, call_id="")
    breaker.succeeded("mine", at("/a"))
    assert breaker.troubled == {}


def test_a_call_that_never_gets_to_probe_spends_a_try_in_the_end(breaker):
    fail(breaker, *["/a"] * 5)
    assert isinstance(objection(breaker, "/a", 0), Throttled)
    breaker.admit("mine", at("/a"), PATIENCE - 1)
    assert isinstance(objection(breaker, "/a", PATIENCE), Retry)
    assert isinstance(objection(breaker, "/a", PATIENCE), Throttled)
