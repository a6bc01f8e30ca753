"""Which rows fire when a sheet's columns are not what they were."""

import pytest

from tests.apps.integrations.catalogue.google.sheets import Watcher
from tests.support.stand_ins.spreadsheet import Spreadsheet
from zapcore.outcomes import Interrupted

HEADER = ["Name", "Email", "Status"]
*OLD, NEW = ([name, f"{name}@example.com", "Open"] for name in "abcde")


@pytest.mark.parametrize("header", [["Who", "To", "Stage", "Note"], ["Email", "Name", "Status"]])
def test_columns_are_followed_by_their_values_whatever_they_are_called(header):
    watcher = Watcher(sheet := Spreadsheet(HEADER, *OLD))
    sheet.rows = [header, *OLD, NEW]
    assert watcher.fired("row_number") == [6]


def test_a_column_put_before_its_namesake_or_among_letters_is_only_a_new_column():
    sheet = Spreadsheet(HEADER, *OLD)
    updates, lettered = Watcher(sheet, "updated_row"), Watcher(sheet, header_row=0)
    sheet.rows = [["Email", *HEADER], *(["", *row] for row in [*OLD, NEW])]
    assert updates.fired("row_number") == lettered.fired("row_number") == [6]


def test_a_copy_of_a_column_does_not_take_its_place():
    watcher = Watcher(sheet := Spreadsheet(HEADER, *OLD), "updated_row", watch_column="Name")
    sheet.rows = [["Was", *HEADER], *([row[0], *row] for row in OLD)]
    sheet.rows[1][1] = "Ada"
    assert watcher.fired() == ["Ada"]


def test_notes_above_a_failed_import_are_not_taken_for_the_table():
    notes = [["Leads"], ["Do not edit"], []]
    watcher = Watcher(sheet := Spreadsheet(*notes, HEADER, *OLD))
    sheet.rows = [*notes, ["#REF!"]]
    assert watcher.poll() == []
    sheet.rows = [*notes, HEADER, *OLD, NEW]
    assert watcher.fired() == ["e"]


def test_a_table_that_is_loading_is_not_noted_as_empty():
    with pytest.raises(Interrupted, match="still loading"):
        Watcher(Spreadsheet(["Loading..."]))
