"""A page that shows no price may not be recognised as a product's, though the product is still there."""

from dataclasses import replace

from warcmill.items.changes.history import Pair
from warcmill.items.extract.values.availability import OUT_OF_STOCK, read_notice
from warcmill.items.extract.values.prices import split_prices
from warcmill.items.identity import Shown
from warcmill.items.page import Page
from warcmill.items.page_text import heading_of, unpacked
from warcmill.items.tables import Role

_NEAR = 6  # lines after the heading


def unpriced(item: Shown, page: Page | None) -> Shown | None:
    """The item as the other capture of its page shows it, if that has its heading and no price below it."""
    if not page or (item.type, item.role) != ("product", Role.OWN) or any(one.role == Role.OWN for one in page.items):
        return None
    lines = unpacked(page.lines)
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
    return any((bare := unpriced(item, new)) and bare.fields["availability"] == OUT_OF_STOCK for item in old.items)


def take_unpriced(pair: Pair, gone: list[Shown], come: list[Shown]) -> list[tuple[Shown, Shown]]:
    """Those that have only lost or regained their price, before and after. They leave the two lists."""
    lost = [(item, bare) for item in gone if (bare := unpriced(item, pair.new))]
    regained = [(bare, item) for item in come if (bare := unpriced(item, pair.old))]
    for item, _ in lost:
        gone.remove(item)
    for _, item in regained:
        come.remove(item)
    return lost + regained
