"""Calls to a provider's token endpoint (RFC 6749), and what their replies mean."""

import base64
import math
import time
from dataclasses import dataclass, field, replace
from typing import Any, Self
from urllib.parse import quote_plus, urlencode

import certifi

from apps.connections.entry import secret_names
from apps.connections.models import Connection
from apps.connections.oauth import token_road
from apps.connections.oauth.token_road import ProviderDown
from apps.connections.vault.keyring import TOKENS, Keyring, storable_values
from apps.integrations.access import kept_values, oauth_of
from apps.integrations.manifest import OAuth2
from apps.integrations.registry import get_app
from zapcore.errors import Refusal
from zapcore.formats import jsonio
from zapcore.formats.origins import origin_of
from zapcore.net.http import Reply, Request

RENEW_EARLY_SECONDS = 60

# RFC 6749, section 5.2. Asking again mends none of them. Gitea answers a used or revoked refresh
# token with `unauthorized_client`.
_FINAL_ERRORS = frozenset(
    {
        "access_denied",
        "invalid_client",
        "invalid_grant",
        "invalid_request",
        "invalid_scope",
        "unauthorized_client",
        "unsupported_grant_type",
    }
)


class GrantRefused(Exception):
    """The provider has said no, and only the connection's owner can change that."""


@dataclass(frozen=True, slots=True, repr=False)
class Grant:
    access_token: str
    refresh_token: str | None
    lifetime: float | None
    asked_at: float
    kept: dict[str, Any]
    kept_secrets: dict[str, str] = field(default_factory=dict)
    refresh_lifetime: float | None = None

    def stored_in(self, keyring: Keyring) -> Keyring:
        """The keyring with these tokens. The old refresh token stays if no new one came."""
        secrets = keyring.secrets | self.kept_secrets | {"access_token": self.access_token}
        if self.refresh_token:
            secrets["refresh_token"] = self.refresh_token
        renewed = Keyring(secrets, former=keyring.replaced_in(secrets))
        renewed.refresh_lifetime = self.refresh_lifetime
        if self.lifetime:
            renewed.expires_at = self.asked_at + self.lifetime
            renewed.renew_at = renewed.expires_at - min(RENEW_EARLY_SECONDS, self.lifetime / 4)
        return renewed


@dataclass(frozen=True, slots=True, repr=False)
class TokenEndpoint:
    oauth: OAuth2  # rendered for one connection
    account_id: int
    ca_cert: str | None
    secret: set[str]  # the names of the connection's secret fields
    attended: bool  # a person is waiting for the answer

    @classmethod
    def of(cls, connection: Connection, values: dict[str, Any], *, attended: bool = True) -> Self:
        app = get_app(connection.app)
        oauth = oauth_of(app, values)
        assert oauth is not None
        ca_cert = values.get("ca_cert")
        # A private API may leave signing in to a public provider, or to another private server.
        if ca_cert and origin_of(oauth.token_url) != origin_of(values.get("base_url", "")):
            ca_cert = f"{ca_cert}\n{certifi.contents()}"
        return cls(oauth, connection.account_id, ca_cert, secret_names(app, values), attended)

    def exchange(self, *, code: str, redirect_uri: str, verifier: str) -> Grant:
        form = {"grant_type": "authorization_code", "code": code, "redirect_uri": redirect_uri}
        if self.oauth.pkce:
            form["code_verifier"] = verifier
        return self._ask(self.oauth.token_url, self.oauth.token_params | form)

    def renew(self, refresh_token: str | None) -> Grant:
        """By the refresh token if there is one, and otherwise by the client's own credentials."""
        if refresh_token:
            form = {"grant_type": "refresh_token", "refresh_token": refresh_token}
            return self._ask(self.oauth.refresh_url, form)
        form = self.oauth.token_params | {"grant_type": "client_credentials"}
        if scope := scope_of(self.oauth):
            form["scope"] = scope
        # A refresh token could only expire, where the client's credentials go on working.
        return replace(self._ask(self.oauth.token_url, form), refresh_token=None)

    def _ask(self, url: str, form: dict[str, str]) -> Grant:
        asked_at = time.time()
        reply = token_road.send(
            self._request(url, form),
            account_id=self.account_id,
            ca_cert=self.ca_cert,
            attended=self.attended,
        )
        grant = read_grant(self.oauth, reply, asked_at)
        plain = {name: value for name, value in grant.kept.items() if name not in self.secret}
        secrets = {name: str(value) for name, value in grant.kept.items() if name in self.secret}
        return replace(grant, kept=plain, kept_secrets=secrets)

    def _request(self, url: str, form: dict[str, str]) -> Request:
        oauth = self.oauth
        headers = {"Accept": "application/json"}
        if oauth.client_auth == "basic":
            pair = f"{quote_plus(oauth.client_id)}:{quote_plus(oauth.client_secret)}"
            headers["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
        else:
            client = {"client_id": oauth.client_id, "client_secret": oauth.client_secret}
            form = form | {name: value for name, value in client.items() if value}
        if oauth.token_body == "json":
            headers["Content-Type"], body = "application/json", jsonio.dumps(form)
        else:
            headers["Content-Type"] = "application/x-www-form-urlencoded"
            body = urlencode(form).encode()
        return Request("POST", url, headers, body)


def scope_of(oauth: OAuth2) -> str:
    return oauth.scope_separator.join(filter(None, oauth.scopes))


def read_grant(oauth: OAuth2, reply: Reply, asked_at: float) -> Grant:
    """Judges by status first, so that an outage page is never taken for a revocation.

    Messages quote only error codes that we know: any other text may echo a secret.
    """
    if reply.status >= 500 or reply.status in (408, 429):
        raise ProviderDown(f"The token endpoint answered {reply.status}.")
    body = _object_in(reply)
    error = body.get("error")
    if isinstance(error, str) and (error in _FINAL_ERRORS or error in oauth.revoked_errors):
        raise GrantRefused(f"The provider refused to issue a token ({error}).")
    if reply.status == 401 or (reply.status == 400 and error and not _is_passing(error)):
        raise GrantRefused(f"The provider refused to issue a token (status {reply.status}).")
    token = kept_values({"token": oauth.token_path}, body).get("token")
    if not (
        reply.status < 300 and isinstance(token, dict) and _is_token(token.get("access_token"))
    ):
        raise ProviderDown(f"The token endpoint answered {reply.status}, with no access token.")
    refresh_token = token.get("refresh_token")
    return Grant(
        access_token=token["access_token"],
        refresh_token=refresh_token if _is_token(refresh_token) else None,
        lifetime=_seconds(token.get("expires_in")),
        # No standard names it. These are GitHub's and Google's name, and Keycloak's.
        refresh_lifetime=_seconds(
            token.get("refresh_token_expires_in") or token.get("refresh_expires_in")
        ),
        asked_at=asked_at,
        kept=storable_values(_harmless(kept_values(oauth.keep, body), token)),
    )


def _harmless(kept: dict[str, Any], token: dict[str, Any]) -> dict[str, Any]:
    """Most kept values are shown, so none may be a token or an object that could hold one."""
    secrets = [token[name] for name in TOKENS if _is_token(token.get(name))]
    return {
        name: value
        for name, value in kept.items()
        if not isinstance(value, dict | list) and not any(each in str(value) for each in secrets)
    }


def _object_in(reply: Reply) -> dict[str, Any]:
    try:
        body = jsonio.loads(reply.body)
    except Refusal:
        return {}
    return body if isinstance(body, dict) else {}


def _is_passing(error: object) -> bool:
    return error in ("server_error", "temporarily_unavailable", "slow_down")


def _is_token(value: object) -> bool:
    return isinstance(value, str) and value != "" and value.isprintable()


def _seconds(value: Any) -> float | None:
    """A lifetime that makes no sense is as good as none: the first 401 renews the token."""
    try:
        seconds = float(value)
    except TypeError, ValueError, OverflowError:
        return None
    return seconds if 0 < seconds < math.inf else None
