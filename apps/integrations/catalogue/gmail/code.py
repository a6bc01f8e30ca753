"""Gmail: the functions that its manifest names."""

import html
from base64 import urlsafe_b64decode
from hashlib import blake2b
from typing import Any
from urllib.parse import quote

from sandbox.sdk import Context, FailError, HaltError, Listing, Reply
from zapcore.formats import jsonio
from zapcore.formats.files import File
from zapcore.formats.mime import (
    attached_files,
    build_message,
    describe_headers,
    parse_message,
    reply_address,
    reply_fields,
)
from zapcore.formats.times import replied_at
from zapcore.formats.values import as_text
from zapcore.problems import no_such
from zapcore.runtime.limits import REPLY_BYTES

_UPLOAD = "https://gmail.googleapis.com/upload/gmail/v1/users/me"
_LARGEST_UPLOAD = 35 * 1024 * 1024  # Google's
_BASE64_GROWTH = 1.4
_PAGE = 25  # each new message takes two more calls, and a poll keeps its progress by pages
_SEARCH_OVERLAP = 24 * 3600  # a message can be found some time after it came
_NEVER_NEW = {"DRAFT", "SPAM", "TRASH"}
_OLDER_PAGE = "list:"


def _cost(units: int) -> dict[str, int]:
    return {"user": units, "project": units}


def new_messages(context: Context) -> Listing:
    """Follows the mailbox's history, which also shows a label put on an old message."""
    if context.cursor is None:
        [label] = _label_ids(context, [context.input["label"]])
        cursor = _present(context, label)
        return {
            "items": _list(context, {"labelIds": label})["body"]["messages"][::-1],
            "cursor": cursor,
        }
    label, page = context.cursor["label"], context.page
    if page and page.startswith(_OLDER_PAGE):
        return _since_last_poll(context, page.removeprefix(_OLDER_PAGE))
    query = {
        "startHistoryId": context.cursor["history"],
        "labelId": label,
        "historyTypes": ["messageAdded", "labelAdded"],
        "maxResults": _PAGE,
        "pageToken": page,
    }
    reply = context.request(url="/history", query=query, costs=_cost(2), accept=[404])
    if reply["status"] == 404:
        return _since_last_poll(context, None)
    body = reply["body"]
    items = [
        change["message"]
        for record in body.get("history", [])
        for change in record.get("messagesAdded", []) + record.get("labelsAdded", [])
        if label in change.get("labelIds", change["message"].get("labelIds", [label]))
    ]
    if following := body.get("nextPageToken"):
        return {"items": items, "next": following}
    cursor = {"label": label, "history": body["historyId"], "at": replied_at(reply)}
    return {"items": items, "cursor": cursor}


def _present(context: Context, label: str) -> dict[str, Any]:
    reply = context.request(url="/profile", costs=_cost(1))
    return {"label": label, "history": reply["body"]["historyId"], "at": replied_at(reply)}


def _since_last_poll(context: Context, page: str | None) -> Listing:
    """For when Google has dropped that much history. The new cursor is from before the listing."""
    label = context.cursor["label"]
    cursor = None if page else _present(context, label)
    query = {"labelIds": label, "q": f"after:{context.cursor['at'] - 60}", "pageToken": page}
    body = _list(context, query)["body"]
    following = body.get("nextPageToken")
    return {
        "items": body["messages"][::-1],
        "next": following and _OLDER_PAGE + following,
        "cursor": cursor,
    }


def matching_messages(context: Context) -> Listing:
    search, cursor = context.input["query"], context.cursor
    if cursor is None:
        reply = _list(context, {"q": search})
        return {"items": reply["body"]["messages"], "cursor": replied_at(reply)}
    reply = _list(context, {"q": f"({search}) after:{cursor}", "pageToken": context.page})
    return {
        "items": reply["body"]["messages"],
        "next": reply["body"].get("nextPageToken"),
        "cursor": max(cursor, replied_at(reply) - _SEARCH_OVERLAP),
    }


def _list(context: Context, query: dict[str, Any], size: int = _PAGE) -> Reply:
    reply = context.request(url="/messages", query=query | {"maxResults": size}, costs=_cost(5))
    reply["body"] = {"messages": [], **(reply["body"] or {})}
    return reply


def read_new_message(context: Context) -> dict[str, Any] | None:
    outline = _fetch(context, context.item["id"], "metadata")
    if outline is None or _NEVER_NEW.intersection(outline.get("labelIds", [])):
        return None
    return _read(context, outline)


def get_message(context: Context) -> dict[str, Any] | None:
    return _whole(context, context.input["message_id"])


def find_message(context: Context) -> dict[str, Any] | None:
    listed = _list(context, {"q": context.input["query"]}, 1)["body"]["messages"]
    return _whole(context, listed[0]["id"]) if listed else None


def _whole(context: Context, id: str) -> dict[str, Any] | None:
    outline = _fetch(context, id, "metadata")
    return outline and _read(context, outline)


def _fetch(context: Context, id: str, format: str) -> dict[str, Any] | None:
    url = f"/messages/{quote(id, safe='')}"
    reply = context.request(url=url, query={"format": format}, costs=_cost(20), accept=[404])
    return None if reply["status"] == 404 else dict(reply["body"])


def _headers_of(outline: dict[str, Any]) -> dict[str, Any]:
    headers = outline["payload"].get("headers", [])
    return describe_headers([(header["name"], header["value"]) for header in headers])


def _read(context: Context, outline: dict[str, Any]) -> dict[str, Any] | None:
    """A message too large to fetch is given in outline, so that it cannot stop those after it."""
    snippet = html.unescape(outline.get("snippet", ""))
    truncated = outline["sizeEstimate"] * _BASE64_GROWTH > REPLY_BYTES
    files: list[File] = []
    if truncated:
        fields = _headers_of(outline) | {"text": snippet, "html": ""}
    elif whole := _fetch(context, outline["id"], "raw"):
        fields, files = parse_message(urlsafe_b64decode(whole["raw"] + "=="))
    else:
        return None
    return {
        "id": outline["id"],
        "thread_id": outline["threadId"],
        "labels": outline.get("labelIds", []),
        **fields,
        "snippet": snippet,
        "attachments": [context.save_file(f.name, f.content_type, f.content) for f in files],
        "truncated": truncated,
    }


def send_message(context: Context) -> Any:
    if not any(context.input.get(field) for field in ("to", "cc", "bcc")):
        raise FailError("There is no one to send it to. Give to, cc or bcc.")
    return _sent(_upload(context, "/messages/send", context.input, {}, units=100))


def create_draft(context: Context) -> Any:
    draft = _upload(context, "/drafts", context.input, {}, units=10)
    return _sent(draft["message"]) | {"draft_id": draft["id"]}


def send_reply(context: Context) -> Any:
    outline = _fetch(context, context.input["message_id"], "metadata")
    if outline is None:
        raise HaltError("The message to reply to has been deleted.")
    original = _headers_of(outline)
    is_ours = "SENT" in outline.get("labelIds", [])
    to = context.input.get("to") or (original["to"] if is_ours else reply_address(original))
    fields = context.input | reply_fields(original) | {"to": to}
    thread = {"threadId": outline["threadId"]}
    return _sent(_upload(context, "/messages/send", fields, thread, units=100))


def _sent(message: dict[str, Any]) -> dict[str, Any]:
    return {"id": message["id"], "thread_id": message["threadId"]}


def _upload(
    context: Context, path: str, fields: dict[str, Any], metadata: dict[str, Any], *, units: int
) -> Any:
    files = attached_files(context.input.get("attachments"), context.read_file)
    message = build_message(fields, files).as_bytes()
    if len(message) > _LARGEST_UPLOAD:
        raise FailError("The message is past Google's limit of 35 MB, once it is encoded.")
    boundary = blake2b(message, digest_size=12).hexdigest()
    parts = {"application/json": jsonio.dumps(metadata), "message/rfc822": message}
    body = "".join(
        f"--{boundary}\r\nContent-Type: {kind}\r\n\r\n{content.decode()}\r\n"
        for kind, content in parts.items()
    )
    return context.request(
        method="POST",
        url=_UPLOAD + path,
        query={"uploadType": "multipart"},
        headers={"Content-Type": f"multipart/related; boundary={boundary}"},
        body=f"{body}--{boundary}--",
        costs=_cost(units),
    )["body"]


def change_labels(context: Context) -> Any:
    add, remove = (list(filter(None, context.input.get(each) or [])) for each in ("add", "remove"))
    if not add and not remove:
        raise FailError("Give a label to add or to remove.")
    ids = _label_ids(context, add + remove)
    message = context.request(
        method="POST",
        url=f"/messages/{quote(context.input['message_id'], safe='')}/modify",
        json={"addLabelIds": ids[: len(add)], "removeLabelIds": ids[len(add) :]},
        costs=_cost(5),
    )["body"]
    return _sent(message) | {"labels": message.get("labelIds", [])}


def _label_ids(context: Context, wanted: list[Any]) -> list[str]:
    """Of labels given by id, or by name in any case."""
    labels = context.request(url="/labels", costs=_cost(1))["body"]["labels"]
    ids = {label[key].casefold(): label["id"] for key in ("name", "id") for label in labels}
    names = [as_text(name).strip() for name in wanted]
    for name in names:
        if name.casefold() not in ids:
            raise FailError(no_such("label", name, [label["name"] for label in labels]))
    return [ids[name.casefold()] for name in names]
