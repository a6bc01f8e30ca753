"""ntfy lists messages as one JSON object a line, which a manifest cannot describe."""

import json
from base64 import b64decode

from sandbox.sdk import Context, FailError, Listing


def list_messages(context: Context) -> Listing:
    reply = context.request(
        url=f"/{context.input['topic']}/json",
        query={"poll": 1, "since": context.cursor or "all"},
        raw=True,
    )
    try:
        events = [json.loads(line) for line in b64decode(reply["body"]).splitlines()]
        messages = [event for event in events if event["event"] == "message"]
        return Listing(items=messages, cursor=messages[-1]["id"] if messages else None)
    except ValueError, TypeError, KeyError:
        raise FailError("The server's reply is not a list of ntfy messages.") from None
