"""The element that holds a page's running text, and none of the template around it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import mean

from warcmill.items.extract.page.names import kind_of, names_of
from warcmill.items.extract.page.tree import Element, Tree
from warcmill.items.proposal.samples import Sample
from warcmill.items.rules import Locator
from warcmill.items.rules.dom import Node
from warcmill.items.teach.selectors import css_step, own_selectors, tag_of

_MAX_DATA = 0.8
_PROSE = 200  # characters on a page
_PHRASE = 20
_KEPT = 3
_DESCRIPTION = re.compile(r"descri|desc\b|beschreib|opis")
_WRAPPERS = frozenset({"div", "main", "article", "section", "table", "tbody", "tr", "td", "center", "form", "font"})


def bodies_of(samples: Sequence[Sample]) -> list[Element]:
    """One for each page, or none. It goes down all pages in step, as long as one child has nearly all the data."""
    level = [next(iter(sample.tree.tagged("body")), None) for sample in samples]
    bodies = [element for element in level if element]
    if len(bodies) < len(samples):
        return []
    totals = [sample.data_in(body) for sample, body in zip(samples, bodies, strict=True)]
    while children := _richest_children(samples, bodies):
        held = [sample.data_in(child) for sample, child in zip(samples, children, strict=True)]
        if mean(own / total if total else 1 for own, total in zip(held, totals, strict=True)) < _MAX_DATA:
            break
        if children[0].tag == "section" and bodies[0].tag != "body" and all(map(_is_all_of, samples, children, bodies)):
            break  # Another page may have two.
        bodies = children
        if len(set(map(kind_of, children))) > 1:  # a chapter here and an appendix there: the template ends
            break
    is_prose = mean(sample.data_in(body) for sample, body in zip(samples, bodies, strict=True)) >= _PROSE
    return bodies if is_prose and bodies[0].tag != "body" else []


def descriptions_of(samples: Sequence[Sample]) -> list[Element]:
    """One for each page, or none. A product's page is mostly other things, so this goes by name."""

    def named(sample: Sample) -> Iterator[Element]:
        for element in sample.tree.elements:
            is_whole = sample.layout.heading and element.holds(sample.layout.heading)
            if _DESCRIPTION.search(names_of(element)) and sample.data_in(element) > _PHRASE and not is_whole:
                yield element

    found = [max(named(sample), key=sample.data_in, default=None) for sample in samples]
    return [each for each in found if each] if all(found) else []


def body_locators(samples: Sequence[Sample], bodies: Sequence[Element]) -> tuple[Locator, ...]:
    """By its place in the template as well as by its name, since pages not yet seen may name it differently."""
    nodes = [sample.node(body) for sample, body in zip(samples, bodies, strict=True)]
    ranked = []
    for locator in dict.fromkeys(Locator("css", path) for node in nodes for path in _paths(node)):
        found = [next(iter(locator.matches(sample.page.dom.root)), None) for sample in samples]
        right = sum(one is node for one, node in zip(found, nodes, strict=True))
        if right and right >= sum(one is not None for one in found) - len(samples) // 5:
            ranked.append((right, locator))
    best = max((right for right, _ in ranked), default=0)
    ranked.sort(key=lambda each: -each[0])
    return tuple(locator for right, locator in ranked if best < len(samples) or right == best)[:_KEPT]


def _richest_children(samples: Sequence[Sample], parents: Sequence[Element]) -> list[Element]:
    richest = []
    for sample, parent in zip(samples, parents, strict=True):
        children = list(_children(sample.tree, parent))
        child = max((each for each in children if each.tag in _WRAPPERS), key=sample.data_in, default=None)
        # One of several sections is part of the text, however long it is.
        if (
            not child
            or Counter(kind_of(each) for each in children if sample.data_in(each) > _PROSE)[kind_of(child)] > 1
        ):
            return []
        richest.append(child)
    return richest


def _is_all_of(sample: Sample, child: Element, parent: Element) -> bool:
    around = slice(parent.first_piece, child.first_piece), slice(child.end_piece, parent.end_piece)
    return not any(piece.strip() for span in around for piece in sample.tree.pieces[span])


def _children(tree: Tree, parent: Element) -> Iterator[Element]:
    index = parent.index + 1
    while index < parent.end:
        yield tree.elements[index]
        index = tree.elements[index].end


def _paths(node: Node) -> Iterator[str]:
    def names(element: Node | None) -> list[str]:
        return (
            [] if element is None else ["body"] if element.tag == "body" else [n for n, _ in own_selectors(element)[:2]]
        )

    tag, steps = tag_of(node), list[str]()
    yield from (f"{name} + {tag}" for name in names(node.getprevious())[:1])
    yield from (f"{parent} > {name}" for parent in names(node.getparent())[:1] for name in names(node))
    yield from names(node)
    yield from [tag] if tag in ("main", "article") else []
    yield from (f"{parent} > {tag}" for parent in names(node.getparent())[:1])
    for each in (node, *node.iterancestors()):
        if steps and (own := names(each)):
            yield " > ".join([own[0], *steps])
            return
        steps.insert(0, css_step(each))
