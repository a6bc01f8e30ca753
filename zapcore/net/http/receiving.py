"""Gathers one reply within the size limits."""

import gevent

from zapcore.errors import TooLarge
from zapcore.formats.spools import Spool
from zapcore.net.addresses import Origin
from zapcore.net.budget import ReplyMemory
from zapcore.net.errors import CallFailed, CallRefused
from zapcore.net.http.decompression import decompress
from zapcore.net.http.messages import Reply, Request
from zapcore.runtime.greenlets import poll_other_sockets
from zapcore.runtime.limits import REPLY_BYTES, Limit
from zapcore.runtime.memory import FREE_BYTES

HEADER_BYTES = Limit("ZAPCORE_MAX_REPLY_HEADER_BYTES", 128 * 1024)
_FRAMING = frozenset({"content-length", "transfer-encoding"})
_BURST_BYTES = 512 * 1024

# The status, headers and cookies, and the values of framing headers that libcurl did not heed.
type _Head = tuple[int, dict[str, str], list[str], list[str]]


def headers_too_large() -> CallRefused:
    limit = HEADER_BYTES.describe("bytes")
    message = f"The reply's headers are larger than {limit}, or one is over 100 KB."
    return CallRefused(message, maybe_received=True)


def too_large(limit: Limit) -> CallRefused:
    return CallRefused(f"The reply is larger than {limit.describe('bytes')}.", maybe_received=True)


class Receiver:
    """One connection's. libcurl calls the `take_` methods for each line and piece."""

    __slots__ = (
        "_account_id",
        "_body",
        "_download",
        "_head",
        "_is_download",
        "_memory",
        "_parsed_head",
        "take_header",
    )

    def __init__(self) -> None:
        self._head, self._body = bytearray(), bytearray()
        self._memory: ReplyMemory | None = None
        self._download: Spool | None = None
        self._parsed_head: _Head | None = None
        self.take_header = self._head.extend  # libcurl has a limit of its own, at 300 KB

    def begin(self, account_id: int, request: Request) -> None:
        self._account_id, self._is_download = account_id, request.is_download
        self._head.clear()  # it may hold a proxy's

    def take_body(self, piece: bytes) -> None:
        size = len(self._body) + len(piece)
        if self._download is not None:
            self._write(self._download, piece)
            return
        if size > FREE_BYTES or size > REPLY_BYTES:
            is_past = size > REPLY_BYTES or (not self._memory and self._declared() > REPLY_BYTES)
            if is_past and not self._is_file():
                raise too_large(REPLY_BYTES)
            # A download keeps its portion too, which bounds how many fill the disk at once.
            self._memory = self._memory or ReplyMemory(self._account_id)
            self._memory.grow_to(REPLY_BYTES if is_past else size)
            if is_past:
                self._download = download = Spool()
                while self._body:
                    self._write(download, self._body[:_BURST_BYTES])
                    del self._body[:_BURST_BYTES]
                self._write(download, piece)
                return
        self._body += piece
        if size % _BURST_BYTES < len(piece):  # a fast sender never makes us wait
            poll_other_sockets()

    def _write(self, download: Spool, piece: bytes | bytearray) -> None:
        try:
            download.write(piece)
        except TooLarge as error:
            raise CallRefused(str(error), maybe_received=True) from None
        except OSError as error:
            message = f"The reply could not be written to disk ({error.strerror})."
            raise CallFailed(message, maybe_received=True) from None
        if download.tell() % _BURST_BYTES < len(piece):
            poll_other_sockets()

    def _whole_head(self) -> _Head:
        """libcurl gives no body before the head has ended."""
        if self._parsed_head is None:
            self._parsed_head = _read_head(self._head.decode(errors="replace"))
        return self._parsed_head

    def _declared(self) -> int:
        length = self._whole_head()[1].get("content-length", "")
        return int(length) if length.isdecimal() and len(length) < 20 else 0

    def _is_file(self) -> bool:
        status, headers, _, _ = self._whole_head()
        return bool(self._is_download and 200 <= status < 300 and self._is_download(headers))

    def is_head_too_large(self) -> bool:
        return len(self._head) > HEADER_BYTES

    def reply(self, url: str, origin: Origin) -> Reply:
        if self.is_head_too_large():
            raise headers_too_large()
        try:
            size = len(self._download or self._body)
            status, headers, cookies, unheeded = self._whole_head()
            if unheeded and set(unheeded) != {str(size)}:
                raise ValueError("sent a reply that is not valid HTTP")
            if size and (coding := headers.get("content-encoding")):
                packed, self._download = self._download or self._body.take_bytes(), None
                for count, piece in enumerate(decompress(packed, coding)):
                    self.take_body(piece)
                    if count % 8 == 7:  # other calls and the deadline must run
                        gevent.sleep(0)
        except ValueError as fault:
            message = f"{origin.authority} {fault}. It may have received the request."
            raise CallFailed(message, maybe_received=True) from None
        return Reply(status, headers, self._body.take_bytes(), url, cookies, self._download)

    def release(self) -> None:
        self._head.clear()
        self._body.clear()
        self._download = self._is_download = self._parsed_head = None
        if self._memory:
            self._memory.release()
            self._memory = None


def _read_head(text: str) -> _Head:
    """Of the final reply, after any 1xx and without trailers. libcurl has checked each line."""
    for block in text.replace("\r", "").split("\n\n")[:-1]:
        first, *lines = block.split("\n")
        if (status := int(first.split(None, 2)[1][:3])) >= 200:
            break
    else:
        raise ValueError("closed the connection partway through its reply")
    headers: dict[str, str] = {}
    cookies, unheeded = [], []
    for line in lines:
        written, _, value = line.partition(":")
        name, value = written.rstrip().lower(), value.strip()
        if name in _FRAMING and written[-1].isspace():
            unheeded.append(value)
        if name == "set-cookie":
            cookies.append(value)
        is_repeat = name in headers and name != "content-length"
        headers[name] = f"{headers[name]}, {value}" if is_repeat else value
    return status, headers, cookies, unheeded
