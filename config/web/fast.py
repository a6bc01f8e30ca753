"""A fast worker answers small hooks and health checks, and passes the rest to heavy processes.

It alone talks to clients. Large bodies wait in files, so a slow client holds no process.

Such a body stays unread until its account has room. An account may hold no more than is left for
the others, so at most half, and a chunked body counts as 10 MB until its size is known. App-level
hooks, wrong tokens and the console's forms count together as one account.

Besides pages, the API and /metrics, it passes on hooks over 64 KB, before or after gzip is undone;
XML, forms and queries over 4 KB; JSON of thousands of values; hooks of more than 100 elements or
for more than 20 Zaps; and those of a Zap that is over 32 KB, has more than 200 mappings or has a
partner's trigger.
"""

import pickle
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import BytesIO
from tempfile import SpooledTemporaryFile
from time import monotonic
from typing import IO
from wsgiref.types import StartResponse, WSGIEnvironment

import gevent
from gunicorn.http.errors import ParseException

from apps.runs.health import check_health
from apps.runs.probe import database_problem
from apps.triggers.hooks import answers
from apps.triggers.hooks import wsgi as hooks
from config.web.owners import account_behind
from config.web.pool import processes
from zapcore.errors import Invalid, Problem, Refusal, Unavailable
from zapcore.formats import jsonio
from zapcore.lanes import TooHeavy, current_lane
from zapcore.runtime import metrics
from zapcore.runtime.greenlets import poll_other_sockets
from zapcore.runtime.limits import BODY_SECONDS, HOOK_BYTES, MB, Limit
from zapcore.runtime.memory import FREE_BYTES, MemoryBudget, Reservation
from zapcore.runtime.uploads import API_BYTES, declared_size

WEB_BODY_BYTES = Limit("ZAPCORE_MAX_WEB_BODY_BYTES", 256 * MB)
_PIECE_BYTES = 256 * 1024
_CHUNKED_PIECE_BYTES = 16 * 1024  # it may be made of thousands of chunks

_waiting_bodies = MemoryBudget(WEB_BODY_BYTES)


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    path, body = environ["PATH_INFO"], Body(environ)
    try:
        start = body.read_start()
        if body.is_read:
            if path.startswith("/hooks/"):
                environ["wsgi.input"] = BytesIO(start)
                try:
                    with current_lane.set("fast"):
                        return hooks.application(environ, start_response)
                except TooHeavy:
                    pass
            elif path == "/healthz":
                return _health(start_response, list(check_health().problems))
            elif path == "/healthz/hooks":
                return _health(start_response, ["postgres"] if database_problem() else [])
        reply = _hand_over(environ, start_response, body, start)
    except Refusal as refusal:
        reply = BytesIO(_refuse(path, start_response, refusal))
    return _send(reply, body)


class Body:
    """A request's body as it arrives."""

    __slots__ = ("_seconds_left", "_stream", "declared", "is_read")

    def __init__(self, environ: WSGIEnvironment) -> None:
        self._stream = environ["wsgi.input"]
        self._seconds_left: float = BODY_SECONDS
        self.declared = declared_size(environ)
        self.is_read = False

    def read_start(self) -> bytes:
        """All of a small body, and no more of another than it takes to tell."""
        if self.declared > FREE_BYTES:
            return b""
        if self.declared:
            return self._read(self.declared + 1)
        return b"".join(self.pieces(FREE_BYTES))

    def pieces(self, most: float) -> Iterator[bytes]:
        """To its end, or until they are more than `most` bytes."""
        while most >= 0 and not self.is_read:
            piece = self._read(_PIECE_BYTES if self.declared else _CHUNKED_PIECE_BYTES)
            most -= len(piece)
            yield piece
            if not self.is_read:
                poll_other_sockets()

    def _read(self, size: int) -> bytes:
        began, self.is_read = monotonic(), True  # after a fault, gunicorn closes the connection
        try:
            with gevent.Timeout(max(0, self._seconds_left), TimeoutError()):
                piece: bytes = self._stream.read(size)
        except TimeoutError:
            message = f"The body took longer than {BODY_SECONDS.describe('seconds')}."
            raise answers.Refused(408, message) from None
        except OSError, ParseException:
            message = "The body was cut short, or its chunks are malformed."
            raise Invalid(Problem("", message)) from None
        self._seconds_left -= monotonic() - began
        self.is_read = len(piece) < size
        return piece


def _hand_over(
    environ: WSGIEnvironment, start_response: StartResponse, body: Body, start: bytes
) -> IO[bytes]:
    """The heavy process refuses a body that is too large, for which it needs only the size."""
    is_hook = environ["PATH_INFO"].startswith("/hooks/")
    limit = HOOK_BYTES if is_hook else API_BYTES
    account_id = account_behind(environ)
    room = Reservation(_waiting_bodies, account_id)
    try:
        with SpooledTemporaryFile(FREE_BYTES) as request:
            request.write(start)
            if not body.is_read and body.declared <= limit:
                _wait_for(room, body.declared or limit)
                for piece in body.pieces(limit - len(start)):
                    request.write(piece)
                room.shrink_to(request.tell())
            # An account's large hooks do not hold up its own pages either.
            return _exchange((is_hook, account_id), environ, start_response, request)
    except (OSError, EOFError) as error:
        cause = getattr(error, "strerror", None) or "its process ended"
        raise Unavailable(f"The request was not finished ({cause}). Try again.") from None
    finally:
        room.release()


def _wait_for(room: Reservation, size: int) -> None:
    limit = WEB_BODY_BYTES.describe("bytes")
    busy = Unavailable(f"Other large bodies fill your share of {limit}. Send this one again.")
    with gevent.Timeout(BODY_SECONDS, busy):
        room.wait_for(size)


def _exchange(
    owner: object, environ: WSGIEnvironment, start_response: StartResponse, request: IO[bytes]
) -> IO[bytes]:
    plain = {key: value for key, value in environ.items() if isinstance(value, str | int | tuple)}
    size = request.tell()
    request.seek(0)
    reply = SpooledTemporaryFile(FREE_BYTES)  # noqa: SIM115 (`_send` closes it)
    with processes.connect(owner, size) as channel, channel.makefile("rb") as stream:
        channel.sendall(pickle.dumps((plain, size)))
        for piece in _pieces_of(request):
            channel.sendall(piece)
        status, headers, length = pickle.load(stream)
        for piece in _pieces_of(stream):
            reply.write(piece)
    if reply.tell() < length:
        raise EOFError
    if length and not any(name.lower() == "content-length" for name, _ in headers):
        headers.append(("Content-Length", str(length)))
    start_response(status, headers)
    reply.seek(0)
    return reply


def _send(reply: IO[bytes], body: Body) -> Iterator[bytes]:
    with reply:
        yield from _pieces_of(reply)
    # A sender that is refused may not listen until it has sent all. gunicorn would read that
    # rest a kilobyte at a time, and let nothing else run.
    with suppress(Refusal):
        for _ in body.pieces(float("inf")):
            pass


def _pieces_of(file: IO[bytes]) -> Iterator[bytes]:
    while piece := file.read(_PIECE_BYTES):
        yield piece
        if len(piece) == _PIECE_BYTES:
            poll_other_sockets()


def _refuse(path: str, start_response: StartResponse, refusal: Refusal) -> bytes:
    if path.startswith("/hooks/"):
        answer = hooks.refuse(refusal)
    else:
        answer = answers.problem(refusal, errors=[])
        metrics.count_request(served=answer.status < 500)
    return answers.start(answer, start_response)


def _health(start_response: StartResponse, failing: list[str]) -> list[bytes]:
    """It needs no token, so it names the checks that fail and says no more."""
    report = {"status": "unavailable", "failing": failing} if failing else {"status": "ready"}
    headers = (("Content-Type", "application/json"), ("Cache-Control", "no-store"))
    answer = answers.Answer(503 if failing else 200, headers, jsonio.dumps(report))
    return [answers.start(answer, start_response)]
