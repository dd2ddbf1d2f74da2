"""Reads whether a product is in stock."""

import re
from functools import lru_cache

from warcmill.items.extract.markup import local_name

IN_STOCK, OUT_OF_STOCK = "InStock", "OutOfStock"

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
# "Tell me if it is sold out", and what is said of one size or one branch.
_NOT_A_NOTICE = re.compile(r"\b(?:if|when|wenn|falls|si|se|size|colou?r|stores?|delivery|collection|images?)\b|\?")


def read_availability(text: str) -> str | None:
    """Reads a text that is known to state availability, in schema.org's, Open Graph's or a shop's words."""
    term, text = re.sub(r"[\W_]", "", local_name(text).lower()), text.lower()
    if _STATED_OUT.fullmatch(term) or _OUT.search(text):
        return OUT_OF_STOCK
    return IN_STOCK if _STATED_IN.fullmatch(term) or _IN.search(text) else None


@lru_cache(maxsize=8192)
def read_notice(text: str) -> str | None:
    """Reads availability from a line that may be about anything, so only a short, plain one counts."""
    text = text.lower()
    if len(text) > _MAX_NOTICE or _NOT_A_NOTICE.search(text):
        return None
    return OUT_OF_STOCK if _OUT.search(text) else IN_STOCK if _IN.search(text) else None
