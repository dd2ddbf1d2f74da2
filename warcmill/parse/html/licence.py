"""The Creative Commons licence that a page claims for itself. A link in its text or under a picture is no claim."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from turbohtml import Document, Element

_DEED = re.compile(
    r"""\s*(?:https?:)?//(?:www\.)?creativecommons\.org/
    (?: licenses/(?P<terms>by(?:-nc)?(?:-nd|-sa)?|by-nd-nc) | publicdomain/(?P<waiver>zero|mark) )
    (?: /(?P<version>[1-4]\.[015]) (?:/(?P<port>[a-z]{2}|igo)(?![\w.-]))? )? (?![\w-])""",
    re.VERBOSE,
)
_JSON_LICENCE = re.compile(r'"license"\s*:\s*(?:[\[{][^\]}]{0,200}?)?"((?:https?:)?[\\/]{2}[^"]{1,200})"')
_JSON_MEDIA = re.compile(r'"(?:image|video|audio)object"')
_META_NAME = re.compile("licen[cs]e|rights")
_CAPTION = re.compile("caption|credit|figure|photo|gallery")
_NOTICE = re.compile("foot|licen[cs]e|copyright|rights|contentinfo|colophon")
_ANCESTORS = 8
_MAX_LINKS = 200


class Licence(NamedTuple):
    """A Creative Commons licence, and how the page marked it."""

    id: str  # in SPDX's manner, such as CC-BY-SA-4.0, CC-BY-3.0-DE or CC0-1.0
    url: str
    source: str  # metadata, rel or notice: how it was marked, the surest first


def licence_in(tree: Document) -> Licence | None:
    """The licence of a page that is already parsed."""
    deeds = ((source, _DEED.match((url or "").lower())) for source, url in _marks(tree))
    return next((_licence(deed, source) for source, deed in deeds if deed), None)


def _marks(tree: Document) -> Iterator[tuple[str, str | None]]:
    for element in tree.select("link[rel], meta[content]"):
        if _META_NAME.search(
            " ".join(element.attr(name) or "" for name in ("rel", "name", "property", "itemprop")).lower()
        ):
            yield "metadata", element.attr("href") or element.attr("content")
    for script in tree.select('script[type="application/ld+json" i]'):
        yield from (("metadata", url) for url in _licences_in_json(script.text.lower()))
    links = [(link, _surroundings(link)) for link in tree.select('a[href*="creativecommons.org" i]')[-_MAX_LINKS:]]
    links = [(link, around) for link, around in links if not _CAPTION.search(around)]
    for link, _ in links:
        if "license" in (link.attr("rel") or "").lower().split():
            yield "rel", link.attr("href")
    for link, around in links:
        if _NOTICE.search(around) or link.select_one("img"):
            yield "notice", link.attr("href")


def _licences_in_json(text: str) -> Iterator[str]:
    """Those of pictures and films are passed over. An object is taken to reach from one brace to the next."""
    for found in islice(_JSON_LICENCE.finditer(text), _MAX_LINKS):
        start, end = text.rfind("{", 0, found.start()), text.find("}", found.end())
        before = text[start + 1 : found.start()].rpartition("}")[2]
        if not _JSON_MEDIA.search(before + text[found.end() : end].partition("{")[0]):
            yield found[1].replace("\\/", "/")


def _surroundings(link: Element) -> str:
    """The tags and names of the link and the elements around it."""
    names: list[str | None] = []
    for node in islice(chain([link], link.ancestors), _ANCESTORS):
        if not isinstance(node, Element) or node.tag == "body":
            break
        names += node.tag, *map(node.attr, ("class", "id", "role"))
    return " ".join(name[:200] for name in names if name).lower()


def _licence(deed: re.Match[str], source: str) -> Licence:
    terms = deed["terms"] and deed["terms"].replace("nd-nc", "nc-nd")
    name = {"zero": "CC0", "mark": "CC-PDM"}.get(deed["waiver"], f"CC-{terms}")
    edition = [part for part in (deed["version"], deed["port"]) if part]
    path = "/".join([f"licenses/{deed['terms']}" if terms else f"publicdomain/{deed['waiver']}", *edition])
    return Licence("-".join([name, *edition]).upper(), f"https://creativecommons.org/{path}/", source)
