"""Gathers one reply within the size limits."""

import gevent

from zapcore.net.budget import Room
from zapcore.net.http.decompression import decompress
from zapcore.net.http.messages import CallFailed, CallRefused, Reply, Request
from zapcore.net.http.urls import Origin
from zapcore.runtime.limits import REPLY_BYTES, Limit

HEADER_BYTES = Limit("ZAPCORE_MAX_REPLY_HEADER_BYTES", 128 * 1024)


def headers_too_large() -> CallRefused:
    limit = HEADER_BYTES.describe("bytes")
    return CallRefused(f"The reply's headers are larger than {limit}.", maybe_received=True)


def _too_large() -> CallRefused:
    limit = REPLY_BYTES.describe("bytes")
    return CallRefused(f"The reply is larger than {limit}.", maybe_received=True)


class Receiver:
    __slots__ = ("_body", "_ended", "_header_bytes", "_lines", "_request", "_room")

    def __init__(self, account_id: int, request: Request) -> None:
        self._request = request
        self._room = Room(account_id)
        self._lines: list[bytes] = []
        self._header_bytes = 0
        self._ended = False  # the headers have, and what follows are trailers
        self._body = bytearray()

    def take_header(self, line: bytes) -> None:
        self._header_bytes += len(line)
        if self._header_bytes > HEADER_BYTES:
            raise headers_too_large()
        if self._ended:
            return
        if not line.isspace():
            self._lines.append(line)
        elif self._lines[0].split()[1].startswith(b"1"):
            self._lines.clear()
        else:
            self._ended = True
            if self._has_body() and self._declared_bytes() > REPLY_BYTES:
                raise _too_large()

    def take_body(self, piece: bytes) -> None:
        size = len(self._body) + len(piece)
        if size > REPLY_BYTES:
            raise _too_large()
        self._room.grow_to(size)
        self._body += piece

    def reply(self, status: int, origin: Origin) -> Reply:
        try:
            if not self._ended:
                raise ValueError("closed the connection partway through its reply")
            headers, cookies = self._headers()
            if self._body and (coding := headers.get("content-encoding")):
                compressed, self._body = bytes(self._body), bytearray()
                for count, piece in enumerate(decompress(compressed, coding)):
                    self.take_body(piece)
                    if count % 8 == 7:  # other calls and the deadline must run
                        gevent.sleep(0)
        except ValueError as fault:
            message = f"{origin.authority} {fault}. It may have received the request."
            raise CallFailed(message, maybe_received=True) from None
        return Reply(status, headers, bytes(self._body), self._request.url, cookies)

    def release(self) -> None:
        self._room.release()

    def _headers(self) -> tuple[dict[str, str], list[str]]:
        headers: dict[str, str] = {}
        cookies = []
        for line in self._lines[1:]:
            name, _, value = line.decode(errors="replace").partition(":")
            name, value = name.strip().lower(), value.strip()
            if name == "set-cookie":
                cookies.append(value)
            is_repeat = name in headers and name != "content-length"
            headers[name] = f"{headers[name]}, {value}" if is_repeat else value
        return headers, cookies

    def _has_body(self) -> bool:
        return self._request.method != "HEAD" and self._lines[0].split()[1] not in (b"204", b"304")

    def _declared_bytes(self) -> int:
        for line in self._lines:
            if (
                line[:15].lower() == b"content-length:"
                and (digits := line[15:35].strip()).isdigit()
            ):
                return int(digits)
        return 0
