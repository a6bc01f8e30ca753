import pytest

from tests.zapcore.formatter.test_functions import apply
from zapcore.formatter.cells import defuse_cell
from zapcore.mappings import MISSING, MappingError, compile_template

DEALS = [{"properties": {"n": n}, "No.": index} for index, n in enumerate(["10", "9", "10.0"])]
LONDON = 'timezone="Europe/London"'


def short(value):
    return str(value)[:30]


@pytest.mark.parametrize(
    ("value", "pipeline", "expected"),
    [
        ("Total 1 200,50 €", "extract_number", 1200.5),
        ("Total 1 200 €", "extract_number", 1200),
        ("about 10 000 people", "extract_number", 10000),
        ("Total 1 200", 'extract_number(".")', 1200),
        ("Total $1,200 due", "extract_number", 1200),
        ("Total Rs.1,20,000", "extract_number", 120000),
        ("Saldo 1.200,50- EUR", "extract_number", -1200.5),
        ("change: $-3.50", "extract_number", -3.5),
        ("change: \u2013€ 3,50", "extract_number", -3.5),
        ("(12.50)", "extract_number", -12.5),
        ("Inbox (3)", "extract_number", 3),
        ("fee 5e-6 BTC", "extract_number", 0.000005),
        ("Widget - 15% off", "extract_number", 15),
        ("PEN-12", "extract_number", 12),
        ("5kg, 3m and No.7", "extract_numbers", [5, 3, 7]),
        ("$10-$20", "extract_numbers", [10, 20]),
        ("10.50-12.50", "extract_numbers", [10.5, 12.5]),
        ("Total:1 200,50 €", "extract_number", 1200.5),
        ("Total: 1 234 567", "extract_number", 1234567),
        ("EUR-12.50 due", "extract_number", -12.5),
        ("2027-03-04 1 200,50 3 400,00", "extract_numbers", [2027, 3, 4, 1200.5, 3400]),
        ("in 2027 100 came", "extract_numbers", [2027, 100]),
        ("none", "extract_number", MISSING),
        (["1.200", "1.234,56", "850"], "sum", 3284.56),
        (["1,200", "3.50", " "], "sum", 1203.5),
        (["1.200", "2.125"], "sum", 3.325),
        (["1.200", "850"], 'sum(",")', 2050),
        (["1.200", "1.100,50"], "max", 1200),
        (["1.200", "1.100,50"], "min", 1100.5),
        (["$5", "USD 7", 3], "average", 5),
        (["$900", "$1,200.00", "$50"], "sort", ["$50", "$900", "$1,200.00"]),
        (["n/a", "", "1.200", "9,50"], "sort", ["9,50", "1.200", "n/a", ""]),
        (["12%", "5%"], "sort", ["5%", "12%"]),
        (["Zoe", "Émile", "adam"], "sort", ["adam", "Émile", "Zoe"]),
        (["1.2.3", "1.1.3"], "sort", ["1.1.3", "1.2.3"]),
        (["10:00 AM", "1:00 PM", "9:00 AM"], "sort", ["9:00 AM", "10:00 AM", "1:00 PM"]),
        (["Apr 1, 2027", "Mar 4, 2027"], "sort | first", "Mar 4, 2027"),
        (["01/02/2027", "31/01/2027"], "sort | first", "31/01/2027"),
        (["01/02/2027", "02/01/2027"], 'sort(date_order="dmy") | first', "02/01/2027"),
        (["2027-03-04T09:00Z", "2027-03-04T10:00+02:00"], "sort | last", "2027-03-04T09:00Z"),
        (DEALS, 'sort("properties.n") | pluck("No.")', [1, 0, 2]),
        (DEALS, 'unique("properties.n") | pluck("$.properties[\'n\']")', ["10", "9"]),
        (DEALS, 'get("[1].properties.n")', "9"),
        (DEALS[:1], 'to_csv(columns=["properties.n"])', "properties.n\r\n10\r\n"),
        ([["b", 2], ["a", 10]], "sort(1) | pluck(0)", ["b", "a"]),
        ([1, 1.0, "1", True, "01", "3.1", "3.10"], "unique", [1, True, "01", "3.1", "3.10"]),
        (["$5", "€5", "$5.00"], "unique", ["$5", "€5"]),
        ([{"e": "", "n": 1}, {"e": "", "n": 2}], 'unique("e") | length', 2),
        (2.0, 'lookup({"2": "two"})', "two"),
        ("$2.00", 'lookup({"2": "two"})', "two"),
        ("002", 'lookup({"2": "two"})', MISSING),
        (-5, "pad(4)", "-005"),
        ("$5", 'currency("CAD")', "CAD 5.00"),
        (" ", "add(1)", MISSING),
        ("Y", "choose(1, 2)", 1),
        ("04032027", 'parse_date("dmy")', "2027-03-04T00:00:00Z"),
        (86400, 'parse_date(format="unix")', "1970-01-02T00:00:00Z"),
        ("999999999999", 'parse_date(format="unix_ms")', "2001-09-09T01:46:39.999000Z"),
        ("2027 12:30", 'parse_date(format="YYYY hh:mm")', "2027-01-01T12:30:00Z"),
        ("2027 7 GMT", f'parse_date(format="YYYY M z", {LONDON})', "2027-07-01T00:00:00Z"),
        ("1970-01-02T01:00+01:00", 'format_date("%s")', "86400"),
        ("2027-01-31", 'shift_date("P1M1DT1M")', "2027-03-01T00:01:00Z"),
    ],
    ids=short,
)
def test_result(value, pipeline, expected):
    assert repr(apply(value, pipeline)) == repr(expected)


@pytest.mark.parametrize(
    ("value", "pipeline", "words"),
    [
        ("Qty 2 150.00", "extract_number", "one number or several"),
        ("call +1 415 555 0100", "extract_number", "one number or several"),
        ("Total 1.200 €", "extract_number", "ambiguous"),
        ("Balance ($12.50) today", "extract_number", "negative"),
        ("raised $1.2M", "extract_number", "not a number written out"),
        ("raised $5m", "extract_numbers", "not a number written out"),
        ("2 million users", "extract_number", "not a number written out"),
        ("1½ cups", "extract_number", "not a number written out"),
        ("1 1/2 cups", "extract_number", "not one number"),
        ("10-20 people", "extract_number", "not one number"),
        ("v1.2.3", "extract_number", "not one number"),
        ("at 1.5,2.5", "extract_numbers", "use split"),
        ("at 1.5", 'extract_numbers(",")', "decimal mark"),
        (["1.200", "850"], "sum", r'ambiguous.*sum\(","\)'),
        (["1.200", "1,5", "2.5"], "max", "ambiguous"),
        (["$5", "€5"], "sum", r"currencies differ: \$, €"),
        (["5%", "6%"], "sum", "percentage"),
        (["5", "n/a"], "sum", "not a number"),
        (["$5", "£4"], "sort", "currencies differ"),
        (["1,200", "900"], "sort", r'sort\(decimal=","\)'),
        (["01/02/2027", "02/01/2027"], "sort", r'sort\(date_order="dmy"\)'),
        (DEALS, 'sort("propertys")', "Nothing in the list has.*'properties'"),
        (DEALS, 'unique("n")', "Nothing in the list has"),
        ([{"AMOUNT": 1}], 'pluck("amount") | sum', "Did you mean 'AMOUNT'"),
        ("$5", 'add("€5")', "currencies differ"),
        ("€5", "currency", "currencies differ"),
        (DEALS, "sort", "Name a member"),
        (DEALS, 'pluck("lines[*].sku")', "must lead to one value"),
        ([1, 2], "get(0.5)", "not a whole number"),
        ([{"a": 1}, None], "to_csv", "mixes objects"),
        ("2027-03-04", "shift_date(7)", "not a shift"),
        ("2027-03-04", 'shift_date("1M")', "not a shift"),
        ("2027-03-04", 'format_date("%Q")', "no strftime code"),
        ("0.5", 'parse_date(format="serial")', "too small"),
        ("2027111", 'parse_date(format="YYYYMMDD")', "does not fit"),
        ("2027-03-04", 'parse_date(format="YYYY-mm-DD")', "no month"),
        ("Fri 2027-03-04", 'parse_date(format="ddd YYYY-MM-DD")', "does not fit"),
        ("2027 03:00 PM", 'parse_date(format="YYYY HH:mm A")', "does not fit"),
        ("2027 3 28 1:30", f'parse_date(format="YYYY M D H:mm", {LONDON})', "clocks skip"),
    ],
    ids=short,
)
def test_refusal(value, pipeline, words):
    with pytest.raises(MappingError, match=words):
        apply(value, pipeline)


def test_a_small_number_is_written_out_in_text():
    assert compile_template("fee {{x}}").render({"x": 0.000005}) == "fee 0.000005"


@pytest.mark.parametrize(
    "cell",
    ["+14155550100", "+1 (415) 555-0100", "-$5.00", "-5 EUR", "+3%", "-", "@ann_b", "- buy milk"],
)
def test_csv_leaves_alone_what_cannot_run(cell):
    assert apply([[cell]], "to_csv") == f"{cell}\r\n"


@pytest.mark.parametrize(
    "cell",
    ["=1", " =A1", "+A1", "-2+3", "+1+1", "@SUM(A1)", "-cmd|x!A0", "\t+f(1)", "\uff1d1", "-$A$1"],
)
def test_csv_guards_what_can_run(cell):
    assert apply([[cell]], "to_csv") == f"'{cell}\r\n"


def test_a_sheet_is_given_phone_numbers_as_text_and_amounts_as_numbers():
    assert [defuse_cell("+14155550100"), defuse_cell("-$5.00")] == ["'+14155550100", "-$5.00"]
