import gzip
import hmac
import json
from base64 import b64encode

import pytest

from apps.connections.authorization import is_signed
from apps.integrations.access import oauth_of
from apps.integrations.library import get_app
from tests.oracles.support import fixture_requests, npm_file, pypi_module, run_node
from zapcore.formats.signatures import SCHEMES, Delivery, verify

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def graphql():
    return pypi_module("graphql-core==3.3.2", "graphql")


@pytest.fixture(scope="module")
def schema(graphql):
    version = get_app("shopify").base_url.rpartition("/")[2]
    packed = npm_file("@shopify/dev-mcp@1.16.0", f"dist/data/admin_{version}.json.gz")
    introspection = json.loads(gzip.decompress(packed.read_bytes()))["data"]
    return graphql.build_client_schema(introspection, assume_valid=True)


def test_queries_and_variables_fit_the_schema_and_use_nothing_deprecated(graphql, schema):
    rules = [*graphql.specified_rules, graphql.NoDeprecatedCustomRule]
    problems = set()
    for request in fixture_requests("shopify"):
        sent = json.loads(request.body)
        document = graphql.parse(sent["query"])
        problems |= {error.message for error in graphql.validate(schema, document, rules)}
        declared = document.definitions[0].variable_definitions or ()
        assert sent["variables"].keys() <= {each.variable.name.value for each in declared}
        coerced = graphql.get_variable_values(schema, declared, sent["variables"])
        problems |= {error.message for error in coerced} if isinstance(coerced, list) else set()
    assert problems == set()


def test_every_topic_exists(schema):
    topics = {each.hook.subscribe.json["topic"] for each in get_app("shopify").triggers.values()}
    assert topics <= schema.get_type("WebhookSubscriptionTopic").values.keys()


def test_the_sdk_and_we_accept_the_same_webhook():
    body = '{"title": "Café"}'
    signature = b64encode(hmac.digest(b"secret", body.encode(), "sha256")).decode()
    headers = {"x-shopify-hmac-sha256": signature, "x-shopify-shop-domain": "acme.myshopify.com"}
    sdk = pypi_module("shopifyapp==1.0.2", "shopify_app").ShopifyApp("client", "secret")
    assert sdk.verify_webhook_req(
        {"method": "POST", "url": "", "headers": headers, "body": body}
    ).ok
    scheme = SCHEMES[get_app("shopify").delivery.signature]
    verify(scheme, b"secret", Delivery("POST", "", headers, body.encode()), now=0)


def test_a_callback_that_the_sdk_signs_verifies():
    query = {
        "state": "a-b_c",
        "code": "1f",
        "shop": "acme.myshopify.com",
        "host": "YWNtZQ==",
        "timestamp": "1",
    }
    script = """
        await import("@shopify/shopify-api/adapters/node");
        const signer = await import(
            "./node_modules/@shopify/shopify-api/dist/esm/lib/utils/hmac-validator.mjs");
        return signer.generateLocalHmac({apiSecretKey: "secret"})(input);
    """
    signed = query | {"hmac": run_node("@shopify/shopify-api@13.1.0", script, query)}
    client = {"auth": "oauth2", "shop": "acme", "client_id": "client", "client_secret": "secret"}
    oauth = oauth_of(get_app("shopify"), client)
    assert is_signed(oauth, signed)
    assert not is_signed(oauth, signed | {"shop": "other.myshopify.com"})
    assert not is_signed(oauth, query)
