"""Telegram publishes no spec, so the oracle is aiogram, whose types are made from its manual."""

import json
from urllib.parse import parse_qsl, urlsplit

import pytest

from apps.integrations.library import get_app
from apps.integrations.runtime import hooks
from tests.apps.integrations.callers import ScriptedCaller, answer
from tests.oracles.support import fixture_requests, pypi_module
from zapcore.formats.bodies import parse_body
from zapcore.mappings import compile_template

pytestmark = pytest.mark.slow

SDK = "aiogram==3.34.0"


def queue_requests():
    app = get_app("telegram")
    replies = [answer({"ok": True, "result": []}) for _ in range(3)]
    caller = ScriptedCaller(app, *replies, fields={"token": "1:a"})
    hooks.clear_queue(app, "new_message", {}, caller, url="https://zaps.example/hooks/a")
    hooks.pull(app, "new_message", {}, caller, {"update_id": 7})
    return caller.requests


def test_requests_fit_the_methods():
    methods = pypi_module(SDK, "aiogram.methods")
    for request in fixture_requests("telegram") + queue_requests():
        url = urlsplit(request.url)
        name = url.path.rpartition("/")[2]
        values = dict(parse_qsl(url.query))
        if request.body:
            values = parse_body(request.body, request.headers["Content-Type"]).value
        method = getattr(methods, name[0].upper() + name[1:]).model_validate(values)
        assert not method.model_extra, json.dumps(values)


def test_the_updates_that_we_ask_for_exist_and_samples_have_only_real_fields():
    types = pypi_module(SDK, "aiogram.types")
    kinds = {
        "message": types.Message,
        "channel_post": types.Message,
        "callback_query": types.CallbackQuery,
    }
    for trigger in get_app("telegram").triggers.values():
        asked = trigger.hook.subscribe.json["allowed_updates"]
        assert trigger.hook.items in asked and set(asked) <= types.Update.model_fields.keys()
        fields = kinds[trigger.hook.items].model_fields
        assert trigger.sample.keys() <= {field.alias or name for name, field in fields.items()}


def test_markdown_is_escaped_as_the_library_escapes_it():
    text = "".join(map(chr, range(32, 127)))
    theirs = pypi_module(SDK, "aiogram.utils.text_decorations").markdown_decoration.quote(text)
    escape = get_app("telegram").actions["send_message"].inputs["markdown"].escape
    assert compile_template("{{text}}", escape).render({"text": text}) == theirs
