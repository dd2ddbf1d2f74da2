"""Items added, removed and changed. An item belongs to its site: it may move between pages, or stand on several."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from warcmill.items.changes.fields import comparable, differences
from warcmill.items.changes.findings import Change, Kind
from warcmill.items.changes.history import Pair
from warcmill.items.changes.unpriced import take_unpriced
from warcmill.items.extract.words import word_likeness
from warcmill.items.identity import Shown
from warcmill.items.page import Page
from warcmill.items.tables import Role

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
    """`explained` are the pages whose text need not be looked at, since their items tell the story."""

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
        # The page that is about an item comes first, so that the change bears its address.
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
