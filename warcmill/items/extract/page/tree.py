"""A page as flat lists of elements and text, on which every question takes bounded time.

libxml2 parses it, because it copies no elements and can be stopped midway, unlike a browser's tree builder.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from lxml import etree

MAX_CHARACTERS = 5_000_000
MAX_TAGS = 100_000
MAX_DEPTH = 500  # an end tag is looked for among all the open elements
MAX_TEXT = 2_000

_MAX_PIECES = 400
_PART_OF_HEAD = re.compile(
    r"[\s\ufeff]+|<!--.*?-->|<(script|style|title|noscript)\b.*?</\1\s*>"
    r"|<(?:/?head|html|meta|link|base)\b[^>]*>|<(?:!doctype|\?)[^>]*>",
    re.IGNORECASE | re.DOTALL,
)
UNSEEN = frozenset({"script", "style", "template", "svg"})
_NO_TEXT = UNSEEN | {"title"}
INLINE = frozenset(
    "a abbr acronym b bdi cite code data dfn em font i ins kbd label mark nobr q s samp small span strong sup "  # noqa: SIM905
    "time tt u var wbr".split()
)


@dataclass(slots=True, eq=False)
class Element:
    """An element of a Tree, with the ranges of the elements and text that it holds."""

    tag: str
    attributes: Mapping[str, str]
    parent: "Element | None"
    index: int  # in Tree.elements, where its descendants follow it
    first_piece: int  # in Tree.pieces
    end: int = 0
    end_piece: int = 0
    source: str = ""  # of a script or title

    @property
    def size(self) -> int:
        """The number of elements in it, itself included."""
        return self.end - self.index

    def get(self, name: str) -> str:
        return self.attributes.get(name, "")[:MAX_TEXT]

    def lineage(self, most: int) -> Iterator["Element"]:
        """The element and its nearest ancestors, `most` in all."""
        element: Element | None = self
        while element and most:
            yield element
            element, most = element.parent, most - 1

    def holds(self, other: "Element") -> bool:
        return self.index <= other.index < self.end


@dataclass(slots=True)
class Tree:
    """A parsed page: its elements and its pieces of text, both in document order."""

    elements: list[Element] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)  # of the text; a new line marks the edge of a block

    def lines(self, element: Element) -> str:
        """The start of an element's text, with a line for each block."""
        pieces, room = [], MAX_TEXT
        for piece in self.pieces[element.first_piece : min(element.end_piece, element.first_piece + _MAX_PIECES)]:
            pieces.append(piece[:room])
            if (room := room - len(piece)) <= 0:
                break
        return "".join(pieces)

    def text(self, element: Element) -> str:
        return " ".join(self.lines(element).split())

    def tagged(self, *tags: str) -> list[Element]:
        return [element for element in self.elements if element.tag in tags]

    def within(self, element: Element) -> list[Element]:
        """An element and its descendants."""
        return self.elements[element.index : element.end]

    def inherited(self, test: Callable[[Element], object]) -> list[bool]:
        """For each element, whether it or an ancestor passes the test."""
        flags: list[bool] = []
        for element in self.elements:
            flags.append(bool((element.parent and flags[element.parent.index]) or test(element)))
        return flags


def within_limits(html: str) -> str:
    """Cuts HTML to the size limits, and adjusts it where libxml2 would read it differently from a browser."""
    html = html[:MAX_CHARACTERS]
    if html.count("<") > MAX_TAGS:
        html = html[: next(islice(re.finditer("<", html), MAX_TAGS, None)).start()]
    html = re.sub(r"(?i)</(?:html|body)>", "", html)  # Browsers read on past these.
    # Without a <body>, libxml2 would leave the elements that it does not know, such as <main>, in the head.
    if re.search("(?i)<body", html):
        return html
    end = 0
    while part := _PART_OF_HEAD.match(html, end):
        end = part.end()
    return f"{html[:end]}<body>{html[end:]}"


def parse(html: str) -> Tree:
    """Parses HTML into a Tree, leaving out what lies beyond the limits."""
    html = within_limits(html)
    builder = _Builder()
    parser = etree.HTMLParser(target=builder, encoding="utf-8", huge_tree=True)
    with suppress(_TooDeep, etree.LxmlError):
        parser.feed(html.encode(errors="replace"))
        parser.close()
    return builder.close()


class _TooDeep(Exception):
    pass


class _Builder:
    def __init__(self) -> None:
        self._tree = Tree()
        self._open: list[Element] = []
        self._text: list[str] = []
        self._unseen = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self._open) > MAX_DEPTH:
            raise _TooDeep
        self._flush(tag)
        parent = self._open[-1] if self._open else None
        element = Element(tag, attributes or {}, parent, len(self._tree.elements), len(self._tree.pieces))
        self._tree.elements.append(element)
        self._open.append(element)
        self._unseen += tag in _NO_TEXT

    def end(self, _tag: str) -> None:
        if self._open:
            element = self._open[-1]
            self._flush(element.tag)
            element.end, element.end_piece = len(self._tree.elements), len(self._tree.pieces)
            self._unseen -= element.tag in _NO_TEXT
            self._open.pop()

    def data(self, text: str) -> None:
        self._text.append(text)

    def close(self) -> Tree:
        while self._open:
            self.end("")
        return self._tree

    def _flush(self, next_tag: str) -> None:
        pieces = self._tree.pieces
        if self._text:
            text = "".join(self._text)
            self._text.clear()
            if self._unseen:
                self._open[-1].source = text
            elif not text.isspace():
                pieces.append(" ".join(f"<{text}>".split())[1:-1])  # The brackets keep a space at either end.
            elif pieces and not pieces[-1].isspace():
                pieces.append(" ")
        if next_tag not in INLINE and pieces and pieces[-1] != "\n":
            pieces.append("\n")
