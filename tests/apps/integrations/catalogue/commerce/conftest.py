from datetime import timedelta

import pytest
from django.utils import timezone

from apps.connections.services import create_connection
from apps.triggers.subscriptions.upkeep import tend_subscriptions
from tests.apps.triggers.hooks.conftest import Owner
from tests.support.stand_ins import commerce


def connect(owner, app, fields, name=None):
    return create_connection(actor=owner.actor, app=app, name=name or app, fields=fields)


def trigger(app, event, connection=None, reconcile=None, **input):
    more = {"reconcile": reconcile} if reconcile else {}
    return {"app": app, "event": event, "connection": connection or app, "input": input, **more}


def sweep(**later):
    tend_subscriptions(now=timezone.now() + timedelta(**later))


@pytest.fixture
def owner(transactional_db):
    return Owner()


def _connected(kind):
    app = kind.__name__.lower()

    @pytest.fixture(name=app)
    def connected(owner, mock_api, monkeypatch):
        monkeypatch.setenv("ZAPCORE_EGRESS_ALLOW", "127.0.0.0/8")
        monkeypatch.setenv(f"ZAPCORE_APP_{app.upper()}_ORIGIN", mock_api.url)
        stand_in = kind(mock_api)
        connect(owner, app, kind.fields)
        return stand_in

    return connected


shopify = _connected(commerce.Shopify)
stripe = _connected(commerce.Stripe)
telegram = _connected(commerce.Telegram)
twilio = _connected(commerce.Twilio)
