"""Whether a product can be ordered."""

import re
from itertools import takewhile

from warcmill.extract.markup.things import Found, local_name
from warcmill.extract.page.layout import Layout
from warcmill.extract.page.tree import Element, Tree

IN_STOCK, OUT_OF_STOCK = "InStock", "OutOfStock"

_MAX_DISTANCE = 250
_MAX_NOTICE = 70
_STATED_OUT = re.compile(r"outofstock|soldout|discontinued|oos|false")
_STATED_IN = re.compile(
    r"instock|limited.*|pre(order|sale)|backorder|(instore|online)only|madetoorder|available.*|true"
)
_OUT = re.compile(
    r"out of stock|sold out|(?:currently|temporarily|is) unavailable|^unavailable|no longer available|not in stock"
    r"|^(?:currently )?not available\W*$|discontinued\W*$|ausverkauft|nicht (?:mehr )?(?:verfügbar|lieferbar|auf lager)"
    r"|nicht (?:mehr )?vorrätig|brak w magazynie|ikke på lager|ei varastossa"
    r"|vergriffen|rupture de stock|épuisé|indisponible|plus disponible|agotado|sin (?:stock|existencias)|no disponible"
    r"|non disponibile|esaurito|esgotado|indisponível|uitverkocht|niet (?:op voorraad|leverbaar)|slut i lager|udsolgt"
    r"|utsolgt|niedostępny|vyprodáno|vypredané|není skladem|nedostupn|elfogyott|stoc epuizat|tükendi|stokta yok"
    r"|нет в наличии|немає в наявності|снят с продажи|εξαντλ|אזל|在庫切れ|売り切れ|售完|缺貨|缺货|售罄|품절|hết hàng"
)
_IN = re.compile(
    r"in stock|auf lager|sofort lieferbar|en stock|em estoque|op voorraad|i lager|på lager|skladem|skladom"
    r"|vorrätig|^disponi?b|^dostępny|в наличии|в наявності|在庫あり"
)
_OUT_CLASS = re.compile(r"(?:^| |--|is-)(?:out[_-]?of[_-]?stock|sold[_-]?out)(?: |$)")
# "Tell me if it is sold out", and what is said of one size or one branch.
_NOT_A_NOTICE = re.compile(r"\b(?:if|when|wenn|falls|si|se|size|colou?r|stores?|delivery|collection|images?)\b|\?")


def stated_availability(found: Found | None) -> Found | None:
    """Markup uses schema.org's terms, Open Graph's, or the words of the page."""
    if not found:
        return None
    term, text = re.sub(r"[\W_]", "", local_name(found.value).lower()), found.value.lower()
    if _STATED_OUT.fullmatch(term) or _OUT.search(text):
        return Found(OUT_OF_STOCK, found.method)
    return Found(IN_STOCK, found.method) if _STATED_IN.fullmatch(term) or _IN.search(text) else None


def shown_availability(layout: Layout) -> Found | None:
    """The notice that is nearest to the heading. One that is repeated belongs to a list of sizes or other products."""
    notices: dict[tuple[str, str], set[int]] = {}
    for element, text in takewhile(lambda each: layout.distance(each[0]) < _MAX_DISTANCE, layout.short_texts):
        state = state_in(text.lower())
        if state and not any(map(layout.is_hidden, layout.tree.elements[element.index : element.end][:20])):
            notices.setdefault((state, text), set()).add(element.first_piece)
    repeated = [state for (state, _), places in notices.items() if len(places) > 2]
    return next((Found(state, "text") for state, _ in notices if state not in repeated), None)


def availability_in(tree: Tree, card: Element) -> Found | None:
    """Of one entry of a listing."""
    texts = (tree.text(part).lower() for part in tree.elements[card.index : card.end] if part.end - part.index < 4)
    named = Found(OUT_OF_STOCK, "heuristic") if _OUT_CLASS.search(card.get("class").lower()) else None
    return next((Found(state, "text") for state in map(state_in, texts) if state), named)


def state_in(text: str) -> str | None:
    if len(text) > _MAX_NOTICE or _NOT_A_NOTICE.search(text):
        return None
    return OUT_OF_STOCK if _OUT.search(text) else IN_STOCK if _IN.search(text) else None
