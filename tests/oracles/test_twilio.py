from urllib.parse import parse_qs, urlencode
from xml.etree.ElementTree import canonicalize

import pytest

from apps.integrations.library import get_app
from tests.oracles.openapi import OpenApi
from tests.oracles.support import fixture_requests, npm_file, pypi_module
from zapcore.formats.signatures import SCHEMES, BadSignature, Delivery, verify

pytestmark = pytest.mark.slow

SDK = "twilio==9.14.1"


@pytest.fixture(scope="module")
def spec():
    path = "twilio-oai/spec/json/twilio_api_v2010.json"
    return OpenApi(npm_file("@twilio-alpha/mcp@0.7.0", path))


def test_requests_fit_the_openapi_document(spec):
    assert [p for request in fixture_requests("twilio") for p in spec.problems(request)] == []


@pytest.mark.parametrize(
    ("event", "resource"),
    [
        ("new_sms", "message"),
        ("failed_message", "message"),
        ("new_call", "call"),
        ("new_recording", "recording"),
    ],
)
def test_samples_have_only_real_fields(spec, event, resource):
    schema = spec.document["components"]["schemas"][f"api.v2010.account.{resource}"]
    assert get_app("twilio").triggers[event].sample.keys() <= schema["properties"].keys()


def test_a_spoken_message_is_the_twiml_that_the_sdk_writes():
    theirs = pypi_module(SDK, "twilio.twiml.voice_response").VoiceResponse()
    theirs.say("A & B </Say><Dial>1</Dial>", language="en-US")
    [call] = [each for each in fixture_requests("twilio") if each.url.endswith("/Calls.json")]
    assert canonicalize(parse_qs(call.body.decode())["Twiml"][0]) == canonicalize(str(theirs))


def test_the_sdks_signature_verifies():
    url, form = (
        "https://zaps.example/hooks/shared/a",
        {"Body": "Ça va? 1+1 &", "ToCity": "", "A": "b"},
    )
    signer = pypi_module(SDK, "twilio.request_validator").RequestValidator("token")
    headers = {"x-twilio-signature": signer.compute_signature(url, form)}
    delivery = Delivery("POST", url, headers, urlencode(form).encode())
    scheme = SCHEMES[get_app("twilio").delivery.signature]
    verify(scheme, b"token", delivery, now=0)
    with pytest.raises(BadSignature):
        verify(scheme, b"other", delivery, now=0)
