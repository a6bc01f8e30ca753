"""Fixtures for tests in which several members of an account take part."""

import pytest

from apps.connections.outbound import credentials
from tests.support.api_client import ApiClient


@pytest.fixture
def quick_team(settings, monkeypatch):
    """One process need not wait for the others' caches, nor a test for a slow password hash."""
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    monkeypatch.setattr(credentials, "FRESH_SECONDS", 0)
    monkeypatch.setenv("ZAPCORE_EGRESS_ALLOW", "127.0.0.0/8")


@pytest.fixture
def owner(db):
    return ApiClient()
