"""Redis holds hints only. Every caller must carry on when it raises RedisError."""

from collections.abc import Sequence
from functools import cache
from hashlib import sha1
from itertools import chain, islice
from pathlib import Path
from time import monotonic
from typing import Any

import redis
from django.conf import settings
from redis.backoff import NoBackoff
from redis.exceptions import NoScriptError
from redis.retry import Retry

from zapcore.errors import Invalid, Problem
from zapcore.runtime.batching import Batcher
from zapcore.runtime.primary_redis import following_primary, plain_url

Command = tuple[bytes | str | float, ...]

# Blocking reads must ask for less than this.
TIMEOUT_SECONDS = 2
_SURELY_OPEN_SECONDS = 0.05


class _Pool(redis.ConnectionPool):
    """Looking whether a connection has been closed costs as much as a command does."""

    def ensure_connection(self, connection: Any) -> None:
        idle = monotonic() - getattr(connection, "released_at", 0)
        if not (idle < _SURELY_OPEN_SECONDS and connection.is_connected):
            super().ensure_connection(connection)

    def release(self, connection: Any) -> None:
        connection.released_at = monotonic()
        super().release(connection)


@cache
def client() -> redis.Redis:
    try:
        pool = _Pool.from_url(
            plain_url(settings.REDIS_URL),
            socket_timeout=TIMEOUT_SECONDS,
            socket_connect_timeout=TIMEOUT_SECONDS,
            max_connections=2000,
            retry=Retry(NoBackoff(), 0),  # our scripts are not safe to send twice
        )
        pool.connection_class(**pool.connection_kwargs)
    except ValueError:  # its text could show a password
        expected = "Expected a URL like redis://:password@host/0. Percent-encode the password."
        raise Invalid(Problem("REDIS_URL", expected)) from None
    except TypeError as error:  # the URL's options are passed on as arguments
        option = str(error).partition("argument ")[2].partition(".")[0]
        raise Invalid(Problem("REDIS_URL", f"There is no option {option}.")) from None
    pool.connection_class = following_primary(pool.connection_class, settings.REDIS_URL, pool)
    return redis.Redis.from_pool(pool)


def send_together(*commands: Command, size: int = 0) -> list[Any]:
    """Their replies. The commands of all who call at the same time share one round trip."""
    return _together.submit(commands, size)


def post_together(*commands: Command) -> None:
    """Does not wait, nor learn of a failure. Whatever is sent together later comes after them."""
    _together.post(commands)


def _exchange(*commands: Command) -> list[Any]:
    """One round trip on a bare connection, at half the cost of the client's many layers.

    A command that is refused has its error for a reply.
    """
    pool = client().connection_pool
    server: Any = pool.get_connection()
    try:
        server.send_packed_command(server.pack_commands(commands))
        replies = []
        for _ in commands:
            try:
                replies.append(server.read_response())
            except redis.ResponseError as error:
                replies.append(error)
        return replies
    finally:
        pool.release(server)


def _send_all(groups: list[tuple[Command, ...]]) -> list[list[Any] | Exception]:
    *queued, executed = _exchange(("MULTI",), *chain.from_iterable(groups), ("EXEC",))
    if isinstance(executed, Exception):
        raise next((each for each in queued if isinstance(each, Exception)), executed)
    replies = iter(executed)
    each = [list(islice(replies, len(commands))) for commands in groups]
    return [next((reply for reply in own if isinstance(reply, Exception)), own) for own in each]


# DataError comes before anything is sent.
_together: Batcher[tuple[Command, ...], list[Any]] = Batcher(_send_all, isolate=(redis.DataError,))


class Script:
    """A Lua file. It takes its keys from ARGV, since it finds some of them as it runs."""

    def __init__(self, path: Path) -> None:
        self._source = path.read_text()
        self._digest = sha1(self._source.encode(), usedforsecurity=False).hexdigest()

    def __call__(self, *args: bytes | str | float, first: Sequence[Command] = ()) -> Any:
        """The `first` commands share its round trip, and their replies are dropped."""
        *_, reply = _exchange(*first, ("EVALSHA", self._digest, 0, *args))
        if isinstance(reply, NoScriptError):
            [reply] = _exchange(("EVAL", self._source, 0, *args))
        if isinstance(reply, Exception):
            raise reply
        return reply
