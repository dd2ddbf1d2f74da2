"""What an extraction rule is: its fields, their names, and the locators that find their values on a page."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import Any, Literal
from urllib.parse import unquote

import cssselect
import regex
from cssselect import HTMLTranslator
from cssselect.xpath import XPathExpr
from lxml import etree

from warcmill.items.extract.markup import Thing
from warcmill.items.rules import url_patterns
from warcmill.items.rules.dom import MAX_TEXT, Dom, Node, is_struck, price_text_of, text_of
from warcmill.items.rules.field_types import Raw


class _RightToLeft(HTMLTranslator):
    """`a b` becomes b[ancestor::a]. For a//b, libxml2 merges what each a holds, in quadratic time."""

    def xpath_descendant_combinator(self, left: XPathExpr, right: XPathExpr) -> XPathExpr:
        return right.add_condition(f"ancestor::{left}[1]")

    def xpath_child_combinator(self, left: XPathExpr, right: XPathExpr) -> XPathExpr:
        return right.add_condition(f"parent::{left}")

    def xpath_direct_adjacent_combinator(self, left: XPathExpr, right: XPathExpr) -> XPathExpr:
        return right.add_condition(f"preceding-sibling::*[1]/self::{left}")

    def xpath_indirect_adjacent_combinator(self, left: XPathExpr, right: XPathExpr) -> XPathExpr:
        return right.add_condition(f"preceding-sibling::{left}[1]")


Kind = Literal["css", "xpath", "json_ld", "url"]
KINDS: tuple[Kind, ...] = "css", "xpath", "json_ld", "url"

_MAX_MATCHES = 200
_REGEX_SECONDS = 0.2
_XPATH_START = re.compile(r"\.{0,2}/|\.{1,2}$|[(@]|[a-z-]+\(|(?:following|preceding|ancestor|parent|self)[a-z-]*::")
_SCRAPY_ENDING = re.compile(r"(.*?)::(?:text|attr\(\s*['\"]?([^\s'\")]+)['\"]?\s*\))", re.DOTALL)
_IMPLIED_TBODY = re.compile(r"/tbody(?:\[1\])?(?=/)|(?<![\w.#-])tbody(?::nth-child\(1\))?(?: ?> ?| )(?=tr\b)")
_URL_ATTRIBUTES = "href", "data-src", "src", "content"


@dataclass(frozen=True)
class Locator:
    """One way to find a value on a page."""

    kind: Kind
    path: str  # for `url`, a regular expression
    attribute: str | None = None
    regex: str | None = None  # its first group, or else all that it matches, is the value

    @classmethod
    def of(cls, text: str) -> "Locator":
        """Parses the short spelling: XPath if it starts like one, else CSS, which may end in ::attr(NAME)."""
        text = text.strip()
        return cls("xpath", text) if _XPATH_START.match(text) else cls.css(text)

    @classmethod
    def css(cls, text: str) -> "Locator":
        ending = _SCRAPY_ENDING.fullmatch(text)
        return cls("css", ending[1] or "*", ending[2]) if ending else cls("css", text)

    def fault(self) -> str | None:
        try:
            if self.kind in ("css", "xpath"):
                _compiled(self.kind, self.path)[0](etree.Element("html"))
        except (cssselect.SelectorError, etree.XPathError, ValueError, RecursionError) as error:
            return f"{self.path!r} is not {'a CSS selector' if self.kind == 'css' else 'XPath 1.0'} ({error})"
        for pattern in filter(None, [self.regex, self.kind == "url" and self.path]):
            try:
                regex.compile(pattern)
            except (regex.error, ValueError, OverflowError, RecursionError) as error:
                return f"{pattern!r} is not a regular expression ({error})"
        return None

    def matches(self, scope: Node) -> list[Any]:
        """Elements, or the strings of an XPath that asks for text or attributes."""
        for search in _compiled(self.kind, self.path):
            try:
                found = search(scope)
            except etree.XPathError:  # A fault in a predicate shows only once something reaches it.
                return []
            if isinstance(found, float):
                return [f"{found:.15g}"] if found == found else []
            if found:
                return found if isinstance(found, list) else [str(found)]
        return []

    def texts(self, dom: Dom, scope: Node, field_type: str) -> Iterator[Raw]:
        pattern = self.path if self.kind == "url" else self.regex
        for raw in self._whole_texts(dom, scope, field_type):
            if not pattern:
                yield raw._replace(text=raw.text[:MAX_TEXT])
            elif part := part_of(raw.text, pattern):
                yield raw._replace(text=part[:MAX_TEXT])

    def _whole_texts(self, dom: Dom, scope: Node, field_type: str) -> Iterator[Raw]:
        if self.kind == "url":
            yield Raw(unquote(dom.url), is_markup=True)
        elif self.kind == "json_ld":
            yield from (Raw(text, is_markup=True) for text in _in_json_ld(dom.json_ld, self.path))
        else:
            matches = self.matches(scope)[:_MAX_MATCHES]
            if field_type == "price":
                matches.sort(key=lambda match: etree.iselement(match) and is_struck(match))
            yield from (raw_of(match, self.attribute, field_type) for match in matches)


def raw_of(match: Any, attribute: str | None, field_type: str) -> Raw:
    """The text of an element, attribute or XPath result that a locator matched."""
    if not etree.iselement(match):
        return Raw(" ".join(str(match).split()), getattr(match, "is_attribute", False))
    if not attribute and (field_type == "url" or match.tag == "meta"):
        attribute = next((name for name in _URL_ATTRIBUTES if match.get(name)), None)
    if attribute:
        return Raw(" ".join(match.get(attribute.lower(), "").split()), is_markup=True)
    if match.tag == "script":
        return Raw(text_of(match), is_markup=True)
    return Raw(price_text_of(match) if field_type == "price" else text_of(match))


def part_of(text: str, pattern: str) -> str | None:
    """The part of a text that a pattern captures: its first group, or else the whole match."""
    try:
        found = regex.search(pattern, text, timeout=_REGEX_SECONDS)
    except TimeoutError:
        return None
    return next((group for group in found.groups() if group is not None), found[0]) if found else None


@lru_cache(maxsize=4096)
def _compiled(kind: Kind, path: str) -> list[Any]:
    """A path copied from a browser may name a <tbody> that the page's source leaves out."""
    paths = dict.fromkeys([path, _IMPLIED_TBODY.sub("", path)])
    translator = HTMLTranslator() if ":scope" in path else _RightToLeft()
    return [etree.XPath(translator.css_to_xpath(each) if kind == "css" else each) for each in paths]


def _in_json_ld(things: list[Thing], path: str) -> list[str]:
    kind, *names = path.lower().split(".")
    things = sorted((each for each in things if kind in map(str.lower, each.types)), key=lambda each: bool(each.role))
    for name in names[:-1]:
        things = [inner for thing in things[:_MAX_MATCHES] for inner in thing.things(name)]
    return [text for thing in things[:_MAX_MATCHES] for text in thing.texts(*names[-1:])]


@dataclass(frozen=True)
class Field:
    """One value that a rule extracts."""

    name: str
    type: str  # one of field_types.TYPES
    locators: tuple[Locator, ...]  # tried in order


@dataclass(frozen=True)
class Rule:
    """An extraction rule: the pages that it is for, and the fields of their items."""

    name: str
    urls: tuple[str, ...]  # patterns
    type: str  # of its items
    fields: tuple[Field, ...]
    each: tuple[Locator, ...] = ()  # of a listing's records. Without any, the page is the one record.
    min_fields: int = 1

    def fits(self, url: str) -> bool:
        return any(url_patterns.fits(pattern, url) for pattern in self.urls)


_NAME = re.compile(r"[^\W\d][\w-]{0,63}")
_TYPE_OF_NAME = {
    "price": "price|cost",
    "availability": "availability",
    "hours": "hours",
    "url": "url|link|href|image|photo",
    "date": "date|published|modified|updated",
    "number": "rating|count|quantity",
}


def fault_in_name(name: str) -> str | None:
    """Why a field cannot have this name, or None if it can."""
    if name in ("type", "methods"):
        return f"no field can be called {name}, which items use themselves. Call it item_{name}, for instance"
    return None if _NAME.fullmatch(name) else f"{name[:80]!r} cannot name a field. Use letters, digits and _"


def field_type_for(name: str) -> str:
    """The default type of a field, by the last word of its name."""
    word = re.split("[_-]", name.lower())[-1]
    return next((each for each, words in _TYPE_OF_NAME.items() if re.fullmatch(words, word)), "text")


def item_type_for(names: Collection[str]) -> str:
    """The default type of a rule's items, by the names of its fields."""
    signs = {"product": ("price", "sku"), "business": ("opening_hours",), "article": ("headline",)}
    return next((each for each, fields in signs.items() if any(name in names for name in fields)), "record")


def free_rule_name(name: str, known: Iterable[Rule]) -> str:
    """The name, numbered if a known rule already has it."""
    return free_name(name, "-", {rule.name for rule in known})


def free_name(name: str, mark: str, taken: Collection[str]) -> str:
    """The name, with `mark` and a number added if it is taken."""
    return next(free for number in count(1) if (free := f"{name}{mark}{number}" if number > 1 else name) not in taken)
