"""Where a page's main subject is, and what lies aside from it, going by the names that templates commonly use."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import accumulate, filterfalse, islice

from warcmill.items.extract.item import Found
from warcmill.items.extract.page.names import is_advert, names_of
from warcmill.items.extract.page.tree import Element, Tree
from warcmill.items.extract.words import word_likeness

TITLE_SEPARATOR = re.compile(r" [-–—|·] |: ")

_MAX_SHORT_PIECES = 16
_MAX_SHORT_TEXT = 120
_MAX_SHORT_ELEMENTS = 8_000
_MAX_TEASER = 12  # elements
_MAX_HEADINGS = 300
_PIECES_TO_A_LINK = 12
_HEADING_BONUS = {"h1": 0.3, "h2": -0.1, "h3": -0.2}
_TITLE = re.compile(r"(?:product|item|goods)[_-]{0,2}(?:name|title)| name$")
_ASIDE_TAGS = frozenset({"nav", "footer", "select", "noscript", "textarea"})
_NO_HEADING_IN = _ASIDE_TAGS | {"a", "header", "li", "button"}
_ASIDE_NAME = re.compile(
    r"related|recommend|similar|carousel|up-?sell|cross-?sell|also-|recently|sponsor|suggest|accessories|compar"
    r"|mini-?(?:cart|basket)|footer|navbar|breadcrumb|newsletter|cookie|reviews|comments|bundle"
)
_HIDDEN_STYLE = re.compile(r"display: ?none|visibility: ?hidden")
_HIDDEN_CLASS = re.compile(r"(?:^| )(?:[a-z]+-)?(?:hidden|hide|d-none)(?: |$)")
_BUY = re.compile(
    r"add[ _-]?to[ _-]?(?:shopping |my )?(?:cart|basket|bag|trolley)|buy[ _-]?(?:it )?now|^buy$"
    r"|in den (?:warenkorb|eink)"
    r"|kaufen$|au panier|^acheter|al carrito|a la cesta|^comprar|al carrello|^acquista|ao carrinho|winkelwagen"
    r"|do koszyka|do košík|kosárba|în coș|sepete ekle|varukorg|i kurv|ostoskoriin|lisa ostukorvi|grozam|į krepšelį"
    r"|в корзину|^купить|^купити|до кошика|στο καλάθι|לסל|إلى السلة|カートに"
    r"|[加放]入[購购]物[車车]|(?:立即|直接|我要)[購购][買买]|購入する|장바구니 ?담기|구매하기"
    r"|^köp$|^kjøp$|^køb$|바로 ?구매|vào giỏ|mua ngay"
)


def _is_leaf(element: Element) -> bool:
    return element.size == 1 and element.end_piece > element.first_piece and element.tag != "a"


def _is_control(element: Element) -> bool:
    is_styled = element.size < 5 and re.search("btn|button", element.get("class")[:200], re.IGNORECASE)
    return element.tag in ("button", "input", "a", "img") or "onclick" in element.attributes or bool(is_styled)


class Layout:
    def __init__(self, tree: Tree, stated_title: str = "") -> None:
        """A title from markup has less of the site's name in it than the <title>."""
        self.tree = tree
        titles = [" ".join(element.source[:300].split()) for element in tree.tagged("title")[:1]]
        self.title = (stated_title or "".join(titles))[:300]
        self.heading = self._heading()
        self.heading_text = tree.text(self.heading) if self.heading else ""
        self.name = Found(self.heading_text, "heuristic") if self.heading else None

    @cached_property
    def short_texts(self) -> list[tuple[Element, str]]:
        """The elements that hold a line at most, and are not aside. The nearest come first."""
        small = (each for each in self.tree.elements if 0 < each.end_piece - each.first_piece <= _MAX_SHORT_PIECES)
        nearest = sorted(filterfalse(self.is_aside, small), key=self.distance)[:_MAX_SHORT_ELEMENTS]
        return [(each, text) for each in nearest if 0 < len(text := self.tree.text(each)) <= _MAX_SHORT_TEXT]

    @cached_property
    def buy_buttons(self) -> list[Element]:
        """The nearest first."""
        outermost: list[Element] = []
        for button in filter(self._offers_to_buy, islice(self._controls(), _MAX_SHORT_ELEMENTS)):
            if not (outermost and outermost[-1].holds(button)) and not self.is_for_another_product(button):
                outermost.append(button)
        return sorted(outermost, key=self.distance)

    def is_aside(self, element: Element) -> bool:
        return self._aside[element.index]

    def is_hidden(self, element: Element) -> bool:
        return self._hidden[element.index]

    def teaser_of(self, element: Element) -> Element | None:
        """The small box around it that starts with a link or a heading of its own, and so is about something else."""
        for box in element.lineage(4):
            if box.size > _MAX_TEASER or box.tag == "body" or (self.heading and box.holds(self.heading)):
                break
            for first in self.tree.elements[box.index : element.index]:
                is_title = first.tag in ("h2", "h3", "h4") or first.get("href")[:1] not in ("", "#")
                if is_title and first.first_piece - box.first_piece < 2 and first.end_piece > first.first_piece:
                    return box
        return None

    def is_for_another_product(self, element: Element) -> bool:
        """It is in a teaser that stands apart. Below the heading, a price's own box may start with a link as well."""
        box = self.teaser_of(element)
        if not box or not self.heading or word_likeness(self.tree.text(box), self.heading_text) > 0.3:
            return False
        return box.index < self.heading.index or any(each.tag == "aside" for each in box.lineage(3))

    def distance(self, element: Element) -> int:
        """From the heading, in pieces of text. What belongs to a heading mostly follows it."""
        offset = element.first_piece - (self.heading.first_piece if self.heading else 0)
        return offset if offset >= 0 else -4 * offset

    def _heading(self) -> Element | None:
        """The one that is most like the title. An <h1> is often the site's logo."""

        def fit(element: Element) -> float:
            text = self.tree.text(element)[:300]
            # Words cannot be compared in scripts that have no spaces.
            like = max(
                word_likeness(text, self.title), len(text) / len(self.title) if text and text in self.title else 0
            )
            return like + _HEADING_BONUS.get(element.tag, -0.3) if text else 0

        headings = filter(self._may_be_heading, self.tree.elements)
        best = max(islice(headings, _MAX_HEADINGS), key=fit, default=None)
        return best if best and fit(best) > 0 else self._short_heading()

    def _short_heading(self) -> Element | None:
        """A short text may be in the title by chance, so it must be all of its first part, and in no menu."""
        start = TITLE_SEPARATOR.split(self.title)[0]
        for element in filter(_is_leaf, self.tree.elements if start else ()):
            if self.tree.pieces[element.first_piece].strip() == start:
                holders = element.lineage(6)
                if not any(each.tag in _NO_HEADING_IN or _ASIDE_NAME.search(names_of(each)) for each in holders):
                    return element
        return None

    def _may_be_heading(self, element: Element) -> bool:
        if element.tag in _HEADING_BONUS or _TITLE.search(names_of(element)):
            return True
        # Old templates have no headings, and repeat the title in a cell.
        text = self.tree.pieces[element.first_piece].strip() if _is_leaf(element) else ""
        return len(text) > 12 and text in self.title

    def _controls(self) -> Iterator[Element]:
        return (element for element in self.tree.elements if _is_control(element) and not self.is_aside(element))

    def _offers_to_buy(self, element: Element) -> bool:
        label = self.tree.text(element) or element.get("alt") or element.get("value") or element.get("aria-label")
        return bool(_BUY.search(label[:60].lower()) or _BUY.search(names_of(element))) and not self.is_hidden(element)

    @cached_property
    def _aside(self) -> list[bool]:
        def test(element: Element) -> object:
            names = names_of(element)
            is_menu = "menu" in names and not self._is_bill_of_fare(element)
            return element.tag in _ASIDE_TAGS or _ASIDE_NAME.search(names) or is_menu or is_advert(element)

        return self.inherited(test)

    def _is_bill_of_fare(self, element: Element) -> bool:
        """A restaurant's menu follows the heading, and unlike the other kind has few links."""
        links = self._links_before[element.end] - self._links_before[element.index]
        is_below = not self.heading or element.index > self.heading.index
        return is_below and links * _PIECES_TO_A_LINK <= element.end_piece - element.first_piece

    @cached_property
    def _links_before(self) -> list[int]:
        return [0, *accumulate(element.tag == "a" for element in self.tree.elements)]

    @cached_property
    def _hidden(self) -> list[bool]:
        return self.inherited(
            lambda element: (
                "hidden" in element.attributes
                or _HIDDEN_STYLE.search(element.get("style"))
                or _HIDDEN_CLASS.search(element.get("class")[:200])
            )
        )

    def inherited(self, test: Callable[[Element], object]) -> list[bool]:
        """Whatever holds the heading is exempt: <body class="has-menu"> is no menu."""

        def wraps_the_page(element: Element) -> bool:
            return element.tag in ("html", "body", "main") or bool(self.heading and element.holds(self.heading))

        return self.tree.inherited(lambda element: not wraps_the_page(element) and test(element))
