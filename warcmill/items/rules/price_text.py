"""The text of an element that a locator says is a price.

products.shown_price has to find such elements first, so it takes wider hints, and keeps former prices as evidence.
"""

import re
from itertools import islice

from warcmill.items.extract.page.tree import UNSEEN
from warcmill.items.rules.dom import Node, pieces_of, text_of

_STRUCK = re.compile(r"strike|line-through|crossed|(?:old|was)[_-]?price|price[_-]{0,2}(?:old|was)", re.IGNORECASE)
_MAX_PIECES = 60
_CENTS = re.compile(r"\s*[.,]?\d\d\s*\D{0,4}")
_WHOLE = re.compile(r"(?<![\d.,])(?:\d{1,3}(?:[.,]\d{3})+|\d+)([.,]?)\s*$")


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
        whole = _CENTS.fullmatch(piece) and _WHOLE.search(text[-40:])
        if whole and "%" not in piece:
            text, piece = text.rstrip(), piece.lstrip()
            text += "" if whole[1] or piece[0] in ".," else "."
        text += piece[:500]
    return " ".join(text.split())


def is_struck(element: Node) -> bool:
    return _strikes(element) or any(map(_strikes, islice(element.iterancestors(), 2)))


def _strikes(element: Node) -> bool:
    looks = f"{element.get('class', '')[:200]} {element.get('style', '')[:200]}"
    return element.tag in ("del", "s", "strike") or bool(_STRUCK.search(looks))
