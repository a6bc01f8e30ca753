import re
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from zapcore.formats.numbers import parse_number
from zapcore.formats.values import as_text
from zapcore.formatter import FUNCTIONS

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=200)


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("1.200", "1.2"),
        ("$1,200", "1200"),
        ("0,125", "0.125"),
        ("1.200.000", "1200000"),
        ("Rs. 1,20,000.50", "120000.5"),
        ("Rs.500", "500"),
        ("$.50", "0.5"),
        ("R$ 1.200,50", "1200.5"),
        ("CHF 1\u2019200.\u2013", "1200"),
        ("12,- €", "12"),
        ("$5.00 USD", "5"),
        ("1.200,50-", "-1200.5"),
        ("$ (1,200.50)", "-1200.5"),
        ("\u2212 5 kr", "-5"),
        ("USD -5", "-5"),
        ("\uffe5\uff11\uff0c\uff12\uff10\uff10", "1200"),
        ("\u0661\u0662", "12"),
        ("5e-6", "0.000005"),
    ],
)
def test_numbers(text, number):
    assert parse_number(text) == Decimal(number)


@pytest.mark.parametrize(
    "text",
    [
        *("10²", "1½", "1/2", "10-20", "1,234 567", "12 34", "1.2.3", "()12", "-(12)", "--1"),
        *("SKU 123", "INV-001", "PEN-12", "100 PCS", "12 MAR", "$5 EUR", "5k", "12%", "NaN", "$"),
        *("1,200", "$1.200", "€1,200", "1.200 kr", "1.200-", "U5", "5N"),
    ],
)
def test_a_number_is_never_guessed(text):
    with pytest.raises(ValueError, match=r"not a number|ambiguous"):
        parse_number(text)


@SEEDED
@given(
    st.decimals(-(10**20), 10**20, places=2),
    st.sampled_from([",.", ".,", " ,", "'.", "\u202f,"]),
    st.sampled_from(["{}{}", "{}${}", "EUR {}{}", "{}{} €", "{1}{0}"]),
)
def test_written_numbers_round_trip(number, marks, form):
    digits = f"{abs(number):,f}".translate(str.maketrans(",.", marks))
    text = form.format("-" if number < 0 else "", digits)
    assert parse_number(text) == number
    assert FUNCTIONS["extract_number"].body(f"Total: {text} for 2 items.") == number


@SEEDED
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_float_is_written_without_an_exponent_and_round_trips(number):
    assert "e" not in as_text(number)
    assert float(parse_number(as_text(number))) == number


@settings(SEEDED, max_examples=500)
@given(st.lists(st.sampled_from([*"1205.,' -()$k%²", "200", "EUR"]), min_size=1, max_size=6))
def test_every_part_of_a_number_is_used(pieces):
    text = "".join(pieces)
    try:
        number = parse_number(text)
    except ValueError:
        return
    assert not set(text) & set("k%²")
    digits = "".join(map(str, number.as_tuple().digits))
    assert digits.lstrip("0") == re.sub("[^0-9]", "", text).lstrip("0")
    assert number.is_signed() == bool(re.search(r"\(|(?<![.,-])-", text))
