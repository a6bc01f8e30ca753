import pytest

from tests.support.certificates import localhost_certificate
from tests.support.dovecot import Inbox, running_dovecot


@pytest.fixture(autouse=True)
def high_limits(monkeypatch):
    for name in ("SEND", "CALLS"):
        monkeypatch.setenv(f"ZAPCORE_APP_EMAIL_LIMIT_{name}", "10000/s")


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """The PEM text, a server's context, and the file that also holds the key."""
    folder = tmp_path_factory.mktemp("certificate")
    return *localhost_certificate(folder), folder / "server.pem"


@pytest.fixture(scope="session")
def dovecot():
    with running_dovecot() as server:
        yield server


@pytest.fixture
def inbox(dovecot):
    inbox = Inbox(dovecot)
    yield inbox
    inbox.imap.logout()
