"""Reads requests' bodies within a web process's memory: all of each, or none."""

import gc
from collections.abc import Callable, Hashable
from wsgiref.types import WSGIEnvironment

import gevent
from gunicorn.http.errors import ParseException

from zapcore.errors import Invalid, Problem, TooLarge, Unavailable
from zapcore.runtime.limits import BODY_SECONDS, MB, Limit
from zapcore.runtime.memory import FREE_BYTES, MemoryBudget, Reservation

WEB_BODY_BYTES = Limit("ZAPCORE_MAX_WEB_BODY_BYTES", 256 * MB)
STRANGERS = "strangers"  # the owner of every body that cannot be put down to an account

_bodies = MemoryBudget(WEB_BODY_BYTES)
# A parsed body takes some twenty times its bytes. Slow senders hold none of this budget.
_values = MemoryBudget(WEB_BODY_BYTES // 8)


class _GarbageCounter:
    """Requests and tracebacks are cyclic, and Python times its collections by counting objects.

    Left to that, it would keep hundreds of finished requests' bodies.
    """

    size = 0

    def add(self, size: int) -> None:
        self.size += size
        if self.size > WEB_BODY_BYTES // 4:
            self.size = 0
            gc.collect()


_garbage = _GarbageCounter()


class Late(Invalid):
    """The sender is too slow."""


class Upload:
    """One request's body, which holds its memory until `close`.

    A large body waits unread until there is room. `find_owner` is called only for such a body.
    """

    __slots__ = ("_body", "_environ", "_find_owner", "_limit", "_value")

    def __init__(
        self, environ: WSGIEnvironment, limit: Limit, find_owner: Callable[[], Hashable]
    ) -> None:
        self._environ = environ
        self._limit = limit
        self._find_owner = find_owner
        self._body: Reservation | None = None
        self._value: Reservation | None = None

    def read(self, *, inflates: bool = False) -> bytes:
        """`inflates` keeps room for the body to be decompressed as well."""
        # The server has checked the framing. With no length, the body is chunked or absent.
        declared = int(self._environ.get("CONTENT_LENGTH") or 0)
        if declared > self._limit:
            raise self._too_large()
        body = b""
        if not declared and self._environ.get("wsgi.input_terminated"):
            body = self._receive(FREE_BYTES + 1)
            if len(body) > FREE_BYTES:
                self.make_room(self._limit + inflates * self._limit)
                body += self._receive(max(0, self._limit + 1 - len(body)))
        elif declared:
            if declared > FREE_BYTES:
                self.make_room(declared + inflates * self._limit)
            body = self._receive(declared)
        if len(body) < declared:
            raise Invalid(Problem("", f"The body ended after {len(body):,} of {declared:,} bytes."))
        if len(body) > self._limit:
            raise self._too_large()
        return body

    def make_room(self, size: int) -> None:
        """Only the first call counts, so that no request holds room while it waits for more."""
        if self._body is None:
            owner = self._find_owner()
            self._body, self._value = Reservation(_bodies, owner), Reservation(_values, owner)
            _wait_for(self._body, size)

    def await_turn_to_parse(self, size: int) -> None:
        """`size` is all the bytes that the request turned out to have."""
        if self._body and self._value:
            self._body.shrink_to(size)
            _wait_for(self._value, size)

    def end_turn(self) -> None:
        """The parsed value is gone, though the request may wait long for its answer."""
        if self._value:
            self._value.release()

    def close(self) -> None:
        if self._body:
            self.end_turn()
            _garbage.add(self._body.size)
            self._body.release()

    def _receive(self, size: int) -> bytes:
        try:
            body: bytes = self._environ["wsgi.input"].read(size)
        except TimeoutError as late:
            raise Late(Problem("", str(late))) from None
        except OSError, ParseException:
            message = "The body was cut short, or its chunks are malformed."
            raise Invalid(Problem("", message)) from None
        return body

    def _too_large(self) -> TooLarge:
        return TooLarge(f"The body is past {self._limit.describe('bytes')}.")


def _wait_for(claim: Reservation, size: int) -> None:
    limit = WEB_BODY_BYTES.describe("bytes")
    busy = Unavailable(f"Other large bodies fill your share of {limit}. Send this one again.")
    with gevent.Timeout(BODY_SECONDS, busy):
        claim.wait_for(size)
