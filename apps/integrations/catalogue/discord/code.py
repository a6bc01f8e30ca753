from hashlib import sha256
from typing import Any

from sandbox.sdk import Context, FailError, Listing, RequestOptions
from zapcore.formats.values import as_text

PAGE_SIZE = 100
MESSAGE_CONTENT_INTENT = 1 << 18 | 1 << 19  # for a verified application, and for any other
WEBHOOK_ONLY = ("thread", "username")
BOT_ONLY = ("reply_to",)


def list_messages(context: Context) -> Listing:
    """Pages run forwards from the cursor, but each is newest first."""
    url = f"/channels/{context.input['channel']}/messages"
    after = context.page or context.cursor
    if after is None:
        _require_content(context)
        newest = context.request(url=url, query={"limit": 1}, costs={"reads": 1})["body"]
        return {"items": [], "cursor": newest[0]["id"] if newest else _last_id(context)}
    reply = context.request(url=url, query={"after": after, "limit": PAGE_SIZE}, costs={"reads": 1})
    messages = sorted(reply["body"], key=lambda message: int(message["id"]))
    last = messages[-1]["id"] if messages else after
    return {"items": messages, "cursor": last, "next": last if len(messages) == PAGE_SIZE else None}


def _require_content(context: Context) -> None:
    if not context.request(url="/applications/@me")["body"]["flags"] & MESSAGE_CONTENT_INTENT:
        raise FailError("Turn on the bot's Message Content intent, or every message will be empty.")


def _last_id(context: Context) -> str:
    """A channel also looks empty to a bot that may not read its history yet."""
    channel = context.request(url=f"/channels/{context.input['channel']}")["body"]
    return str(channel.get("last_message_id") or channel["id"])


def send_message(context: Context) -> dict[str, str]:
    input = context.input
    is_webhook = context.connection["auth"] == "webhook"
    for name in BOT_ONLY if is_webhook else WEBHOOK_ONLY:
        if input.get(name):
            raise FailError(f"A {context.connection['auth']} connection cannot use `{name}`.")
    message = _message(input)
    if not is_webhook:
        if not input.get("channel"):
            raise FailError("A bot connection needs a `channel`.")
        return _post_as_bot(context, input["channel"], message)
    if input.get("username"):
        message["username"] = input["username"]
    # Without `wait`, Discord reports success even for a message that it drops.
    query = {"wait": True, "thread_id": input.get("thread")}
    request: RequestOptions = {"url": "", "query": query, "costs": {"webhook": 1}}
    request["idempotent"] = False  # a webhook takes no nonce
    return _post(context, request, message)


def send_direct_message(context: Context) -> dict[str, str]:
    message = _message(context.input)
    opened = context.request(
        url="/users/@me/channels", json={"recipient_id": context.input["user"]}, idempotent=True
    )
    return _post_as_bot(context, opened["body"]["id"], message)


def _post_as_bot(context: Context, channel: str, message: dict[str, Any]) -> dict[str, str]:
    message["nonce"] = sha256(context.idempotency_key.encode()).hexdigest()[:25]
    message["enforce_nonce"] = True
    if original := context.input.get("reply_to"):
        message["message_reference"] = {"message_id": original, "fail_if_not_exists": False}
    request: RequestOptions = {"url": f"/channels/{channel}/messages", "costs": {"channel": 1}}
    return _post(context, request, message)


def _post(context: Context, request: RequestOptions, message: dict[str, Any]) -> dict[str, str]:
    if file := context.input.get("file"):
        request["multipart"] = {"payload_json": as_text(message), "files[0]": file}
    else:
        request["json"] = message
    sent = context.request(**request)["body"]
    return {"id": sent["id"], "channel_id": sent["channel_id"]}


def _message(input: dict[str, Any]) -> dict[str, Any]:
    embed = _filled({name: input.get(f"embed_{name}") for name in ("title", "description", "url")})
    if image := input.get("embed_image"):
        embed["image"] = {"url": image}
    content = input.get("content") or ""
    if not input.get("notify_everyone"):  # so mapped text needs no guard against that
        content = content.replace("@\u2060", "@")
    message = _filled({"content": content, "embeds": embed and [embed]})
    if not (message or input.get("file")):
        raise FailError("The message is empty. Give it content, an embed or a file.")
    allowed = {
        kind: [as_text(id) for id in input.get(f"notify_{kind}") or () if id]
        for kind in ("users", "roles")
    }
    parse = ["everyone"] if input.get("notify_everyone") else []
    return message | {"allowed_mentions": {"parse": parse} | _filled(allowed)}


def _filled(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value}
