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
    # C and PHP write the float 19.99 as 19.989999999999998, and mean no more by it.
    is_artefact = text == f"{number:.17g}" and number == float(f"{number:.11g}")
    return number if is_artefact or Decimal(text) == Decimal(repr(number)) else Decimal(text)


def json_decoder[Shape](shape: type[Shape]) -> Callable[[bytes | memoryview], Shape]:
    return msgspec.json.Decoder(shape, float_hook=read_float).decode


encode_json = msgspec.json.Encoder(decimal_format="number").encode
decode_json = msgspec.json.Decoder(float_hook=read_float).decode
