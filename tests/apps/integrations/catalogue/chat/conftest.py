import pytest

from apps.integrations.library import get_app
from tests.apps.integrations.catalogue.chat.members import SECRET
from tests.support.stand_ins.chat import HubSpot, Slack


@pytest.fixture
def stand_in(transactional_db, monkeypatch):
    """Sends an app's calls to a server, unpaced, and sets the app up as its operator would."""
    monkeypatch.setenv("ZAPCORE_EGRESS_ALLOW", "127.0.0.0/8")
    servers = []

    def stand_in(key, server):
        values = {"ORIGIN": server.url, "CLIENT_ID": "operators-client"}
        for name, value in (values | {"CLIENT_SECRET": SECRET, "SIGNING_SECRET": SECRET}).items():
            monkeypatch.setenv(f"ZAPCORE_APP_{key.upper()}_{name}", value)
        for name in get_app(key).limits:
            monkeypatch.setenv(f"ZAPCORE_APP_{key}_LIMIT_{name}".upper(), "100000/s")
        servers.append(server)
        return server

    yield stand_in
    for server in servers:
        server.close()


@pytest.fixture
def slack(stand_in):
    return stand_in("slack", Slack())


@pytest.fixture
def hubspot(stand_in):
    return stand_in("hubspot", HubSpot())
