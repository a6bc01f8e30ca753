from collections import Counter
from types import SimpleNamespace
from uuid import UUID

import gevent
from gevent.event import Event

from apps.runs.worker import fast_lane, held_runs
from zapcore import fairqueue


def test_accounts_with_slow_calls_leave_slots_for_a_newcomer(monkeypatch):
    started, answered = Counter(), Event()

    def lease(run_id):
        return SimpleNamespace(id=run_id, account_id=int(run_id, 16) >> 64, queued_for=0)

    def execute(lease, _):
        started[lease.account_id] += 1
        answered.wait()

    monkeypatch.setattr(fast_lane, "SLOTS", 100)
    monkeypatch.setattr(fast_lane, "take_leases", lambda ids, *_: list(map(lease, ids)))
    monkeypatch.setattr(held_runs, "execute", execute)
    monkeypatch.setattr(fairqueue, "wait_for_push", lambda _: None)
    monkeypatch.setattr(fast_lane.FastLane, "_wait_for_slot", lambda *_: None)
    fairqueue.fill(lambda: None)
    lane = fast_lane.FastLane()
    for account, count in [(1, 200), (2, 200), (3, 200), (4, 1)]:
        runs = [(number, UUID(int=account << 64 | number)) for number in range(count)]
        fairqueue.push([fairqueue.Queued(account, 1, 2000, runs)])
        for _ in range(45):  # enough to fill every slot by the smallest claims
            lane._take_round()
            gevent.sleep(0)
    answered.set()
    gevent.sleep(0)
    assert started == {1: 80, 2: 10, 3: 5, 4: 1}
