"""Finds slots, the places where a template puts a value, across pages or a listing's records, and names them."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from statistics import median
from typing import NamedTuple

from warcmill.items.extract.page.layout import kind_of, repeated
from warcmill.items.extract.page.tree import Element
from warcmill.items.extract.products.listing import LOOSE, listed_cards
from warcmill.items.extract.products.shown import shown_prices
from warcmill.items.extract.values.availability import read_availability
from warcmill.items.extract.values.dates import read_date
from warcmill.items.extract.values.hours import parse_hours
from warcmill.items.extract.values.prices import find_prices
from warcmill.items.extract.words import folded
from warcmill.items.teach.examples import ExamplePage
from warcmill.items.teach.selectors import classes_of

_NAVIGATION = re.compile(r"(?<![a-z])(?:nav|pag(?:er|inat|ing)|prev(?:ious)?\b|next\b)|nav(?![a-z])|sidebar")
_LINK_WEIGHT = 0.3  # A link's text mostly describes another page.


class Sample:
    """One of several pages of a template, with how much data each of its elements holds."""

    def __init__(self, url: str, html: str) -> None:
        self.url = url
        self.page = ExamplePage(html, url)
        self.tree, self.layout, self.node = self.page.dom.flat, self.page.layout, self.page.node
        self._is_furniture = self.layout.covered_by(filter(_is_navigation, self.tree.elements))
        self._data: list[float] = []

    def is_furniture(self, element: Element) -> bool:
        """Whether an element is a menu, an advert or hidden. These may vary by page, and are still no data."""
        return self._is_furniture[element.index] or self.layout.is_aside(element) or self.layout.is_hidden(element)

    def data_in(self, element: Element) -> float:
        """How many characters of data an element holds."""
        return self._data[element.end_piece] - self._data[element.first_piece]

    def weigh(self, template: set[str]) -> None:
        weights = [0.0 if piece.strip() in template else float(len(piece.strip())) for piece in self.tree.pieces]
        done = 0
        for element in self.tree.elements:
            factor = 0 if self.is_furniture(element) else _LINK_WEIGHT if element.tag == "a" else 1
            if factor < 1 and element.index >= done:
                span, done = slice(element.first_piece, element.end_piece), element.end
                weights[span] = [weight * factor for weight in weights[span]]
        self._data = [0, *accumulate(weights)]


def samples_of(pages: Sequence[tuple[str, str]]) -> list[Sample]:
    """Parses pages of one template. Text that is on most of them counts as the template's, not as data."""
    samples = [Sample(url, html) for url, html in pages]
    counts = Counter(text for sample in samples for text in {piece.strip() for piece in sample.tree.pieces})
    template = {text for text, count in counts.items() if count > max(1, len(samples) / 2)}
    for sample in samples:
        sample.weigh(template)
    return samples


def _is_navigation(element: Element) -> bool:
    is_masthead = element.tag == "header" and bool(element.parent and element.parent.tag == "body")
    return is_masthead or element.get("role") in ("navigation", "banner") or bool(_NAVIGATION.search(element.names))


_MOSTLY = 0.7
_MAX_VALUE = 1_500  # characters
_MAX_REPEATS = 8  # cells of a row
_MAX_PARTS = 4  # of a value such as <b>19</b><sup>99</sup>
_PLACE = 3  # ancestors
_LABEL = r"[^\W\d_][^\d:：\n]{1,30}"
_INLINE_LABEL = re.compile(rf"({_LABEL})[:：] ?(?=\S)(?!//)")
_SAYS_NOTHING = re.compile(
    r"(?:col|row|cell|span|text|txt|value|val|item|inner|outer|wrap\w*|container|content|block|box|info|data|field|js|is"
    r"|has|left|right|center|small|large|big|bold|muted|link|btn|product|card|post|entry|main|meta|[a-z]{1,2})"
)


class Scope(NamedTuple):
    """A page, or one record of a listing."""

    sample: Sample
    element: Element


class Filling(NamedTuple):
    """A slot's value on one page or in one record."""

    scope: Scope
    element: Element
    text: str
    prefix: str  # a label within the element, which is not part of the value


class Slot(NamedTuple):
    """A place where a template puts a value."""

    label: str
    fillings: list[Filling]


def slots_of(scopes: Sequence[Scope], *, are_records: bool) -> list[Slot]:
    """The slots that most scopes fill, and not all with the same text, in the page's order."""
    found: dict[tuple[str, str, int], list[Filling]] = defaultdict(list)
    counts: dict[tuple[str, str], set[int]] = defaultdict(set)
    for scope in scopes:
        seen = Counter[tuple[str, str]]()
        for label, filling in _fillings(scope):
            key = label, "" if label else _place(filling.element, scope.element)
            found[*key, seen[key]].append(filling)
            seen[key] += 1
        for key, count in seen.items():
            counts[key].add(count)

    def is_slot(label: str, place: str, number: int, fillings: list[Filling]) -> bool:
        # Where the number varies they are a list, and the third has nothing to do with another page's third.
        is_fixed = len(counts[label, place]) == 1 and max(counts[label, place]) <= (_MAX_REPEATS if are_records else 3)
        is_placed = not number if label else is_fixed or (are_records and not number and "." in place)
        varies = len({filling.text for filling in fillings}) > 1
        return is_placed and varies and len(fillings) >= _MOSTLY * len(scopes)

    return [Slot(key[0], fillings) for key, fillings in found.items() if is_slot(*key, fillings)]


def type_of(slot: Slot) -> str:
    """The field type that fits all of a slot's values."""
    texts = [filling.text for filling in slot.fillings]
    tests = {
        "date": lambda text: len(text) < 40 and read_date(text),
        "price": lambda text: len(text) < 30 and any(price.currency for price in find_prices(text)),
        "number": lambda text: re.fullmatch(r"-?(?:0|[1-9]\d{0,3})(?:[.,]\d{1,3}){0,2}", text),
        "availability": lambda text: len(text) < 40 and read_availability(text),
        "hours": lambda text: len(text) < 300 and len(parse_hours(text)) > 2,
    }
    return next((field_type for field_type, test in tests.items() if all(map(test, texts))), "text")


def name_of(slot: Slot, field_type: str) -> str:
    """A field name for a slot, from its label, column, class or type. Empty if none of them gives one."""
    sample, element = slot.fillings[0].scope.sample, slot.fillings[0].element
    if words := re.findall(r"[^\W\d_]+", folded(slot.label or _column_heading(sample, element))):
        return "_".join(words[:4])
    if field_type in ("price", "availability", "hours"):
        return "opening_hours" if field_type == "hours" else field_type
    if re.fullmatch(r"h\d", element.tag):
        return "title"
    for holder in element.lineage(2):
        for name in (holder.get("itemprop"), *classes_of(sample.node(holder))[:1], holder.get("id")):
            words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name[:60]).lower())
            telling = [word for word in words if not _SAYS_NOTHING.fullmatch(word)]
            if telling and holder is not slot.fillings[0].scope.element:
                return "_".join(telling[-2:])
        if holder.parent and holder.parent.size > element.size + 1:
            break
    return field_type if field_type == "date" else ""


def _fillings(scope: Scope) -> Iterator[tuple[str, Filling]]:
    """The elements that hold text of their own, each with its label if it has one."""
    sample, tree = scope.sample, scope.sample.tree
    index, label, label_end = scope.element.index + 1, "", 0
    while index < scope.element.end:
        element = tree.elements[index]
        if sample.is_furniture(element) or element.tag in ("head", "button"):
            index = element.end
        elif not _holds_a_value(sample, element) or not 0 < len(text := tree.text(element)) <= _MAX_VALUE:
            index += 1
        else:
            index = element.end
            if _is_label(scope, element, text) and element.parent:
                label, label_end = text.rstrip(" :："), element.parent.end
                continue
            own = None if label and element.index < label_end else _INLINE_LABEL.match(text)
            given = own[1].strip() if own else label if element.index < label_end else ""
            value = text[own.end() :].partition(" | ")[0] if own else text
            yield given, Filling(scope, element, value, given if own else "")
            label = ""


def _holds_a_value(sample: Sample, element: Element) -> bool:
    node = sample.node(element)
    has_text = any(text and text.strip(" \t\r\n\xa0|·,-–—") for text in (node.text, *(child.tail for child in node)))
    is_line = "\n" not in sample.tree.lines(element).strip() or all(child.tag == "br" for child in node)
    # In <p>By <a class="author">…</a></p>, the part with a name is the value.
    is_wrapper = (
        any(child.get("class") or child.tag == "time" for child in node) and len((node.text or "").strip()) < 16
    )
    is_wrapper &= element.size <= _MAX_PARTS and not _INLINE_LABEL.match(sample.tree.text(element))
    is_wrapper &= all(len((child.tail or "").strip()) < 16 for child in node)
    return is_line and has_text and not is_wrapper


def _is_label(scope: Scope, element: Element, text: str) -> bool:
    if (row := element.parent) is scope.element and element.tag in ("td", "th"):
        return False
    is_first_of_two = (
        element.tag == "td" and row and row.index + 1 == element.index and len(scope.sample.node(row)) == 2
    )
    is_set_apart = element.tag in ("th", "dt", "label") or re.search(r"label|\bkey", element.get("class"))
    is_marked = is_set_apart or text.endswith((":", "：")) or (is_first_of_two and element.end == element.index + 1)
    return bool(is_marked and re.fullmatch(rf"{_LABEL} ?[:：]?", text))


def _place(element: Element, scope: Element) -> str:
    lineage = [each for each in element.lineage(_PLACE) if each.index > scope.index]
    return "<".join(map(kind_of, lineage))


def _column_heading(sample: Sample, element: Element) -> str:
    cell = next((each for each in element.lineage(_PLACE) if each.tag == "td"), None)
    if not cell:
        return ""
    column = 1 + sum(1 for _ in sample.node(cell).itersiblings(preceding=True))
    return str(sample.node(cell).xpath(f"normalize-space((ancestor::table[1]//tr)[1]/*[{column}][self::th])"))


MAX_LEARNT = 40  # records of a page
_MIN_RECORDS = 3
_MAX_TRIED = 8
_MIN_SHARE = 0.25  # of the page's data
_MAX_RECORD = 700  # characters. Longer parts are the sections of a text.


def records_in(sample: Sample) -> list[Element]:
    """A listing's records: its priced products, or else the richest run of parts with two slots in common."""
    if (cards := listed_cards(sample.layout, shown_prices(sample.layout))) and cards[0].element.tag != LOOSE:
        return [card.element for card in cards]
    runs = sorted(_runs(sample), key=lambda run: -_run_score(sample, run))
    for run in runs[:_MAX_TRIED]:
        if len(slots_of([Scope(sample, each) for each in run[:MAX_LEARNT]], are_records=True)) >= 2:
            return run
    return []


def share_of(sample: Sample, run: Sequence[Element]) -> float:
    """The share of a page's data that a run of elements holds."""
    return sum(map(sample.data_in, run)) / max(sample.data_in(sample.tree.elements[0]), 1)


def _run_score(sample: Sample, run: Sequence[Element]) -> float:
    is_mixed = len(set(map(kind_of, run))) > 1
    return share_of(sample, run) * math.sqrt(min(len(run), 10)) * (0.6 if is_mixed else 1)


def _runs(sample: Sample) -> Iterator[list[Element]]:
    for found in repeated(sample.layout):
        run = [each for each in found if each.size > 2 and sample.data_in(each) and not _is_head(sample, each)]
        is_listed = len(run) >= _MIN_RECORDS and run[0].tag not in ("p", "pre", "dd", "section")
        if is_listed and share_of(sample, run) >= _MIN_SHARE and median(map(sample.data_in, run)) <= _MAX_RECORD:
            yield run


def _is_head(sample: Sample, row: Element) -> bool:
    return row.tag == "tr" and all(cell.tag == "th" for cell in sample.node(row))
