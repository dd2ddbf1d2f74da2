"""What a rule is learnt from: an example page, and the values that a person wants from it."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

from warcmill.errors import UsageError
from warcmill.items.extract.markup import read_open_graph
from warcmill.items.extract.page.layout import Layout
from warcmill.items.extract.page.tree import UNSEEN, Element
from warcmill.items.extract.values.prices import find_prices
from warcmill.items.rules.dom import Dom, Node, is_struck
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
    """A field's value as a person gives it."""

    field: str
    text: str  # Empty stands for all that `element` holds.
    type: str | None = None  # None leaves it to the field's name
    element: int | None = None  # the number, in the page's order, of one that was pointed at


class Wanted:
    """A checked Value, which recognises itself in a page's text however it is spelt there."""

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


class ExamplePage:
    """A page to learn from, as an lxml tree and a flat one. An element has the same number in both."""

    def __init__(self, html: str, url: str) -> None:
        self.dom = Dom(html, url)
        self.elements: list[Node] = list(self.dom.root.iter())
        self.numbers = {element: number for number, element in enumerate(self.elements)}
        self.layout = Layout(self.dom.flat, read_open_graph(self.dom.flat).text("title"))
        headings = self.dom.root.findall(".//h1")
        self.only_h1: Node | None = headings[0] if len(headings) == 1 else None

    @cached_property
    def shown(self) -> list[tuple[Node, int, int]]:
        """Each element that shows text, with the number of elements and of characters in it."""
        sizes = dict.fromkeys(self.elements, (1, 0))
        for element in reversed(self.elements):
            count, length = sizes[element]
            length = 0 if element.tag in UNSEEN else length + len((element.text or "").strip())
            sizes[element] = count, length
            if (parent := element.getparent()) is not None:
                sizes[parent] = sizes[parent][0] + count, sizes[parent][1] + length + len((element.tail or "").strip())
        return [(element, count, length) for element, (count, length) in sizes.items() if length]

    def element(self, number: int | None) -> Node | None:
        return self.elements[number] if number is not None and 0 <= number < len(self.elements) else None

    def node(self, twin: Element) -> Node:
        return self.elements[min(twin.index, len(self.elements) - 1)]

    def twin(self, node: Node) -> Element:
        flat = self.dom.flat.elements
        return flat[min(self.numbers[node], len(flat) - 1)]

    def prominence(self, element: Node, *, as_text: bool) -> float:
        twin = self.twin(element)
        if element.tag in ("meta", "script", "link", "title", "html", "body"):
            return 0
        unseen = as_text * (2 * self.layout.is_hidden(twin) + is_struck(element))
        return 2 * as_text - unseen - 3 * self.layout.is_aside(twin) - min(2, self.layout.distance(twin) / 150)
