"""Finds items that were added, removed or changed. An item may move between a site's pages, or be on several."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from decimal import Decimal
from itertools import islice
from typing import Any, NamedTuple

from warcmill.items.changes.history import Change, Kind, Pair
from warcmill.items.extract.values.availability import OUT_OF_STOCK, read_notice
from warcmill.items.extract.values.prices import split_prices
from warcmill.items.extract.words import word_likeness
from warcmill.items.identity import Role, Shown
from warcmill.items.page import Page, heading_of, unpacked

# These tick by themselves, or say only where the item stands.
_RESTLESS = re.compile(
    r"(?:^|[._])(?:(?:date|last)?(?:modified|updated)(?:_?(?:at|on|time))?|timestamp|pricevaliduntil|position"
    r"|userinteractioncount|commentcount|views|url|image|thumbnailurl|logo|aggregaterating)(?:$|\.)",
    re.IGNORECASE,
)
_MARKUP = frozenset({"json-ld", "microdata", "rdfa", "opengraph", "microformats"})
_CODES = frozenset({"sku", "gtin", "mpn"})
_WORTH_A_GUESS = frozenset({"name", "headline", "price", "availability", "telephone"})


def differences(old: Shown, new: Shown, *, only_markup: bool = False) -> Iterator[tuple[str, Any, Any]]:
    """The fields that differ, with both values. Of a field with parts, such as hours, only the changed parts."""
    own = list(_of_fields(old, new, only_markup=only_markup))
    if not old.variants.keys() & new.variants.keys():
        yield from own
        return
    labels = _of_variants(old, new)
    for field, was, now in own:
        # The product's price and codes are those of the variant that is shown first, which may now be another.
        is_told = labels.pop((field, comparable(field, was), comparable(field, now)), None)
        is_a_variants = field in _CODES or (field == "price" and _is_listed(was, old) and _is_listed(now, new))
        if is_told or not is_a_variants:
            yield field, was, now
    for (field, _, _), names in labels.items():
        yield f"{field} ({', '.join(names)})", old.variants[names[0]][field], new.variants[names[0]][field]
    if old.variants.keys() != new.variants.keys() and not only_markup:
        yield "variants", list(old.variants), list(new.variants)


def _of_variants(old: Shown, new: Shown) -> dict[tuple[str, object, object], list[str]]:
    """The names of those in which each change is seen."""
    labels = defaultdict(list)
    for label in filter(old.variants.__contains__, new.variants):
        for field, now in new.variants[label].items():
            if now and (was := old.variants[label][field]) and _differs(field, was, now):
                labels[field, comparable(field, was), comparable(field, now)].append(label)
    return labels


def _is_listed(price: Any, item: Shown) -> bool:
    return any(not _differs("price", price, variant["price"]) for variant in item.variants.values())


def _of_fields(old: Shown, new: Shown, *, only_markup: bool) -> Iterator[tuple[str, Any, Any]]:
    for field in (field for field in new.fields if field in old.fields):
        if field == "variants" and (old.variants or new.variants):
            continue
        methods = {old.methods.get(field), new.methods.get(field)}
        if only_markup and not (field in ("price", "availability") and methods <= _MARKUP):
            continue
        if "heuristic" in methods and (field not in _WORTH_A_GUESS or (field, old.type) == ("name", "business")):
            continue
        if field in ("currency", "availability") and None in methods:
            continue  # It came or went with the price.
        was, now = old.fields[field], new.fields[field]
        if field == "price" and None in (was, now) and _is_restocked_or_sold_out(old, new):
            continue
        if isinstance(was, Mapping) and isinstance(now, Mapping):
            parts = [part for part in {**was, **now} if _differs(part, was.get(part), now.get(part))]
            was, now = {part: was.get(part) for part in parts}, {part: now.get(part) for part in parts}
        if _differs(field, was, now):
            yield field, was, now


def _is_restocked_or_sold_out(old: Shown, new: Shown) -> bool:
    states = old.fields.get("availability"), new.fields.get("availability")
    return all(states) and states[0] != states[1]


def comparable(field: str, value: Any) -> object:
    """A value in a form for comparing, in which 19.9 equals 19.90 and a list's order does not count."""
    if isinstance(value, list):
        return tuple(sorted(map(str, value)))
    if value is None:
        return None
    text = " ".join(str(value).split())
    is_amount = "price" in field and re.fullmatch(r"\d{1,12}(?:\.\d{1,6})?", text)
    return Decimal(text) if is_amount else text


def _differs(field: str, old: Any, new: Any) -> bool:
    return comparable(field, old) != comparable(field, new) and not _RESTLESS.search(field)


_NEAR = 6  # lines after the heading


def unpriced(item: Shown, page: Page | None) -> Shown | None:
    """The item without its price, if `page` still has its heading but no price below it."""
    if not page or (item.type, item.role) != ("product", Role.OWN) or any(one.role == Role.OWN for one in page.items):
        return None
    lines = list(unpacked(page.lines))
    if not item.name or heading_of(lines) != item.name:
        return None
    texts = [line.text for line in lines]
    near = texts[texts.index(item.name) + 1 :][:_NEAR]
    state = next(filter(None, (read_notice(text) for text in near)), None)
    if not state and any(split_prices(text)[1] for text in near):
        return None
    methods = {field: method for field, method in item.methods.items() if state or field != "availability"}
    return replace(item, fields={**item.fields, "price": None, "availability": state}, methods=methods)


def has_sold_out(old: Page, new: Page) -> bool:
    """Whether the page's product has lost its price and is now marked as sold out."""
    return any((bare := unpriced(item, new)) and bare.fields["availability"] == OUT_OF_STOCK for item in old.items)


def take_unpriced(pair: Pair, gone: list[Shown], come: list[Shown]) -> list[tuple[Shown, Shown]]:
    """Removes from both lists the items that only lost or regained their price, and returns them as pairs."""
    lost = [(item, bare) for item in gone if (bare := unpriced(item, pair.new))]
    regained = [(bare, item) for item in come if (bare := unpriced(item, pair.old))]
    for item, _ in lost:
        gone.remove(item)
    for _, item in regained:
        come.remove(item)
    return lost + regained


_MAX_CANDIDATES = 50
_LIKE_NAMES = 0.8
_LIST = re.compile(r"List$|Catalog$|Page$")
_PAGINATION = re.compile(r"\?.*|\b(?:page|seite|index|html?|php)|[\d\W_]")
# From the surest way of matching two captures' items to the loosest.
_KEYS: list[Callable[[Shown], Hashable]] = [
    lambda item: repr(item.fields),
    *(lambda item, code=code: item.marks.get(code) for code in ("sku", "gtin", "id")),
    lambda item: (item.marks.get("name"), item.marks["page"]) if "page" in item.marks else None,
    lambda item: item.marks.get("name"),
    lambda item: item.marks.get("label"),
    lambda item: item.link,
]


class _Finding(NamedTuple):
    pair: Pair
    item: Shown
    what: Kind
    field: str
    old: object
    new: object


class _Index:
    def __init__(self, items: Iterable[Shown] = ()) -> None:
        self._by_mark: dict[tuple[str, str], list[Shown]] = defaultdict(list)
        for item in items:
            self.add(item)

    def add(self, item: Shown) -> None:
        for mark in item.marks.items():
            known = self._by_mark[mark]
            # A recommendation on every page must not crowd out the page that is about it.
            known.insert(0 if item.role == Role.OWN else len(known), item)
            del known[_MAX_CANDIDATES:]

    def like(self, item: Shown) -> Iterator[Shown]:
        return (other for mark in item.marks.items() for other in self._by_mark.get(mark, ()) if item.may_be(other))


class ItemChanges:
    """Finds a site's changed items. `explained` holds the pages whose text then need not be compared."""

    def __init__(self, pairs: list[Pair], redesigned: set[Pair]) -> None:
        self.changes: list[Change] = []
        self.explained: set[Pair] = set()
        self._told: dict[Hashable, tuple[_Index, dict[Shown, Change]]] = defaultdict(lambda: (_Index(), {}))
        self._before = _Index(item for pair in pairs for item in _items(pair.old))
        self._after = _Index(item for pair in pairs for item in _items(pair.new) if item.role != Role.ASIDE)
        self._unchecked = {pair.url for pair in pairs if not pair.is_checked}
        # An item that leaves a list may have moved to a page of it that we have not seen.
        self._stale_lists = {_list_of(p.url) for p in pairs if not p.is_checked and is_listing(p.old)}
        self._unread_lists = {_list_of(p.url) for p in pairs if p.failure and not p.old}
        changed = (pair for pair in pairs if pair.is_checked and pair.old is not pair.new)
        found = [one for pair in changed for one in self._compare(pair, is_redesigned=pair in redesigned)]
        # The page that is about an item comes first, so that the change gets its URL.
        for one in sorted(found, key=lambda one: list(Role).index(Role(one.item.role))):
            self._tell(*one)

    def _compare(self, pair: Pair, *, is_redesigned: bool) -> Iterator[_Finding]:
        matched, gone, come = _match(_items(pair.old), _items(pair.new))
        for new in list(come):
            if new.role == Role.OWN and (old := self._renamed(new, gone)):
                gone.remove(old)
            elif not (old := next((one for one in self._before.like(new) if one.role == new.role), None)):
                continue
            come.remove(new)
            matched.append((old, new))
        matched += [] if is_redesigned else take_unpriced(pair, gone, come)
        for old, new in matched:
            if new.variants and new.role == Role.OWN and old.fields.get("price") != new.fields.get("price"):
                self.explained.add(pair)  # The page may only show another variant first.
            for field, was, now in differences(old, new, only_markup=is_redesigned):
                yield _Finding(pair, new, "changed", field, was, now)
        for item in () if is_redesigned else come:
            if self._is_added(pair, item):
                yield _Finding(pair, item, "added", "price", None, item.fields.get("price"))
        for item in () if is_redesigned else gone:
            if self._is_removed(pair, item):
                yield _Finding(pair, item, "removed", "price", item.fields.get("price"), None)

    def _renamed(self, new: Shown, gone: list[Shown]) -> Shown | None:
        """Unless the page now shows another item that the site had, as a "deal of the day" does."""
        old = next((one for one in gone if one.role == Role.OWN and one.may_be(new)), None)
        is_other = old and any(one.name == new.name != old.name for one in self._before.like(new))
        return None if is_other else old

    def _is_added(self, pair: Pair, item: Shown) -> bool:
        may_have_moved = item.role == Role.LISTED and _list_of(pair.url) in self._unread_lists
        is_known = any(_is_same(item, one) for one in self._before.like(item))
        return item.role != Role.ASIDE and not (may_have_moved or is_known)

    def _is_removed(self, pair: Pair, item: Shown) -> bool:
        others = [one for one in self._after.like(item) if _is_same(item, one)]
        if item.role == Role.OWN:
            return not any(one.role == Role.OWN or one.url not in self._unchecked for one in others)
        return item.role == Role.LISTED and not others and _list_of(pair.url) not in self._stale_lists

    def _tell(self, pair: Pair, item: Shown, what: Kind, field: str, old: object, new: object) -> None:
        """Once, however many pages show it."""
        # Hours often stand at the foot of every page, and say nothing of the rest of it.
        if item.role != Role.ASIDE and field != "opening_hours":
            self.explained.add(pair)
        kind = field.partition(" (")[0]  # A listing does not say which variant's price it shows.
        values = (kind, comparable(field, old), comparable(field, new)) if what == "changed" else ()
        index, told = self._told[what, *values]
        alike = (one for one in islice(reversed(told), _MAX_CANDIDATES) if _has_like_name(item, one))
        if earlier := next((one for one in index.like(item) if _is_same(item, one)), None) or next(alike, None):
            told[earlier].pages += earlier.url != item.url
            return
        currency = item.fields.get("currency") if kind == "price" else None
        named = None if old is None and new is None else field
        told[item] = Change(what, item.type, item.name, item.url, pair.time, named, old, new, currency)
        index.add(item)
        self.changes.append(told[item])


def is_listing(page: Page | None) -> bool:
    """Whether a page lists items."""
    return any(item.role == Role.LISTED and item.type != "thing" for item in _items(page))


def _items(page: Page | None) -> list[Shown]:
    """A marked-up list only repeats its entries."""
    shown = (item for item in page.items if item.role != Role.ADVERT) if page else ()
    return [item for item in shown if not (item.type == "thing" and _LIST.search(str(item.fields.get("schema"))))]


def _match(olds: list[Shown], news: list[Shown]) -> tuple[list[tuple[Shown, Shown]], list[Shown], list[Shown]]:
    """The pairs, and what is left of each side."""
    matched: dict[Shown, Shown] = {}
    for key in _KEYS:
        waiting: dict[Hashable, deque[Shown]] = defaultdict(deque)
        for old in olds:
            waiting[old.type, key(old)].append(old)
        for new in news:
            if key(new) is not None and (queue := waiting.get((new.type, key(new)))) and queue[0].may_be(new):
                matched[queue.popleft()] = new
        taken = set(matched.values())
        olds, news = [old for old in olds if old not in matched], [new for new in news if new not in taken]
    return list(matched.items()), olds, news


def _is_same(one: Shown, other: Shown) -> bool:
    """Of two that share a mark. A list's rows may all lead to one page, and a page may be given to another item."""
    shared = {kind for kind, mark in one.marks.items() if other.marks.get(kind) == mark}
    return shared != {"page"} or (one.role == Role.OWN) != (other.role == Role.OWN)


def _has_like_name(one: Shown, other: Shown) -> bool:
    """A listing may shorten a name, or know no link."""
    if one.url == other.url and one.type == other.type:  # the sizes of one shirt
        return one.role == Role.ASIDE and one.name == other.name
    if one.url == other.url:  # A rule for another type has read the same thing.
        return one.name == other.name or one.role == other.role == Role.OWN
    if one.role == other.role == Role.OWN or not (one.name and other.name and one.may_be(other)):
        return False
    first, second = one.marks.get("name", ""), other.marks.get("name", "")
    leads_elsewhere = "page" in one.marks and "page" in other.marks and one.marks["page"] != other.marks["page"]
    is_like = f"{first} " in f"{second} " or f"{second} " in f"{first} " or word_likeness(first, second) >= _LIKE_NAMES
    return first == second or (is_like and one.role != other.role and not leads_elsewhere)


def _list_of(url: str) -> str:
    """The same for every page of one list."""
    return _PAGINATION.sub("", url.split("/", 3)[3])
