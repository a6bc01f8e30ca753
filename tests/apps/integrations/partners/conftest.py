import pytest

from apps.integrations.partners import listings, telemetry
from tests.apps.integrations.partners.building import archive
from tests.support.api_client import ApiClient


class Partner(ApiClient):
    def push(self, query="", status=201, **manifest):
        data, kind = archive(**manifest), "application/zip"
        return self.post(f"/integrations{query}", data, status=status, content_type=kind)


@pytest.fixture
def partner(transactional_db, monkeypatch):
    """One process needs no wait for the others' caches, and tests flush statistics themselves."""
    monkeypatch.setattr(listings, "FRESH_SECONDS", 0)
    monkeypatch.setattr(telemetry, "FLUSH_SECONDS", 3600)
    monkeypatch.setenv("ZAPCORE_EGRESS_ALLOW", "127.0.0.0/8")
    yield Partner()
    telemetry.recorder.flush()
    listings.listing_of.cache_clear()


@pytest.fixture
def staff(partner):
    return ApiClient(user__is_staff=True)
