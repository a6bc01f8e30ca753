"""The outbound road as a call to a token endpoint takes it.

It has no credentials to add or renew. A grant may be single-use, so no redirect is followed, and
the breaker and the limiter can only put the call off before it is sent.
"""

import time
from uuid import uuid4

from apps.connections.outbound import circuits, pacing
from apps.integrations.runtime.replies import retry_after
from zapcore.limiter import SLEEP_SECONDS, Mode, NoToken, TokenWait
from zapcore.net import http
from zapcore.net.addresses import Address
from zapcore.net.errors import CallError, CallFailed
from zapcore.net.http import Reply, Request
from zapcore.outcomes import Throttled


class ProviderDown(Exception):
    """There is no answer that we can trust, so the grant may be as good as ever."""


class ProviderBusy(ProviderDown):
    """The provider has asked us to wait, which spends no run's try."""

    def __init__(self, until: float, *, sent: bool) -> None:
        super().__init__("Waiting for the rate limit of the token endpoint.")
        self.setback = Throttled(str(self), until, sent)


def send(request: Request, *, account_id: int, ca_cert: str | None, attended: bool) -> Reply:
    """Raises ProviderDown. If a person is waiting (`attended`), it may probe an open circuit."""
    try:
        address = http.parse_address(request.url)
        _await_turn(account_id, address, attended)
        reply = http.send(
            request, account_id=account_id, ca_cert=ca_cert, address=address, follow_redirects=False
        )
    except CallError as error:
        if isinstance(error, CallFailed):
            circuits.note_failure(account_id, address)
        raise ProviderDown(f"The token endpoint could not be used. {error}") from None
    circuits.note_reply(account_id, address, reply.status)
    pace = pacing.token_pace(account_id, address.origin)
    if reply.status == 429:
        wait = retry_after(reply)
        until = pacing.slow_down(pace, None, max(wait, pacing.SHORTEST_STOP) if wait else 0)
        if wait:
            raise ProviderBusy(until, sent=True)
    elif reply.status < 300:
        pacing.limiter.token_buckets.count_success(pace.buckets)
    return reply


def _await_turn(account_id: int, address: Address, attended: bool) -> None:
    key, breaker = (account_id, address.origin), circuits.breaker
    if not attended and (setback := breaker.objection(key, address, call_id="", now=time.time())):
        raise ProviderDown(setback.message)
    pace = pacing.token_pace(account_id, address.origin)
    if pacing.is_troubled(pace):
        turn = TokenWait(
            pacing.limiter, pace.buckets, id=uuid4().hex, mode=Mode.URGENT, patience=SLEEP_SECONDS
        )
        try:
            turn.book()
        except NoToken as wait:
            raise ProviderBusy(wait.until, sent=False) from None
    breaker.admit(key, address, time.time())
