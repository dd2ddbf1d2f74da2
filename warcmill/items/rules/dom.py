"""A page as a tree that XPath can search, and the text of its elements.

Extraction rules need this one for their locators. Automatic items use page.tree, whose every question is bounded.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from lxml import etree

from warcmill.items.extract.markup.json_ld import read_json_ld
from warcmill.items.extract.markup.things import Thing
from warcmill.items.extract.page import tree
from warcmill.urls import resolve

MAX_TEXT = 200_000  # of one value

Node = Any  # an lxml element

_MAX_CHILDREN = 10_000  # of one element, since :nth-child() takes quadratic time over them


class Dom:
    def __init__(self, html: str, url: str) -> None:
        self.html, self.url = html, url
        parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
        root = None
        with suppress(etree.LxmlError):
            root = etree.fromstring(tree.within_limits(html).encode(errors="replace"), parser)
        self.root: Node = etree.Element("html") if root is None else root
        for crowded in self.root.xpath(f"//*[*[{_MAX_CHILDREN + 1}]]"):
            del crowded[_MAX_CHILDREN:]

    @cached_property
    def flat(self) -> tree.Tree:
        return tree.parse(self.html)

    @cached_property
    def json_ld(self) -> list[Thing]:
        return read_json_ld(self.flat)

    @cached_property
    def base(self) -> str:
        named = self.root.find(".//base[@href]")
        return (named is not None and resolve(named.get("href"), self.url)) or self.url


def text_of(element: Node, most: int = MAX_TEXT) -> str:
    """As it is shown: a block has its own line. A script's is its source."""
    if element.tag == "script":
        return element.text or ""
    pieces = []
    for piece in pieces_of(element, lambda each: each.tag in tree.UNSEEN):
        pieces.append(piece)
        if (most := most - len(piece.strip())) < 0:
            break
    return "\n".join(filter(None, (" ".join(line.split()) for line in "".join(pieces).split("\n"))))[:MAX_TEXT]


def pieces_of(top: Node, is_skipped: Callable[[Node], bool]) -> Iterator[str]:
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
