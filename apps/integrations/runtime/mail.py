"""Puts an app's talk with a mail server on the outbound road, in the form of a call."""

from collections.abc import Mapping
from typing import Any

from apps.integrations.calls import Call, Caller, Draw, Verdict
from apps.integrations.runtime.repeats import repeatable_for
from zapcore.lanes import require_heavy_lane
from zapcore.net.http import Address, Reply, Request
from zapcore.net.mail import Declined, Status, Talk, hold, server_of
from zapcore.outcomes import Fail, Refresh, Retry

_DONE = 200


class _MailTransport:
    def __init__(self, talk: Talk[Any]) -> None:
        self._talk = talk
        self.result: Any = None

    def address(self, values: Mapping[str, Any]) -> Address:
        return Address(server_of(self._talk.protocol, values).origin, "/", None)

    def send(self, values: Mapping[str, Any], account_id: int) -> Reply:
        server = server_of(self._talk.protocol, values)
        try:
            self.result = hold(self._talk, server, account_id=account_id)
        except Declined as refusal:
            return Reply(refusal.status, {}, str(refusal).encode())
        return Reply(_DONE, {}, b"")


def converse[T](
    talk: Talk[T], caller: Caller, draws: tuple[Draw, ...], idempotent: bool | str | None
) -> T:
    require_heavy_lane()  # a talk parses as it goes, and cannot be played back
    transport = _MailTransport(talk)
    request = Request("GET" if talk.effect == "reads" else "POST", "")
    seconds = repeatable_for(request.method, {}, None, idempotent)
    caller.send(Call(request, _judge, draws, transport=transport, repeatable_for=seconds))
    result: T = transport.result
    return result


def _judge(reply: Reply) -> Verdict | None:
    if reply.status == _DONE:
        return None
    message = reply.body.decode()
    if reply.status == Status.BAD_LOGIN:
        return Verdict(Refresh(message))
    return Verdict(Fail(message) if reply.status == Status.FINAL else Retry(message))
