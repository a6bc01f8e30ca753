"""Tries each of a piece's operations on made-up values, with no request leaving the server.

A piece declares neither its hosts nor its needs, and this is how they are found.
"""

import json
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NoReturn

from apps.integrations.manifest import App, Field
from apps.integrations.pieces.calling import SERVER, PieceCall, Report, fields_in
from apps.integrations.pieces.manifest import kept_name
from apps.integrations.pieces.placeholders import placeholder_for, uses_in
from apps.integrations.pieces.tokens import is_login
from apps.integrations.runtime.scripts import HttpService
from sandbox.conversation import CodeFailed
from sandbox.node.piece_code import PieceCode
from zapcore.errors import Invalid, Refusal, TooLarge, Unavailable
from zapcore.formats.files import File, FileStore
from zapcore.formats.origins import origin_of
from zapcore.net.http import Reply, Request
from zapcore.outcomes import Fail, Interrupted
from zapcore.runtime.limits import Limit

SECONDS = Limit("ZAPCORE_MAX_PIECE_CHECK_SECONDS", 120)
SETTING_UP = "setting up"  # stands for the connection's test, and some of the dropdowns
INPUT_HOST = "zcinput.invalid"
FIELD_HOST = re.compile(r"zcfield(\d+)\.invalid")

_MOST_REQUESTS = 4
_MOST_CHOICES = 30
_SAMPLED = 6
_TOKEN_NAMES = ("access_token", "accessToken", "token", "authToken", "jwt", "accessJwt", "id")
_PAYLOAD = {"method": "POST", "body": {}, "queryParams": {}, "raw": b"{}"}
_ADDRESSES = {"webhookUrl": "https://zapcore.invalid/hook", "resumeUrl": "https://zapcore.invalid"}
_MADE_UP: dict[str, Any] = {
    "number": 1,
    "boolean": False,
    "datetime": "2030-01-02T03:04:05Z",
    "object": {},
}


@dataclass(slots=True)
class Trial:
    """What one operation did."""

    requests: list[Request] = field(default_factory=list)
    reports: dict[str, Report] = field(default_factory=dict)  # by function
    subscribes: bool = False  # a trigger made a request when it was enabled

    @property
    def first(self) -> Report:
        return next(iter(self.reports.values()), Report())

    @property
    def origins(self) -> set[str]:
        return set(filter(None, (origin_of(request.url) for request in self.requests)))

    @property
    def lacks(self) -> str | None:
        if SERVER in self.origins:
            return "server"
        return next(filter(None, (report.lacks for report in self.reports.values())), None)


@dataclass(slots=True)
class _Nobody:
    account_id: int
    connection: Mapping[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def send(self, call: object) -> NoReturn:
        raise NotImplementedError

    converse = send


class Rehearsal(PieceCall):
    def __init__(self, app: App, code: bytes, account_id: int) -> None:
        self._nobody = _Nobody(account_id)
        super().__init__(app, self._nobody, use_store=lambda *_: {}, signing_secret="made up")
        self.field_names: list[str] = []  # by the number in FIELD_HOST
        self._code = code
        self._trial, self._room = Trial(), 0
        self._deadline = time.monotonic() + SECONDS

    def authority(self, connection: Any) -> bytes:
        return b"rehearsal"

    def code(self) -> PieceCode:
        return PieceCode(self.piece.digest, lambda: self._code, is_installed=False)

    def request(self, asked: HttpService) -> Reply:
        request = Request(asked.method, asked.url, asked.headers, asked.body)
        self._trial.requests.append(request)
        self._room -= 1
        if self._room <= 0:
            raise Refusal("That is enough.")
        body: dict[str, Any] = {}
        if is_login(request, uses_in(request)):
            body = dict.fromkeys(_TOKEN_NAMES, placeholder_for("", "fetched token"))
            body["data"] = body.copy()
        content = json.dumps(body).encode()
        return Reply(200, {"content-type": "application/json"}, content, asked.url)

    def describe(self) -> Any:
        try:
            return self.run("describe").value
        except Interrupted as stop:
            if _is_the_pieces_fault(stop):
                cause = str(stop).removeprefix(f"{self.app.name}: ").partition("\n")[0]
                raise Refusal(f"The package cannot be loaded as a piece. {cause}") from None
            raise Unavailable(f"The piece cannot be read just now. {stop}") from None

    def try_all(self, kind: str | None) -> tuple[dict[str, Trial], list[Trial]]:
        """By names such as `actions.send`, and some more with its fields' other choices."""
        names = [
            SETTING_UP,
            *(f"actions.{name}" for name in self.app.actions),
            *(f"triggers.{name}" for name in self.app.triggers),
        ]
        if not (kind and self.app.connection):
            return {name: self._try(name) for name in names}, []
        fields = self.app.connection.auth[kind].fields

        def try_with(values: dict[str, Any], names: list[str]) -> dict[str, Trial]:
            self._nobody.connection = values
            return {name: self._try(name) for name in names}

        def reaching(trials: dict[str, Trial]) -> list[str]:
            return [name for name in trials if trials[name].origins]

        # A field may want a whole URL or a bare name, and only trying tells which.
        bare, whole = (self._made_up_connection(kind, fields, it) for it in ("", "https://"))
        values = bare
        if bare != whole:
            values = max(bare, whole, key=lambda it: len(reaching(try_with(it, names[:_SAMPLED]))))
        trials = try_with(values, names)
        others = [
            trial
            for name, each in fields.items()
            for choice in (each.choices or [])[:_MOST_CHOICES]
            for trial in try_with(
                values | {name: choice}, [SETTING_UP, *reaching(trials)[-1:]]
            ).values()
        ]
        return trials, others

    def _made_up_connection(
        self, kind: str, fields: Mapping[str, Field], scheme: str
    ) -> dict[str, Any]:
        def host(name: str) -> str:
            if name not in self.field_names:
                self.field_names.append(name)
            return f"zcfield{self.field_names.index(name)}.invalid"

        values: dict[str, Any] = {"auth": kind, "access_token": placeholder_for("", "access_token")}
        values |= {
            name: f"https://{host(name)}" for name in map(kept_name, self.piece.token_values)
        }
        for name, each in fields.items():
            if each.secret:
                values[name] = placeholder_for("", name)
            elif each.type == "text":
                values[name] = scheme + host(name)
            else:
                values[name] = made_up(name, each, self.files)
        return values

    def _try(self, operation: str) -> Trial:
        trial = self._trial = Trial()
        group, _, name = operation.partition(".")
        if operation == SETTING_UP:
            if self._nobody.connection:
                self._call("validate")
            for choices in [it for it in self.app.choices.values() if not it.needs][:_SAMPLED]:
                kind, name, property = json.loads(str(choices.code))
                self._call("choices", kind=kind, name=name, property=property, store={})
            return trial
        order: dict[str, Any] = {"kind": group.removesuffix("s"), "name": name, **_ADDRESSES}
        declared = self.app.actions[name] if group == "actions" else self.app.triggers[name]

        def load_fields(property: str, input: dict[str, Any]) -> dict[str, Field]:
            self._trial = Trial()  # an operation may need none of the fields that fail to load
            report = self._call("fields", **order, property=property, input=input, store={})
            self._trial = trial
            try:
                return fields_in(report.value)
            except Invalid:
                return {}

        order["input"] = made_up_input(declared.inputs, self.files, load_fields)
        if group == "actions":
            self._call("run", **order)
            return trial
        store = self._call("onEnable", **order, store={}).store or {}
        trial.subscribes = bool(trial.requests)
        self._call("run", **order, store=store, payload=_PAYLOAD)
        if self.piece.metadata.triggers[name].type == "APP_WEBHOOK":
            self._call("verify", **_ADDRESSES, payload=_PAYLOAD, secret=placeholder_for("", ""))
        return trial

    def _call(self, do: str, **order: Any) -> Report:
        if time.monotonic() > self._deadline:
            raise TooLarge(f"Checking the piece ran past {SECONDS.describe('seconds')}.")
        self._room = _MOST_REQUESTS
        try:
            report = self.attempt(do, **order, isRehearsal=True)
        except Interrupted as stop:
            if not _is_the_pieces_fault(stop):
                raise Unavailable(f"The piece cannot be checked just now. {stop}") from None
            report = Report(error=str(stop))  # made-up values may be to blame
        self._nobody.notes.clear()
        self._trial.reports[do] = report
        return report


def _is_the_pieces_fault(stop: Interrupted) -> bool:
    """A busy server can make it run out of time, and its hosts would then be missed."""
    is_late = isinstance(stop, CodeFailed) and stop.cause == "time"
    return isinstance(stop.setback, Fail) and not is_late


def made_up_input(
    fields: Mapping[str, Field],
    files: FileStore,
    load_fields: Callable[[str, dict[str, Any]], Mapping[str, Field]] = lambda *_: {},
) -> dict[str, Any]:
    input: dict[str, Any] = {}
    for name, each in sorted(fields.items(), key=lambda pair: bool(pair[1].fields_from)):
        if each.fields_from:
            input[name] = made_up_input(load_fields(name, input), files)
        elif each.required or each.default is not None:
            input[name] = made_up(name, each, files)
    return input


def made_up(name: str, field: Field, files: FileStore) -> Any:
    if field.default not in (None, [], {}):
        return field.default
    if field.type == "file":
        return files.save(File("note.txt", "text/plain", b"A note."))
    if field.type == "list":
        item = made_up_input(field.item_fields, files) if field.item_fields else "1"
        return [field.choices[0] if field.choices else item]
    if field.choices:
        return field.choices[0]
    if field.type in _MADE_UP:
        return _MADE_UP[field.type]
    if re.search(r"(^|_)ts$|Ts$|[Tt]imestamp", name):
        return "1893553445.000100"
    if "url" in name.lower() or field.label.endswith("URL"):
        return f"https://{INPUT_HOST}/1"
    return f"someone@{INPUT_HOST}" if "email" in name.lower() else "1"
