import pytest

from tests.support.api_client import ApiClient


@pytest.fixture
def api(db):
    return ApiClient()
