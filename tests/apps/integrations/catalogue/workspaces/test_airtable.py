"""Airtable's triggers through the real poller, against a stand-in."""

import pytest

from tests.apps.triggers.polling.driving import check
from tests.apps.triggers.polling.sources import triggers_of
from tests.support.stand_ins.workspaces import Airtable

TABLE = {"base": "app1", "table": "Leads"}


@pytest.fixture
def base(connect):
    connect(base := Airtable(base="10000/s", user="10000/s"), "token")
    base.old = [base.add(Name=f"Old {n}") for n in range(150)]
    base.now += 10
    return base


def fired(zap):
    check(zap)
    return sorted(each["fields"].get("Name") for each in triggers_of(zap))


def test_each_new_record_fires_once_when_it_has_a_value(user, base):
    zap = user.watch("new_record", **TABLE)
    names = sorted(f"New {n}" for n in range(120))
    new, blank = [base.add(Name=name) for name in names], base.add()
    for record in base.old:
        base.edit(record, Email="edited@example.com")
    assert fired(zap) == names
    base.now += 3600
    assert fired(zap) == names
    base.edit(new[0], Name="Renamed")
    base.edit(blank, Name="Typed")
    assert fired(zap) == fired(zap) == [*names, "Typed"]


def test_a_record_waits_for_the_named_field(user, base):
    zap = user.watch("new_record", **TABLE, wait_for="Email")
    record = base.add(Name="Ada")
    assert fired(zap) == []
    base.edit(record, Email="ada@example.com")
    assert fired(zap) == ["Ada"]


def test_each_edit_of_a_record_fires_once(user, base):
    zap = user.watch("updated_record", **TABLE, modified="Changed")
    assert fired(zap) == []
    for count, name in enumerate("ABA", 1):
        base.now += 1
        base.edit(base.old[0], Name=name)
        assert len(fired(zap)) == len(fired(zap)) == count
