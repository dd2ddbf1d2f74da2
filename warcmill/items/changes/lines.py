"""Which lines a page has lost and gained, apart from noise: clocks, counters, adverts and teasers for other pages."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from warcmill.items.changes.history import Pair
from warcmill.items.extract.values.hours import find_time_range
from warcmill.items.extract.values.prices import split_prices
from warcmill.items.identity import Role, plain_name
from warcmill.items.page import Line, Page, heading_of, unpacked
from warcmill.parse.signatures.fingerprint import EMPTY_LINE, line_fingerprint

Place = tuple[str, int]  # a slot, and which of the page's lines in that slot
Lines = dict[Place, str]


class Edit(NamedTuple):
    """The lines that a page has lost and gained."""

    removed: Lines
    added: Lines


def lines_of(page: Page) -> Lines:
    """A page's title and lines, by their place in the template."""
    lines, counts = {}, Counter[str]()
    for slot, text in [*([Line("title", page.title)] if page.title else []), *unpacked(page.lines)]:
        lines[slot, counts[slot]] = text
        counts[slot] += 1
    return lines


def edit_of(old: Lines, new: Lines) -> Edit:
    """The difference between two versions of a page, ignoring the order of lines and any clocks and counters."""
    for key in str, _key:
        old, new = _lacking(old, new, key), _lacking(new, old, key)
    return Edit(*({place: text for place, text in side.items() if _key(text) != EMPTY_LINE} for side in (old, new)))


def _key(text: str) -> int | str:
    return line_fingerprint(text, has_hours=bool(find_time_range(text)))


def _lacking(lines: Lines, others: Lines, key: Callable[[str], object]) -> Lines:
    left, lacking = Counter(map(key, others.values())), {}
    for place, text in lines.items():
        left[known := key(text)] -= 1
        if left[known] < 0:
            lacking[place] = text
    return lacking


_MAX_ADVERT = 200
_MIN_WORDS_IN_AN_ADVERT = 3
_HEADING = re.compile(r"(?:^|>)(?:title|h1)\b[^>]*$")


class Noise:
    """Removes rotating adverts, and list entries that only moved between pages, from a page's edit."""

    def __init__(self, texts: dict[Pair, tuple[Lines, Lines]], edits: dict[Pair, Edit]) -> None:
        self._texts = texts
        having = Counter(place for old, new in texts.values() for place in old.keys() & new.keys())
        swaps = [
            (p, edit.removed[p], edit.added[p]) for edit in edits.values() for p in edit.removed if p in edit.added
        ]
        swapped = Counter(place for place, _, _ in swaps)
        # Where only ever the amounts change, they are prices.
        reworded = {place for place, old, new in swaps if not _differs_in_amounts(old, new)}
        self._restless = {place for place in reworded if swapped[place] >= 2 and 2 * swapped[place] > having[place]}
        self._shown: dict[tuple[Place, str], set[Pair]] = defaultdict(set)
        for pair, sides in texts.items():
            for line in (line for side in sides for line in side.items() if line[0] in reworded):
                self._shown[line].add(pair)
        left, arrived = ({(p[0], text) for edit in edits.values() for p, text in edit[i].items()} for i in (0, 1))
        self._moved = left & arrived

    def without(self, pair: Pair, edit: Edit) -> Edit:
        rotating = {place for place in edit.removed if place in edit.added and self._rotates(pair, place, edit)}
        listed = {slot for side in self._texts[pair] for slot, number in side if number}

        def is_noise(place: Place, text: str) -> bool:
            return place in rotating or (place[0] in listed and (place[0], text) in self._moved)

        return Edit(*({place: text for place, text in side.items() if not is_noise(place, text)} for side in edit))

    def _rotates(self, pair: Pair, place: Place, edit: Edit) -> bool:
        texts = edit.removed[place], edit.added[place]
        is_pooled = all(
            len(self._shown[place, text]) > 1 and len(text.split()) >= _MIN_WORDS_IN_AN_ADVERT for text in texts
        )
        if not (is_pooled or place in self._restless) or max(map(len, texts)) > _MAX_ADVERT:
            return False
        is_bulk = "." not in place[0] and 2 * len(texts[1]) > sum(map(len, self._texts[pair][1].values()))
        return not (is_bulk or _HEADING.search(place[0]))


def _differs_in_amounts(old: str, new: str) -> bool:
    (old_shape, old_amounts), (new_shape, _) = split_prices(old), split_prices(new)
    return bool(old_amounts) and old_shape == new_shape


_MAX_LINES = 3  # after a teaser's title


class Teasers:
    """Removes teasers for the site's other pages from a page's edit."""

    def __init__(self, pairs: list[Pair]) -> None:
        self._pairs = pairs

    @cached_property
    def _pages(self) -> dict[str, set[str]]:
        """The pages' URLs by their names."""
        pages: dict[str, set[str]] = defaultdict(set)
        for pair in self._pairs:
            for name in (name for page in (pair.old, pair.new) if page for name in _names(page)):
                pages[plain_name(name)].add(pair.url)
        pages.pop("", None)
        return pages

    def without(self, pair: Pair, texts: tuple[Lines, Lines], edit: Edit) -> Edit:
        sides = []
        for side, lines, others in zip(edit, texts, reversed(texts), strict=True):
            dropped = self._places(pair.url, lines, others) if side else set()
            sides.append({place: text for place, text in side.items() if place not in dropped})
        return Edit(*sides)

    def _places(self, url: str, lines: Lines, others: Lines) -> set[Place]:
        """Of the titles that `others` lacks, and of the lines that the template puts after each."""
        kept = {(slot, text) for (slot, _), text in others.items()}
        steps = Counter(pairwise(slot for slot, _ in lines))
        order, places = list(lines), set()
        for number, title in enumerate(order):
            # A list of the most read may name the page that it is on.
            named = self._pages.get(plain_name(lines[title]))
            if not named or (url in named and (title[0], 1) not in lines) or (title[0], lines[title]) in kept:
                continue
            places.add(title)
            for before, place in pairwise(order[number : number + _MAX_LINES + 1]):
                if place[0] == title[0] or steps[before[0], place[0]] < 2:
                    break
                places.add(place)
        return places


def _names(page: Page) -> list[str]:
    own = [item.name for item in page.items if item.role == Role.OWN and item.type != "business" and item.name]
    return [*own, heading_of(unpacked(page.lines))]
