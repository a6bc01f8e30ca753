import pytest

from apps.accounts.actors import Actor
from tests.factories import MemberFactory


@pytest.fixture
def member(db):
    return MemberFactory()


@pytest.fixture
def actor(member):
    return Actor.of(member)


@pytest.fixture
def console(client, member):
    """A test client that is signed in as an account's owner."""
    client.force_login(member.user)
    return client
