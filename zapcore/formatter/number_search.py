"""Finding numbers in prose, each with its sign, groups and exponent."""

import re
from collections.abc import Iterator
from decimal import Decimal

from zapcore.formats.currencies import CURRENCY
from zapcore.formats.numbers import AmbiguousNumber, read_amount, with_plain_digits
from zapcore.formats.values import show

_NUMBER = re.compile(
    r"(?:(?<![\w.,)])\.)?"
    r"(?:(?<![\d#])(?<!\d[-/:])[1-9]\d{0,2}(?:[ \xa0\u2009\u202f]\d{3}(?!\d))++|\d++)"
    r"(?:[.,]\d++|['\u2019]\d{3}(?!\d))*+(?:[eE][-+]?\d{1,3}\b)?"
)
_MONEY = rf"(?<![A-Za-z])(?:{CURRENCY})(?![A-Za-z])"
_BEFORE = re.compile(
    rf"(?P<open>\()?(?P<minus>(?<![\w%)-])-)?(?:(?P<unit>{_MONEY}) ?(?P<inner>-)?)?\Z"
)
_AFTER = re.compile(
    rf"(?P<minus>-(?![-\w]| ?\W?\d))?(?: ?(?P<unit>{_MONEY})(?! ?\d))?(?P<close>\))?"
)
_SCALE = re.compile(
    r"(?:[kKM]|bn)\b| ?(?i:thousand|[mb]illion|trillion|lakh|crore|mio|mrd)s?\b"
    r"| ?[\xbc-\xbe\u2150-\u215e万億亿]|[\xb2\xb3\xb9\u2070-\u207b]|[\^\u066b\u066c]-?\d"
)
_MONEY_SCALE = re.compile(r" ?(?i:[kmb]|mm|mn|bn)\b")
_GOES_ON = re.compile(r"[-/:_x]\d| \d+/\d")
_SURELY_GROUPED = re.compile(r",| 0|^\d\d? \d+ ")
_CONTEXT = 12


def find_numbers(text: str, decimal: str | None, *, whole: bool) -> Iterator[Decimal]:
    """A date, range or version is several numbers; if `whole`, it is refused."""
    function = "extract_number" if whole else "extract_numbers"
    try:
        if amount := read_amount(text, decimal):
            yield amount.number
            return
        for match in _NUMBER.finditer(text):
            yield from _numbers_at(match, decimal, whole)
    except AmbiguousNumber as error:
        raise AmbiguousNumber(error.text, function) from None


def _numbers_at(match: re.Match[str], decimal: str | None, whole: bool) -> list[Decimal]:
    text, (start, end) = match.string, match.span()
    digits = with_plain_digits(match[0])
    earlier = with_plain_digits(text[max(0, start - _CONTEXT) : start])
    later = with_plain_digits(text[end : end + _CONTEXT])
    before, after = _parts(_BEFORE.search(earlier)), _parts(_AFTER.match(later))
    is_money = bool(before["unit"] or after["unit"])
    has_cents = re.search(r"[.,]\d\d$", digits) is not None
    is_grouped = _SURELY_GROUPED.search(digits) and (has_cents or not re.match(r" \d", later))
    if scale := _SCALE.match(later) or (is_money and _MONEY_SCALE.match(later)):
        raise ValueError(f"{show(digits + scale[0])} is not a number written out in digits.")
    if before["open"] and after["close"] and (is_money or has_cents):
        raise ValueError(
            f"{show(f'({digits})')} is ambiguous: its brackets could mean that it is negative. "
            'Use replace("(", "-") if they do, and replace("(") if not.'
        )
    if " " in match[0] and not (decimal or is_money or is_grouped):
        raise ValueError(
            f"{show(digits)} is ambiguous: it could be one number or several. Name the decimal "
            'mark to read it as one, as in extract_number("."), or else use split.'
        )
    written = f"{before['unit']}{digits}" if before["unit"] else f"{digits} {after['unit']}"
    amount = read_amount(digits if "e" in digits.lower() else written.strip(), decimal)
    if whole and (amount is None or _GOES_ON.match(later)):
        raise ValueError(
            f"{show((digits + later).split()[0])} is not one number. "
            "For its first part, use extract_numbers | first."
        )
    if amount is not None:
        is_hyphen = re.search("[A-Z]-$", earlier) and not has_cents  # as in PEN-12
        is_negative = (
            before["minus"] or (before["inner"] and not is_hyphen) or (after["minus"] and has_cents)
        )
        return [amount.number.copy_negate() if is_negative else amount.number]
    parts = re.split("[.,]", digits)
    if ("." in digits and "," in digits) or not all(map(str.isdigit, parts)):
        raise ValueError(f"{show(digits)} is not a number. If it is a list, use split.")
    if decimal and len(parts) == 2:
        raise ValueError(f"{show(digits)} is not a number with the decimal mark {show(decimal)}.")
    return [Decimal(part) for part in parts]


def _parts(match: re.Match[str] | None) -> dict[str, str]:
    return match.groupdict("") if match else {}
