from collections import Counter
from types import SimpleNamespace
from uuid import UUID

import gevent
from gevent.event import Event

from apps.runs.worker import fast_lane, held_runs, turnstile
from apps.runs.worker.claim_size import ClaimSize
from zapcore import fairqueue


def test_accounts_with_slow_calls_leave_slots_for_a_newcomer(monkeypatch):
    started, answered, claim = Counter(), Event(), fairqueue.claim

    def lease(run_id):
        return SimpleNamespace(id=run_id, account_id=int(run_id, 16) >> 64, queued_for=0)

    def execute(lease, *_):
        started[lease.account_id] += 1
        answered.wait()

    monkeypatch.setattr(fast_lane, "SLOTS", 100)
    monkeypatch.setattr(fast_lane, "take_leases", lambda ids, *_: list(map(lease, ids)))
    monkeypatch.setattr(held_runs, "execute", execute)
    monkeypatch.setattr(fairqueue, "claim", lambda *args, wait: claim(*args))
    monkeypatch.setattr(fast_lane.FastLane, "_wait_for_slot", lambda *_: None)
    monkeypatch.setattr(ClaimSize, "adjust", lambda *_, **__: None)  # it goes by the CPU's speed
    fairqueue.fill(lambda: None)
    lane = fast_lane.FastLane()
    lane._claim_size.runs = 32
    for account, count in [(1, 200), (2, 200), (3, 200), (4, 1)]:
        runs = [(number, UUID(int=account << 64 | number)) for number in range(count)]
        fairqueue.push([fairqueue.Queued(account, 1, 2000, runs)])
        for _ in range(5):
            lane._take_round()
            gevent.sleep(0)
    answered.set()
    gevent.sleep(0)
    assert started == {1: 80, 2: 10, 3: 5, 4: 1}


def test_a_wave_of_one_accounts_runs_passes_a_few_at_each_turn_of_the_loop(monkeypatch):
    loop, passed = gevent.get_hub().loop, []
    monkeypatch.setattr(turnstile, "perf_counter", lambda: 1 + len(passed) / 1000)
    gate = turnstile.Turnstile({1: 200, 2: 1})

    def enter(account_id):
        gate.enter(SimpleNamespace(account_id=account_id, lane="fast"))
        passed.append((account_id, loop.iteration, gate.is_jammed))

    gevent.joinall([gevent.spawn(enter, id_) for id_ in [1] * 200 + [2]], raise_error=True)
    accounts, turns, jammed = zip(*passed, strict=True)
    assert accounts.index(2) < 10
    assert max(Counter(turns).values()) <= 5
    assert any(jammed)
    assert not jammed[-1]


def test_the_heavy_lane_has_no_turnstile():
    loop = gevent.get_hub().loop
    before = loop.iteration
    turnstile.Turnstile({1: 200}).enter(SimpleNamespace(account_id=1, lane="heavy"))
    assert loop.iteration == before


def test_a_jam_stops_the_claims_of_only_the_accounts_that_hold_many(monkeypatch):
    lane = fast_lane.FastLane()
    assert lane._room() == (8, held_runs.SLOTS)
    monkeypatch.setattr(turnstile.Turnstile, "is_jammed", True)
    assert lane._room() == (8, turnstile.MANY_RUNS)


def settled_size(accounts_in, emptied=False):
    """The claim's size after many rounds of a backlog whose runs take 1 ms each."""
    size = ClaimSize()
    for round_ in range(200):
        accounts = accounts_in(round_)[: size.runs]
        claim = fairqueue.ClaimedRuns(
            ["id"] * size.runs, accounts, True, False, emptied * size.runs
        )
        size.adjust(claim, cpu=size.runs / 1000, in_flight=0, now=round_ / 100)
    return size.runs


def test_a_backlog_gets_short_rounds_only_beside_a_quiet_account():
    assert settled_size(lambda round_: [1] if round_ % 50 else [1, 2]) <= 7
    assert settled_size(lambda _: [1]) >= 15
    assert settled_size(lambda _: list(range(100))) >= 15


def test_rounds_are_long_only_for_a_line_of_accounts_with_a_run_each():
    def accounts(_):
        return list(range(200))

    assert settled_size(accounts) < 30 < 70 < settled_size(accounts, emptied=True)
