"""Reads a product's price, availability, SKU and identifiers from the visible page, where markup lacks them."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from itertools import accumulate
from typing import NamedTuple

from warcmill.items.extract.item import Found
from warcmill.items.extract.page.layout import Layout
from warcmill.items.extract.page.tree import Element, Tree
from warcmill.items.extract.values.availability import OUT_OF_STOCK, read_notice
from warcmill.items.extract.values.prices import Price, find_prices, join_cents, may_name_a_currency

_MAX_CANDIDATES = 400
_NAMED = 1.5  # the score of a price's wording
_MAX_AMOUNT = 14  # characters
_NEXT_LINES = 10  # pieces of text
_MAX_PRICE_BOX = 20  # elements
_MAX_NUMBERS = 2_000  # texts that are searched for a price

_PRICE_NAME = re.compile(r"pric|preis|prix|precio|prezzo|pre[cç]o|prijs|pris|cena|fiyat|cost|amount")
_CURRENT_NAME = re.compile(r"sale|final|current|special|actual|now|our|new|offer|main|selling|deal")
_FORMER_NAME = re.compile(
    r"(?<![a-z])(?:old|was|list|rrp|uvp|mrp)|old[_-]?pri|price[_-]?old|strike|through|crossed|msrp|previous|before|origin"
)
_OTHER_NAME = re.compile(r"ship|deliver|saving|save|instal|month|per-?unit|unit-?pri|warrant|insur|credit|financ|total")
_OTHER_BEFORE = re.compile(
    r"\b(?:was|rrp|msrp|m\.r\.p|list price|sav(?:e|ings?)|over|above|shipping|delivery|uvp|statt|sparen|versand\w*"
    r"|économisez|livraison|conseillé|dès|antes|ahorr\w+|envío|risparmi\w*|spedizione|consigliato|frete"
    r"|доставка|скидка|экономия)\b\D{0,14}$|(?:[+−(]|\dx(?: de)?|^-|原價|定價|原价|定価|정가) ?\D{0,5}$"
)
_PRICE_LABEL = re.compile(
    r"(?:price|preis|prix|precio|prezzo|preço|prijs|cena|цена|ціна|מחיר|[價价価]格?|판매가)\D{0,6}$"
)
_OTHER_AFTER = re.compile(
    r"\W{0,3}(?:/ ?(?:mo|мес|kg|100|l\b)|(?:per|a|pro|par|al) (?:month|monat|mois|mes)|off\b|shipping|delivery"
    r"|de (?:livraison|envío)|ex(?:cl?)?\.? (?:vat|tax)|bez dph|netto|ht\b|sin iva)"
)
_STATED = re.compile(r"""[pP]rice(?:_?[aA]mount|_?[vV]alue)?\\?["']? ?[:=] ?\\?["']?(\d{1,9}(?:\.\d{1,4})?)""")
_DIGIT = re.compile(r"\d")
_FRACTION = re.compile(r"[.,]\d")
_BARE_NUMBER = re.compile(r"\W?\d[\d .,'’]*[^\d%]{0,4}")


class ShownPrice(NamedTuple):
    """A price on the visible page, scored by how likely it is to be the product's own."""

    score: float
    price: Price
    element: Element
    is_former: bool
    is_plain: bool  # named or labelled as a price, or alone on its line
    wording: float  # the part of the score that does not depend on its place


def shown_prices(layout: Layout) -> list[ShownPrice]:
    """All prices that a page shows, the likeliest to be its product's first."""
    if not (candidates := list(_candidates(layout))):
        return []
    repeats = Counter(price.amount for _, _, price in candidates)
    stated = _stated_amounts(layout.tree)
    struck = {element: price.amount for element, _, price in candidates if _is_former(element)}
    shown = []
    for element, text, price in candidates:
        is_former = element in struck or _repeats_former(element, price, struck, candidates)
        wording = _score_wording(element, text, price)
        score = _score_place(layout, element) + wording - 5 * is_former
        score += 0.4 * min(repeats[price.amount] - 1, 3) + (price.amount in stated)
        is_plain = wording >= _NAMED or (wording >= 0 and len(layout.tree.text(element)) <= _MAX_AMOUNT)
        score += 1.8 * (is_plain and not is_former and _follows_heading(layout, element))
        shown.append(ShownPrice(score, price, element, is_former, is_plain, wording))
    return sorted(shown, key=lambda each: -each.score)


def _candidates(layout: Layout) -> Iterator[tuple[Element, str, Price]]:
    """Each price once, in the smallest element that spells all of it."""
    with_digits = set(filter(_DIGIT.search, set(layout.tree.pieces)))
    digits_before = [0, *accumulate(map(with_digits.__contains__, layout.tree.pieces))]
    elements = [
        each for each in layout.tree.elements if digits_before[each.end_piece] > digits_before[each.first_piece]
    ]
    numbered = [element for element, _ in layout.short_texts_of(elements)]
    found: dict[Element, tuple[str, list[Price]]] = {}
    for element in numbered[:_MAX_NUMBERS]:
        text = _joined_text(layout.tree, element)
        is_bare = _BARE_NUMBER.fullmatch(text) and any(_PRICE_NAME.search(e.names) for e in element.lineage(2))
        prices = find_prices(text) if is_bare or may_name_a_currency(text) else []
        if prices := [price for price in prices if price.amount and (price.currency or is_bare)]:
            found[element] = text, prices
        if len(found) >= _MAX_CANDIDATES:
            break
    yield from _innermost(found, layout.heading)


def _innermost(
    found: dict[Element, tuple[str, list[Price]]], heading: Element | None
) -> Iterator[tuple[Element, str, Price]]:
    for element, (text, prices) in found.items():
        inner = {
            p.amount for other, (_, ps) in found.items() if other is not element and element.holds(other) for p in ps
        }
        # On a tiny page the whole body is a short text, and no context for one price.
        near = (each for each in element.lineage(4) if each is element or not (heading and each.holds(heading)))
        outer = [found[each] for each in near if each in found]
        for price in prices:
            # An enclosing element has the words around the price. If it reads another amount, this is a fragment.
            around = [(words, each) for words, others in outer for each in others if each.amount == price.amount]
            if price.amount not in inner and len(around) >= len(outer):
                words, widest = next((each for each in reversed(around) if each[1].currency), (text, price))
                yield element, words, widest


def _joined_text(tree: Tree, element: Element) -> str:
    """An element's text, with cents joined to their amount and other neighbouring numbers kept apart."""
    text = ""
    for piece in tree.pieces[element.first_piece : element.end_piece]:
        if not text:
            text = piece
        elif joined := join_cents(text, piece):
            text = joined
        elif _FRACTION.match(piece):
            text = text.rstrip() + piece
        elif text[-1:].islower() and piece[0].isupper():
            text += f" {piece}"
        else:
            text += f" | {piece}" if text.rstrip("\n")[-1:].isdigit() and piece[0].isdigit() else piece
    return " ".join(text.split())


def _is_former(element: Element) -> bool:
    return any(
        each.tag in ("s", "del", "strike") or "line-through" in each.get("style") or _FORMER_NAME.search(each.names)
        for each in element.lineage(3)
        if each.size < 6  # A wider element with such a name holds the current price too.
    )


def _repeats_former(
    element: Element, price: Price, struck: dict[Element, Decimal], candidates: list[tuple[Element, str, Price]]
) -> bool:
    """A screen reader sees no line through a price, so shops say it again in words, beside the new one."""
    box = element.parent
    if not box or box.size > _MAX_PRICE_BOX:
        return False
    is_struck = any(amount == price.amount and box.holds(other) for other, amount in struck.items())
    return is_struck and any(box.holds(other) and each.amount < price.amount for other, _, each in candidates)


def _follows_heading(layout: Layout, element: Element) -> bool:
    """All that a small shop may do to mark its price."""
    heading = layout.heading
    if not heading or heading.tag != "h1" or not 0 <= element.first_piece - heading.end_piece <= _NEXT_LINES:
        return False
    return not any(each.tag in ("li", "article") and not each.holds(heading) for each in element.lineage(3))


def _score_place(layout: Layout, element: Element) -> float:
    score = 3 - math.log2(1 + layout.distance(element) / 20) - 2.5 * layout.is_hidden(element)
    if layout.buy_buttons and abs(layout.buy_buttons[0].first_piece - element.first_piece) < 60:
        score += 1
    # A price in a link, or in a teaser, belongs to the page that it leads to.
    links = (each.get("href") for each in element.lineage(8) if each.tag == "a")
    is_linked = any(link and not link.startswith(("#", "javascript")) for link in links)
    return score - 3 * bool(is_linked or layout.teaser_of(element))


def _score_wording(element: Element, text: str, price: Price) -> float:
    names = [each.names for each in element.lineage(4)]
    score = max((2.5 - 0.5 * height for height, name in enumerate(names) if _PRICE_NAME.search(name)), default=0)
    score += 0.7 * any(_PRICE_NAME.search(name) and _CURRENT_NAME.search(name) for name in names[:2])
    score -= 2.5 * any(map(_OTHER_NAME.search, names[:3]))
    text = text.lower()
    score -= 3 * bool(_OTHER_BEFORE.search(text[: price.start]) or _OTHER_AFTER.match(text, price.end))
    score += 1.5 * bool(_PRICE_LABEL.search(text[: price.start]))
    return score - 1.5 * (not price.currency) - (len(text) > 40)


def _stated_amounts(tree: Tree) -> set[Decimal]:
    """What scripts and attributes call a price, mostly for analytics."""
    sources = [script.source for script in tree.tagged("script")]
    names = [name for name in tree.attribute_names if "price" in name]
    sources += (f"price:{each.attributes[name]}" for name in names for each in tree.having(name))
    return {Decimal(amount) for source in sources for amount in _STATED.findall(source)}


_MAX_DISTANCE = 250
_OUT_CLASS = re.compile(r"(?:^| |--|is-)(?:out[_-]?of[_-]?stock|sold[_-]?out)(?: |$)")


def shown_availability(layout: Layout) -> Found | None:
    """The stock notice nearest to the heading. A repeated one belongs to sizes or other products."""
    notices: dict[tuple[str, str], set[int]] = {}
    for element, text in layout.short_texts_of(layout.near_heading(_MAX_DISTANCE)):
        state = read_notice(text)
        if state and not any(map(layout.is_hidden, layout.tree.within(element)[:20])):
            notices.setdefault((state, text), set()).add(element.first_piece)
    repeated = [state for (state, _), places in notices.items() if len(places) > 2]
    return next((Found(state, "text") for state, _ in notices if state not in repeated), None)


def availability_in(tree: Tree, card: Element) -> Found | None:
    """The availability that one card of a listing shows."""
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
    """The SKU that the page shows: `Item no. 4711`, or a code that stands alone and is in the URL too."""
    in_url = _codes_in(url)
    codes = []
    for element, text in layout.short_texts:
        if labelled := _SKU_LABELLED.search(_with_neighbour(layout.tree, element)):
            codes.append((layout.distance(element) > _BESIDE_HEADING, labelled[1] not in in_url, labelled[1]))
        elif _IS_CODE(text) and not layout.is_hidden(element) and _SKU_NAME.search(element.names):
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
    """The SKU of one card of a listing."""
    parts = tree.within(card)
    for part in (each for each in parts if each.size < 4):
        if labelled := _SKU_LABELLED.search(text := tree.text(part)):
            return Found(labelled[1], "text")
        is_code_cell = part.tag == "td" and text.isupper() and "." not in text
        if _IS_CODE(text) and (is_code_cell or _SKU_NAME.search(part.names)):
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
