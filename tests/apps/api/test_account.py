from uuid import uuid4

from apps.accounts.notifications import notify
from tests.support.api_client import ApiClient


def test_vars_keep_order_digits_and_characters(api):
    body = b'{"z":9007199254740993,"a":"\\u0000\xc3\xbc"}'
    api.put("/vars", body)
    assert api.call("GET", "/vars").content == body
    assert ApiClient().get("/vars") == {}


def test_usage_gives_tasks_and_the_plan(db):
    usage = ApiClient(account__plan__monthly_tasks=100).get("/usage")
    assert (usage["tasks"], usage["plan"]["monthly_tasks"]) == (0, 100)


def test_notifications_are_the_accounts_own_newest_first(api):
    zap_id = uuid4()
    notify(account_id=api.account.pk, kind="zap_paused", title="1", body="", zap_id=zap_id)
    notify(account_id=api.account.pk, kind="run_failed", title="2", body="")
    assert [each["title"] for each in api.all_pages("/notifications?limit=1")] == ["2", "1"]
    [paused] = api.all_pages("/notifications?kind=zap_paused")
    assert paused["workflow_id"] == str(zap_id)
    assert ApiClient().all_pages("/notifications") == []


def test_a_token_is_replaced_and_the_audit_log_says_who_did_it(api):
    [old] = api.all_pages("/tokens")
    new = api.post("/tokens", {"name": "next"})["token"]
    api.call("DELETE", f"/tokens/{old['token_id']}")
    api.get("/tokens", status=401)
    api.token = new
    latest = api.get("/audit")["results"][0]
    assert (latest["action"], latest["actor"]) == ("token.revoked", api.member.user.email)
    ApiClient(account=api.account, role="editor").get("/audit", status=403)
