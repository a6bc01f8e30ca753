from datetime import UTC, datetime, timedelta

import pytest

from apps.accounts.models import Notification
from apps.connections.models import Connection
from apps.connections.services import create_connection
from apps.triggers.hooks import volume
from apps.triggers.models import HookVolume
from tests.apps.triggers.hooks.conftest import Owner
from tests.apps.triggers.hooks.sending import events_of, send, triggers_of

URL = "/hooks/apps/chat"
NOON = datetime(2027, 3, 8, 12, tzinfo=UTC)
READS_RAW = [{"id": "raw", "filter": {"field": "{{request.raw}}", "op": "exists"}}]


@pytest.fixture(autouse=True)
def operator(monkeypatch, transactional_db, invented_apps):
    monkeypatch.setenv("ZAPCORE_APP_CHAT_SIGNING_SECRET", "s")


def member_of(team):
    owner = Owner()
    create_connection(actor=owner.actor, app="chat", name="chat", fields={"token": "token"})
    move(owner, team)
    return owner


def move(owner, team):
    connections = Connection.objects.filter(account_id=owner.actor.account_id)
    connections.update(fields={"auth": "token", "team_id": team})


def watch(owner, channel="general"):
    trigger = {"app": "chat", "event": "new_message", "connection": "chat"}
    return owner.zap(trigger | {"input": {"channel": channel}}, READS_RAW)


def message(id, team, channel="general"):
    return {"id": id, "team": team, "channel": channel}


def test_events_go_only_to_the_zaps_of_their_own_connection_and_only_once():
    ours, theirs = member_of("T1"), member_of(2)
    zaps = [watch(ours), watch(ours, "random"), watch(theirs), ours.off(watch(ours))]
    batch = [message("a", "T1"), message("b", 2), message("c", "T1", "random"), message("d", "T9")]
    for _ in range(2):
        assert send(URL, [*batch, message("e", None), message("f", "\0")], secret="s").status == 200
    assert [triggers_of(zap) for zap in zaps] == [[batch[0]], [batch[2]], [batch[1]], []]
    assert "T1" not in events_of(zaps[2])[0].request["raw"]


def test_a_connection_that_moves_to_another_workspace_takes_its_zaps_along():
    owner = member_of("T3")
    zap = watch(owner)
    send(URL, [message("a", "T3")], secret="s")
    move(owner, "T4")
    send(URL, [message("b", "T3"), message("c", "T4")], secret="s")
    assert [trigger["id"] for trigger in triggers_of(zap)] == ["a", "c"]


def test_only_the_app_itself_is_believed(monkeypatch):
    zap = watch(member_of("T5"))
    assert send(URL, {"challenge": "c"}, secret="s").json == {"challenge": "c"}
    assert send(URL, [message("a", "T5")], secret="wrong").status == 401
    assert send(f"/hooks/{zap.pk}", [message("a", "T5")], secret="s").status == 404
    assert send("/hooks/apps/acme", {}).status == send("/hooks/apps/none", {}).status == 404
    monkeypatch.delenv("ZAPCORE_APP_CHAT_SIGNING_SECRET")
    assert "operator has not set" in send(URL, [message("a", "T5")]).json["detail"]
    assert triggers_of(zap) == []


@pytest.mark.parametrize(("usual", "today", "alerts"), [(500, 20, 1), (500, 200, 0), (40, 0, 0)])
def test_a_collapse_in_volume_is_told_once(usual, today, alerts):
    zap = watch(member_of("T6"))
    volume.save_counts(now=NOON)
    HookVolume.objects.all().delete()
    for hours in (24, 23, 48, 47):
        HookVolume.objects.create(app="chat", hour=NOON - timedelta(hours=hours), deliveries=usual)
    for _ in range(today):
        volume.count_delivery("chat")
    volume.save_counts(now=NOON + timedelta(minutes=30))
    for minutes in (65, 75, 125) if alerts else (65,):
        volume.alert_on_collapses(now=NOON + timedelta(minutes=minutes))
    notices = Notification.objects.filter(account_id=zap.account_id, kind="hooks_collapsed")
    assert notices.count() == alerts


def test_a_delivery_that_is_cut_short_is_refused_under_any_type():
    zap = watch(member_of("T1"))
    reply = send(URL, b'[{"id": "a", "team": "T1"', secret="s", content_type="text/plain")
    assert (reply.status, triggers_of(zap)) == (400, [])
