"""A shop's code for a product, where markup does not give it."""

import re
from collections import Counter
from collections.abc import Iterator

from warcmill.items.extract.item import Found
from warcmill.items.extract.page.layout import Layout
from warcmill.items.extract.page.names import names_of
from warcmill.items.extract.page.tree import Element, Tree

_LABELS = r"""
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
_LABELLED = re.compile(rf"(?:^|[|(,·]\ ?)(?:{_LABELS})(?![a-z])[ .:：#№-]{{0,5}}({_CODE})(?![\w@])", re.I | re.VERBOSE)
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
        if labelled := _LABELLED.search(_with_neighbour(layout.tree, element)):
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
        if labelled := _LABELLED.search(text := tree.text(part)):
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
