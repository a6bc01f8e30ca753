"""Where a partner's app may reach, and for how long."""

import pytest

from apps.connections.models import Connection
from apps.integrations.library import app_keys
from apps.integrations.models import PartnerApp
from apps.integrations.partners.lookup import check_keys
from tests.apps.integrations.partners.building import TOKEN, action
from tests.apps.integrations.partners.conftest import Partner
from tests.apps.integrations.partners.test_publishing import PING, SIGNED, connect, start
from tests.factories import MemberFactory
from tests.support.mock_api import Answer, MockApi
from zapcore.errors import Refusal


@pytest.fixture
def elsewhere():
    server = MockApi()
    yield server
    server.close()


def test_a_redirect_cannot_lead_away_from_the_hosts(partner, engine, mock_api, elsewhere):
    mock_api.on("GET", "/ping", Answer(302, headers={"Location": "/on"}))
    mock_api.on("GET", "/on", Answer(302, headers={"Location": elsewhere.on("GET", "/in")}))
    partner.push(base_url=mock_api.url)
    assert "not one of the app's hosts" in engine.run(start(partner)).steps[0].error
    assert (len(mock_api.calls), elsewhere.calls) == (2, [])


def test_a_reply_cannot_be_asked_for_in_a_charset_that_hides_a_token(partner, engine, mock_api):
    headers = {"Accept": "application/json; charset={{input.charset}}"}
    ping = action(request={"url": "/ping", "headers": headers}, inputs={"charset": {}})
    mock_api.on("GET", "/ping", {})
    partner.push(base_url=mock_api.url, connection=SIGNED, actions={"ping": ping})
    connect(partner)
    zap = start(partner, PING | {"connection": "mine", "input": {"charset": "{{trigger.set}}"}})
    engine.fire(zap, {"set": "UTF-8"}, {"set": "utf-16"})
    engine.work()
    assert [call.headers["accept"] for call in mock_api.calls] == [
        "application/json; charset=UTF-8"
    ]


def test_a_suspended_app_works_only_for_its_owner_until_it_is_mended(
    partner, staff, engine, mock_api
):
    mock_api.on("GET", "/ping", {})
    manifest = {"base_url": mock_api.url, "connection": SIGNED | {"required": False}}
    partner.push(hosts=["bad.example"], **manifest)
    staff.post("/integrations/acme/versions/1/approve")
    user = Partner()
    path = f"/connections/{connect(user)['connection_id']}"
    plain, signed = start(user), start(user, PING | {"connection": "mine"})
    partner.post("/integrations/acme/suspend", status=403)
    assert not staff.post("/integrations/acme/suspend")["public"]
    for zap in (plain, signed):
        assert "suspended" in engine.run(zap).steps[0].error
    user.put(path, {"fields": {"token": TOKEN}}, status=404)
    assert mock_api.calls == []
    assert engine.run(start(partner)).status == "completed"

    partner.push(**manifest)
    assert staff.post("/integrations/acme/versions/2/approve")["public"]
    assert engine.run(plain).status == "completed"
    assert "newer app_version" in engine.run(signed).steps[0].error
    user.put(path, {"fields": {"app_version": 2, "token": TOKEN}})
    assert engine.run(signed).status == "completed"


def test_a_later_built_in_app_cannot_take_a_partners_connections(partner, monkeypatch, request):
    partner.push()
    check_keys()
    PartnerApp.objects.update(key="ntfy")
    with pytest.raises(Refusal, match="ZAPCORE_OMIT_APPS=ntfy"):
        check_keys()
    monkeypatch.setenv("ZAPCORE_OMIT_APPS", "other, ntfy")
    request.addfinalizer(app_keys.cache_clear)
    app_keys.cache_clear()
    check_keys()


def test_the_page_moves_a_connection_to_a_version_with_other_fields(partner, client):
    partner.push(connection=SIGNED | {"fields": {"region": {"default": "eu"}}})
    path = f"/connections/{connect(partner)['connection_id']}"
    key = {"fields": {"key": {"secret": True}}, "query": {"key": "{{connection.key}}"}}
    partner.push(connection={"auth": {"token": key}}, hosts=["new.example"])
    maker = MemberFactory(account=partner.account)
    Connection.objects.update(created_by=maker)
    client.force_login(maker.user)
    page = client.get(path).text
    assert "Move it to version 2" in page and 'name="fields.token"' in page

    page = client.get(f"{path}?move").text
    assert "host new.example" in page and 'name="fields.app_version" value="2"' in page
    client.post(f"{path}?move", {"fields.key": "k3y-123456", "fields.app_version": "2"})
    assert Connection.objects.get().fields == {"auth": "token", "app_version": 2}
