"""What the text that a cell shows says of it."""

import re

Cells = list[str]

LOADING = "Loading..."  # what a formula that fetches shows, each time that it does
# What checkboxes and formulas show when they were filled down ahead of the data.
_UNSET = re.compile(rf"|FALSE|#(N/A|[A-Z/0]+[!?])|{re.escape(LOADING)}")
_ZERO = re.compile(r"[^\w-]*[0-][\W0]*")  # such as $0.00, or an accountant's dash
_LINE_NUMBER = re.compile(r"[0-9]{1,4}\.?")
_TOTAL = re.compile(r"\b((sub)?totals?|sum|average)\b", re.IGNORECASE)
_AMOUNT = re.compile(r"[^\w/]*+(\d[^\w/]*+)*+")


def tidy(text: str) -> str:
    return " ".join(text.replace("\ufeff", "").replace("\u200b", "").split())


def is_set(cell: str) -> bool:
    return not _UNSET.fullmatch(cell)


def is_numbered(cells: Cells) -> bool:
    return bool(_LINE_NUMBER.fullmatch(cells[0])) and not _ZERO.fullmatch(cells[0])


def is_bare(cells: Cells) -> bool:
    """Only zeros, and perhaps a number beside an empty cell: it may be waiting to be typed in."""
    rest = cells[1:] if "" in cells and is_numbered(cells) else cells
    return all(_ZERO.fullmatch(cell) for cell in rest if is_set(cell))


def is_total(cells: Cells) -> bool:
    values = filter(is_set, cells)
    return bool(_TOTAL.search(next(values, ""))) and all(map(_AMOUNT.fullmatch, values))
