import hmac
import json
from datetime import timedelta
from urllib.parse import urlsplit

from django.utils import timezone

from apps.connections.models import Connection
from apps.triggers.models import Subscription
from apps.triggers.polling import store
from apps.triggers.subscriptions.upkeep import tend_subscriptions
from tests.apps.integrations.pieces.conftest import User
from tests.apps.triggers.hooks.sending import send
from tests.factories import PASS
from tests.support.mock_api import Answer


def poll(user, zap, **options):
    return user.post(f"/workflows/{zap.pk}/poll", **options)


def test_the_store_moves_only_with_the_runs(user, mock_api, monkeypatch):
    mock_api.on("GET", "/items", Answer(500), Answer(403), lambda call: [call.query])
    zap = user.listen("new_item")
    for _ in range(2):
        poll(user, zap, status=422)
    with monkeypatch.context() as patch:
        patch.setattr(store, "admit_in_transaction", lambda _: 1 / 0)
        poll(user, zap, status=500)
    poll(user, zap)
    poll(user, zap)
    assert user.events(zap) == [{"page": "1"}, {"page": "2"}]


def test_a_project_key_is_shared_with_actions_and_a_crash_skips_nothing(user, engine, monkeypatch):
    zap, action = user.listen("shared"), user.zap(user.step("shared", put="{{trigger.put}}"))
    poll(user, zap)
    assert engine.run(action, {"put": None}).steps[0].output == {"page": 1}
    engine.run(action, {"put": 10})
    with monkeypatch.context() as patch:
        patch.setattr(store, "admit_in_transaction", lambda _: 1 / 0)
        poll(user, zap, status=500)
    poll(user, zap)
    poll(user, zap)
    assert user.events(zap) == [{"page": page} for page in (1, 11, 12)]


def test_ids_sift_new_items_but_not_their_updates(user, mock_api):
    first, edited, second = {"id": 1}, {"id": 1, "done": True}, {"id": 2}
    for event, fired in [("new_item", [first, second]), ("updated_item", [first, edited, second])]:
        mock_api.on("GET", "/items", [first], [first], [second, edited])
        zap = user.listen(event)
        for _ in range(3):
            poll(user, zap)
        assert user.events(zap) == fired


def test_a_webhook_is_enabled_answered_renewed_and_disabled(user, mock_api):
    handshakes = []

    def subscribe(call):
        handshakes.append(send(urlsplit(call.json["url"]).path, x_challenge="abc"))
        return {"id": 7}

    mock_api.on("POST", "/hooks", subscribe)
    mock_api.on("*", "/hooks/7")
    zap = user.listen("event")
    assert [(each.status, each.body) for each in handshakes] == [(200, b"abc")]

    path = urlsplit(mock_api.calls[0].json["url"]).path
    assert send(path, {"bad": True}).status == 400
    assert "not one of ours" in user.get(f"/workflows/{zap.pk}")["trigger_state"]["error"]
    for body in ({"_dedupe_key": "a"}, {"_dedupe_key": "a"}, {}):
        assert send(path, body).status == 200
    assert user.events(zap) == [{"number": n, "challenge": "abc"} for n in (1, 3)]

    assert Subscription.objects.get().renews_at < timezone.now() + timedelta(hours=12, minutes=1)
    tend_subscriptions(now=timezone.now() + timedelta(hours=13))
    user.post(f"/workflows/{zap.pk}/off")
    assert [call.method for call in mock_api.calls_to("/hooks/7")] == ["PUT", "DELETE"]


def test_a_webhook_that_subscribes_to_nothing_has_the_zaps_own_url(user):
    zap = user.listen("pasted")
    send(urlsplit(user.get(f"/workflows/{zap.pk}")["hook_url"]).path, {"n": 1})
    assert user.events(zap) == [{"n": 1}]


def test_an_apps_one_url_is_checked_without_giving_the_piece_its_secret(user, monkeypatch):
    monkeypatch.setenv(f"ZAPCORE_PARTNER_{user.account.pk}_ACME_SIGNING_SECRET", "s3cret")
    ours, theirs = user.listen("mention", team="a"), user.listen("mention", team="b")
    body = json.dumps(event := {"type": "mention", "team": "a"}).encode()
    for key, status in [(b"wrong", 401), (b"s3cret", 200)]:
        signature = hmac.digest(key, body, "sha256").hex()
        assert send("/hooks/apps/acme", body, x_signature=signature).status == status
    assert (user.events(ours), user.events(theirs)) == ([event], [])


CHAT = """
const auth = {type: "OAUTH2", authUrl: "https://chat.example/in", tokenUrl: "https://chat.example/t"};
const onEnable = ({app, auth, propsValue}) =>
  app.createListeners({events: ["said"], identifierValue: propsValue.team ?? auth.data.team_id});
const props = {team: {type: "SHORT_TEXT"}};
const triggers = {said: {type: "APP_WEBHOOK", props, onEnable, run: ({payload}) => [payload.body]}};
const events = {
  verify: ({webhookSecret}) => !!require("crypto").createHmac("sha256", webhookSecret).digest(),
  parseAndReply: ({payload}) => ({event: "said", identifierValue: payload.body.team}),
};
const getTrigger = (name) => triggers[name];
exports.piece = {auth, events, getAction() {}, getTrigger, metadata: () => ({triggers})};
"""


def test_an_account_hears_only_the_workspace_that_its_sign_in_named(partner, registry, monkeypatch):
    registry["piece-talk"] = CHAT
    (owner := User()).add("piece-talk")
    for name in ("CLIENT_ID", "CLIENT_SECRET", "SIGNING_SECRET"):
        monkeypatch.setenv(f"ZAPCORE_PARTNER_{owner.account.pk}_TALK_{name}", f"its {name}")
    owner.connect({"access_token": "pasted"}, status=201)
    claimed = owner.listen("said", team="a")
    (staff := User(user__is_staff=True)).post("/integrations/talk/versions/1/approve")
    other = User()
    other.app = "talk"
    other.connect({"access_token": "pasted"}, status=201)
    row = Connection.objects.filter(account=other.account)
    pasted = row.get().fields
    row.update(fields=pasted | {"token_team_id": "a"})  # as a sign-in leaves it

    trigger = {"app": "talk", "event": "said", "connection": "mine", "input": {"team": "b"}}
    for user in (owner, other):
        made = user.post("/workflows", {"name": "Z", "trigger": trigger, "steps": [PASS]})
        refusal = user.post(f"/workflows/{made['workflow_id']}/on", status=422)
        assert "events to one URL" in refusal["detail"]

    zap = other.listen("said")
    for team in "ab":
        assert send("/hooks/apps/talk", {"team": team}).status == 200
    row.update(fields=pasted)
    assert send("/hooks/apps/talk", {"team": "a", "late": True}).status == 200
    assert other.events(zap) == [{"team": "a"}]
    staff.post("/integrations/talk/suspend")
    assert send("/hooks/apps/talk", {"team": "a", "suspended": True}).status == 200
    assert owner.events(claimed) == []
