"""JSON numbers with a fraction: floats or, where a float would change the digits, Decimals."""

import math
from collections.abc import Callable
from decimal import Decimal

import msgspec

_SAFE_LENGTH = 16  # a point and 15 digits
_MOST_DIGITS = 4000


def read_float(text: str) -> float | Decimal:
    """Raises ValueError for a number that is too large."""
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    if len(text) <= _SAFE_LENGTH or repr(number) == text:
        return number
    if len(text) > _MOST_DIGITS or not number:
        return number
    exact = Decimal(text)
    # C writes the float 0.1 as 0.10000000000000001, and means no more by it.
    return number if exact in (Decimal(repr(number)), Decimal(f"{number:.17g}")) else exact


def json_decoder[Shape](shape: type[Shape]) -> Callable[[bytes | memoryview], Shape]:
    return msgspec.json.Decoder(shape, float_hook=read_float).decode


encode_json = msgspec.json.Encoder(decimal_format="number").encode
decode_json = msgspec.json.Decoder(float_hook=read_float).decode
