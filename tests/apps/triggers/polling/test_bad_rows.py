"""One Zap that cannot be polled spares the others of its batch."""

import pytest

from apps.accounts.models import Notification
from apps.triggers.models import PollState
from apps.triggers.polling import batches, store
from tests.apps.triggers.polling.driving import shown, work
from tests.apps.triggers.polling.sources import Listing, fired


@pytest.fixture
def zaps(turn_on, mock_api):
    """One to spoil, one that shares its call, and another account's. Each has an item waiting."""
    source = Listing(mock_api, [1])
    bad = turn_on(source.trigger)
    others = [turn_on(source.trigger, account=bad.account), turn_on(source.trigger)]
    source.add(2)
    return bad, *others


@pytest.mark.parametrize("column", ["event", "app"])
def test_a_trigger_that_is_gone_fails_alone_and_its_owner_is_told_once(zaps, column):
    PollState.objects.filter(zap=zaps[0]).update(**{column: "withdrawn"})
    work(*zaps)
    assert [fired(zap) for zap in zaps] == [[], [2], [2]]
    assert "withdrawn" in shown(zaps[0])["error"]
    work(*zaps)
    [notice] = Notification.objects.all()
    assert (notice.zap_id, "withdrawn" in notice.body) == (zaps[0].pk, True)


def test_a_cursor_that_cannot_be_read_fails_alone(zaps):
    PollState.objects.filter(zap=zaps[0]).update(cursor=b"{")
    work(*zaps)
    assert [fired(zap) for zap in zaps] == [[], [2], [2]]
    assert [bool(shown(zap)["error"]) for zap in zaps] == [True, False, False]


@pytest.mark.parametrize(("module", "name"), [(store, "read_walk"), (batches, "conclude")])
def test_a_fault_in_one_poll_spares_those_that_share_its_call(zaps, monkeypatch, module, name):
    real = getattr(module, name)

    def faulty(state, *more):
        if state.zap_id == zaps[0].pk:
            raise ValueError
        return real(state, *more)

    monkeypatch.setattr(module, name, faulty)
    work(*zaps)
    assert [(fired(zap), shown(zap)["error"]) for zap in zaps[1:]] == [([2], None)] * 2
