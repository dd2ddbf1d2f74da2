"""Pages of one template, with how much data each of their elements holds."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from warcmill.items.extract.page.names import names_of
from warcmill.items.extract.page.tree import Element
from warcmill.items.teach.example_page import ExamplePage

_NAVIGATION = re.compile(r"(?<![a-z])(?:nav|pag(?:er|inat|ing)|prev(?:ious)?\b|next\b)|nav(?![a-z])|sidebar")
_LINK_WEIGHT = 0.3  # A link's text mostly describes another page.


class Sample:
    def __init__(self, url: str, html: str) -> None:
        self.url = url
        self.page = ExamplePage(html, url)
        self.tree, self.layout, self.node = self.page.dom.flat, self.page.layout, self.page.node
        self._is_furniture = self.layout.inherited(_is_navigation)
        self._data: list[float] = []

    def is_furniture(self, element: Element) -> bool:
        """Menus, adverts and what is hidden. They may vary from page to page, and are still no data."""
        return self._is_furniture[element.index] or self.layout.is_aside(element) or self.layout.is_hidden(element)

    def data_in(self, element: Element) -> float:
        """In characters."""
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
    """Text that is on most of the pages is the template's."""
    samples = [Sample(url, html) for url, html in pages]
    counts = Counter(text for sample in samples for text in {piece.strip() for piece in sample.tree.pieces})
    template = {text for text, count in counts.items() if count > max(1, len(samples) / 2)}
    for sample in samples:
        sample.weigh(template)
    return samples


def _is_navigation(element: Element) -> bool:
    is_masthead = element.tag == "header" and bool(element.parent and element.parent.tag == "body")
    return is_masthead or element.get("role") in ("navigation", "banner") or bool(_NAVIGATION.search(names_of(element)))
