"""What a page itself says, line by line: no menus, adverts, recommendations or counters."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from warcmill.items.extract.page.layout import Layout
from warcmill.items.extract.page.names import is_advert
from warcmill.items.extract.page.tree import Element
from warcmill.parse.signatures.fingerprint import is_labelled_advert
from warcmill.urls import host_of, registered_domain, resolve

_MAX_CHARACTERS = 200_000
_MAX_ROW_PIECES = 60
_MAX_LABEL = 20
_BOXES = ("body", "div", "section", "header", "main", "center")


class Line(NamedTuple):
    slot: str  # its place in the template, such as `div.info>p.hours`
    text: str


class PageText(NamedTuple):
    lines: list[Line]
    adverts: list[str]
    others: list[str]  # every line that is no advert


def page_text(layout: Layout, url: str) -> PageText:
    in_advert = _within(layout, lambda element: is_advert(element) or _is_paid_link(element, url))
    in_aside = _within(layout, lambda element: element.tag == "aside")
    found, before = PageText([], [], []), ""
    for element, text in _blocks(layout):
        if in_advert[element.index] or is_labelled_advert(text) or is_labelled_advert(before, text):
            found.adverts.append(text)
        else:
            found.others.append(text)
            if not (layout.is_aside(element) or in_aside[element.index] or layout.is_hidden(element)):
                found.lines.append(Line(_slot(element), text))
        before = text if len(text) <= _MAX_LABEL else ""
    return found


def heading_of(lines: Iterable[Line]) -> str:
    return next((text for slot, text in lines if re.search(r"(?:^|>)h1\b", slot)), "")


def packed(lines: list[Line]) -> str:
    return "\n".join(map("\t".join, lines))[:_MAX_CHARACTERS]


def unpacked(text: str) -> list[Line]:
    return [Line(*line.split("\t", 1)) for line in text.split("\n") if "\t" in line]


def _is_paid_link(element: Element, url: str) -> bool:
    """One that says so, or leads to another site from a box of its own: an author's links stand in text or lists."""
    if element.tag != "a" or not (parent := element.parent):
        return False
    target = resolve(element.get("href"), url) if parent.tag in _BOXES and "//" in element.get("href") else None
    leaves = target and registered_domain(host_of(target)) != registered_domain(host_of(url))
    return bool(leaves) or "sponsored" in element.get("rel")


def _within(layout: Layout, test: Callable[[Element], bool]) -> list[bool]:
    """Unlike Layout.inherited, it spares only what holds an <h1>: an advert may have the page's best heading."""
    h1 = layout.heading if layout.heading and layout.heading.tag == "h1" else None
    return layout.tree.inherited(lambda element: not (h1 and element.holds(h1)) and test(element))


def _blocks(layout: Layout) -> Iterator[tuple[Element, str]]:
    """Each line, with the smallest element that holds it. A table's row is one, so that a value keeps its label."""
    tree, start = layout.tree, 0
    owners: list[Element | None] = [None] * len(tree.pieces)
    in_row = [False] * (len(tree.pieces) + 1)
    for element in tree.elements:
        size = element.end_piece - element.first_piece
        owners[element.first_piece : element.end_piece] = [element] * size
        if element.tag == "tr" and 1 < size <= _MAX_ROW_PIECES:
            in_row[element.first_piece : element.end_piece] = [True] * (size - 1) + [False]
    for end, piece in enumerate([*tree.pieces, "\n"]):
        if piece != "\n" or in_row[end]:
            continue
        worded = [index for index in range(start, end) if not tree.pieces[index].isspace()]
        if worded and (owner := owners[worded[0]]):
            while owner.parent and owner.end_piece <= worded[-1]:
                owner = owner.parent
            cells = (" ".join(cell.split()) for cell in "".join(tree.pieces[start:end]).split("\n"))
            yield owner, " | ".join(filter(None, cells))
        start = end + 1


def _slot(element: Element) -> str:
    def kind(each: Element) -> str:
        names = each.get("class")[:100].split() or each.get("id")[:100].split()
        return f"{each.tag}.{re.sub('[0-9]+', '', names[0])}" if names else each.tag

    return ">".join(reversed([kind(each) for each in element.lineage(2)]))
