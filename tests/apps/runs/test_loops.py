from collections import defaultdict
from unittest.mock import Mock

import pytest
from redis import RedisError

from apps.accounts.actors import Actor
from apps.accounts.models import Notification
from apps.lifecycle.zaps import resume
from apps.runs.guards import chain_store, loop_check
from apps.runs.guards.loop_check import WHY_HELD
from apps.runs.guards.records import kind_of, only_id, record_id
from apps.runs.guards.tracker import Sample
from apps.runs.models import Run
from apps.runs.worker.execution import execute
from tests.factories import ZapFactory
from tests.support.engine import post, step_called
from tests.support.limits import lower
from zapcore.outcomes import Done
from zapcore.runtime.db import borrowed_connection

GIVE_UP = 150


@pytest.fixture(autouse=True)
def fresh_guard(monkeypatch):
    monkeypatch.setattr(loop_check, "_samples", defaultdict(Sample))
    monkeypatch.setattr(chain_store, "_resting_until", 0)


class World:
    """Outside apps. `behave(step, sent, number)` gives the reply, and (Zap, trigger) to fire."""

    def __init__(self, engine, behave, *, chained=()):
        self.engine, self.behave, self.chained = engine, behave, chained
        self.calls = 0
        engine.answer_with(self)

    def __call__(self, invocation):
        self.calls += 1
        step = step_called(invocation)
        reply, events = self.behave(step, invocation.input["json"], self.calls)
        lineage = invocation.lineage if step in self.chained else ()
        for zap, trigger in events if self.calls < GIVE_UP else ():
            with borrowed_connection():
                self.engine.fire(zap, trigger, lineage=lineage)
        return Done({"status": 200, "body": reply})


def is_paused(zap):
    zap.refresh_from_db()
    return zap.pause_reasons == ["loop"]


def test_a_chain_of_hooks_is_paused_and_resumes_afresh(engine, monkeypatch):
    lower(monkeypatch, "ZAPCORE_MAX_LOOP_LAPS", 3)
    zap = ZapFactory(steps=[post("hook")])
    world = World(engine, lambda *_: ({}, [(zap, {})]), chained=["hook"])
    engine.run(zap)
    assert (is_paused(zap), world.calls) == (True, 3)
    assert list(Run.objects.values_list("status", "hold")) == [("held", "zap")]
    [notice] = Notification.objects.all()
    assert (notice.kind, notice.zap_id, "loop" in notice.title) == ("zap_paused", zap.pk, True)
    resume(actor=Actor.system(zap.account_id), zap_id=zap.pk)
    engine.work()
    assert (is_paused(zap), world.calls, Notification.objects.count()) == (True, 5, 2)


@pytest.mark.parametrize("size", [2, 14])
def test_a_ring_of_zaps_is_paused_each_time_that_it_is_resumed(engine, size):
    account = ZapFactory().account
    ring = [ZapFactory(account=account, steps=[post(f"z{i}")]) for i in range(size)]
    steps = [f"z{i}" for i in range(size)]

    def behave(step, sent, number):
        return {}, [(ring[(steps.index(step) + 1) % size], {})]

    world = World(engine, behave, chained=steps)
    engine.fire(ring[0])
    for _ in range(3 if size == 2 else 2):
        before = world.calls
        engine.work()
        [paused] = filter(is_paused, ring)
        assert world.calls - before >= size
        resume(actor=Actor.system(account.pk), zap_id=paused.pk)
    assert "through A Zap" in Notification.objects.first().body


@pytest.mark.parametrize(
    ("reply", "event"),
    [
        (lambda n: {"id": n}, lambda n: {"id": n}),
        (lambda n: {"ticket": {"id": n}}, lambda n: {"ticket_id": n}),
    ],
)
def test_a_chain_that_takes_minutes_a_lap_is_held_as_a_row_and_then_paused(
    engine, monkeypatch, reply, event
):
    arrivals = {}
    monkeypatch.setattr(loop_check, "_time_of", arrivals.get)
    zap = ZapFactory(steps=[post("create")])
    world = World(engine, lambda step, sent, number: (reply(number), []))
    notes = set()
    while not is_paused(zap) and len(arrivals) < 30:
        [run_id] = engine.fire(zap, event(world.calls))
        arrivals[run_id] = engine.clock.time()
        engine.work()
        while world.calls < len(arrivals) and not is_paused(zap):
            notes.add((Run.objects.get(pk=run_id).status, engine.read(zap, run_id).steps[0].note))
            engine.pass_time(200)
        engine.pass_time(60)
    assert (is_paused(zap), world.calls, notes) == (True, 9, {("waiting", WHY_HELD)})
    assert Notification.objects.get().kind == "zap_paused"
    resume(actor=Actor.system(zap.account_id), zap_id=zap.pk)
    engine.pass_time(1000)
    assert (world.calls, Run.objects.count()) == (10, 0)


def test_few_runs_of_a_large_import_ask(engine, app, monkeypatch):
    asked, real = [], chain_store.questions.submit
    monkeypatch.setattr(chain_store.questions, "submit", lambda q: asked.append(q) or real(q))
    monkeypatch.setattr("apps.runs.guards.tracker.BUSY_RUNS", 5)
    zap = ZapFactory(steps=[post("a")])
    engine.fire(zap, *({"id": n} for n in range(200)))
    leases = engine.lease()
    now = engine.clock.time()
    monkeypatch.setattr(engine.clock, "time", lambda: now)
    for lease in leases:
        execute(lease, lambda: False)
    assert (len(app.calls), len(asked)) == (200, 7)


def test_runs_go_on_when_redis_is_down_or_holds_what_cannot_be_read(
    engine, app, redis, monkeypatch
):
    zap = ZapFactory(steps=[post("a")])
    redis.hset(f"chains:{zap.account_id}", zap.pk.hex, b"junk")
    assert engine.run(zap).status == "completed"
    monkeypatch.setattr(chain_store, "send_together", Mock(side_effect=RedisError))
    assert engine.run(zap).status == "completed"


@pytest.mark.parametrize(
    ("value", "found"),
    [
        ({"id": 7}, "7"),
        ({"id": "evt_1", "data": {"object": {"id": "cus_1"}}}, "cus_1"),
        ({"id": 7, "data": "text"}, "7"),
        ({"id": True}, None),
        ([{"id": 7}], None),
    ],
)
def test_a_records_id_is_found_in_its_envelope(value, found):
    assert record_id(value) == found


@pytest.mark.parametrize(
    ("value", "found"),
    [
        ({"ticket_id": 7, "requester": {"id": 1}}, "7"),
        ({"customer": {"id": 7, "shop_id": 1}}, "7"),
        ({"data": {"createIssue": {"issue": {"id": "I_7"}}}}, "I_7"),
        ({"records": [{"id": "rec7"}]}, "rec7"),
        ([{"objectId": 7}], "7"),
        ({"records": [{"id": "rec7"}, {"id": "rec8"}]}, None),
        ({"ticket_id": 7, "account_id": 1}, None),
        ({"paid": 7}, None),
    ],
)
def test_an_id_under_another_name_is_found_if_it_is_the_only_one(value, found):
    assert only_id(value) == found


def test_events_are_of_one_kind_if_only_their_ids_and_free_text_differ():
    def comment(author, id_, text):
        return kind_of({"id": id_, "comment": {"author": author, "text": text}})

    assert comment("bot", "a1", "Re: hello") == comment("bot", "b2", "Re: Re: hello")
    assert comment("bot", "a1", "Re: hello") != comment("ann", "a1", "Re: hello")
