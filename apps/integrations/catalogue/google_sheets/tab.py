"""The calls that read and write one tab of a spreadsheet."""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from sandbox.sdk import Context, FailError, Reply
from zapcore.formats.values import as_text, show

from .cells import Cells
from .header import HEADER_SEARCH_ROWS
from .table import OUR_FIELDS, Table, letter, read_table

READ = {"reads": 1, "project_reads": 1}
_WRITE = {"writes": 1, "project_writes": 1}
_ID = re.compile(r"([\w-]+)|(?:https://)?docs\.google\.com/\S*?/d/([\w-]{2,})\S*", re.ASCII)
_FIRST_CELL = re.compile(r"!([A-Z]+)([0-9]+)[^!]*$")


def spreadsheet_path(context: Context) -> str:
    written = as_text(context.input["spreadsheet"]).strip()
    if (found := _ID.fullmatch(written)) is None:
        raise FailError(f"{show(written)} is neither a spreadsheet's id nor its address.")
    return f"/spreadsheets/{found[1] or found[2]}"


def fetch(context: Context, cells: str = "") -> Reply:
    """The whole tab comes in one reply, so no sort can fall between two pages of it."""
    return context.request(url=_url(context, cells), query={"prettyPrint": False}, costs=READ)


def grid_of(reply: Reply) -> list[Cells]:
    if not isinstance(reply["body"], dict) or "range" not in reply["body"]:
        raise FailError("The reply does not hold a sheet's values.")
    grid: list[Cells] = reply["body"].get("values", [])
    return grid


def whole_table(context: Context) -> Table:
    return read_table(grid_of(fetch(context)), context.input.get("header_row"), _asked(context))


def top_of_table(context: Context) -> Table:
    header_row = context.input.get("header_row")
    reply = fetch(context, f"!1:{max(HEADER_SEARCH_ROWS, header_row or 0)}")
    return read_table(grid_of(reply), header_row, _asked(context))


def _asked(context: Context) -> set[str]:
    """The columns that a step names."""
    input = context.input
    rows: Iterable[Any] = (input.get("values"), input.get("typed"), *(input.get("rows") or ()))
    names = {name for row in rows if isinstance(row, dict) for name in row}
    return names.union(filter(None, [input.get("column")])).difference(OUR_FIELDS)


def append(context: Context, table: Table, rows: list[list[Any]], *, typed: bool) -> int:
    """Returns the number of the first row. Google writes from the table's own first column."""
    if not all(rows):
        raise FailError("There is no value to write.")
    top, left = table.corner()
    left = min([left, *(at for row in rows for at, cell in enumerate(row) if cell is not None)])
    # Given more columns, it might take a block of cells further right for the table.
    reply = context.request(
        method="POST",
        url=_url(context, f"!{letter(left)}{top}:{letter(left)}") + ":append",
        query={"valueInputOption": _input_option(typed), "insertDataOption": "INSERT_ROWS"},
        json={"values": [row[left:] for row in rows]},
        costs=_WRITE,
    )
    written = reply["body"]["updates"]["updatedRange"]
    first = _FIRST_CELL.search(written)
    if first is None or first[1] != letter(left):
        raise FailError(
            f"Google took other cells for the table, and wrote to {show(written)} instead of from "
            f"column {letter(left)}. Move those cells away from the table, and mend the row."
        )
    return int(first[2])


def overwrite(context: Context, number: int, row: list[Any], *, typed: bool) -> None:
    context.request(
        method="PUT",
        url=_url(context, f"!A{number}:{letter(len(row) - 1)}{number}"),
        query={"valueInputOption": _input_option(typed)},
        json={"values": [row]},
        costs=_WRITE,
    )


def _input_option(typed: bool) -> str:
    return "USER_ENTERED" if typed else "RAW"


def _url(context: Context, cells: str) -> str:
    name = as_text(context.input["sheet"]).replace("'", "''")
    return f"{spreadsheet_path(context)}/values/" + quote(f"'{name}'{cells}", safe="")
