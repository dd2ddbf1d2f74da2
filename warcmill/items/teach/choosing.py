"""Which locators a field keeps, and in which order."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from warcmill.items.rules.applying import hits
from warcmill.items.rules.dom import Node, price_text_of
from warcmill.items.rules.model import Field, Locator
from warcmill.items.teach.examples import NUMERIC, ExamplePage, Wanted
from warcmill.items.teach.selectors import selectors_of
from warcmill.items.teach.spots import Spot, by_label_alone

_KEPT = 5
_KEPT_IN_ALL = 12  # after teaching again and again
_MAX_SPOTS = 40
_MAX_TRIED = 90  # for each example
_MAX_PEERS = 40
_MAX_PRICE_LETTERS = 12
_MARGIN = 4.5  # A locator that scores this much below the best is likelier to mislead than to help.
_SYNONYMS = {
    "price": "price|preis|prix|precio|prezzo|preco|prijs|cena|amount",
    "sku": "sku|code|artikel|article|item.?n|product.?(?:id|n)|ref",
    "name": "name|title|heading",
    "availability": "availab|stock",
}
_OTHER_PRICE = re.compile(r"(?:old|was|rrp|regular|list|original|normal|strike|min|max|low|high|total|ship|unit)")


class Case(NamedTuple):
    """One value of one example."""

    page: ExamplePage
    scope: Node
    wanted: Wanted
    spots: list[Spot]
    peers: Sequence[Node] = ()  # a listing's records

    def values(self, locator: Locator, scope: Node | None = None) -> Iterator[Any]:
        field = Field(self.wanted.field, self.wanted.type, (locator,))
        return (hit.value for hit in hits(field, self.page.dom, self.scope if scope is None else scope))

    def accepts(self, value: Any) -> bool:
        return self.wanted.is_part_of(value) if self.spots[0].is_loose else self.wanted.is_given_by(value)

    def verdict(self, locator: Locator) -> bool | None:
        """Whether a locator finds the wanted value, or None if it finds nothing."""
        return next(map(self.accepts, self.values(locator)), None)


class _Candidate(NamedTuple):
    locator: Locator
    score: float
    family: str
    is_firm: bool = True  # It names the value, and does not merely count up to it.
    verdicts: tuple[bool | None, ...] = ()


def locators_for(cases: Sequence[Case], data: frozenset[str], known: Sequence[Locator] = ()) -> tuple[Locator, ...]:
    """Chooses a field's locators. Known ones stay first, for earlier examples, unless they are wrong on these."""
    proposed = {each.locator: each for case in cases for each in _proposed(case, data)}
    tried = filter(None, (_tried(candidate, cases) for candidate in proposed.values()))
    ranked = sorted(tried, key=lambda each: (-each.verdicts.count(True), each.locator.kind == "url", -each.score))
    chosen = _covering(ranked, len(cases))
    new = [each.locator for each in _with_spares(chosen, ranked)]
    wrong = [locator for locator in known if False in (case.verdict(locator) for case in cases)]
    fine = [locator for locator in known if locator not in wrong]
    room = max(len(chosen), _KEPT_IN_ALL - len(known))
    return tuple(dict.fromkeys([*fine, *[locator for locator in new if locator not in fine][:room], *wrong]))


def _proposed(case: Case, data: frozenset[str]) -> list[_Candidate]:
    def affinity(locator: Locator) -> float:
        return _affinity(f"{locator.path} {locator.attribute or ''} {locator.regex or ''}", case.wanted)

    def spot_score(spot: Spot) -> float:
        names = " ".join(spot.element.values())[:300] if spot.element is not None else ""
        return spot.score + max(affinity(spot.locator), _affinity(names, case.wanted))

    candidates = []
    for spot in sorted(case.spots, key=spot_score, reverse=True)[:_MAX_SPOTS]:
        if spot.element is None:
            candidates.append(_Candidate(spot.locator, spot.score, spot.locator.kind))
            continue
        if not case.peers and (anywhere := by_label_alone(spot.locator.regex or "")) and not spot.locator.attribute:
            candidates.append(_Candidate(Locator("css", "body", None, anywhere), spot.score, "text"))
        for kind, path, score, family in selectors_of(spot.element, case.scope, data):
            locator = replace(spot.locator, kind=kind, path=path)
            if family == "tag" and (attribute := locator.attribute or "").startswith("data-"):
                locator, score = replace(locator, path=f"{path}[{attribute}]"), 0.8
            kin = "attribute" if locator.attribute else family
            is_firm = family != "position" and _is_telling(locator, spot, case.wanted)
            candidates.append(_Candidate(locator, spot.score + score, kin, is_firm))
    candidates = [each._replace(score=each.score + affinity(each.locator)) for each in candidates]
    candidates.sort(key=lambda each: -each.score)
    last_resorts = [each for each in candidates[_MAX_TRIED:] if not each.is_firm or each.locator.kind == "url"][:5]
    return (candidates[:_MAX_TRIED] + last_resorts)[::-1]  # Of two that are the same, the later counts.


def _is_telling(locator: Locator, spot: Spot, wanted: Wanted) -> bool:
    """Whether it would find nothing on a page that lacks the value. Any <span> has a text, and any card a number."""
    if locator.attribute or (locator.regex and locator.regex[0].isalpha()):
        return True
    if re.fullmatch(r"\.|(?!h\d|time|title)\w+", locator.path):
        return False
    return wanted.type not in NUMERIC or sum(map(str.isalpha, price_text_of(spot.element))) <= _MAX_PRICE_LETTERS


def _affinity(names: str, wanted: Wanted) -> float:
    """Whether the page calls it what the person does."""
    names, field = names.lower(), wanted.field.lower()
    words = [word for word in re.split("[_-]", field) if len(word) > 2]
    if field == "price" and _OTHER_PRICE.search(names):
        return 1.5 * bool(re.search(_SYNONYMS[field], names))
    if words and all(word in names for word in words):
        return 3
    if re.search(_SYNONYMS.get(field) or _SYNONYMS.get(wanted.type) or "$^", names):
        return 2
    # Any short number turns up on a page by chance.
    return -1.5 if wanted.type in NUMERIC and len(wanted.text) < 4 else 0


def _tried(candidate: _Candidate, cases: Sequence[Case]) -> _Candidate | None:
    locator, score, is_firm = candidate.locator, candidate.score, candidate.is_firm
    if locator.fault():
        return None
    found = [list(map(case.accepts, islice(case.values(locator), 10))) for case in cases]
    verdicts = tuple(each[0] if each else None for each in found)
    if True not in verdicts:
        return None
    if not all(map(all, found)) and locator.kind != "json_ld":
        score, is_firm = score - 2, False
    if peers := cases[0].peers[:_MAX_PEERS]:
        values = [value for peer in peers for value in islice(cases[0].values(locator, peer), 1)]
        score += 8 * len(values) / len(peers) - 8 + (len(set(map(str, values))) > 1)
        score -= 4 * any(str(value).endswith(("...", "…")) for value in values)  # An attribute may hold it whole.
    return candidate._replace(score=score, is_firm=is_firm, verdicts=verdicts)


def _covering(ranked: list[_Candidate], count: int) -> list[_Candidate]:
    """Each is right on some of the examples that those before it find nothing on, and if possible wrong on none."""
    chosen, left = [], set(range(count))
    while useful := [each for each in ranked if any(each.verdicts[case] for case in left)]:
        best = min(useful, key=lambda each: sum(each.verdicts[case] is False for case in left))
        chosen.append(best)
        left = {case for case in left if best.verdicts[case] is None}
    return chosen


def _with_spares(chosen: list[_Candidate], ranked: list[_Candidate]) -> list[_Candidate]:
    """Where a field is missing, counting would find its neighbour. So only firm locators are spares."""
    kept, least = list(chosen), max((each.score for each in chosen), default=0) - _MARGIN
    spares = [each for each in ranked if each.is_firm and False not in each.verdicts and each not in chosen]
    for most in 1, 2:  # of a family
        for spare in spares:
            is_new = sum(each.family == spare.family for each in kept) < most and spare not in kept
            is_new &= not any(_depends_on(spare.locator, each.locator) for each in kept)
            if is_new and spare.score >= least and len(kept) < _KEPT and spare.locator.kind != "url":
                kept.append(spare)
    kept[len(chosen) :] = sorted(kept[len(chosen) :], key=ranked.index)
    return kept + [each for each in spares if each.locator.kind == "url"][:1]


def _depends_on(spare: Locator, kept: Locator) -> bool:
    """Whether it would surely break with it, as `#offer span.price` would with `span.price`."""
    if spare.regex and spare.regex == kept.regex and spare.path.isalnum():
        return True
    names = re.findall(r"[.#][\w-]+|\[[^]]+\]", kept.path)
    return spare.kind == kept.kind == "css" and bool(names) and all(name in spare.path for name in names)
