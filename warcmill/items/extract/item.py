"""The item that extraction gives: a dict with a `type`, its fields, and the method by which each was found."""

from typing import Any, NamedTuple

Item = dict[str, Any]

_FIELDS = {
    "product": ("name", "price", "currency", "sku", "availability", "brand", "gtin", "mpn"),
    "article": ("headline", "author", "published", "modified", "publisher", "description"),
    "business": ("name", "telephone", "address", "opening_hours"),
}


class Found(NamedTuple):
    """A field's value, and the method by which it was found."""

    value: Any
    method: str


def make_item(item_type: str, /, **given: Found | None) -> Item:
    """Builds an item with every field of its type, so that it fits a row. A field that was not found is None."""
    fields = dict.fromkeys(_FIELDS.get(item_type, ())) | given
    values = {name: found.value if found else None for name, found in fields.items()}
    return {"type": item_type, **values, "methods": {name: found.method for name, found in fields.items() if found}}
