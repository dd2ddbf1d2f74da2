"""A listing's records, from the values of one or two of them.

It works outwards from the example and not from layout.repeated, since a person may want a list that looks like a menu.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from warcmill.items.rules.applying import MAX_RECORDS, records_of
from warcmill.items.rules.dom import Node, text_of
from warcmill.items.rules.model import Locator, part_of
from warcmill.items.teach.examples import ExamplePage
from warcmill.items.teach.selectors import classes_of, own_selectors, path_to, selectors_of, tag_of
from warcmill.items.teach.spots import Spot

_ALIKE = 0.5
_MUCH_ALIKE = 0.7
_MAX_SHAPE = 200
_KEPT = 2


class Record(NamedTuple):
    """One entry of a listing, and the others like it."""

    page: ExamplePage
    element: Node
    peers: list[Node]  # itself too


def record_of(page: ExamplePage, fields: Sequence[list[Spot]], *, is_certain: bool) -> Record | None:
    """The repeated element that holds a spot of every field. Unless `is_certain`, the page may be about one thing."""
    places = [[spot.element for spot in spots if spot.element is not None] for spots in fields]
    if not all(places) or (not is_certain and any(_names_the_page(page, one) for spots in fields for one in spots)):
        return None
    holders = set.intersection(*({each for one in spots for each in (one, *one.iterancestors())} for spots in places))
    # A name is on a page once, and a price may be there many times.
    rarest = min(places, key=len)
    for anchor in rarest[: 20 if is_certain else 1]:
        record = _repeated(page, [each for each in (anchor, *anchor.iterancestors()) if each in holders])
        if record and (is_certain or len(fields) > 1 or _is_plainly_a_list(record, anchor)):
            return record
    return None


def each_for(records: Sequence[Record], data: frozenset[str]) -> tuple[Locator, ...]:
    """The locators that select the records most exactly."""

    def fit(locator: Locator) -> float:
        found = [set(records_of(locator, record.page.dom)) for record in records]
        if not all(record.element in own for record, own in zip(records, found, strict=True)):
            return 0
        return min(
            2 * len(own & {*one.peers}) / (len(own) + len(one.peers)) for one, own in zip(records, found, strict=True)
        )

    proposed = [dict(_containers(record, data)) for record in records]
    priors = {locator: prior for own in proposed for locator, prior in own.items()}
    fits = {locator: fit(locator) for locator in priors}
    ranked = sorted(priors, key=lambda locator: -(fits[locator] + priors[locator] / 10))
    if not any(fits.values()):  # The examples are records of different kinds.
        paths = dict.fromkeys(max(own, key=own.__getitem__).path for own in proposed)
        return (Locator("css", ", ".join(paths)),)
    ranked = [locator for locator in ranked if fits[locator] > 0.7 * max(fits.values())]
    return tuple(locator for locator in ranked if fits[locator] >= fits[ranked[0]] - 0.1)[:_KEPT]


def _containers(record: Record, data: frozenset[str]) -> Iterator[tuple[Locator, float]]:
    path = path_to(record.element, record.page.dom.root)
    tags = list(map(tag_of, path))
    yield Locator("css", " > ".join(tags)), -2
    own = [(name, min(score, 2)) for name, score in own_selectors(record.element, data) if "#" not in name]
    yield from ((Locator("css", name), score + 0.2 if score > 1 else score - 1) for name, score in own)
    for depth in range(len(path) - 2, max(len(path) - 6, -1), -1):
        for name, score in own_selectors(path[depth], data)[:2] or [(tags[depth], -2)]:
            for last, bonus in [(tags[-1], 0), *own[:1]]:
                steps = " > ".join([name, *tags[depth + 1 : -1], last])
                yield Locator("css", steps), min(score, 2) / 2 + bonus / 2 - 0.2 * (len(path) - depth)


def _repeated(page: ExamplePage, lineage: list[Node]) -> Record | None:
    """The first that has peers, widened as far as it stays one record, so that it holds fields not yet taught."""
    record = None
    for element in lineage:
        if element.getparent() is None or (page.only_h1 is not None and page.only_h1 in element.iter("h1")):
            break
        if record:
            parents = list(dict.fromkeys(peer.getparent() for peer in record.peers))
            if len(parents) < len(record.peers):
                break
            record = Record(page, element, parents)
        elif len(peers := _peers(page, element)) > 1:
            record = Record(page, element, peers)
    return record


def _peers(page: ExamplePage, element: Node) -> list[Node]:
    """Cousins count as well as siblings, since a grid has rows."""
    level = [page.dom.root]
    for step in path_to(element, page.dom.root):
        level = [child for parent in level for child in parent if child.tag == step.tag]
    shape = _shape(element)
    shapes = {each: _shape(each) for each in [element, *level[:MAX_RECORDS]]}
    likeness = {each: len(shape & other) / len(shape | other) for each, other in shapes.items()}
    # Another list, such as a menu, may look somewhat like this one. Another row has a record that looks just like it.
    rows = {each.getparent() for each in likeness if likeness[each] >= _MUCH_ALIKE}
    return [each for each in likeness if likeness[each] >= _ALIKE and each.getparent() in rows]


def _shape(element: Node) -> set[str]:
    parts = islice(element.iter(), _MAX_SHAPE)
    return {f"{each.tag}.{name}" for each in parts for name in classes_of(each)[:2] or [""]}


def _names_the_page(page: ExamplePage, spot: Spot) -> bool:
    """It is the page's heading, a code in its URL, or of the one thing that its markup is about."""
    if spot.element is not None:
        return spot.element is page.only_h1 and not spot.locator.regex and not spot.is_loose
    if spot.locator.kind == "json_ld":
        kind, *names = spot.locator.path.split(".")
        is_alone = sum(kind in thing.types for thing in page.dom.json_ld) == 1
        return is_alone and (kind == "Product" or names == ["headline"])
    return spot.locator.kind == "url" and bool(re.search(r"\d", part_of(page.dom.url, spot.locator.path) or ""))


def _is_plainly_a_list(record: Record, anchor: Node) -> bool:
    """Going by one value, which might be a row of a product's details or a paragraph of its description."""
    labelled = any(each.family == "label" for each in selectors_of(anchor, record.page.dom.root, frozenset()))
    is_framed = record.element.tag in ("li", "tr", "article") or (len(record.element) and classes_of(record.element))
    return len({text_of(peer, 200) for peer in record.peers[:20]}) >= 3 and bool(is_framed) and not labelled
