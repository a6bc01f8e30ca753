from types import SimpleNamespace

import pytest

from apps.runs.models import Run
from apps.runs.worker import pinning
from apps.runs.worker.leases import LeaseLost
from tests.factories import ZapFactory
from tests.support.engine import post


def test_only_the_holder_pins_a_runs_app_versions(engine, monkeypatch):
    engine.fire(ZapFactory(steps=[post("a")]))
    [stale] = engine.lease()
    engine.lapse_leases()
    [holder] = engine.lease()
    newest = iter([1, 2])
    monkeypatch.setattr(pinning, "load_partner_uses", lambda _: [SimpleNamespace(app="crm")])
    monkeypatch.setattr(pinning, "load_version", int)
    monkeypatch.setattr(
        pinning, "version_for", lambda *_, lot: SimpleNamespace(version_id=next(newest))
    )
    with pytest.raises(LeaseLost):
        pinning.pin_app_versions(stale)
    assert Run.objects.get().app_versions is None
    assert pinning.pin_app_versions(holder) == {"crm": 2}
