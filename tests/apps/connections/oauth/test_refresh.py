import time
from datetime import timedelta
from types import SimpleNamespace

import gevent
import pytest
from django.db import connection as database
from gevent.event import Event

from apps.accounts.models import Notification
from apps.connections import services
from apps.connections.models import Connection
from apps.connections.oauth import refresh
from apps.connections.outbound import credentials
from apps.connections.outbound.credentials import (
    load_credentials,
    reject_credentials,
    renew_credentials,
)
from apps.connections.vault import keys
from apps.lifecycle import connections as lifecycle
from apps.runs.waits.pausing import pause_for_connection
from tests.factories import ZapFactory
from tests.support.mock_api import Answer
from zapcore.outcomes import Fail, Interrupted, Reconnect, Retry, Throttled

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def crm(actor, provider):
    made = services.create_connection(
        actor=actor, app="http", name="crm", fields=provider.imported()
    )
    return made.connection


@pytest.fixture
def gate(provider):
    """The provider spends the first refresh token at once, and replies when the gate opens."""
    gate = SimpleNamespace(reached=Event(), opened=Event())

    def slowly(call):
        answer = provider.token(call)
        gate.reached.set()
        gate.opened.wait(30)
        return answer

    provider.api.on("POST", "/token", slowly, provider.token)
    yield gate
    gate.opened.set()
    refresh.finish_refreshes()


def load(connection, **more):
    whose = {"account_id": connection.account_id, "app": "http", "connection_id": connection.id}
    return load_credentials(**whose | more)


def renew(stale):
    return renew_credentials(stale, reason="It answered 401.")


def token_of(loaded):
    return loaded.values["access_token"]


def setback_of(function, *args, **kwargs):
    with pytest.raises(Interrupted) as interruption:
        function(*args, **kwargs)
    return interruption.value.setback


def on_another_host(monkeypatch):
    monkeypatch.setattr(refresh, "_flights", {})
    credentials._slots.clear()


def pass_time(monkeypatch, seconds):
    clock = SimpleNamespace(**vars(time) | {"time": lambda: time.time() + seconds})
    monkeypatch.setattr(credentials, "time", clock)


def test_many_callers_share_one_refresh_and_the_next_sends_the_new_token(crm, provider):
    stale = load(crm)
    callers = gevent.joinall([gevent.spawn(renew, stale) for _ in range(20)], raise_error=True)
    assert {token_of(caller.value) for caller in callers} == {"access-token-2"}
    assert token_of(renew(stale)) == "access-token-2"
    renewed = renew(load(crm))
    assert provider.refreshes == ["refresh-token-1", "refresh-token-2"]
    assert {"access-token-3", "access-token-2", "refresh-token-2"} <= set(renewed.secrets)


def test_another_host_waits_and_no_transaction_is_open(crm, provider, gate, monkeypatch):
    stale = load(crm)
    first = gevent.spawn(renew, stale)
    assert gate.reached.wait(30)
    with database.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM pg_stat_activity WHERE state = 'idle in transaction'")
        assert cursor.fetchone() == (0,)
    on_another_host(monkeypatch)
    monkeypatch.setattr(refresh, "WAIT_SECONDS", 0.1)
    assert isinstance(setback_of(renew, stale), Throttled)
    gate.opened.set()
    assert token_of(first.get()) == token_of(renew(stale)) == "access-token-2"
    assert provider.refreshes == ["refresh-token-1"]


def test_a_callers_deadline_does_not_cancel_the_refresh(crm, gate):
    caller = gevent.spawn(renew, load(crm))
    assert gate.reached.wait(30)
    caller.kill()
    gate.opened.set()
    refresh.finish_refreshes()
    credentials.outlast_caches()
    assert token_of(load(crm)) == "access-token-2"


def test_a_late_success_overrides_broken_and_resumes_the_zaps(crm, gate, monkeypatch):
    zap = ZapFactory(account=crm.account, connections={"crm": crm.id})
    stale = load(crm)
    stalled = gevent.spawn(renew, stale)
    assert gate.reached.wait(30)
    on_another_host(monkeypatch)
    monkeypatch.setattr(refresh, "ABANDONED_AFTER", timedelta(0))
    assert "earlier refresh was lost" in setback_of(renew, stale).message
    pause_for_connection(connection_id=crm.id)
    zap.refresh_from_db()
    assert zap.status == "paused"
    gate.opened.set()
    assert token_of(stalled.get()) == "access-token-2"
    lifecycle.resume_mended()
    zap.refresh_from_db()
    assert zap.status == "active"


def test_a_reconnect_beats_a_refresh_in_flight(actor, crm, gate):
    slow = gevent.spawn(renew, load(crm))
    assert gate.reached.wait(30)
    fields = {"access_token": "typed-access", "refresh_token": "typed-refresh"}
    lifecycle.reconnect(actor=actor, connection_id=crm.id, fields=fields)
    gate.opened.set()
    assert token_of(slow.get()) == "typed-access"


def test_a_rename_does_not_lose_a_refresh_in_flight(actor, crm, gate):
    slow = gevent.spawn(renew, load(crm))
    assert gate.reached.wait(30)
    lifecycle.reconnect(
        actor=actor, connection_id=crm.id, fields=None, name="new", rate_limit="5/s"
    )
    gate.opened.set()
    assert (token_of(slow.get()), slow.get().rate_limit) == ("access-token-2", "5/s")


def test_an_outage_is_a_retry_that_all_share(crm, provider, monkeypatch):
    provider.api.on("POST", "/token", Answer(503, body=b"<h1>Down</h1>"), provider.token)
    monkeypatch.setattr(refresh, "FAILURE_SHARED_FOR", timedelta(hours=1))
    stale = load(crm)
    assert [type(setback_of(renew, stale)) for _ in range(3)] == [Retry] * 3
    assert len(provider.refreshes) == 1
    monkeypatch.setattr(refresh, "FAILURE_SHARED_FOR", timedelta(0))
    assert token_of(renew(stale)) == "access-token-2"
    assert not Notification.objects.exists()


def test_the_token_endpoints_retry_after_is_kept_and_spends_no_try(crm, provider, monkeypatch):
    monkeypatch.setattr(refresh, "FAILURE_SHARED_FOR", timedelta(0))
    provider.api.on("POST", "/token", Answer(429, headers={"Retry-After": 600}), provider.token)
    stale = load(crm)
    for _ in range(3):
        setback = setback_of(renew, stale)
        assert isinstance(setback, Throttled)
        assert setback.until > time.time() + 500
    assert len(provider.refreshes) == 1


def test_a_failing_token_endpoint_opens_a_circuit(crm, provider, monkeypatch):
    monkeypatch.setattr(refresh, "FAILURE_SHARED_FOR", timedelta(0))
    monkeypatch.setattr("zapcore.limiter.breaker.FIRST_COOLDOWN", 600)
    provider.api.on("POST", "/token", Answer(503))
    stale = load(crm)
    assert [type(setback_of(renew, stale)) for _ in range(8)] == [Retry] * 8
    assert len(provider.refreshes) == 5


def test_a_token_is_renewed_before_it_expires_and_outlives_an_outage(crm, provider, monkeypatch):
    monkeypatch.setattr(refresh, "FAILURE_SHARED_FOR", timedelta(0))
    renew(load(crm))
    provider.api.on("POST", "/token", Answer(502), provider.token)
    pass_time(monkeypatch, 3400)
    assert (token_of(load(crm)), len(provider.refreshes)) == ("access-token-2", 1)
    pass_time(monkeypatch, 3541)
    assert (token_of(load(crm)), len(provider.refreshes)) == ("access-token-2", 2)
    assert token_of(load(crm, notes=(notes := []))) == "access-token-3"
    assert notes == ["The token was due to expire: refreshed it."]


def test_a_revoked_grant_breaks_the_connection_and_notifies_once(crm, provider):
    stale = load(crm)
    provider.revoke()
    assert [type(setback_of(renew, stale)) for _ in range(3)] == [Reconnect] * 3
    assert len(provider.refreshes) == 1
    notice = Notification.objects.get()
    assert notice.link.endswith(f"/connections/{crm.id}/reconnect")
    assert "invalid_grant" in notice.body
    assert "refresh-token-1" not in notice.body


def test_a_stale_copy_cannot_break_a_mended_connection(actor, crm):
    stale = load(crm)
    lifecycle.reconnect(actor=actor, connection_id=crm.id, fields={"access_token": "typed-access"})
    assert token_of(reject_credentials(stale, reason="It answered 401.")) == "typed-access"
    assert Connection.objects.get().status == "active"
    assert not Notification.objects.exists()


def test_client_credentials_are_asked_for_on_first_use_and_after_a_401(actor, provider):
    fields = provider.fields(scope="read")
    made = services.create_connection(actor=actor, app="http", name="crm", fields=fields)
    assert provider.api.calls == []
    assert token_of(renew(load(made.connection))) == "access-token-3"
    asked = [(call.form["grant_type"], call.form["scope"]) for call in provider.api.calls]
    assert asked == [("client_credentials", "read")] * 2


def test_a_warm_call_does_not_read_the_database(crm, monkeypatch):
    monkeypatch.setattr(credentials, "FRESH_SECONDS", 3600)
    first = load(crm)
    monkeypatch.setattr(credentials, "_SQL", None)
    assert load(crm) is first


def test_credentials_serve_only_their_own_account_and_app(crm):
    load(crm)
    assert isinstance(setback_of(load, crm, account_id=crm.account_id + 1), Fail)
    assert isinstance(setback_of(load, crm, app="gitea"), Fail)


def test_a_missing_master_key_makes_runs_wait(crm, settings, tmp_path):
    settings.ZAPCORE_HOME = tmp_path
    keys.cipher.cache_clear()
    setback = setback_of(load, crm)
    assert isinstance(setback, Throttled)
    assert "master key" in setback.message
    assert Connection.objects.get().status == "active"
