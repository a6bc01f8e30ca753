"""The `form` `submitted` trigger: shows the page, checks what is sent, and says thank you."""

from collections.abc import Mapping
from functools import partial
from hashlib import blake2b
from secrets import token_urlsafe
from typing import Any
from uuid import UUID

from apps.accounts.throttle import check_form_rate
from apps.runs.admission import Admission, Event
from apps.runs.waits.replies import HookReply, await_reply, send_reply
from apps.triggers.forms.fields import LONGEST_TEXT, read_fields, texts_in
from apps.triggers.hooks import answers, events, pages
from apps.triggers.hooks.answers import Answer, Answered, Awaited, Refused
from apps.triggers.hooks.reading import Incoming
from apps.zaps.models import Zap
from zapcore.flow.plan import Inlet
from zapcore.formats import jsonio
from zapcore.formats.files import File, replace_files
from zapcore.formats.times import parse_duration
from zapcore.formats.values import as_truth
from zapcore.lanes import require_heavy_lane
from zapcore.runtime.limits import HOOK_BYTES

_VISIT = "_visit"  # a hidden field, which differs each time that the page is shown


class Form:
    dedupe_window = 24 * 3600.0

    def __init__(self, inlet: Inlet, secrets: Mapping[str, str], zap: Zap | None) -> None:
        self._given = given = inlet.trigger.input
        self._fields = read_fields(given["fields"])
        self._zap_id = str(zap and zap.pk)
        self._reply_timeout = parse_duration(given["reply_timeout"]) if inlet.responds else 0

    def answer_visit(self, incoming: Incoming) -> Answer | None:
        require_heavy_lane()
        if incoming.method in ("GET", "HEAD"):
            return self._page(200, events.query_of(incoming), {})
        if incoming.method != "POST":
            raise Refused(405, "Send a form with POST.", ("Allow", "GET, HEAD, POST"))
        return None

    def check_signature(self, incoming: Incoming) -> None:
        """Anyone may send a form, so it must not be able to spend all of its account's hooks."""
        check_form_rate(self._zap_id)

    def events_in(self, incoming: Incoming) -> list[Event]:
        entered, files = events.payload_of(incoming)
        entered = entered if isinstance(entered, dict) else {}
        uploads = [file.as_value() for file in files]
        trigger, errors = {}, {}
        for field in self._fields:
            try:
                trigger[field.name] = field.read(entered.get(field.name), uploads)
            except ValueError as error:
                errors[field.name] = str(error)
        if errors:
            raise Answered(self._page(400, entered, errors))
        used = [file for file in files if file.as_value() in trigger.values()]
        key = (
            _key_of([self._zap_id, entered[_VISIT]], trigger, used) if entered.get(_VISIT) else None
        )
        request = events.request_of(incoming, None, signatures=False)
        return [Event(trigger, request, key, used)]

    def answer(self, admission: Admission, sent: list[Event], *, paused: bool) -> Answer | Awaited:
        if paused or not self._reply_timeout:
            return self._thank(None)
        return partial(self._await_reply, admission.run_ids, sent[0].dedupe_key)

    def _await_reply(self, run_ids: list[UUID], key: str | None) -> Answer:
        """A browser shows the answer to its last click, so each request passes the reply on."""
        repeats = [UUID(key)] if key else []
        reply = await_reply(run_id=[*run_ids, *repeats][0], timeout=self._reply_timeout)
        if repeats:
            send_reply(run_id=repeats[0], reply=reply)
        return self._thank(reply)

    def _thank(self, reply: HookReply | None) -> Answer:
        status, text = 200, self._given["thanks"]
        if reply:
            is_text = reply.headers["content-type"].startswith("text/plain")
            if "location" in reply.headers or not is_text:
                return answers.written(reply.status, reply.headers, reply.body)
            status = reply.status if reply.status >= 400 else 200
            text = reply.body.decode(errors="replace") or (text if status == 200 else "")
        heading = "Thank you" if status == 200 else "Sorry"
        return pages.notice(status, heading, text, self._given["title"])

    def _page(self, status: int, entered: dict[str, Any], errors: dict[str, str]) -> Answer:
        rows = [
            {
                "field": field,
                "texts": (texts := texts_in(entered.get(field.name))),
                "is_ticked": texts and as_truth(texts[-1]),
                "error": errors.get(field.name),
            }
            for field in self._fields
        ]
        return pages.page(
            status,
            "form.html",
            **self._given,
            rows=rows,
            errors=errors,
            visit=token_urlsafe(),
            has_files=any(field.type == "file" for field in self._fields),
            most_bytes=HOOK_BYTES,
            longest=LONGEST_TEXT,
        )


def _key_of(visit: Any, trigger: dict[str, Any], files: list[File]) -> str:
    """The answers count too, as a visitor may go back, change them and send them again."""
    without_ids = replace_files(trigger, lambda file: file | {"file_id": ""})
    digest = blake2b(jsonio.dumps([visit, without_ids]), digest_size=16)
    for file in files:
        digest.update(file.content)
    return digest.hexdigest()
