"""Reads one reply from a socket, within the size limits. httptools does the parsing."""

import socket
import zlib
from collections.abc import Iterator
from itertools import chain

import gevent
from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser

from zapcore.http.budget import Room
from zapcore.http.messages import CallRefused
from zapcore.limits import REPLY_BYTES, Limit

HEADER_BYTES = Limit("ZAPCORE_MAX_REPLY_HEADER_BYTES", 128 * 1024)
READ_BYTES = 64 * 1024

_COMPRESSED = frozenset({"gzip", "x-gzip", "deflate"})
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


class BrokenReply(Exception):
    """Its text completes a sentence that begins with the host's name."""


def _too_large() -> CallRefused:
    limit = REPLY_BYTES.describe("bytes")
    return CallRefused(f"The reply is larger than {limit}.", maybe_received=True)


def _inflate(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Decompress a little at a time, so that the reader can stop a bomb."""
    first = next(pieces, None)
    if first is None:
        return
    # "deflate" is meant to have a zlib header, and some servers leave it out.
    framing = _GZIP_OR_ZLIB if first[0] == 0x1F or first[0] & 0x0F == 8 else -zlib.MAX_WBITS
    inflater = zlib.decompressobj(framing)
    try:
        for data in chain([first], pieces):
            while data:
                if inflater.eof:  # gzip allows several members
                    inflater = zlib.decompressobj(framing)
                yield inflater.decompress(data, READ_BYTES)
                data = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
        yield inflater.flush()
    except zlib.error:
        raise BrokenReply("sent a reply that could not be decompressed") from None
    if not inflater.eof:
        raise BrokenReply("sent a compressed reply that was cut short")


class ReplyReader:
    """The `on_` methods are the parser's callbacks."""

    __slots__ = (
        "_complete",
        "_head_only",
        "_overhead",
        "_parser",
        "_pieces",
        "_sock",
        "headers",
        "on_body",
        "reusable",
        "status",
    )

    def __init__(self, sock: socket.socket, head_only: bool) -> None:
        self.status = 0
        self.headers: dict[str, str] = {}
        self.reusable = False
        self._sock = sock
        self._head_only = head_only
        self._complete = False
        self._overhead = 0  # bytes read since the body last grew
        self._pieces: list[bytes] = []
        self.on_body = self._pieces.append
        self._parser = HttpResponseParser(self)
        self._parser.set_dangerous_leniencies(lenient_optional_cr_before_lf=True)

    def on_message_begin(self) -> None:
        if self._complete:
            raise BrokenReply("sent a second reply")

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self.status:  # else it is a trailer
            key, text = name.decode().lower(), value.decode(errors="replace").rstrip()
            headers = self.headers
            headers[key] = f"{headers[key]}, {text}" if key in headers else text

    def on_headers_complete(self) -> None:
        status = self._parser.get_status_code()
        if status < 200:
            self.headers.clear()
            return
        self.status = status
        # The parser cannot be told that a reply to HEAD has no body, so it is not trusted further.
        self._complete = self._head_only
        self.reusable = not self._head_only and self._parser.should_keep_alive()

    def on_message_complete(self) -> None:
        self._complete = self.status != 0

    def read(self, account_id: int) -> bytes:
        """Returns the decoded body, having set `status`, `headers` and `reusable`."""
        try:
            self._receive()
            while not self.status:
                self._receive()
            if self._head_only:
                return b""
            if self._complete and "content-encoding" not in self.headers:
                body = b"".join(self._pieces)
                if len(body) > REPLY_BYTES:
                    raise _too_large()
                return body
            return self._read_within_budget(account_id)
        finally:
            del self._parser  # it refers back to us, and a cycle would wait for the collector

    def _read_within_budget(self, account_id: int) -> bytes:
        if not self._complete and int(self.headers.get("content-length", 0)) > REPLY_BYTES:
            raise _too_large()
        pieces = self._body_pieces()
        if self.headers.get("content-encoding", "").lower() in _COMPRESSED:
            pieces = _inflate(pieces)
        body = bytearray()
        room = Room(account_id)
        try:
            for piece in pieces:
                size = len(body) + len(piece)
                if size > REPLY_BYTES:
                    raise _too_large()
                room.grow_to(size)
                body += piece
            return bytes(body)
        finally:
            room.release()

    def _body_pieces(self) -> Iterator[bytes]:
        while True:
            if piece := b"".join(self._pieces):
                self._pieces.clear()
                yield piece
            if self._complete:
                return
            gevent.sleep(0)  # a fast sender never blocks us, and others and the deadline must run
            self._receive()

    def _receive(self) -> None:
        data = self._sock.recv(READ_BYTES)
        if not data:
            self._end_of_stream()
            return
        try:
            self._parser.feed_data(data)
        except HttpParserError, HttpParserUpgrade:
            if not self._complete:
                raise BrokenReply("sent a reply that is not valid HTTP") from None
            self.reusable = False
        self._overhead = 0 if self._pieces else self._overhead + len(data)
        if self._overhead > HEADER_BYTES:
            limit = HEADER_BYTES.describe("bytes")
            raise CallRefused(f"The reply's headers are larger than {limit}.", maybe_received=True)

    def _end_of_stream(self) -> None:
        if not self.status:
            raise BrokenReply("closed the connection without a reply")
        chunked = "chunked" in self.headers.get("transfer-encoding", "").lower()
        if chunked or "content-length" in self.headers:
            raise BrokenReply("closed the connection partway through its reply")
        self._complete = True
        self.reusable = False
