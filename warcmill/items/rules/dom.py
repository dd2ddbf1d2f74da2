"""A page as a tree that XPath can search, and the text of its elements.

Extraction rules need this one for their locators. Automatic items use its flat form, page.tree.
"""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice

from lxml import etree

from warcmill.items.extract.markup import Thing, read_json_ld
from warcmill.items.extract.page import tree
from warcmill.items.extract.page.tree import UNSEEN
from warcmill.items.extract.values.prices import join_cents
from warcmill.urls import resolve

MAX_TEXT = 200_000  # of one value

Node = tree.Node

_MAX_CHILDREN = 10_000  # of one element, since :nth-child() takes quadratic time over them


class Dom:
    """A page parsed for locators: an lxml tree, with its JSON-LD and base URL."""

    def __init__(self, html: str | tree.Tree, url: str) -> None:
        """A page that is already parsed loses the children beyond the limit from its `source`."""
        self.url = url
        self.root: Node = tree.parse_source(html) if isinstance(html, str) else html.source
        for crowded in self.root.xpath(f"//*[*[{_MAX_CHILDREN + 1}]]"):
            del crowded[_MAX_CHILDREN:]

    @cached_property
    def flat(self) -> tree.Tree:
        return tree.flattened(self.root)

    @cached_property
    def json_ld(self) -> list[Thing]:
        return read_json_ld(self.flat)

    @cached_property
    def base(self) -> str:
        named = self.root.find(".//base[@href]")
        return (named is not None and resolve(named.get("href"), self.url)) or self.url


def text_of(element: Node, most: int = MAX_TEXT) -> str:
    """An element's text as it is shown, with a line for each block. For a script, its source."""
    if element.tag == "script":
        return element.text or ""
    pieces = []
    for piece in _pieces_of(element, lambda each: each.tag in tree.UNSEEN):
        pieces.append(piece)
        if (most := most - len(piece.strip())) < 0:
            break
    return "\n".join(filter(None, (" ".join(line.split()) for line in "".join(pieces).split("\n"))))[:MAX_TEXT]


def _pieces_of(top: Node, is_skipped: Callable[[Node], bool]) -> Iterator[str]:
    walk = etree.iterwalk(top, events=("start", "end"))
    for event, element in walk:
        if element.tag not in tree.INLINE:
            yield "\n"
        if event == "end":
            text = None if element is top else element.tail
        elif element is not top and is_skipped(element):
            walk.skip_subtree()
            text = None
        else:
            text = element.text
        if text:
            yield text.replace("\n", " ")


# Narrower than the hints in products.shown, which must find the price among everything on a page.
_STRUCK = re.compile(r"strike|line-through|crossed|(?:old|was)[_-]?price|price[_-]{0,2}(?:old|was)", re.IGNORECASE)
_MAX_PIECES = 60


def price_text_of(element: Node) -> str:
    """The text of a price's element, without struck-out prices, and with 19<sup>99</sup> as 19.99."""
    inner = islice(element.iterdescendants(), _MAX_PIECES)
    struck = [former for each in inner if _strikes(each) and re.search(r"\d", former := text_of(each, 40))]

    def is_former(each: Node) -> bool:
        """A screen reader is told the struck price again, after a label."""
        words = " ".join((each.text or "")[:200].split())
        return _strikes(each) or any(f" {former}" in words for former in struck)

    text = ""
    for piece in islice(_pieces_of(element, lambda each: each.tag in UNSEEN or is_former(each)), _MAX_PIECES):
        text = join_cents(text, piece[:500]) or text + piece[:500]
    return " ".join(text.split())


def is_struck(element: Node) -> bool:
    """Whether an element is shown as a former price."""
    return _strikes(element) or any(map(_strikes, islice(element.iterancestors(), 2)))


def _strikes(element: Node) -> bool:
    looks = f"{element.get('class', '')[:200]} {element.get('style', '')[:200]}"
    return element.tag in ("del", "s", "strike") or bool(_STRUCK.search(looks))
