"""Reads a page's structured data: JSON-LD, Microdata, RDFa, microformats and Open Graph."""

import html
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from warcmill.items.extract.item import Found
from warcmill.items.extract.page.tree import MAX_TEXT, Element, Tree

MAX_THINGS = 2_000  # for each kind of markup


@dataclass(slots=True, eq=False)
class Thing:
    """An object in a page's structured data, whatever the syntax."""

    method: str
    types: list[str]
    element: Element | None = None
    properties: "dict[str, list[str | Thing]]" = field(default_factory=dict)  # names are in lower case
    role: str = ""  # the property of another thing that it is the value of

    def add(self, name: str, value: "str | Thing") -> None:
        if value:
            name = local_name(name).lower()
            self.properties.setdefault(name, []).append(value)
            if isinstance(value, Thing):
                value.role = value.role or name

    def is_a(self, pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.fullmatch, self.types))

    @property
    def is_main(self) -> bool:
        """Whether it stands by itself, and is not a detail of another thing."""
        return self.role in ("", "mainentity")

    def things(self, *names: str) -> "list[Thing]":
        return [value for value in self._values(names) if isinstance(value, Thing)]

    def texts(self, *names: str) -> list[str]:
        """The values of these properties as text. A nested thing stands for its name."""
        values = (
            value if isinstance(value, str) else next(value._values(("name", "@value", "@id")), "")
            for value in self._values(names)
        )
        return [value for value in values if value and isinstance(value, str)]

    def text(self, *names: str) -> str:
        """The first of `texts`, or an empty string."""
        return next(iter(self.texts(*names)), "")

    def found(self, *names: str) -> Found | None:
        return Found(text, self.method) if (text := self.text(*names)) else None

    def _values(self, names: Iterable[str]) -> "Iterator[str | Thing]":
        return (value for name in names for value in self.properties.get(name, [])[:100])


def local_name(term: str) -> str:
    """A term without its vocabulary: `Product` for `https://schema.org/Product` and for `schema:Product`."""
    return re.split("[/#:]", term[-200:].rstrip("/ "))[-1]


def first_found(things: Iterable[Thing], *names: str) -> Found | None:
    """The first value that any of the things has under one of the names."""
    return next(filter(None, (thing.found(*names) for thing in things)), None)


_MAX_CHARACTERS = 1_000_000  # on a page
_MAX_DEPTH = 12
_MAX_VALUES = 200  # of a property

# Strings come first, so that nothing inside one is taken for a comment. Each may run to the end, so none is rescanned.
_STRING = r'("(?:[^"\\]++|\\.)*+"?)'
_COMMENT = re.compile(_STRING + r"|/\*.*?(?:\*/|\Z)|//[^\n]*+|<!--|-->|<!\[CDATA\[|\]\]>", re.DOTALL)
_STRAY_COMMA = re.compile(_STRING + r"|,(?=\s*+[,\]}])", re.DOTALL)
_BAD_ESCAPE = re.compile(r'(\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})|\\')
_BETWEEN_VALUES = re.compile(r"[\s,;]*+")
# Numbers stay as they are written: 19.90 is a price, and 0012 may be a code.
_DECODER = json.JSONDecoder(strict=False, parse_float=str, parse_int=str, parse_constant=lambda _: None)


def read_json_ld(tree: Tree) -> list[Thing]:
    """Every JSON-LD object, outermost first. Comments, stray commas and HTML entities are tolerated."""
    things: list[Thing] = []
    room = _MAX_CHARACTERS
    for script in tree.tagged("script"):
        if "ld+json" in script.get("type").lower() and len(script.source) <= room:
            room -= len(script.source)
            for value in _documents(script.source):
                _convert(value, things, 0)
    _follow_references(things)
    return things


def _documents(source: str) -> Iterator[Any]:
    for fault in _COMMENT, _STRAY_COMMA, _BAD_ESCAPE:
        source = fault.sub(r"\1", source)
    position = 0
    with suppress(ValueError, RecursionError):
        while (gap := _BETWEEN_VALUES.match(source, position)) and gap.end() < len(source):
            value, position = _DECODER.raw_decode(source, gap.end())
            yield value


def _convert(value: Any, things: list[Thing], depth: int) -> list[str | Thing]:
    if isinstance(value, str):
        # JSON can spell half a surrogate pair, which no file can hold.
        return [" ".join(html.unescape(value[:MAX_TEXT]).encode(errors="replace").decode().split())]
    if isinstance(value, bool):
        return [str(value).lower()]
    if depth > _MAX_DEPTH or len(things) >= MAX_THINGS:
        return []
    if isinstance(value, list):
        return [each for member in value[:_MAX_VALUES] for each in _convert(member, things, depth + 1)]
    if not isinstance(value, dict):
        return []
    things.append(thing := Thing("json-ld", []))
    for name, member in value.items():
        for each in _convert(member, things, depth + 1):
            if name != "@graph":
                thing.add(name.encode(errors="replace").decode(), each)
    thing.types = [local_name(kind) for kind in thing.texts("@type")]
    return [thing]


def _follow_references(things: list[Thing]) -> None:
    named = {name: thing for thing in things if thing.types for name in thing.texts("@id")}
    for thing in things:
        if list(thing.properties) == ["@id"] and (target := named.get(thing.text("@id"))):
            thing.properties = target.properties


_MAX_PROPERTIES = 10_000  # on a page, for each kind of markup
_MAX_NAMES = 5  # on an element
_VALUE_ATTRIBUTES = {"link": "href", "img": "src", "time": "datetime", "data": "value", "meter": "value"}
_VALUE_ATTRIBUTES |= {"input": "value", "abbr": "title", "object": "data"}
_VALUE_ATTRIBUTES |= dict.fromkeys(["video", "audio", "source", "iframe", "embed"], "src")
# By the standard every <a> stands for its target, but pages put a name or an author on a link as well.
_LINKED = re.compile(r".*(?:url|map|status|condition)|availability|image|logo|sameas|dayofweek")

# Microformats, old and new, in the words of schema.org.
_ROOT_CLASSES = {
    **dict.fromkeys(["h-product", "hproduct"], "Product"),
    **dict.fromkeys(["h-entry", "hentry"], "Article"),
    **dict.fromkeys(["h-card", "vcard"], "Card"),
    **dict.fromkeys(["h-event", "vevent"], "Event"),
    **dict.fromkeys(["h-recipe", "hrecipe"], "Recipe"),
    **dict.fromkeys(["h-review", "hreview"], "Review"),
}
_ROOT_CLASS = re.compile("|".join(_ROOT_CLASSES))
_PROPERTY_CLASSES = {
    "fn": "name",
    "entry-title": "name",
    "identifier": "sku",
    "published": "datePublished",
    "updated": "dateModified",
    "tel": "telephone",
    "adr": "address",
    "street-address": "streetAddress",
    "locality": "addressLocality",
    "postal-code": "postalCode",
    **{name: name for name in ("price", "brand", "author", "org", "summary", "location")},
}
_PREFIXED_CLASS = re.compile(r"(?:p|u|dt|e)-([a-z]{3}[a-z-]*)")  # but not p-2, which is padding


class _Syntax(NamedTuple):
    method: str
    is_used: Callable[[Tree], object]
    types: Callable[[Element], list[str] | None]  # None where the element opens no thing
    names: Callable[[Element], list[str]]
    relation: Callable[[Element], list[str]] = lambda _: []  # the names that it gives to the things within it


class _Scope(NamedTuple):
    end: int  # the index of the first element after it
    thing: Thing
    relation: list[str]


def _microdata_types(element: Element) -> list[str] | None:
    is_scope = "itemscope" in element.attributes or "itemtype" in element.attributes
    return element.get("itemtype").split() if is_scope else None


def _microformat_types(element: Element) -> list[str] | None:
    return [_ROOT_CLASSES[name] for name in element.get("class").split() if name in _ROOT_CLASSES] or None


def _microformat_names(element: Element) -> list[str]:
    names = []
    for name in element.get("class").split():
        if prefixed := _PREFIXED_CLASS.fullmatch(name):
            names.append(_PROPERTY_CLASSES.get(prefixed[1], prefixed[1]))
        elif name in _PROPERTY_CLASSES:
            names.append(_PROPERTY_CLASSES[name])
    return names


def _rdfa_names(element: Element) -> list[str]:
    is_whole = "resource" in element.attributes or "typeof" in element.attributes
    is_term = ":" in element.get("rel") and "href" in element.attributes  # unlike rel="nofollow"
    return element.get("property").split() + (element.get("rel").split() if is_whole or is_term else [])


def _rdfa_relation(element: Element) -> list[str]:
    return [] if {"href", "resource", "typeof"} & element.attributes.keys() else element.get("rel").split()


_SYNTAXES = (
    _Syntax(
        "microdata",
        lambda tree: tree.having("itemscope", "itemtype"),
        _microdata_types,
        lambda element: element.get("itemprop").split(),
    ),
    _Syntax(
        "rdfa",
        lambda tree: tree.having("typeof"),
        lambda element: element.get("typeof").split() or None,
        _rdfa_names,
        _rdfa_relation,
    ),
    _Syntax("microformats", lambda tree: tree.named(_ROOT_CLASS.search), _microformat_types, _microformat_names),
)


def read_attributes(tree: Tree) -> list[Thing]:
    """The things that a page marks up in attributes: Microdata, RDFa and microformats."""
    return [thing for syntax in _SYNTAXES if syntax.is_used(tree) for thing in _read(tree, syntax)]


def read_open_graph(tree: Tree) -> Thing:
    """The page's Open Graph tags. Names lose `og:` and colons become spaces: `title`, `product price amount`."""
    thing = Thing("opengraph", [])
    for meta in tree.tagged("meta"):
        name = (meta.get("property") or meta.get("name")).lower()
        if name.startswith(("og:", "product:", "article:", "business:")):
            thing.add(name.removeprefix("og:").replace(":", " "), " ".join(meta.get("content").split()))
    thing.types = thing.texts("type")
    return thing


def _read(tree: Tree, syntax: _Syntax) -> list[Thing]:
    things: list[Thing] = []
    scopes: list[_Scope] = []
    properties = 0
    referrers = _referrers(tree) if syntax.method == "microdata" else {}
    begun = {owner: Thing(syntax.method, [], owner) for owner in referrers.values()}
    for element in tree.elements:
        if not element.attributes:
            continue
        while scopes and scopes[-1].end <= element.index:
            scopes.pop()
        if referrers and (owner := referrers.get(element.get("id"))) and not element.holds(owner):
            scopes.append(_Scope(element.end, begun[owner], []))
        types = syntax.types(element)
        thing = None if types is None else begun.get(element) or Thing(syntax.method, [], element)
        names = (syntax.names(element) or (scopes[-1].relation if thing else [])) if scopes else []
        for name in names[:_MAX_NAMES]:
            scopes[-1].thing.add(name, thing or _value(tree, element, name))
            properties += 1
        if thing:
            thing.types = [*map(local_name, (types or [])[:_MAX_NAMES])]
            things.append(thing)
            scopes.append(_Scope(element.end, thing, []))
        elif scopes and (relation := syntax.relation(element)):
            scopes.append(_Scope(element.end, scopes[-1].thing, relation))
        if len(things) >= MAX_THINGS or properties >= _MAX_PROPERTIES:
            break
    for thing in things:  # A microformat with no properties is named by its text.
        if syntax.method == "microformats" and thing.role and thing.element and not thing.properties:
            thing.add("name", tree.text(thing.element))
    return things


def _referrers(tree: Tree) -> dict[str, Element]:
    """By the id of each element that an `itemref` takes in."""
    return {name: owner for owner in tree.having("itemref")[:MAX_THINGS] for name in owner.get("itemref").split()}


def _value(tree: Tree, element: Element, name: str) -> str:
    stated = element.get("content") or element.get("resource") or element.get(_VALUE_ATTRIBUTES.get(element.tag, ""))
    if not stated and _LINKED.fullmatch(local_name(name).lower()):
        stated = element.get("href")
    return " ".join(stated.split()) or tree.text(element)
