"""What a page's template shows: its main heading, what lies aside from it, and which parts are repeated."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import filterfalse, islice
from operator import attrgetter

from warcmill.items.extract.item import Found
from warcmill.items.extract.page.tree import Element, Tree, in_order
from warcmill.items.extract.words import word_likeness

_ADVERT_NAME = re.compile(
    r"(?<![a-z])(?:ads?|advert(?:s|isement|ising)?|ad(?:slot|unit|box|banner|sbygoogle)|sponsor(?:ed|s)?"
    r"|werbung|anzeige|publicite|publicidad|(promo(?:tion)?|banner))(?![a-z])"
)
_ON_OFFER = re.compile(r"pri[cxj]|pre[ic]|product|item")  # Such a promotion is the page's own.
_MAX_ADVERT = 40  # elements. Something larger with such a name is a page that has adverts.


def kind_of(element: Element) -> str:
    """An element's tag and first class. Later classes, and the body's, mostly describe a state."""
    return element.tag if element.tag in ("html", "body") else kind_named(element.tag, element.get("class")[:100])


@lru_cache(maxsize=8192)
def kind_named(tag: str, names: str) -> str:
    """A tag and the first of some names, less its digits."""
    return f"{tag}.{re.sub('[0-9]+', '', names.split()[0])}" if names.strip() else tag


def adverts_in(tree: Tree) -> list[Element]:
    """The elements whose names mark them as adverts."""
    return list(filter(_is_advert, tree.named(_advert_name)))


_advert_name = lru_cache(maxsize=8192)(_ADVERT_NAME.search)


def _is_advert(element: Element) -> bool:
    name = _advert_name(element.names)
    if not name or element.size > _MAX_ADVERT or element.tag in ("html", "body", "main"):
        return False
    return not (name[1] and any(_ON_OFFER.search(each.names) for each in element.lineage(2)))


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


# A site's pages share most of their names and labels.
_aside_name = lru_cache(maxsize=8192)(_ASIDE_NAME.search)
_title_name = lru_cache(maxsize=8192)(_TITLE.search)
_says_buy = lru_cache(maxsize=8192)(_BUY.search)


def _is_styled_as_button(element: Element) -> bool:
    return element.size < 5 and bool(re.search("btn|button", element.get("class")[:200], re.IGNORECASE))


class Layout:
    """A page's main heading and buy buttons, and which of its elements are hidden or aside from its subject."""

    def __init__(self, tree: Tree, stated_title: str = "") -> None:
        """`stated_title` is a title from markup, which has less of the site's name in it than the <title>."""
        self.tree = tree
        titles = [" ".join(element.source[:300].split()) for element in tree.tagged("title")[:1]]
        self.title = (stated_title or "".join(titles))[:300]
        self.heading = self._heading()
        self.heading_text = tree.text(self.heading) if self.heading else ""
        self.name = Found(self.heading_text, "heuristic") if self.heading else None

    def titled(self, stated_title: str) -> "Layout":
        """The layout by a title from markup."""
        return Layout(self.tree, stated_title) if stated_title and stated_title != self.title else self

    @cached_property
    def short_texts(self) -> list[tuple[Element, str]]:
        """The elements that hold a line at most, and are not aside. The nearest come first."""
        return self.short_texts_of(self.tree.elements)

    def short_texts_of(self, elements: Iterable[Element]) -> list[tuple[Element, str]]:
        """The same, among these elements alone."""
        aside = self._aside
        small = [e for e in elements if 0 < e.end_piece - e.first_piece <= _MAX_SHORT_PIECES and not aside[e.index]]
        nearest = sorted(small, key=self.distance)[:_MAX_SHORT_ELEMENTS]
        return [(each, text) for each in nearest if 0 < len(text := self.tree.text(each)) <= _MAX_SHORT_TEXT]

    @cached_property
    def buy_buttons(self) -> list[Element]:
        """The buttons that put the page's product in a basket, the nearest to the heading first."""
        tree = self.tree
        styled = filter(_is_styled_as_button, tree.named(lambda names: "btn" in names or "button" in names))
        controls = in_order(tree.tagged("button", "input", "a", "img"), tree.having("onclick"), styled)
        outermost: list[Element] = []
        shown = filterfalse(self.is_aside, controls)
        for button in filter(self._offers_to_buy, islice(shown, _MAX_SHORT_ELEMENTS)):
            if not (outermost and outermost[-1].holds(button)) and not self.is_for_another_product(button):
                outermost.append(button)
        return sorted(outermost, key=self.distance)

    @cached_property
    def adverts(self) -> list[Element]:
        return adverts_in(self.tree)

    def is_aside(self, element: Element | None) -> bool:
        """Whether an element is in a menu, an advert or a recommendation. Markup with no element is not."""
        return element is not None and self._aside[element.index]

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
        """Whether an element is in a teaser that stands apart, not in a box below the heading."""
        box = self.teaser_of(element)
        if not box or not self.heading or word_likeness(self.tree.text(box), self.heading_text) > 0.3:
            return False
        return box.index < self.heading.index or any(each.tag == "aside" for each in box.lineage(3))

    def distance(self, element: Element) -> int:
        """How far an element is from the heading, in pieces of text. What comes before it counts as further."""
        offset = element.first_piece - (self.heading.first_piece if self.heading else 0)
        return offset if offset >= 0 else -4 * offset

    def near_heading(self, distance: int) -> list[Element]:
        """The elements that are less than this far from the heading."""
        start = self.heading.first_piece if self.heading else 0
        elements, place = self.tree.elements, attrgetter("first_piece")
        first = bisect_right(elements, start - distance / 4, key=place)
        return elements[first : bisect_left(elements, start + distance, key=place)]

    def _heading(self) -> Element | None:
        """The one that is most like the title. An <h1> is often the site's logo."""

        def fit(element: Element) -> float:
            text = self.tree.text(element)[:300]
            # Words cannot be compared in scripts that have no spaces.
            share = len(text) / len(self.title) if text and text in self.title else 0
            return max(word_likeness(text, self.title), share) + _HEADING_BONUS.get(element.tag, -0.3) if text else 0

        headings = in_order(self.tree.tagged(*_HEADING_BONUS), self.tree.named(_title_name), self._repeating_title())
        best = max(islice(headings, _MAX_HEADINGS), key=fit, default=None)
        return best if best and fit(best) > 0 else self._short_heading()

    def _short_heading(self) -> Element | None:
        """A short text may be in the title by chance, so it must be all of its first part, and in no menu."""
        start = TITLE_SEPARATOR.split(self.title)[0]
        for element, text in self._leaves if start else ():
            if text == start and not any(e.tag in _NO_HEADING_IN or _aside_name(e.names) for e in element.lineage(6)):
                return element
        return None

    def _repeating_title(self) -> list[Element]:
        """Old templates have no headings, and repeat the title in a cell."""
        return [element for element, text in self._leaves if len(text) > 12 and text in self.title]

    @cached_property
    def _leaves(self) -> list[tuple[Element, str]]:
        pieces = self.tree.pieces
        return [
            (element, pieces[element.first_piece].strip())
            for element in self.tree.elements
            if element.end == element.index + 1 and element.end_piece > element.first_piece and element.tag != "a"
        ]

    def _offers_to_buy(self, element: Element) -> bool:
        label = self.tree.text(element) or element.get("alt") or element.get("value") or element.get("aria-label")
        return bool(_says_buy(label[:60].lower()) or _says_buy(element.names)) and not self.is_hidden(element)

    @cached_property
    def _aside(self) -> list[bool]:
        tree = self.tree
        menus = filterfalse(self._is_bill_of_fare, tree.named(lambda names: "menu" in names))
        return self.covered_by([*tree.tagged(*_ASIDE_TAGS), *tree.named(_aside_name), *menus, *self.adverts])

    def _is_bill_of_fare(self, element: Element) -> bool:
        """A restaurant's menu follows the heading, and unlike the other kind has few links."""
        links = bisect_left(self._link_indexes, element.end) - bisect_left(self._link_indexes, element.index)
        is_below = not self.heading or element.index > self.heading.index
        return is_below and links * _PIECES_TO_A_LINK <= element.end_piece - element.first_piece

    @cached_property
    def _link_indexes(self) -> list[int]:
        return [link.index for link in self.tree.tagged("a")]

    @cached_property
    def _hidden(self) -> list[bool]:
        tree = self.tree
        styled = [each for each in tree.having("style") if _HIDDEN_STYLE.search(each.get("style"))]
        named = tree.named(lambda names: "hid" in names or "d-none" in names)
        classed = [each for each in named if _HIDDEN_CLASS.search(each.get("class")[:200])]
        return self.covered_by([*tree.having("hidden"), *styled, *classed])

    def covered_by(self, elements: Iterable[Element]) -> list[bool]:
        """For each element, whether it is or lies in one of these. What holds the heading is exempt, as is <body>."""

        def wraps_the_page(element: Element) -> bool:
            return element.tag in ("html", "body", "main") or bool(self.heading and element.holds(self.heading))

        return self.tree.covered_by(in_order(filterfalse(wraps_the_page, elements)))


_MAX_RECORD = 300  # elements


def repeated(layout: Layout) -> Iterator[list[Element]]:
    """Runs of like elements, outermost first, as candidates for a list. Cousins count, since a grid has rows."""
    places: dict[Element | None, int] = {None: 0}
    numbers: dict[tuple[int, str], int] = {}
    runs: dict[tuple[int, str], list[Element]] = defaultdict(list)
    for element in layout.tree.elements:
        if element.parent in places and element.tag != "aside" and not layout.is_aside(element):
            place = places[element] = numbers.setdefault((places[element.parent], element.tag), len(numbers) + 1)
            if element.end_piece > element.first_piece and element.size <= _MAX_RECORD:
                # Stripes and badges give records different classes, so their tag alone is tried as well.
                runs[place, kind_of(element)].append(element)
                runs[place, ""].append(element)
    for (place, kind), run in runs.items():
        if len(run) > 1 and (kind or len(run) > len(runs[place, kind_of(run[0])])):
            yield run
