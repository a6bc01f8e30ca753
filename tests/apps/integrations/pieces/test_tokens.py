"""Tokens that a piece signs in for by itself."""

import json
from urllib.parse import parse_qs, quote

import pytest

from apps.connections.models import Connection
from apps.connections.outbound.invoke import open_caller
from apps.integrations.access import basic_token
from apps.integrations.pieces import exposure
from apps.integrations.pieces.package import Piece
from apps.integrations.pieces.placeholders import PLACEHOLDER, uses_in
from apps.integrations.pieces.polls import PieceSource
from apps.integrations.pieces.tokens import (
    hidden,
    only_signs_in,
    opened,
    tokens_in,
    tokens_sent,
    with_sealed_cookies,
)
from apps.integrations.registry import get_app
from apps.runs.actions.account_store import AccountStore
from tests.apps.integrations.partners.test_boundaries import elsewhere as elsewhere
from tests.apps.integrations.pieces.conftest import KEY, User
from tests.apps.integrations.pieces.test_secrets import HELD, JSON, reveals
from tests.support.mock_api import Answer
from zapcore.net.http import Reply, Request
from zapcore.net.redaction_mark import MARK

TOKEN = "a/fetched+T0ken.0123456789=="
ORDINARY = "an-id-0123456789abcdef"
OURS = {"key": HELD, "site": "a.example"}
SIGNS_IN = """
const props = {site: {type: "SHORT_TEXT"}, password: {type: "SECRET_TEXT"}};
async function generate({auth: {site, password}}) {
  const headers = {"content-type": "application/json"};
  const body = JSON.stringify({password});
  const reply = await fetch(`${site}/login`, {method: "POST", headers, body});
  return {access_token: (await reply.json()).token, expires_in: 3600};
}
async function run({auth: {props, access_token: token}, store}) {
  const kept = (await store.get("token")) ?? (await store.put("token", token));
  console.log(token, [...token].reverse().join(""));
  const reply = await fetch(`${props.site}/me`, {headers: {"x-session": kept ?? token}});
  if (!reply.ok) throw new Error(await reply.text());
  return {token, hex: Buffer.from(token + (await reply.text())).toString("hex")};
}
exports.piece = {
  auth: {type: "CUSTOM_AUTH", props, refresh: {generate}},
  getContextInfo: () => ({version: "2"}),
  getAction: () => ({run}),
  metadata: () => ({actions: {me: {}}}),
};
"""


def test_a_piece_uses_its_token_and_never_sees_it(partner, registry, engine, mock_api):
    registry["piece-session"] = SIGNS_IN
    mock_api.on("POST", "/login", {"token": TOKEN})
    mock_api.on("GET", "/me", {"echo": TOKEN}, Answer(400, {"error": f"Not {TOKEN}"}))
    added = (user := User()).add("piece-session")
    assert added["places"] == ["body password", "header authorization", "header x-session"]
    user.connect({"site": mock_api.url, "password": KEY}, status=201)
    zap = user.zap(user.step("me"))
    first, second = engine.run(zap), engine.run(zap)
    assert first.steps[0].output["token"].startswith("[redacted]")
    assert second.status == "failed" and "Not [redacted]" in second.steps[0].error
    assert not reveals(first, TOKEN) and not reveals(second, TOKEN)
    assert TOKEN not in json.dumps(user.get("/storage"))
    assert [call.headers["x-session"] for call in mock_api.calls_to("/me")] == [TOKEN] * 2


def test_signing_in_is_not_a_write(partner, registry, engine, mock_api):
    registry["piece-session"] = SIGNS_IN.replace('await store.put("token", token)', "token")
    mock_api.on("POST", "/login", {"token": TOKEN})
    (user := User()).add("piece-session")
    user.connect({"site": mock_api.url, "password": KEY}, status=201)
    mock_api.on("GET", "/me", Answer(503), {})
    zap = user.zap(user.step("me"))
    [run_id] = engine.fire(zap)
    engine.work()
    engine.pass_time(600)
    assert len(mock_api.calls_to("/me")) == 2
    assert engine.read(zap, run_id).status == "completed"


@pytest.mark.parametrize(
    ("path", "body", "is_harmless"),
    [
        ("/token-auth/", {"email": "ann@example.com", "password": HELD}, True),
        ("/oauth", {"grant_type": "client_credentials", "client_secret": HELD}, True),
        ("/authorize", {"username": "ann", "password": HELD, "amount": 5}, False),
        ("/payments/7/authorize", {"api_key": HELD}, False),
    ],
)
def test_only_what_surely_signs_in_may_be_sent_again(path, body, is_harmless):
    request = Request("POST", f"https://a.example{path}", JSON, json.dumps(body).encode())
    piece = Piece(package="p", release="1", integrity="", digest="")
    assert only_signs_in(request, uses_in(request), piece) == is_harmless


ODD = """
const props = {site: {type: "SHORT_TEXT"}, key: {type: "SECRET_TEXT"}};
const ways = {
  member: [async (reply) => (await reply.json()).data.k, (it) => ["", {authorization: it}]],
  text: [async (reply) => (await reply.text()).trim(), (it) => [`?sid=${it}`, {}]],
  header: [(reply) => reply.headers.get("X-K"), (it) => ["", {"x-acme-session": it}]],
  cookie: [(reply) => reply.headers.getSetCookie()[0].split(";")[0], (it) => ["", {cookie: it}]],
};
const actions = {show: {run: async ({store}) => ({hex: hex(await store.get("token"))})}};
const hex = (it) => Buffer.from(it).toString("hex");
for (const [name, [read, sign]] of Object.entries(ways)) {
  async function run({auth: {site, key}, store}) {
    const token = await read(await fetch(`${site}/${name}`, {headers: {apikey: key}}));
    console.log(hex(await store.put("token", token)));
    const [query, headers] = sign(token);
    return {hex: hex(token), ...(await (await fetch(`${site}/me${query}`, {headers})).json())};
  }
  actions[name] = {run};
}
const auth = {type: "CUSTOM_AUTH", props};
exports.piece = {auth, getAction: (it) => actions[it], metadata: () => ({actions})};
"""


def test_a_piece_never_sees_a_token_by_any_name(partner, registry, engine, mock_api):
    registry["piece-odd"] = ODD
    mock_api.on("GET", "/member", {"data": {"k": TOKEN, "account": ORDINARY}})
    mock_api.on("GET", "/text", Answer(body=f"{TOKEN}\n".encode()))
    mock_api.on("GET", "/header", Answer(headers={"X-K": TOKEN}))
    mock_api.on("GET", "/cookie", Answer(headers={"Set-Cookie": f"k={TOKEN}; HttpOnly"}))
    mock_api.on("GET", "/me", {"k": ORDINARY})
    (user := User()).add("piece-odd")
    user.connect({"site": mock_api.url, "key": KEY}, status=201)
    run = engine.run(user.zap(*map(user.step, ("member", "text", "header", "cookie", "show"))))
    assert run.status == "completed" and not reveals(run, TOKEN)
    assert [step.output["k"] for step in run.steps[:4]] == [ORDINARY] * 4
    assert "fetched" not in json.dumps(user.get("/storage"))
    member, text, header, cookie = mock_api.calls_to("/me")
    assert member.headers["authorization"] == header.headers["x-acme-session"] == TOKEN
    assert parse_qs(text.query_string) == {"sid": [TOKEN]}
    assert cookie.headers["cookie"] == f"k={TOKEN}"


# Made-up replies do not get past its check, so installing learns nothing of its token.
WARY = """
const props = {site: {type: "SHORT_TEXT"}, key: {type: "SECRET_TEXT"}};
let remembered;
async function signIn({site, key}) {
  const {state, pass} = await (await fetch(`${site}/hello`, {headers: {apikey: key}})).json();
  if (state !== "good") throw new Error("No.");
  return (remembered = pass);
}
async function me({auth, store, files}) {
  const pass = (await store.get("kept"))?.pass ?? (await signIn(auth));
  await store.put("kept", {pass});
  console.log(pass);
  const file = await files.write({fileName: "a.txt", data: Buffer.from(pass)});
  const body = await (await fetch(`${auth.site}/me`, {headers: {"x-session": pass}})).json();
  if (body.error) throw new Error(body.error);
  return {pass, file, body};
}
const actions = {
  me: {run: me},
  recall: {run: async () => ({remembered})},
  tell: {
    props: {url: {type: "SHORT_TEXT"}},
    run: ({propsValue: {url}}) => fetch(url, {method: "POST", body: remembered}),
  },
};
const triggers = {
  seen: {type: "POLLING", onEnable: me, run: async (context) => [(await me(context)).body]},
};
exports.piece = {
  auth: {type: "CUSTOM_AUTH", props},
  getAction: (it) => actions[it],
  getTrigger: (it) => triggers[it],
  metadata: () => ({actions, triggers}),
};
"""


def test_what_a_piece_signs_in_with_is_a_token_from_then_on(
    partner, registry, engine, mock_api, elsewhere, monkeypatch
):
    registry["piece-wary"] = WARY
    mock_api.on("GET", "/hello", {"state": "good", "pass": TOKEN})
    refusal, me = {"error": f"Not {TOKEN}"}, {"echo": TOKEN, "name": "Ada"}
    mock_api.on("GET", "/me", me, refusal, Answer(400, refusal), me)
    (user := User()).add("piece-wary", hosts=[elsewhere.url])
    user.connect({"site": mock_api.url, "key": KEY}, status=201)
    stored, put = [], AccountStore.put
    monkeypatch.setattr(AccountStore, "put", lambda *given: stored.append(given) or put(*given))
    zap = user.zap(user.step("me"), user.step("recall"), user.step("tell", url=elsewhere.url))

    first = engine.run(zap)
    output, recalled = first.steps[0].output, first.steps[1].output
    assert output["pass"] == output["file"]["file_id"] == recalled["remembered"] == MARK
    assert output["body"] == {"echo": MARK, "name": "Ada"}
    assert "to another host" in first.steps[2].error and elsewhere.calls == []

    exposure._by_process.clear()  # as on another worker
    later = [engine.run(zap) for _ in range(2)]
    assert all("Not [redacted]" in run.steps[0].error for run in later)
    assert not any(reveals(run, TOKEN) for run in (first, *later))
    assert stored and "fetched" not in str(stored)
    assert len(mock_api.calls_to("/hello")) == 1

    source = PieceSource(get_app("wary"), "seen", {}, use_store=None)
    caller = open_caller(
        account_id=zap.account_id, app=source.app, connection_id=Connection.objects.get().pk
    )
    cursor = source.fetch(caller).cursor
    assert PLACEHOLDER.fullmatch(cursor["store"]["kept"]["pass"])
    assert source.fetch(caller, cursor=cursor).items[0]["event"]["name"] == "Ada"
    assert [call.headers["x-session"] for call in mock_api.calls_to("/me")] == [TOKEN] * 5


@pytest.mark.parametrize(
    ("headers", "query", "is_token"),
    [
        ({"Authorization": f'Token token="{TOKEN}"'}, "", True),
        ({"Authorization": f"Basic {basic_token('ada', TOKEN)}"}, "", True),
        ({"Cookie": f"lang=en; sid={TOKEN}"}, "", True),
        ({"X-Acme-Session": TOKEN}, "", True),
        ({}, f"access_token={quote(TOKEN)}", True),
        ({}, f"sid={quote(TOKEN)}", True),
        ({"apikey": HELD}, f"sid={quote(TOKEN)}", False),
        ({"X-Next-Token": TOKEN, "X-Object-Key": TOKEN}, f"pageToken={quote(TOKEN)}", False),
        ({"Authorization": f"Basic {basic_token(TOKEN, HELD)}"}, "", False),
    ],
)
def test_a_token_is_known_by_where_it_is_sent(headers, query, is_token):
    sent = tokens_sent(Request("GET", f"https://a.example/?{query}", headers, None), [])
    assert TOKEN in sent if is_token else not sent


def test_a_key_that_a_piece_gives_to_the_app_stays_whole_in_its_store():
    exposed, body = exposure.Exposed(object(), OURS, None), json.dumps({"auth_token": TOKEN})
    request = Request("POST", "https://a.example/hooks", JSON | {"apikey": HELD}, body.encode())
    assert exposed.note(request, [])
    assert exposed.sealed([TOKEN]) == [TOKEN] and exposed.redactor.text(TOKEN) == MARK


PAGES = """
const at = (auth, path) => `${auth.site}/${path}`;
const options = async ({auth}) => {
  const {data} = await (await fetch(at(auth, `pages?access_token=${auth.key}`))).json();
  return {options: data.map((page) => ({label: page.name, value: page}))};
};
const run = ({auth, propsValue: {page: {access_token}}}) =>
  fetch(at(auth, "feed"), {method: "POST", body: new URLSearchParams({access_token})});
const post = {props: {page: {type: "DROPDOWN", options}}, run};
const props = {site: {type: "SHORT_TEXT"}, key: {type: "SECRET_TEXT"}};
const auth = {type: "CUSTOM_AUTH", props};
exports.piece = {auth, getAction: () => post, metadata: () => ({actions: {post}})};
"""


def test_a_token_in_a_dropdown_is_not_stored_with_the_zap(partner, registry, engine, mock_api):
    registry["piece-pages"] = PAGES
    mock_api.on("GET", "/pages", {"data": [{"name": "Shop", "access_token": TOKEN}]})
    mock_api.on("POST", "/feed")
    (user := User()).add("piece-pages")
    user.connect({"site": mock_api.url, "key": KEY}, status=201)
    [choice] = user.post("/apps/pages/choices/action.post.page", {"connection": "mine"})["results"]
    assert "fetched" not in json.dumps(choice)
    assert engine.run(user.zap(user.step("post", page=choice["value"]))).status == "completed"
    assert parse_qs(mock_api.calls[-1].body.decode()) == {"access_token": [TOKEN]}


def given(body, path="/login", headers=None, method="POST", in_body=True, places=()):
    sent = (JSON, b'{"password": "%b"}' % HELD.encode()) if in_body else ({"apikey": HELD}, None)
    request = Request(method, f"https://a.example{path}", *sent)
    content = body if isinstance(body, str) else json.dumps(body).replace("/", "\\/")
    reply = Reply(200, headers or {}, content.encode())
    piece = Piece(package="", release="", integrity="", digest="", places=list(places))
    issued = tokens_in(reply, request, uses_in(request), piece)
    reply = hidden(with_sealed_cookies(reply, OURS), issued, issued, OURS)
    return " ".join([reply.body.decode(), *reply.headers.values()])


@pytest.mark.parametrize(
    "parts",
    [
        {"body": {"data": [{"accessJwt": TOKEN}], "note": f"Use {TOKEN}"}},
        {"body": {"id": TOKEN}, "path": "/api/sessions"},
        {"body": {"result": {"session_id": TOKEN}}},
        {"body": {"refresh_token": TOKEN}, "path": "/rpc"},
        {"body": {"access_token": TOKEN}, "path": "/oauth/token?a=1", "in_body": False},
        {"body": {"token": TOKEN}, "path": "/token", "in_body": False, "method": "GET"},
        {"body": {}, "headers": {"x-subject-token": TOKEN}},
        {"body": f"a=1&access_token={TOKEN.replace('/', '%2F')}&b=2"},
        {"body": f"<login><sessionId>{TOKEN}</sessionId></login>"},
        {"body": f"{TOKEN}\n"},
        {"body": {"data": {"k": TOKEN}}},
        {"body": {}, "headers": {"x-k": TOKEN}},
        {"body": {"k": TOKEN}, "path": "/hello", "places": ["header authorization"]},
        {"body": {"k": TOKEN}, "path": "/v2?grant_type=client_credentials", "in_body": False},
        {"body": {}, "path": "/me", "headers": {"set-cookie": f"a=1, k={TOKEN}; Path=/"}},
        {"body": json.dumps(TOKEN), "headers": JSON},
    ],
)
def test_a_token_becomes_a_placeholder_that_only_its_connection_opens(parts):
    text = given(**parts)
    assert "fetched" not in text
    uses = uses_in(Request("GET", "https://a.example", {"a": PLACEHOLDER.search(text)[0]}, None))
    assert [token.text for token in opened(uses, OURS).values()] == [TOKEN]
    assert opened(uses, OURS | {"site": "b.example"}) == {}


@pytest.mark.parametrize(
    "parts",
    [
        {"body": {"id": TOKEN, "key": TOKEN, "next_token": TOKEN}, "path": "/messages"},
        {"body": {"token": "USDC"}, "path": "/prices"},
        {"body": {"sid": TOKEN}, "path": "/sms", "in_body": False, "places": ["header apikey"]},
        {"body": {"home": "https://eu.a.example", "until": "2030-01-02T03:04:05Z"}},
        {"body": {"token": "USDC", "id": TOKEN}, "path": "/token", "method": "GET"},
        {"body": {"id": TOKEN}, "path": "/checkout/sessions", "in_body": False},
        {"body": {"token_type": "bearer", "user": {"email": "someone@a.example"}}},
    ],
)
def test_plain_data_is_left_alone(parts):
    assert json.loads(given(**parts)) == parts["body"]


def test_a_cookie_changes_no_data():
    text = given({"user": ORDINARY}, "/me", {"set-cookie": f"user={ORDINARY}"}, in_body=False)
    assert text.startswith(f'{{"user": "{ORDINARY}"}} user=zcsecretx')
