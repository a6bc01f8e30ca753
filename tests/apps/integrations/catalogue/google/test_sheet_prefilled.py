"""Rows that were made ready before anyone typed in them."""

import pytest

from tests.apps.integrations.catalogue.google.sheets import Watcher
from tests.support.stand_ins.spreadsheet import Spreadsheet

HEADER, ADA = ["Ref", "Name", "Email", "Status"], ["r1", "Ada", "ada@example.com", "Won"]
READY = {
    "defaults": [["", "", "", "Open"]] * 2,
    "numbered defaults": [["2", "", "", "Open"], ["3", "", "", "Open"]],
    "dates": [["2/3/2027", "", "", ""], ["3/3/2027", "", "", ""]],
    "dated defaults": [["2027-03-02", "", "", "Open"], ["2027-03-03", "", "", "Open"]],
    "boxes in German": [["", "", "", "FALSCH"]] * 2,
}


@pytest.mark.parametrize("ready", READY.values(), ids=READY)
def test_a_row_fires_once_when_it_is_filled_in(ready):
    sheet = Spreadsheet(HEADER, ADA, *ready)
    watcher = Watcher(sheet)
    assert watcher.fired() == []
    for row, name in zip(sheet.rows[2:], ["Bo", "Cy"], strict=True):
        row[1] = name
        assert watcher.fired() == [name]
        row[2] = f"{name}@example.com"
        assert watcher.fired() == []


@pytest.mark.parametrize(
    "sparse",
    [[["r2", "", "", ""]] * 2, [["", "Bo", "", ""], ["", "Cy", "", ""]], [["2/3/2027", "Bo"]]],
)
def test_a_sparse_record_is_not_new_when_more_is_added(sparse):
    sheet = Spreadsheet(HEADER, ADA, *([*row, "", ""][:4] for row in sparse))
    watcher = Watcher(sheet)
    sheet.rows[2][3] = "Won"
    assert watcher.fired() == []


@pytest.mark.parametrize(("unticked", "ticked"), [("FALSCH", "WAHR"), ("FAUX", "VRAI")])
def test_a_box_in_another_language_is_ready_when_ticked(unticked, ticked):
    sheet = Spreadsheet(HEADER, ADA)
    watcher = Watcher(sheet, ready_column="Status")
    sheet.rows.append(["r2", "Bo", "bo@example.com", unticked])
    assert watcher.fired() == []
    sheet.rows[2][3] = ticked
    assert watcher.fired() == ["Bo"]


def test_a_row_beside_a_longer_list_fires_when_it_is_filled_in():
    sheet = Spreadsheet(
        ["Name", "Plan", "", "Plans"], ["Ada", "Pro", "", "Pro"], ["", "", "", "Free"]
    )
    watcher = Watcher(sheet)
    sheet.rows[2][:2] = ["Bo", "Pro"]
    assert [watcher.fired(), watcher.fired()] == [["Bo"], []]
