"""What a product is known by on every site, where a page gives it under a label."""

import re

from warcmill.items.extract.item import Found
from warcmill.items.extract.page.layout import Layout

_LABELS = {
    "gtin": r"gtin(?:-?1[234])?|ean(?:-?13|[ -]code)?|upc|isbn(?:-?1[03])?|barcode",
    "mpn": r"mpn|(?:manufacturer|mfr\.?)(?:'s)? (?:part )?(?:number|no\.?|#|code)"
    r"|hersteller-?(?:artikel)?(?:nummer|nr\.?)",
    "brand": r"brand|marke|marque|marca|merk|manufacturer|hersteller",
}
_VALUES = {"gtin": r"\d[\d-]{6,15}[\dX]", "mpn": r"(?=\D*\d)[\w./# -]{3,30}", "brand": r"[^:]{2,40}"}
_LABELLED = re.compile(
    "(?:" + "|".join(f"(?P<{name}>{label})" for name, label in _LABELS.items()) + r") ?(?:[:：] ?(?P<value>.*))?",
    re.IGNORECASE,
)
_NEXT_PIECES = 6


def shown_identifiers(layout: Layout) -> dict[str, Found]:
    """`gtin`, `mpn` and `brand`, each from the label that is nearest to the heading."""
    found: dict[str, Found] = {}
    for element, text in layout.short_texts:
        if labelled := _LABELLED.fullmatch(text):
            name, value = next(name for name in _LABELS if labelled[name]), labelled["value"]
            # Under a heading "Brand" stands a filter or a menu.
            if not value and (element.tag in ("th", "td", "dt") or text.endswith(":")):
                after = "".join(layout.tree.pieces[element.end_piece : element.end_piece + _NEXT_PIECES])
                value = after.strip().partition("\n")[0].strip()
            if value and re.fullmatch(_VALUES[name], value):
                found.setdefault(name, Found(value, "text"))
    return found
