"""Makes a proposed rule's fields: from slots, from known values, and from the element with the running text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from os.path import commonprefix
from statistics import mean

from warcmill.errors import UsageError
from warcmill.items.extract.page.layout import kind_of
from warcmill.items.extract.page.tree import Element, Tree
from warcmill.items.proposal.slots import Filling, Sample, Scope, Slot
from warcmill.items.rules import Field, Locator
from warcmill.items.rules.applying import hits
from warcmill.items.rules.dom import Node
from warcmill.items.teach.choosing import Case, locators_for
from warcmill.items.teach.examples import Value, Wanted
from warcmill.items.teach.selectors import css_step, own_selectors, tag_of
from warcmill.items.teach.spots import Spot, spots_of

_MAX_CASES = 5
_KEPT = 3
_SEPARATOR = r"\s[-–—|·:»]+\s|:\s"


def field_for_slot(name: str, field_type: str, slot: Slot, peers: Sequence[Node] = ()) -> Field | None:
    """A field whose locators find a slot's values, if there are such locators."""

    def case(filling: Filling) -> Case:
        sample = filling.scope.sample
        wanted = Wanted(Value(name, filling.text, field_type), sample.page.dom.base)
        cut = rf"{re.escape(filling.prefix)}\s*[:：]\s*([^|]+)".replace("\\ ", " ") if filling.prefix else None
        spot = Spot(sample.node(filling.element), Locator("css", "", None, cut), 0)
        return Case(sample.page, sample.node(filling.scope.element), wanted, [spot], peers)

    with suppress(UsageError):
        return _field([case(filling) for filling in slot.fillings[:: len(slot.fillings) // _MAX_CASES or 1]])
    return None


def field_for_values(name: str, samples: Sequence[Sample], values: Sequence[str | None]) -> Field | None:
    """A field whose locators find the given value on each page, in its text or its markup."""
    cases = []
    for sample, text in zip(samples, values, strict=True):
        with suppress(UsageError):  # It was inferred, and is not written on the page.
            wanted = Wanted(Value(name, text or ""), sample.page.dom.base)
            exact = (spot for spot in spots_of(sample.page, wanted) if not spot.is_loose)
            spots = [spot for spot in exact if not _is_in_furniture(sample, spot)]
            spots = _surest_titles(spots) if name == "title" else spots
            cases += [Case(sample.page, sample.page.dom.root, wanted, spots)] if spots else []
    return _field(cases) if 2 * len(cases) > len(samples) else None


def values_of(field: Field, scopes: Sequence[Scope]) -> list[str | None]:
    """A field's value in each scope."""
    found = (next(hits(field, sample.page.dom, sample.node(element)), None) for sample, element in scopes)
    return [str(hit.value) if hit else None for hit in found]


def titles_of(samples: Sequence[Sample]) -> Iterator[list[str | None]]:
    """The ways to title the pages that tell them apart, the best first."""
    titles = _without_site([sample.layout.title for sample in samples])
    headings = [sample.layout.heading_text for sample in samples]
    # A heading may end in a mark for its anchor, and a title may be padded for search engines.
    agreeing = sum(bool(title) and title in heading for title, heading in zip(titles, headings, strict=True))
    are_headed = all(headings) and 2 * agreeing < len(samples)
    for texts in (headings, titles) if are_headed else (titles, headings):
        if len(set(texts)) > len(samples) / 2:
            yield [*texts]


def _without_site(titles: list[str]) -> list[str]:
    """What all titles begin or end with, up to a separator, is the template's."""
    start = re.match(rf".*(?:{_SEPARATOR})", commonprefix(titles))  # noqa: RUF071
    ending = commonprefix([title[::-1] for title in titles])[::-1]  # noqa: RUF071
    end = re.search(rf"(?:{_SEPARATOR}).*", ending)
    return [title.removeprefix(start[0] if start else "").removesuffix(end[0] if end else "") for title in titles]


def _surest_titles(spots: list[Spot]) -> list[Spot]:
    """The title of a section is an <h2>, and the first <h2> of a chapter is not the chapter's title."""
    whole = [spot for spot in spots if not spot.locator.regex]
    main = [spot for spot in whole if getattr(spot.element, "tag", "") in ("title", "h1")]
    return main or [spot for spot in whole if getattr(spot.element, "tag", "") in ("h2", "h3")] or spots


def _is_in_furniture(sample: Sample, spot: Spot) -> bool:
    number = sample.page.numbers.get(spot.element, len(sample.tree.elements))
    return not spot.locator.attribute and any(map(sample.is_furniture, sample.tree.elements[number : number + 1]))


def _field(cases: Sequence[Case]) -> Field | None:
    """Nobody has vouched for the examples, so a spare locator must be right on most of them, or it may be chance."""
    kept, uncovered = list[Locator](), set(range(len(cases)))
    for locator in locators_for(cases, frozenset(case.wanted.text.lower() for case in cases)):
        right = {number for number, case in enumerate(cases) if case.verdict(locator)}
        if locator.path != "head" and (right & uncovered or (2 * len(right) > len(cases) and len(kept) < _KEPT)):
            kept.append(locator)
            uncovered -= right
    return Field(cases[0].wanted.field, cases[0].wanted.type, tuple(kept)) if kept else None


_MAX_DATA = 0.8
_PROSE = 200  # characters on a page
_PHRASE = 20
_DESCRIPTION = re.compile(r"descri|desc\b|beschreib|opis")
_WRAPPERS = frozenset({"div", "main", "article", "section", "table", "tbody", "tr", "td", "center", "form", "font"})


def bodies_of(samples: Sequence[Sample]) -> list[Element]:
    """Each page's element of running text, or []. It descends all pages while one child has nearly all the data."""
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
    """Each page's description, or []. A product's page is mostly other things, so this goes by name."""

    def named(sample: Sample) -> Iterator[Element]:
        for element in sample.tree.elements:
            is_whole = sample.layout.heading and element.holds(sample.layout.heading)
            if _DESCRIPTION.search(element.names) and sample.data_in(element) > _PHRASE and not is_whole:
                yield element

    found = [max(named(sample), key=sample.data_in, default=None) for sample in samples]
    return [each for each in found if each] if all(found) else []


def body_locators(samples: Sequence[Sample], bodies: Sequence[Element]) -> tuple[Locator, ...]:
    """Locators for the bodies, by place as well as by name, since unseen pages may name them differently."""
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
        long_ones = Counter(kind_of(each) for each in children if sample.data_in(each) > _PROSE)
        if not child or long_ones[kind_of(child)] > 1:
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
        if element is None:
            return []
        return ["body"] if element.tag == "body" else [name for name, _ in own_selectors(element)[:2]]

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
