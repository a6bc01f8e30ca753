"""Decodes long JSON a piece at a time, since one call to the decoder stalls every other greenlet.

The text is cut before commas. Each piece is made whole with the brackets that are open at its two
ends, so `{"a":[1` and `,2]}` are read as `{"a":[1,TAIL],TAIL:0}` and `{HEAD:[0,2]}`. The decoder
still judges every byte, and what it returns is spliced into one value.
"""

import re
import secrets
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from zapcore.formats.floats import decode_json, json_decoder
from zapcore.runtime.limits import JSON_DEPTH
from zapcore.runtime.timeslice import Timeslice, politely

LONG_BYTES = 256 * 1024
PIECE_BYTES = 32 * 1024

# No sender can have written these.
_HEAD, _TAIL = secrets.token_hex(12), secrets.token_hex(12)
_REOPEN = {ord("["): b"[", ord("{"): f'{{"{_HEAD}":'.encode()}
_CLOSE = {ord("["): f',"{_TAIL}"]'.encode(), ord("{"): f',"{_TAIL}":0}}'.encode()}
_NOT_MARKS = bytes(set(range(256)) - set(b'[]{}"'))
_TEXT = rb'(?>(?:[^"\\]++|\\.)*)"'
_FROM_TEXT_TO_COMMA = re.compile(rb'%s(?>(?:[^",]++|"%s)*)(?=,)' % (_TEXT, _TEXT), re.DOTALL)


def brackets_of(data: bytes) -> tuple[bytes, bool]:
    """Those outside strings, and whether the data ends within a string."""
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    runs = data.translate(None, _NOT_MARKS).replace(b'""', b"").split(b'"')
    return b"".join(runs[::2]), len(runs) % 2 == 0


def decode_in_pieces(data: bytes, decode: Callable[[bytes, int], Any]) -> Any:
    """`decode` is given each piece, and what to add to an offset in it to get one in `data`."""
    whole = None
    unfinished: list[Any] = []
    for piece, shift, depth in politely(_pieces(data)):
        part = decode(piece, shift)
        reopened, unfinished = unfinished, list(_open_ends(part, depth))
        if not reopened:
            whole = part
        for level, container in enumerate(reopened):
            if level < depth and unfinished[level] is part:
                unfinished[level] = container
            part = _splice(container, part)
    return whole


def stored_decoder[Shape](shape: type[Shape]) -> Callable[[bytes | memoryview], Shape]:
    """For JSON that we wrote ourselves, around a value from outside that may be long."""
    decode_whole = json_decoder(shape)

    def decode(data: bytes | memoryview) -> Shape:
        if len(data) <= LONG_BYTES:
            return decode_whole(data)
        value = decode_in_pieces(bytes(data), lambda piece, _: decode_json(piece))
        return msgspec.convert(value, shape)

    return decode


def _pieces(data: bytes) -> Iterator[tuple[bytes, int, int]]:
    """Each with its shift, and the number of brackets that were closed for it."""
    start, head, opened = 0, b"", b""
    while True:
        end, brackets = _next_cut(data, start)
        if end < 0 or not (opened := _left_open(opened + brackets)):
            yield head + data[start:], start - len(head), 0
            return
        tail = b"".join([_CLOSE[bracket] for bracket in reversed(opened)])
        yield head + data[start:end] + tail, start - len(head), len(opened)
        start, head = end, b"".join([_REOPEN[bracket] for bracket in opened]) + b"0"


def _next_cut(data: bytes, start: int) -> tuple[int, bytes]:
    """A comma outside strings, or -1 if none is left, and the brackets before it."""
    brackets, in_text = b"", False
    timeslice = Timeslice()
    while (comma := data.find(b",", start + PIECE_BYTES)) >= 0:
        more, in_text = brackets_of(b'"' * in_text + data[start:comma])
        brackets += more
        if not in_text:
            return comma, brackets
        if rest := _FROM_TEXT_TO_COMMA.match(data, comma, comma + PIECE_BYTES):
            return rest.end(), brackets + brackets_of(b'"' + rest[0])[0]
        start = comma
        timeslice.make_way()
    return -1, b""


def _left_open(brackets: bytes) -> bytes:
    """Nothing, so that no more is cut, if they are too many or too deep to be valid."""
    if len(brackets) < LONG_BYTES // 2:
        for _ in range(JSON_DEPTH + 1):
            fewer = brackets.replace(b"[]", b"").replace(b"{}", b"")
            if len(fewer) == len(brackets):
                return fewer.translate(None, b"]}")
            brackets = fewer
    return b""


def _open_ends(container: Any, depth: int) -> Iterator[Any]:
    """The lists and objects that were closed early, outermost first. Their tails are taken off."""
    for level in range(depth):
        if level and isinstance(container, list):
            container = container[-1]
        elif level:  # the last member, unless its key is a repeat
            container = next(filter(_has_tail, reversed(container.values())))
        container.pop(_TAIL if isinstance(container, dict) else -1)
        yield container


def _has_tail(value: Any) -> bool:
    if isinstance(value, list):
        return value[-1:] == [_TAIL]
    return isinstance(value, dict) and _TAIL in value


def _splice(container: Any, part: Any) -> Any:
    """Adds the part's members, but for the first, which goes on one level down and is returned."""
    if isinstance(part, list):
        first = part.pop(0)
        container.extend(part)
    else:
        first = part.pop(_HEAD)
        container.update(part)
    return first
