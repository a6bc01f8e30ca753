from urllib.parse import parse_qs, urlsplit

from django.utils import timezone

from apps.connections.authorization import finish_authorization
from apps.connections.services import create_connection
from tests.apps.integrations.callers import MemoryFiles
from tests.apps.integrations.steps import run_step
from tests.apps.triggers.hooks.conftest import Owner

SECRET = "operators-secret"


def state_in(authorize_url):
    return parse_qs(urlsplit(authorize_url).query)["state"][0]


class Member(Owner):
    """An account with one connection. With `consent`, they sign in and the app gives that code."""

    def __init__(self, app, consent=None, **fields):
        super().__init__()
        self.app, self.files = app, MemoryFiles()
        self.connection, url = create_connection(actor=self.actor, app=app, name=app, fields=fields)
        if consent:
            query = {"state": state_in(url), "code": str(consent)}
            self.connection = finish_authorization(
                actor=self.actor, query=query, watched=False, now=timezone.now()
            )

    def watch(self, event, timing=(), **input):
        trigger = {"app": self.app, "event": event, "connection": self.app, "input": input}
        return self.zap(trigger | dict(timing))

    def step(self, action, input, trigger=None, key="key"):
        whose = self.actor.account_id, self.app, self.connection.id
        return run_step(*whose, action, input, trigger, files=self.files, key=key)
