"""Signing secrets that an app makes itself, and sends to its hook URL before any event.

Anyone could send one, so none is ever trusted. They are kept for the operator, who learns which is
real by giving it back to the app.
"""

from typing import Any

from redis import RedisError

from zapcore.errors import Unavailable
from zapcore.runtime import redis

KEPT = 20
KEPT_SECONDS = 3600
LARGEST_DELIVERY = 2_000  # bytes


def _key(app: str) -> str:
    return f"offered-secrets:{app}"


def keep_offer(*, app: str, secret: str) -> None:
    try:
        with redis.client().pipeline() as commands:
            commands.lpush(_key(app), secret)
            commands.ltrim(_key(app), 0, KEPT - 1)
            commands.expire(_key(app), KEPT_SECONDS)
            commands.execute()
    except RedisError:
        raise Unavailable("The secret could not be kept. Send it again.") from None


def offered_secrets(app: str) -> list[str]:
    """Newest first."""
    try:
        kept: list[Any] = redis.client().lrange(_key(app), 0, -1)
    except RedisError as error:
        raise Unavailable(f"Cannot use the Redis server: {error}") from None
    return [secret.decode() for secret in kept]
