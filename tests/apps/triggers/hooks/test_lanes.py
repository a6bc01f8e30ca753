"""The fast lane refuses a costly hook before it has stored anything, and the heavy one takes it."""

import gzip

import pytest

from apps.triggers.hooks import targets
from apps.triggers.hooks.addresses import hook_url
from apps.triggers.hooks.wsgi import account_at
from tests.apps.triggers.hooks.sending import events_of, send
from tests.apps.triggers.hooks.test_app_level import URL, member_of, message, watch
from zapcore.lanes import TooHeavy, current_lane

CATCH = {"app": "webhook", "event": "catch"}
FORM = "application/x-www-form-urlencoded"


def send_fast(url, body=b"", **options):
    with current_lane.set("fast"):
        return send(url, body, **options)


def reading(text):
    return [{"id": "read", "filter": {"field": "{{trigger}}" + text, "op": "exists"}}]


LIGHT = {
    "long text": {"body": {"text": "a" * 60_000}},
    "short array": {"body": [{}] * 100},
    "gzip": {"body": gzip.compress(b"{}"), "content_encoding": "gzip"},
    "form": {"body": b"a=1&b=2", "content_type": FORM},
    "XML": {"body": b"<a>1</a>", "content_type": "text/xml"},
}
HEAVY = {
    "many values": {"body": {"list": [0] * 5000}},
    "long array": {"body": [{}] * 101},
    "gzip": {"body": gzip.compress(b'"%s"' % (b"a" * 70_000)), "content_encoding": "gzip"},
    "form": {"body": b"a=1&" * 2000, "content_type": FORM},
    "XML": {"body": b"<a>%s</a>" % (b"<b/>" * 2000), "content_type": "text/xml"},
    "headers": {"body": {}, **{f"x_{n}": "a" * 8000 for n in range(3)}},
}


def test_ordinary_hooks_stay_in_the_fast_lane(owner):
    url = hook_url(owner.zap(CATCH).pk)
    assert {name: send_fast(url, **sent).status for name, sent in LIGHT.items()} == dict.fromkeys(
        LIGHT, 200
    )


@pytest.mark.parametrize("sent", HEAVY.values(), ids=HEAVY)
def test_a_small_body_that_costs_much(owner, sent):
    zap = owner.zap(CATCH)
    with pytest.raises(TooHeavy):
        send_fast(hook_url(zap.pk), **sent)
    assert not events_of(zap)
    assert send(hook_url(zap.pk), **sent).status == 200


@pytest.mark.parametrize(
    ("trigger", "steps", "body"),
    [
        (CATCH, reading("a" * 40_000), {}),
        (CATCH, reading("{{trigger.a}}" * 201), {}),
        (CATCH, reading("{{request.raw}}"), ["a" * 1000] * 50),
    ],
    ids=["long", "many mappings", "copies of the body"],
)
def test_a_zap_that_costs_much(owner, trigger, steps, body):
    zap = owner.zap(trigger, steps)
    for _ in ("cold", "warm"):
        with pytest.raises(TooHeavy):
            send_fast(hook_url(zap.pk), body)
    assert not events_of(zap)
    assert send(hook_url(zap.pk), body).status == 200


def test_no_zap_gets_an_apps_events_if_another_is_too_large(
    transactional_db, invented_apps, monkeypatch
):
    monkeypatch.setenv("ZAPCORE_APP_CHAT_SIGNING_SECRET", "s")
    owner = member_of("T7")
    small = watch(owner)
    assert send_fast(URL, [message("a", "T7")], secret="s").status == 200
    large = owner.zap(small.version.read_definition()["trigger"], reading("a" * 40_000))
    with pytest.raises(TooHeavy):
        send_fast(URL, [message("b", "T7")], secret="s")
    assert [len(events_of(zap)) for zap in (small, large)] == [1, 0]
    assert str(large.pk) not in targets._targets


def test_only_a_sender_with_the_url_counts_as_the_account(owner):
    path = f"/hooks/{owner.zap(CATCH).pk}"
    found = [account_at(each) for each in (path, f"{path}/guess", "/hooks/apps/slack", "/hooks/")]
    assert found == [owner.actor.account_id, None, None, None]
