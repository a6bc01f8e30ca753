"""Which row is the header, and when a person is asked."""

import re

import pytest

from tests.apps.integrations.catalogue.google.sheets import Watcher, step
from tests.support.stand_ins.spreadsheet import Spreadsheet
from zapcore.outcomes import Interrupted


def tab(text):
    return Spreadsheet(*(line.split("|") for line in text.split("/ ")))


TABLE = "Name|Email|Plan/ Ada|ada@example.com|Pro/ Bo|bo@example.com|Free"
PLAIN = {
    TABLE: 1,
    "Name|Email|Plan": 1,
    "Name|Email|Plan/ / Ada|ada@example.com|Pro": 1,
    "Name|City/ Ada|London/ Bo|Oslo/ / Cy|Rome": 1,
    "Name|City/ Ada|London/ Bo|Oslo|call him/ Cy|Rome": 1,
    "Name|City/ Ada/ Name|City/ Bo|Oslo": 1,
    "Name|Seats/ Ada|3/ Bo|n.a./ Cy|4/ Di|5/ Ed|6": 1,
    "Name||Plan/ Ada|ada@example.com|Pro": 1,
    "|Q1|Q2/ North|5|7": 1,
    "Timestamp|Your email, such as a@example.com|Seen https://example.com?/ 1-2-2027|x|Yes": 1,
    "Email/ ada@example.com/ bo@example.com": 1,
    "Email/ / ada@example.com": 1,
    "Name/ Ada/ Bo": 1,
    "Name|Done/ Ada|FALSE/ |FALSE/ |FALSE": 1,
    f"Leads/ {TABLE}": 2,
    f"Leads/ Do not sort/ Ask Ann/ {TABLE}": 4,
    f"Leads/ 1-2-2027/ {TABLE}": 3,
    f"Leads/ / Owner:|Ann/ Updated|1-2-2027/ / {TABLE}": 6,
    "/ " * 120 + TABLE: 121,
}
IN_DOUBT = {
    f"Sales leads||Updated by Ann/ {TABLE}": [1, 2],
    f"Sales leads||Updated by Ann/ / {TABLE}": [1, 3],
    "Sales leads||Updated by Ann/ Name|Email|Plan": [1, 2],
    "Sales leads||Updated by Ann/ Name|City|Plan/ Ada|London|Pro": [1, 2],
    f"Sales leads|||Updated by Ann|Draft/ {TABLE}": [1, 2],
    f"Sales leads|||Updated by Ann|Draft|Q1/ {TABLE}": [1, 2],
    f"Acme|Sales leads|Confidential/ {TABLE}": [1, 2],
    f"Acme|Sales leads|Confidential/ Owner|Ann|Sales/ {TABLE}": [1, 3],
    "Acme|Sales leads/ / Name|City/ Ada|London": [1, 3],
    f"Report|Sales/ Owner|Ann/ {TABLE}": [1, 3],
    f"Leads/ Contact||Order/ {TABLE}": [2, 3],
    f"Open|Won/ 4|7/ / {TABLE}": [1, 4],
    "Subscribers/ Email/ ada@example.com": [1, 2],
    "Subscribers/ / Name/ Ada": [1, 3],
    "Email/ ada@example.com|call her": [1, 2],
    "Name/ Ada/ Bo|call him": [1, 3],
    "Name/ Ada|call her/ Bo/ Cy": [1, 2],
    "Ada|ada@example.com/ Bo|bo@example.com": [1, 0],
    "1001|5/ 1002|7": [1, 0],
    "ada@example.com/ bo@example.com": [1, 0],
    "Ada|ada@example.com/ Bo|bo@example.com/ Cy|none|call him": [1, 0],
}


@pytest.mark.parametrize(("text", "header_row"), PLAIN.items(), ids=range(len(PLAIN)))
def test_a_plain_header_is_found(text, header_row):
    sheet = tab(text)
    watcher, names = Watcher(sheet), sheet.rows[header_row - 1]
    sheet.rows.append(["7"] * len(names))
    [row] = watcher.poll()
    assert all(row[name] == "7" for name in names if name)


@pytest.mark.parametrize(("text", "choices"), IN_DOUBT.items(), ids=range(len(IN_DOUBT)))
def test_a_doubt_is_put_to_a_person_and_nothing_is_written(text, choices):
    sheet = tab(text)
    for attempt in (
        lambda **input: Watcher(sheet, **input),
        lambda **input: step(sheet, "find_row", column="A", value="Ada", **input),
        lambda **input: step(sheet, "create_row", values={"A": "Cy"}, **input),
    ):
        with pytest.raises(Interrupted, match="in doubt") as raised:
            attempt()
        assert re.findall(r"(?:header_row to|, or) (\d+)", str(raised.value)) == list(
            map(str, choices)
        )
        assert sheet.rows == tab(text).rows
    assert Watcher(sheet, header_row=choices[-1]).fired() == []


def test_the_columns_that_a_zap_names_settle_a_doubt():
    sheet = tab(f"Sales leads||Updated by Ann/ {TABLE}")
    with pytest.raises(Interrupted, match=r"row 1 \(.Sales leads, Upd.*row 2 \(.Name, Email, Plan"):
        Watcher(sheet)
    watcher = Watcher(sheet, key_column="email")
    step(sheet, "create_row", values={"Name": "Cy", "Email": "cy@example.com"})
    assert watcher.fired() == ["Cy"]
    assert step(sheet, "find_row", column="Name", value="Cy")["row_number"] == 5


def test_a_title_that_was_typed_first_is_not_kept_as_the_header():
    watcher = Watcher(sheet := tab("Sales leads||Updated by Ann"))
    sheet.rows += tab(TABLE).rows
    with pytest.raises(Interrupted, match="in doubt"):
        watcher.poll()
    del sheet.rows[0]
    assert watcher.fired() == ["Ada", "Bo"]


def test_a_zap_that_is_on_keeps_its_header_when_a_title_is_put_above_it():
    watcher = Watcher(sheet := tab(TABLE))
    sheet.rows = tab(f"Sales leads||Updated by Ann/ {TABLE}/ Cy|cy@example.com|Pro").rows
    assert watcher.fired() == ["Cy"]
