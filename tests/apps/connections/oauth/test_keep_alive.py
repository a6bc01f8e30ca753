from datetime import timedelta

import pytest
from django.utils import timezone

from apps.accounts.models import Notification
from apps.connections import services
from apps.connections.models import Connection
from apps.connections.oauth.keep_alive import refresh_idle_grants
from tests.support.mock_api import Answer


@pytest.fixture
def connect(actor, provider):
    def connect(name="crm", fields=None):
        fields = fields or provider.imported()
        return services.create_connection(actor=actor, app="http", name=name, fields=fields)

    return connect


def sweep_after(**time):
    """That long passes for every connection."""
    for each in Connection.objects.exclude(keep_alive_at=None):
        each.keep_alive_at -= timedelta(**time)
        each.save(update_fields=["keep_alive_at"])
    refresh_idle_grants(now=timezone.now())


def test_an_idle_grant_is_refreshed_once_a_day(connect, provider):
    connect()
    sweep_after(hours=23)
    assert provider.refreshes == []
    sweep_after(hours=1)
    sweep_after(hours=23)
    assert provider.refreshes == ["refresh-token-1"]
    sweep_after(hours=1)
    assert provider.refreshes == ["refresh-token-1", "refresh-token-2"]


@pytest.mark.parametrize("name", ["refresh_token_expires_in", "refresh_expires_in"])
def test_a_short_lived_one_is_refreshed_halfway(connect, provider, name):
    provider.api.on("POST", "/token", lambda call: provider.token(call) | {name: 1800})
    connect()
    counts = []
    for minutes in (24 * 60, 14, 1):
        sweep_after(minutes=minutes)
        counts.append(len(provider.refreshes))
    assert counts == [1, 1, 2]


def test_a_provider_that_is_down_is_tried_again(connect, provider):
    provider.api.on("POST", "/token", Answer(503), provider.token)
    connect()
    sweep_after(days=1)
    assert (provider.issued, Connection.objects.get().status) == (1, "active")
    Connection.objects.update(refresh_failed_at=timezone.now() - timedelta(minutes=5))
    sweep_after(minutes=5)
    assert (provider.issued, Connection.objects.get().problem) == (2, "")


def test_a_revoked_grant_is_reported_before_a_run_needs_it(connect, provider):
    connect()
    provider.revoke()
    sweep_after(days=1)
    sweep_after(days=1)
    assert len(provider.refreshes) == 1
    assert Notification.objects.get().kind == "connection_broken"


def test_connections_with_no_grant_or_an_unreadable_one_are_passed_over(connect, provider, caplog):
    connect("key", {"base_url": provider.api.url, "auth": "bearer", "token": "a-plain-key"})
    connect("client", provider.fields())
    connect("unreadable")
    Connection.objects.filter(name="unreadable").update(sealed=b"?" * 60)
    provider.api.calls.clear()
    connect()
    sweep_after(days=1)
    assert [call.form["grant_type"] for call in provider.api.calls] == ["refresh_token"]
    left_alone = Connection.objects.filter(keep_alive_at=None)
    assert set(left_alone.values_list("name", flat=True)) == {"key", "client"}
    assert "could not be kept alive" in caplog.text


def test_a_grant_that_replaces_a_key_is_kept_alive(api, provider):
    fields = {"base_url": provider.api.url, "auth": "bearer", "token": "a-plain-key"}
    made = api.post("/connections", {"app": "http", "name": "crm", "fields": fields})
    sweep_after(days=1)
    fields = provider.imported() | {"token": None}
    api.put(f"/connections/{made['connection_id']}", {"fields": fields})
    sweep_after(days=1)
    assert provider.refreshes == ["refresh-token-1"]
