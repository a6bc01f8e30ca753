"""Keeping text from being run as a spreadsheet formula."""

import re

from zapcore.formats.numbers import read_amount

_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
_PHONE = re.compile(r"\+(?:[ ()./\xa0-]{0,3}[0-9]){7,15}(?:,? ?(?:x|ext\.?) ?[0-9]{1,6})?")
# With no bracket, bar, quote or operator, there is nothing to call.
_WORDS = re.compile(r"[-+@]++(?![0-9.])[\w .,'?-]*+")
_CELL_NAME = re.compile(r"\b[A-Za-z]{1,3}[0-9]+\b")


def defuse_cell(text: str) -> str:
    """For text typed into a sheet, which hides the `'`, and would drop a phone number's plus."""
    if not (text.startswith("'") or text.lstrip().startswith(_FORMULA_STARTS)):
        return text
    return text if text.startswith("-") and _is_amount(text) else f"'{text}"


def defuse_csv_cell(text: str) -> str:
    """In a file the `'` is part of the data, so only what can run is given one."""
    cell = text.strip()
    if not cell.startswith(_FORMULA_STARTS) or _PHONE.fullmatch(cell) or _is_amount(cell):
        return text
    return text if _WORDS.fullmatch(cell) and not _CELL_NAME.search(cell) else f"'{text}"


def _is_amount(text: str) -> bool:
    try:
        return any(read_amount(text, mark) for mark in ".,")
    except ValueError:
        return False
