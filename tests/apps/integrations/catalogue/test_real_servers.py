"""The gitea and ntfy apps against the real programs."""

import html
import re
from urllib.parse import unquote

import pytest
import requests

from apps.integrations.registry import get_app
from apps.integrations.runtime import hooks
from apps.integrations.runtime.compiled import applies, find, text_of
from apps.integrations.runtime.connections import load_choices
from tests.support.outside_servers import running_ntfy
from zapcore.errors import Refusal
from zapcore.formats.files import File
from zapcore.mappings import MISSING
from zapcore.outcomes import Fail

pytestmark = [pytest.mark.slow, pytest.mark.django_db(transaction=True)]

GITEA = get_app("gitea")
HOOKED = ("new_issue", "new_pull_request", "new_comment")


@pytest.fixture(scope="module")
def token(gitea):
    scopes = ["read:user", "write:issue", "write:repository"]
    return gitea.api("POST", f"/users/{gitea.username}/tokens", {"name": "apps", "scopes": scopes})[
        "sha1"
    ]


def test_gitea_refuses_a_wrong_token(user, gitea):
    with pytest.raises(Refusal, match="401"):
        user.connect("gitea", base_url=gitea.url, token="0" * 40)


def test_every_gitea_action_poll_and_hook(user, gitea, token, mock_api, eventually):
    repo, path = {"owner": gitea.username, "repo": "apps"}, f"/repos/{gitea.username}/apps"
    gitea.api("POST", "/user/repos", {"name": "apps", "auto_init": True, "default_branch": "main"})
    gitea.api("POST", f"{path}/labels", {"name": "bug", "color": "#ff0000"})
    gitea.api("POST", f"{path}/contents/a.txt", {"content": "YQ==", "new_branch": "fix"})
    assert user.connect("gitea", base_url=gitea.url, token=token).label == gitea.username
    subscriptions = {
        event: hooks.subscribe(
            GITEA,
            event,
            repo,
            user.caller(),
            url=mock_api.on("POST", f"/{event}"),
            secret="s3cret",
            now=0,
        )
        for event in HOOKED
    }

    def do(action, **input):
        return user.step(action, repo | input).output

    assert do("find_issue", title="Brøken") == do("get_issue", number=1) == {"found": False}
    issue = do(
        "find_or_create_issue", title="Brøken", assignees=gitea.username, due_date="2031-01-01"
    )
    again = do("find_or_create_issue", title="Brøken")
    assert (issue["created"], again["found"], again["id"]) == (True, True, issue["id"])
    assert do("add_labels", number=1, labels="bug") == {"labels": ["bug"]}
    comment = do("create_comment", number=1, body="Seen.")
    closed = do("update_issue", number="1", state="closed")
    assert (closed["state"], closed["title"]) == ("closed", "Brøken")
    pull = do("create_pull_request", title="Fix", head="fix", base="main")
    remark = do("create_comment", number=pull["number"], body="Good.")
    assert isinstance(user.step("create_issue", {**repo, "repo": "absent", "title": "a"}), Fail)

    assert (gitea.username,) * 2 in load_choices(GITEA, "owners", {}, user.caller())
    assert ("apps", "apps") in load_choices(GITEA, "repos", repo, user.caller())
    assert load_choices(GITEA, "labels", repo, user.caller()) == [("bug", "bug")]

    for event, made in zip(HOOKED, ([issue], [pull], [comment, remark]), strict=True):
        source, keys = user.source(event, **repo), [str(item["id"]) for item in made]
        page = source.fetch(user.caller())
        assert page.keys == keys
        assert all(
            find(name, page.items[0]) is not MISSING for name in GITEA.triggers[event].outputs
        )
        assert source.fetch(user.caller(), page=page.next).next is None
        assert keys[-1] in source.fetch(user.caller(), cursor=page.cursor).keys
        eventually(lambda event=event, keys=keys: len(hooked_items(mock_api, event)) >= len(keys))
        assert {source.key(item) for item in hooked_items(mock_api, event)} == set(keys)
        hooks.unsubscribe(GITEA, event, repo, user.caller(), subscriptions[event].values)
    assert gitea.api("GET", f"{path}/hooks") == []
    source = user.source("updated_issue", **repo)
    page = source.fetch(user.caller())
    assert source.fetch(user.caller(), cursor=page.cursor).keys == page.keys != []
    [key] = user.source("updated_pull_request", **repo).fetch(user.caller()).keys
    assert key.startswith(f"{pull['id']}\x1f2")


def hooked_items(mock_api, event):
    """What Gitea's deliveries fire, read as the manifest says."""
    hook, delivery = GITEA.triggers[event].hook, hooks.delivery_of(GITEA, event)
    items = []
    for call in mock_api.calls_to(f"/{event}"):
        headers = {name.lower(): text for name, text in call.headers.items()}
        context = {"event": call.json, "request": {"headers": headers}}
        assert text_of(delivery.event_id, context)
        if applies(hook, context):
            items.append(find(hook.items, call.json))
    return items


def test_every_ntfy_action_and_poll(user, tmp_path):
    options = [f"--attachment-cache-dir={tmp_path / 'files'}", "--base-url=http://127.0.0.1"]
    with running_ntfy(tmp_path, *options) as ntfy:
        user.connect("ntfy", base_url=ntfy.url)
        source = user.source("new_message", topic="alerts")
        assert source.fetch(user.caller()).items == []
        input = {
            "topic": "alerts",
            "message": "Fertig ✓\n{}",
            "title": "Ü",
            "priority": "4",
            "tags": "a",
        }
        sent = user.step("publish", input).output
        first = source.fetch(user.caller())
        assert first.items == [sent]
        assert (sent["message"], sent["title"], sent["priority"]) == ("Fertig ✓\n{}", "Ü", 4)

        file = user.files.save(File("ü b.pdf", "application/pdf", b"%PDF\xff\x00"))
        sent = user.step("publish_file", {"topic": "alerts", "file": "{{trigger}}"}, file).output
        url = sent["attachment"]["url"].replace("http://127.0.0.1", ntfy.url)
        assert (sent["attachment"]["name"], requests.get(url).content) == (
            "ü b.pdf",
            b"%PDF\xff\x00",
        )
        assert source.fetch(user.caller(), cursor=first.cursor).keys == [sent["id"]]


def test_mapped_text_is_only_text_on_gitea(user, gitea, token):
    repo, path = {"owner": gitea.username, "repo": "text"}, f"/repos/{gitea.username}/text"
    gitea.api("POST", "/user/repos", {"name": "text", "auto_init": True, "default_branch": "main"})
    gitea.api("POST", f"{path}/contents/a.txt", {"content": "YQ==", "new_branch": "fix"})
    target = gitea.api("POST", f"{path}/issues", {"title": "Target", "body": "Kept"})
    ann = {"username": "ann", "email": "ann@example.com", "password": "ann-password"}
    gitea.api("POST", "/admin/users", ann)
    user.connect("gitea", base_url=gitea.url, token=token)
    text = (
        f"---\ntitle: a\n---\n@ann (@ann) https://x.test/(@ann) #1 !1 {gitea.username}/text#1\n"
        "**b** _i_ ~~s~~ `c` <b>h</b> &amp; [l](x) ![i](y) [[wiki]] $x$ $$y$$ :smile: \\(z\\)\n"
        "- [ ] task\n1. one\n# h\n> [!NOTE]\n\n    code_a\n\na | b\n:- | -\nline\n===\n[^1]"
    )

    def do(action, text, **input):
        return user.step(action, repo | input, {"text": text}).output

    def rendered(body):
        form = {"text": body, "mode": "comment", "context": f"/{gitea.username}/text"}
        auth = (gitea.username, gitea.password)
        return requests.post(f"{gitea.url}/api/v1/markup", json=form, auth=auth, timeout=60).text

    def effects():
        events = gitea.api("GET", f"{path}/issues/1/timeline") or []
        mentions = gitea.api("GET", f"{path}/issues?mentioned_by=ann")
        return [event["ref_action"] for event in events], len(mentions)

    page = rendered(do("create_issue", text, title="Plain", body="{{trigger.text}}")["body"])
    assert set(re.findall(r"<(\w+)", page)) <= {"p", "br", "a"}
    assert [to for to in re.findall('href="(.*?)"', page) if "//x.test/" not in to] == []
    seen = html.unescape(re.sub("<.*?>|\u2060", "", page))
    assert seen.split() == text.split()
    do("create_comment", text, number=2, body="```\n{{trigger.text}}\n```")
    do("update_issue", " ", number=2, title="{{trigger.text}}", body="{{trigger.text}}")
    assert "task" in gitea.api("GET", f"{path}/issues/2")["body"]
    assert do("update_issue", "", number=2, clear=["body"])["body"] == ""
    assert effects() == ([], 0)

    both = {"title": "{{trigger.text}}", "body": "{{trigger.text}}"}
    pull = do("create_pull_request", f"Fixes {target['html_url']}", head="fix", base="main", **both)
    do("update_issue", "Fixes #1", number=pull["number"], **both)
    assert "closes" not in effects()[0]
    do("update_issue", "Fixes #1 @ann", number=pull["number"], body="{{trigger.text | raw}}")
    do("create_comment", "@ann", number=2, body="{{trigger.text | raw}}")
    assert "closes" in effects()[0]
    assert effects()[1]


def test_mapped_text_is_only_text_on_ntfy(user, tmp_path):
    options = [f"--attachment-cache-dir={tmp_path / 'files'}", "--base-url=http://127.0.0.1"]
    text = r"=?utf-8?q?a=2Cb?= C:\new, *skull* {{.x}}"
    with running_ntfy(tmp_path, *options) as ntfy:
        user.connect("ntfy", base_url=ntfy.url)
        trigger = {"x": text, "file": user.files.save(File("a.bin", "image/png", b"\xff"))}
        input = {"topic": "text", "message": "{{trigger.x}}", "title": "{{trigger.x}}"}
        more = {"tags": ["{{trigger.x}}"], "click": "https://x.test/?q={{trigger.x}}"}
        sent = user.step("publish", input | more, trigger).output
        assert (sent["message"], sent["title"], len(sent["tags"])) == (text, text, 1)
        assert unquote(sent["click"]) == f"https://x.test/?q={text}" != sent["click"]
        sent = user.step("publish", input | {"markdown": True}, trigger).output
        assert (sent["content_type"], r"\*skull\*" in sent["message"]) == ("text/markdown", True)
        sent = user.step("publish_file", input | {"file": "{{trigger.file}}"}, trigger).output
        assert (sent["message"].replace("\u2060", ""), sent["title"]) == (text, text)
