import copy
import json
import random
from contextlib import suppress

import pytest

from apps.integrations.openapi import importer
from apps.integrations.openapi.shapes import Shapes
from tests.apps.integrations.openapi.specs import (
    TEXT,
    TEXTS,
    body,
    load,
    parameter,
    ref,
    reply,
    spec,
)
from tests.apps.integrations.openapi.test_requests import PETS
from zapcore.errors import Refusal
from zapcore.runtime.limits import Limit

ROUNDS = 200
YAML = b"""
swagger: 2.0
info: {title: Gitea, version: 1}
paths:
  /countries:
    get:
      parameters: [{name: on, in: query, type: string, enum: [NO, 007, 1, "1.0"]}]
      responses:
        200: {schema: {type: string, example: 2024-01-01}}
"""


def test_yaml_keeps_its_text_and_the_key_avoids_built_in_apps():
    app, _ = load(YAML)
    action = app.actions["get_countries"]
    assert (app.key, action.sample) == ("gitea_api", "2024-01-01")
    assert action.inputs["on"].choices == ["NO", "007", "1", "1.0"]


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (b"", {}, "not an OpenAPI document"),
        (b"<html>", {}, "not an OpenAPI document"),
        (b"openapi: 4.0.0", {}, "not version '4.0.0'"),
        (b"openapi: 3.0.0", {}, "no operations"),
        (b"{openapi: 3.0.0, paths: {/a: {$ref: a.yaml}}}", {}, "never fetched"),
        (YAML, {"operation_ids": ["get_country"]}, "Did you mean 'get_countries'"),
        (YAML, {"tags": ["pets"]}, "no tag called"),
        (YAML, {"key": "http"}, "built-in"),
        (YAML, {"base_url": "example.com"}, "must start with"),
    ],
)
def test_refusals_name_the_cause(data, options, cause):
    with pytest.raises(Refusal, match=cause):
        load(data, **options)


def test_other_files_are_never_read(mock_api, tmp_path):
    (local := tmp_path / "pet.json").write_text('{"type": "integer"}')
    paths = {
        "/a": {"get": {"parameters": [{"$ref": f"{mock_api.url}/parameter.json"}]}},
        "/b": {"post": body({"properties": {"pet": {"$ref": str(local)}}})},
    }
    app, omissions = load(spec(paths=paths))
    assert (list(app.actions), app.actions["post_b"].inputs["pet"].type) == (["post_b"], "any")
    assert [(each.where, "never fetched" in each.reason) for each in omissions] == [
        ("GET /a", True),
        ("A schema's type", True),
    ]
    assert mock_api.calls_to("/parameter.json") == []


def test_an_actions_key_does_not_depend_on_the_pick():
    paths = {f"/{tag}": {"get": {"operationId": "list", "tags": [tag]}} for tag in "abc"}
    app, _ = load(spec(paths=paths), tags=["b"], operation_ids=["list_3"])
    assert {key: each.request.url for key, each in app.actions.items()} == {
        "list_2": "/b",
        "list_3": "/c",
    }


def test_what_passes_the_size_limit_is_listed(monkeypatch):
    monkeypatch.setattr(importer, "UNPACKED_BYTES", Limit("ZAPCORE_MAX_APP_BYTES", 2000))
    data = json.dumps(spec(paths={f"/{n}": {"get": {}} for n in range(100)})).encode()
    imported = importer.import_spec(data)
    assert 1500 < len(imported.manifest) < 2000
    assert imported.actions + len(imported.omissions) == 100
    assert "ZAPCORE_MAX_APP_BYTES" in imported.omissions[0].reason


@pytest.mark.parametrize("link", ["allOf", "oneOf", "properties"])
def test_schemas_that_double_at_each_level_are_each_read_once(link, monkeypatch):
    def level(below):
        if link == "properties":
            return {link: {"a": ref(below), "b": ref(below)}}
        return {link: [ref(below), ref(below)]}

    calls, join = [], Shapes._join

    def counted(*arguments):
        calls.append(1)
        assert len(calls) < 5000
        return join(*arguments)

    monkeypatch.setattr(Shapes, "_join", counted)
    for levels in (12, 2000):
        schemas = {str(n): level(n + 1) for n in range(levels)}
        schemas[str(levels)] = {"properties": {"a": TEXT}}
        app, _ = load(spec(body(ref(0)) | reply(ref(0)), schemas=schemas))
        assert set(app.actions["act"].inputs) & {"a", "body"}


def places_in(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places_in(node[key])


def test_a_damaged_spec_gives_a_valid_app_or_a_refusal():
    flow = {"authorizationUrl": "https://a.example/ask", "tokenUrl": "/token"}
    listed = parameter("q", schema={**TEXTS, "default": ["a"]}, style="form", explode=False)
    chosen = parameter("id", "path", {**TEXT, "enum": ["a"], "default": "a", "format": "date"})
    whole = spec(
        {"parameters": [listed, chosen], "tags": ["a"], "servers": [{"url": "https://b.example"}]}
        | body(ref("Pet"))
        | reply(ref("Cat"), example={"name": "Tom"}),
        path="/pets/{id}",
        schemas=PETS,
        schemes={
            "key": {"type": "apiKey", "in": "query", "name": "k"},
            "o": {"type": "oauth2", "flows": {"authorizationCode": flow}},
        },
        security=[{"key": [], "o": ["read"]}],
        servers=[
            {"url": "https://{a}.example", "variables": {"a": {"default": "b", "enum": ["b"]}}}
        ],
    )
    junk = [
        None,
        True,
        0,
        1.5,
        "",
        " ",
        "{{x",
        "//[",
        "\0",
        "é" * 300,
        [],
        [[]],
        [{}],
        {},
        {"a": []},
    ]
    junk += [{"$ref": "#"}, {"$ref": "#/paths"}, ref("Pet"), "object", "2.0"]
    chance, valid = random.Random(1), 0
    for _ in range(ROUNDS):
        damaged = copy.deepcopy(whole)
        for node, key in chance.sample(list(places_in(damaged)), 4):
            node[key] = chance.choice(junk)
        with suppress(Refusal):
            load(damaged)
            valid += 1
    assert valid > ROUNDS * 0.7
