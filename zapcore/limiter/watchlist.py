"""Tells every process which destinations are in trouble, so that the rest cost no round trip."""

import time
from contextlib import suppress
from typing import Any

import gevent
from redis import RedisError

from zapcore.runtime.redis import client

# A destination stays on the list for at least half this long after its last sign of trouble.
LINGER_SECONDS = 120

_STREAM = "limit-watchlist"
_STREAM_LENGTH = 10_000


class Watchlist:
    """A local copy of a Redis stream, which a greenlet follows from the first question on."""

    def __init__(self) -> None:
        self._until: dict[str, float] = {}
        self._follower: gevent.Greenlet[[], None] | None = None

    def __contains__(self, name: str) -> bool:
        if self._follower is None:
            self._follower = gevent.spawn(self._follow)
        return name in self._until and self._until[name] > time.time()

    def add(self, name: str, troubled_until: float) -> None:
        if self._until.get(name, 0) < troubled_until + LINGER_SECONDS / 2:
            until = self._until[name] = troubled_until + LINGER_SECONDS
            with suppress(RedisError):  # each process then learns from its own calls
                client().xadd(_STREAM, {name: until}, maxlen=_STREAM_LENGTH)

    def forget(self, prefix: str) -> None:
        entries: Any = client().xrange(_STREAM)
        for id_, fields in entries:
            if any(name.startswith(prefix.encode()) for name in fields):
                client().xdel(_STREAM, id_)

    def _follow(self) -> None:
        position = b"0"
        while True:
            try:
                news: Any = client().xread({_STREAM: position}, block=1000)
            except RedisError:
                time.sleep(1)
                continue
            for _, entries in news:
                position = entries[-1][0]
                for _, fields in entries:
                    for name, until in fields.items():
                        known = self._until.get(name.decode(), 0)
                        self._until[name.decode()] = max(known, float(until))
                now = time.time()
                self._until = {name: end for name, end in self._until.items() if end > now}
