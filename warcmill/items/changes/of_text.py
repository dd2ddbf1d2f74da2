"""Changes that no item accounts for: pages added or removed, and new prices and lines in a page's text."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from warcmill.items.changes.history import Change, Pair
from warcmill.items.changes.lines import Edit, Lines, Noise, Place, Teasers, edit_of, lines_of
from warcmill.items.changes.of_items import ItemChanges, comparable, is_listing
from warcmill.items.changes.quotes import in_context
from warcmill.items.extract.values.hours import is_about_hours
from warcmill.items.extract.values.prices import Price, decimal_string, split_prices
from warcmill.items.identity import plain_name
from warcmill.items.page import Line, heading_of

_MAX_LABEL = 100
_CURRENCY_LETTERS = 3
_MAX_CANDIDATES = 200


class _Repriced(NamedTuple):
    label: str
    old: Price
    new: Price
    places: tuple[Place, Place]


class _TextPrices:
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


def _count_prices(lines: Lines) -> int:
    return sum(bool(split_prices(text)[1]) for text in lines.values())


def _subject(lines: Lines) -> str:
    """The heading of a page with one price. Empty for any other."""
    heading = heading_of(Line(slot, text) for (slot, _), text in lines.items())
    return heading or lines.get(("title", 0), "") if _count_prices(lines) == 1 else ""


def _labelled(lines: Lines, slots: set[str], step: int) -> Lines:
    texts, priced = ["", *lines.values(), ""], {}
    for number, (place, text) in enumerate(lines.items(), 1):
        if place[0] in slots and (split := split_prices(text))[1]:
            is_bare = sum(map(str.isalpha, split[0])) <= _CURRENCY_LETTERS
            label = split_prices(texts[number + step])[0][:_MAX_LABEL]
            priced[place] = f"{label} | {text}" if is_bare else text
    return priced


def _repriced(edit: Edit) -> Iterator[_Repriced]:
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
                yield _Repriced(re.sub(r"^[\s|]+|[\s|:$€£¥–-]+$", "", shape), *changed, (old_place, place))


def text_changes(pairs: list[Pair], items: ItemChanges) -> list[Change]:
    """The changes to pages that their items do not explain. The text of a listing is not compared."""
    checked = [pair for pair in pairs if pair.is_checked]
    unexplained = [p for p in checked if p not in items.explained and not is_listing(p.old) and not is_listing(p.new)]
    changes = [_came_or_went(pair) for pair in unexplained if bool(pair.old) != bool(pair.new)]
    texts = {pair: (lines_of(pair.old), lines_of(pair.new)) for pair in checked if pair.old and pair.new}
    edits = {pair: edit_of(old, new) for pair, (old, new) in texts.items() if old != new}
    noise, teasers, prices = Noise(texts, edits), Teasers(pairs), _TextPrices(items.changes)
    left = {
        pair: edit
        for pair in unexplained
        if pair in edits and any(edit := teasers.without(pair, texts[pair], noise.without(pair, edits[pair])))
    }
    # A page about one thing comes first, so that the change gets its URL.
    for pair in sorted(left, key=lambda pair: _count_prices(texts[pair][1])):
        left[pair] = prices.take(pair, *texts[pair], left[pair])
    old_values, new_values = (_Values([*items.changes, *changes], side) for side in ("old", "new"))
    told: dict[tuple[str | None, ...], Change] = {}
    for pair, (removed, added) in left.items():
        lines = old_values.without(removed.values()), new_values.without(added.values())
        was, now = in_context(*map(" ¶ ".join, lines))
        quotes = was or None, now or None
        if quotes in told:
            told[quotes].pages += 1
        elif any(quotes) and pair.new:
            told[quotes] = Change("changed", "page", pair.new.title or None, pair.url, pair.time, "text", *quotes)
    return changes + prices.changes + list(told.values())


def _came_or_went(pair: Pair) -> Change:
    page = pair.new or pair.old
    return Change("added" if pair.new else "removed", "page", (page and page.title) or None, pair.url, pair.time)


class _Values:
    """What the changes of items have told already. A teaser on another page says it again."""

    def __init__(self, changes: Iterable[Change], side: str) -> None:
        self._amounts, self._texts = set[object](), set[str]()
        self._has_hours = False
        for change in changes:
            self._has_hours |= change.field == "opening_hours"
            if (value := getattr(change, side)) is not None and change.field == "price":
                self._amounts.add(comparable("price", value))
            elif isinstance(value, str):
                self._texts.add(plain_name(value))
            if change.name and change.change == ("added" if side == "new" else "removed"):
                self._texts.add(plain_name(change.name))

    def without(self, lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            words, prices = split_prices(line)
            is_told = {plain_name(line), plain_name(words)} & self._texts or (self._has_hours and is_about_hours(line))
            if not is_told and not any(price.amount in self._amounts for price in prices):
                yield line
