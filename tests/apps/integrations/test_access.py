import msgspec
import pytest

from apps.integrations.access import access_for, check_fields, oauth_of
from apps.integrations.manifest import App
from apps.integrations.registry import get_app
from apps.integrations.runtime.connections import revoke
from tests.apps.integrations.callers import ScriptedCaller, answer, make_app
from zapcore.errors import Invalid
from zapcore.net.http import Request
from zapcore.outcomes import Interrupted

SHOP = make_app("""
base_url: https://{{connection.shop}}.shop.example/api
hosts: ["*.files.example", auth.example]
connection:
  fields: {shop: {required: true, pattern: "[a-z0-9-]+"}}
  auth:
    oauth2:
      headers: {X-Token: "{{connection.access_token}}"}
      oauth2:
        authorize_url: https://{{connection.shop}}.shop.example/authorize
        token_url: https://{{connection.shop}}.shop.example/token
        revoke:
          method: DELETE
          url: https://auth.example/{{client.id}}
          headers: {Authorization: "Basic {{client.basic}}"}
          json: {token: "{{connection.access_token}}"}
    bot:
      fields: {token: {secret: true, required: true}}
      base_url: https://bots.example/bot{{connection.token}}
    query:
      fields: {token: {secret: true, required: true}}
      query: {key: "{{connection.token}}"}
""")
SIGNED_IN = {"shop": "acme", "access_token": "at"}


@pytest.mark.parametrize(
    ("url", "signed"),
    [
        ("https://crm.example/other", True),
        ("HTTPS://CRM.example:443", True),
        ("http://crm.example/", False),
        ("https://crm.example:8443/", False),
        ("https://crm.example.other.example/", False),
        ("https://crm.example@other.example/", False),
        ("https://other.example\\@crm.example/", False),
        ("https://other.example/?https://crm.example/", False),
    ],
)
def test_http_credentials_go_only_to_the_base_origin(url, signed):
    values = {"base_url": "https://crm.example/v1", "auth": "bearer", "token": "t"}
    request = access_for(get_app("http"), values).sign(Request("GET", url))
    assert request.headers == ({"Authorization": "Bearer t"} if signed else {})


def test_credentials_replace_a_header_of_the_same_name():
    values = {"base_url": "https://crm.example", "auth": "basic", "username": "u", "password": "p"}
    access = access_for(get_app("http"), values)
    request = access.sign(Request("GET", "https://crm.example", {"authorization": "x"}))
    assert request.headers == {"Authorization": "Basic dTpw"}
    assert set(access.secrets) == {"p", "dTpw"}
    assert "password" not in access.public


def test_an_app_may_call_only_its_hosts():
    access = access_for(SHOP, SIGNED_IN)
    assert access.locate("//orders") == "https://acme.shop.example/api/orders"
    assert access.locate("https://eu.files.example/a") == "https://eu.files.example/a"
    for url in ("https://other.shop.example/", "https://myfiles.example/", "http://auth.example/"):
        with pytest.raises(Interrupted, match="not one of its hosts"):
            access.locate(url)


def test_secrets_in_the_url():
    bot = access_for(SHOP, {"auth": "bot", "token": "12-ab"})
    assert (bot.locate("getMe"), bot.secrets) == ("https://bots.example/bot12-ab/getMe", ("12-ab",))
    query = access_for(SHOP, {"auth": "query", "shop": "acme", "token": "a&b"})
    assert query.sign(Request("GET", query.locate("x?key=old&p=2"))).url.endswith("x?p=2&key=a%26b")


def test_the_operator_can_point_an_app_at_a_stand_in(monkeypatch):
    monkeypatch.setenv("ZAPCORE_APP_DEMO_ORIGIN", "http://127.0.0.1:9000/")
    access = access_for(SHOP, SIGNED_IN)
    request = access.sign(Request("GET", access.locate("orders")))
    assert (request.url, request.headers) == ("http://127.0.0.1:9000/api/orders", {"X-Token": "at"})
    assert oauth_of(SHOP, SIGNED_IN).token_url == "http://127.0.0.1:9000/token"


def test_the_operators_client_goes_only_to_a_server_that_the_operator_named(monkeypatch):
    monkeypatch.setenv("ZAPCORE_APP_GITEA_CLIENT_ID", "id")
    monkeypatch.setenv("ZAPCORE_APP_GITEA_CLIENT_SECRET", "secret")
    monkeypatch.setenv("ZAPCORE_APP_GITEA_CLIENT_ORIGIN", "https://git.example")

    def client(base_url, **fields):
        oauth = oauth_of(get_app("gitea"), {"auth": "oauth2", "base_url": base_url, **fields})
        return oauth.client_id, oauth.client_secret

    assert client("https://git.example/") == ("id", "secret")
    assert client("https://other.example") == ("", "")
    assert client("https://git.example", client_id="mine") == ("mine", "")


def test_revoking_sends_only_the_credentials_that_it_names(monkeypatch):
    monkeypatch.setenv("ZAPCORE_APP_DEMO_CLIENT_ID", "u")
    monkeypatch.setenv("ZAPCORE_APP_DEMO_CLIENT_SECRET", "p")
    caller = ScriptedCaller(SHOP, answer(status=204), fields=SIGNED_IN)
    revoke(SHOP, SIGNED_IN, caller)
    [request] = caller.requests
    assert (request.url, request.body) == ("https://auth.example/u", b'{"token":"at"}')
    assert request.headers == {"Authorization": "Basic dTpw", "Content-Type": "application/json"}


def test_pasted_fields_are_tidied():
    fields = {
        "base_url": " https://a.example\n",
        "auth": "basic",
        "username": "u",
        "password": " p\n",
    }
    assert check_fields(get_app("http"), fields) == fields | {
        "base_url": "https://a.example",
        "password": " p",
    }


@pytest.mark.parametrize("fields", [{"token": "t"}, {"token": "t", "auth": None}])
def test_the_fields_given_choose_the_kind_if_only_one_fits(fields):
    checked = check_fields(get_app("ntfy"), {"base_url": "https://a.example", **fields})
    assert checked["auth"] == "token"


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"shop": "other.example/"}, "shop"),
        ({"auth": "bto"}, "auth"),
        ({"auth": "bot", "shop": "a"}, "token"),
    ],
)
def test_bad_fields_are_named(fields, field):
    with pytest.raises(Invalid) as refusal:
        check_fields(SHOP, fields)
    assert [problem.field for problem in refusal.value.problems] == [field]


@pytest.mark.parametrize(
    ("urls", "shared"),
    [
        ({}, True),
        ({"token_url": "https://{{connection.host}}.shop.example/token"}, True),
        ({"token_url": "https://{{connection.host}}/token"}, False),
        ({"token_url": "https://login.{{connection.host}}.example/token"}, False),
        ({"refresh_url": "https://{{connection.host}}/token"}, False),
        ({"revoke": {"url": "/revoke"}}, False),
    ],
)
def test_the_operators_client_stays_out_of_domains_that_users_choose(monkeypatch, urls, shared):
    monkeypatch.setenv("ZAPCORE_APP_DEMO_CLIENT_SECRET", "secret")
    oauth = {"token_url": "https://auth.example/token"} | urls
    connection = {"fields": {"host": {}}, "auth": {"oauth2": {"oauth2": oauth}}}
    manifest = {"key": "demo", "name": "Demo", "base_url": "https://{{connection.host}}"}
    app = msgspec.convert(manifest | {"connection": connection}, App)
    assert bool(oauth_of(app, {"host": "mine"}).client_secret) == shared
