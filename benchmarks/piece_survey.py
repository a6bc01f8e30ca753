"""Install published pieces, and run each of their actions against a stand-in on loopback.

    python -m benchmarks.piece_survey [NAME[@VERSION]...] [--verbose]

A name is what follows `@activepieces/piece-`. An action passes if the stand-in gets a request from
it that has the connection's real secret, and no placeholder or `undefined`. Inputs are made up.
A login does not count, but the token that it gives does.
"""

# ruff: noqa: E402
from gevent import monkey

monkey.patch_all()

import argparse
import os
import re
from base64 import b64decode
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from urllib.parse import unquote

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
os.environ["ZAPCORE_EGRESS_ALLOW"] = "127.0.0.0/8"
django.setup()

from msgspec.structs import replace

from apps.integrations.access import Access, access_for, check_fields
from apps.integrations.operator import setting_name
from apps.integrations.pieces import calling, npm
from apps.integrations.pieces.actions import PieceStep, perform_piece
from apps.integrations.pieces.installing import draft_of
from apps.integrations.pieces.manifest import kept_name
from apps.integrations.pieces.rehearsal import INPUT_HOST, made_up, made_up_input
from tests.support.mock_api import Answer, MockApi
from zapcore.errors import Refusal
from zapcore.formats.files import NewFiles
from zapcore.net import http
from zapcore.outcomes import Fail, Interrupted

PINNED = Path(__file__).with_name("piece_survey.txt")
SECRET = "surveysecret0123456789"
LOGIN = re.compile(r"(login|token|token-auth)/?$")
MOST_REQUESTS = 4


class Vendor(MockApi):
    def _next_answer(self, call):
        is_login = call.method == "POST" and LOGIN.search(call.path)
        return Answer(json=dict.fromkeys(("token", "access_token"), SECRET) if is_login else {})


@dataclass
class Caller:
    """The road's check of the host and its signing, without its database."""

    access: Access
    account_id: int = 0
    notes: list = field(default_factory=list)
    sent: int = 0

    @property
    def connection(self):
        return self.access.public

    def send(self, call):
        self.sent += 1
        if self.sent > MOST_REQUESTS:
            raise Interrupted(Fail("That is enough."))
        request = call.request
        request.url = self.access.locate(request.url)
        reply = http.send(self.access.sign(request) if call.signed else request, account_id=0)
        call.judge(reply)
        return reply


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", default=PINNED.read_text().split())
    parser.add_argument("--verbose", action="store_true", help="name each action that fails")
    options = parser.parse_args()
    vendor, counts = Vendor(), defaultdict(Counter)
    for name in options.names:
        fetched, code = npm.fetch(f"@activepieces/piece-{name}")
        has_framework = re.search(
            rb"node_modules/@activepieces/(pieces-)?framework/", npm.source_of(code)
        )
        age = "Older, with dependencies" if has_framework else "Current bundles"
        calling._codes[fetched.digest] = code
        try:
            app = draft_of("surveyed", fetched, code, account_id=0)
        except Refusal as refusal:
            counts[age][re.sub(r"^.*? can run here\. ", "", str(refusal))[:120]] += 1
            print(f"{name} ({age}): {refusal}", flush=True)
            continue
        counts[age]["Installed"] += 1
        os.environ[setting_name(app, "origin")] = vendor.url
        about, left_out = app.piece.metadata, app.piece.left_out
        results = {key: try_action(app, key, vendor) for key in about.actions}
        counts[f"{age}: actions"].update(cause for cause, _ in results.values())
        listed = (left_out.get(f"triggers.{key}", "Listed") for key in about.triggers)
        counts[f"{age}: triggers"].update(listed)
        failed = {key: each for key, each in results.items() if each[0] != "Passed"}
        passed = f"{len(results) - len(failed)} of {len(results)}"
        print(f"{name} ({age}): {passed}, at {app.hosts}, in {app.piece.places}", flush=True)
        for key, (cause, words) in failed.items() if options.verbose else ():
            print(f"    {key}: {cause} {words[:150]!r}", flush=True)
    for title, causes in sorted(counts.items()):
        print(f"\n{title}: {causes.total()}")
        for cause, count in causes.most_common():
            print(f"{count:6} {count / causes.total():6.1%}  {cause}")


def ways_in(app):
    """Each kind of sign-in, and each of the first choices in its fields."""
    for kind, auth in app.connection.auth.items() if app.connection else ():
        yield connect(app, kind, {})
        for name, each in auth.fields.items():
            yield from (connect(app, kind, {name: it}) for it in (each.choices or [])[1:2])
    if not app.connection:
        yield access_for(app, None)


def connect(app, kind, chosen):
    auth = app.connection.auth[kind]
    given = {"auth": kind} | ({"access_token": SECRET} if auth.oauth2 else {})
    for name, each in auth.fields.items():
        if each.secret:
            given[name] = SECRET
        elif f"{{{{connection.{name}}}}}" in app.hosts:
            given[name] = "https://vendor.example"
        elif each.required or (chosen and each.type == "text"):
            given[name] = made_up(name, each, NewFiles())
    kept = {kept_name(path): "https://vendor.example" for path in app.piece.token_values}
    return access_for(app, check_fields(app, given | chosen) | kept)


def try_action(app, key, vendor):
    """The cause, and the piece's own words. It is tried with each sign-in, and with every input."""
    if reason := app.piece.left_out.get(f"actions.{key}"):
        return f"Left out: {reason}", ""
    inputs = app.actions[key].inputs
    every = {name: replace(each, required=True) for name, each in inputs.items()}
    failures = []
    for access, given in product(ways_in(app), (inputs, every)):
        if (result := attempt(app, key, access, given, vendor))[0] == "Passed":
            return result
        failures.append(result)
    return failures[0]


def attempt(app, key, access, inputs, vendor):
    files = NewFiles()

    def load_fields(name, input):
        with suppress(Interrupted, Refusal):
            order = {"kind": "action", "name": key, "property": name, "input": input, "store": {}}
            call = calling.PieceCall(app, Caller(access), files=files)
            return calling.fields_in(call.run("fields", **order).value)
        return {}

    input, words = made_up_input(inputs, files, load_fields), ""
    vendor.calls.clear()
    try:
        step = {"step": PieceStep(), "files": files, "use_store": lambda *_: {}}
        perform_piece(app, key, input, Caller(access), **step)
    except Interrupted as stop:
        words = str(stop)
    sent = [text_of(call) for call in vendor.calls if not LOGIN.search(call.path)]
    needs_secret = access.secrets and app.piece.metadata.actions[key].needs_auth
    if signed := [each for each in sent if SECRET in each or not needs_secret]:
        if re.search(r"zcsecret|undefined|\[object Object\]", signed[0]):
            return "A made-up input or reply left a gap in the request", signed[0]
        return "Passed", ""
    if INPUT_HOST in words and "may not call" in words:
        return "It calls a host that its input names, which has to be allowed", words
    if "may not call" in words:
        return "It calls a host that was not found", words
    if sent:
        return "Its request has no secret", sent[0]
    return ("It refused the made-up input", words) if words else ("It needs no request", "")


def text_of(call):
    login = ""
    with suppress(ValueError):
        login = b64decode(call.headers.get("authorization", "").rpartition(" ")[2]).decode()
    target = unquote(f"{call.path}?{call.query_string}")
    return f"{call.method} {target} {login} {dict(call.headers)} {call.body!r}"


if __name__ == "__main__":
    main()
