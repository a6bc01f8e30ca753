"""GitHub: the functions that its manifest names."""

from typing import Any
from urllib.parse import parse_qs, urlsplit

from sandbox.sdk import Context, Listing, Reply

_FILE_LISTS = {"added": "added", "copied": "added", "renamed": "added", "removed": "removed"}


def list_pushes(context: Context) -> Listing:
    repo = _repo(context)
    branch = context.input.get("branch") or context.request(url=repo)["body"]["default_branch"]
    query = {"ref": f"refs/heads/{branch}", "time_period": "month", "per_page": 100}
    reply = context.request(url=f"{repo}/activity", query=query | (context.page or {}))
    pushes = [
        {
            "branch": branch,
            "before": each["before"],
            "sha": each["after"],
            "pusher": (each["actor"] or {}).get("login"),
        }
        for each in reply["body"]
        if each["activity_type"] != "branch_deletion"
    ]
    return {"items": pushes, "next": _next_query(reply)}


def read_push(context: Context) -> dict[str, Any]:
    """The rest of what a hook would have delivered."""
    repo, push = _repo(context), context.item
    compared = context.request(
        url=f"{repo}/compare/{push['before']}...{push['sha']}", accept=[404, 422]
    )
    if compared["status"] >= 400:  # a new branch, or one with another history
        head = _commit(context, push["sha"])
        return {**push, "compare_url": head["url"], "commits": [head]}
    commits = [_commit(context, each["sha"]) for each in compared["body"]["commits"]]
    return {**push, "compare_url": compared["body"]["html_url"], "commits": commits}


def _commit(context: Context, sha: str) -> dict[str, Any]:
    found = context.request(url=f"{_repo(context)}/commits/{sha}")["body"]
    files: dict[str, list[str]] = {"added": [], "removed": [], "modified": []}
    for file in found.get("files", ()):
        files[_FILE_LISTS.get(file["status"], "modified")].append(file["filename"])
        if file["status"] == "renamed":
            files["removed"].append(file["previous_filename"])
    return {
        "id": sha,
        "tree_id": found["commit"]["tree"]["sha"],
        "message": found["commit"]["message"],
        "timestamp": found["commit"]["committer"]["date"],
        "url": found["html_url"],
        "author": _person(found, "author"),
        "committer": _person(found, "committer"),
        **files,
    }


def _person(found: dict[str, Any], role: str) -> dict[str, Any]:
    person, login = found["commit"][role], (found.get(role) or {}).get("login")
    return {"name": person["name"], "email": person["email"]} | (
        {"username": login} if login else {}
    )


def _repo(context: Context) -> str:
    return f"/repos/{context.input['owner']}/{context.input['repo']}"


def _next_query(reply: Reply) -> dict[str, str] | None:
    for link in reply["headers"].get("link", "").split(","):
        target, _, relation = link.partition(";")
        if 'rel="next"' in relation:
            query = parse_qs(urlsplit(target.strip(" <>")).query)
            return {name: values[0] for name, values in query.items()}
    return None
