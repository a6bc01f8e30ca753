"""Polls that find something at about the same time share a transaction."""

from functools import partial

import gevent
import pytest
from django.db import transaction
from gevent.event import Event

from apps.triggers.polling import store
from apps.triggers.polling.batches import poll_group
from apps.triggers.polling.states import read_state
from apps.zaps.models import Zap
from tests.apps.triggers.polling.driving import shown, work
from tests.apps.triggers.polling.sources import Listing, fired
from tests.support.waiting import eventually
from zapcore.lanes import current_lane
from zapcore.runtime.batching import Batcher
from zapcore.runtime.db import borrowed_connection


@pytest.fixture
def zaps(turn_on, mock_api):
    """Of three accounts, each with an item waiting."""
    source = Listing(mock_api, [1])
    zaps = [turn_on(source.trigger) for _ in range(3)]
    source.add(2)
    return zaps


@pytest.fixture
def in_threes(monkeypatch):
    """No commit goes before there are three, and then they go as one batch."""
    batcher, arrived = Batcher(store._commit_together), Event()
    submit, waiting = batcher.submit, []

    def gather(*arguments):
        waiting.append(arguments)
        if len(waiting) == 3:
            arrived.set()
            gevent.sleep(0)
        arrived.wait(30)
        return submit(*arguments)

    monkeypatch.setattr(batcher, "submit", gather)
    monkeypatch.setattr(store, "_group_commit", batcher)


def test_a_zap_that_is_being_edited_delays_no_other(zaps, in_threes):
    with transaction.atomic():
        Zap.objects.select_for_update().get(pk=zaps[0].pk)
        working = gevent.spawn(borrowed_connection()(work), *zaps)
        eventually(lambda: [fired(zap) for zap in zaps] == [[], [2], [2]])
    working.get()
    assert fired(zaps[0]) == [2]


def test_of_two_polls_of_one_zap_only_one_commits(zaps, in_threes):
    def poll(state):
        with current_lane.set("fast"):
            return poll_group([state], wait=False)[0]

    states = [read_state(zap.pk) for zap in (zaps[0], zaps[0], zaps[1])]
    polled = [job.get() for job in list(map(partial(gevent.spawn, poll), states))]
    outcomes = sorted((each.new, each.unfinished) for each in polled)
    assert outcomes == [(0, True), (1, False), (1, False)]
    assert [fired(zap) for zap in zaps] == [[2], [2], []]


def test_a_commit_that_fails_spares_the_others_and_loses_nothing(zaps, in_threes, monkeypatch):
    def admit_and_fail(offers):
        admissions = admit(offers)
        if any(offer.runs[0].zap_id == zaps[0].pk for offer in offers):
            raise ValueError
        return admissions

    admit = store.admit_in_transaction
    with monkeypatch.context() as patch:
        patch.setattr(store, "admit_in_transaction", admit_and_fail)
        work(*zaps)
    assert [fired(zap) for zap in zaps] == [[], [2], [2]]
    assert shown(zaps[0])["error"]
    work(*zaps)
    assert [fired(zap) for zap in zaps] == [[2], [2], [2]]
