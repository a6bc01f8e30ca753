import logging
from dataclasses import replace
from urllib.parse import parse_qsl

import pytest

from apps.connections.oauth.endpoint import TokenEndpoint
from apps.connections.oauth.tokens import GrantRefused, ProviderDown
from apps.connections.outbound.credentials import load_credentials, renew_credentials
from apps.connections.services import create_connection
from apps.integrations.manifest import OAuth2
from tests.support.mock_api import Answer

pytestmark = pytest.mark.usefixtures("redis")

EXCHANGE = {"code": "c 1", "redirect_uri": "http://zap.example/back", "verifier": "v"}
SENT_CODE = {"code": "c 1", "redirect_uri": "http://zap.example/back", "code_verifier": "v"}
GRANTS = {
    "authorization_code": (lambda at: at.exchange(**EXCHANGE), SENT_CODE | {"aud": "é&"}),
    "refresh_token": (lambda at: at.renew("r 1"), {"refresh_token": "r 1"}),
    "client_credentials": (lambda at: at.renew(None), {"scope": "a,b", "aud": "é&"}),
}


@pytest.fixture
def endpoint(mock_api):
    def make(*answers, **more):
        url = mock_api.on("POST", "/token", *answers)
        settings = {"client_id": "me", "client_secret": "s3cret", "token_params": {"aud": "é&"}}
        settings |= {"scopes": ["a", "b"], "scope_separator": ","} | more
        return TokenEndpoint(
            OAuth2(token_url=url, refresh_url=url, **settings), 1, None, set(), True
        )

    return make


@pytest.mark.parametrize("client_auth", ["body", "basic"])
@pytest.mark.parametrize("grant_type", GRANTS)
def test_each_grant_sends_its_own_fields_and_logs_nothing(
    endpoint, mock_api, caplog, grant_type, client_auth
):
    caplog.set_level(logging.DEBUG)
    ask, fields = GRANTS[grant_type]
    reply = {"access_token": "t0ken", "scope": "other", "expires_in": "60.0", "error": None}
    assert ask(endpoint(reply, client_auth=client_auth)).access_token == "t0ken"
    [call] = mock_api.calls
    client = {"client_id": "me", "client_secret": "s3cret"} if client_auth == "body" else {}
    sent = parse_qsl(call.body.decode(), keep_blank_values=True)
    assert sorted(sent) == sorted(({"grant_type": grant_type} | fields | client).items())
    assert call.headers.get("Authorization") == (None if client else "Basic bWU6czNjcmV0")
    assert "s3cret" not in caplog.text and "t0ken" not in caplog.text


@pytest.mark.parametrize(
    ("answer", "failure", "calls"),
    [
        (Answer(400, {"error": "invalid_grant"}), GrantRefused, 1),
        (Answer(400, body=b"<html>Back soon</html>"), ProviderDown, 1),
        (Answer(503), ProviderDown, 1),
        (Answer(307, headers={"Location": "/token"}), ProviderDown, 1),
        (Answer(401, {"error": "invalid_client"}), GrantRefused, 2),
    ],
)
def test_a_grant_is_sent_again_only_if_the_client_was_not_known(
    endpoint, mock_api, answer, failure, calls
):
    with pytest.raises(failure):
        endpoint(answer, client_auth="either").exchange(**EXCHANGE)
    assert len(mock_api.calls) == calls


def test_a_provider_that_goes_back_to_the_body_is_followed(endpoint):
    either = endpoint(Answer(401), {"access_token": "a"}, client_auth="either")
    assert replace(either, last_client_auth="basic").renew("r").kept == {"client_auth": "body"}


@pytest.mark.parametrize("is_imported", [False, True])
@pytest.mark.parametrize("takes_basic", [False, True])
def test_an_http_connection_finds_and_remembers_the_way(actor, provider, takes_basic, is_imported):
    provider.takes_basic = takes_basic
    fields = provider.imported() if is_imported else provider.fields()
    crm = create_connection(actor=actor, app="http", name="crm", fields=fields).connection
    credentials = load_credentials(account_id=crm.account_id, app="http", connection_id=crm.id)
    for _ in range(2):
        credentials = renew_credentials(credentials, reason="")
    assert credentials.values["access_token"] == provider.access_token
    assert len(provider.api.calls_to("/token")) == provider.issued - 1 + takes_basic


def test_a_huge_reply_is_not_parsed(endpoint):
    with pytest.raises(ProviderDown, match="over 262,144 bytes"):
        endpoint({"access_token": "t0ken", "more": "x" * 300_000}).renew("r")
