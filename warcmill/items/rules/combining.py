"""The items of extraction rules beside the automatic ones."""

from warcmill.items.extract.item import Item


def combined(ruled: list[Item], automatic: list[Item]) -> list[Item]:
    """Those of rules replace the automatic ones of their type. A page's only one keeps what its rule left out."""
    items = []
    for item_type in dict.fromkeys(item["type"] for item in ruled):
        own = [item for item in ruled if item["type"] == item_type]
        first = next((item for item in automatic if item["type"] == item_type), None)
        if first and len(own) == 1 and _agree(own[0], first, "name", "price") is not False:
            own = [_filled(own[0], first)]
        elif first and len(own) > 1 and all(_agree(item, first, "name", "price") is False for item in own):
            own = [first, *own]  # A listing's rule has met a product's page, and read its "You may also like".
        items += own
    types = {item["type"] for item in ruled}
    return items + [item for item in automatic if item["type"] not in types]


def _agree(one: Item, other: Item, *names: str) -> bool | None:
    """On any of the fields. None unless both have them all."""
    if any(one.get(name) and one[name] == other.get(name) for name in names):
        return True
    return False if all(one.get(name) and other.get(name) for name in names) else None


def _filled(item: Item, other: Item) -> Item:
    gaps = {name: method for name, method in other["methods"].items() if item.get(name) is None}
    return item | {name: other[name] for name in gaps} | {"methods": item["methods"] | gaps}
