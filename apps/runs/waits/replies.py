"""Carries a Zap's own reply from its run to the web process where the hook's sender waits."""

from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import cast
from uuid import UUID

import msgspec
from redis import RedisError

from zapcore.runtime.redis import client, send_together

_KEPT_SECONDS = 60


class HookReply(msgspec.Struct):
    status: int
    headers: dict[str, str]
    body: bytes


_decode: Callable[[bytes], HookReply | None] = msgspec.msgpack.Decoder(HookReply | None).decode


def send_reply(*, run_id: UUID, reply: HookReply | None) -> None:
    """The first one sent is the one given. None tells the sender that none is coming soon."""
    key, encoded = f"reply:{run_id}", msgspec.msgpack.encode(reply)
    with suppress(RedisError):
        send_together(
            ("RPUSH", key, encoded),
            ("LTRIM", key, 0, 0),
            ("EXPIRE", key, _KEPT_SECONDS),
            size=len(encoded),
        )


def await_reply(*, run_id: UUID, timeout: float) -> HookReply | None:
    deadline = monotonic() + timeout
    with suppress(RedisError):
        while (left := deadline - monotonic()) > 0.01:
            if popped := client().blpop([f"reply:{run_id}"], min(left, 1)):
                return _decode(cast("bytes", popped[1]))
    return None


def forget_replies(*, run_ids: list[UUID]) -> None:
    if run_ids:
        with suppress(RedisError):  # they expire
            client().unlink(*(f"reply:{run_id}" for run_id in run_ids))
