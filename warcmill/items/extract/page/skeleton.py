"""A small signature of a page's template, to tell a redesign from new data.

It is a sample of the page's kinds of nesting, such as "span.price in div.card". A set knows no order and no number.
"""

import re
import struct
import zlib
from collections import Counter

from warcmill.items.extract.page.layout import adverts_in, kind_of
from warcmill.items.extract.page.tree import Element, Tree, parse

_SAMPLE = 128  # the smallest hashes, so that two pages sample the same kinds
_REDESIGNED = 0.5
_MIN_CHANGES = 3  # One class that follows the stock makes two.
_PLACE = 60  # characters
_PROSE = 300  # characters
_NOT_LAYOUT = frozenset("head script style template svg noscript iframe link meta br".split())  # noqa: SIM905
_FRAME = re.compile(r"(?:site|page|main)?[_-]?(?:header|footer|nav(?:bar|igation)?)")
_TEXT_BLOCKS = frozenset({"p", "pre", "dl", "h1", "h2", "h3", "h4"})


def skeleton_of(html: str) -> bytes:
    """The signature of a page's template, in at most 512 bytes."""
    return tree_skeleton(parse(html))


def tree_skeleton(tree: Tree) -> bytes:
    """The signature of a page that is already parsed."""
    written, left_out = _written_by_authors(tree), set(adverts_in(tree))
    left_out.update(*(alike for alike in tree.alike if alike[0].tag in _NOT_LAYOUT or _is_frame(alike[0])))
    kinds: dict[Element | None, str] = {None: ""}
    nestings = set()
    for element in tree.elements:
        if element.parent in kinds and element not in left_out:
            kind = kind_of(element)
            if element.tag not in ("html", "body"):
                nestings.add(f"{kinds[element.parent]}>{kind}")
            if element not in written:
                # A cell is in a row on every site, so an element with no class is known by where it is.
                kinds[element] = kind if "." in kind or kind == "body" else f"{kinds[element.parent][-_PLACE:]}>{kind}"
    hashes = sorted({zlib.crc32(nesting.encode(errors="replace")) for nesting in nestings})[:_SAMPLE]
    return struct.pack(f">{len(hashes)}I", *hashes)


def skeleton_likeness(one: bytes, other: bytes) -> float:
    """The share of the plainer page's markup that the other has too, from 0 to 1. Data adds and omits parts."""
    first, second = _comparable(one, other)
    return len(first & second) / min(len(first), len(second)) if first and second else float(first == second)


def is_redesign(one: bytes, other: bytes) -> bool:
    """Whether two signatures differ enough to come from different templates."""
    first, second = _comparable(one, other)
    return len(first ^ second) >= _MIN_CHANGES and skeleton_likeness(one, other) <= _REDESIGNED


def _is_frame(element: Element) -> bool:
    """A new menu moves no data, and an old one would hide that the rest is new."""
    get, is_frame = element.attributes.get, _FRAME.fullmatch
    return bool(is_frame(element.tag) or is_frame(get("id", "")) or is_frame(get("class", "").partition(" ")[0]))


def _comparable(one: bytes, other: bytes) -> list[set[int]]:
    samples = [struct.unpack(f">{len(each) // 4}I", each) for each in (one, other)]
    limit = min((sample[-1] for sample in samples if len(sample) == _SAMPLE), default=2**32)
    return [{each for each in sample if each <= limit} for sample in samples]


def _written_by_authors(tree: Tree) -> set[Element]:
    """Paragraphs, and sections made of them. The markup inside is part of the data."""
    prose: Counter[Element] = Counter()
    for element in tree.tagged(*_TEXT_BLOCKS):
        if element.parent:
            prose[element] += (length := len(tree.lines(element))) * 4
            prose[element.parent] += length * (element.tag == "p" and not element.get("class"))
    return {element for element, length in prose.items() if length > _PROSE and element.tag not in ("body", "main")}
