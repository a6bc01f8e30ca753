import json

import pytest

from tests.apps.integrations.callers import MemoryFiles
from tests.apps.integrations.openapi.specs import (
    INTEGER,
    SERVER,
    TEXT,
    TEXTS,
    body,
    load,
    parameter,
    ref,
    reply,
    sent,
    spec,
    swagger,
)
from zapcore.formats.files import File
from zapcore.outcomes import Interrupted

FORM = "application/x-www-form-urlencoded"


def test_parameters_and_a_body_that_share_a_name_all_arrive():
    parameters = [
        parameter("petId", "path", INTEGER),
        parameter("pet-id"),
        parameter("unused"),
        parameter("X-Trace", "header"),
        parameter("Idempotency-Key", "header", required=True),
        parameter("session", "cookie", required=True),
    ]
    fields = {"properties": {"petId": INTEGER, "id": {**INTEGER, "readOnly": True}}}
    document = spec({"parameters": parameters, **body(fields)}, path="/pets/{petId}")
    input = {"pet_id": "7", "query_pet_id": "a&b", "body_pet_id": "8", "x_trace": "t"}

    request = sent(document, input | {"session": "a; b"})

    assert (request.method, request.url) == ("POST", f"{SERVER}/pets/7?pet-id=a%26b")
    assert json.loads(request.body) == {"petId": 8}
    assert request.headers == {
        "X-Trace": "t",
        "Idempotency-Key": "step-key",
        "Cookie": "session=a%3B%20b",
        "Content-Type": "application/json",
    }
    assert "id" not in load(document)[0].actions["act"].inputs


@pytest.mark.parametrize(
    ("described", "value", "query"),
    [
        (parameter("q", schema=TEXTS), ["a", "b"], "q=a&q=b"),
        (parameter("q", schema=TEXTS, explode=False), ["a", "b"], "q=a%2Cb"),
        (parameter("q", schema=TEXTS, style="pipeDelimited"), ["a", "b"], "q=a%7Cb"),
        (parameter("q", schema={"type": "object"}, style="deepObject"), {"a": 1}, "q%5Ba%5D=1"),
        (parameter("filter", schema={"properties": {"q": TEXT}}), "a", "q=a"),
        ({"name": "q", "in": "query", "content": {"application/json": {}}}, [1], "q=%5B1%5D"),
    ],
)
def test_query_styles(described, value, query):
    document = spec({"parameters": [described]})
    assert sent(document, {"q": value}).url == f"{SERVER}/pets?{query}"
    assert sent(document).url == f"{SERVER}/pets"


@pytest.mark.parametrize(
    ("written", "query"),
    [
        ({}, "a%2Cb"),
        ({"collectionFormat": "multi"}, "a&q=b"),
        ({"collectionFormat": "tsv"}, "a%09b"),
    ],
)
def test_swagger_lists(written, query):
    document = swagger({"parameters": [{"name": "q", "in": "query", **TEXTS, **written}]})
    assert sent(document, {"q": ["a", "b"]}).url == f"{SERVER}/pets?q={query}"


def test_a_path_input_fills_one_segment_unless_the_spec_says_more():
    assert sent(spec(path="/a/{name}"), {"name": "b/c"}).url == f"{SERVER}/a/b%2Fc"
    greedy = spec(path="/a/{name+}#again")
    assert sent(greedy, {"name": "b/c d?"}).url == f"{SERVER}/a/b/c%20d%3F"
    with pytest.raises(Interrupted, match="pattern"):
        sent(greedy, {"name": "b/../../admin"})


@pytest.mark.parametrize(
    ("description", "path"),
    [("Format is `projects/{project}`.", "projects/1"), ("From GET /a/{id}.", "projects%2F1")],
)
def test_a_path_input_that_is_described_as_a_resource_name(description, path):
    described = {"parameters": [parameter("name", "path", description=description)]}
    assert sent(spec(described, path="/{name}"), {"name": "projects/1"}).url == f"{SERVER}/{path}"


def test_only_a_required_default_is_sent():
    fields = {
        "required": ["kind", "size"],
        "properties": {
            "kind": {"const": "pet"},
            "size": {**INTEGER, "default": "2"},
            "public": {"type": ["boolean", "null"], "default": False},
        },
    }
    assert json.loads(sent(spec(body(fields))).body) == {"kind": "pet", "size": 2}
    public = load(spec(body(fields)))[0].actions["act"].inputs["public"]
    assert (public.type, public.help) == ("boolean", "Default: false.")


def test_forms():
    fields = {"properties": {"name": TEXT, "tags": TEXTS}}
    input = {"name": "a b", "tags": ["x", "y"]}
    assert sent(spec(body(fields, FORM)), input).body == b"name=a+b&tags=x&tags=y"
    deep = body(fields, FORM, encoding={"tags": {"style": "deepObject"}})
    assert sent(spec(deep), input).body == b"name=a+b&tags%5B%5D=x&tags%5B%5D=y"
    old = [{"name": name, "in": "formData", **each} for name, each in fields["properties"].items()]
    assert sent(swagger({"parameters": old}), input).body == b"name=a+b&tags=x%2Cy"


def test_files():
    files = MemoryFiles()
    photo = files.save(File("cat.png", "image/png", b"\x89PNG"))
    binary = {**TEXT, "format": "binary"}
    parts = body(
        {"properties": {"photo": binary, "meta": {"type": "object"}}}, "multipart/form-data"
    )
    request = sent(spec(parts), {"photo": photo, "meta": {"a": 1}}, files=files)
    assert b'filename="cat.png"' in request.body
    assert b'name="meta"\r\n\r\n{"a":1}' in request.body

    old = swagger({"parameters": [{"name": "photo", "in": "formData", "type": "file"}]})
    assert b"\r\n\r\n\x89PNG\r\n" in sent(old, {"photo": photo}, files=files).body

    request = sent(spec(body(binary, "image/*")), {"body": photo}, files=files)
    assert (request.body, request.headers["Content-Type"]) == (b"\x89PNG", "image/png")


def test_a_body_without_named_members_is_one_input():
    request = sent(spec(body(TEXTS, "application/vnd.pets+json")), {"body": ["a"]})
    assert (request.body, request.headers["Content-Type"]) == (
        b'["a"]',
        "application/vnd.pets+json",
    )
    xml = spec(body({"properties": {"a": TEXT}}, "application/xml"))
    assert sent(xml, {"body": "<a/>"}).body == b"<a/>"
    assert load(xml)[0].actions["act"].inputs["body"].escape == "xml"


PETS = {
    "Pet": {
        "required": ["name"],
        "properties": {"name": TEXT, "mother": ref("Pet")},
        "oneOf": [ref("Cat"), ref("Dog")],
    },
    "Cat": {
        "allOf": [
            ref("Pet"),
            {
                "required": ["lives", "kind"],
                "properties": {"lives": INTEGER, "kind": {"const": "cat"}},
            },
        ]
    },
    "Dog": {
        "allOf": [ref("Pet"), {"required": ["kind"], "properties": {"kind": {"enum": ["dog"]}}}]
    },
}


@pytest.mark.parametrize("order", [("Pet", "Dog"), ("Dog", "Pet")])
def test_inheritance_and_alternatives_that_form_a_cycle(order):
    paths = {f"/{name}": {"put": {"operationId": name, **body(ref(name))}} for name in order}
    app, omissions = load(spec(schemas=PETS, paths=paths))

    pet, dog = app.actions["pet"].inputs, app.actions["dog"].inputs
    assert {name: (field.type, field.required) for name, field in pet.items()} == {
        "name": ("text", True),
        "mother": ("object", False),
        "lives": ("integer", False),
        "kind": ("text", True),
    }
    assert (pet["kind"].choices, pet["kind"].default) == (["cat", "dog"], None)
    assert (set(dog), dog["kind"].default, omissions) == ({"name", "mother", "kind"}, "dog", [])


def test_samples_and_outputs():
    members = {
        "id": INTEGER,
        "born": {**TEXT, "format": "date-time"},
        "name": {**TEXT, "examples": ["Tom"]},
        "password": {**TEXT, "writeOnly": True},
        "nest": ref("Nest"),
    }
    nest = {"Nest": {"type": "array", "items": ref("Nest")}}
    action = load(spec(reply({"properties": members}, example={"id": 9}), schemas=nest))[0].actions
    sample, outputs = action["act"].sample, action["act"].outputs
    assert sample == {"id": 9, "born": "2025-01-31T09:30:00Z", "name": "Tom", "nest": [[[]]]}
    assert [field.type for field in outputs.values()] == ["integer", "datetime", "text", "list"]


@pytest.mark.parametrize("text", ["{{connection.api_key}}", "{{", "{{{a}}}", '{{"{{"}}'])
def test_a_specs_text_never_becomes_a_mapping(text):
    described = {**TEXT, "description": text, "default": text, "example": text}
    fields = {"required": [text], "properties": {text: described}}
    operation = {"summary": text, "description": text, **body(fields), **reply(fields)}
    operation["parameters"] = [parameter(text, schema=described, required=True)]
    document = spec(
        operation,
        path="/a/{{connection.api_key}}",
        info={"title": text, "description": text},
        schemes={text: {"type": "apiKey", "in": "header", "name": "Key", "description": text}},
    )

    request = sent(document, fields={"api_key": "hidden"})

    assert json.loads(request.body) == {text: text}
    assert request.url.startswith(f"{SERVER}/a/%7B%7Bconnection.api_key%7D%7D?%7B%7B")
    assert "hidden" not in request.url


def test_an_empty_id_does_not_fall_back_on_the_specs_default():
    id = parameter("id", "path", {**INTEGER, "default": 1})
    form = parameter("form", "path", {"enum": ["json", "xml"], "default": "json"})
    document = spec({"parameters": [id, form]}, path="/pets/{id}.{form}", method="delete")
    assert sent(document, {"id": 7}).url == f"{SERVER}/pets/7.json"
    with pytest.raises(Interrupted, match="required"):
        sent(document, {"id": ""})


def test_the_items_of_a_list_get_their_type():
    lists = {"ids": {"type": "array", "items": INTEGER}, "tags": TEXTS}
    request = sent(spec(body({"properties": lists})), {"ids": "7", "tags": [1, "a"]})
    assert json.loads(request.body) == {"ids": [7], "tags": ["1", "a"]}


def test_a_subtype_narrows_the_choices_that_it_inherits():
    pet = {"required": ["kind"], "properties": {"kind": {"enum": ["cat", "dog"], "default": "cat"}}}
    dog = {"allOf": [pet, {"properties": {"kind": {"const": "dog"}}}]}
    assert json.loads(sent(spec(body(dog))).body) == {"kind": "dog"}


def test_text_cannot_close_the_quotes_around_it_in_a_path():
    document = spec({"parameters": [parameter("q", "path")]}, path="/search(q='{q}')")
    assert sent(document, {"q": "O'Hara"}).url == f"{SERVER}/search(q='O%27%27Hara')"


def test_a_write_is_repeated_only_if_the_spec_names_an_idempotency_key():
    keyed = spec({"parameters": [parameter("Idempotency-Key", "header")]})
    assert load(keyed)[0].actions["act"].idempotent == "1h"
    assert load(spec({"parameters": []}))[0].actions["act"].idempotent is None
