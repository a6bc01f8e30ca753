"""On a real HashiCorp Vault."""

import time
from datetime import datetime

import hvac
import pytest

from apps.connections.vault.token_renewal import LONGEST_GAP_SECONDS, RETRY_SECONDS, renew_token
from zapcore.runtime import outages


@pytest.fixture
def server(vault, monkeypatch):
    monkeypatch.setenv("VAULT_ADDR", vault.url)
    monkeypatch.setattr(outages, "_logged_at", {})
    return hvac.Client(vault.url, vault.token)


def new_token(server, policy="default", **options):
    return server.auth.token.create(policies=[policy], **options)["auth"]["client_token"]


@pytest.mark.parametrize("options", [{"period": "1h"}, {"ttl": "1h"}])
def test_a_token_is_renewed_long_before_it_expires(server, monkeypatch, caplog, options):
    monkeypatch.setenv("VAULT_TOKEN", token := new_token(server, **options))

    def expiry():
        return datetime.fromisoformat(server.auth.token.lookup(token)["data"]["expire_time"])

    before = expiry()
    assert renew_token() == 1200
    assert expiry() > before
    assert not caplog.text


@pytest.mark.parametrize("options", [{"renewable": False}, {"explicit_max_ttl": "1h"}])
def test_a_token_that_must_end_is_reported_ahead(server, monkeypatch, caplog, options, eventually):
    monkeypatch.setenv("VAULT_TOKEN", token := new_token(server, ttl="1h", **options))
    eventually(lambda: renew_token() and "Vault will not extend it" in caplog.text, timeout=5)
    assert token not in caplog.text


def test_a_token_that_never_expires_is_left_alone(server, vault, monkeypatch, caplog):
    monkeypatch.setenv("VAULT_TOKEN", vault.token)
    assert (renew_token(), caplog.text) == (LONGEST_GAP_SECONDS, "")


def test_a_refused_token_is_reported_and_tried_again(server, monkeypatch, caplog):
    monkeypatch.setenv("VAULT_TOKEN", "expired")
    assert renew_token() == RETRY_SECONDS
    assert "VAULT_TOKEN could not be renewed (Forbidden)" in caplog.text


@pytest.mark.slow
def test_an_idle_stack_outlives_its_tokens_period(server, vault, own_stack):
    server.sys.enable_secrets_engine("transit", path="idle")
    server.secrets.transit.create_key("master", mount_point="idle")
    server.sys.create_or_update_policy("idle", 'path "idle/*" { capabilities = ["update"] }')
    own_stack.env |= {"ZAPCORE_TRANSIT_KEY": "idle/master", "VAULT_ADDR": vault.url}
    own_stack.env["VAULT_TOKEN"] = vault.token  # the first start may outlast the period
    own_stack.start().stop()
    own_stack.env["VAULT_TOKEN"] = new_token(server, "idle", period="30s")
    client = own_stack.start().first_account()
    time.sleep(32)
    fields = {"base_url": "https://crm.example", "auth": "bearer", "token": "needs-the-vault"}
    assert client.call("POST", "/connections", {"app": "http", "name": "crm", "fields": fields})
