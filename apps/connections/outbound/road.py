"""The one outbound road: breaker, limiter, credentials, the call, redaction and the verdict."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any
from uuid import uuid4

from apps.connections.outbound import bans, pacing
from apps.connections.outbound.circuits import breaker, note_failure, note_reply
from apps.connections.outbound.credentials import (
    Credentials,
    load_credentials,
    reject_credentials,
    renew_credentials,
)
from apps.connections.outbound.pacing import SHORTEST_STOP, Pace
from apps.connections.outbound.transcript import Diverged, Transcript
from apps.integrations.access import Access
from apps.integrations.calls import SAFE_METHODS, Call, Verdict
from zapcore.lanes import require_lane_for
from zapcore.limiter import SLEEP_SECONDS, Mode, NoToken, SlotMissed, TokenWait
from zapcore.net import http
from zapcore.net.http import Address, CallFailed, CallRefused, Reply, Request
from zapcore.net.redaction import login_redactor
from zapcore.net.redaction_mark import CANNOT_PASS, holds_mark
from zapcore.outcomes import (
    FOR_EVER,
    Fail,
    Interrupted,
    Reconnect,
    Refresh,
    Retry,
    Setback,
    Throttled,
)
from zapcore.runtime.limits import CALL_SECONDS

MAX_SENDS = 4  # of one call, each after the app has turned the last one away unread

_REPLAY_REPEATS = "The step had already changed something, which a replay would do again."


class Road:
    """The Caller for one operation, which may make several calls. Only its first can be parked."""

    __slots__ = (
        "_access",
        "_account_id",
        "_acted",
        "_begun",
        "_check_start",
        "_credentials",
        "_mode",
        "_notes",
        "_received",
        "_repeatable_for",
        "_saved",
        "_ticket",
        "_transcript",
    )

    def __init__(
        self,
        account_id: int,
        access: Access,
        credentials: Credentials | None,
        mode: Mode,
        *,
        ticket: str = "",
        notes: list[str] | None = None,
        saved: bool = True,
        check_start: Callable[[], None] | None = None,
        transcript: Transcript | None = None,
    ) -> None:
        """`ticket` names a step's call across parkings. Unsaved credentials are never renewed.

        `check_start` runs just before the first call is written, and may raise Interrupted.
        """
        self._account_id = account_id
        self._access = access
        self._credentials = credentials
        self._mode = mode
        self._ticket = ticket
        self._notes = [] if notes is None else notes
        self._saved = saved
        self._check_start = check_start
        self._transcript = transcript or Transcript()
        self._received = 0  # bytes
        self._begun = False  # a call has succeeded, and starting again would repeat it
        self._acted = False  # and it may have changed something
        self._repeatable_for = FOR_EVER  # the least of the calls that the app may have acted on

    @property
    def account_id(self) -> int:
        return self._account_id

    @property
    def notes(self) -> list[str]:
        return self._notes

    @property
    def connection(self) -> Mapping[str, Any]:
        return self._access.public

    def send(self, call: Call) -> Reply:
        self._transcript.calls += 1
        try:
            reply = self._send(call)
        except Interrupted as interruption:
            raise Interrupted(self._for_operation(interruption.setback)) from None
        self._begun = True
        self._acted |= call.request.method not in SAFE_METHODS
        return reply

    def redacted(self, setback: Setback) -> Setback:
        if self._credentials is None:
            return setback
        message = self._credentials.redactor.message(setback.message)
        return replace(setback, message=message)

    def conclude(self, setback: Setback) -> Setback:
        """The end of a step's try, with what starting again would repeat."""
        setback = self.redacted(Fail(setback.message) if isinstance(setback, Refresh) else setback)
        if self._repeatable_for == FOR_EVER:
            return setback
        if isinstance(setback, Throttled):
            setback = Retry(setback.message, uncertain=True, not_before=setback.until)
        if isinstance(setback, Retry | Reconnect):
            return replace(setback, repeatable_for=self._repeatable_for)
        if isinstance(setback, Fail) and not self._repeatable_for:
            return replace(setback, message=f"{setback.message} {_REPLAY_REPEATS}")
        return setback

    def _for_operation(self, setback: Setback) -> Setback:
        """What one call's setback means for the whole, which would have to start again."""
        if isinstance(setback, Throttled) and self._begun and self._mode == Mode.IN_LINE:
            setback = Retry(setback.message, not_before=setback.until)
        if isinstance(setback, Retry) and self._acted:
            setback = replace(setback, uncertain=True)
        return self.redacted(setback)

    def _send(self, call: Call) -> Reply:
        renewed = False
        for sends in range(MAX_SENDS):
            reply, setback, credited = self._try(call, urgent=self._begun or sends > 0)
            if setback is None:
                return reply
            if isinstance(setback, Refresh | Reconnect):
                stale = self._credentials
                if not (stale and credited and self._saved):
                    raise Interrupted(Fail(setback.message))
                if isinstance(setback, Refresh) and not renewed:
                    self._use(renew_credentials(stale, reason=setback.message))
                    renewed = True
                else:
                    self._use(reject_credentials(stale, reason=setback.message))
                remedy = "refreshed the token" if stale.renewable else "took the new credentials"
                self._notes.append(f"{reply.status}: {remedy} and sent the request again.")
            elif isinstance(setback, Throttled) and self._begun:
                self._notes.append(f"{reply.status}: waited for the rate limit.")
            else:
                raise Interrupted(setback)
        assert setback is not None
        raise Interrupted(setback if isinstance(setback, Throttled) else Retry(setback.message))

    @property
    def _values(self) -> Mapping[str, Any]:
        return self._credentials.values if self._credentials else {}

    @property
    def _secrets(self) -> tuple[str, ...]:
        return self._credentials.secrets if self._credentials else ()

    def _use(self, credentials: Credentials) -> None:
        self._credentials, self._access = credentials, credentials.access

    def _try(self, call: Call, urgent: bool) -> tuple[Reply, Setback | None, bool]:
        """Also says whether the reply is an answer to the connection's credentials."""
        app = self._access.app
        if app.ban:
            bans.heed_ban(self._account_id, app, time.time())
        try:
            request, address, signed = self._prepare(call)
            pace = pacing.pace_of(
                self._account_id, self._access, self._credentials, call.draws, address.origin
            )
            if not (reply := self._transcript.play_back(call, self._secrets)):
                if breaker.troubled:
                    self._heed_breaker(address)
                if pace is None:
                    reply = self._transmit(call, request, address)
                else:
                    reply = self._transmit_in_turn(call, request, address, pace, urgent)
        except Diverged as error:
            self._repeatable_for = min(self._repeatable_for, error.repeatable_for)
            raise Interrupted(Retry(str(error), uncertain=True)) from None
        except CallRefused as error:
            raise Interrupted(Fail(str(error))) from None
        except CallFailed as error:
            raise Interrupted(Retry(str(error), error.maybe_received)) from None

        # Until the reply is known to be a refusal, so that no fault of ours hides the call.
        repeatable_before = self._repeatable_for
        self._note_received(call)
        self._transcript.record(call, reply, self._secrets)
        self._received += len(reply.body)
        require_lane_for(self._received)
        if app.ban:
            bans.count_reply(self._account_id, app, reply.status, time.time())
        if self._credentials:
            if reply.url != request.url and http.origin_of(reply.url) != address.origin:
                signed = False
            reply = self._credentials.redactor.reply(reply)
        if address.login:
            reply = login_redactor(address.login).reply(reply)
        verdict = call.judge(reply)
        if pace and pace.typed:
            pacing.note_access(pace, reply.status, accepted=verdict is None)
        if verdict is not None:
            if not verdict.unanswered:
                self._repeatable_for = repeatable_before
            return reply, self._learn(verdict, reply.status, pace, address), signed
        if pace:
            pacing.limiter.token_buckets.count_success(pace.buckets)
        return reply, None, signed

    def _prepare(self, call: Call) -> tuple[Request, Address, bool]:
        access, bare = self._access, call.request
        if call.transport:
            return bare, call.transport.address(self._values), True
        url = access.locate(bare.url)
        if url != bare.url:
            bare = Request(bare.method, url, bare.headers, bare.body)
        request = access.sign(bare) if call.signed and self._credentials else bare
        # Such as from an earlier reply. Signing may have put the secret back in a page's link.
        if self._credentials and _is_marked(request):
            raise Interrupted(Fail(f"The request {CANNOT_PASS}"))
        # An app with fixed hosts may have its secret in the base URL, with nothing to add.
        signed = request is not bare or (call.signed and "*" not in access.hosts)
        return request, http.parse_address(request.url), signed

    def _heed_breaker(self, address: Address) -> None:
        if self._saved and not self._begun:
            key = (self._account_id, address.origin)
            if setback := breaker.objection(key, address, call_id=self._ticket, now=time.time()):
                raise Interrupted(setback)

    def _transmit_in_turn(
        self, call: Call, request: Request, address: Address, pace: Pace, urgent: bool
    ) -> Reply:
        mode = Mode.URGENT if urgent else self._mode
        patience = {Mode.IN_LINE: SLEEP_SECONDS, Mode.URGENT: CALL_SECONDS, Mode.AT_ONCE: 0}
        # The last bucket is the one for `rate_limit`, so a place in line lapses when that changes.
        place = not self._begun and self._ticket and self._ticket + pace.buckets[-1].key
        turn = TokenWait(
            pacing.limiter,
            pace.buckets,
            id=place or uuid4().hex,
            mode=mode,
            patience=CALL_SECONDS if self._begun else patience[self._mode],
        )
        while True:
            try:
                turn.book()
            except NoToken as wait:
                pacing.note_trouble(pace, wait.until)
                who = (
                    address.origin.authority if "*" in self._access.hosts else self._access.app.name
                )
                message = f"Waiting for the rate limit of {who}."
                raise Interrupted(Throttled(message, wait.until)) from None
            if turn.crowded:  # it has waited, and much may have changed meanwhile
                pacing.note_trouble(pace, time.time())
                if (known := self._credentials) and self._saved:
                    self._use(self._reload(known))
                    request, address, _ = self._prepare(call)
            if breaker.troubled:
                self._heed_breaker(address)
            try:
                return self._transmit(call, request, address, turn)
            except SlotMissed:
                continue

    def _reload(self, known: Credentials) -> Credentials:
        return load_credentials(
            account_id=known.account_id,
            app=known.app,
            connection_id=known.connection_id,
            notes=self._notes,
        )

    def _transmit(
        self, call: Call, request: Request, address: Address, turn: TokenWait | None = None
    ) -> Reply:
        key = (self._account_id, address.origin)
        ca_cert = self._credentials and self._credentials.ca_cert
        if ca_cert and not self._is_home(address):
            ca_cert = None
        if breaker.troubled:
            breaker.admit(key, address, time.time())
        try:
            if call.transport:
                self._before_sending(turn)
                reply = call.transport.send(self._values, self._account_id)
            else:
                reply = http.send(
                    request,
                    account_id=self._account_id,
                    ca_cert=ca_cert or None,
                    follow_redirects=call.follows_redirects,
                    allows_redirect=self._access.allows_redirect,
                    address=address,
                    before_sending=partial(self._before_sending, turn),
                )
        except CallFailed as error:
            if error.maybe_received:
                self._note_received(call)
            note_failure(self._account_id, address)
            raise
        note_reply(self._account_id, address, reply.status)
        return reply

    def _note_received(self, call: Call) -> None:
        self._repeatable_for = min(self._repeatable_for, call.repeatable_for)

    def _before_sending(self, turn: TokenWait | None) -> None:
        if turn:
            turn.keep()
        if self._check_start and not self._begun:
            self._check_start()

    def _is_home(self, address: Address) -> bool:
        home = self._access.stand_in or self._access.origin
        return home is not None and http.origin_of(home) == address.origin

    def _learn(self, verdict: Verdict, status: int, pace: Pace | None, address: Address) -> Setback:
        """Slow the bucket down if the app says that it is being called too fast."""
        setback, wait = verdict.setback, verdict.wait
        if isinstance(setback, Throttled) and wait is None and "*" in self._access.hosts:
            setback = Retry(setback.message)  # an unknown server must not hold a run for ever
        if isinstance(setback, Throttled):
            stop = wait if wait is None else max(wait, SHORTEST_STOP)
        elif isinstance(setback, Retry) and (status == 429 or self._hints_overload(status, pace)):
            stop = 0
        else:
            return setback
        pace = pace or pacing.origin_pace(self._account_id, address.origin)
        until = pacing.slow_down(pace, verdict.limit, stop)
        return replace(setback, until=until) if isinstance(setback, Throttled) else setback

    def _hints_overload(self, status: int, pace: Pace | None) -> bool:
        """A 503 is taken as a limit only for a catalogue app whose rate is a guess."""
        guessed = pace is not None and pace.culprit.start < pace.culprit.ceiling
        return status == 503 and guessed and "*" not in self._access.hosts


def _is_marked(request: Request) -> bool:
    head = " ".join([request.url, *request.headers.values()]).encode(errors="replace")
    return holds_mark(head) or holds_mark(request.body or b"")
