"""What the text that a cell shows says of it."""

import re
from collections import Counter
from collections.abc import Sequence

from zapcore.formats.values import UNTICKED

Cells = list[str]

LOADING = "Loading..."  # what a formula that fetches shows, each time that it does
# What formulas show when they were filled down ahead of the data.
_UNSET = re.compile(rf"|#(N/A|[A-Z/0]+[!?])|{re.escape(LOADING)}")
_ZERO = re.compile(r"[^\w-]*[0-][\W0]*")  # such as $0.00, or an accountant's dash
_LINE_NUMBER = re.compile(r"[0-9]{1,4}\.?")
_DATE = re.compile(r"[0-9]{1,4}([-/.]) ?[0-9]{1,2}\1 ?[0-9]{1,4}\.?")
_TOTAL = re.compile(r"\b((sub)?totals?|sum|average)\b", re.IGNORECASE)
_AMOUNT = re.compile(r"[^\w/]*+(\d[^\w/]*+)*+")


def tidy(text: str) -> str:
    return " ".join(text.replace("\ufeff", "").replace("\u200b", "").split())


def is_set(cell: str) -> bool:
    return cell not in UNTICKED and not _UNSET.fullmatch(cell)


def is_numbered(cells: Cells) -> bool:
    return bool(_LINE_NUMBER.fullmatch(cells[0])) and not _ZERO.fullmatch(cells[0])


def is_bare(cells: Cells) -> bool:
    """Only zeros, and perhaps a number beside an empty cell: it may be waiting to be typed in."""
    rest = cells[1:] if "" in cells and is_numbered(cells) else cells
    return all(_ZERO.fullmatch(cell) for cell in rest if is_set(cell))


def prefilled(rows: Sequence[Cells]) -> set[int]:
    """The places of rows that hold only a date, or the same defaults as another such row."""
    defaults = {at: each for at, row in enumerate(rows) if (each := _defaults(row)) is not None}
    copies = Counter(defaults.values())
    return {at for at, each in defaults.items() if copies[each] > 1 or not any(each)}


def _defaults(cells: Cells) -> tuple[str, ...] | None:
    """What follows its date or line number, if the row's first own cell and most are empty."""
    if "" not in cells:
        return None
    is_dated = bool(_DATE.fullmatch(cells[0]))
    rest = cells[1:] if is_dated or is_numbered(cells) else cells
    if rest[0]:
        return None
    values = tuple(cell if is_set(cell) and not _ZERO.fullmatch(cell) else "" for cell in rest)
    count = sum(map(bool, values))
    return values if (count or is_dated) and count <= rest.count("") else None


def is_total(cells: Cells) -> bool:
    values = filter(is_set, cells)
    return bool(_TOTAL.search(next(values, ""))) and all(map(_AMOUNT.fullmatch, values))
