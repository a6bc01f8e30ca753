"""Limits are counted as each vendor counts them, however many connections there are."""

import pytest

from apps.integrations.registry import get_app
from apps.integrations.runtime.exchange import Exchange
from tests.apps.integrations.callers import ScriptedCaller, answer


def draw_of(key, limit, connection):
    app = get_app(key)
    caller = ScriptedCaller(app, answer({}))
    caller.access = type("Anywhere", (), {"locate": str, "sign": staticmethod(lambda sent: sent)})
    Exchange(app, caller, {"connection": connection}).call({"url": "/", "costs": {limit: 1}})
    return next((draw.scope, draw.key) for draw in caller.draws[0] if draw.name == limit)


@pytest.mark.parametrize(
    ("key", "limit", "whose"),
    [
        ("shopify", "points", "store"),
        ("twilio", "calls", "account_sid"),
        ("stripe", "calls", "account_id"),
        ("gmail", "user", "google_user"),
        ("google_calendar", "user", "google_user"),
        ("google_sheets", "reads", "google_user"),
        ("github", "calls", "user_id"),
    ],
)
def test_connections_share_a_bucket_only_if_they_are_known_to_be_one_user(key, limit, whose):
    assert draw_of(key, limit, {whose: "x"}) == ("app", "x")
    assert draw_of(key, limit, {}) == ("connection", "")


def test_the_operators_google_project_is_shared_by_all():
    assert draw_of("google_sheets", "project_reads", {}) == ("app", "operator")
