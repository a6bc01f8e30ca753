"""Small specs, and the requests that their imported apps make."""

import json

import msgspec

from apps.integrations.checks import manifest_problems
from apps.integrations.manifest import App
from apps.integrations.openapi.importer import import_spec
from apps.integrations.partners.trust import trust_problems
from apps.integrations.runtime.actions import perform
from tests.apps.integrations.callers import ScriptedCaller, answer
from zapcore.formats import jsonio

SERVER = "https://api.pets.example/v1"
TEXT, INTEGER = {"type": "string"}, {"type": "integer"}
TEXTS = {"type": "array", "items": TEXT}


def spec(operation=None, *, path="/pets", method="post", schemas=None, schemes=None, **root):
    return {
        "openapi": "3.1.0",
        "info": {"title": "Pet Shop"},
        "servers": [{"url": SERVER}],
        "paths": {path: {method: {"operationId": "act", **(operation or {})}}},
        "components": {"schemas": schemas or {}, "securitySchemes": schemes or {}},
        **root,
    }


def swagger(operation, **root):
    paths = {"/pets": {"post": {"operationId": "act", **operation}}}
    return {"swagger": "2.0", "host": "api.pets.example", "basePath": "/v1", "paths": paths} | root


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def parameter(name, where="query", schema=TEXT, **more):
    return {"name": name, "in": where, "schema": schema, **more}


def body(schema, media_type="application/json", **more):
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema, **more}}}}


def reply(schema, **more):
    return {"responses": {"200": {"content": {"application/json": {"schema": schema, **more}}}}}


def load(document, **options):
    """The app, which must be one that can be pushed, and what was left out."""
    data = document if isinstance(document, bytes) else json.dumps(document).encode()
    imported = import_spec(data, **options)
    app = msgspec.convert(jsonio.load_document(imported.manifest.encode()), App)
    assert (manifest_problems(app) or trust_problems(app)) == []
    return app, imported.omissions


def sent(document, input=None, *, fields=None, files=None, **options):
    app, _ = load(document, **options)
    caller = ScriptedCaller(app, answer({}), fields=fields)
    perform(app, "act", input or {}, caller, idempotency_key="step-key", files=files)
    return caller.requests[0]
