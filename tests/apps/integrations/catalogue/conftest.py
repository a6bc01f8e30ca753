import pytest

from apps.integrations.operator import limits_of

TOKEN = "token-123456"


@pytest.fixture(autouse=True)
def _limits_as_this_test_sets_them():
    limits_of.cache_clear()
    yield
    limits_of.cache_clear()


@pytest.fixture
def connect(transactional_db, user, monkeypatch, request):
    """Connects the user to a stand-in, for polls by the real poller on the real road."""

    def connect(stand_in, field="access_token"):
        request.addfinalizer(stand_in.close)
        stand_in.tokens.add(TOKEN)
        for name, value in stand_in.env.items():
            monkeypatch.setenv(name, value)
        user.connect(stand_in.app, **{field: TOKEN})
        return user

    return connect
