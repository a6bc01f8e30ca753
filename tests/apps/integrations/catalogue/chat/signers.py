"""The headers of a signed delivery, from the vendor's own code or from a few lines like it."""

import hmac
import time
from base64 import b64encode

import pytest

from tests.apps.integrations.catalogue.chat.members import SECRET
from tests.oracles.support import pypi_module

SLACK_SDK = "slack_sdk==3.53.0"
HUBSPOT_CLIENT = "hubspot-api-client==12.0.0"

by_us_and_the_vendor = pytest.mark.parametrize(
    "vendor", [pytest.param(False, id="ours"), pytest.param(True, id="sdk", marks=pytest.mark.slow)]
)


def slack_headers(body, *, vendor=False, secret=SECRET, age=0):
    stamp = str(int(time.time() - age))
    if vendor:
        signer = pypi_module(SLACK_SDK, "slack_sdk.signature").SignatureVerifier(secret)
        signature = signer.generate_signature(timestamp=stamp, body=body)
    else:
        signed = f"v0:{stamp}:".encode() + body
        signature = "v0=" + hmac.digest(secret.encode(), signed, "sha256").hex()
    return {"x_slack_signature": signature, "x_slack_request_timestamp": stamp}


def hubspot_headers(url, body, *, vendor=False, secret=SECRET, age=0):
    stamp = str(int((time.time() - age) * 1000))
    if vendor:
        signer = pypi_module(HUBSPOT_CLIENT, "hubspot.utils.signature").Signature
        signature = signer.get_signature(secret, body.decode(), "v3", url, "POST", stamp)
    else:
        signed = f"POST{url}".encode() + body + stamp.encode()
        signature = b64encode(hmac.digest(secret.encode(), signed, "sha256")).decode()
    return {"x_hubspot_signature_v3": signature, "x_hubspot_request_timestamp": stamp}
