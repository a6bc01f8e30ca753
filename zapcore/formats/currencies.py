"""The signs and codes that mark a number as money."""

import re
from collections.abc import Iterable

# ISO 4217, with a few that it has withdrawn or never had. Any three capitals would take in SKU 123.
_CODES = """
AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD BTC BTN BWP BYN
BZD CAD CDF CHF CLF CLP CNH CNY COP CRC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB ETH EUR FJD FKP GBP
GEL GHS GIP GMD GNF GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES KGS KHR KMF
KPW KRW KWD KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MYR MZN
NAD NGN NIO NOK NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RON RSD RUB RWF SAR SBD SCR SDG SEK SGD
SHP SLE SOS SRD SSP STN SVC SYP SZL THB TJS TMT TND TOP TRY TTD TWD TZS UAH UGX USD UYU UZS VES VND
VUV WST XAF XCD XCG XOF XPF YER ZAR ZMW ZWG
"""
_DOLLARS = " ".join(re.findall(r"\w\wD", _CODES)) + " ARS BRL CLP COP CUP DOP MXN UYU"
_SIGNS = {
    "$": _DOLLARS, "US$": "USD", "A$": "AUD", "AU$": "AUD", "C$": "CAD NIO", "CA$": "CAD",
    "HK$": "HKD", "MX$": "MXN", "NT$": "TWD", "NZ$": "NZD", "R$": "BRL", "S$": "SGD", "€": "EUR",
    "£": "GBP EGP FKP GIP SHP", "¥": "JPY CNY", "JP¥": "JPY", "CN¥": "CNY", "円": "JPY",
    "元": "CNY TWD", "₹": "INR", "Rs": "INR LKR NPR PKR", "Rs.": "INR LKR NPR PKR", "₩": "KRW",
    "₽": "RUB", "₺": "TRY", "₪": "ILS", "₫": "VND", "₴": "UAH", "₦": "NGN", "₱": "PHP", "฿": "THB",
    "₸": "KZT", "₾": "GEL", "₡": "CRC", "₲": "PYG", "₵": "GHS", "₭": "LAK", "₮": "MNT", "₼": "AZN",
    "৳": "BDT", "₿": "BTC", "kr": "DKK ISK NOK SEK", "kr.": "DKK ISK NOK SEK", "zł": "PLN",
    "Kč": "CZK", "Ft": "HUF", "RMB": "CNY", "RM": "MYR", "Rp": "IDR", "Fr.": "CHF", "TL": "TRY",
    "S/": "PEN", "S/.": "PEN", "lei": "MDL RON", "원": "KRW", "đ": "VND", "грн": "UAH",
    "грн.": "UAH", "лв.": "BGN", "руб": "BYN RUB", "руб.": "BYN RUB",  # noqa: RUF001
}  # fmt: skip
_MEANINGS = {code: frozenset([code]) for code in _CODES.split()} | {
    sign: frozenset(codes.split()) for sign, codes in _SIGNS.items()
}
CURRENCY = "|".join(map(re.escape, sorted(_MEANINGS, key=len, reverse=True)))


def could_be_one_unit(units: Iterable[str]) -> bool:
    """True of $ and USD, but not of $ and €, or of $ and %."""
    meanings = [_MEANINGS.get(unit) or frozenset([unit]) for unit in set(units) if unit]
    return not meanings or bool(frozenset.intersection(*meanings))
