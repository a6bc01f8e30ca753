"""Connections that follow Redis's primary, behind a fixed address or as Sentinels name it."""

from contextlib import suppress
from functools import cache
from time import monotonic
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import redis
from redis.backoff import NoBackoff
from redis.exceptions import MasterDownError, ReadOnlyError
from redis.retry import Retry

from zapcore.errors import Invalid, Problem

_SENTINEL_PORT = 26379
_SENTINEL_SECONDS = 0.5
_RECHECK_SECONDS = 1
# The second is how a primary that has lost its replicas refuses, under `min-replicas-to-write`.
_DEMOTED = ("UNBLOCKED force unblock", "NOREPLICAS")


class Sentinels:
    """Those of redis+sentinel://:password@host:port,host:port/name/database?options."""

    def __init__(self, url: str) -> None:
        scheme, _, rest = url.partition("+sentinel://")
        rest, _, query = rest.partition("?")
        authority, _, path = rest.partition("/")
        login, at, hosts = authority.rpartition("@")
        self._name, _, database = path.partition("/")
        options = dict(parse_qsl(query))
        own = {key: options.pop(f"sentinel_{key}", None) for key in ("username", "password")}
        tls = urlencode({key: value for key, value in options.items() if key.startswith("ssl_")})
        try:
            places = [(host, urlsplit(f"//{host}").port) for host in hosts.split(",") if host]
        except ValueError:  # its text could show a password
            places = []
        if not (places and self._name):
            expected = "Expected a URL like redis+sentinel://host1:26379,host2:26379/name."
            raise Invalid(Problem("REDIS_URL", expected))
        # The host is a placeholder, which each connection replaces.
        self.primary_url = f"{scheme}://{login}{at}primary/{database}?{urlencode(options)}"
        self._clients = [
            redis.Redis.from_url(
                f"{scheme}://{host}{'' if port else f':{_SENTINEL_PORT}'}?{tls}",
                socket_timeout=_SENTINEL_SECONDS,
                socket_connect_timeout=_SENTINEL_SECONDS,
                retry=Retry(NoBackoff(), 0),
                protocol=2,
                **own,
            )
            for host, port in places
        ]
        self._primary: tuple[str, int] | None = None
        self._recheck_at = 0.0

    def recent_primary(self) -> tuple[str, int] | None:
        """As of a second ago. Sentinels that are slow to answer are asked less often."""
        if (began := monotonic()) > self._recheck_at:
            self._recheck_at = began + _RECHECK_SECONDS
            with suppress(redis.ConnectionError):
                self.find_primary()
            self._recheck_at += 10 * (monotonic() - began)
        return self._primary

    def find_primary(self) -> tuple[str, int]:
        """By the latest epoch that a majority knows, as one that is cut off names the old primary.

        redis-py's own client believes the first that answers.
        """
        views, cause = list[Any](), None
        for sentinel in list(self._clients):
            try:
                views.append(sentinel.sentinel_master(self._name))
            except redis.RedisError as error:
                cause = error
                self._clients.sort(key=lambda each: each is sentinel)  # ask it last from now on
            if len(views) > len(self._clients) / 2:
                break
        if not views:
            raise redis.ConnectionError(f"No Sentinel names a primary for {self._name}: {cause}")
        latest = max(views, key=lambda view: view["config-epoch"])
        self._primary = latest["ip"], latest["port"]
        return self._primary


@cache
def _sentinels_of(url: str) -> Sentinels | None:
    return Sentinels(url) if url.startswith(("redis+sentinel://", "rediss+sentinel://")) else None


def plain_url(url: str) -> str:
    """As redis-py and kombu read it. Its connections must be those of `following_primary`."""
    return sentinels.primary_url if (sentinels := _sentinels_of(url)) else url


def following_primary(base: Any, url: str, pool: redis.ConnectionPool) -> Any:
    """A subclass of the connection class. When one loses its server, the pool drops its idle ones.

    A demoted primary keeps its clients, and answers their reads for ever. They must hang up.
    One that is cut off from its Sentinels does not even know that it has been replaced.
    """
    sentinels = _sentinels_of(url)

    class Connection(base):  # type: ignore[misc]
        def _connect(self) -> Any:
            if sentinels:
                self.host, self.port = sentinels.find_primary()
            return super()._connect()

        def send_packed_command(self, *args: Any, **kwargs: Any) -> None:
            if sentinels and self._sock and sentinels.recent_primary() != (self.host, self.port):
                self._leave_server()
                raise redis.ConnectionError("The Sentinels have named another primary.")
            super().send_packed_command(*args, **kwargs)

        def _leave_server(self) -> None:
            self.disconnect()
            pool.disconnect(inuse_connections=False)

        def read_response(self, *args: Any, **kwargs: Any) -> Any:
            try:
                return super().read_response(*args, **kwargs)
            except redis.ResponseError as error:
                is_replica = isinstance(error, ReadOnlyError | MasterDownError)
                if not (is_replica or str(error).startswith(_DEMOTED)):
                    raise
                self._leave_server()
                raise redis.ConnectionError(f"It is not a working primary: {error}") from error
            except redis.TimeoutError:
                pool.disconnect(inuse_connections=False)  # else each would wait in its turn
                raise

    return Connection
