"""The cache that django-ratelimit counts in."""

from typing import Any

from django.core.cache.backends.redis import RedisCache, RedisCacheClient
from redis.commands.core import BasicKeyCommands

from zapcore.runtime import redis


class _SharedCommands(BasicKeyCommands):
    def execute_command(self, *command: Any, **_: Any) -> Any:
        return redis.send_together(command)[0]


class _SharedClient(RedisCacheClient):
    def get_client(self, key: object = None, *, write: bool = False) -> Any:
        return _SharedCommands()  # type: ignore[abstract]

    def incr(self, key: Any, delta: int) -> Any:
        """Without first asking whether the key exists: `add` has just seen to that."""
        return self.get_client().incr(key, delta)


class SharedRedisCache(RedisCache):
    """Uses the process's Redis connections, and shares round trips between requests.

    Django makes a cache object for each greenlet, and its own backend gives each a pool, which
    would open a connection for every request.
    """

    def __init__(self, server: str, params: dict[str, Any]) -> None:
        super().__init__(server, params)
        self._class = _SharedClient
