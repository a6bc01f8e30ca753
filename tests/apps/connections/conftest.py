import pytest

from apps.integrations import library
from tests.apps.connections.provider import CLIENT, Provider
from tests.factories import make_actor
from tests.support.api_client import ApiClient

FORGE = """
key: forge
name: Forge
base_url: https://forge.example
connection:
  test: {url: /me}
  label: "{{reply.body.login}}"
  keep: {team_id: team}
  identity: ["{{connection.team_id}}"]
  auth:
    oauth2:
      fields: {hook_key: {secret: true}}
      oauth2:
        keep: {hook_key: hook.key, channel: hook.channel}
        authorize_url: https://forge.example/authorize
        token_url: https://forge.example/token?wanted=access_token
        revoke: {method: POST, url: /revoke, form: {token: "{{connection.refresh_token}}"}}
    key:
      fields: {key: {secret: true, required: true}}
      headers: {X-Key: "{{connection.key}}"}
"""


@pytest.fixture(autouse=True)
def _allow_loopback(monkeypatch):
    monkeypatch.setenv("ZAPCORE_EGRESS_ALLOW", "127.0.0.0/8")


@pytest.fixture
def actor(transactional_db):
    return make_actor()


@pytest.fixture
def api(transactional_db):
    return ApiClient()


@pytest.fixture
def provider(mock_api):
    return Provider(mock_api)


@pytest.fixture
def forge(mock_api, monkeypatch, tmp_path):
    """An app with a test call and a way to revoke, for which the mock API stands in."""
    (tmp_path / "forge").mkdir()
    (tmp_path / "forge" / "app.yaml").write_text(FORGE)
    monkeypatch.setattr(library, "FOLDER", tmp_path)
    for name, value in {"origin": mock_api.url, **CLIENT}.items():
        monkeypatch.setenv(f"ZAPCORE_APP_FORGE_{name.upper()}", value)
    library.app_keys.cache_clear()
    yield
    library.app_keys.cache_clear()
    library.get_app.cache_clear()
