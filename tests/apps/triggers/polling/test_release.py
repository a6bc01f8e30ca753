"""Due times, and how due polls reach the workers."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.triggers.models import PollState
from apps.triggers.polling import timing
from apps.triggers.polling.release import due_batches
from apps.triggers.polling.states import claim
from apps.zaps.models import Zap, ZapVersion
from tests.factories import AccountFactory
from tests.support.limits import lower

NOW = 1_800_000_000.0


def store_polls(account, due_times, slot=None):
    zaps = [Zap(account=account, status="active") for _ in due_times]
    versions = [ZapVersion(zap_id=z.pk, account=account, number=1, definition=b"") for z in zaps]
    for zap, version in zip(zaps, ZapVersion.objects.bulk_create(versions), strict=True):
        zap.version = version
    Zap.objects.bulk_create(zaps)
    blank = {"account": account, "input": b"", "succeeded_at": 0, "found_at": 0}
    states = [
        PollState(zap=zap, due_at=due_at, slot=slot or number, **blank)
        for number, (zap, due_at) in enumerate(zip(zaps, due_times, strict=True))
    ]
    return [state.pk for state in PollState.objects.bulk_create(states)]


def test_a_small_account_does_not_wait_behind_a_large_one(db):
    store_polls(AccountFactory(), [NOW - 3600] * 300 + [NOW - 2] * 300)
    [small] = store_polls(AccountFactory(), [NOW - 0.1])
    assert small in due_batches(NOW)[0][:2]


def test_polls_that_share_a_call_share_a_batch(db):
    store_polls(AccountFactory(), [NOW - 2] * 150)
    sharing = store_polls(AccountFactory(), [NOW - 1] * 250, slot=7)
    assert any(set(sharing) <= set(batch) for batch in due_batches(NOW))


def test_overdue_polls_are_let_out_at_about_the_pace_they_fell_due(db):
    ids = store_polls(AccountFactory(), [NOW - 3600 + each / 400 for each in range(1200)])
    offered = [each for batch in due_batches(NOW) for each in batch]
    assert offered == ids[: len(offered)]
    assert 400 < len(offered) <= 601


def test_a_repeated_message_claims_nothing_and_a_dead_poll_comes_round_again(db):
    ids = store_polls(AccountFactory(), [NOW - 1, NOW + 1])
    assert [state.id for state in claim(ids, NOW)] == ids[:1]
    assert claim(ids, NOW) == []
    assert len(claim(ids, NOW + 59)) == 2


@given(st.integers(0, 2**56), st.sampled_from([60, 90.5, 900]), st.floats(0, 10**6))
def test_a_trigger_keeps_its_offset(slot, interval, later):
    first = timing.next_slot(slot=slot, interval=interval, after=NOW + later)
    assert 0 < first - (NOW + later) <= interval + 0.01
    second = timing.next_slot(slot=slot, interval=interval, after=first)
    assert second - first == pytest.approx(interval)


@pytest.mark.parametrize(
    ("chosen", "idle", "interval"),
    [
        (None, None, 60),
        (5, None, 60),
        (300, None, 300),
        (None, 600, 60),
        (None, 3600, 240),
        (None, 10**7, 900),
    ],
)
def test_the_interval_follows_the_plan_the_choice_and_idleness(chosen, idle, interval):
    assert timing.interval_of(shortest=60, chosen=chosen, idle=idle) == interval


def test_skips_go_round_when_one_zap_could_take_every_token():
    """A token comes back just before the Zap that took it is due again."""
    due = {zap: zap * 12.0 for zap in range(5)}
    skips, served, opens_at = Counter(), Counter(), 0.0
    while served.total() < 500:
        zap = min(due, key=lambda each: (due[each], -skips[each]))
        now = due[zap]
        if now >= opens_at:
            served[zap], skips[zap], opens_at = served[zap] + 1, 0, now + 59.9
            due[zap] = timing.next_slot(slot=zap * 12_000, interval=60, after=now)
        else:
            skips[zap] += 1
            due[zap] = timing.after_skip(interval=60, skips=skips[zap], opens_at=opens_at, now=now)
    assert min(served[zap] for zap in due) > 50


def test_one_sweep_reads_only_so_many_polls(db, monkeypatch):
    lower(monkeypatch, "ZAPCORE_MAX_POLLS_A_SECOND", 3)
    store_polls(AccountFactory(), [NOW - 1] * 5)
    assert sum(map(len, due_batches(NOW))) == 3
