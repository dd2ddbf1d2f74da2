"""Pages added, removed and changed, where no item tells of it."""

from collections.abc import Iterable, Iterator

from warcmill.items.changes.fields import comparable
from warcmill.items.changes.findings import Change
from warcmill.items.changes.history import Pair
from warcmill.items.changes.lines import edit_of, lines_of
from warcmill.items.changes.noise import Noise, Teasers
from warcmill.items.changes.of_items import ItemChanges, is_listing
from warcmill.items.changes.of_prices import TextPrices, count_prices
from warcmill.items.extract.values.hours_lines import is_about_hours
from warcmill.items.extract.values.prices import split_prices
from warcmill.items.identity import plain_name

_LONGEST_QUOTE = 1000


def text_changes(pairs: list[Pair], items: ItemChanges) -> list[Change]:
    """A listing is its items, so its text is not compared."""
    checked = [pair for pair in pairs if pair.is_checked]
    unexplained = [p for p in checked if p not in items.explained and not is_listing(p.old) and not is_listing(p.new)]
    changes = [_came_or_went(pair) for pair in unexplained if bool(pair.old) != bool(pair.new)]
    texts = {pair: (lines_of(pair.old), lines_of(pair.new)) for pair in checked if pair.old and pair.new}
    edits = {pair: edit_of(old, new) for pair, (old, new) in texts.items() if old != new}
    noise, teasers, prices = Noise(texts, edits), Teasers(pairs), TextPrices(items.changes)
    left = {
        pair: edit
        for pair in unexplained
        if pair in edits and any(edit := teasers.without(pair, texts[pair], noise.without(pair, edits[pair])))
    }
    # A page about one thing comes first, so that the change bears its address.
    for pair in sorted(left, key=lambda pair: count_prices(texts[pair][1])):
        left[pair] = prices.take(pair, *texts[pair], left[pair])
    old_values, new_values = (_Values([*items.changes, *changes], side) for side in ("old", "new"))
    told: dict[tuple[str | None, ...], Change] = {}
    for pair, (removed, added) in left.items():
        quotes = _quote(old_values.without(removed.values())), _quote(new_values.without(added.values()))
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


def _quote(lines: Iterable[str]) -> str | None:
    text = " ¶ ".join(lines)
    return f"{text[:_LONGEST_QUOTE]}…" if len(text) > _LONGEST_QUOTE else text or None
