"""multipart/form-data: fields become text, and uploads become files."""

from dataclasses import dataclass, field
from pathlib import PureWindowsPath
from typing import Any

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from zapcore.errors import Invalid
from zapcore.formats.bodies.forms import check_field_count, gather
from zapcore.formats.bodies.media import MediaType, media_type, unreadable
from zapcore.formats.charsets import decode
from zapcore.formats.files import File
from zapcore.runtime.timeslice import politely

_PIECE_BYTES = 16 * 1024


@dataclass(slots=True)
class _Part:
    headers: dict[bytes, bytes] = field(default_factory=dict)
    content: bytearray = field(default_factory=bytearray)


def parse_multipart(content: bytes, media: MediaType) -> tuple[dict[str, Any], tuple[File, ...]]:
    if not media.boundary:
        raise unreadable("The multipart Content-Type has no boundary.")
    parts = _Splitter().split(content, media.boundary)
    pairs = [_field(part, media.charset) for part in politely(parts)]
    files = tuple(value for _, value in pairs if isinstance(value, File))
    fields = gather(
        (name, value.as_value() if isinstance(value, File) else value) for name, value in pairs
    )
    return fields, files


def _field(part: _Part, charset: str | None) -> tuple[str, str | File]:
    _, options = parse_options_header(part.headers.get(b"content-disposition"))
    if b"name" not in options:
        raise unreadable("A part of the multipart body has no name in its Content-Disposition.")
    name = options[b"name"].decode(errors="replace")
    filename = options.get(b"filename", b"").decode(errors="replace").replace("%22", '"')
    content_type = part.headers.get(b"content-type", b"").decode("latin-1")
    content = bytes(part.content)
    if not filename:
        try:
            return name, decode(content, media_type(content_type).charset or charset)
        except Invalid:
            filename = name  # bytes that are not text are kept exactly
    base_name = PureWindowsPath(filename).name  # parted at either kind of slash
    return name, File(base_name, content_type or "application/octet-stream", content)


class _Splitter:
    def __init__(self) -> None:
        self._parts: list[_Part] = []
        self._name = bytearray()
        self._value = bytearray()
        self._ended = False

    def split(self, content: bytes, boundary: bytes) -> list[_Part]:
        try:
            parser = MultipartParser(
                boundary,
                {
                    "on_part_begin": self._begin_part,
                    "on_header_field": lambda data, a, b: self._name.extend(data[a:b]),
                    "on_header_value": lambda data, a, b: self._value.extend(data[a:b]),
                    "on_header_end": self._end_header,
                    "on_part_data": lambda data, a, b: self._parts[-1].content.extend(data[a:b]),
                    "on_end": self._end,
                },
            )
            for start in politely(range(0, len(content), _PIECE_BYTES)):
                parser.write(content[start : start + _PIECE_BYTES])
        except FormParserError as error:
            raise unreadable(f"The multipart body is malformed: {error}.") from None
        if not self._ended:
            raise unreadable("The multipart body ends before its closing boundary.")
        return self._parts

    def _begin_part(self) -> None:
        self._parts.append(_Part())
        check_field_count(len(self._parts))

    def _end_header(self) -> None:
        self._parts[-1].headers[bytes(self._name).lower()] = bytes(self._value)
        self._name.clear()
        self._value.clear()

    def _end(self) -> None:
        self._ended = True
