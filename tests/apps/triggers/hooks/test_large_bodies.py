"""Large bodies share a web process's memory, from their first byte to their answer."""

import gzip
import io

import gevent
import pytest
from gevent.event import Event

from apps.runs.admission import Admission
from apps.triggers.hooks import catch, receiving
from apps.triggers.hooks.addresses import hook_url
from tests.apps.triggers.hooks.conftest import Owner
from tests.apps.triggers.hooks.sending import send
from tests.support.api_client import ApiClient
from zapcore.runtime import uploads
from zapcore.runtime.limits import HOOK_BYTES, MB, Limit
from zapcore.runtime.memory import MemoryBudget, Reservation

CATCH = {"app": "webhook", "event": "catch"}
LARGE = b'"%s"' % (b"a" * MB)


class Stalled(io.BytesIO):
    """A sender that has not finished."""

    def __init__(self, finish):
        super().__init__(LARGE)
        self.finish = finish

    def read(self, size):
        self.finish.wait()
        return super().read(size)


@pytest.fixture(autouse=True)
def budgets(monkeypatch):
    monkeypatch.setattr(uploads, "_bodies", MemoryBudget(5 * MB))
    monkeypatch.setattr(uploads, "_values", MemoryBudget(3 * MB))
    bodies, values = uploads._bodies, uploads._values
    yield
    assert not bodies.held
    assert not values.held


@pytest.fixture
def url(owner):
    url = hook_url(owner.zap(CATCH).pk)
    send(url, {})  # from here on, the Zap is served from memory
    return url


def test_slow_uploads_wait_for_their_own_accounts_share(owner, url):
    finish = Event()
    slow = [gevent.spawn(send, url, LARGE, stream=Stalled(finish)) for _ in range(4)]
    gevent.idle()
    assert uploads._bodies.held == {owner.actor.account_id: 2 * len(LARGE)}
    assert send(url, {}).status == 200
    assert send(hook_url(Owner().zap(CATCH).pk), LARGE).status == 200
    finish.set()
    assert [each.get(timeout=60).status for each in slow] == [200] * 4


def test_a_sender_without_the_token_spends_nothing_of_the_accounts(url):
    finish = Event()
    guess = gevent.spawn(send, f"{url}/guess", LARGE, stream=Stalled(finish))
    gevent.idle()
    assert list(uploads._bodies.held) == [uploads.STRANGERS]
    finish.set()
    assert guess.get(timeout=60).status == 404


@pytest.mark.parametrize(
    "sent",
    [
        {"body": LARGE},
        {"body": LARGE, "content_length": ""},
        {"body": gzip.compress(LARGE), "content_encoding": "gzip"},
    ],
    ids=["declared", "chunked", "gzip"],
)
def test_a_body_that_finds_no_room_is_to_be_sent_again(owner, url, monkeypatch, sent):
    with monkeypatch.context() as patch:
        patch.setattr(uploads, "BODY_SECONDS", Limit("ZAPCORE_MAX_BODY_SECONDS", 0))
        others = Reservation(uploads._bodies, owner.actor.account_id)
        others.wait_for(2 * MB)
        reply = send(url, **sent)
        others.release()
    assert (reply.status, reply.headers["Retry-After"]) == (503, "5")
    assert "ZAPCORE_MAX_WEB_BODY_BYTES" in reply.json["detail"]
    assert send(url, **sent).status == 200


def test_the_api_shares_the_budget(db, monkeypatch):
    api, body = ApiClient(), {"text": "a" * (MB // 2)}
    monkeypatch.setattr(uploads, "BODY_SECONDS", Limit("ZAPCORE_MAX_BODY_SECONDS", 0))
    assert api.put("/vars", body) == body
    monkeypatch.setattr(uploads, "_bodies", MemoryBudget(0))
    assert "ZAPCORE_MAX_WEB_BODY_BYTES" in api.put("/vars", body, status=503)["detail"]
    assert api.put("/vars", {}) == {}


def test_finished_bodies_are_collected_by_their_size(monkeypatch):
    collections = []
    monkeypatch.setattr(uploads.gc, "collect", lambda: collections.append(1))
    monkeypatch.setattr(uploads, "_garbage", uploads._GarbageCounter())
    for _ in range(130):
        upload = uploads.Upload({}, HOOK_BYTES, lambda: 1)
        upload.make_room(MB)
        upload.close()
    assert len(collections) == 2


def test_parsed_bodies_take_turns_but_not_while_they_wait_for_a_reply(url, monkeypatch):
    held, at_answer = [0], []

    def store(arrival):
        held.append(held[-1] + 1)
        gevent.sleep(0.01)
        held.append(held[-1] - 1)
        return Admission([], 0)

    def answer(*_, **__):
        at_answer.append(uploads._values.held.total())
        return catch.answers.as_json(200, {})

    monkeypatch.setattr(receiving, "admit", store)
    monkeypatch.setattr(receiving, "check_hook_rate", lambda account_id: None)
    monkeypatch.setattr(catch.Catch, "answer", answer)
    gevent.joinall([gevent.spawn(send, url, LARGE) for _ in range(3)], raise_error=True)
    assert (held, at_answer) == ([0, 1, 0, 1, 0, 1, 0], [0, 0, 0])
