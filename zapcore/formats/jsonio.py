"""Reading and writing JSON, and reading the YAML or JSON files that people write."""

import json
import re
from codecs import BOM_UTF8
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec

from zapcore.errors import Invalid, Problem, TooLarge
from zapcore.formats.floats import decode_json, encode_json, read_float
from zapcore.formats.jsonpieces import LONG_BYTES, brackets_of, decode_in_pieces
from zapcore.formats.yamlio import load_yaml
from zapcore.runtime import limits
from zapcore.runtime.timeslice import Timeslice

dumps = encode_json
_SQUARE = bytes.maketrans(b"{}", b"[]")
_LONE_SURROGATE = re.compile(
    rb"\\ud(?:[89ab][0-9a-f]{2}(?!\\ud[c-f])|(?<!\\ud[89ab]..\\ud)[c-f][0-9a-f]{2})", re.IGNORECASE
)


def loads(data: bytes) -> Any:
    """Parse JSON from outside. Raises Invalid or TooLarge."""
    data = data.removeprefix(BOM_UTF8)
    if len(data) <= LONG_BYTES:
        return _load(data, data, 0)
    return decode_in_pieces(data, partial(_load, data))


def _load(whole: bytes, piece: bytes, shift: int) -> Any:
    try:
        try:
            value = decode_json(piece)
        except msgspec.DecodeError, UnicodeDecodeError:
            value = _load_unusual(whole, piece, shift)
    except RecursionError:
        raise _too_deep() from None
    if piece.count(b"[") + piece.count(b"{") > limits.JSON_DEPTH:
        _check_depth(piece)
    return value


def load_documents(data: bytes, *, strict: bool = True) -> list[Any]:
    """Parse a YAML or JSON file, leaving out empty documents. Raises Invalid or TooLarge."""
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise _invalid(f"Line {line} is not UTF-8 text. Save the file as UTF-8.") from None
    mended = _without_half_emoji(text.encode()).decode()
    try:
        try:
            documents = [_parse(mended, object_pairs_hook=partial(_refuse_repeats, Timeslice()))]
        except ValueError:
            documents = load_yaml(text, strict=strict)
        for document in documents:
            _check_depth(dumps(document))
    except RecursionError:
        raise _too_deep() from None
    return [document for document in documents if document is not None]


def load_document(data: bytes, *, strict: bool = True) -> Any:
    """The file's one document, or None if it is empty."""
    documents = load_documents(data, strict=strict)
    if len(documents) > 1:
        raise _invalid(f"The file has {len(documents)} documents, but only one is expected.")
    return documents[0] if documents else None


def _check_depth(data: bytes) -> None:
    """Works on valid JSON's bytes, which is many times quicker than walking its values."""
    brackets = brackets_of(data)[0].translate(_SQUARE)
    for _ in range(limits.JSON_DEPTH):
        if not (brackets := brackets.replace(b"[]", b"")):  # each pass takes off one level
            return
    raise _too_deep()


def _load_unusual(whole: bytes, piece: bytes, shift: int) -> Any:
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        return decode_json(_without_half_emoji(piece))
    try:
        return _parse(piece.decode())  # slower, but it says where the fault is
    except UnicodeDecodeError as error:
        raise _invalid(f"The JSON is not UTF-8 text, at byte {shift + error.start}.") from None
    except json.JSONDecodeError as error:
        before = whole[: shift + len(error.doc[: error.pos].encode())]
        line = before.count(b"\n") + 1
        column = len(before.rpartition(b"\n")[2].decode(errors="replace")) + 1
        where = f"line {line}, column {column}"
        raise _invalid(f"The JSON is malformed at {where}: {error.msg}.") from None
    except ValueError:
        raise _invalid("The JSON has a number that is too large or not finite.") from None


def _parse(text: str, **hooks: Any) -> Any:
    return json.loads(text, parse_float=read_float, parse_constant=read_float, **hooks)


def _without_half_emoji(data: bytes) -> bytes:
    """A lone surrogate is no character, and could not be sent on as UTF-8."""
    # With escaped backslashes spelled another way, each one that is left begins an escape.
    return _LONE_SURROGATE.sub(rb"\\ufffd", data.replace(b"\\\\", b"\\u005c"))


def _refuse_repeats(timeslice: Timeslice, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    timeslice.make_way()
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise _invalid(f"The key '{key}' appears twice in one object.")
        members[key] = value
    return members


def _invalid(message: str) -> Invalid:
    return Invalid(Problem("", message))


def _too_deep() -> TooLarge:
    return TooLarge(f"The data is nested deeper than {limits.JSON_DEPTH.describe('levels')}.")
