"""Which of an item's values differ between two captures."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from warcmill.items.identity import Shown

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
    """Of a field with parts, such as a week's hours, only the parts that differ are given."""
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
    """19.9 is 19.90, and a list is the same in any order."""
    if isinstance(value, list):
        return tuple(sorted(map(str, value)))
    if value is None:
        return None
    text = " ".join(str(value).split())
    is_amount = "price" in field and re.fullmatch(r"\d{1,12}(?:\.\d{1,6})?", text)
    return Decimal(text) if is_amount else text


def _differs(field: str, old: Any, new: Any) -> bool:
    return comparable(field, old) != comparable(field, new) and not _RESTLESS.search(field)
