"""JSON numbers with a fraction: floats or, where a float would change the digits, Decimals."""

import math
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import msgspec

_SAFE_LENGTH = 16  # a point and 15 digits
_MOST_DIGITS = 4000
_WORTH_A_SCAN = 1000  # bytes
_AS_ZEROS = bytes.maketrans(b"123456789.-+eE", b"0" * 14)


def read_float(text: str) -> float | Decimal:
    """Raises ValueError for a number that is too large."""
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    if len(text) <= _SAFE_LENGTH or repr(number) == text:
        return number
    if len(text) > _MOST_DIGITS or not number:
        return number
    # C and PHP write the float 19.99 as 19.989999999999998, and mean no more by it.
    is_artefact = text == f"{number:.17g}" and number == float(f"{number:.11g}")
    return number if is_artefact or Decimal(text) == Decimal(repr(number)) else Decimal(text)


def json_decoder[Shape](shape: type[Shape]) -> Callable[[bytes | memoryview], Shape]:
    exact = msgspec.json.Decoder(shape, float_hook=read_float).decode
    quick = msgspec.json.Decoder(shape).decode  # twice as fast, where there are many fractions

    def decode(data: bytes | memoryview) -> Shape:
        if len(data) < _WORTH_A_SCAN:
            return exact(data)
        has_long_number = b"0" * (_SAFE_LENGTH + 1) in bytes(data).translate(_AS_ZEROS)
        return exact(data) if has_long_number else quick(data)

    return decode


encode_json = msgspec.json.Encoder(decimal_format="number").encode
decode_json: Callable[[bytes | memoryview], Any] = json_decoder(Any)
