"""Cards: the records of a listing that each hold a name and a price."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise
from typing import NamedTuple

from warcmill.items.extract.page.layout import Layout
from warcmill.items.extract.page.names import kind_of, names_of
from warcmill.items.extract.page.repeats import repeated
from warcmill.items.extract.page.tree import Element
from warcmill.items.extract.products.shown_price import ShownPrice
from warcmill.items.extract.values.prices import find_prices

LOOSE = ""  # the tag of a card that is a heading and what follows it, with no element around them

_MAX_PRICES = 4  # of one card
_MAX_NAME = 250
_MAX_LOOSE = 30  # elements
_MAX_VISITS = 30_000  # of elements, in search of names
_MOSTLY = 0.7
_NAME = re.compile(r"name|title|titel|titre|nom|heading")
# A product's own table of costs has such rows, and a card such buttons and badges.
_NO_NAME = re.compile(
    r"(?:\w+ ){0,2}(?:price|preis|prix|precio|prezzo|prijs|cost|tax|vat|mwst|tva|iva|(?:sub)?total|shipping|delivery"
    r"|postage|versand\w*|livraison|envío|rrp|msrp|uvp|save|discount)(?: \(.*| (?:in|ex)\w*\b.*)?"
    r"|was|now|from|ab|only|new|neu|sale|(?:quick )?view\b.{0,12}|details|more\b.{0,12}|(?:buy|add to|in den)\b.{0,20}"
    r"|(?:in|out of) stock|sold out",
    re.IGNORECASE,
)
_CODE = re.compile(r"[A-Z\d][A-Z\d_./-]*\d[A-Z]?")


class Card(NamedTuple):
    element: Element
    name: str
    price: ShownPrice | None
    shape: str  # the kind of element that has the name
    is_titled: bool  # by a heading, a link or a class, rather than by coming first


def longest_list(layout: Layout, shown: list[ShownPrice]) -> list[Card]:
    """In the page's order."""
    prices = sorted(shown, key=lambda each: each.element.index)
    starts = [each.element.index for each in prices]

    def within(element: Element) -> list[ShownPrice]:
        return prices[bisect_left(starts, element.index) : bisect_left(starts, element.end)]

    best: list[Card] = []
    most, visits = 1, 0
    runs = list(repeated(layout)) if len(prices) > 1 else []
    for run in chain(runs, _headed(runs)):
        priced = [each for each in run if 0 < len({one.price.amount for one in within(each)}) <= _MAX_PRICES]
        if len(priced) <= most or 2 * len(priced) < len(run):
            continue
        if (visits := visits + sum(element.size for element in run)) > _MAX_VISITS:
            break
        found = (_card(layout, element, within(element)) for element in run if not layout.is_hidden(element))
        cards = [card for card in found if card and (card.price or _is_sold_out_peer(card, priced[0]))]
        count = len({card.name for card in cards if card.price})
        if count > max(most, len(priced) / 2) and _are_alike(cards):
            best, most = cards, count
    return best


def _headed(runs: list[list[Element]]) -> Iterator[list[Element]]:
    for run in runs:
        if run[0].tag in ("h2", "h3", "h4") and (parent := run[0].parent) and run[-1].parent is parent:
            ends = [(after.index, after.first_piece) for _, after in pairwise(run)] + [(parent.end, parent.end_piece)]
            yield [
                replace(heading, tag=LOOSE, end=min(end, heading.index + _MAX_LOOSE), end_piece=end_piece)
                for heading, (end, end_piece) in zip(run, ends, strict=True)
            ]


def _are_alike(cards: list[Card]) -> bool:
    """Any page has parts with some words and a price. A list's have their names in one kind of element."""
    is_regular = max(Counter(card.shape for card in cards).values()) > _MOSTLY * len(cards)
    return is_regular and (len(cards) > 2 or all(card.is_titled for card in cards))


def _is_sold_out_peer(card: Card, other: Element) -> bool:
    """It may have no price, and is still on the list."""
    return card.is_titled and "." in kind_of(other) and kind_of(card.element) == kind_of(other)


def _card(layout: Layout, element: Element, prices: list[ShownPrice]) -> Card | None:
    if layout.heading and layout.heading.tag == "h1" and element.holds(layout.heading):
        return None
    price = max(prices, key=lambda each: (not each.is_former, each.wording), default=None)
    parts = layout.tree.elements[element.index + (element.tag != LOOSE) : element.end]
    tags = [each.element for each in prices if each.element is not element]
    for part in sorted(parts, key=_rank):
        text = part.get("alt") if part.tag == "img" else layout.tree.text(part)
        is_shown = not layout.is_hidden(part) and not layout.is_aside(part)
        if is_shown and _is_name(text) and not any(part.holds(tag) or part.parent is tag for tag in tags):
            return Card(element, text, price, kind_of(part), _rank(part) < 3 or element.tag == "a")
    # As in <li>Rye loaf - 4.50 €</li>. A sentence has neither such a mark nor an element for its price.
    text = layout.tree.text(element)[:_MAX_NAME]
    amount = next((each for each in find_prices(text) if each.currency), None)
    mark = r"(?: [-–—|]|:| ?\.{2,})" + "?" * bool(tags and element.tag != "p")
    before = amount and re.fullmatch(rf"(.+?){mark} ?(?:[A-Z]{{0,3}}[^\w\s]? ?)", text[: amount.start])
    return Card(element, before[1], price, "", False) if before and _is_name(before[1]) else None


def _rank(part: Element) -> int:
    if re.fullmatch(r"h\d", part.tag):
        return 0
    if _NAME.search(names := names_of(part)) and "brand" not in names:
        return 1
    return {"a": 2, "img": 4, "button": 5}.get(part.tag, 3)


def _is_name(text: str) -> bool:
    is_worded = len(text) <= _MAX_NAME and re.search(r"[^\W\d_]{3}|[^\W\d_a-zA-Z]{2}", text)
    return bool(is_worded) and not _NO_NAME.fullmatch(text.strip(" :!")) and not _CODE.fullmatch(text)
