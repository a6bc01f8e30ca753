"""The fast worker's side, with the heavy side in the same process, as it is during a stop."""

import io
import json
import socket
from types import SimpleNamespace

import gevent
import pytest
from django.test import Client
from gevent.event import Event
from gunicorn.http.body import Body, LengthReader
from gunicorn.http.unreader import SocketUnreader

from apps.accounts.models import Member, User
from apps.accounts.tokens import create_token
from apps.runs.admission import Admission
from apps.triggers.hooks import catch, receiving
from config import wsgi
from config.web import fast, heavy, pool
from config.web.owners import account_behind
from tests.apps.triggers.hooks.conftest import Owner
from tests.apps.triggers.hooks.sending import events_of
from tests.support.limits import lower
from zapcore.runtime.limits import HOOK_BYTES, MB, Limit
from zapcore.runtime.memory import MemoryBudget, Reservation

CATCH = {"app": "webhook", "event": "catch"}
LARGE = b'"%s"' % (b"a" * MB)
NO_TIME = Limit("ZAPCORE_MAX_BODY_SECONDS", 0)


class Stalled(io.BytesIO):
    """A sender that has not finished."""

    def __init__(self, finish):
        super().__init__(LARGE)
        self.finish = finish

    def read(self, size):
        self.finish.wait()
        return super().read(size)


@pytest.fixture(autouse=True)
def processes(monkeypatch, transactional_db):
    monkeypatch.setattr(fast, "processes", processes := pool.Pool())
    monkeypatch.setattr(fast, "_waiting_bodies", budget := MemoryBudget(5 * MB))
    lower(monkeypatch, "ZAPCORE_WEB_HEAVY_IDLE_SECONDS", 0)
    processes.worker = SimpleNamespace(alive=False)
    yield processes._processes
    assert not budget.held


@pytest.fixture
def zap():
    return Owner().zap(CATCH)


def post(path, body, stream=None, **more):
    environ = {
        "REQUEST_METHOD": "POST",
        "PATH_INFO": path,
        "CONTENT_TYPE": "application/json",
        "CONTENT_LENGTH": str(len(body)),
        "wsgi.input": stream or io.BytesIO(body),
        "wsgi.input_terminated": True,
    }
    head = []
    content = b"".join(fast.application(environ | more, lambda *given: head.extend(given)))
    return int(head[0][:3]), json.loads(content)


def test_a_small_hook_needs_no_other_process(zap, processes):
    assert post(f"/hooks/{zap.pk}", b"{}")[0] == 200
    assert not processes


@pytest.mark.parametrize("length", [str(len(LARGE)), ""], ids=["declared", "chunked"])
def test_a_large_hook_arrives_whole(zap, length):
    assert post(f"/hooks/{zap.pk}", LARGE, CONTENT_LENGTH=length)[0] == 200
    [event] = events_of(zap)
    assert event.trigger == "a" * MB
    assert event.request["headers"].get("content-length", "") == length


def test_a_hook_that_changes_lanes_is_counted_once(zap, processes, monkeypatch):
    counted = []
    monkeypatch.setattr(receiving, "check_hook_rate", counted.append)
    assert post(f"/hooks/{zap.pk}", json.dumps([0] * 101).encode())[0] == 200
    assert (len(processes), len(events_of(zap)), counted) == (1, 101, [zap.account_id])


def test_a_body_that_is_too_large_is_read_to_its_end_and_not_kept(zap):
    stream = io.BytesIO(body := bytes(HOOK_BYTES + MB))
    assert post(f"/hooks/{zap.pk}", body, stream)[0] == 413
    assert stream.read() == b""


def test_a_body_that_is_cut_short_is_refused(zap):
    assert post(f"/hooks/{zap.pk}", LARGE, io.BytesIO(LARGE[:-1]))[0] == 400
    assert not events_of(zap)


def test_a_body_that_stalls_is_refused_and_its_connection_is_not_used_again(zap, monkeypatch):
    monkeypatch.setattr(fast, "BODY_SECONDS", NO_TIME)
    sender, server = socket.socketpair()
    with sender, server:
        sender.sendall(b"123")
        stream = Body(LengthReader(SocketUnreader(server), 5))
        status, problem = post(f"/hooks/{zap.pk}", b"12345", stream)
    assert (status, stream.failed) == (408, True)
    assert "ZAPCORE_MAX_BODY_SECONDS" in problem["detail"]


def test_slow_uploads_hold_no_process_and_wait_for_their_own_accounts_share(
    zap, processes, eventually
):
    finish, path = Event(), f"/hooks/{zap.pk}"
    slow = [gevent.spawn(post, path, LARGE, Stalled(finish)) for _ in range(4)]
    eventually(lambda: fast._waiting_bodies.held == {zap.account_id: 2 * len(LARGE)})
    assert post(path, b"{}")[0] == 200
    assert not processes
    assert post(f"/hooks/{Owner().zap(CATCH).pk}", LARGE)[0] == 200
    finish.set()
    assert [each.get(timeout=60)[0] for each in slow] == [200] * 4


def test_a_body_that_finds_no_room_is_to_be_sent_again(zap, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(fast, "BODY_SECONDS", NO_TIME)
        others = Reservation(fast._waiting_bodies, zap.account_id)
        others.wait_for(2 * MB)
        status, problem = post(f"/hooks/{zap.pk}", LARGE)
        others.release()
    assert (status, "ZAPCORE_MAX_WEB_BODY_BYTES" in problem["detail"]) == (503, True)
    assert post(f"/hooks/{zap.pk}", LARGE)[0] == 200


def test_large_bodies_take_turns_but_not_while_they_wait_for_a_reply(zap, monkeypatch):
    held, all_wait = [0], Event()

    def store(arrival):
        held.append(held[-1] + 1)
        gevent.sleep(0.01)
        held.append(held[-1] - 1)
        return Admission([], 0)

    def reply():
        if len(held) == 5:
            all_wait.set()
        return catch.answers.as_json(200, all_wait.wait(30))

    monkeypatch.setattr(heavy, "_parsing", MemoryBudget(3 * MB))
    monkeypatch.setattr(receiving, "admit", store)
    monkeypatch.setattr(catch.Catch, "answer", lambda *_, **__: reply)
    posts = [gevent.spawn(post, f"/hooks/{zap.pk}", LARGE) for _ in range(2)]
    assert [each.get(timeout=60) for each in posts] == [(200, True)] * 2
    assert held == [0, 1, 0, 1, 0]


def test_the_clients_address_and_scheme_are_passed_on(monkeypatch):
    def echo(environ, start_response):
        start_response("200 OK", [])
        return [json.dumps({key: environ[key] for key in client}).encode()]

    client = {"REMOTE_ADDR": "192.0.2.7", "wsgi.url_scheme": "https", "HTTP_COOKIE": "a=\xe9"}
    monkeypatch.setattr(wsgi, "application", echo)
    assert post("/sign-in", b"", **client) == (200, client)


def test_a_request_belongs_to_the_account_of_its_token_or_session():
    actor, browser = Owner().actor, Client()
    user = User.objects.create(email="lanes@example.com")
    Member.objects.filter(pk=actor.member_id).update(user=user)
    browser.force_login(user)
    shown = [
        {"HTTP_AUTHORIZATION": f"Bearer {create_token(actor=actor, name='a')}"},
        {"HTTP_COOKIE": f"a=b; sessionid={browser.session.session_key}"},
        {"HTTP_AUTHORIZATION": "Bearer guess", "HTTP_COOKIE": f"sessionid={'a' * 32}"},
    ]
    found = [account_behind({"PATH_INFO": "/"} | each) for each in shown]
    assert found == [actor.account_id, actor.account_id, None]
