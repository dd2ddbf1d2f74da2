"""Reads amounts of money in any locale's spelling, for extraction, rules and changes alike."""

import re
import unicodedata
from decimal import Decimal
from typing import NamedTuple

# A sign that many currencies share is reported as it is written, unless markup names the currency.
_SHARED_SIGNS = "$ ¥ kr Rs 元 ₨"
_SIGNS = {
    "EUR": "€ euro euros евро",
    "GBP": "£",
    "USD": "US$ U$S",
    "CAD": "CA$ C$ CDN$",
    "AUD": "AU$ A$",
    "NZD": "NZ$",
    "HKD": "HK$",
    "SGD": "S$",
    "TWD": "NT$",
    "MXN": "MX$",
    "BRL": "R$",
    "PEN": "S/",
    "JPY": "円",
    "CNY": "RMB",
    "KRW": "₩ 원",
    "INR": "₹",
    "RUB": "₽ руб р.",
    "UAH": "₴ грн",
    "KZT": "₸ тг тенге",
    "BGN": "лв",
    "RSD": "дин",
    "PLN": "zł",
    "CZK": "Kč",
    "HUF": "Ft",
    "RON": "lei",
    "HRK": "kn",
    "CHF": "Fr. SFr",
    "TRY": "₺ TL",
    "ILS": '₪ ש"ח ש״ח NIS',
    "THB": "฿ บาท",
    "VND": "₫ đ VNĐ",
    "IDR": "Rp",
    "MYR": "RM",
    "PHP": "₱",
    "NGN": "₦",
    "KES": "KSh",
    "BDT": "৳",
    "GEL": "₾",
    "AZN": "₼",
    "AED": "د.إ",
    "SAR": "ر.س",
    "EGP": "ج.م",
    "IRR": "﷼",
    **dict.fromkeys(["SEK", "NOK", "DKK", "ISK", "ARS", "CLP", "COP", "ZAR", "BYN", "PKR", "MAD", "QAR"], ""),
    **dict.fromkeys(["KWD", "BHD", "OMR", "JOD", "TND"], ""),
}
_THREE_DECIMALS = frozenset({"KWD", "BHD", "OMR", "JOD", "TND"})
_CODES = {sign: code for code, signs in _SIGNS.items() for sign in [code, *signs.split()]}
_CODES |= {sign: sign for sign in _SHARED_SIGNS.split()}
_CODES |= {sign.capitalize(): code for sign, code in _CODES.items() if sign.islower()}

_LETTER = "[A-Za-zÀ-ÖØ-öø-žА-я]"
_NOT_IN_A_WORD = f"(?!(?<={_LETTER}){_LETTER})"
_SIGN = f"{_NOT_IN_A_WORD}(?:{'|'.join(map(re.escape, sorted(_CODES, key=len, reverse=True)))}){_NOT_IN_A_WORD}"
_ASCII_WORD = re.compile("[A-Za-z]+")
_SIGN_WORDS = frozenset(_ASCII_WORD.findall(" ".join(_CODES)))
_SIGN_BEFORE = re.compile(rf"({_SIGN})\.? ?$")
_SIGN_AFTER = re.compile(rf"(?:[.,:][-–—]{{1,2}})? ?({_SIGN})(?:(\d\d)(?![\d.,]))?")
_CODE_AFTER = re.compile(r" ?([A-Z]{3})\b")
# Thousands come in threes, or in twos before the last three in India.
_NUMBER = re.compile(
    r"(?<!\d)(\d{1,3}(?:,\d\d){1,4},\d{3}|[1-9]\d{0,2}([ .,'’])\d{3}(?:\2\d{3}){0,3}(?!\d)|\d{1,12})"
    r"(?:[.,](\d{1,6}))?(?!\d)"
)
_PLAIN = re.compile(r"\d{1,12}(?:\.\d{1,20})?")
_WITH_CENTS = re.compile(r"(?<![\d.,])\d[\d,]*\.\d\d(?![\d.%])|(?<![\d.,])\d[\d.]*,\d\d(?![\d,%])")
_MAX_PRICED_LINE = 200
_WHOLE_PART = re.compile(r"(?<![\d.,])(?:\d+|\d{1,3}(?:[.,]\d{3})+)([.,]?)(\s*)$")
_CENTS_PART = re.compile(r"\s*([.,]?)\d\d(?!\d|[.,]\d| ?%)( ?[^\W\d]{4})?")
_ARABIC_MARKS = str.maketrans({"٫": ".", "٬": ",", "\u200e": None, "\u200f": None})


class Price(NamedTuple):
    """An amount of money, and its place in the text that it was read from."""

    amount: Decimal
    currency: str | None
    start: int = 0  # of the number in the text
    end: int = 0


def may_name_a_currency(text: str) -> bool:
    """A quick test that most texts with a number fail."""
    return not text.isascii() or "$" in text or not _SIGN_WORDS.isdisjoint(_ASCII_WORD.findall(text))


def find_prices(text: str) -> list[Price]:
    """Every number in a text, with the currency that stands beside it, if any."""
    text = unicodedata.normalize("NFKC", text).translate(_ARABIC_MARKS)
    prices, taken = [], 0
    for number in _NUMBER.finditer(text):
        if number.start() < taken:
            continue
        whole, separator, fraction = number.groups()
        before = _SIGN_BEFORE.search(text, max(taken, number.start() - 8), number.start())
        after = None if before else _SIGN_AFTER.match(text, number.end())
        if after and not fraction and _leads_an_amount(text, after):
            after = None
        currency = _CODES[sign[1]] if (sign := before or after) else None
        taken = number.end()
        if currency in _SHARED_SIGNS.split() and (code := _CODE_AFTER.match(text, taken)) and code[1] in _SIGNS:
            currency = code[1]  # $80 CAD
        if after and (fraction or not after[2]):
            taken = after.end(1)
        elif after:
            fraction, taken = after[2], after.end()  # 19€99
        if currency in _THREE_DECIMALS and separator == "." and not fraction:
            whole, fraction = whole[:-4], whole[-3:]
        digits = re.sub(r"\D", "", whole) + (f".{fraction}" if fraction else "")
        prices.append(Price(Decimal(digits), currency, number.start(), taken))
    return prices


def _leads_an_amount(text: str, sign: re.Match[str]) -> bool:
    """As in "Widget 1 $20", but not in "19€99" or "20 € 15,50 €"."""
    is_spaced = text.startswith(" ", sign.end(1))
    number = _NUMBER.match(text, sign.end(1) + is_spaced)
    if not number or _SIGN_AFTER.match(text, number.end()):
        return False
    is_cents = sign[2] and (sign[1] == "€" or sign.start() == sign.start(1))
    return bool(number[3]) or not (is_spaced or is_cents)


def read_price(text: str) -> Price | None:
    """Reads a price from markup, where a lone point is a decimal point: 1.299 is less than two."""
    return Price(Decimal(text), None) if _PLAIN.fullmatch(text) else first_price(text[:60])


def first_price(text: str) -> Price | None:
    """The first number that has a currency, or else the first number."""
    prices = find_prices(text)
    return next((price for price in prices if price.currency), prices[0] if prices else None)


def split_prices(line: str) -> tuple[str, list[Price]]:
    """A line without its prices, and the prices: the numbers that have a currency or cents."""
    if len(line) > _MAX_PRICED_LINE:
        return line, []
    line = unicodedata.normalize("NFKC", line)
    prices = [price for price in find_prices(line) if price.currency or _WITH_CENTS.match(line, price.start)]
    for price in reversed(prices):
        line = line[: price.start] + line[price.end :]
    return line, prices


def join_cents(text: str, piece: str) -> str | None:
    """Joins an amount to its cents in the next text node, as in 19<sup>99</sup>. None if `piece` is not its cents."""
    if not (cents := _CENTS_PART.match(piece)) or not (whole := _WHOLE_PART.search(text[-40:])):
        return None
    has_mark = whole[1] or cents[1]
    if not has_mark and cents[2] and (whole[2] or piece[0].isspace()):  # $19 <small>12 left</small>
        return None
    return text.rstrip() + ("" if has_mark else ".") + piece.lstrip()


def currency_code(text: str) -> str:
    """The ISO 4217 code for a currency's sign or name. A shared sign, such as $, stays as it is."""
    return _CODES.get(text, text.upper())


def decimal_string(amount: Decimal) -> str:
    """Formats an amount with its written decimals, less the noise of floats: 19.9000 becomes 19.90."""
    whole, _, fraction = f"{amount:f}".partition(".")
    if len(fraction) > 6:
        whole, _, fraction = f"{amount:.6f}".partition(".")
    return f"{whole}.{fraction.rstrip('0').ljust(2, '0')}" if fraction else whole
