"""Reads one capture into a Page: its items, and its own text without menus, adverts and recommendations."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice, pairwise
from typing import NamedTuple

import orjson

from warcmill.archive.record import Record
from warcmill.config.plugins import load_plugin
from warcmill.items.extract import items_in
from warcmill.items.extract.item import Item
from warcmill.items.extract.page.layout import Layout, kind_named
from warcmill.items.extract.page.skeleton import tree_skeleton
from warcmill.items.extract.page.tree import Element, parse
from warcmill.items.extract.values.prices import split_prices
from warcmill.items.extract.words import word_likeness
from warcmill.items.identity import Role, Shown, name_of, plain_name
from warcmill.items.recipe import Recipe
from warcmill.items.rules import apply_rules, combined
from warcmill.parse.robots import page_directives
from warcmill.parse.signatures.fingerprint import is_labelled_advert
from warcmill.urls import host_of, registered_domain, resolve

_MAX_CHARACTERS = 200_000
_MAX_ROW_PIECES = 60
_MAX_LABEL = 20
_BOXES = ("body", "div", "section", "header", "main", "center")


class Line(NamedTuple):
    """One line of a page's text."""

    slot: str  # its place in the template, such as `div.info>p.hours`
    text: str


class _PageText(NamedTuple):
    lines: list[Line]
    adverts: list[str]
    others: list[str]  # every line that is no advert


def _page_text(layout: Layout, url: str) -> _PageText:
    paid = [link for link in layout.tree.tagged("a") if _is_paid_link(link, url)]
    in_advert, in_aside = _within(layout, [*layout.adverts, *paid]), _within(layout, layout.tree.tagged("aside"))
    found, before = _PageText([], [], []), ""
    for element, text in _blocks(layout):
        if in_advert[element.index] or is_labelled_advert(text) or (before and is_labelled_advert(before, text)):
            found.adverts.append(text)
        else:
            found.others.append(text)
            if not (layout.is_aside(element) or in_aside[element.index] or layout.is_hidden(element)):
                found.lines.append(Line(_slot(element), text))
        before = text if len(text) <= _MAX_LABEL else ""
    return found


def heading_of(lines: Iterable[Line]) -> str:
    """The text of the first line that is in an <h1>."""
    return next((text for slot, text in lines if re.search(r"(?:^|>)h1\b", slot)), "")


def _packed(lines: list[Line]) -> str:
    return "\n".join(map("\t".join, lines))[:_MAX_CHARACTERS]


def unpacked(text: str) -> Iterator[Line]:
    """The lines of `Page.lines`, which holds them as one string."""
    return (Line(*line.split("\t", 1)) for line in text.split("\n") if "\t" in line)


def _is_paid_link(element: Element, url: str) -> bool:
    """One that says so, or leads to another site from a box of its own: an author's links stand in text or lists."""
    if not (parent := element.parent):
        return False
    target = resolve(element.get("href"), url) if parent.tag in _BOXES and "//" in element.get("href") else None
    leaves = target and registered_domain(host_of(target)) != registered_domain(host_of(url))
    return bool(leaves) or "sponsored" in element.get("rel")


def _within(layout: Layout, elements: list[Element]) -> list[bool]:
    """Unlike Layout.covered_by, it spares only what holds an <h1>: an advert may have the page's best heading."""
    h1 = layout.heading if layout.heading and layout.heading.tag == "h1" else None
    return layout.tree.covered_by(element for element in elements if not (h1 and element.holds(h1)))


def _blocks(layout: Layout) -> Iterator[tuple[Element, str]]:
    """Each line, with the smallest element that holds it. A table's row is one, so that a value keeps its label."""
    tree, pieces = layout.tree, layout.tree.pieces
    starts = [element.first_piece for element in tree.elements]
    in_row = [False] * (len(pieces) + 1)
    for row in tree.tagged("tr"):
        if 1 < (size := row.end_piece - row.first_piece) <= _MAX_ROW_PIECES:
            in_row[row.first_piece : row.end_piece] = [True] * (size - 1) + [False]
    ends = [end for end, piece in enumerate([*pieces, "\n"]) if piece == "\n" and not in_row[end]]
    for before, end in pairwise([-1, *ends]):
        first, last = before + 1, end - 1
        while first <= last and pieces[first].isspace():
            first += 1
        while first < last and pieces[last].isspace():
            last -= 1
        if first <= last:
            owner = tree.elements[bisect_right(starts, first) - 1]
            while owner.parent and owner.end_piece <= last:
                owner = owner.parent
            line = "".join(pieces[first : last + 1])
            if "\n" in line:
                line = " | ".join(filter(str.strip, line.split("\n")))
            yield owner, " ".join(line.split())


def _slot(element: Element) -> str:
    kind = kind_named(element.tag, element.get("class")[:100].strip() or element.get("id")[:100])
    if not (parent := element.parent):
        return kind
    return f"{kind_named(parent.tag, parent.get('class')[:100].strip() or parent.get('id')[:100])}>{kind}"


MAX_ITEMS = 10_000
MAX_ITEM_BYTES = 16 << 20  # of all on one page
_MAX_LINKS = 5000
_MAX_ANCHOR = 100
_NOT_OWN = re.compile("sponsored|next|prev")
_MIN_IN_A_LIST = 3
_LIKE_THE_HEADING = 0.6


@dataclass(frozen=True)
class Page:
    """One capture's items, and what is needed to compare it with the next."""

    title: str = ""
    lines: str = ""  # packed
    skeleton: bytes = b""
    broken_rules: list[str] = field(default_factory=list)
    items: list[Shown] = field(default_factory=list)
    signals: str = ""
    links: str | None = None  # as JSON, the target of each link by its text. An older release kept none.


class PageReader:
    """Turns captures into Pages, by a recipe's rules, plug-ins and automatic extraction."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        # Each is called with a Record, and gives its items: dicts of their fields and perhaps a `type`.
        self._extractors = [load_plugin(name) for name in recipe.plugins]

    def __call__(self, url: str, record: Record) -> Page:
        """Reads one capture. `url` is the CrawlDB's spelling of the record's URL."""
        recipe, html = self._recipe, record.html
        layout = Layout(parse(html))
        text = _page_text(layout, url) if html else _plain_text(record)
        items, broken = list(self._by_plugins(record)), []
        if html:
            applied = apply_rules(recipe.rules, layout.tree, url)
            items, broken = items + applied.items, applied.broken
        if html and recipe.automatic:
            items = combined(items, [item for item in items_in(layout, url) if not _is_a_list(item, layout, text)])
        metas = [(meta.get("name"), meta.get("content")) for meta in layout.tree.tagged("meta")]
        return Page(
            layout.title,
            _packed(text.lines),
            tree_skeleton(layout.tree) if html else b"",
            list(broken),
            list(_placed(_as_plain_data(items), url, layout, text)),
            "; ".join(page_directives(recipe.agent, record.headers.items(), metas).labels()),
            orjson.dumps(_own_links(layout, url)).decode(),
        )

    def _by_plugins(self, record: Record) -> Iterator[Item]:
        for name, extractor in zip(self._recipe.plugins, self._extractors, strict=True):
            found = extractor(record) or ()
            for item in islice([found] if isinstance(found, Mapping) else found, MAX_ITEMS + 1):
                if not isinstance(item, Mapping):
                    raise TypeError(f"{name} gave {type(item).__name__}, and an item must be a dict")
                methods = {key: "python" for key, value in item.items() if key != "type" and value is not None}
                yield {**item, "type": str(item.get("type") or "record"), "methods": methods}


def _plain_text(record: Record) -> _PageText:
    """XML that is no page is a sitemap or feed, and says nothing of its own."""
    lines = () if record.mime.endswith(("/xml", "+xml")) else record.text.splitlines()
    return _PageText([Line("", " ".join(line.split())) for line in lines if line.strip()], [], [])


def _is_a_list(item: Item, layout: Layout, text: _PageText) -> bool:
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


def _placed(items: list[Item], url: str, layout: Layout, text: _PageText) -> Iterator[Shown]:
    if not items:
        return
    links = _links_by_name(layout, url)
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


def _own_links(layout: Layout, url: str) -> dict[str, str]:
    """Those that are no advert, teaser or step through a series, and whose text stands for one target."""
    in_advert, in_aside = _within(layout, layout.adverts), _within(layout, layout.tree.tagged("aside"))
    base = next(filter(None, (resolve(one.get("href"), url) for one in layout.tree.tagged("base")[:1])), url)
    links: dict[str, str | None] = {}
    for anchor in layout.tree.tagged("a")[:_MAX_LINKS]:
        href = anchor.get("href").strip()
        if (
            href[:1] in ("", "#")
            or in_advert[anchor.index]
            or in_aside[anchor.index]
            or _NOT_OWN.search(anchor.get("rel"))
        ):
            continue
        text = " ".join(layout.tree.lines(anchor).split())[:_MAX_ANCHOR]
        target = href if href.startswith(("mailto:", "tel:")) else resolve(href, base)
        links[text] = target if links.get(text, target) == target else None
    return {text: target for text, target in links.items() if text and target}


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
