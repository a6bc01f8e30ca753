import time
from datetime import timedelta
from datetime import timezone as zone
from itertools import count

import gevent
import pytest
from django.utils import timezone

from apps.accounts.models import Notification
from apps.connections.services import create_connection
from apps.lifecycle.connections import reconnect
from apps.lifecycle.zaps import pause
from apps.triggers.activation import start_trigger
from apps.triggers.hooks.samples import recent_samples
from apps.triggers.models import PollState, Subscription
from apps.triggers.polling import poll_now
from apps.triggers.subscriptions.upkeep import tend_subscriptions
from apps.zaps.models import Zap
from apps.zaps.plans import load_plan
from tests.apps.triggers.hooks.sending import send, triggers_of
from tests.apps.triggers.polling.driving import work
from tests.support.mock_api import Answer
from zapcore.errors import Refusal

pytestmark = pytest.mark.usefixtures("invented_apps")


class Acme:
    """The app's side: its rows, and the hooks that it has been asked to call."""

    def __init__(self, api):
        self.api, self.hooks, self.rows, self.terms = api, {}, [], {}
        self._ids = count(1)
        api.on("POST", "/hooks", self.subscribe)
        for table in "ab":
            api.on("GET", f"/rows/{table}", lambda call: self.rows[::-1])

    def subscribe(self, call):
        id = next(self._ids)
        self.hooks[id] = call.json
        self.api.on("DELETE", f"/hooks/{id}", lambda call: self.hooks.pop(id))
        return {"id": id} | self.terms

    def deliver(self, body, **headers):
        [hook] = self.hooks.values()
        return send(hook["url"], body, secret=hook["secret"], **headers)

    def add(self, id, deliver=True):
        self.rows.append({"id": id})
        return deliver and self.deliver({"action": "added", "rows": [{"id": id}]})


@pytest.fixture
def acme(owner, mock_api, monkeypatch):
    monkeypatch.setenv("ZAPCORE_EGRESS_ALLOW", "127.0.0.0/8")
    fields = {"base_url": mock_api.url, "token": "key-one"}
    create_connection(actor=owner.actor, app="acme", name="acme", fields=fields)
    return Acme(mock_api)


def trigger(event="new_row", **more):
    return {"app": "acme", "event": event, "connection": "acme", **more}


def sweep(**later):
    tend_subscriptions(now=timezone.now() + timedelta(**later))


def ids_of(zap):
    return [trigger["id"] for trigger in triggers_of(zap)]


def poll(owner, zap):
    return poll_now(actor=owner.actor, zap_id=zap.pk)


def test_a_hook_is_preferred_and_lasts_while_the_zap_is_on(owner, acme):
    zap = owner.zap(trigger())
    [hook] = acme.hooks.values()
    assert (
        owner.describe(zap).items() >= {"hook_url": None, "instant": True, "notice": None}.items()
    )
    assert (
        acme.add(1).status == acme.deliver({"action": "removed", "rows": [{"id": 2}]}).status == 200
    )
    forged = {"action": "added", "rows": [{"id": 3}]}
    assert send(hook["url"], forged, secret="wrong").status == 401
    assert send(hook["url"].rpartition("/")[0], forged, secret=hook["secret"]).status == 404
    owner.off(zap)
    assert acme.hooks == {}
    assert send(hook["url"], forged, secret=hook["secret"]).status == 410
    assert ids_of(zap) == [1]


def test_a_handshake_is_answered_while_subscribing_and_an_event_is_put_off(owner, acme):
    replies = []

    def subscribe(call):
        made = acme.subscribe(call)
        replies.extend([acme.deliver({"challenge": "echo"}), acme.add(1)])
        return made

    acme.api.on("POST", "/hooks", subscribe)
    zap = owner.zap(trigger())
    assert (replies[0].body, replies[1].status, ids_of(zap)) == (b"echo", 503, [])


def test_a_redelivery_starts_no_second_run(owner, acme):
    zap = owner.zap(trigger("new_alarm"))
    for id, delivery in enumerate("aab"):
        assert acme.deliver({"id": id}, x_delivery=delivery).status == 200
    assert ids_of(zap) == [0, 2]


def test_a_refused_subscription_or_priming_leaves_nothing_behind(owner, acme):
    zap = owner.draft(trigger(reconcile="1h"))
    acme.api.on("POST", "/hooks", Answer(422, {"message": "Too many hooks"}), acme.subscribe)
    with pytest.raises(Refusal, match=r"Acme did not take the subscription.*Too many hooks"):
        owner.on(zap)
    acme.api.on("GET", "/rows/a", Answer(404))
    with pytest.raises(Refusal, match="404"):
        owner.on(zap)
    assert (acme.hooks, Subscription.objects.count()) == ({}, 0)


def test_reconciling_fires_each_item_once_whichever_comes_first(owner, acme):
    acme.add(0, deliver=False)
    zap = owner.zap(trigger(reconcile="1h"))
    acme.add(1)
    acme.add(2, deliver=False)
    assert poll(owner, zap) == 1
    assert acme.deliver({"action": "added", "rows": [{"id": 2}]}).json["duplicates"] == 1
    assert ids_of(zap) == [1, 2]


def test_switching_between_hook_and_poll_loses_and_doubles_nothing(owner, acme):
    zap = owner.zap(trigger(interval="5m"))
    assert acme.hooks == {}
    acme.add(1, deliver=False)
    owner.edit(zap, trigger(reconcile="1h"))
    acme.add(2)
    owner.edit(zap, trigger(interval="5m"))
    assert (acme.hooks, poll(owner, zap)) == ({}, 1)
    acme.add(3, deliver=False)
    owner.edit(zap, trigger())
    work(zap)
    assert (ids_of(zap), list(acme.hooks)) == ([2, 1, 3], [2])


def test_a_paused_zap_is_polled_once_it_has_a_hook(owner, acme):
    zap = owner.zap(trigger(interval="5m"))
    pause(actor=owner.actor, zap_id=zap.pk)
    acme.add(1, deliver=False)
    owner.edit(zap, trigger())
    work(zap)
    assert ids_of(zap) == [1]


@pytest.mark.parametrize(("listed", "status"), [([1, 2, 3], "active"), ([7, 8], "paused")])
def test_new_credentials_that_list_nothing_known_hold_their_runs(owner, acme, listed, status):
    acme.add(1, deliver=False)
    zap = owner.zap(trigger(interval="5m"))
    reconnect(actor=owner.actor, connection_id=zap.connection_ids[0], fields={"token": "key-two"})
    acme.rows[:] = [{"id": id} for id in listed]
    assert poll(owner, zap) == 2
    zap.refresh_from_db()
    assert zap.status == status


def test_a_list_may_turn_over_once_new_credentials_have_listed_it(owner, acme):
    acme.add(1, deliver=False)
    zap = owner.zap(trigger(interval="5m"))
    reconnect(actor=owner.actor, connection_id=zap.connection_ids[0], fields={"token": "key-two"})
    assert poll(owner, zap) == 0
    acme.rows[:] = [{"id": 2}]
    assert (poll(owner, zap), Notification.objects.count()) == (1, 0)


def test_only_a_new_source_subscribes_again_and_a_refused_edit_changes_nothing(owner, acme):
    zap = owner.zap(trigger())
    acme.add(1)
    owner.edit(
        zap, trigger(), [{"id": "other", "filter": {"field": "{{trigger.id}}", "op": "exists"}}]
    )
    assert list(acme.hooks) == [1]
    acme.api.on("GET", "/rows/b", Answer(404))
    with pytest.raises(Refusal):
        owner.edit(zap, trigger(input={"table": "b"}, reconcile="1h"))
    acme.add(2)
    owner.edit(zap, trigger(input={"table": "b"}))
    acme.add(1)  # another table's first row
    assert (ids_of(zap), list(acme.hooks)) == ([1, 2, 1], [3])


def test_two_pings_at_once_for_one_row_give_one_run(owner, acme):
    zap = owner.zap(trigger("pinged_row"))
    PollState.objects.filter(zap_id=zap.pk).update(due_at=time.time() + 600)
    acme.add(1, deliver=False)
    assert [ping.get().status for ping in [gevent.spawn(acme.deliver, {}) for _ in "ab"]] == [
        200
    ] * 2
    assert PollState.objects.get(zap_id=zap.pk).due_at <= time.time()
    assert (poll(owner, zap), poll(owner, zap), ids_of(zap)) == (1, 0, [1])


def expiring_in(**span):
    return {
        "expires": (timezone.now() + timedelta(**span))
        .astimezone(zone(timedelta(hours=8)))
        .isoformat()
    }


def test_a_subscription_that_expires_in_an_hour_elsewhere_is_renewed_in_time(owner, acme):
    acme.terms = expiring_in(hours=1)
    zap = owner.zap(trigger())
    acme.api.on("POST", "/hooks/1/renew", Answer(503), expiring_in(days=2))
    sweep(minutes=20)
    assert acme.api.calls_to("/hooks/1/renew") == []
    sweep(minutes=31)
    assert "could not be renewed" in owner.describe(zap)["error"]
    sweep(minutes=32)
    sweep(hours=12)
    assert len(acme.api.calls_to("/hooks/1/renew")) == 2
    assert owner.describe(zap)["error"] is None


def test_a_hook_that_cannot_be_renewed_is_replaced_and_lasting_failure_is_told(owner, acme):
    acme.terms = expiring_in(hours=1)
    zap = owner.zap(trigger("new_alarm"))
    sweep(minutes=31)
    assert list(acme.hooks) == [2]
    assert acme.deliver({"id": 1}).status == 200
    acme.api.on("POST", "/hooks", Answer(422))
    for hours in range(1, 8):
        sweep(hours=hours)
    assert Notification.objects.get(zap_id=zap.pk).kind == "subscription_failing"


def test_a_failed_unsubscribe_is_tried_again(owner, acme):
    zap = owner.zap(trigger())
    acme.api.on("DELETE", "/hooks/1", Answer(503), Answer(404))
    assert owner.off(zap).status == "off"
    assert (acme.add(1).status, Subscription.objects.get().state) == (410, "ending")
    sweep(minutes=1)
    assert (len(acme.api.calls_to("/hooks/1")), Subscription.objects.count()) == (2, 0)


def test_the_sweep_ends_what_a_crashed_turn_on_began(owner, acme):
    zap = owner.draft(trigger())
    start_trigger(zap, load_plan(zap.version_id))
    assert list(acme.hooks) == [1]
    sweep(minutes=11)
    assert acme.hooks == {}


def test_a_subscription_takes_a_job_only_when_something_has_changed(owner, acme, heavy_jobs):
    zap = owner.zap(trigger())
    for hours in (1, 3, 5):
        sweep(hours=hours)
    assert len(heavy_jobs) == 1
    assert Subscription.objects.get().due_at > timezone.now() + timedelta(hours=5, minutes=59)
    Zap.objects.filter(pk=zap.pk).update(status="off")  # as a crash would leave it
    sweep(hours=7)
    assert acme.hooks == {}


def test_the_sweep_follows_a_new_public_address(owner, acme, settings):
    zap = owner.zap(trigger())
    sweep(minutes=11)
    settings.ZAPCORE_URL = "https://zaps.example"
    sweep(minutes=72)
    acme.add(1)
    assert (acme.hooks[2]["url"].startswith("https://zaps.example/"), ids_of(zap)) == (True, [1])


def test_an_app_that_cannot_reach_us_is_polled_and_the_zap_says_so(owner, acme, monkeypatch):
    monkeypatch.setattr(
        "apps.triggers.subscriptions.modes._base_url", lambda *_: "https://a.example"
    )
    zap = owner.zap(trigger())
    acme.add(1, deliver=False)
    assert (acme.hooks, poll(owner, zap), owner.describe(zap)["instant"]) == ({}, 1, False)
    assert "set ZAPCORE_URL to a public address" in owner.describe(zap)["notice"]


def test_a_hook_set_up_by_hand_follows_its_connections_secret(owner, acme):
    zap = owner.draft(trigger("new_text"))
    url = owner.describe(zap)["hook_url"]
    send(url, {"verification_token": "t"})
    assert recent_samples(zap.pk)[0]["trigger"] == {"verification_token": "t"}
    owner.on(zap)
    assert send(url, {"id": 1}, secret="key-one").body == b"<Response/>"
    reconnect(actor=owner.actor, connection_id=zap.connection_ids[0], fields={"token": "key-two"})
    assert send(url, {"id": 2}, secret="key-one").status == 401
    assert send(url, {"id": 3}, secret="key-two").status == 200
    assert ids_of(zap) == [1, 3]
