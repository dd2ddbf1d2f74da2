"""Fields from slots and from values that are known, with locators chosen as for a taught rule."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile

from warcmill.errors import UsageError
from warcmill.items.proposal.samples import Sample
from warcmill.items.proposal.slots import Filling, Scope, Slot
from warcmill.items.rules import Field, Locator
from warcmill.items.rules.applying import hits
from warcmill.items.rules.dom import Node
from warcmill.items.teach.choosing import Case, locators_for
from warcmill.items.teach.spots import Spot, spots_of
from warcmill.items.teach.wanted import Value, Wanted

_MAX_CASES = 5
_KEPT = 3
_SEPARATOR = r"\s[-–—|·:»]+\s|:\s"


def field_for_slot(name: str, field_type: str, slot: Slot, peers: Sequence[Node] = ()) -> Field | None:
    def case(filling: Filling) -> Case:
        sample = filling.scope.sample
        wanted = Wanted(Value(name, filling.text, field_type), sample.page.dom.base)
        cut = rf"{re.escape(filling.prefix)}\s*[:：]\s*([^|]+)".replace("\\ ", " ") if filling.prefix else None
        spot = Spot(sample.node(filling.element), Locator("css", "", None, cut), 0)
        return Case(sample.page, _node(filling.scope), wanted, [spot], peers)

    with suppress(UsageError):
        return _field([case(filling) for filling in slot.fillings[:: len(slot.fillings) // _MAX_CASES or 1]])
    return None


def field_for_values(name: str, samples: Sequence[Sample], values: Sequence[str | None]) -> Field | None:
    """Wherever the pages hold them, markup included."""
    cases = []
    for sample, text in zip(samples, values, strict=True):
        with suppress(UsageError):  # It was inferred, and is not written on the page.
            wanted = Wanted(Value(name, text or ""), sample.page.dom.base)
            spots = [
                spot
                for spot in spots_of(sample.page, wanted)
                if not spot.is_loose and not _is_in_furniture(sample, spot)
            ]
            spots = _surest_titles(spots) if name == "title" else spots
            cases += [Case(sample.page, sample.page.dom.root, wanted, spots)] if spots else []
    return _field(cases) if 2 * len(cases) > len(samples) else None


def values_of(field: Field, scopes: Sequence[Scope]) -> list[str | None]:
    found = (next(hits(field, scope.sample.page.dom, _node(scope)), None) for scope in scopes)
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
    start = re.match(rf".*(?:{_SEPARATOR})", _shared_start(titles))
    end = re.search(rf"(?:{_SEPARATOR}).*", _shared_start([title[::-1] for title in titles])[::-1])
    return [title.removeprefix(start[0] if start else "").removesuffix(end[0] if end else "") for title in titles]


def _shared_start(texts: list[str]) -> str:
    return "".join(column[0] for column in takewhile(lambda column: len(set(column)) == 1, zip(*texts, strict=False)))


def _surest_titles(spots: list[Spot]) -> list[Spot]:
    """The title of a section is an <h2>, and the first <h2> of a chapter is not the chapter's title."""
    whole = [spot for spot in spots if not spot.locator.regex]
    ranks = ("title", "h1"), ("h2", "h3")
    return next(
        filter(None, ([spot for spot in whole if getattr(spot.element, "tag", "") in tags] for tags in ranks)), spots
    )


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


def _node(scope: Scope) -> Node:
    return scope.sample.node(scope.element)
