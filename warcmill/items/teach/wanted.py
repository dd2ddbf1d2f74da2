"""A value as a person types it, and where a text holds it."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from warcmill.errors import UsageError
from warcmill.items.extract.values.prices import find_prices
from warcmill.items.rules.field_types import TYPES, Raw, read
from warcmill.items.rules.model import fault_in_name, field_type_for

MAX_VALUE = 5_000
NUMERIC = "price", "number"

_ALIKE = "'’‘`´", '"“”„«»', "-‐‑–—−"
_ANY_OF = {mark: f"[{re.escape(marks)}]" for marks in _ALIKE for mark in marks}
_UNSEEN = r"[\s\u00ad\u200b-\u200f]*"
_PLAIN_NUMBER = re.compile(r"(?<![\w.,])\d+(?:\.\d+)?(?![\w.])")
_ALPHANUMERIC = "[0-9A-Za-zÀ-ÖØ-öø-žА-я]"  # Other scripts may put no space between words.


class Value(NamedTuple):
    field: str
    text: str  # Empty stands for all that `element` holds.
    type: str | None = None  # None leaves it to the field's name
    element: int | None = None  # the number, in the page's order, of one that was pointed at


class Wanted:
    def __init__(self, value: Value, base: str) -> None:
        self.value, self.field, self._base = value, value.field, base
        self.text = unicodedata.normalize("NFC", " ".join(value.text.split()))
        if fault := fault_in_name(value.field):
            raise UsageError(f"{fault[0].upper()}{fault[1:]}.")
        if value.type and value.type not in TYPES:
            raise UsageError(f"{self.field}: there is no type {value.type[:40]!r}. Use one of {', '.join(TYPES)}.")
        if not 0 < len(self.text) <= MAX_VALUE:
            raise UsageError(f"Give {self.field} a value as the page shows it, of at most {MAX_VALUE:,} characters.")
        self.type = value.type or field_type_for(value.field)
        self._readings = self._read_as(self.type)
        if not self._readings and not value.type:  # availability="Ships in a week"
            self.type, self._readings = "text", [self.text]
        if not self._readings:
            raise UsageError(
                f"{self.field}={self.text} cannot be read as {self.type}. To keep it as it is, use {self.field}:text=."
            )
        letters = (_ANY_OF.get(letter) or re.escape(letter) for letter in self.text.replace(" ", ""))
        start = f"(?<!{_ALPHANUMERIC})" if re.match(_ALPHANUMERIC, self.text) else ""
        end = f"(?!{_ALPHANUMERIC})" if re.match(_ALPHANUMERIC, self.text[-1]) else ""
        self._spelling = re.compile(start + _UNSEEN.join(letters) + end, re.IGNORECASE)

    def is_given_by(self, value: Any) -> bool:
        if self.type in NUMERIC:
            return value is not None and Decimal(value) in map(Decimal, self._readings)
        if self.type == "text":
            return value is not None and bool(self._spelling.fullmatch(value.strip("\u200e\u200f ")))
        return value in self._readings

    def is_part_of(self, value: Any) -> bool:
        return self.type == "text" and bool(self._spelling.search(value))

    def is_all_of(self, raw: Raw) -> bool:
        return self.is_given_by(read(self.type, raw, self._base))

    def spans_in(self, raw: Raw) -> Iterator[tuple[int, int]]:
        if self.type not in NUMERIC:
            yield from (found.span() for found in self._spelling.finditer(raw.text))
        elif raw.is_markup:
            yield from (found.span() for found in _PLAIN_NUMBER.finditer(raw.text) if self.is_given_by(found[0]))
        else:
            yield from ((each.start, each.end) for each in find_prices(raw.text) if self.is_given_by(each.amount))

    def _read_as(self, field_type: str) -> list[Any]:
        """A person who types 1.299 may mean either of two numbers. The page decides."""
        if field_type == "url" and " " in self.text:
            return []
        readings = (read(field_type, Raw(self.text, is_markup), self._base) for is_markup in (False, True))
        return [reading for reading in readings if reading is not None]
