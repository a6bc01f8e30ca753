from pathlib import Path

import pytest

from apps.integrations import library
from apps.lifecycle import zaps as lifecycle
from apps.triggers.activation import describe_triggers
from tests.factories import PASS, make_actor


@pytest.fixture(scope="module")
def invented_apps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("catalogue")
    for app in (*library.FOLDER.iterdir(), *Path(__file__).with_name("catalogue").iterdir()):
        (folder / app.name).symlink_to(app)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(library, "FOLDER", folder)
        library.app_keys.cache_clear()
        yield
    library.app_keys.cache_clear()
    library.get_app.cache_clear()


class Owner:
    """Makes and changes Zaps as the API does."""

    def __init__(self, **member):
        self.actor = make_actor(**member)

    def draft(self, trigger, steps=(PASS,)):
        return lifecycle.create_zap(actor=self.actor, definition=_definition(trigger, steps))

    def zap(self, trigger, steps=(PASS,)):
        return self.on(self.draft(trigger, steps))

    def on(self, zap):
        return lifecycle.turn_on(actor=self.actor, zap_id=zap.pk)

    def off(self, zap):
        return lifecycle.turn_off(actor=self.actor, zap_id=zap.pk)

    def edit(self, zap, trigger, steps=(PASS,)):
        definition = _definition(trigger, steps)
        return lifecycle.edit_zap(actor=self.actor, zap_id=zap.pk, definition=definition)

    def describe(self, zap):
        zap.refresh_from_db()
        return describe_triggers([zap])[zap.pk]


def _definition(trigger, steps):
    return {"name": "A Zap", "trigger": trigger, "steps": list(steps)}


@pytest.fixture
def owner(transactional_db):
    return Owner()
