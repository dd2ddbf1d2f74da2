"""How the text that a locator finds becomes a value."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from warcmill.items.extract.values.availability import read_availability
from warcmill.items.extract.values.dates import read_date
from warcmill.items.extract.values.hours import parse_hours
from warcmill.items.extract.values.prices import Price, decimal_string, find_prices, first_price, read_price
from warcmill.urls import resolve

_MAX_SHORT_TEXT = 300


class Raw(NamedTuple):
    """The text that a locator found, before it is read as a value."""

    text: str
    is_markup: bool = False  # written for machines, so that 1.299 is less than two


def read(field_type: str, raw: Raw, base: str) -> Any:
    """Reads text as a value of a type, or gives None. `base` is the URL that links are relative to."""
    if not (text := raw.text.strip()):
        return None
    return resolve(text, base) if field_type == "url" else _READERS[field_type](raw._replace(text=text))


def price_in(raw: Raw) -> Price | None:
    """The price in a locator's text, with its currency."""
    if raw.is_markup:
        price = read_price(raw.text.strip())
        return price if price and price.amount else None  # Markup must state a price, so it says 0 for none.
    return first_price(raw.text[:_MAX_SHORT_TEXT])


def _price(raw: Raw) -> str | None:
    price = price_in(raw)
    return decimal_string(price.amount) if price else None


def _number(raw: Raw) -> str | None:
    text = raw.text[:_MAX_SHORT_TEXT]
    if not (numbers := find_prices(text)):
        return None
    is_negative = re.search(r"(?<![\w-])[-−]$", text[: numbers[0].start])
    plain = read_price(text.lstrip("-")) if raw.is_markup and re.fullmatch(r"-?[\d.]+", text) else None
    return f"{'-' if is_negative else ''}{(plain or numbers[0]).amount:f}"


_READERS: dict[str, Callable[[Raw], Any]] = {
    "text": lambda raw: raw.text,
    "price": _price,
    "number": _number,
    "date": lambda raw: read_date(raw.text),
    "date-dmy": lambda raw: read_date(raw.text, day_first=True),
    "date-mdy": lambda raw: read_date(raw.text, day_first=False),
    "availability": lambda raw: read_availability(raw.text[:_MAX_SHORT_TEXT]),
    "hours": lambda raw: parse_hours(raw.text) or None,
}
TYPES = (*_READERS, "url")
