"""Says which rows of a tab may be its header. Where there are several, a person must choose."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from .cells import Cells, is_set, tidy

HEADER_SEARCH_ROWS = 100
NO_HEADER = 0

_NEARBY = 12  # lines
_DATA = re.compile(r"\S+@\S+|\w+://\S+|(?=.*\d)[\W\d]+([AP]M)?|TRUE|[\d-]+T[\d:.+Z-]+")
_YEAR = re.compile(r"(19|20)\d\d")
_LONGEST_DATA = 200


class _Line(NamedTuple):
    number: int
    cells: dict[int, str]  # those that are filled in, by position
    data: set[int]  # the positions of numbers, dates and addresses, which are not names


def possible_headers(grid: list[Cells]) -> list[int]:
    """Their numbers, from the top. A first row that reads as a record adds NO_HEADER."""
    lines = list(islice(_lines(grid), HEADER_SEARCH_ROWS))
    if not lines:
        return [NO_HEADER]
    start = next(at for at in range(len(lines)) if not _is_note(lines[at], lines[at + 1 :]))
    notes, table = lines[:start], lines[start:]
    first = table[0]
    rivals = [
        table[at].number
        for at in range(1, min(len(table), _NEARBY))
        if _is_rival(table[:at], table[at], table[at + 1 :])
    ]
    if notes and _may_be_a_list(notes, table):
        return [notes[0].number, first.number, *rivals]
    return [first.number, *rivals, *([NO_HEADER] if first.data else [])]


def _lines(grid: list[Cells]) -> Iterator[_Line]:
    for number, line in enumerate(grid, 1):
        if cells := {at: text for at, cell in enumerate(line) if is_set(text := tidy(cell))}:
            data = {at for at, text in cells.items() if _DATA.fullmatch(text[:_LONGEST_DATA])}
            years = {at for at in data if _YEAR.fullmatch(cells[at])}
            yield _Line(number, cells, data - years if len(years) > 1 else data)


def _is_note(line: _Line, below: list[_Line]) -> bool:
    """A title, or a label and its value, above something wider."""
    first, *others = line.cells.values()
    if not others:
        return any(len(each.cells) > 1 for each in below)
    is_labelled = first.endswith(":") and not others[0].endswith(":")
    for at, other in enumerate(below[:_NEARBY]):
        if not other.data and len(other.cells) > len(line.cells):
            wider = [len(each.cells) > len(line.cells) for each in below[at + 1 :]]
            heads_a_table = sum(wider) * 2 > len(wider) or len(below) == 1
            return is_labelled or (bool(line.data) and heads_a_table)
    return False


def _may_be_a_list(notes: list[_Line], table: list[_Line]) -> bool:
    """Whether the notes may be a table of one column, and the first wider row one of its rows."""
    first, *below = table
    is_joined = len(notes[-1].cells) == 1 and notes[-1].number + 1 == first.number
    if first.data or not below:
        is_unbroken = notes[0].number + len(notes) == first.number
        return is_joined and (bool(first.data) or (is_unbroken and len(notes) > 1))
    short = sum(len(each.cells) == 1 for each in below)
    return short > 1 and short * 2 > len(below)


def _is_rival(above: list[_Line], line: _Line, below: list[_Line]) -> bool:
    """Whether a later row of names has a claim too, so that those above may be no part of it."""
    first = above[0]
    unnamed = line.cells.keys() - {at for each in above for at in each.cells}
    is_narrow = len(line.cells) < len(first.cells) and not (unnamed and len(line.cells) > 1)
    if line.data or is_narrow or line.cells == first.cells:
        return False
    is_next, is_apart = len(above) == 1, line.number > above[-1].number + 1
    if is_next and is_apart:
        return True
    if unnamed and len(line.cells) > len(first.cells):
        using = sum(not unnamed.isdisjoint(each.cells) for each in below)
        if is_next or is_apart or using * 2 > len(below):
            return True
    # Text on top of a column of data. Far down the tab, one cell of data may be chance.
    fewest = 1 if len(above) <= 2 or is_apart else 3
    for at in line.cells.keys() - {at for each in above[1:] for at in each.data}:
        column = [at in each.data for each in below if at in each.cells]
        if len(column) >= fewest and all(column):
            return True
    return False
