"""The Creative Commons licence that a page claims for itself. A link in its text or under a picture is no claim."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from warcmill.parse.charset import decode
from warcmill.parse.html.flatten import flatten
from warcmill.parse.html.hazards import is_hazardous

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


def find_licence(html: bytes | str, *, content_type: str | None = None) -> Licence | None:
    """The licence that a page claims for itself, if any."""
    markup = html.encode(errors="replace") if isinstance(html, str) else decode(html, content_type)[0]
    lower = markup.lower()
    if b"creativecommons.org" not in lower:
        return None
    tree = LexborHTMLParser(flatten(lower) if is_hazardous(lower, lower.count(b"<")) else lower)
    return next((_licence(deed, source) for source, url in _marks(tree) if (deed := _DEED.match(url or ""))), None)


def _marks(tree: LexborHTMLParser) -> Iterator[tuple[str, str | None]]:
    for element in tree.css("link[rel], meta[content]"):
        said = element.attributes
        if _META_NAME.search(" ".join(said.get(name) or "" for name in ("rel", "name", "property", "itemprop"))):
            yield "metadata", said.get("href") or said.get("content")
    for script in tree.css('script[type="application/ld+json"]'):
        yield from (("metadata", url) for url in _licences_in_json(script.text()))
    links = [(link, _surroundings(link)) for link in tree.css('a[href*="creativecommons.org"]')[-_MAX_LINKS:]]
    links = [(link, around) for link, around in links if not _CAPTION.search(around)]
    for link, _ in links:
        if "license" in (link.attributes.get("rel") or "").split():
            yield "rel", link.attributes["href"]
    for link, around in links:
        if _NOTICE.search(around) or link.css_first("img"):
            yield "notice", link.attributes["href"]


def _licences_in_json(text: str) -> Iterator[str]:
    """Those of pictures and films are passed over. An object is taken to reach from one brace to the next."""
    for found in islice(_JSON_LICENCE.finditer(text), _MAX_LINKS):
        start, end = text.rfind("{", 0, found.start()), text.find("}", found.end())
        before = text[start + 1 : found.start()].rpartition("}")[2]
        if not _JSON_MEDIA.search(before + text[found.end() : end].partition("{")[0]):
            yield found[1].replace("\\/", "/")


def _surroundings(link: LexborNode) -> str:
    """The tags and names of the link and the elements around it."""
    names: list[str | None] = []
    node: LexborNode | None = link
    for _ in range(_ANCESTORS):
        if node is None or node.tag == "body":
            break
        names += node.tag, *map(node.attributes.get, ("class", "id", "role"))
        node = node.parent
    return " ".join(name[:200] for name in names if name)


def _licence(deed: re.Match[str], source: str) -> Licence:
    terms = deed["terms"] and deed["terms"].replace("nd-nc", "nc-nd")
    name = {"zero": "CC0", "mark": "CC-PDM"}.get(deed["waiver"], f"CC-{terms}")
    edition = [part for part in (deed["version"], deed["port"]) if part]
    path = "/".join([f"licenses/{deed['terms']}" if terms else f"publicdomain/{deed['waiver']}", *edition])
    return Licence("-".join([name, *edition]).upper(), f"https://creativecommons.org/{path}/", source)
