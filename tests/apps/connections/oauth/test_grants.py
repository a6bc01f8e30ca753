from urllib.parse import parse_qsl, urlsplit
from uuid import uuid4

import pytest
from django.test import Client

from apps.connections.outbound import credentials
from tests.apps.connections.provider import CLIENT
from tests.support.api_client import ApiClient
from tests.support.mock_api import Answer

TOKENS = {"access_token": "an-access-token", "refresh_token": "a-refresh-token"}


@pytest.fixture(autouse=True)
def vendors(mock_api, monkeypatch):
    monkeypatch.setattr(credentials, "FRESH_SECONDS", 0)
    for app in ("GMAIL", "GOOGLE_SHEETS", "SLACK"):
        for name, value in {"origin": mock_api.url, **CLIENT}.items():
            monkeypatch.setenv(f"ZAPCORE_APP_{app}_{name.upper()}", value)
    mock_api.on("POST", "/token", TOKENS | {"scope": "all"})
    mock_api.on("GET", "/gmail/v1/users/me/profile", {"emailAddress": "ada@example.com"})
    mock_api.on("GET", "/drive/v3/about", {"user": {"emailAddress": "Ada@example.com"}})
    mock_api.on("POST", "/revoke", {})
    installed = {"access_token": "xoxb-1", "team": {"id": "T1"}, "bot_user_id": "U1"}
    mock_api.on("POST", "/api/oauth.v2.access", installed)
    mock_api.on("POST", "/api/auth.test", {"ok": True, "team_id": "T1"})
    mock_api.on("POST", "/api/auth.revoke", {"ok": True})


def connect(api, app, **fields):
    """Returns what disconnects it."""
    body = {"app": app, "name": uuid4().hex[:8], "fields": {"auth": "oauth2", **fields}}
    made = api.post("/connections", body)
    if made["status"] == "pending":
        asked = dict(parse_qsl(urlsplit(made["authorize_url"]).query))
        answer = {"code": "c", "state": asked["state"]}
        signed = {"Authorization": f"Bearer {api.token}"}
        assert "is connected" in Client().get(asked["redirect_uri"], answer, headers=signed).text
    return lambda: api.call("DELETE", f"/connections/{made['connection_id']}", status=204)


def revoked(mock_api):
    return [call.form["token"] for call in mock_api.calls if call.path.endswith("revoke")]


@pytest.mark.parametrize(
    ("one", "other", "token"),
    [("gmail", "google_sheets", "a-refresh-token"), ("slack", "slack", "xoxb-1")],
)
def test_a_shared_grant_is_revoked_with_its_last_connection(api, mock_api, one, other, token):
    first, last = connect(api, one), connect(ApiClient(), other)
    first()
    assert revoked(mock_api) == []
    last()
    assert revoked(mock_api) == [token]


def test_a_grant_that_something_else_may_hold_is_not_revoked(api, mock_api):
    connect(api, "slack", access_token="xoxb-pasted")()
    connect(api, "gmail", **CLIENT)()
    mock_api.on("GET", "/drive/v3/about", Answer(403))  # so whose it is stays unknown
    connect(api, "google_sheets")
    connect(api, "gmail")()
    assert revoked(mock_api) == []
