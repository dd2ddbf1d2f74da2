"""Applies extraction rules to a page, and combines their items with the automatic ones."""

import time
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from lxml import etree

from warcmill.items.extract.item import Found, Item, make_item
from warcmill.items.extract.page.tree import Tree
from warcmill.items.rules.dom import Dom, Node
from warcmill.items.rules.field_types import Raw, price_in, read
from warcmill.items.rules.model import Field, Locator, Rule

METHOD = "rule"
MAX_RECORDS = 2_000
_MAX_SECONDS = 5  # of CPU, for one listing


class Applied(NamedTuple):
    """The result of applying rules to a page."""

    items: list[Item]
    broken: list[str]  # the names of the rules that are meant for this URL and find nothing


class Hit(NamedTuple):
    """A value, with the text and the locator that gave it."""

    value: Any
    raw: Raw
    locator: Locator


def apply_rules(rules: Iterable[Rule], html: str | Tree, url: str) -> Applied:
    """Applies the rules for a URL. One is broken only if no rule gives its type, as they may share a pattern."""
    if not (fitting := [rule for rule in rules if rule.fits(url)]):
        return Applied([], [])
    dom = Dom(html, url)
    # The page's own item comes before those that it lists.
    items = [item for rule in sorted(fitting, key=lambda rule: bool(rule.each)) for item in items_by(rule, dom)]
    found = {item["type"] for item in items}
    return Applied(items, [rule.name for rule in fitting if rule.type not in found])


def items_by(rule: Rule, dom: Dom) -> list[Item]:
    """The items that a rule finds on a page, whatever its URL."""
    return [item for _, item in located_items(rule, dom)]


def located_items(rule: Rule, dom: Dom) -> list[tuple[Node, Item]]:
    """The items that a rule finds, each with the element of its record."""
    deadline, items = time.thread_time() + _MAX_SECONDS, []
    for records in (records_of(locator, dom) for locator in rule.each) if rule.each else [[dom.root]]:
        for record in records:
            if time.thread_time() > deadline:
                return []  # Half a listing would pass for a shop that has removed the other half.
            if item := _item(rule, dom, record):
                items.append((record, item))
        if items:
            break
    return items


def records_of(locator: Locator, dom: Dom) -> list[Node]:
    """The elements that a rule's `each` locator selects."""
    return list(filter(etree.iselement, locator.matches(dom.root)))[:MAX_RECORDS]


def hits(field: Field, dom: Dom, scope: Node) -> Iterator[Hit]:
    """Every value that a field's locators find. The first is the field's value."""
    for locator in field.locators:
        for raw in locator.texts(dom, scope, field.type):
            if (value := read(field.type, raw, dom.base)) is not None:
                yield Hit(value, raw, locator)


def _item(rule: Rule, dom: Dom, record: Node) -> Item | None:
    found = {field.name: hit for field in rule.fields if (hit := next(hits(field, dom, record), None))}
    # The URL outlasts any redesign, so it is no sign that the rule still fits.
    signs = sum(hit.locator.kind != "url" for hit in found.values())
    possible = sum(field.locators[0].kind != "url" for field in rule.fields)
    if not found or signs < min(rule.min_fields, possible):
        return None
    values: dict[str, Found | None] = dict.fromkeys(field.name for field in rule.fields)
    values |= {name: Found(hit.value, METHOD) for name, hit in found.items()}
    if "price" in found and "currency" not in found and (currency := _currency(rule, dom, record, found["price"])):
        values["currency"] = Found(currency, METHOD)
    return make_item(rule.type, **values)


def _currency(rule: Rule, dom: Dom, record: Node, price: Hit) -> str | None:
    """Markup gives a bare number, and a later locator often the same price with its sign."""
    field = next(field for field in rule.fields if field.name == "price")
    wanted = price_in(price.raw)
    prices = (price_in(hit.raw) for hit in hits(field, dom, record)) if wanted else ()
    return next((each.currency for each in prices if wanted and each and each.currency and each[0] == wanted[0]), None)


def combined(ruled: list[Item], automatic: list[Item]) -> list[Item]:
    """Merges rules' items with automatic ones, which they replace by type. A lone one keeps what its rule lacks."""
    items = []
    for item_type in dict.fromkeys(item["type"] for item in ruled):
        own = [item for item in ruled if item["type"] == item_type]
        first = next((item for item in automatic if item["type"] == item_type), None)
        if first and len(own) == 1 and not _are_different(own[0], first):
            own = [_filled(own[0], first)]
        elif first and len(own) > 1 and all(_are_different(item, first) for item in own):
            own = [first, *own]  # A listing's rule has met a product's page, and read its "You may also like".
        items += own
    types = {item["type"] for item in ruled}
    return items + [item for item in automatic if item["type"] not in types]


def _are_different(one: Item, other: Item) -> bool:
    """Whether both have a name and a price, and agree in neither."""
    return all(one.get(name) and other.get(name) and one[name] != other[name] for name in ("name", "price"))


def _filled(item: Item, other: Item) -> Item:
    gaps = {name: method for name, method in other["methods"].items() if item.get(name) is None}
    return item | {name: other[name] for name in gaps} | {"methods": item["methods"] | gaps}
