"""What a connection's values mean: where its calls may go, and how they are signed.

`values` are a connection's fields, kept values and tokens together. For a partner's app, they are
read by the version that the connection was entrusted to, whichever version makes the call.
"""

import re
from base64 import b64encode
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from msgspec.structs import asdict, replace

from apps.integrations import operator
from apps.integrations.basic_keys import key_fields, user_fields
from apps.integrations.inputs import check_inputs
from apps.integrations.manifest import App, Auth, ConnectionSpec, Field, OAuth2
from apps.integrations.partners.listings import governing as governing
from apps.integrations.partners.published import VERSION_FIELD
from apps.integrations.pieces.placeholders import (
    PLACE,
    Misplaced,
    Use,
    placeholder_for,
    uses_in,
    with_secrets,
)
from apps.integrations.pieces.tokens import opened
from apps.integrations.runtime.compiled import find, text_of
from apps.integrations.runtime.encoding import with_query
from zapcore.errors import Invalid, Problem
from zapcore.flow.transitions import merge
from zapcore.formats import jsonio
from zapcore.formats.origins import extend_url, is_absolute, origin_of, with_origin
from zapcore.formats.values import as_text
from zapcore.lanes import require_lane_for
from zapcore.mappings import MISSING
from zapcore.net.http import Request
from zapcore.net.http.signing import AwsKey, DigestLogin
from zapcore.outcomes import Fail, Interrupted
from zapcore.problems import no_such

Values = Mapping[str, Any]

_OAUTH_FIELDS = {
    "client_id": Field(label="Client ID", help="Only if the operator has registered no client."),
    "client_secret": Field(secret=True, label="Client secret"),
    "access_token": Field(secret=True, help="An existing token, in place of signing in."),
    "refresh_token": Field(secret=True),
}
_BEARER = {"Authorization": "Bearer {{connection.access_token}}"}
_ODD_CHARSET = re.compile(r'charset(?!="?(utf-8|us-ascii|iso-8859-1)"?\s*([;,]|$))', re.I)
_MAPPING = re.compile(r"\{\{.*?\}\}")
_FIXED_DOMAIN = re.compile(r"https?://([^/*]+|[^/]*(\.[a-z0-9-]+){2}(:[0-9]+)?)(/|$)", re.I)


@dataclass(frozen=True, slots=True, repr=False)
class Access:
    app: App
    base_url: str
    origin: str | None  # of the base URL
    hosts: tuple[str, ...]
    stand_in: str
    headers: dict[str, str]
    query: dict[str, str]
    public: dict[str, Any]  # the values that are not secret
    secrets: tuple[str, ...]
    json: dict[str, Any] | None = None  # members that are added to a JSON body
    signer: AwsKey | DigestLogin | None = None  # for a sign-in that differs with each request
    other_urls: dict[str, str] | None = None

    def locate(self, url: str) -> str:
        """The absolute URL to call. Refuses a host that the app has not declared."""
        if not is_absolute(url):
            if not self.base_url:
                raise Interrupted(Fail("The URL must start with https:// or http://."))
            other = self.other_urls and self.other_urls.get(url.partition("/")[0])
            url = (
                extend_url(other, url.partition("/")[2])
                if other
                else extend_url(self.base_url, url)
            )
        elif "*" not in self.hosts and not self._is_own(url):
            where = origin_of(url) or "that URL"
            raise Interrupted(
                Fail(f"{self.app.name} may not call {where}: it is not one of its hosts.")
            )
        return with_origin(url, self.stand_in) if self.stand_in else url

    def sign(self, request: Request) -> Request:
        """Adds the credentials, if the located request goes to one of the app's own origins."""
        if not (self.headers or self.query or self.json or self.signer):
            return request
        if not self._is_own(request.url):
            return request
        taken = [name.lower() for name in self.headers]
        headers = {
            name: text for name, text in request.headers.items() if name.lower() not in taken
        }
        url = with_query(request.url, self.query) if self.query else request.url
        signed = Request(request.method, url, headers | self.headers, request.body)
        if self.json and (body := _json_object_in(request)) is not None:
            signed.body = jsonio.dumps(merge(body, self.json))
            if not any(name.lower() == "content-type" for name in signed.headers):
                signed.headers["Content-Type"] = "application/json"
        elif not (self.headers or self.query or self.signer):
            if request.body:
                message = "The connection's key goes in a JSON object, and this body is not one."
                raise Interrupted(Fail(message))
            return request
        return signed

    @property
    def sent(self) -> tuple[tuple[str, str], ...]:
        """The headers and parameters that carry a credential, for redaction."""
        return (*self.headers.items(), *self.query.items())

    def allows_redirect(self, url: str) -> bool:
        """A partner's app is held to its hosts. Others may be sent on, without credentials."""
        return self.app.is_trusted or self._is_own(url)

    def _is_own(self, url: str) -> bool:
        if (origin := origin_of(url)) is None:
            return False
        if origin in (self.origin, self.stand_in):
            return True
        scheme, _, name = origin.partition("://")
        return scheme == "https" and any(
            name.endswith(host[1:]) if host.startswith("*.") else name == host != "*"
            for host in self.hosts
        )


def _json_object_in(request: Request) -> dict[str, Any] | None:
    if not request.body:
        return {} if request.method in ("POST", "PUT", "PATCH") else None
    types = (text for name, text in request.headers.items() if name.lower() == "content-type")
    if not isinstance(request.body, bytes) or "json" not in next(types, "").lower():
        return None
    require_lane_for(len(request.body))
    try:
        body = jsonio.loads(request.body)
    except Invalid:
        return None
    return body if isinstance(body, dict) else None


class _PartnerAccess(Access):
    def locate(self, url: str) -> str:
        try:
            return super().locate(url)
        except Interrupted as refusal:
            advice = f"If a newer version calls it, reconnect with that version as {VERSION_FIELD}."
            raise Interrupted(Fail(f"{refusal} {advice}")) from None

    def sign(self, request: Request) -> Request:
        refuse_partial_echoes(request.headers, "A partner's app")
        return super().sign(request)


@dataclass(frozen=True, slots=True, repr=False, kw_only=True)
class _PieceAccess(Access):
    """A piece signs in by itself, with placeholders. `public` has one for each secret."""

    origins: tuple[str, ...]
    by_placeholder: dict[str, str]

    @property
    def sent(self) -> tuple[tuple[str, str], ...]:
        """Only the piece knows, so each secret is taken for a token."""
        tokens = (("Authorization", f"Bearer {it}") for it in self.by_placeholder.values())
        return (*tokens, *self.headers.items())

    def locate(self, url: str) -> str:
        if url and not self._is_own(url):
            if (origin := origin_of(url)) is None:
                raise Interrupted(Fail(f"{self.app.name} asked for an address that is not a URL."))
            message = f"{self.app.name} may not call {origin}: it is not one of its hosts."
            raise Interrupted(Fail(message + self._advice(origin.removeprefix("https://"))))
        return (
            with_origin(url or self.base_url, self.stand_in)
            if self.stand_in
            else url or self.base_url
        )

    def sign(self, request: Request) -> Request:
        piece = self.app.piece
        assert piece
        refuse_partial_echoes(request.headers, "A piece")
        tokens = opened(uses_in(request), self.public)
        secrets = self.by_placeholder | {held: token.text for held, token in tokens.items()}
        granted = [Use(held, token.place) for held, token in tokens.items() if token.place]
        try:
            signed = with_secrets(request, secrets, piece.places, piece.allowed, granted)
        except Misplaced as misplaced:
            place = str(misplaced)
            message = (
                f"{self.app.name} put a secret where it could be read back, so it was not sent."
            )
            advice = self._advice(place) if PLACE.fullmatch(place) else ""
            raise Interrupted(Fail(message + advice)) from None
        return Access.sign(self, request) if signed is request else signed  # as for a code step

    def _is_own(self, url: str) -> bool:
        return origin_of(url) in self.origins or Access._is_own(self, url)

    def _advice(self, wanted: str) -> str:
        then = ", and then reconnect with the new version" if self.public else ""
        return f" To allow it, add `{wanted}` on the app's page or with `--allow`{then}."


def _for_piece(access: Access, values: Values, connection_id: object) -> Access:
    hidden = {name: placeholder_for(connection_id, name) for name in values.keys() - access.public}
    # A connection's field may hold a whole URL or a bare name.
    texts = [text_of(host, {"connection": access.public}) for host in access.app.hosts]
    urls = [text if is_absolute(text) else f"https://{text}" for text in texts if "*" not in text]
    origins = tuple(filter(None, map(origin_of, urls)))
    return _PieceAccess(
        app=access.app,
        base_url=next(iter(origins), ""),
        origin=next(iter(origins), None),
        hosts=tuple(host for host in access.app.hosts if host.startswith("*.")),
        stand_in=access.stand_in,
        headers=access.headers,
        query={},
        public=access.public | hidden,
        secrets=access.secrets,
        origins=origins,
        by_placeholder={
            placeholder: as_text(values[name])
            for name, placeholder in hidden.items()
            if name == "access_token" or name in auth_of(access.app, values).fields
        },
    )


def refuse_partial_echoes(headers: Mapping[str, str], sender: str) -> None:
    """An echo of a secret is found and removed only if it comes whole, and in UTF-8."""
    for name, text in headers.items():
        key = name.strip().lower()
        in_part = key.endswith("range") and "bytes=" in text.lower()
        recoded = key in ("accept", "content-type") and _ODD_CHARSET.search(text)
        if in_part or recoded or key == "accept-charset":
            raise Interrupted(Fail(f"{sender} may not send {name}: {text[:50]}."))


def access_for(app: App, values: Values | None, connection_id: object = None) -> Access:
    if values is None:
        return _open_access(app, operator.stand_in(app))
    app = governing(app, values)
    auth = auth_of(app, values)
    hidden = {name for name, field in fields_of(app, values).items() if field.secret}
    hidden |= key_fields(app, auth, values)
    context = {"connection": values, "app": operator.app_values(app)}
    secrets = [text for name in hidden if values.get(name) for text in secrets_in(values[name])]
    templates = auth.headers or (_BEARER if auth.oauth2 and not auth.query else {})
    headers = {text_of(name, context): text_of(text, context) for name, text in templates.items()}
    if auth.basic:
        secrets.append(basic_token(*(text_of(part, context) for part in auth.basic)))
        headers["Authorization"] = f"Basic {secrets[-1]}"
    query = {name: text_of(text, context) for name, text in auth.query.items()}
    if auth.custom:
        headers |= {name: as_text(each) for name, each in values.get("headers", {}).items()}
        query |= {name: as_text(each) for name, each in values.get("query", {}).items()}
    base_url = text_of(auth.base_url or app.base_url, context, "url")
    access = (Access if app.is_trusted else _PartnerAccess)(
        app=app,
        base_url=base_url,
        origin=origin_of(base_url),
        hosts=tuple(text_of(host, context).lower() for host in app.hosts),
        stand_in=operator.stand_in(app),
        headers=headers,
        query=query,
        public={name: value for name, value in values.items() if name not in hidden},
        secrets=(*secrets, *context["app"].values()),
        json=values.get("json") if auth.custom else None,
        signer=_signer(auth, context),
        other_urls={f"~{k}": text_of(url, context, "url") for k, url in auth.other_urls.items()},
    )
    return _for_piece(access, values, connection_id) if app.piece else access


def secrets_in(value: Any) -> Iterator[str]:
    """Each value of an object is a secret, and so is what follows a word such as `Bearer`."""
    if not isinstance(value, dict | list):
        yield str(value)
        return
    for name, member in value.items() if isinstance(value, dict) else enumerate(value):
        if str(name).lower() not in ("accept", "content-type"):  # replies repeat these
            for text in secrets_in(member):
                yield from {text, text.rpartition(" ")[2], text.partition("=")[2]} - {"", "="}


def _signer(auth: Auth, context: dict[str, Any]) -> AwsKey | DigestLogin | None:
    if auth.aws:
        return AwsKey(**{name: text_of(text, context) for name, text in asdict(auth.aws).items()})
    return DigestLogin(*(text_of(part, context) for part in auth.digest)) if auth.digest else None


@lru_cache(maxsize=1024)
def _open_access(app: App, stand_in: str) -> Access:
    base_url = "" if "{{" in app.base_url else app.base_url
    access = Access(app, base_url, origin_of(base_url), tuple(app.hosts), stand_in, {}, {}, {}, ())
    return _for_piece(access, {}, None) if app.piece else access


def auth_of(app: App, values: Values) -> Auth:
    app = governing(app, values)
    if app.connection is None:
        raise Invalid(Problem("app", f"{app.name} takes no connection."))
    kinds = app.connection.auth
    kind = values.get("auth") or _likely_kind(app.connection, values)
    if not isinstance(kind, str) or kind not in kinds:
        raise Invalid(Problem("auth", no_such("kind of sign-in", str(kind), kinds)))
    return kinds[kind]


def fields_of(app: App, values: Values) -> dict[str, Field]:
    """The fields of the kind of connection that `values` choose."""
    entrusted = app.origin_fields
    app = governing(app, values)
    auth = auth_of(app, values)
    assert app.connection
    kind = Field(choices=list(app.connection.auth), default=_likely_kind(app.connection, values))
    oauth = _OAUTH_FIELDS if auth.oauth2 else {}
    return {"auth": kind, **app.connection.fields, **oauth, **auth.fields, **entrusted}


def fields_to_reenter(app: App, shown: Values) -> dict[str, Field]:
    """The fields of a stored connection, of whose values only the plain ones are `shown`."""
    fields = fields_of(app, shown)
    sealed = set(user_fields(governing(app, shown), auth_of(app, shown))) - shown.keys()
    return {
        name: replace(field, secret=True) if name in sealed else field
        for name, field in fields.items()
    }


def check_fields(app: App, fields: Values) -> dict[str, Any]:
    """What a user gave for a connection, typed and with defaults."""
    # Pasted tokens often bring a line break. A password's own spaces are kept.
    tidy = {
        name: value.strip("\r\n" if name == "password" else None)
        if isinstance(value, str)
        else value
        for name, value in fields.items()
    }
    return check_inputs(fields_of(app, fields), tidy)


def oauth_of(app: App, values: Values) -> OAuth2 | None:
    """The connection's OAuth settings, with their mappings filled in."""
    if (oauth := auth_of(app, values).oauth2) is None:
        return None
    own = bool(values.get("client_id"))
    # The operator's client never goes to a server that a user chose.
    shared = {} if own or not _may_share_client(app, values, oauth) else operator.app_values(app)
    context = {"connection": values, "app": shared}

    def url(text: str) -> str:
        rendered = text_of(text, context, "url") if text_of(text, context) else ""
        return with_origin(rendered, stand_in) if (stand_in := operator.stand_in(app)) else rendered

    def filled(parameters: dict[str, str]) -> dict[str, str]:
        texts = {name: text_of(text, context) for name, text in parameters.items()}
        return {name: text for name, text in texts.items() if text or not parameters[name]}

    return replace(
        oauth,
        token_url=url(oauth.token_url),
        authorize_url=url(oauth.authorize_url),
        refresh_url=url(oauth.refresh_url or oauth.token_url),
        client_id=values["client_id"] if own else text_of(oauth.client_id, context),
        client_secret=values.get("client_secret", "")
        if own
        else text_of(oauth.client_secret, context),
        scopes=[scope for text in oauth.scopes if (scope := text_of(text, context))],
        authorize_params=filled(oauth.authorize_params),
        token_params=filled(oauth.token_params),
    )


def kept_values(paths: Mapping[str, str], body: Any) -> dict[str, Any]:
    found = {name: find(path, body) for name, path in paths.items()}
    return {name: value for name, value in found.items() if value is not MISSING}


def basic_token(user: str, password: str) -> str:
    return b64encode(f"{user}:{password}".encode()).decode()


def _likely_kind(spec: ConnectionSpec, values: Values) -> str:
    """The first kind that has the most of the fields given, leaving out the common ones."""

    def fit(kind: str) -> int:
        auth = spec.auth[kind]
        own = {*auth.fields, *(_OAUTH_FIELDS if auth.oauth2 else ())} - spec.fields.keys()
        return len(values.keys() & own)

    return max(spec.auth, key=fit)


def _may_share_client(app: App, values: Values, oauth: OAuth2) -> bool:
    """Whether every address that would get the client's secret is the app's or the operator's."""
    urls = [oauth.token_url, oauth.refresh_url or oauth.token_url]
    if oauth.revoke:
        url = oauth.revoke.url
        is_whole = is_absolute(url) or url.startswith("{{")
        urls.append(url if is_whole else auth_of(app, values).base_url or app.base_url)
    server = origin_of(operator.setting(app, "client_origin"))
    return all(
        _FIXED_DOMAIN.match(_MAPPING.sub("*", url))
        or (server and server == origin_of(text_of(url, {"connection": values}, "url")))
        for url in urls
    )
