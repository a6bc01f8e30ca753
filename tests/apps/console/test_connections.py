import re

import pytest
from django.test import Client

from apps.accounts.tokens import create_token
from apps.connections.breakage import mark_broken, reconnect_url
from apps.connections.models import Connection
from apps.connections.vault.keyring import open_keyring
from apps.integrations.library import app_keys, get_app, list_apps
from apps.runs.waits.pausing import pause_for_connection
from tests.apps.console.editor import Editor
from tests.factories import CATCH, MemberFactory, ZapFactory
from tests.support.engine import post
from tests.support.mock_api import Answer
from zapcore.outcomes import Done, Throttled

NEW = "/connections/new/http?auth=bearer"
TYPED = {"name": "crm", "fields.base_url": "https://crm.example", "fields.token": "the-old-token"}


def test_every_way_to_sign_in_has_a_form(console):
    for app in list_apps():
        for kind, auth in app.connection.auth.items() if app.connection else ():
            page = console.get(f"/connections/new/{app.key}?auth={kind}").text
            assert all(f'name="fields.{name}"' in page for name in auth.fields)


def test_a_problem_is_shown_at_its_field_and_the_secret_is_not_sent_back(console):
    page = console.post(NEW, TYPED | {"fields.base_url": "not a url"})
    assert (page.status_code, "the-old-token" in page.text) == (400, False)
    assert 'id="id_fields.base_url_error"' in page.text


def test_a_wrong_key_is_refused_in_plain_words(console, mock_api, monkeypatch):
    monkeypatch.setenv("ZAPCORE_EGRESS_ALLOW", "127.0.0.0/8")
    mock_api.on("GET", "/me", Answer(401))
    page = console.post(NEW, TYPED | {"fields.base_url": mock_api.url, "fields.test_url": "/me"})
    assert ">The connection test failed." in page.text and "401" in page.text


def test_a_broken_connections_link_lands_in_the_console_and_a_new_key_mends_it(console):
    url = console.post(NEW, TYPED).url
    connection = Connection.objects.get()
    mark_broken(connection_id=connection.id, revision=1, reason="It was revoked.")
    page = console.get(reconnect_url(connection), follow=True)
    assert page.redirect_chain == [(url, 302)]
    assert "It was revoked." in page.text and "the-old-token" not in page.text
    assert "No Zap uses it." in page.text and "Its Zaps are paused" not in page.text
    moved = console.post(url, {"fields.base_url": "https://other.example", "fields.token": ""})
    assert "Enter this again" in moved.text
    console.post(url, TYPED | {"fields.token": "the-new-token"})
    connection.refresh_from_db()
    assert connection.status == "active"
    assert open_keyring(connection).secrets == {"token": "the-new-token"}


def test_a_connection_to_an_omitted_app_is_listed_and_can_be_removed(
    console, actor, monkeypatch, request
):
    url = console.post(NEW, TYPED).url
    monkeypatch.setenv("ZAPCORE_OMIT_APPS", Connection.objects.get().app)
    for cached in (app_keys, get_app):
        cached.cache_clear()
        request.addfinalizer(cached.cache_clear)
    token = create_token(actor=actor, name="tests")
    listed = Client().get("/api/v1/connections", headers={"Authorization": f"Bearer {token}"})
    assert len(listed.json()["results"]) == 1
    assert url in console.get("/connections").text
    assert "no longer has the app" in console.get(url, follow=True).text
    console.post(f"{url}/disconnect")
    assert url not in console.get("/connections").text


def test_a_new_rate_limit_lines_parked_runs_up_again(console, member, engine):
    url = console.post(NEW, TYPED).url
    zap = ZapFactory(
        account=member.account,
        steps=[post("a", connection="crm")],
        connections={"crm": Connection.objects.get().id},
    )
    answers = [Done({}), Throttled("No token.", engine.clock.time() + 3600)]
    engine.answer_with(lambda _: answers.pop())
    parked = engine.run(zap)
    console.post(f"{url}/settings", {"name": "crm", "rate_limit": "50/s"})
    engine.pass_time(1)
    assert (parked.status, engine.read(zap, parked.execution_id).status) == ("waiting", "completed")


def test_a_refusal_does_not_begin_with_the_apis_name_for_a_field(console):
    url = console.post(NEW, TYPED).url
    console.post(NEW, TYPED | {"name": "other"})
    for form in ({"name": "other"}, {"name": ""}, {"name": "crm", "rate_limit": "often"}):
        page = console.post(f"{url}/settings", form, follow=True)
        [*_, said] = re.findall(r'role="alert">(.*?)</p>', page.text)
        assert not re.match(r"[a-z_]+: ", said)


@pytest.mark.parametrize("rest", ["", "half: [typed"])
def test_a_rename_reaches_every_members_draft_and_its_undo(console, member, rest):
    url = console.post(NEW, TYPED).url
    step = "- {id: a, app: http, action: request, connection: crm, input: {url: /crm}}  # crm\n"
    text = f"name: One\ntrigger: {{app: webhook, event: catch}}\nsteps:\n{step}"
    mine = Editor(console, text)
    mine.publish()
    mine.edit("text", value=text.replace("One", "Two") + rest)
    (browser := Client()).force_login(MemberFactory(account=member.account).user)
    theirs = Editor(browser, text)
    console.post(f"{url}/settings", {"name": "old-crm"})
    assert "after you began this draft" not in mine.get()
    drafted = mine.text.replace('"', "")
    mine.edit("undo")
    renamed = text.replace(": crm", ": old-crm")
    assert (drafted, mine.text, theirs.text) == (
        renamed.replace("One", "Two") + rest,
        *[renamed] * 2,
    )


def test_a_broken_connection_stops_asking_once_its_zaps_have_another(console):
    console.post(NEW, TYPED)
    old = Connection.objects.get()
    console.post(NEW, TYPED | {"name": "new"})
    editor = Editor(
        console, {"name": "A", "trigger": CATCH, "steps": [post("a", connection="crm")]}
    )
    editor.publish(turn_on=1)
    mark_broken(connection_id=old.id, revision=1, reason="It was revoked.")
    pause_for_connection(connection_id=old.id)
    assert "Reconnect it" in editor.get() and "1 connection is broken" in console.get("/").text
    editor.edit("set", "a", ["connection"], value="new")
    editor.publish()
    assert "Reconnect it" not in editor.get()
    page = console.get("/").text
    assert "connection is broken" not in page and "No Zap uses it" in page


def test_a_switch_is_a_box_and_one_that_is_unticked_is_off(console):
    url = "/connections/new/outlook"
    form = console.get(url).text
    assert re.search(r'type="checkbox" name="fields.mail"[^>]* checked', form)
    assert "Microsoft 365 has each step" in form
    page = console.post(url, {"name": "work", "fields.client_id": "id", "fields.files": "on"})
    assert "Files.ReadWrite.All" in page.text and "Mail.Send" not in page.text
