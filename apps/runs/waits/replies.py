"""Carries a Zap's own reply from its run to the web process where the hook's sender waits."""

from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from time import monotonic
from typing import cast
from uuid import UUID

import msgspec
from redis import RedisError

from zapcore.lanes import LARGE_BYTES
from zapcore.runtime.greenlets import poll_other_sockets
from zapcore.runtime.redis import client, send_together

_KEPT_SECONDS = 60


class HookReply(msgspec.Struct):
    status: int
    headers: dict[str, str]
    body: bytes
    size_apart: int = 0  # of a large body, which is stored under a key of its own


_decode: Callable[[bytes], HookReply | None] = msgspec.msgpack.Decoder(HookReply | None).decode


def send_reply(*, run_id: UUID, reply: HookReply | None) -> None:
    """The first one sent is the one given. None tells the sender that none is coming soon."""
    key = f"reply:{run_id}"
    with suppress(RedisError):
        if reply and len(reply.body) > LARGE_BYTES:
            client().set(f"{key}:body", reply.body, ex=_KEPT_SECONDS, nx=True)
            reply = HookReply(reply.status, reply.headers, b"", len(reply.body))
        encoded = msgspec.msgpack.encode(reply)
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
                reply = _decode(cast("bytes", popped[1]))
                return _with_body(reply, run_id) if reply and reply.size_apart else reply
    return None


def _with_body(reply: HookReply, run_id: UUID) -> HookReply | None:
    """In pieces, between which the process takes other hooks. None if Redis has lost it."""
    key, body = f"reply:{run_id}:body", BytesIO()
    for start in range(0, reply.size_apart, LARGE_BYTES):
        body.write(cast("bytes", client().getrange(key, start, start + LARGE_BYTES - 1)))
        poll_other_sockets()
    client().unlink(key)
    is_whole = body.tell() == reply.size_apart
    return HookReply(reply.status, reply.headers, body.getvalue()) if is_whole else None


def forget_replies(*, run_ids: list[UUID]) -> None:
    if run_ids:
        with suppress(RedisError):  # they expire
            client().unlink(*(f"reply:{id_}{part}" for id_ in run_ids for part in ("", ":body")))
