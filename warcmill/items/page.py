"""One capture's items, and what is needed to compare it with the next."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice

import orjson

from warcmill.archive.record import Record
from warcmill.config.plugins import load_plugin
from warcmill.items.extract.automatic import items_in
from warcmill.items.extract.item import Item
from warcmill.items.extract.page.layout import Layout
from warcmill.items.extract.page.skeleton import tree_skeleton
from warcmill.items.extract.page.tree import parse
from warcmill.items.extract.values.prices import split_prices
from warcmill.items.extract.words import word_likeness
from warcmill.items.identity import Shown, name_of, plain_name
from warcmill.items.page_text import Line, PageText, packed, page_text
from warcmill.items.recipe import Extractor, Recipe
from warcmill.items.rules import apply_rules, combined
from warcmill.items.tables import Role
from warcmill.parse.robots import page_directives
from warcmill.urls import resolve

MAX_ITEMS = 10_000
MAX_ITEM_BYTES = 16 << 20  # of all on one page
_MAX_LINKS = 5000
_MIN_IN_A_LIST = 3
_LIKE_THE_HEADING = 0.6


@dataclass(frozen=True)
class Page:
    title: str = ""
    lines: str = ""  # packed
    skeleton: bytes = b""
    broken_rules: list[str] = field(default_factory=list)
    items: list[Shown] = field(default_factory=list)
    signals: str = ""


class PageReader:
    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._extractors: list[Extractor] = [load_plugin(name) for name in recipe.plugins]

    def __call__(self, url: str, record: Record) -> Page:
        """`url` is the CrawlDB's spelling of the record's."""
        recipe, html = self._recipe, record.html
        layout = Layout(parse(html))
        text = page_text(layout, url) if html else _plain_text(record)
        items, broken = list(self._by_plugins(record)), []
        if html:
            applied = apply_rules(recipe.rules, html, url)
            items, broken = items + applied.items, applied.broken
        if html and recipe.automatic:
            items = combined(items, [item for item in items_in(layout.tree, url) if not _is_a_list(item, layout, text)])
        metas = [(meta.get("name"), meta.get("content")) for meta in layout.tree.tagged("meta")]
        return Page(
            layout.title,
            packed(text.lines),
            tree_skeleton(layout.tree) if html else b"",
            list(broken),
            list(_placed(_as_plain_data(items), url, layout, text)),
            "; ".join(page_directives(recipe.agent, record.headers.items(), metas).labels()),
        )

    def _by_plugins(self, record: Record) -> Iterator[Item]:
        for name, extractor in zip(self._recipe.plugins, self._extractors, strict=True):
            found = extractor(record) or ()
            for item in islice([found] if isinstance(found, Mapping) else found, MAX_ITEMS + 1):
                if not isinstance(item, Mapping):
                    raise TypeError(f"{name} gave {type(item).__name__}, and an item must be a dict")
                methods = {key: "python" for key, value in item.items() if key != "type" and value is not None}
                yield {**item, "type": str(item.get("type") or "record"), "methods": methods}


def _plain_text(record: Record) -> PageText:
    """XML that is no page is a sitemap or feed, and says nothing of its own."""
    lines = () if record.mime.endswith(("/xml", "+xml")) else record.text.splitlines()
    return PageText([Line("", " ".join(line.split())) for line in lines if line.strip()], [], [])


def _is_a_list(item: Item, layout: Layout, text: PageText) -> bool:
    """A price list can be mistaken for one product, named by the heading, whose price is whichever comes first."""
    is_guessed = item["type"] == "product" and set(item["methods"].values()) == {"heuristic"} and item["price"]
    if not (is_guessed and layout.name and item["name"] == layout.name.value) or len(layout.buy_buttons) == 1:
        return False
    priced = [(line.slot, price.amount) for line in text.lines for price in split_prices(line.text)[1][:1]]
    slots = Counter(slot for slot, _ in priced)
    own = [slots[slot] for slot, amount in priced if amount == Decimal(item["price"])]
    return min(own, default=0) >= _MIN_IN_A_LIST


def _as_plain_data(items: list[Item]) -> list[Item]:
    data = orjson.dumps(items, default=str)
    if len(items) > MAX_ITEMS or len(data) > MAX_ITEM_BYTES:
        raise ValueError(f"a page may give {MAX_ITEMS:,} items and {MAX_ITEM_BYTES >> 20} MiB at most")
    return orjson.loads(data)


def _placed(items: list[Item], url: str, layout: Layout, text: PageText) -> Iterator[Shown]:
    links = _links_by_name(layout, url) if items else {}
    adverts, others = (f" {plain_name(' '.join(lines))} " for lines in (text.adverts, text.others))
    counts = Counter(item["type"] for item in items)
    owners: dict[str, Item] = {}
    seen = set()
    for item in items:
        kind, name = item["type"], plain_name(name_of(item) or "")
        if name and f" {name} " in adverts and f" {name} " not in others:
            role = Role.ADVERT
        elif kind not in seen and _is_subject(name, layout, is_alone=counts[kind] == 1, is_linked=name in links):
            role, owners[kind] = Role.OWN, item
        else:
            role = Role.ASIDE if kind in owners else Role.LISTED
        seen.add(kind)
        fields = {key: value for key, value in item.items() if key not in ("type", "methods")}
        stated = resolve(fields["url"], url) if isinstance(fields.get("url"), str) else None
        yield Shown(url, kind, role, None if role is Role.OWN else stated or links.get(name), fields, item["methods"])


def _is_subject(name: str, layout: Layout, *, is_alone: bool, is_linked: bool) -> bool:
    """A listing that has shrunk to one item still links to it."""
    heading = layout.name.value if layout.name else ""
    is_titled = word_likeness(name, layout.title) >= _LIKE_THE_HEADING
    is_headed = word_likeness(name, heading) >= _LIKE_THE_HEADING
    if is_alone:
        return is_titled or is_headed or not is_linked
    is_under_h1 = bool(layout.heading and layout.heading.tag == "h1")
    return is_headed and (is_titled or (is_under_h1 and (name == plain_name(heading) or not is_linked)))


def _links_by_name(layout: Layout, url: str) -> dict[str, str]:
    """Where each link's text leads. A link round a whole card goes by each of its lines."""
    links: dict[str, str] = {}
    for anchor in layout.tree.tagged("a")[:_MAX_LINKS]:
        target = anchor.get("href") and resolve(anchor.get("href"), url)
        if target and target != url:
            for line in [anchor.get("title"), *layout.tree.lines(anchor).split("\n")]:
                links.setdefault(plain_name(line), target)
    links.pop("", None)
    return links
