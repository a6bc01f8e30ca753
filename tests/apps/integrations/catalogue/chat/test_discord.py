import json
import time
from email import message_from_bytes

import pytest

from apps.connections.outbound import bans
from tests.apps.integrations.catalogue.chat.members import Member
from tests.apps.triggers.hooks.sending import triggers_of
from tests.apps.triggers.polling.driving import check
from tests.support.mock_api import Answer, MockApi
from zapcore.errors import Invalid
from zapcore.formats.files import File
from zapcore.outcomes import Done, Fail, Reconnect, Throttled

WEBHOOK = "/api/v10/webhooks/77/s3cret-T0ken_x"
WEBHOOK_URL = "https://discordapp.com/api/webhooks/77/s3cret-T0ken_x"
MESSAGES = "/api/v10/channels/20/messages"
SENT = {"id": "30", "channel_id": "20"}


@pytest.fixture
def discord(stand_in):
    api = stand_in("discord", MockApi())
    api.on("GET", "/api/v10/users/@me", {"id": "1", "username": "Notifier"})
    api.on("GET", WEBHOOK, {"id": "77", "name": "News", "token": "s3cret-T0ken_x"})
    api.on("POST", WEBHOOK, SENT)
    api.on("POST", MESSAGES, SENT)
    return api


def test_a_webhook_posts_plain_text_that_notifies_nobody(discord):
    member = Member("discord", webhook_url=WEBHOOK_URL + "\n")
    assert member.connection.label == "News"
    assert member.connection.fields == {"auth": "webhook", "id": "77"}
    typed = {"text": "@everyone [a](b) https://blog.example/a_b"}
    input = {"content": "**New:** {{trigger.text}}", "username": "Feed", "thread": 21}
    assert member.step("send_message", input, typed).output == SENT
    assert discord.calls[-1].query == {"wait": "true", "thread_id": "21"}
    assert discord.calls[-1].json == {
        "content": "**New:** @everyone \\[a\\](b) https://blog.example/a_b",
        "allowed_mentions": {"parse": []},
        "username": "Feed",
    }


def test_a_webhook_cannot_be_elsewhere_do_a_bots_work_or_be_called_once_deleted(discord):
    with pytest.raises(Invalid, match="webhook_url"):
        Member("discord", webhook_url=f"{discord.url}/api/webhooks/77/token")
    member = Member("discord", webhook_url=WEBHOOK_URL)
    unknown = Answer(404, {"message": "404: Not Found", "code": 0})
    discord.on("PUT", f"{WEBHOOK}/guilds/10/members/2/roles/40", unknown)
    assert "bot token" in member.step("add_role", {"server": 10, "user": 2, "role": 40}).message
    discord.on("POST", WEBHOOK, Answer(404, {"message": "Unknown Webhook", "code": 10015}))
    for _ in range(2):
        assert isinstance(member.step("send_message", {"content": "Hello"}), Reconnect)
    assert len([call for call in discord.calls if call.method == "POST"]) == 1


def test_a_bots_retry_repeats_its_nonce_and_waits_as_long_as_it_is_told(discord):
    member = Member("discord", token="bot-123456")
    discord.on("POST", MESSAGES, SENT, SENT, Answer(429, {"retry_after": 64.5, "global": False}))
    hello = {"channel": 20, "content": "Hello"}
    *_, throttled = (member.step("send_message", hello, key=key) for key in "aba")
    first, other, retry = (call.json["nonce"] for call in discord.calls_to(MESSAGES))
    assert first == retry != other
    assert 55 < throttled.until - time.time() < 75


def test_a_file_goes_with_its_message(discord):
    member = Member("discord", token="bot-123456")
    file = member.files.save(File("a.bin", "application/octet-stream", b"\xff\x00"))
    member.step("send_message", {"channel": 20, "file": "{{trigger}}"}, file)
    call = discord.calls[-1]
    head = f"Content-Type: {call.headers['Content-Type']}\r\n\r\n".encode()
    message, upload = message_from_bytes(head + call.body).get_payload()
    assert json.loads(message.get_payload())["allowed_mentions"] == {"parse": []}
    assert (upload.get_filename(), upload.get_payload(decode=True)) == ("a.bin", b"\xff\x00")


def test_a_burst_of_messages_fires_once_and_in_order(discord):
    messages = [{"id": "90", "type": 0, "author": {"id": "2"}}]

    def history(call):
        limit = int(call.query["limit"])
        if "after" not in call.query:
            return messages[::-1][:limit]
        return [m for m in messages if int(m["id"]) > int(call.query["after"])][:limit][::-1]

    discord.on("GET", MESSAGES, history)
    discord.on("GET", "/api/v10/applications/@me", {"flags": 1 << 19})
    zap = Member("discord", token="bot-123456").watch("new_message", channel=20, include_bots=True)
    messages += [messages[0] | {"id": str(id)} for id in range(91, 196)]
    messages.append({"id": "196", "type": 0, "author": {"id": "1", "bot": True}})
    assert (check(zap), check(zap)) == (105, 0)
    assert triggers_of(zap) == messages[1:-1]


def test_an_account_with_many_refusals_waits_before_the_address_is_banned(discord, monkeypatch):
    monkeypatch.setattr(bans, "_SHARE", 0.0005)  # two refusals
    monkeypatch.setattr(bans, "parse_rate", lambda rate: (10_000, 10**9))  # one window
    monkeypatch.setattr(bans, "_name", lambda account_id, app: f"{account_id} {discord.url}")
    careless, other = (Member("discord", token="bot-123456") for _ in range(2))
    refused = Answer(403, {"message": "Missing Access"})
    discord.on("POST", MESSAGES, refused, refused, SENT)
    hello = {"channel": 20, "content": "Hello"}
    outcomes = [member.step("send_message", hello) for member in [careless] * 3 + [other]]
    assert list(map(type, outcomes)) == [Fail, Fail, Throttled, Done]
    assert len(discord.calls_to(MESSAGES)) == 3


def test_a_reply_that_lacks_a_field_is_not_called_our_fault(discord):
    member = Member("discord", token="bot-123456")
    discord.on("POST", MESSAGES, {"ok": True})
    outcome = member.step("send_message", {"channel": 20, "content": "Hello"})
    assert outcome.message.startswith("Discord's reply is not as expected: it has no '")
