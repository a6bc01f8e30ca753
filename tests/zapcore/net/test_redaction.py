import html
import json
from base64 import b64encode, urlsafe_b64encode
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from zapcore.formats.bodies import parse_reply
from zapcore.net.http import Reply
from zapcore.net.redaction import Redactor
from zapcore.net.redaction_mark import MARK

SECRET = 'sk/Live+9 "é"&<x>=\\end'

ECHOES = {
    "as it is": str,
    "url": lambda text: quote(text, safe=""),
    "url twice": lambda text: quote(quote(text)),
    "form": quote_plus,
    "json": lambda text: json.dumps(text)[1:-1],
    "json in json": lambda text: json.dumps(json.dumps(text))[3:-3],
    "json from PHP": lambda text: json.dumps(text)[1:-1].replace("/", "\\/"),
    "json from Go": lambda text: json.dumps(text)[1:-1].replace("<", "\\u003C"),
    "html": html.escape,
}


@pytest.mark.parametrize("echo", ECHOES)
def test_an_escaped_echo_is_removed(echo):
    assert Redactor([SECRET]).text(f"a {ECHOES[echo](SECRET)} b") == f"a {MARK} b"


@pytest.mark.parametrize("encode", [b64encode, urlsafe_b64encode])
@pytest.mark.parametrize("before", ["", "u", "u:", "us:"])
def test_a_base64_echo_is_removed_wherever_it_starts(before, encode):
    left = Redactor([SECRET]).text(encode(f"{before}{SECRET}!".encode()).decode())
    assert len(left.replace(MARK, "")) <= 8


def test_body_headers_and_url_are_all_cleaned():
    echoed = Reply(
        200, {"x-echo": "Bearer tok_12345"}, b'{"t":"tok_12345"}', "http://a/?k=tok_12345"
    )
    assert Redactor(["tok_12345"]).reply(echoed) == Reply(
        200, {"x-echo": f"Bearer {MARK}"}, f'{{"t":"{MARK}"}}'.encode(), f"http://a/?k={MARK}"
    )


@pytest.mark.parametrize(
    "weak", ["acmecorp", "1234", "12345678", "true", "Summer2027!", "acme-corp", "2027-01-04"]
)
def test_a_weak_secret_is_looked_for_only_in_a_refusal(weak):
    body = f'{{"a": "ann@{weak}.com", "b": "{weak}", "amount": 1234, "paid": true}}'.encode()
    assert Redactor([weak]).reply(Reply(200, {}, body)).body == body
    refusal = Redactor([weak]).reply(Reply(401, {}, body))
    assert json.loads(refusal.body)["b"] == MARK


def test_a_secret_that_is_in_the_servers_name_is_weak():
    redactor = Redactor(["acme-corporation"], shown="https://acme-corporation.example")
    assert redactor.text("ann@acme-corporation.example") == "ann@acme-corporation.example"


def test_a_weak_secret_is_removed_in_the_form_in_which_it_was_sent():
    redactor = Redactor(["1234"], [("X-Key", "1234"), ("Authorization", "Bearer 1234")])
    echo = {"x-key": "1234", "raw": "X-Key: 1234", "a": "Bearer 1234", "amount": "1234"}
    cleaned = json.loads(redactor.reply(Reply(200, {}, json.dumps(echo).encode())).body)
    assert cleaned == {"x-key": MARK, "raw": MARK, "a": MARK, "amount": "1234"}


@pytest.mark.parametrize(
    ("content_type", "body", "left"),
    [
        ("application/json", b'{"n":1234567890123456,"m":2}', {"n": MARK, "m": 2}),
        ("application/json", b'"k 1234567890123456"', f"k {MARK}"),
        ("text/plain; charset=latin-1", b"caf\xe9 1234567890123456", f"café {MARK}"),
    ],
)
def test_a_document_is_still_readable_without_its_secret(content_type, body, left):
    reply = Redactor(["1234567890123456"]).reply(Reply(200, {"content-type": content_type}, body))
    assert parse_reply(reply.body, reply.headers["content-type"]).value == left


def test_a_secret_that_holds_another_is_removed_whole():
    assert Redactor(["a1b2c3d4", "a1b2c3d4-refresh"]).text("a1b2c3d4-refresh") == MARK


@settings(max_examples=40)
@given(st.text(st.characters(exclude_categories=["C"]), min_size=16, max_size=20))
def test_no_secret_survives_any_echo(secret):
    redactor = Redactor([secret])
    for echo in ECHOES.values():
        assert echo(secret) not in redactor.text(f"({echo(secret)})")
