"""Products: from markup where it agrees with what the page shows, and from the page where there is none."""

import re
from decimal import Decimal
from typing import NamedTuple

from warcmill.items.extract.item import Found, Item, make_item
from warcmill.items.extract.markup import Thing, first_found
from warcmill.items.extract.page.layout import Layout
from warcmill.items.extract.products.listing import Card, listed_cards
from warcmill.items.extract.products.shown import (
    ShownPrice,
    availability_in,
    implied_sku,
    shown_availability,
    shown_identifiers,
    shown_prices,
    shown_sku,
    sku_in,
)
from warcmill.items.extract.values.availability import IN_STOCK, OUT_OF_STOCK, read_availability
from warcmill.items.extract.values.prices import Price, currency_code, decimal_string, read_price
from warcmill.items.extract.words import word_likeness

PRODUCT = re.compile(r"(Individual)?Product(Group|Model)?|SomeProducts|Vehicle|Car", re.IGNORECASE)
_OFFER = re.compile(r"(Aggregate)?Offer", re.IGNORECASE)
_OPEN_GRAPH_PRODUCT = re.compile(r"(og:)?product(\.\w+)?", re.IGNORECASE)
_OTHER_PRODUCTS = frozenset({"isrelatedto", "issimilarto", "isaccessoryorsparepartfor", "itemlistelement", "item"})
_NO_ITEMS = frozenset({"hasvariant", "isvariantof", "ispartof"})  # News sites mark a paywall as part of a product.
_GTINS = "gtin", "gtin13", "gtin14", "gtin12", "gtin8", "product ean", "product upc", "isbn"
_MAX_PRODUCTS = 200
_MAX_OFFERS = 30
_MAX_LISTED_OFFERS = 4
# Scores of shown prices.
_POSSIBLE = 0.0
_PLAUSIBLE = 1.5
_CONVINCING = 4.5


class _Quote(NamedTuple):
    price: Price
    method: str


def products(things: list[Thing], open_graph: Thing, layout: Layout, url: str, *, is_article: bool) -> list[Item]:
    """A page's products, its own first."""
    marked = [thing for thing in things if thing.is_a(PRODUCT) and thing.role not in _NO_ITEMS]
    own = _about_the_page(marked[:_MAX_PRODUCTS], layout)
    others = [_listed_product(thing) for thing in marked[:_MAX_PRODUCTS] if thing not in own]
    others = [item for item in others if item["name"]]
    is_declared = bool(own) or open_graph.is_a(_OPEN_GRAPH_PRODUCT)
    if not is_declared and is_article and not layout.buy_buttons:
        return others
    loose_offers = [thing for thing in things if thing.is_a(_OFFER) and not thing.role][:1]
    shown = shown_prices(layout)
    # Without one of these, a page has too few signs of a product to be worth searching for its codes.
    if not (
        is_declared
        or shown
        or layout.buy_buttons
        or loose_offers
        or _is_quoted(open_graph)
        or shown_availability(layout)
    ):
        return others
    own_prices = [each for each in shown if not layout.is_for_another_product(each.element)]
    main = _main_product([*own, *loose_offers, open_graph], layout, own_prices, url)
    is_listing = len(others) > 1 and not 0 < len(layout.buy_buttons) < len(others)
    if not is_declared and not is_listing and (cards := listed_cards(layout, shown)):
        listed = [_card_product(layout, card) for card in cards[:_MAX_PRODUCTS]]
        has_own_code = main["methods"].get("sku") == "text" and all(item["sku"] != main["sku"] for item in listed)
        if not has_own_code and main["methods"].get("price") in (None, "heuristic"):
            return listed
    return [main, *others] if is_declared or (not is_listing and _is_on_sale(main, layout, own_prices)) else others


def _is_quoted(open_graph: Thing) -> bool:
    return bool(_quotes([open_graph]) or _availability([open_graph]))


def _about_the_page(marked: list[Thing], layout: Layout) -> list[Thing]:
    """A page often describes its product several times over. A listing has no product of its own."""

    def fit(thing: Thing) -> float:
        name = thing.text("name")
        holds_heading = bool(thing.element and layout.heading and thing.element.holds(layout.heading))
        return max(word_likeness(name, layout.heading_text), word_likeness(name, layout.title), holds_heading)

    marked = [thing for thing in marked if thing.role not in _OTHER_PRODUCTS and not layout.is_aside(thing.element)]
    if len({thing.text("name") for thing in marked}) <= 1:
        return marked[:5]
    fits = {thing: fit(thing) for thing in marked}
    least = max(0.5, max(fits.values()) - 0.02)
    return [thing for thing in marked if fits[thing] >= least][:5]


def _is_on_sale(main: Item, layout: Layout, shown: list[ShownPrice]) -> bool:
    """Without markup it takes two signs. A listing shows many prices that are about as likely as each other."""
    if not layout.heading and not layout.buy_buttons:
        return False
    rivals = {each.price.amount for each in shown if each.score > shown[0].score - 1.5}
    signs = [
        bool(main["price"]),
        bool(shown and shown[0].score >= _CONVINCING and len(rivals) <= 2),
        bool(layout.buy_buttons),
        bool(main["sku"]),
        main["methods"].get("availability") not in (None, "heuristic"),
    ]
    is_listing = len(rivals) > 3 and not 0 < len(layout.buy_buttons) <= 3 and main["methods"].get("sku") != "text"
    return sum(signs) >= 2 and not is_listing


def _card_product(layout: Layout, card: Card) -> Item:
    quote = _Quote(card.price.price, "heuristic") if card.price else None
    availability = availability_in(layout.tree, card.element) or (Found(IN_STOCK, "heuristic") if quote else None)
    return _item([], Found(card.name, "heuristic"), quote, sku_in(layout.tree, card.element), availability)


def _listed_product(thing: Thing) -> Item:
    sources = _with_offers([thing])
    quote = next(iter(_quotes(sources[:_MAX_LISTED_OFFERS])), None)
    return _item(sources, thing.found("name"), quote, _sku(sources), _availability(sources))


def _main_product(things: list[Thing], layout: Layout, shown: list[ShownPrice], url: str) -> Item:
    sources = _with_offers(things)
    name = first_found(things, "name") or layout.name or first_found(things, "title")
    availability = _availability(sources) or shown_availability(layout)
    # What a sold-out page shows is mostly the price of something else.
    is_sold_out = availability and availability.value == OUT_OF_STOCK
    least = _CONVINCING if is_sold_out else _POSSIBLE if layout.buy_buttons else _PLAUSIBLE
    quote = _choose_price(_quotes(sources), shown, least)
    stated, seen = _sku(sources), shown_sku(layout, url)
    # Where they differ, markup mostly has a database key, and the page the code that customers quote.
    if stated and seen and seen[0] != stated[0] and all(stated[0] not in text for _, text in layout.short_texts):
        stated = None
    sku = stated or seen or first_found(sources, "productid", "product retailer_item_id") or implied_sku(layout, url)
    if not availability and (quote or layout.buy_buttons):
        availability = Found(IN_STOCK, "heuristic")
    item = _item(sources, name, quote, sku, availability)
    for field, found in shown_identifiers(layout).items():
        if not item[field]:
            item[field], item["methods"][field] = found
    if variants := _variants(things):
        item["variants"], item["methods"]["variants"] = variants
    return item


def _variants(things: list[Thing]) -> Found | None:
    """The price and stock of each size or colour, where markup has several that can be told apart."""
    for thing in things:
        offers = thing.things("offers")
        parts = thing.things("hasvariant") or [each for offer in offers for each in offer.things("offers") or [offer]]
        named = [(_with_offers([part]), part.found("name"), part.found("sku")) for part in parts[:_MAX_OFFERS]]
        has_own_names = len({name for _, name, _ in named if name}) == len(named)
        variants = {}
        for sources, name, sku in named:
            if (label := name if has_own_names else sku) and (quotes := _quotes(sources)):
                price, stock = decimal_string(quotes[0].price.amount), _availability(sources)
                variants[label.value] = {"price": price, "availability": stock and stock.value}
        if len(variants) > 1:
            return Found(variants, thing.method)
    return None


def _item(
    sources: list[Thing], name: Found | None, quote: _Quote | None, sku: Found | None, availability: Found | None
) -> Item:
    currency = first_found(sources, "pricecurrency", "currency", "product price currency", "price currency")
    if quote and quote.price.currency and (not currency or re.fullmatch("[A-Z]{3}", quote.price.currency)):
        currency = Found(quote.price.currency, quote.method)
    return make_item(
        "product",
        name=name,
        price=quote and Found(decimal_string(quote.price.amount), quote.method),
        currency=currency and Found(currency_code(currency.value), currency.method),
        sku=sku,
        availability=availability,
        brand=first_found(sources, "brand", "product brand", "manufacturer"),
        gtin=first_found(sources, *_GTINS),
        mpn=first_found(sources, "mpn", "product mfr_part_no"),
    )


def _with_offers(things: list[Thing]) -> list[Thing]:
    """Each thing, followed by its variants, its offers and their prices."""
    for name in "hasvariant", "offers", "offers", "pricespecification":
        things = [each for thing in things for each in (thing, *thing.things(name))]
        things = list(dict.fromkeys(things))[:_MAX_OFFERS]
    return [thing for thing in things if not re.search("List|Strikethrough|MSRP", "".join(thing.texts("pricetype")))]


def _quotes(sources: list[Thing]) -> list[_Quote]:
    names = "product sale_price amount", "price", "lowprice", "product price amount", "price amount"
    prices = ((read_price(text), thing.method) for thing in sources for text in thing.texts(*names)[:2])
    return [_Quote(price, method) for price, method in prices if price and price.amount]


def _choose_price(quotes: list[_Quote], shown: list[ShownPrice], least_score: float) -> _Quote | None:
    """Markup wins, unless the page strikes its price out, or shows the same digits with the point elsewhere."""
    for each in shown:
        if not each.is_former and each.score >= _PLAUSIBLE:
            for price, method in quotes:
                if price.amount == each.price.amount:
                    return _Quote(price._replace(currency=price.currency or each.price.currency), method)
    best = shown[0] if shown and shown[0].score >= least_score else None
    if quotes and not (best and _contradicts(best, quotes[0].price.amount, shown)):
        return quotes[0]
    return _Quote(best.price, "heuristic") if best else None


def _contradicts(best: ShownPrice, amount: Decimal, shown: list[ShownPrice]) -> bool:
    is_struck = any(each.is_former and each.price.amount == amount for each in shown)
    is_shifted = amount in (best.price.amount * 100, best.price.amount / 1000)
    return is_shifted or (is_struck and best.price.amount < amount)


def _sku(sources: list[Thing]) -> Found | None:
    found = first_found(sources, "sku")
    return found and Found(re.sub(r"^[^\d:]{1,25}: ?(?=\S)", "", found.value), found.method)  # without its label


def _availability(sources: list[Thing]) -> Found | None:
    """In stock if any of the offers is."""
    stated = ((read_availability(thing.text("availability", "product availability")), thing) for thing in sources)
    states = [Found(state, thing.method) for state, thing in stated if state]
    return min((state for state in states if state.method == states[0].method), default=None)
