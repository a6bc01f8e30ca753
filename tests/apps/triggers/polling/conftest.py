import pytest

from apps.triggers.polling import prepare_polling
from apps.zaps.plans import load_plan
from tests.factories import ZapFactory


@pytest.fixture
def turn_on(transactional_db, monkeypatch):
    monkeypatch.setenv("ZAPCORE_EGRESS_ALLOW", "127.0.0.0/8")

    def turn_on(trigger, **fields):
        zap = ZapFactory(trigger=trigger, **fields)
        prepare_polling(zap, load_plan(zap.version_id).trigger)()
        return zap

    return turn_on
