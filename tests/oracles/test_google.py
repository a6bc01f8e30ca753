"""The Google apps' requests and scopes, held to Google's own discovery documents."""

import json
import re
from email import message_from_bytes
from functools import cache
from urllib.parse import parse_qsl, urlsplit

import pytest

from apps.integrations.library import get_app
from tests.oracles.support import fixture_requests, pypi_file
from zapcore.net.http import Request

pytestmark = pytest.mark.slow

PIN = "google-api-python-client==2.204.1"
TYPES = {"string": str, "boolean": bool, "integer": int, "array": list, "object": dict}


@cache
def methods():
    """A pattern for each method's URL, with the method and its document."""

    def within(resource):
        yield from resource.get("methods", {}).values()
        for inner in resource.get("resources", {}).values():
            yield from within(inner)

    found, folder = [], pypi_file(PIN, "googleapiclient/discovery_cache/documents")
    for name in ("sheets.v4", "drive.v3", "gmail.v1", "calendar.v3"):
        api = json.loads((folder / f"{name}.json").read_bytes())
        for method in within(api):
            paths = [api["servicePath"] + method["path"]]
            if upload := method.get("mediaUpload"):
                paths.append(upload["protocols"]["simple"]["path"].lstrip("/"))
            for path in paths:
                pattern = re.sub(r"\\\{.*?\}", "[^/:]+", re.escape(api["rootUrl"] + path))
                found.append((f"{method['httpMethod']} {pattern}", method, api))
    return found


def problems(request, scopes):
    line = f"{request.method} {request.url.partition('?')[0]}"
    matches = [found for found in methods() if re.fullmatch(found[0], line)]
    if not matches:
        yield f"There is no {line}"
        return
    _, method, api = min(matches, key=lambda found: found[0].count("[^"))
    if not set(scopes) & set(method["scopes"]):
        yield f"No scope allows {method['id']}"
    declared = api["parameters"] | method.get("parameters", {})
    for name, value in parse_qsl(urlsplit(request.url).query):
        parameter = declared.get(name, {})
        form = {"boolean": "true|false", "integer": r"\d+"}.get(parameter.get("type"), ".+")
        if not parameter or not re.fullmatch("|".join(parameter.get("enum", [form])), value):
            yield f"{method['id']} does not take {name}={value}"
    if request.body:
        yield from mismatches(json.loads(metadata_of(request)), method["request"], api, "body")


def metadata_of(request):
    if "/upload/" not in request.url:
        return request.body
    header = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
    metadata, media = message_from_bytes(header + request.body).get_payload()
    assert media.get_content_type() == "message/rfc822"
    return metadata.get_payload()


def mismatches(value, schema, api, at):
    schema = api["schemas"][schema["$ref"]] if "$ref" in schema else schema
    if value is None or schema["type"] == "any":
        return
    if not isinstance(value, TYPES[schema["type"]]):
        yield f"{at} is not of type {schema['type']}"
    elif isinstance(value, list):
        for each in value:
            yield from mismatches(each, schema["items"], api, f"{at}[]")
    elif isinstance(value, dict):
        for name, member in value.items():
            if name in schema["properties"]:
                yield from mismatches(member, schema["properties"][name], api, f"{at}.{name}")
            else:
                yield f"{at}.{name} is not declared"


def scopes_of(key):
    return get_app(key).connection.auth["oauth2"].oauth2.scopes


@pytest.mark.parametrize("key", ["google_sheets", "gmail", "google_calendar"])
def test_every_request_is_one_that_google_describes_and_our_scopes_allow(key):
    assert [p for each in fixture_requests(key) for p in problems(each, scopes_of(key))] == []


def test_the_check_finds_faults():
    url = "https://www.googleapis.com/calendar/v3/calendars/primary/events?sendUpdates=some"
    request = Request("POST", url, {}, b'{"title": "x", "start": "today"}')
    assert list(problems(request, scopes_of("gmail"))) == [
        "No scope allows calendar.events.insert",
        "calendar.events.insert does not take sendUpdates=some",
        "body.title is not declared",
        "body.start is not of type object",
    ]
