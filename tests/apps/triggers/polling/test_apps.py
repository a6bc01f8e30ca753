"""The catalogue's own polling triggers, through the poller."""

from uuid import uuid4

import pytest

from apps.connections.services import create_connection
from apps.lifecycle import zaps as lifecycle
from tests.apps.triggers.polling.driving import check
from tests.apps.triggers.polling.sources import triggers_of
from tests.factories import PASS, make_actor
from tests.support.mock_api import Answer

RSS = (
    '<rss version="2.0"><channel>{}</channel></rss>',
    "<item><title>{0}</title><link>/{0}</link></item>",
)
ATOM = (
    '<feed xmlns="http://www.w3.org/2005/Atom">{}</feed>',
    "<entry><id>urn:{0}</id><title>{0}</title></entry>",
)


def serve(mock_api, form, titles):
    whole, entry = form
    body = whole.format("".join(map(entry.format, titles))).encode()
    url = mock_api.on("GET", "/feed", Answer(body=body, headers={"Content-Type": "text/xml"}))
    return {"app": "rss", "event": "new_item", "input": {"url": url}}


@pytest.mark.parametrize("form", [RSS, ATOM])
def test_a_feeds_new_entries_fire_once_oldest_first(turn_on, mock_api, form):
    zap = turn_on(serve(mock_api, form, "CBA"))
    serve(mock_api, form, "EDCA")
    assert [check(zap), check(zap)] == [2, 0]
    assert [entry["title"] for entry in triggers_of(zap)] == ["D", "E"]


@pytest.mark.slow
def test_real_gitea_is_polled_across_pages(turn_on, gitea):
    actor, repo = make_actor(), {"owner": gitea.username, "repo": uuid4().hex}
    gitea.api("POST", "/user/repos", {"name": repo["repo"]})
    scopes = {"name": uuid4().hex, "scopes": ["all"]}
    token = gitea.api("POST", f"/users/{gitea.username}/tokens", scopes)["sha1"]
    fields = {"base_url": gitea.url, "token": token}
    create_connection(actor=actor, app="gitea", name="git", fields=fields)
    issues = "/repos/{owner}/{repo}/issues".format(**repo)
    gitea.api("POST", issues, {"title": "old"})
    gitea.api("POST", f"{issues}/1/comments", {"body": "old"})

    def watch(event):
        trigger = {"app": "gitea", "event": event, "connection": "git", "input": repo}
        definition = {"name": event, "trigger": trigger | {"interval": "5m"}, "steps": [PASS]}
        zap = lifecycle.create_zap(actor=actor, definition=definition)
        return lifecycle.turn_on(actor=actor, zap_id=zap.pk)

    new, updated, comments = map(watch, ["new_issue", "updated_issue", "new_comment"])
    titles = [str(number) for number in range(55)]
    for title in titles:
        gitea.api("POST", issues, {"title": title})
        gitea.api("POST", f"{issues}/2/comments", {"body": title})
    assert [check(zap) for zap in (new, updated, comments) * 2] == [55, 55, 55, 0, 0, 0]
    assert [issue["title"] for issue in triggers_of(new)] == titles
    assert [comment["body"] for comment in triggers_of(comments)] == titles
    gitea.api("PATCH", f"{issues}/1", {"title": "edited"})
    assert [check(zap) for zap in (new, updated, comments)] == [0, 1, 0]
