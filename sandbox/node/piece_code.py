"""Gives a new process its piece's code, and what V8 has compiled from it.

That is shared between accounts. So it is taken only from a process that has run none of the code
and has been told nothing else, and it is kept only in the worker's memory.
"""

import time
from collections.abc import Callable
from typing import NamedTuple

from cachetools import LRUCache

from sandbox.channel import Channel, ProtocolError
from sandbox.inside import frames
from sandbox.parents import START_SECONDS
from zapcore.lanes import current_lane
from zapcore.outcomes import Interrupted, Retry
from zapcore.runtime.limits import MB

_compiled: LRUCache[str, bytes] = LRUCache(48 * MB, lambda each: len(each) + 1000)  # by digest


class PieceCode(NamedTuple):
    digest: str
    read: Callable[[], bytes]  # as it was packed
    is_installed: bool = True  # if not, it is unlikely to be run again


def hand_over(code: PieceCode, channel: Channel) -> None:
    packed, deadline = code.read(), time.monotonic() + START_SECONDS
    try:
        channel.send(frames.PACKED, packed, deadline)
        if code.digest in _compiled or not code.is_installed:
            channel.send(frames.COMPILED, _compiled.get(code.digest, b""), deadline)
            return
        _compiled[code.digest] = b""  # others do without meanwhile, and for good if this fails
        channel.send(frames.PRECOMPILE, b"", deadline)
        with current_lane.set(None):  # it is large, but is not parsed
            compiled = channel.receive(deadline)[1]
    except EOFError, ProtocolError, TimeoutError:
        raise Interrupted(Retry("The sandbox ended as it read the piece.")) from None
    if len(compiled) < _compiled.maxsize / 2:
        _compiled[code.digest] = compiled
