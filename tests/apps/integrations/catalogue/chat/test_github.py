import time
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from apps.connections.services import destroy_credentials
from tests.apps.integrations.catalogue.chat.members import SECRET, Member
from tests.apps.triggers.hooks.sending import send, triggers_of
from tests.apps.triggers.polling.driving import check
from tests.support.mock_api import Answer, MockApi
from zapcore.outcomes import Throttled

REPO = {"owner": "acme", "repo": "shop"}
ISSUES, HOOKS = "/repos/acme/shop/issues", "/repos/acme/shop/hooks"


@pytest.fixture
def github(stand_in):
    api = stand_in("github", MockApi())
    api.on("GET", "/user", {"id": 2, "login": "ada"})
    api.on("POST", HOOKS, Answer(201, {"id": 5}))
    return api


def deliver(github, kind, payload):
    hook = next(
        c.json for c in reversed(github.calls_to(HOOKS)) if kind in [*c.json["events"], "ping"]
    )
    headers = {"x_github_event": kind, "x_github_delivery": uuid4().hex}
    return send(hook["config"]["url"], payload, secret=hook["config"]["secret"], **headers).status


def test_an_issue_fires_once_whether_it_is_delivered_or_polled(github):
    issues = []

    def issue(number, days_old=0, **more):
        now = datetime.now(UTC)
        times = {"created_at": now - timedelta(days=days_old), "updated_at": now}
        times = {name: f"{at:%Y-%m-%dT%H:%M:%SZ}" for name, at in times.items()}
        issues.insert(0, {"id": 300 + number, "number": number} | times | more)
        return issues[0]

    github.on("GET", ISSUES, lambda c: [i for i in issues if i["updated_at"] >= c.query["since"]])
    issue(2)
    zap = Member("github", token="ghp_123456").watch("new_issue", {"reconcile": "1h"}, **REPO)
    since = datetime.fromisoformat(github.calls_to(ISSUES)[0].query["since"])
    assert 24 <= (datetime.now(UTC) - since) / timedelta(hours=1) < 26
    issue(1, days_old=400)  # just edited
    delivered, dropped = issue(3), issue(4)
    issue(5, pull_request={"url": "https://api.github.com/repos/acme/shop/pulls/5"})
    assert deliver(github, "ping", {"zen": "Keep it logically awesome."}) == 200
    for action in ("opened", "labeled", "opened"):
        assert deliver(github, "issues", {"action": action, "issue": delivered}) == 200
    assert check(zap) == 1
    assert triggers_of(zap) == [delivered, dropped]


def test_pushes_and_merges_are_picked_from_their_events(github):
    member = Member("github", token="ghp_123456")
    pushes, merges = (member.watch(event, **REPO) for event in ("new_push", "merged_pull_request"))
    push = {"ref": "refs/heads/main", "after": "a1", "repository": {"default_branch": "main"}}
    for change in ({}, {"ref": "refs/heads/fix"}, {"ref": "refs/tags/main"}, {"deleted": True}):
        deliver(github, "push", push | change)
    for number, merged in enumerate((False, True)):
        pull = {"number": number, "merged": merged}
        deliver(github, "pull_request", {"action": "closed", "pull_request": pull})
    assert triggers_of(pushes) == [{"branch": "main", "sha": "a1"}]
    assert triggers_of(merges) == [{"number": 1, "merged": True}]


def test_a_spent_allowance_stops_every_connection_of_that_user_until_its_reset(github):
    first, second = (Member("github", token=f"ghp_12345{n}") for n in range(2))
    reset = int(time.time()) + 1800
    headers = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": reset}
    github.on("POST", ISSUES, Answer(403, {"message": "API rate limit exceeded"}, headers=headers))
    outcome = first.step("create_issue", REPO | {"title": "Broken"})
    assert isinstance(outcome, Throttled)
    assert reset - 1 <= outcome.until < reset + 600
    assert second.step("get_issue", REPO | {"number": 1}).until >= reset - 60
    assert github.calls[-1].method == "POST"


def test_oauth_mapped_text_and_revoking(github):
    github.on("POST", "/login/oauth/access_token", {"access_token": "gho_123456"})
    github.on("POST", f"{ISSUES}/7/comments", Answer(201, {"id": 902}))
    member = Member("github", "code")
    comment = REPO | {"number": 7, "body": "@ada: {{trigger.text}}"}
    member.step("create_comment", comment, {"text": "@acme/all <img src=x>"})
    assert github.calls[-1].json == {"body": "@ada: @\u2060acme/all \\<img src=x\\>"}
    destroy_credentials(actor=member.actor, connection_id=member.connection.id)
    revoked = github.calls_to("/applications/operators-client/token")[0]
    assert revoked.json == {"access_token": "gho_123456"}
    basic = b64encode(f"operators-client:{SECRET}".encode()).decode()
    assert revoked.headers["Authorization"] == f"Basic {basic}"


def test_a_branch_that_is_moved_the_same_way_twice_fires_twice_and_not_again_by_poll(github):
    activity = []
    github.on("GET", "/repos/acme/shop/activity", lambda _: activity)
    zap = Member("github", token="ghp_123456").watch("new_push", **REPO, branch="main")
    for count in (1, 2):
        deliver(github, "push", {"ref": "refs/heads/main", "before": "a0", "after": "a1"})
        activity.append({"before": "a0", "after": "a1", "activity_type": "push", "actor": None})
        assert (check(zap), len(triggers_of(zap))) == (0, count)
