import gevent
from django.contrib.auth.hashers import PBKDF2PasswordHasher
from gevent.lock import Semaphore

from zapcore.runtime.db import release_connection

_turn = Semaphore()


class YieldingHasher(PBKDF2PasswordHasher):
    """Django's own, on a thread: a hash is slow on purpose, and the process also takes hooks.

    Anyone can ask for one by signing in, so they take turns and hold no database connection.
    """

    def encode(self, password: str, salt: str, iterations: int | None = None) -> str:
        release_connection()
        with _turn:
            encoded: str = gevent.get_hub().threadpool.apply(
                super().encode, (password, salt, iterations)
            )
        return encoded
