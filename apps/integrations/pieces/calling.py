"""One call of a piece's function, and what the worker does for it: requests, files and storage."""

import hmac
import mimetypes
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal

import msgspec
from cachetools import LRUCache

from apps.integrations.access import auth_of
from apps.integrations.calls import SAFE_METHODS, AppCaller, Call, Rejection
from apps.integrations.confined import noting
from apps.integrations.inputs import check_inputs
from apps.integrations.manifest import App, Field
from apps.integrations.partners.listings import statements
from apps.integrations.partners.published import Published
from apps.integrations.pieces.exposure import Exposed, GuardedStore
from apps.integrations.pieces.manifest import fields_of, kept_name, sign_ins_of
from apps.integrations.pieces.package import CODE_BYTES, Property
from apps.integrations.pieces.placeholders import PLACEHOLDER, uses_in
from apps.integrations.pieces.tokens import (
    SEALED,
    hidden,
    only_signs_in,
    opened,
    tokens_in,
    with_sealed_cookies,
)
from apps.integrations.runtime.repeats import repeatable_for
from apps.integrations.runtime.replies import Reader
from apps.integrations.runtime.scripts import (
    HttpService,
    SaveFileService,
    Service,
    StoreService,
    UseStore,
    graphql_parts,
    reply_for_code,
)
from sandbox import limits
from sandbox.conversation import CodeFailed, Services
from sandbox.node.piece_code import PieceCode
from sandbox.node.runtime import run_piece
from zapcore.errors import Invalid, Problem, Refusal, TooLarge, Unavailable
from zapcore.formats import jsonio
from zapcore.formats.files import FileStore, NewFiles, files_in, replace_files
from zapcore.formats.origins import origin_of
from zapcore.lanes import require_lane_for
from zapcore.net.http import Reply, Request
from zapcore.net.http.redirects import STATUSES as REDIRECTS
from zapcore.net.redaction import save_unless_marked
from zapcore.net.redaction_mark import MARK
from zapcore.outcomes import Fail, Interrupted
from zapcore.problems import problems_under

LACKS = {
    "sockets": "It needs a raw socket, and a piece can only make HTTP requests.",
    "signing": "It signs with its secret, which a piece never sees.",
    "server": "It needs Activepieces' own server.",
    "programs": "It needs to run a program or use the disk.",
}
SERVER = "https://activepieces.invalid"

_codes: LRUCache[str, bytes] = LRUCache(2 * CODE_BYTES, len)  # by digest


class _HmacService(Service, tag="hmac"):
    algorithm: Literal["sha1", "sha256", "sha384", "sha512"]
    content: bytes


_Asked = HttpService | SaveFileService | StoreService | _HmacService


class Wait(msgspec.Struct):
    until: float | None  # none: until its URL is called


class Report(msgspec.Struct, rename="camel"):
    """How a call ended, as the piece's process tells it."""

    is_finished: bool = False
    value: Any = None
    error: str | None = None
    lacks: Literal["sockets", "signing", "server", "programs"] | None = None
    used_key: bool = False
    wanted_token: bool = False  # from the token reply, besides the access token
    store: dict[str, Any] | None = None
    stops: bool = False
    wait: Wait | None = None
    sets_schedule: bool = False
    listeners: list[tuple[str, str]] = []  # each an event, and whose it must be


class PieceCall:
    def __init__(
        self,
        app: App,
        caller: AppCaller,
        *,
        files: FileStore | None = None,
        use_store: UseStore | None = None,
        zap_id: str = "",
        signing_secret: str = "",
        idempotent: bool | str | None = None,
    ) -> None:
        assert isinstance(app, Published) and app.piece
        self.app, self.piece = app, app.piece
        self.files = NewFiles() if files is None else files
        self.stop: Interrupted | None = None  # what the piece may not handle by itself
        self.refusal: Fail | None = None  # the app's, of the last request
        self._caller, self._use_store, self._signing_secret = caller, use_store, signing_secret
        self._zap_id, self._idempotent = zap_id, idempotent
        self._saved: dict[str, Any] = {}  # files, by the text that the piece has for each
        self._tokens: set[str] = set()  # those that it signed in for
        self._written: list[SaveFileService] = []  # files that are still to be saved

    def run(self, do: str, **order: Any) -> Report:
        """Raises Interrupted unless the piece returned."""
        report = self.attempt(do, **order)
        if report.lacks:
            raise Interrupted(Fail(f"{self.app.name} cannot do this here. {LACKS[report.lacks]}"))
        if self.stop:
            raise self.stop
        if not report.is_finished:
            raise CodeFailed(f"{self.app.name} waits for something that will not come.", "time")
        if report.error is not None and not self.refusal:
            raise CodeFailed(f"{self.app.name}: {report.error}".replace("\0", ""), "Exception")
        if self.refusal and (report.error is not None or _admits_failure(report.value)):
            raise Interrupted(self.refusal)
        report.value = self._for_the_run(report.value, keeps_tokens=do == "choices")
        return report

    def attempt(self, do: str, **order: Any) -> Report:
        caller, self.stop, self.refusal = self._caller, None, None
        connection = self._connection(caller.connection) if caller.connection else None
        order |= {"do": do, "connection": connection, "projectId": str(caller.account_id)}
        order["hasStorage"] = self._use_store is not None
        services = Services(self._serve, (self.piece.digest, self.authority(connection)))
        given, earlier_notes = [order.get("input"), connection], len(caller.notes)
        process = caller.account_id, services.authority
        exposed = self._exposed = Exposed(process, caller.connection, given)
        self._store = self._use_store and GuardedStore(self._use_store, exposed)
        order["input"] = replace_files(order.get("input", {}), self._inline)
        try:
            try:
                told = run_piece(
                    self.code(),
                    order,
                    account_id=caller.account_id,
                    notes=caller.notes,
                    services=services,
                )
            finally:
                exposed.catch_up()
                if redactor := exposed.redactor:
                    notes = caller.notes[earlier_notes:]
                    caller.notes[earlier_notes:] = map(redactor.message, notes)
        except Interrupted as failure:
            self._save_held()
            if not isinstance(failure, CodeFailed):
                raise
            message = redactor.message(str(failure)) if redactor else str(failure)
            cleaned = CodeFailed(message, failure.cause, failure.file, failure.line)
            raise self.stop or cleaned from None
        self._save_held()
        try:
            report = msgspec.convert(told, Report)
        except msgspec.ValidationError as error:
            raise CodeFailed(f"{self.app.name}'s answer is not valid: {error}.", "json") from None
        if redactor:
            report.value, report.store = redactor.value(report.value), exposed.sealed(report.store)
            report.error = report.error and redactor.message(report.error)
        return report

    def authority(self, connection: Any) -> bytes:
        """A process serves one. The placeholders in it differ for each connection."""
        return jsonio.dumps(connection)

    def code(self) -> PieceCode:
        return PieceCode(self.piece.digest, self._read_code)

    def _read_code(self) -> bytes:
        if (code := _codes.get(self.piece.digest)) is None:
            [(stored,)] = statements["code"].run(id=self.app.version_id)
            code = _codes[self.piece.digest] = bytes(stored)
        return code

    def _connection(self, values: Mapping[str, Any]) -> dict[str, Any]:
        auth, kinds = auth_of(self.app, values), list(sign_ins_of(self.piece))
        if values["auth"] not in kinds:
            message = f"This version of {self.app.name} signs in another way. Reconnect with it."
            raise Interrupted(Fail(message))
        names = [*auth.fields, "access_token"] if auth.oauth2 else auth.fields
        data: dict[str, Any] = {}
        for path in self.piece.token_values:
            if kept_name(path) in values:
                outer, _, inner = path.partition(".")
                value = values[kept_name(path)]
                data[outer] = data.get(outer, {}) | {inner: value} if inner else value
        return {
            "index": kinds.index(values["auth"]),
            "values": {name: values[name] for name in names if name in values},
            "data": data,
        }

    def _inline(self, file: dict[str, Any]) -> dict[str, Any]:
        size = file["size"] if type(file["size"]) is int else 0
        if size * 4 / 3 > limits.OUTPUT_BYTES:
            limit = limits.OUTPUT_BYTES.describe("bytes")
            raise TooLarge(f"In base64, {file['name']} is past {limit}, which is a piece's most.")
        require_lane_for(size)
        return {"zapcore:file": {"name": file["name"], "content": self.files.read(file).content}}

    def _for_the_run(self, value: Any, *, keeps_tokens: bool) -> Any:
        """A placeholder is no use to another step, so it is marked as a secret's echo would be.

        But a choice comes back to the piece as an input, with any token that it holds.
        """
        text = jsonio.dumps(value).decode()
        changed = PLACEHOLDER.sub(
            lambda it: it[0] if keeps_tokens and SEALED.fullmatch(it[0]) else MARK, text
        )
        for reference, file in self._saved.items():
            changed = changed.replace(f'"{reference}"', jsonio.dumps(file).decode())
        return value if changed == text else jsonio.loads(changed.encode())

    def _serve(self, asked: Any) -> dict[str, Any]:
        """After an error the piece is only left to unwind, so that its process can be kept."""
        try:
            if self.stop is None:
                return {"value": self._do(msgspec.convert(asked, _Asked))}
        except Unavailable:
            raise
        except (Refusal, msgspec.ValidationError) as error:
            self.stop = Interrupted(Fail(str(error)))
        except Interrupted as stop:
            self.stop = stop
        return {"error": "zapcore has stopped this call."}

    def _save_held(self) -> None:
        """As late as can be, since by then the piece has shown which values are tokens."""
        try:
            if self._store:
                self._store.save()
            self._save_files()
        except Unavailable:
            raise
        except Refusal as error:
            self.stop = self.stop or Interrupted(Fail(str(error)))

    def _save_files(self) -> None:
        written, self._written = self._written, []
        for each in written:
            name, content = each.name, each.content
            if redactor := self._exposed.redactor:
                name, content = redactor.message(name), redactor.file(content)
            kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
            file = save_unless_marked(self.files, name, kind, content)
            self._saved[f"zapcore-file:{len(self._saved)}"] = file

    def _do(self, service: _Asked) -> Any:
        match service:
            case HttpService():
                return reply_for_code(self.request(service), with_cookies=False)
            case SaveFileService():
                if sum(len(each.content) for each in self._written) > limits.OUTPUT_BYTES:
                    self._save_files()
                self._written.append(service)
                return f"zapcore-file:{len(self._saved) + len(self._written) - 1}"
            case StoreService(scope, action, values) if self._store:
                zap = self._zap_id if scope == "FLOW" else ""
                return self._store.use(f"piece {self.app.key} {zap}", action, values)
            case _HmacService(algorithm, content) if self._signing_secret:
                return hmac.digest(self._signing_secret.encode(), content, algorithm)
        raise Refusal(f"{self.app.name} asked for what is not offered at this point.")

    def request(self, asked: HttpService) -> Reply:
        """The piece is given a plain refusal, such as a 404, and may make sense of it."""
        if origin_of(asked.url) == SERVER:
            raise Refusal(f"{self.app.name} cannot do this here. {LACKS['server']}")
        request = Request(asked.method.upper(), asked.url, asked.headers, asked.body or None)
        reader, replies = Reader(self.app, accept=(*REDIRECTS, 304)), []
        uses, connection = uses_in(request), self._caller.connection
        self._tokens.update(token.text for token in opened(uses, connection).values())
        if connection and not self._exposed.note(request, self.piece.places):
            raise Refusal(f"{self.app.name} put a token in what it sends to another host.")
        if self._store:
            self._store.holds_back |= bool(uses)
            if request.method not in SAFE_METHODS:  # it may have noted that it is about to write
                self._store.save()

        def judge(reply: Reply) -> Rejection | None:
            issued = tokens_in(reply, request, uses, self.piece)
            self._tokens |= issued
            if uses:
                reply = with_sealed_cookies(reply, connection)
            if self._tokens:
                reply = hidden(reply, issued, self._tokens, connection)
            replies.append(reply)  # the piece may need what it has in the clear again
            redactor = self._exposed.redactor
            return reader.judge(redactor.reply(reply) if redactor else reply)

        is_harmless = only_signs_in(request, uses, self.piece) or None
        call = Call(
            request,
            judge,
            signed=bool(uses),
            follows_redirects=asked.redirects,
            repeatable_for=repeatable_for(
                request.method, graphql_parts(asked.body), is_harmless, self._idempotent
            ),
        )
        self.refusal, caller = None, self._caller
        with noting(self.piece.package, asked.url, caller.account_id, caller.notes) as answered:
            try:
                caller.send(call)
            except Interrupted as stop:
                if not (isinstance(stop.setback, Fail) and stop.setback.reply):
                    raise
                self.refusal = stop.setback
            answered(asked.url, replies[-1].status)
        return replies[-1]


def _admits_failure(output: Any) -> bool:
    """Many pieces catch a refusal, and return it as their output."""
    return isinstance(output, dict) and (
        output.get("success") is False or bool(output.get("error"))
    )


def checked_input(fields: Mapping[str, Field], input: Mapping[str, Any]) -> dict[str, Any]:
    """To a piece, a blank is an input that was not given."""
    checked = {k: v for k, v in check_inputs(fields, input).items() if v not in (None, "")}
    for name, value in checked.items():
        if members := fields[name].item_fields:
            try:
                checked[name] = [checked_input(members, item or {}) for item in value]
            except Invalid as error:
                raise Invalid(*problems_under(name, error)) from None
    return checked


def call_function(app: App, function: str, input: dict[str, Any], caller: AppCaller) -> Any:
    """One that the manifest names: a connection's test, or an input's choices or fields."""
    if function == "validate":
        return PieceCall(app, caller).run(function).value
    kind, name, property = jsonio.loads(function.encode())
    fields = (app.actions[name] if kind == "action" else app.triggers[name]).inputs
    given: dict[str, Any] = {}
    for key, field in fields.items():  # the form may be half filled in
        with suppress(Invalid):
            if not any(files_in(input.get(key))):
                given |= checked_input({key: field}, {key: input.get(key)})
    order = {"kind": kind, "name": name, "property": property, "input": given, "store": {}}
    if not fields[property].fields_from:
        return PieceCall(app, caller).run("choices", **order).value
    loaded = fields_in(PieceCall(app, caller).run("fields", **order).value)
    return [
        {"value": {"key": key, **msgspec.to_builtins(each)}, "label": each.label}
        for key, each in loaded.items()
    ]


def fields_in(described: Any) -> dict[str, Field]:
    """From what a piece gives for an input whose fields it loads."""
    try:
        return fields_of(msgspec.convert(described or {}, dict[str, Property]))
    except msgspec.ValidationError as error:
        raise Invalid(Problem("", f"The piece's fields are not valid: {error}.")) from None


def events_in(report: Report) -> list[Any]:
    if report.value is None or isinstance(report.value, list):
        return report.value or []
    raise Invalid(Problem("", "The piece's trigger gave something else than a list."))
