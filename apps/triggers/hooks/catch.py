"""The `webhook` `catch` trigger: how one Zap checks, reads and answers its requests."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import msgspec

from apps.integrations.manifest.triggers import FixedReply
from apps.runs.admission import Admission, Event, admitted_already
from apps.runs.waits.replies import await_reply
from apps.triggers.hooks import answers, checks, events
from apps.triggers.hooks.checks import Check
from apps.triggers.hooks.cors import Cors
from apps.triggers.hooks.reading import Incoming
from apps.triggers.hooks.sns import AmazonSns
from apps.zaps.models import Zap
from zapcore.errors import Invalid, Problem
from zapcore.flow.plan import Inlet
from zapcore.formats.bodies import text_or_file
from zapcore.formats.contents import current_files
from zapcore.formats.files import NewFiles
from zapcore.formats.times import parse_duration
from zapcore.formats.values import plain_key
from zapcore.mappings import compile_template

_CHECKS: dict[str, type[Check]] = {
    "amazon-sns": AmazonSns,
    "basic": checks.Basic,
    "meta": checks.Meta,
    "microsoft-graph": checks.MicrosoftGraph,
    "standard-webhooks": checks.StandardWebhooks,
    "zoom": checks.Zoom,
}
_OWNERS = {"topic_arn": "amazon-sns", "username": "basic", "verify_token": "meta"}


class Catch:
    """Raises Invalid if the trigger's input and secret cannot work together."""

    def __init__(self, inlet: Inlet, secrets: Mapping[str, str], zap: Zap | None) -> None:
        given = inlet.trigger.input
        self.dedupe_window = parse_duration(given["dedupe_window"])
        self._check = check = _check_of(given, secrets, zap.account_id if zap else 0)
        self._scheme = check.scheme if check else None
        self._cors = Cors(given["cors_origins"]) if given.get("cors_origins") else None
        self._parse = given["parse"]
        self._reads_raw = inlet.reads_raw
        source = given.get("dedupe_key") or (check and check.default_key)
        self._dedupe = _DedupeKey(source, zap) if source else None
        self._reply = _fixed_reply(given["reply"]) if "reply" in given else None
        self._reply_timeout = parse_duration(given["reply_timeout"])
        self._responds = inlet.responds

    def answer_visit(self, incoming: Incoming) -> answers.Answer | None:
        if self._cors and (preflight := self._cors.answer_browser(incoming)):
            return preflight
        if incoming.method == "OPTIONS":
            raise answers.wrong_method()
        if incoming.method == "HEAD":  # with which senders check a URL
            return answers.as_json(200, {})
        return self._check.shake_hands(incoming) if self._check else None

    def check_signature(self, incoming: Incoming) -> None:
        if self._check:
            self._check.verify(incoming)

    def events_in(self, incoming: Incoming) -> list[Event]:
        if self._check:
            incoming = self._check.unwrap(incoming)
        if self._parse:
            value, files = events.payload_of(incoming)
        else:
            value, files = text_or_file(incoming.body, incoming.headers.get("content-type", ""))
        triggers = value if isinstance(value, list) else [value]
        events.check_count(len(triggers))
        request = events.request_of(incoming, self._scheme, signatures=self._reads_raw)
        if self._dedupe:
            with current_files.set(NewFiles(files)):
                keys = self._dedupe.of_each(triggers, events.uncensored(request, incoming))
        else:
            keys = [None] * len(triggers)
        return events.make_events(
            incoming, request, triggers, keys, files, reads_raw=self._reads_raw
        )

    def answer(
        self, admission: Admission, sent: list[Event], *, paused: bool
    ) -> answers.Answer | answers.Awaited:
        if not (self._responds and len(admission.run_ids) == 1):
            return self._acknowledge(200, admission)
        if paused:
            return self._acknowledge(202, admission)
        return partial(self._await_reply, admission)

    def _await_reply(self, admission: Admission) -> answers.Answer:
        if reply := await_reply(run_id=admission.run_ids[0], timeout=self._reply_timeout):
            return answers.written(reply.status, reply.headers, reply.body)
        return self._acknowledge(202, admission)

    def _acknowledge(self, status: int, admission: Admission) -> answers.Answer:
        return self._reply or answers.admitted(status, admission)


class _DedupeKey:
    def __init__(self, source: str, zap: Zap | None) -> None:
        self._zap_id = zap.pk if zap else None
        self._template = compile_template(source)  # it was checked when the Zap was compiled
        roots = {reference.root for reference in self._template.references}
        self._is_the_elements_own = roots == {"trigger"}
        # What is left when its mappings are empty, such as "order-", must not hide every order.
        self._blank = events.key_text(self._template, {}, whole=False)

    def of_each(self, triggers: list[Any], request: dict[str, Any]) -> list[str | None]:
        texts = (
            events.key_text(self._template, {"trigger": trigger, "request": request})
            for trigger in triggers
        )
        keys = [f"key:{text}" if text and text != self._blank else None for text in texts]
        keys = keys if self._is_the_elements_own else events.told_apart(keys)
        if self._zap_id and (unusual := {key for key in keys if key and key != plain_key(key)}):
            # As in storage, a spelling that is stored keeps its own entry.
            unusual -= admitted_already(self._zap_id, unusual)
            return [plain_key(key) if key and key in unusual else key for key in keys]
        return keys


def _check_of(given: dict[str, Any], secrets: Mapping[str, str], account_id: int) -> Check | None:
    scheme = given.get("scheme") or ""
    for name, owner in _OWNERS.items():
        if (given.get(name) or name in secrets) and scheme != owner:
            raise checks.invalid(name, f"This is only for the scheme {owner}.")
    if scheme or secrets or given.get("signature_header") or given.get("hmac"):
        return _CHECKS.get(scheme, checks.Signed)(given, secrets, account_id)
    return None


def _fixed_reply(given: Any) -> answers.Answer:
    field = "trigger.input.reply"
    try:
        reply = msgspec.convert({"body": given} if isinstance(given, str) else given, FixedReply)
    except msgspec.ValidationError as error:
        raise Invalid(Problem(field, f"{error}.")) from None
    if not 200 <= reply.status < 400:
        message = "It must be from 200 to 399: the event has been accepted."
        raise Invalid(Problem(f"{field}.status", message))
    return answers.fixed(reply)
