"""Nobody but its maker chooses what a private connection sends."""

from types import SimpleNamespace

import pytest

from apps.accounts.models import Plan
from apps.connections.models import Connection
from apps.zaps.models import Zap
from tests.factories import CATCH, PASS
from tests.support.api_client import ApiClient
from zapcore.outcomes import Fail

pytestmark = pytest.mark.usefixtures("quick_team")


@pytest.fixture
def team(engine, mock_api):
    owner = ApiClient()
    maker, editor = (ApiClient(account=owner.account, role="editor") for _ in range(2))
    fields = {"base_url": mock_api.url, "auth": "bearer", "token": "the-makers-own"}
    made = maker.post("/connections", {"app": "http", "name": "mine", "fields": fields})
    step = {"id": "call", "app": "http", "action": "request", "connection": "mine"}
    step["input"] = {"method": "POST", "url": f"{mock_api.url}/a"}
    definition = {"name": "Private", "trigger": CATCH, "steps": [step]}
    zap_id = maker.post("/workflows", definition)["workflow_id"]
    zap, connection = f"/workflows/{zap_id}", f"/connections/{made['connection_id']}"
    maker.post(f"{zap}/on")
    engine.answer_with(lambda invocation: Fail("No."))
    run = f"/executions/{engine.run(Zap.objects.get(pk=zap_id)).execution_id}"
    return SimpleNamespace(**locals())


def uses(team):
    """Each way to use the connection, with the status that refuses it."""
    steered = {"input": {"url": f"{team.mock_api.url}/b"}, "dry_run": True}
    return [
        ("POST", "/workflows", team.definition, 400),
        ("PUT", team.zap, team.definition, 400),
        ("POST", f"{team.zap}/versions/1/restore", {}, 400),
        ("POST", f"{team.zap}/test", {"step": "call", "trigger": {}}, 403),
        ("POST", f"{team.zap}/test", {}, 403),
        ("POST", f"{team.run}/replay", steered, 403),
        ("POST", f"{team.run}/replay", {"from": "call", "dry_run": True}, 403),
        ("POST", "/executions/replay", steered, 403),
    ]


def test_others_use_it_only_while_it_is_shared(team):
    def refused():
        for other in (team.editor, team.owner):
            for method, path, body, status in uses(team):
                other.call(method, path, body, status=status)

    refused()
    team.owner.put(team.connection, {"shared": True}, status=403)
    team.editor.get(team.connection, status=404)
    assert team.mock_api.calls == []

    team.maker.put(team.connection, {"shared": True})
    for method, path, body, _ in uses(team):
        team.editor.call(method, path, body)
    assert len(team.mock_api.calls) == 1

    Plan.objects.filter(account=team.owner.account).update(shares_connections=False)
    refused()


def test_an_old_version_does_not_lend_it(team):
    team.editor.put(team.zap, team.definition | {"steps": [PASS]})
    team.editor.post(f"{team.zap}/versions/1/restore", status=400)
    team.editor.post(f"{team.run}/replay", {"input": {"method": "DELETE"}}, status=403)
    team.editor.post(f"{team.run}/replay", status=202)  # as its maker wrote it


def test_choices_are_not_loaded_through_it(team):
    Connection.objects.update(app="gitea")
    [name, *_] = [each["key"] for each in team.editor.get("/apps/gitea")["choices"]]
    for other in (team.editor, team.owner):
        refusal = other.post(f"/apps/gitea/choices/{name}", {"connection": "mine"}, status=404)
        assert "that you may use" in refusal["detail"]


def test_it_is_not_made_private_under_anothers_zap(team):
    team.maker.put(team.connection, {"shared": True})
    team.editor.put(team.zap, team.definition)
    team.maker.put(team.connection, {"shared": False}, status=409)
    team.maker.post(f"{team.zap}/off")
    team.maker.put(team.connection, {"shared": False})
    team.editor.post(f"{team.zap}/on", status=403)


@pytest.mark.parametrize("by", ["owner", "maker"])
def test_it_goes_with_its_maker_and_a_shared_one_stays(team, client, by):
    kept = {"app": "http", "name": "ours", "fields": team.fields, "shared": True}
    team.maker.post("/connections", kept)
    remover = getattr(team, by)
    client.force_login(remover.member.user)
    warning = client.get(f"/team/{team.maker.member.pk}/remove").text
    assert "<li>mine" in warning and "<li>Private" in warning and "<li>ours" not in warning

    remover.call("DELETE", f"/members/{team.maker.member.pk}")
    assert list(Connection.objects.values_list("name", "created_by")) == [
        ("ours", team.owner.member.pk)
    ]
    assert team.owner.get(team.zap)["status"] == "off"
