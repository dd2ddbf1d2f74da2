"""A page as flat lists of elements and text, on which every question takes bounded time.

Saved extraction rules name elements by their place in libxml2's tree, which differs from a browser's where markup is
misnested. So extraction reads that tree, and no other.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import accumulate, chain, islice
from operator import attrgetter
from typing import Any

from lxml import etree

Node = Any  # an lxml element

MAX_CHARACTERS = 5_000_000
MAX_TAGS = 100_000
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


@dataclass(slots=True, eq=False, init=False)
class Element:
    """An element of a Tree, with the ranges of the elements and text that it holds.

    `flattened` sets its fields, which is quicker than calling a constructor for each element.
    """

    tag: str
    attributes: Mapping[str, str]
    parent: "Element | None"
    index: int  # in Tree.elements, where its descendants follow it
    first_piece: int  # in Tree.pieces
    names: str  # its id, classes and itemprop in lower case, to be searched for words
    end: int
    end_piece: int
    source: str  # of a script or title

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


@dataclass
class Tree:
    """A parsed page: its elements and its pieces of text, both in document order."""

    elements: list[Element] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)  # of the text; a new line marks the edge of a block
    source: Node = None  # libxml2's tree
    alike: list[list[Element]] = field(default_factory=list)  # the elements, grouped by their tag and attributes

    def lines(self, element: Element) -> str:
        """The start of an element's text, with a line for each block."""
        offsets, first = self._offsets, element.first_piece
        start, end = offsets[first], offsets[min(element.end_piece, first + _MAX_PIECES)]
        return self.all_lines[start : min(end, start + MAX_TEXT)]

    def text(self, element: Element) -> str:
        return " ".join(self.lines(element).split())

    def tagged(self, *tags: str) -> list[Element]:
        return _merged(self._by_tag.get(tag, ()) for tag in tags)

    def having(self, *attributes: str) -> list[Element]:
        """The elements that have any of these attributes."""
        return in_order(*(self._by_attribute.get(name, ()) for name in attributes))

    def named(self, test: Callable[[str], object]) -> list[Element]:
        """The elements whose `names` pass a test. A page has far fewer names than elements."""
        return _merged(map(self._by_names.__getitem__, filter(test, self._by_names)))

    @property
    def attribute_names(self) -> Iterable[str]:
        return self._by_attribute

    def within(self, element: Element) -> list[Element]:
        """An element and its descendants."""
        return self.elements[element.index : element.end]

    def covered_by(self, elements: Iterable[Element]) -> list[bool]:
        """For each element, whether it is one of these or lies in one."""
        flags = [False] * len(self.elements)
        for element in elements:
            if not flags[element.index]:
                flags[element.index : element.end] = [True] * element.size
        return flags

    @cached_property
    def all_lines(self) -> str:
        """The page's whole text, with a line for each block."""
        return "".join(self.pieces)

    @cached_property
    def _offsets(self) -> list[int]:
        """Where each piece starts in `all_lines`, and where the last one ends."""
        return [0, *accumulate(map(len, self.pieces))]

    @cached_property
    def _by_tag(self) -> dict[str, list[Element]]:
        return self._grouped(attrgetter("tag"))

    @cached_property
    def _by_names(self) -> dict[str, list[Element]]:
        return self._grouped(attrgetter("names"))

    @cached_property
    def _by_attribute(self) -> dict[str, list[Element]]:
        groups: dict[str, list[Element]] = defaultdict(list)
        for elements in self.alike:
            for name in elements[0].attributes:
                groups[name] += elements
        return groups

    def _grouped(self, key: Callable[[Element], str]) -> dict[str, list[Element]]:
        groups: dict[str, list[Element]] = defaultdict(list)
        for elements in self.alike:
            groups[key(elements[0])] += elements
        return groups


def in_order(*groups: Iterable[Element]) -> list[Element]:
    """The elements of all the groups, each once, in document order."""
    return _merged([set().union(*groups)])


def _merged(groups: Iterable[Iterable[Element]]) -> list[Element]:
    """The same, for groups that share no element. They are nearly in order already, which a set would undo."""
    return sorted(chain.from_iterable(groups), key=attrgetter("index"))


def _within_limits(html: str) -> str:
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
    return flattened(parse_source(html))


def parse_source(html: str) -> Node:
    """The root of libxml2's tree."""
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
    root = None
    with suppress(etree.LxmlError):
        root = etree.fromstring(_within_limits(html).encode(errors="replace"), parser)
    return etree.Element("html") if root is None else root


def flattened(root: Node) -> Tree:
    """libxml2's tree as a Tree. It is extraction's hottest loop, so little is left to helpers."""
    tree = Tree(source=root)
    elements, pieces = tree.elements, tree.pieces
    start_tags, as_piece = _StartTags(), cache(_as_piece)
    current: Any = None
    last = "\n"  # the last piece
    unseen = 0
    for event, node in etree.iterwalk(root, events=("start", "end")):
        if event == "start":
            parent, current = current, Element()
            tag, current.attributes, current.names, alike = start_tags[node.tag, *node.items()]
            if last != "\n" and tag not in INLINE:
                pieces.append(last := "\n")
            current.tag, current.parent, current.source = tag, parent, ""
            current.index, current.first_piece = len(elements), len(pieces)
            elements.append(current)
            alike.append(current)
            if tag in _NO_TEXT:
                unseen += 1
            text = node.text
        else:
            if last != "\n" and current.tag not in INLINE:
                pieces.append(last := "\n")
            current.end, current.end_piece = len(elements), len(pieces)
            if unseen and current.tag in _NO_TEXT:
                unseen -= 1
            current = current.parent
            text = current and node.tail
        if not text:
            continue
        if unseen:
            current.source = text
        elif (piece := as_piece(text)) != " " or last not in ("\n", " "):
            pieces.append(last := piece)
    tree.alike = [described[-1] for described in start_tags.values()]
    return tree


class _StartTags(dict[tuple[Any, ...], tuple[str, Mapping[str, str], str, list[Element]]]):
    """By a tag and its pairs of name and value: the tag, `attributes`, `names`, and the elements that start so."""

    def __missing__(self, key: tuple[Any, ...]) -> tuple[str, Mapping[str, str], str, list[Element]]:
        get = (attributes := dict(key[1:])).get
        names = f"{get('id', '')[:100]} {get('class', '')[:200]} {get('itemprop', '')[:30]}".lower()
        self[key] = key[0], attributes, names, []
        return self[key]


def _as_piece(text: str) -> str:
    """A text with each run of white space as one space."""
    if text.isprintable() and "  " not in text:
        return text
    return " ".join(f"<{text}>".split())[1:-1]  # The brackets keep a space at either end.
