import time
from types import SimpleNamespace

import gevent
import pytest
from django.http import HttpRequest
from django_ratelimit import core
from redis import Redis

from apps.accounts import throttle
from apps.accounts.throttle import RateLimited, check_hook_rate, check_sign_in_rate
from tests.factories import AccountFactory
from tests.support.api_client import ApiClient
from tests.support.limits import lower
from tests.support.waiting import free_port

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Stands still, so that no window ends in the middle of a test."""
    clock = SimpleNamespace(now=time.time(), time=lambda: clock.now)
    monkeypatch.setattr(core, "time", clock)
    monkeypatch.setattr(throttle, "_uncounted_until", 0.0)
    return clock


def test_the_api_answers_429_until_retry_after(clock):
    api, other = ApiClient(account__plan__api_rate=2), ApiClient(account__plan__api_rate=2)
    api.get("/vars")
    api.get("/vars")
    refused = api.call("GET", "/vars", status=429)
    assert "2 API calls a minute" in refused.json()["detail"]
    other.get("/vars")
    clock.now += int(refused["Retry-After"]) - 1
    api.get("/vars", status=429)
    clock.now += 1
    api.get("/vars")


def test_a_plan_without_a_limit_costs_no_call(redis, django_assert_num_queries):
    account = AccountFactory()
    check_hook_rate(account.pk)
    with django_assert_num_queries(0):
        check_hook_rate(account.pk)
    assert redis.keys() == []


def test_requests_share_connections_to_redis(redis):
    account = AccountFactory(plan__hook_rate=21)
    check_hook_rate(account.pk)
    before = redis.info("stats")["total_connections_received"]
    for _ in range(20):
        gevent.spawn(check_hook_rate, account.pk).get()
    assert redis.info("stats")["total_connections_received"] - before < 5
    with pytest.raises(RateLimited, match="21 hooks a minute"):
        check_hook_rate(account.pk)


def test_sign_ins_are_counted_by_address(client):
    for _ in range(throttle.SIGN_INS):
        check_sign_in_rate(HttpRequest(), "ada@example.com")
    refused = client.post("/admin/login/", {"username": " \uff21da@example.com", "password": "x"})
    assert (refused.status_code, "Retry-After" in refused) == (429, True)
    assert "ZAPCORE_MAX_SIGN_INS" in refused.text
    assert client.get("/admin/login/").status_code == 200
    check_sign_in_rate(HttpRequest(), "bob@example.com")


def test_hooks_pass_while_redis_is_down(monkeypatch, caplog):
    down = Redis("127.0.0.1", free_port(), retry=None)
    monkeypatch.setattr("zapcore.runtime.redis.client", lambda: down)
    account = AccountFactory(plan__hook_rate=1)
    for _ in range(3):
        check_hook_rate(account.pk)
    assert caplog.text.count("not enforced while Redis is down") == 1


def test_only_the_start_of_an_endless_address_is_normalised(monkeypatch):
    lower(monkeypatch, "ZAPCORE_MAX_SIGN_INS", 1)
    check_sign_in_rate(HttpRequest(), "a" * 1000 + "b")
    with pytest.raises(RateLimited):
        check_sign_in_rate(HttpRequest(), "a" * 1000 + "c")
