"""What mapped text leaves in a cell."""

import pytest

from tests.apps.integrations.catalogue.google.sheets import step
from tests.support.stand_ins.spreadsheet import Spreadsheet


@pytest.mark.parametrize("input", ["values", "typed"])
@pytest.mark.parametrize(
    ("template", "trigger", "cell"),
    [
        ("{{trigger.a}}, {{trigger.b}}", {"a": " "}, "old"),
        ("+{{trigger.a}} ({{trigger.b}})", {"b": None}, "old"),
        ("{{trigger.a}}, {{trigger.b}}", {"a": "Ada"}, "Ada, "),
        ("Synced. {{trigger.a}}", {}, "Synced. "),
        ("{{trigger.a}}", {"a": "'t Hooft"}, "'t Hooft"),
        ("{{trigger.a}} jr", {"a": "'t Hooft"}, "'t Hooft jr"),
    ],
)
def test_an_update_writes_the_text_unless_it_is_only_separators(input, template, trigger, cell):
    sheet = Spreadsheet(["Name", "Email"], ["old", "ada@example.com"])
    step(sheet, "update_row", trigger, row_number=2, **{input: {"Name": template}})
    assert sheet.rows[1][0] == cell


def test_an_apostrophe_that_the_author_types_keeps_a_code_as_text():
    sheet = Spreadsheet(["Zip", "Email"], ["old", "ada@example.com"])
    step(sheet, "update_row", {"zip": "007"}, row_number=2, typed={"Zip": "'{{trigger.zip}}"})
    assert sheet.rows[1][0] == "007"
