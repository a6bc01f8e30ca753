import pytest

from apps.accounts.models import Account
from apps.connections.outbound.invoke import open_caller
from apps.connections.services import create_connection
from apps.integrations.registry import catalogue, get_app
from apps.integrations.runtime.polls import Source
from apps.triggers.polling import prepare_polling
from apps.zaps.plans import load_plan
from tests.apps.integrations.callers import MemoryFiles
from tests.apps.integrations.steps import run_step
from tests.factories import ZapFactory, make_actor


class User:
    """Uses apps as a Zap does: checked, mapped, and sent on the real outbound road."""

    def __init__(self):
        self.actor = make_actor()
        self.files = MemoryFiles()
        self.app, self.connection_id = "http", None

    def connect(self, app, **fields):
        made = create_connection(actor=self.actor, app=app, name=app, fields=fields, rate_limit="")
        self.app, self.connection_id = app, made.connection.id
        return made.connection

    def caller(self):
        account_id = self.actor.account_id
        return open_caller(account_id=account_id, app=self.app, connection_id=self.connection_id)

    def step(self, action, input, trigger=None, lineage=()):
        whose = self.actor.account_id, self.app, self.connection_id
        return run_step(*whose, action, input, trigger, files=self.files, lineage=lineage)

    def watch(self, event, **input):
        """A Zap that the real poller has primed."""
        trigger = {"app": self.app, "event": event, "connection": "c", "input": input}
        account = Account.objects.get(pk=self.actor.account_id)
        zap = ZapFactory(account=account, trigger=trigger, connections={"c": self.connection_id})
        prepare_polling(zap, load_plan(zap.version_id).trigger)()
        return zap

    def source(self, event, **input):
        input = catalogue.check_trigger(self.app, event, input, self.connection_id is not None)
        return Source(get_app(self.app), event, input)


@pytest.fixture
def user(db, monkeypatch):
    monkeypatch.setenv("ZAPCORE_EGRESS_ALLOW", "127.0.0.0/8")
    return User()
