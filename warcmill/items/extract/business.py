"""Businesses, with opening hours from markup or from the page's text."""

import re

from warcmill.items.extract.item import Found, Item, make_item
from warcmill.items.extract.markup import Thing, first_found, local_name
from warcmill.items.extract.page.layout import TITLE_SEPARATOR, Layout
from warcmill.items.extract.values.hours import hours_in, parse_hours

# schema.org has some 150 kinds of LocalBusiness. The others are known by their opening hours.
_BUSINESS = re.compile(r"\w*(Business|Store|Shop|Restaurant|Establishment|Salon|Agency)|Bakery|BarOrPub|Hotel|Dentist")
_HOURS = "openinghours", "openinghoursspecification"
_ADDRESS_PARTS = "streetaddress", "postalcode", "addresslocality", "addressregion", "addresscountry"
_MAX_BUSINESSES = 100
_MAX_SPECIFICATIONS = 30

_TELEPHONE = re.compile(r"tel:([+\d][\d ()./-]{4,24})")
_LABELLED_TELEPHONE = re.compile(
    r"\b(?:tel|t[eé]l[eé](?:phone|fono?)|phone|call(?: us)?(?: on| at)?)[.: \n]{1,4}([+(\d][\d ()./-]{5,20}\d)",
    re.IGNORECASE,
)
_PAGE_NAME = re.compile(
    r"(?:contact|about|visit|find)(?: us|o)?|(?:our |opening |business )?(?:hours|times|menu)|home|welcome|kontakt"
    r"|öffnungszeiten|impressum|startseite|willkommen|horaires?(?: d.ouverture)?|accueil|horarios?|inicio",
    re.IGNORECASE,
)


def is_business(thing: Thing) -> bool:
    """Whether a thing is a business, by its type, its postal address or its opening hours."""
    is_card = "Card" in thing.types and not {"address", "streetaddress"}.isdisjoint(thing.properties)
    return is_card or thing.is_a(_BUSINESS) or any(name in thing.properties for name in _HOURS)


def businesses(things: list[Thing], open_graph: Thing, layout: Layout) -> list[Item]:
    """The businesses in a page's markup, or else the one whose opening hours it shows."""
    marked = [thing for thing in things if is_business(thing) and thing.role not in ("seller", "publisher")]
    hours = [_marked_hours(thing) for thing in marked[:_MAX_BUSINESSES]]
    if len(marked) <= 1 and not any(hours):
        hours = [_shown_hours(layout)]
    if marked:
        return [_item(thing, thing.found("name", "org"), found) for thing, found in zip(marked, hours, strict=False)]
    if not hours[0]:
        return []
    name = open_graph.found("site_name") or _shown_name(layout)
    telephone, address = _shown_telephone(layout), _shown_address(layout)
    return [make_item("business", name=name, telephone=telephone, address=address, opening_hours=hours[0])]


def _shown_name(layout: Layout) -> Found | None:
    """The heading may only say which page of the site this is."""
    heading, parts = [layout.heading_text], TITLE_SEPARATOR.split(layout.title)
    names = parts + heading if any(map(_PAGE_NAME.fullmatch, parts)) else heading + parts
    return next((Found(name, "heuristic") for name in names if name and not _PAGE_NAME.fullmatch(name)), layout.name)


def _shown_telephone(layout: Layout) -> Found | None:
    calls = (_TELEPHONE.match(link.get("href")) for link in layout.tree.tagged("a"))
    if call := next(filter(None, calls), None):
        return Found(call[1], "heuristic")
    written = _LABELLED_TELEPHONE.search(layout.tree.all_lines)
    return Found(written[1], "text") if written else None


def _shown_address(layout: Layout) -> Found | None:
    for element in layout.tree.tagged("address")[:1]:
        lines = [line.strip(" ,") for line in layout.tree.lines(element).split("\n")]
        if postal := [line for line in lines if line and "@" not in line and not _LABELLED_TELEPHONE.search(line)]:
            return Found(", ".join(postal), "heuristic")
    return None


def _item(thing: Thing, name: Found | None, hours: Found | None) -> Item:
    places = [*thing.things("address")[:1], thing]
    parts = [found.value for part in _ADDRESS_PARTS if (found := first_found(places, part))]
    address = Found(", ".join(parts), thing.method) if parts else thing.found("address")
    return make_item("business", name=name, telephone=thing.found("telephone"), address=address, opening_hours=hours)


def _marked_hours(thing: Thing) -> Found | None:
    specified = map(_as_text, thing.things("openinghoursspecification")[:_MAX_SPECIFICATIONS])
    hours = parse_hours("; ".join(specified)) or parse_hours("; ".join(thing.texts("openinghours")))
    return Found(hours, thing.method) if hours else None


def _as_text(hours: Thing) -> str:
    days = " & ".join(local_name(day) for day in hours.texts("dayofweek")[:8] if "holiday" not in day.lower())
    times = [re.match(r"T?(\d\d?:\d\d(?: ?[ap]m)?)", hours.text(end), re.I) for end in ("opens", "closes")]
    if not days or not times[0] or not times[1]:
        return ""
    opens, closes = times[0][1].zfill(5), times[1][1].zfill(5)
    return f"{days} closed" if opens == closes == "00:00" else f"{days} {opens}-{closes}{'h' * (len(closes) == 5)}"


def _shown_hours(layout: Layout) -> Found | None:
    hours = hours_in(layout.tree.all_lines)
    return Found(hours, "text") if hours else None
