"""Finds a listing's cards, each with a name and a price, and tells a listing from a product page with suggestions."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from copy import copy
from itertools import chain, pairwise
from typing import NamedTuple

from warcmill.items.extract.page.layout import Layout, kind_of, repeated
from warcmill.items.extract.page.tree import Element
from warcmill.items.extract.products.shown import ShownPrice, availability_in
from warcmill.items.extract.values.availability import OUT_OF_STOCK
from warcmill.items.extract.values.prices import find_prices
from warcmill.items.extract.words import word_likeness

LOOSE = ""  # the tag of a card that is a heading and what follows it, with no element around them

_MAX_PRICES = 4  # of one card
_MAX_NAME = 250
_MAX_LOOSE = 30  # elements
_MAX_SEARCHED = 30_000  # of elements, in search of names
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
    """One entry of a listing, with its name and price."""

    element: Element
    name: str
    price: ShownPrice | None
    shape: str  # the kind of element that has the name
    is_titled: bool  # by a heading, a link or a class, rather than by coming first


def longest_list(layout: Layout, shown: list[ShownPrice]) -> list[Card]:
    """The longest run of similar cards, in the page's order."""
    prices = sorted(shown, key=lambda each: each.element.index)
    starts = [each.element.index for each in prices]

    def within(element: Element) -> list[ShownPrice]:
        return prices[bisect_left(starts, element.index) : bisect_left(starts, element.end)]

    best: list[Card] = []
    most, searched = 1, 0
    runs = list(repeated(layout)) if len(prices) > 1 else []
    for run in chain(runs, _headed(runs)):
        priced = [each for each in run if 0 < len({one.price.amount for one in within(each)}) <= _MAX_PRICES]
        if len(priced) <= most or 2 * len(priced) < len(run):
            continue
        if (searched := searched + sum(element.size for element in run)) > _MAX_SEARCHED:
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
            cards = list(map(copy, run))
            for card, (end, end_piece) in zip(cards, ends, strict=True):
                card.tag, card.end, card.end_piece = LOOSE, min(end, card.index + _MAX_LOOSE), end_piece
            yield cards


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
    if _NAME.search(names := part.names) and "brand" not in names:
        return 1
    return {"a": 2, "img": 4, "button": 5}.get(part.tag, 3)


def _is_name(text: str) -> bool:
    is_worded = len(text) <= _MAX_NAME and re.search(r"[^\W\d_]{3}|[^\W\d_a-zA-Z]{2}", text)
    return bool(is_worded) and not _NO_NAME.fullmatch(text.strip(" :!")) and not _CODE.fullmatch(text)


_MIN_SHARE = 0.3  # of the text from the heading to the end of the list
_INTRODUCTION = 500  # characters that any list may have before it
_MAX_OWN_PRICES = 4  # More are a filter's.
_MAX_BUTTONS = 30
_NEAR = 30  # pieces of text
_SUGGESTS = re.compile(r"also (?:like|bought|viewed)|related|similar|ähnlich|kauften|aimerez|similaire|relacionad")


def listed_cards(layout: Layout, shown: list[ShownPrice]) -> list[Card]:
    """The page's cards if it is a listing, or else an empty list."""
    cards = longest_list(layout, shown)
    if not cards or _share_of_text(layout, cards) < _MIN_SHARE or _are_about_the_heading(layout, cards):
        return []

    def is_own(element: Element) -> bool:
        is_in_filter = any(each.tag in ("label", "aside") for each in element.lineage(6))
        return not (is_in_filter or layout.teaser_of(element) or any(card.element.holds(element) for card in cards))

    # An advert has a price too, but among other words. A basket's is above the heading.
    start = layout.heading.index if layout.heading else 0
    prices = [each for each in shown if each.is_plain and not each.is_former and each.element.index > start]
    amounts = {each.price.amount for each in prices if each.score > 0 and is_own(each.element)}
    is_for_sale = 0 < len(amounts) <= _MAX_OWN_PRICES or any(map(is_own, layout.buy_buttons[:_MAX_BUTTONS]))
    return [] if is_for_sale else cards


def _share_of_text(layout: Layout, cards: list[Card]) -> float:
    def length(start: int, end: int) -> int:
        return sum(map(len, layout.tree.pieces[start:end]))

    start = min(cards[0].element.first_piece, (layout.heading or cards[0].element).first_piece)
    listed = sum(length(card.element.first_piece, card.element.end_piece) for card in cards)
    return listed / max(length(start, cards[-1].element.end_piece) - _INTRODUCTION, 1)


def _are_about_the_heading(layout: Layout, cards: list[Card]) -> bool:
    """They are its sellers or sizes, or stand above it, or are offered in its place."""
    heading, first = layout.heading, cards[0].element
    if not heading or any(card.element.holds(heading) for card in cards):
        return False
    if first.index < heading.index:
        return heading.tag == "h1"
    if len(layout.heading_text.split()) > 2 and word_likeness(cards[0].name, layout.heading_text) > 0.8:
        return True
    between = layout.tree.elements[heading.end : first.index]
    notices = (availability_in(layout.tree, each) for each in between[:_NEAR] if each.tag in ("p", "strong"))
    is_sold_out = any(notice and notice.value == OUT_OF_STOCK for notice in notices)
    titles = (layout.tree.text(each).lower() for each in between[-_NEAR:] if each.tag in ("h2", "h3", "h4"))
    return is_sold_out or any(map(_SUGGESTS.search, titles))
