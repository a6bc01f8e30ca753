"""The examples and instant triggers on a real `zapcore up`, signed in through OAuth."""

import hmac
import json
from contextlib import closing

import pytest
import requests

from tests.support.dovecot import Inbox, running_dovecot
from tests.support.examples import example
from tests.support.stand_ins.workspaces import Airtable, Notion

pytestmark = pytest.mark.slow

STEPS = [{"id": "any", "filter": {"field": "{{trigger.id}}", "op": "exists"}}]
TOKEN = "secret_tMrlL1qK5vuQAh1b"


def statuses(client, zap, count):
    return [run["status"] for run in client.finished_runs(zap, count)]


def deliver(url, event, header, prefix, key):
    body = json.dumps(event).encode()
    signature = prefix + hmac.new(key, body, "sha256").hexdigest()
    return requests.post(url, body, headers={header: signature, "Content-Type": "application/json"})


def test_a_form_is_upserted_and_confirmed_and_airtable_pings(own_stack, mailpit):
    with closing(Airtable()) as base:
        own_stack.env |= base.env
        client = own_stack.start().first_account()
        base.connect(client, "airtable")
        smtp = {"smtp_host": "127.0.0.1", "smtp_port": mailpit.smtp_port, "smtp_security": "none"}
        fields = {"address": "shop@example.com", **smtp}
        client.call("POST", "/connections", {"app": "email", "name": "mail", "fields": fields})
        input = {"base": "app1", "table": "Leads"}
        trigger = {"app": "airtable", "event": "new_record", "connection": "airtable"}
        watchers = [
            client.start_zap({"trigger": trigger | {"input": input}, "steps": STEPS})
            for _ in range(3)
        ]
        assert ["did not grant a hook" in json.dumps(each) for each in watchers] == [0, 0, 1]

        zap = client.start_zap(example("signup-to-airtable"))
        for count, name in enumerate(("Ada", "Lovelace, Ada"), 1):
            requests.post(zap["hook_url"], {"name": name, "email": "Ada@example.com "})
            assert statuses(client, zap, count) == ["completed"] * count
        assert [each["fields"]["Name"] for each in base.records] == ["Lovelace, Ada"]
        assert [each["To"] for each in mailpit.messages()][1] == [
            {"Name": "Lovelace, Ada", "Address": "Ada@example.com"}
        ]

        ping = (base.hooks[0]["notificationUrl"], {}, "X-Airtable-Content-MAC", "hmac-sha256=")
        assert [deliver(*ping, key).status_code for key in (b"wrong", base.SECRET)] == [401, 204]
        assert statuses(client, watchers[0], 1) == ["completed"]
        assert client.call("POST", f"/workflows/{watchers[2]['workflow_id']}/poll")["new"] == 1
        assert base.refused == []


def test_mail_is_filed_in_notion_whose_handshake_gives_the_secret(own_stack):
    with closing(Notion()) as notion, running_dovecot() as dovecot:
        own_stack.env |= notion.env
        client = own_stack.start().first_account()
        url = f"{own_stack.url}/hooks/apps/notion"
        event = {
            "id": "e1",
            "type": "page.created",
            "workspace_id": "w1",
            "data": {"parent": {"id": notion.DATABASE, "type": "database"}},
        }

        def send(to, key=TOKEN):
            return deliver(to, event, "X-Notion-Signature", "sha256=", key.encode()).status_code

        assert requests.post(url, json={"verification_token": TOKEN}).status_code == 200
        assert requests.post(url, json={"verification_token": "\x1b[2J"}).status_code == 404
        assert send(url) == 404  # an offered secret is not trusted
        assert own_stack.run("signing_secret", "notion").stdout.split() == [TOKEN]
        own_stack.stop()
        own_stack.env["ZAPCORE_APP_NOTION_SIGNING_SECRET"] = TOKEN
        own_stack.start()
        assert requests.post(url, json={"verification_token": "another"}).status_code == 401

        notion.connect(client, "notion")
        filing = example("email-to-notion")
        trigger = {"app": "notion", "event": "new_item", "connection": "notion"}
        input = {"database": filing["steps"][0]["input"]["database"]}
        watcher = client.start_zap({"trigger": trigger | {"input": input}, "steps": STEPS})
        notion.add("New")
        assert (send(url, "wrong"), send(url)) == (401, 200)
        assert statuses(client, watcher, 1) == ["completed"]

        own = {"name": "Own", "trigger": trigger | {"event": "event"}, "steps": STEPS}
        draft = client.call("POST", "/workflows", own)
        assert requests.post(draft["hook_url"], json={"verification_token": TOKEN}).ok
        path = f"/workflows/{draft['workflow_id']}"
        assert TOKEN in json.dumps(client.call("POST", f"{path}/test", {}))
        own["trigger"]["input"] = {"verification_token": TOKEN}
        client.call("PUT", path, own)
        client.call("POST", f"{path}/on")
        assert [send(draft["hook_url"], key) for key in ("wrong", TOKEN, TOKEN)] == [401, 200, 200]
        assert statuses(client, draft, 1) == ["completed"]

        inbox = Inbox(dovecot)
        client.call(
            "POST", "/connections", {"app": "email", "name": "mail", "fields": inbox.fields}
        )
        zap = client.start_zap(filing)
        inbox.receive("Grüße", text="One\n\nTwo")
        inbox.imap.logout()
        client.call("POST", f"/workflows/{zap['workflow_id']}/poll")
        assert statuses(client, zap, 1) == ["completed"]
        [created] = notion.created
        assert created["Name"] == {"title": [{"text": {"content": "Grüße"}}]}
        assert (created["From"], notion.blocks) == ({"email": "ada@example.com"}, ["One", "Two"])
        assert notion.refused == []
