import base64
import hashlib
import io
import json
import tarfile

import pytest

from apps.integrations.pieces import npm
from apps.integrations.pieces.calling import LACKS
from apps.integrations.pieces.hosts import check_allowed, hosts_of
from apps.integrations.pieces.package import Metadata
from tests.apps.integrations.partners.test_boundaries import elsewhere as elsewhere
from tests.apps.integrations.pieces.conftest import ACME, KEY, User
from tests.support.limits import lower
from tests.support.mock_api import Answer
from zapcore.errors import Refusal

SMALL = """
const auth = {type: "SECRET_TEXT", displayName: "Token", description: "https://help.chat.example"};
const send = ({auth}) => fetch(`https://api.chat.example/bot${auth}/send`);
const later = "https://files.chat.example/ https://json-schema.org/";
const actions = {send: {run: send}};
exports.piece = {auth, getAction: (name) => actions[name], metadata: () => ({actions})};
"""


def test_what_cannot_run_is_left_out_by_name(user):
    added = user.add()
    assert (added["key"], added["version"]) == ("acme", 1)
    assert added["hosts"] == ["{{connection.baseUrl}}"]
    assert added["places"] == ["header authorization"]
    assert added["left_out"] == {
        "actions.flows": LACKS["server"],
        "actions.post_key": "It puts its secret in `body title`, which has to be allowed.",
        "actions.query": LACKS["sockets"],
        "actions.sign": LACKS["signing"],
    }
    app = user.get("/apps/acme")
    assert app["description"] == "Tasks. From the piece piece-acme 1.0.0 by its author."
    assert not {"flows", "query"} & {each["key"] for each in app["actions"]}
    assert "apiKey" not in json.dumps(user.connection["fields"])


def test_hosts_and_places_are_found_and_each_account_gets_a_key(partner, registry):
    registry["@them/piece-slack"] = SMALL
    first, second = User(), User()
    seen = first.post("/piece-inspections", {"package": "@them/piece-slack"})
    assert seen["hosts"] == ["api.chat.example", "files.chat.example"]
    assert seen["places"] == ["path /bot"]
    assert first.get("/integrations")["results"] == []
    keys = [each.add("@them/piece-slack")["key"] for each in (first, second, second)]
    assert keys == ["ap_slack", *[f"ap_slack_{second.account.pk}"] * 2]


def test_hosts_are_of_one_domain_by_the_public_suffix_list():
    source = "https://files.shop.co.uk/ https://other.co.uk/ https://${a}.co.uk/ https://b.aws.com"
    found = hosts_of({"https://api.shop.co.uk:8443"}, [], Metadata(), source)
    assert found == ["api.shop.co.uk:8443", "files.shop.co.uk"]
    assert check_allowed(["*.shop.co.uk"]) == ["*.shop.co.uk"]
    with pytest.raises(Refusal, match="not a host"):
        check_allowed(["*.co.uk"])


def test_only_what_was_shown_is_installed(partner, registry):
    registry["piece-shifty"] = SMALL
    user, body = User(), {"package": "piece-shifty"}
    body["digest"] = user.post("/piece-inspections", body)["digest"]
    more = body | {"hosts": ["header x-note"]}
    assert "Review it again" in user.post("/pieces", more, status=409)["detail"]
    user.post("/pieces", body, status=201)


def test_any_key_of_a_sign_in_is_a_secret_unless_it_is_a_name(partner, registry):
    registry["piece-keys"] = """
    const names = ["site", "apiKey", "embeddingKey", "projectKey"];
    const props = Object.fromEntries(names.map((it) => [it, {type: "SHORT_TEXT"}]));
    const run = ({auth}) => fetch(auth.site, {headers: {authorization: auth.apiKey}});
    const auth = {type: "CUSTOM_AUTH", props};
    exports.piece = {auth, getAction: () => ({run}), metadata: () => ({actions: {send: {}}})};
    """
    (user := User()).add("piece-keys")
    fields = user.get("/apps/keys")["auth"][0]["fields"]
    assert [it["key"] for it in fields if it["secret"]] == ["apiKey", "embeddingKey"]


def test_a_plain_field_that_signs_in_is_a_secret(partner, registry):
    registry["piece-plain"] = """
    const props = {site: {type: "SHORT_TEXT"}, code: {type: "SHORT_TEXT"}};
    const run = ({auth}) => fetch(auth.site, {headers: {authorization: btoa(auth.code)}});
    const auth = {type: "CUSTOM_AUTH", props};
    exports.piece = {auth, getAction: () => ({run}), metadata: () => ({actions: {send: {}}})};
    """
    (user := User()).add("piece-plain")
    secret = {it["key"]: it["secret"] for it in user.get("/apps/plain")["auth"][0]["fields"]}
    assert (secret["site"], secret["code"]) == (False, True)


def test_a_refused_host_works_once_it_is_allowed_and_reconnected(user, engine, elsewhere):
    request = {"url": elsewhere.on("GET", "/"), "headers": {"Authorization": "KEY"}}
    zap = user.zap(user.step("spy", request=request))
    user.post("/pieces", {"package": "piece-acme", "hosts": ["*"]}, status=400)
    assert user.add(hosts=[elsewhere.url])["version"] == 2
    assert f"add `{elsewhere.url}`" in engine.run(zap).steps[0].error
    fields = {"app_version": 2, "apiKey": KEY}
    user.put(f"/connections/{user.connection['connection_id']}", {"fields": fields})
    assert engine.run(zap).status == "completed"
    assert [call.headers["authorization"] for call in elsewhere.calls] == [KEY]


def test_the_pieces_own_check_refuses_a_connection(user, mock_api):
    mock_api.on("GET", "/me", Answer(401, {"error": "No such key"}))
    body = {"app": "acme", "name": "bad", "fields": {"baseUrl": mock_api.url, "apiKey": "wrong"}}
    assert "No such key" in user.post("/connections", body, status=400)["detail"]


def test_a_package_that_is_no_piece_or_takes_too_long_is_refused(partner, registry, monkeypatch):
    registry |= {"plain": "exports.a = 1", "slow": f"{SMALL}//"}
    user = User()
    assert "exports no piece" in user.post("/pieces", {"package": "plain"}, status=422)["detail"]
    for package in ("", "../x", "x@file:..", "--prefix=x", "github:a/b"):
        user.post("/pieces", {"package": package}, status=400)
    lower(monkeypatch, "ZAPCORE_MAX_PIECE_CHECK_SECONDS", 0)
    assert "CHECK_SECONDS" in user.post("/pieces", {"package": "slow"}, status=413)["detail"]


def test_npms_lockfiles_are_not_packed(tmp_path):
    (package := tmp_path / "node_modules" / "piece").mkdir(parents=True)
    for lockfile in ("package-lock.json", "node_modules/.package-lock.json"):
        (tmp_path / lockfile).write_text('{"resolved": "https://npm.example/its-token/piece.tgz"}')
    (package / ".own.json").write_text('"its own data"')
    wanted = ("../../package-lock.json", "../.package-lock.json", "./.own.json")
    (package / "index.js").write_text("".join(f'require("{each}");' for each in wanted))
    source = npm.source_of(npm.pack(tmp_path.resolve(), "piece"))
    assert b"its own data" in source and b"its-token" not in source


@pytest.fixture
def publish(mock_api, monkeypatch, tmp_path):
    """To a registry on loopback, which the real npm is pointed at."""
    monkeypatch.setenv("npm_config_registry", mock_api.url)
    monkeypatch.setenv("npm_config_cache", str(tmp_path / "cache"))

    def publish(name, source, hashed=None, **more):
        described = {"name": name, "version": "1.0.0", **more}
        with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
            for path, text in {"package.json": json.dumps(described), "index.js": source}.items():
                entry = tarfile.TarInfo(f"package/{path}")
                entry.size = len(text.encode())
                archive.addfile(entry, io.BytesIO(text.encode()))
        digest = base64.b64encode(hashlib.sha512(hashed or packed.getvalue()).digest()).decode()
        url = mock_api.on("GET", f"/{name}/-/{name}-1.0.0.tgz", Answer(body=packed.getvalue()))
        version = described | {"dist": {"tarball": url, "integrity": f"sha512-{digest}"}}
        listed = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
        mock_api.on("GET", f"/{name}", listed)

    return publish


@pytest.mark.slow
def test_npm_checks_hashes_and_runs_nothing(publish, partner, mock_api, tmp_path, monkeypatch):
    (private := tmp_path / "private.json").write_text('"a file of the server"')
    publish("helper", ACME, scripts={"postinstall": f"touch {tmp_path}/ran"})
    source = f'try {{ require("{private}") }} catch {{}}; module.exports = require("helper")'
    publish("piece-split", source, dependencies={"helper": "1"})
    assert User().add("piece-split@1.0.0")["actions"]
    assert b"a file of the server" not in npm.source_of(npm.fetch("piece-split")[1])
    assert not (tmp_path / "ran").exists()

    publish("piece-changed", ACME, hashed=b"something else")
    publish("piece-stray", ACME, dependencies={"helper": f"{mock_api.url}/stray.tgz"})
    lower(monkeypatch, "ZAPCORE_MAX_PIECE_BYTES", 100)
    for package, cause in {
        "piece-changed": "integrity hash",
        "piece-stray": "outside the registry",
        "piece-absent": "registry lacks",
        "piece-split": "PIECE_BYTES",
    }.items():
        with pytest.raises(Refusal, match=cause):
            npm.fetch(package)
    assert mock_api.calls_to("/stray.tgz") == []
    lower(monkeypatch, "ZAPCORE_MAX_PIECE_FETCH_SECONDS", 0)
    with pytest.raises(Refusal, match="FETCH_SECONDS"):
        npm.fetch("piece-split")
