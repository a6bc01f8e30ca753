import pytest

from apps.integrations.library import app_keys
from tests.support.api_client import ApiClient
from tests.support.limits import lower
from tests.support.mock_api import Answer

CHOICES = "/apps/gitea/choices/labels"
REPO = {"owner": "acme", "repo": "shop"}


@pytest.fixture
def connection(transactional_db, api, mock_api, monkeypatch):
    monkeypatch.setenv("ZAPCORE_EGRESS_ALLOW", "127.0.0.0/8")
    mock_api.on("GET", "/api/v1/user", {"login": "ada"})
    fields = {"base_url": mock_api.url, "token": "tok-123456"}
    made = api.post("/connections", {"app": "gitea", "name": "git", "fields": fields})
    return made["connection_id"]


def test_every_app_is_listed_once(api):
    assert tuple(app["key"] for app in api.all_pages("/apps?limit=3")) == app_keys()


def test_an_app_has_what_an_editor_needs(api):
    app = api.get("/apps/gitea")
    token = {field["key"]: field for field in app["auth"][0]["fields"]}["token"]
    assert (token["secret"], token["required"], token["label"]) == (True, True, "Token")
    trigger = app["triggers"][0]
    assert (trigger["key"], trigger["instant"], trigger["sample"]["number"]) == (
        "new_issue",
        True,
        7,
    )
    assert trigger["inputs"][1]["choices_from"] == "repos"
    assert {"key": "repos", "needs": ["owner"]} in app["choices"]
    api.get("/apps/gitae", status=404)


def test_choices_are_loaded_through_a_connection(connection, api, mock_api):
    mock_api.on("GET", "/api/v1/repos/acme/shop/labels", [{"name": "bug"}], [])
    found = api.post(CHOICES, {"connection": "git", "input": REPO})
    assert found["results"] == [{"value": "bug", "label": "bug"}]
    assert mock_api.calls[-1].headers["Authorization"] == "token tok-123456"


def test_choices_that_cannot_be_loaded(connection, api, mock_api):
    body = {"connection": connection, "input": REPO}
    ApiClient().post(CHOICES, body, status=404)
    api.post("/apps/gitea/choices/colours", body, status=404)
    api.post(CHOICES, {"input": REPO}, status=400)
    assert "owner" in api.post(CHOICES, {"connection": connection}, status=422)["detail"]
    mock_api.on("GET", "/api/v1/repos/acme/shop/labels", Answer(502))
    assert "502" in api.post(CHOICES, body, status=503)["detail"]


def test_the_manifest_schema_is_published(api):
    assert "triggers" in api.get("/manifest-schema")["$defs"]["App"]["properties"]


def test_choices_stop_at_their_limit(connection, api, mock_api, monkeypatch):
    lower(monkeypatch, "ZAPCORE_MAX_CHOICES", 2)
    mock_api.on("GET", "/api/v1/repos/acme/shop/labels", [{"name": name} for name in "abc"])
    found = api.post(CHOICES, {"connection": "git", "input": REPO})
    assert [choice["value"] for choice in found["results"]] == ["a", "b"]
