"""The markup that lies in attributes: Microdata, RDFa, microformats and Open Graph."""

import re
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from warcmill.items.extract.markup.things import MAX_THINGS, Thing, local_name
from warcmill.items.extract.page.tree import Element, Tree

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
    _Syntax("microdata", _microdata_types, lambda element: element.get("itemprop").split()),
    _Syntax("rdfa", lambda element: element.get("typeof").split() or None, _rdfa_names, _rdfa_relation),
    _Syntax("microformats", _microformat_types, _microformat_names),
)


def read_attributes(tree: Tree) -> list[Thing]:
    return [thing for syntax in _SYNTAXES for thing in _read(tree, syntax)]


def read_open_graph(tree: Tree) -> Thing:
    """Properties lose `og:` and their colons become spaces: `title`, `product price amount`."""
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
    owners = (element for element in tree.elements if "itemref" in element.attributes)
    return {name: owner for owner in islice(owners, MAX_THINGS) for name in owner.get("itemref").split()}


def _value(tree: Tree, element: Element, name: str) -> str:
    stated = element.get("content") or element.get("resource") or element.get(_VALUE_ATTRIBUTES.get(element.tag, ""))
    if not stated and _LINKED.fullmatch(local_name(name).lower()):
        stated = element.get("href")
    return " ".join(stated.split()) or tree.text(element)
