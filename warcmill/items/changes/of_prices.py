"""New prices in the text of pages on which no item was recognised. Each is one change, as an item's would be."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from warcmill.items.changes.fields import comparable
from warcmill.items.changes.findings import Change
from warcmill.items.changes.history import Pair
from warcmill.items.changes.lines import Edit, Lines, Place, edit_of
from warcmill.items.extract.values.prices import Price, decimal_string, split_prices
from warcmill.items.identity import plain_name
from warcmill.items.page_text import Line, heading_of

_LONGEST_LABEL = 100
_CURRENCY_LETTERS = 3
_MAX_CANDIDATES = 200


class Repriced(NamedTuple):
    label: str
    old: Price
    new: Price
    places: tuple[Place, Place]


class TextPrices:
    def __init__(self, told: Iterable[Change]) -> None:
        self.changes: list[Change] = []
        self._told: dict[object, list[Change]] = defaultdict(list)
        for change in told:
            if change.change == "changed":
                self._told[comparable("price", change.old), comparable("price", change.new)].append(change)

    def take(self, pair: Pair, old: Lines, new: Lines, edit: Edit) -> Edit:
        """Returns what is left of the edit."""
        slots = {place[0] for side in edit for place, text in side.items() if split_prices(text)[1]}
        if not slots:
            return edit
        # A price on a line of its own belongs to the line before it or to the one after, whichever changes less.
        edits = (edit_of(_labelled(old, slots, step), _labelled(new, slots, step)) for step in (-1, 1))
        labelled = min(edits, key=lambda each: len(each.added))
        found = list(_repriced(labelled))
        subject, used = _subject(new), set[int]()
        for label, was, now, _ in found:
            self._tell(pair, subject or label, f"{subject} {label}", was, now, used, is_own=bool(subject))
        taken = [{side[one.places[i]] for one in found} for i, side in enumerate((old, new))]
        return Edit(*({p: text for p, text in side.items() if text not in taken[i]} for i, side in enumerate(edit)))

    def _tell(self, pair: Pair, name: str, words: str, old: Price, new: Price, used: set[int], *, is_own: bool) -> None:
        """A list may call a product anything, so there the amounts are enough to know a change again."""
        told = self._told[old.amount, new.amount]
        others = [change for change in told[-_MAX_CANDIDATES:] if change.url != pair.url and id(change) not in used]
        named = [change for change in others if f" {plain_name(change.name or '')} " in f" {plain_name(words)} "]
        if earlier := next(iter(named or (() if is_own else others)), None):
            earlier.pages += 1
            used.add(id(earlier))
        else:
            amounts = decimal_string(old.amount), decimal_string(new.amount)
            told.append(Change("changed", "page", name or None, pair.url, pair.time, "price", *amounts, new.currency))
            self.changes.append(told[-1])


def count_prices(lines: Lines) -> int:
    return sum(bool(split_prices(text)[1]) for text in lines.values())


def _subject(lines: Lines) -> str:
    """The heading of a page with one price. Empty for any other."""
    heading = heading_of(Line(slot, text) for (slot, _), text in lines.items())
    return heading or lines.get(("title", 0), "") if count_prices(lines) == 1 else ""


def _labelled(lines: Lines, slots: set[str], step: int) -> Lines:
    texts, priced = ["", *lines.values(), ""], {}
    for number, (place, text) in enumerate(lines.items(), 1):
        if place[0] in slots and (split := split_prices(text))[1]:
            is_bare = sum(map(str.isalpha, split[0])) <= _CURRENCY_LETTERS
            label = split_prices(texts[number + step])[0][:_LONGEST_LABEL]
            priced[place] = f"{label} | {text}" if is_bare else text
    return priced


def _repriced(edit: Edit) -> Iterator[Repriced]:
    waiting: dict[str, deque[tuple[Place, list[Price]]]] = defaultdict(deque)
    for place, text in edit.removed.items():
        shape, prices = split_prices(text)
        waiting[shape].append((place, prices))
    for place, text in edit.added.items():
        shape, prices = split_prices(text)
        if waiting[shape]:
            old_place, olds = waiting[shape].popleft()
            pairs = ((old, new) for old, new in zip(olds, prices, strict=False) if old.amount != new.amount)
            if changed := next(pairs, None):
                yield Repriced(re.sub(r"^[\s|]+|[\s|:$€£¥–-]+$", "", shape), *changed, (old_place, place))
