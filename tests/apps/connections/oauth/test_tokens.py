import base64
import json
import re
from urllib.parse import unquote_plus

import certifi
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.connections.models import Connection
from apps.connections.oauth.endpoint import TokenEndpoint
from apps.connections.oauth.tokens import GrantRefused, ProviderDown, read_grant
from apps.connections.vault.keyring import Keyring
from apps.integrations.manifest import OAuth2
from zapcore.net.http import Reply
from zapcore.net.tls import tls_context


def read(status, body, **oauth):
    raw = body if isinstance(body, bytes) else json.dumps(body).encode()
    return read_grant(OAuth2(token_url="", **oauth), Reply(status, {}, raw), asked_at=1000)


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (503, {"error": "invalid_grant"}),
        (429, {"error": "invalid_grant"}),
        (200, b"<html>Back soon</html>"),
        (400, b"<html>Bad gateway request</html>"),
        (403, b"Blocked by the firewall"),
        (404, b""),
        (302, b""),
        (400, {"error": "temporarily_unavailable"}),
        (200, {"ok": False, "error": "internal_error"}),
        (200, {"access_token": "two\nlines"}),
    ],
)
def test_an_outage_is_not_a_revocation(status, body):
    with pytest.raises(ProviderDown):
        read(status, body)


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (400, {"error": "invalid_grant"}),
        (400, {"error": "unauthorized_client"}),
        (403, {"error": "invalid_grant"}),
        (401, {"error": "invalid_client"}),
        (400, {"error": "the-secret is not known"}),
        (200, {"ok": False, "error": "invalid_refresh_token"}),
    ],
)
def test_a_refusal_is_final_and_echoes_nothing(status, body):
    with pytest.raises(GrantRefused) as refusal:
        read(status, body, revoked_errors=["invalid_refresh_token"])
    assert "the-secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("expires_in", "renew_at"),
    [(3600, 4540), ("3600.0", 4540), (8, 1006), (0, None), ("soon", None), (None, None)],
)
def test_renewal_is_due_shortly_before_expiry(expires_in, renew_at):
    grant = read(200, {"access_token": "a", "expires_in": expires_in, "error": None})
    assert grant.stored_in(Keyring()).renew_at == renew_at


@pytest.mark.parametrize("absent", [{}, {"refresh_token": None}, {"refresh_token": ""}])
def test_the_old_refresh_token_stays_if_none_comes_back(absent):
    old = Keyring({"access_token": "a1", "refresh_token": "r1"})
    new = read(200, {"access_token": "a2"} | absent).stored_in(old)
    assert (new.secrets, new.former) == ({"access_token": "a2", "refresh_token": "r1"}, ["a1"])


def test_a_nested_token_and_kept_values_are_found():
    body = {"authed_user": {"access_token": "a"}, "team": {"id": "T\0"}}
    grant = read(200, body, token_path="authed_user", keep={"team_id": "team.id", "no": "nothing"})
    assert (grant.access_token, grant.kept) == ("a", {"team_id": "T\ufffd"})


_VALUES = st.none() | st.integers() | st.text(max_size=5) | st.lists(st.none(), max_size=1)
_NAMES = st.sampled_from(["access_token", "refresh_token", "expires_in", "error"])


@given(st.sampled_from([200, 400, 401, 403, 500]), _VALUES | st.dictionaries(_NAMES, _VALUES))
def test_any_reply_is_a_grant_a_refusal_or_an_outage(status, body):
    try:
        grant = read(status, body)
    except GrantRefused, ProviderDown:
        return
    assert (status, grant.access_token) == (200, body["access_token"])


def test_a_client_can_sign_in_with_basic_and_send_json(mock_api):
    url = mock_api.on("POST", "/token", {"access_token": "a"})
    client = {"client_id": "id:1", "client_secret": "s+é", "client_auth": "basic"}
    oauth = OAuth2(token_url=url, refresh_url=url, token_body="json", **client)
    TokenEndpoint(oauth, account_id=1, ca_cert=None, secret=set(), attended=True).renew("r1")
    [call] = mock_api.calls
    pair = base64.b64decode(call.headers["Authorization"].removeprefix("Basic ")).decode()
    assert [unquote_plus(part) for part in pair.split(":")] == ["id:1", "s+é"]
    assert call.json == {"grant_type": "refresh_token", "refresh_token": "r1"}


@pytest.mark.parametrize(("host", "public_too"), [("crm.example", False), ("id.example", True)])
def test_a_private_authority_does_not_shut_out_a_public_provider(host, public_too):
    private = re.search("-----BEGIN.*?END CERTIFICATE-----", certifi.contents(), re.DOTALL)[0]
    values = {"auth": "oauth2", "client_id": "id", "ca_cert": private}
    values |= {"base_url": "https://crm.example", "token_url": f"https://{host}/token"}
    endpoint = TokenEndpoint.of(Connection(app="http", account_id=1), values)
    context = tls_context(endpoint.ca_cert)
    assert (context.cert_store_stats()["x509"] > 1) == public_too
