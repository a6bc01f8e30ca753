"""The app directory, on indexes and descriptions that a stand-in serves."""

import html
import json
import re
from io import BytesIO

import pytest

from apps.connections.models import Connection
from apps.integrations.directory import indexes
from apps.integrations.models import PartnerApp
from apps.integrations.partners import listings
from apps.integrations.registry import get_app
from tests.apps.console.editor import HTMX, Editor
from tests.apps.integrations.openapi.specs import spec
from tests.apps.integrations.openapi.test_other_formats import DISCOVERY, collection
from tests.apps.integrations.pieces.conftest import registry  # noqa: F401
from tests.factories import MemberFactory
from tests.support.api_client import ApiClient
from tests.support.mock_api import Answer

KEYED = spec(
    schemes={"key": {"type": "apiKey", "in": "header", "name": "X-Key"}},
    paths={"/pets": {"get": {"tags": ["pets"]}, "trace": {}}, "/shops": {"get": {}}},
)
PIECES = [{"name": "@activepieces/piece-pet-finder", "version": "1.0.0"}, {"name": None}, 7]
VERSIONS = {
    "1": {"swaggerUrl": "old.json"},
    "2": {"swaggerUrl": "pets.json", "info": {"title": "Pet Shop", "description": "<p>Sells.</p>"}},
}


@pytest.fixture(autouse=True)
def _sources(mock_api, monkeypatch):
    monkeypatch.setattr(listings, "FRESH_SECONDS", 0)
    monkeypatch.setenv("ZAPCORE_EGRESS_ALLOW", "127.0.0.0/8")
    monkeypatch.setenv("ZAPCORE_PIECE_INDEX", f"{mock_api.url}/pieces")
    monkeypatch.setenv("ZAPCORE_OPENAPI_INDEX", f"{mock_api.url}/v2/list.json")
    mock_api.on("GET", "/pieces", PIECES)
    mock_api.on("GET", "/v2/list.json", {"pets.example": {"preferred": "2", "versions": VERSIONS}})
    mock_api.on("GET", "/v2/pets.json", KEYED)
    yield
    listings.listing_of.cache_clear()


def text_of(reply, status=200):
    assert reply.status_code == status, reply.text
    return html.unescape(reply.text)


def names(console, search):
    page = text_of(console.get("/apps", {"search": search}))
    return re.findall(r"</i><strong>(.*?)</strong>", page)


def install(console, review, **form):
    given = dict(re.findall(r'name="(digest|key)" value="(\w+)"', review)) | form
    return text_of(console.post("/apps/new/reviewed", given, follow=True))


def upload(console, document, status=200, **form):
    data = document if isinstance(document, bytes) else json.dumps(document).encode()
    return text_of(console.post("/apps/new/api", {"file": BytesIO(data)} | form), status)


def test_one_search_covers_every_source_and_reads_each_index_once(console, mock_api):
    assert "Slack" in names(console, "") and mock_api.calls == []
    assert names(console, "pets") == ["Pet Finder", "Pet Shop"]
    assert names(console, "petshop") == names(console, "PET sells") == ["Pet Shop"]
    assert names(console, "slack")[0] == "Slack"
    assert len(mock_api.calls) == 2


def test_an_index_that_cannot_be_read_is_named_and_its_copy_is_used(
    console, mock_api, redis, monkeypatch
):
    mock_api.on("GET", "/pieces", {"not": "a list"})
    page = text_of(console.get("/apps?search=pet"))
    assert "pieces could not be read. Its answer lists no app" in page and "Pet Shop" in page
    mock_api.on("GET", "/v2/list.json", Answer(503))
    monkeypatch.setattr(indexes, "FRESH_SECONDS", 0)
    redis.delete(*redis.keys("directory:*:tried"))
    for _ in range(2):
        page = text_of(console.get("/apps?search=pet"))
        assert "answered 503. These are from a copy" in page and "Pet Shop" in page
    assert len(mock_api.calls) == 4
    monkeypatch.setenv("ZAPCORE_OPENAPI_INDEX", "off")
    assert "API descriptions" not in text_of(console.get("/apps?search=pet"))


def test_the_builder_leads_to_the_directory_and_calls_no_one(console, mock_api):
    def offered(search):
        return text_of(console.get("/zaps/offers", {"search": search}, headers=HTMX))

    assert 'href="/apps?search=pet%20shop"' in offered("pet shop") and mock_api.calls == []
    names(console, "pet")
    assert 'href="/apps/new/api?api=pets.example"' in offered("pet shop")


def test_an_api_is_installed_once_its_hosts_and_sign_in_were_shown(console, client):
    review = text_of(console.get("/apps/new/api?api=pets.example"))
    for words in ("api.pets.example", "the header X-Key", "2 of the description's 3", "TRACE"):
        assert words in review
    assert not PartnerApp.objects.exists()
    assert "not that of a built-in app" in install(console, review, key="slack")
    assert "no longer kept" in install(console, review, digest="other")
    page = install(console, review)
    assert "Pet Shop is installed" in page and "Custom request" in page
    assert list(get_app("pet_shop").triggers) == ["get_pets", "get_shops"]
    assert "Installed, as pet_shop" in text_of(console.get("/apps"))
    assert "/connections/new/pet_shop" in text_of(console.get("/connections/new"))

    again = text_of(console.post("/apps/new/api", {"api": "pets.example", "tags": "pets, "}))
    assert "becomes its next version" in again and "1 of the description's 1" in again

    client.force_login(MemberFactory().user)
    assert "no longer kept" in install(client, review)
    assert "pet_shop_2" in install(client, text_of(client.get("/apps/new/api?api=pets.example")))


@pytest.mark.parametrize(
    ("document", "words"),
    [(KEYED, "X-Key"), (DISCOVERY, "oauth2.googleapis.com"), (collection(), "api.pets.example")],
    ids=["openapi", "discovery", "postman"],
)
def test_an_app_is_made_from_a_file_or_a_url(console, mock_api, document, words):
    mock_api.on("GET", "/own", document)
    assert words in text_of(console.post("/apps/new/api", {"url": f" {mock_api.url}/own"}))
    assert "is installed" in install(console, upload(console, document))


def test_a_description_that_cannot_be_had_is_explained(console, mock_api, monkeypatch):
    def refusal(**form):
        return text_of(console.post("/apps/new/api", form), 400)

    assert "web page" in upload(console, b"<!DOCTYPE html><html>", 400)
    assert "no `openapi`" in upload(console, {"a": 1}, 400)
    assert "no tag called" in upload(console, KEYED, 400, tags="cats")
    assert "either a file or a URL" in refusal()
    assert "must start with https://" in refusal(url="pets.json")
    assert "answered 404" in refusal(url=f"{mock_api.url}/none")
    assert "does not list" in refusal(api="other")
    monkeypatch.delenv("ZAPCORE_EGRESS_ALLOW")
    with_own = type(mock_api)()  # to which no connection is open
    try:
        assert "not a public address" in refusal(url=with_own.url) and with_own.calls == []
    finally:
        with_own.close()


def test_a_package_that_no_index_lists_is_found_by_its_name(console):
    page = text_of(console.get("/apps", {"search": "@acme/piece-unlisted@1.2.3"}))
    assert "/apps/new/piece?piece=%40acme%2Fpiece-unlisted%401.2.3" in page


def test_a_piece_is_shown_and_then_installed(console, registry):  # noqa: F811
    assert "/apps/new/piece?piece=%40activepieces%2Fpiece-pet-finder" in text_of(
        console.get("/apps?search=pet")
    )
    assert "Fetch and review" in text_of(console.get("/apps/new/piece?piece=piece-not-fetched"))
    review = text_of(console.post("/apps/new/piece/review", {"piece": "piece-acme"}))
    assert 'value="piece-acme@1.0.0"' in review and not PartnerApp.objects.exists()
    form = {"package": "piece-acme@1.0.0", "digest": re.search(r'"digest" value="(\w+)', review)[1]}
    page = text_of(console.post("/apps/new/piece", form, follow=True))
    piece = get_app("acme").piece
    for words in (*piece.metadata.authors, *piece.left_out, "header authorization"):
        assert words in review and words in page
    page = text_of(console.post("/apps/acme/hosts", {"host": "files.acme.example"}, follow=True))
    assert "files.acme.example" in page and "version 2" in page


def test_the_api_searches_and_installs_as_the_pages_do(transactional_db, mock_api):
    api = ApiClient()
    found = api.get("/directory?search=pet")
    assert found["problems"] == {}
    assert [(it["kind"], it["id"]) for it in found["results"] if it["kind"] != "built_in"] == [
        ("piece", "@activepieces/piece-pet-finder"),
        ("api", "pets.example"),
    ]
    api.post("/description-inspections", {}, status=400)
    seen = api.post("/description-inspections", {"api": "pets.example"})
    assert "base_url https://api.pets.example" in " ".join(seen["destinations"])
    api.post("/descriptions", {"key": "pets", "digest": seen["digest"]}, status=201)
    assert api.get("/directory?search=pets")["results"][0]["kind"] == "installed"


def test_an_owner_installs_a_private_app_in_a_second_account(console, member):
    install(console, upload(console, KEYED))
    second = MemberFactory(user=member.user)
    console.post("/accounts", {"account_id": second.account_id})
    assert console.get("/connections/new/pet_shop", headers=HTMX).status_code == 404
    assert "/apps/new/own?own=pet_shop" in text_of(console.get("/apps"))
    assert "api.pets.example" in text_of(console.get("/apps/new/own?own=pet_shop"))
    assert "is installed" in text_of(console.post("/apps/new/own?own=pet_shop", follow=True))
    assert "/apps/new/own" not in text_of(console.get("/apps"))

    console.post("/accounts", {"account_id": member.account_id})
    assert "other accounts keep it" in text_of(console.get("/apps/pet_shop/remove"))
    assert "is removed" in text_of(console.post("/apps/pet_shop/remove", follow=True))
    assert console.get("/apps/pet_shop", headers=HTMX).status_code == 404
    assert PartnerApp.objects.get().account_id == second.account_id


def test_a_curl_command_fills_a_step_and_its_key_goes_into_a_connection(console, mock_api):
    mock_api.on("POST", "/pets", {"id": 1})
    editor = Editor(console)
    assert "Paste a curl command" in editor.add("http.request")
    command = (
        f"curl {mock_api.url}/pets -H 'X-Api-Key: s3cr3t-key' --json '{{\"a\": \"{{{{b}}}}\"}}'"
    )
    assert "never closed" in editor.edit("curl", "request", status=422, value=command + "'")
    for _ in range(2):
        page = editor.edit("curl", "request", value=command, id="sent twice")
    assert "s3cr3t" not in page + editor.text
    [connection] = Connection.objects.all()
    assert editor.data["steps"][0]["connection"] == connection.name
    editor.post("test", edit="test", at="request", value="made up")
    [call] = mock_api.calls
    assert (call.headers["X-Api-Key"], call.json) == ("s3cr3t-key", {"a": "{{b}}"})
