"""`webhook` `respond`: answers the sender of the hook, once the step is committed."""

from apps.runs.actions.base import EngineCall
from apps.runs.waits.replies import HookReply
from zapcore.errors import Refusal, TooLarge
from zapcore.formats.contents import dump_contents
from zapcore.formats.files import is_file
from zapcore.formats.values import as_text
from zapcore.outcomes import Done
from zapcore.runtime import limits


def respond(call: EngineCall) -> Done:
    status = call.input["status"]
    if not 200 <= status <= 599:
        raise Refusal(f"The status must be from 200 to 599, not {status}.")
    content_type, body = _body(call)
    if len(body) > limits.REPLY_BYTES:
        raise TooLarge(f"The reply is over {limits.REPLY_BYTES.describe('bytes')}.")
    given = call.input.get("headers") or {}
    headers = {"content-type": content_type} | {k.lower(): as_text(v) for k, v in given.items()}
    call.reply = HookReply(status, headers, body)
    return Done({"status": status})


def _body(call: EngineCall) -> tuple[str, bytes]:
    if "json" in call.input and "body" in call.input:
        raise Refusal("Give either `json` or `body`, not both.")
    body = call.input.get("body", "")
    if is_file(body):
        file = call.files.read(body)
        return file.content_type, file.content
    if "json" in call.input or not isinstance(body, str):
        return "application/json", dump_contents(call.input.get("json", body))
    return "text/plain; charset=utf-8", body.encode()
