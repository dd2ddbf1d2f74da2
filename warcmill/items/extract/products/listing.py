"""Whether a page with priced cards is a listing, or is about one product and suggests others."""

import re

from warcmill.items.extract.page.layout import Layout
from warcmill.items.extract.page.tree import Element
from warcmill.items.extract.products.cards import Card, longest_list
from warcmill.items.extract.products.shown_details import availability_in
from warcmill.items.extract.products.shown_price import ShownPrice
from warcmill.items.extract.values.availability import OUT_OF_STOCK
from warcmill.items.extract.words import word_likeness

_MIN_SHARE = 0.3  # of the text from the heading to the end of the list
_INTRODUCTION = 500  # characters that any list may have before it
_MAX_OWN_PRICES = 4  # More are a filter's.
_MAX_BUTTONS = 30
_NEAR = 30  # pieces of text
_SUGGESTS = re.compile(r"also (?:like|bought|viewed)|related|similar|ähnlich|kauften|aimerez|similaire|relacionad")


def listed_cards(layout: Layout, shown: list[ShownPrice]) -> list[Card]:
    """Empty unless the page is a listing."""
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
