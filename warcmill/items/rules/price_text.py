"""The text of an element that a locator says is a price.

products.shown_price has to find such elements first, so it takes wider hints, and keeps former prices as evidence.
"""

import re
from itertools import islice

from warcmill.items.extract.page.tree import UNSEEN
from warcmill.items.extract.values.prices import join_cents
from warcmill.items.rules.dom import Node, pieces_of, text_of

# Narrower than the hints in products.shown_price, which must find the price among everything on a page.
_STRUCK = re.compile(r"strike|line-through|crossed|(?:old|was)[_-]?price|price[_-]{0,2}(?:old|was)", re.IGNORECASE)
_MAX_PIECES = 60


def price_text_of(element: Node) -> str:
    """Without what is struck out within it, and with the point that 19<sup>99</sup> leaves out."""
    inner = islice(element.iterdescendants(), _MAX_PIECES)
    struck = [former for each in inner if _strikes(each) and re.search(r"\d", former := text_of(each, 40))]

    def is_former(each: Node) -> bool:
        """A screen reader is told the struck price again, after a label."""
        words = " ".join((each.text or "")[:200].split())
        return _strikes(each) or any(f" {former}" in words for former in struck)

    text = ""
    for piece in islice(pieces_of(element, lambda each: each.tag in UNSEEN or is_former(each)), _MAX_PIECES):
        text = join_cents(text, piece[:500]) or text + piece[:500]
    return " ".join(text.split())


def is_struck(element: Node) -> bool:
    return _strikes(element) or any(map(_strikes, islice(element.iterancestors(), 2)))


def _strikes(element: Node) -> bool:
    looks = f"{element.get('class', '')[:200]} {element.get('style', '')[:200]}"
    return element.tag in ("del", "s", "strike") or bool(_STRUCK.search(looks))
