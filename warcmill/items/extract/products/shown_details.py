"""A product's availability, identifiers and SKU as the page shows them, where markup does not give them."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

from warcmill.items.extract.item import Found
from warcmill.items.extract.page.layout import Layout
from warcmill.items.extract.page.names import names_of
from warcmill.items.extract.page.tree import Element, Tree
from warcmill.items.extract.values.availability import OUT_OF_STOCK, read_notice

_MAX_DISTANCE = 250
_OUT_CLASS = re.compile(r"(?:^| |--|is-)(?:out[_-]?of[_-]?stock|sold[_-]?out)(?: |$)")


def shown_availability(layout: Layout) -> Found | None:
    """The notice that is nearest to the heading. One that is repeated belongs to a list of sizes or other products."""
    notices: dict[tuple[str, str], set[int]] = {}
    for element, text in takewhile(lambda each: layout.distance(each[0]) < _MAX_DISTANCE, layout.short_texts):
        state = read_notice(text)
        if state and not any(map(layout.is_hidden, layout.tree.within(element)[:20])):
            notices.setdefault((state, text), set()).add(element.first_piece)
    repeated = [state for (state, _), places in notices.items() if len(places) > 2]
    return next((Found(state, "text") for state, _ in notices if state not in repeated), None)


def availability_in(tree: Tree, card: Element) -> Found | None:
    """Of one entry of a listing."""
    texts = (tree.text(part) for part in tree.within(card) if part.size < 4)
    named = Found(OUT_OF_STOCK, "heuristic") if _OUT_CLASS.search(card.get("class").lower()) else None
    return next((Found(state, "text") for state in map(read_notice, texts) if state), named)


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


_SKU_LABELS = r"""
    sku(?:\ (?:code|id|number|no))? | (?:product|item|article|stock|catalog(?:ue)?|cat|art|order)[ .-]{0,2}
    (?:code|number|nummer|num|no|nr|id|ref|\#) | artikel-?(?:nummer|nr) | bestell-?(?:nummer|nr)
    | produkt(?:nummer|code)
    | varenummer | varenr | tuote(?:numero|koodi) | tootekood | (?:preces|produkta|prekės)\ kod[a]?s | cikkszám
    | r[eé]f(?:[eé]rence|er[eê]ncia|erenza)?(?:\ (?:produit|article))? | code\ (?:produit|article)
    | (?:c[oó]d(?:igo|ice)?|k[oó]d)\.?(?:\ (?:d[eo]l?\ )?(?:produ\w+|prodotto|art[ií]c[ou]lo|zboží|tovaru|towaru))?
    | (?:ürün|stok)\ kodu | nr\ (?:kat|art|ref)\w* | indeks | артикул | арт | код(?:\ (?:товара|товару|продукта))?
    | κωδικός(?:\ προϊόντος)? | מק["״]?ט
    | 商品(?:番号|コード|編號|编号|貨號) | 品番 | [貨货][號号] | 상품\ ?(?:번호|코드)
    | mã\ (?:sản\ phẩm|sp) | รหัสสินค้า
"""
_CODE = r"(?=[\w./-]{0,30}\d)[A-Za-z0-9][A-Za-z0-9_./-]{1,38}[A-Za-z0-9]"
_SKU_LABELLED = re.compile(
    rf"(?:^|[|(,·]\ ?)(?:{_SKU_LABELS})(?![a-z])[ .:：#№-]{{0,5}}({_CODE})(?![\w@])", re.I | re.VERBOSE
)
_IS_CODE = re.compile(_CODE).fullmatch
_SKU_NAME = re.compile(r"(?<![a-z])sku(?![a-z])|(?:product|item|article)[_-]{0,2}(?:sku|code|number)")
_ID_NAME = re.compile(
    r"(?:data-)?(?:(?:product|item|article|goods|prod)s?[_-]?(?:id|no|code|sku)|id[_-]product|sku|pid)"
)
_IN_SCRIPT = re.compile(rf"""\b(?:sku|product_?sku|product_?id|ecomm_prodid)["']? ?[:=] ?\[?["']?({_CODE})""", re.I)
_BESIDE_HEADING = 150  # pieces of text. Further down, a code may be the maker's.


def shown_sku(layout: Layout, url: str) -> Found | None:
    """`Item no. 4711`, or a code that stands alone and is in the URL too."""
    in_url = _codes_in(url)
    codes = []
    for element, text in layout.short_texts:
        if labelled := _SKU_LABELLED.search(_with_neighbour(layout.tree, element)):
            codes.append((layout.distance(element) > _BESIDE_HEADING, labelled[1] not in in_url, labelled[1]))
        elif _IS_CODE(text) and not layout.is_hidden(element) and _SKU_NAME.search(names_of(element)):
            codes.append((layout.distance(element) > _BESIDE_HEADING, text not in in_url, text))
        elif text in in_url and not text.isdigit() and not layout.is_hidden(element) and text not in layout.title:
            codes.append((True, False, text))
    return Found(min(codes, key=lambda code: code[:2])[2], "text") if codes else None


def implied_sku(layout: Layout, url: str) -> Found | None:
    """The identifier that the page's URL, forms and scripts have most in common."""
    in_url = _codes_in(url)
    votes = Counter(code for code, is_named in _identifiers(layout) if is_named or code in in_url)
    return Found(max(votes, key=lambda code: (code in in_url, votes[code])), "heuristic") if votes else None


def sku_in(tree: Tree, card: Element) -> Found | None:
    """Of one entry of a listing."""
    parts = tree.within(card)
    for part in (each for each in parts if each.size < 4):
        if labelled := _SKU_LABELLED.search(text := tree.text(part)):
            return Found(labelled[1], "text")
        is_code_cell = part.tag == "td" and text.isupper() and "." not in text
        if _IS_CODE(text) and (is_code_cell or _SKU_NAME.search(names_of(part))):
            return Found(text, "text")
    codes = (code for part in parts for name, code in part.attributes.items() if _ID_NAME.fullmatch(name))
    return next((Found(code, "heuristic") for code in codes if _IS_CODE(code)), None)


def _codes_in(url: str) -> set[str]:
    target = url[:2000].split("/", 3)[-1]
    return set(filter(_IS_CODE, re.findall(r"[A-Za-z0-9]{5,40}", target) + re.findall(r"\d{5,40}", target)))


def _with_neighbour(tree: Tree, element: Element) -> str:
    """A label may have a cell to itself."""
    pieces = tree.pieces[element.first_piece : element.end_piece + 6]
    return " ".join(" ".join(piece[:120] for piece in pieces).split())


def _identifiers(layout: Layout) -> Iterator[tuple[str, bool]]:
    """Each with whether it is called a product's."""
    for element in layout.tree.elements:
        if element.tag == "script":
            yield from ((code, True) for code in _IN_SCRIPT.findall(element.source))
        elif not layout.is_aside(element):
            for name, value in element.attributes.items():
                if (name.startswith("data-") or name == "value") and _IS_CODE(value):
                    yield value, bool(_ID_NAME.fullmatch(element.get("name").lower() if name == "value" else name))
