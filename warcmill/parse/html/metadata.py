"""Collects a page's links and head elements (title, base, meta, link, script), for its WAT record and the crawl."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from selectolax.lexbor import LexborNode

from warcmill.parse.html.text import one_line
from warcmill.parse.page import ParsedPage

Attributes = dict[str, str | None]

MAX_TEXT = 128

# For each element but <a>: the attributes that hold a URL, and the attributes that are recorded with it.
URL_ATTRIBUTES: dict[str, dict[str, tuple[str, ...]]] = {
    "img": {"src": ("alt", "title"), "longdesc": ()},
    "area": {"href": ("rel",)},
    "form": {"action": ("target", "method")},
    "input": {"src": (), "formaction": ()},
    "button": {"formaction": ()},
    "video": {"src": (), "poster": ()},
    "object": {"data": (), "codebase": (), "cdata": ()},
    "applet": {"codebase": (), "cdata": ()},
    **{tag: {"src": ()} for tag in ("frame", "iframe", "embed", "audio", "track", "source")},
    **{tag: {"cite": ()} for tag in ("q", "blockquote", "del", "ins")},
}
_FOLLOWED = ("area", "frame", "iframe")
_ANCHOR_EXTRAS = frozenset(("target", "alt", "title", "rel", "hreflang", "type"))
_ON_ANY_ELEMENT = ("background", "data-href", "data-uri")
_RARE_SELECTOR = ",".join(f"[{name}]" for name in _ON_ANY_ELEMENT) + ",div[onclick],input[onclick],menuitem[icon]"
# The ends of those names, from a letter that is rare enough to search for quickly.
_RARE_HINTS = (re.compile(rb"k(?:ground)?\s*+="), re.compile(rb"-(?:href|uri)\s*+="))
_HINT_BYTES_PER_TAG = 50  # With more markup than this to a tag, the tree is the quicker to search.

LINK_ATTRIBUTES = frozenset({"onclick", "icon", *_ON_ANY_ELEMENT}.union(*URL_ATTRIBUTES.values()))
EXTRA_ATTRIBUTES = _ANCHOR_EXTRAS | {"method"}

_JUMP = re.compile(
    r"""(?:location(?:\.href)?\s*+=|(?:window\.open|location\.(?:assign|replace))\s*+\()\s*+(["'])([^"']+)\1"""
)
_CSS_URL = re.compile(r"""\((?<=url\()\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"'()]*+))""")
_CSS_IMPORT = re.compile(r"""@import\s*+(?:"([^"]*+)"|'([^']*+)')""")
_MAX_DESCRIBED = 100_000  # Other links are bounded by the number of tags; those in a style sheet are not.
_LONG_TEXT = 1024
# Anchors can nest through tables and SVG, and each would read the text of all those inside it again.
_LONG_TEXT_BUDGET = 20_000_000


class Links:
    """Collects a page's links: every kind for its WAT record, and those that a crawler follows."""

    def __init__(self) -> None:
        self.described: list[dict[str, str]] = []
        self.followed: list[tuple[str, str, bool]] = []
        self.next: str | None = None

    def add_anchors(self, anchors: list[LexborNode]) -> None:
        """Adds the <a> elements. It is the parser's hottest loop, so helpers are called only for odd links."""
        budget = _LONG_TEXT_BUDGET
        for anchor in anchors:
            attributes = anchor.attributes
            if "href" not in attributes:
                continue
            href = attributes["href"] or ""
            text = anchor.text_lexbor() if budget > 0 else anchor.text(deep=False)
            if len(text) > _LONG_TEXT:
                budget -= len(text)
                text = text.lstrip()[: 8 * _LONG_TEXT]
            text = " ".join(text.split())[:MAX_TEXT]
            if not text.isprintable():
                text = one_line(text)
            link = {"path": "A@/href", "url": _without_data(href) if "data:" in href else href}
            if text:
                link["text"] = text
            for name in attributes:
                if name in _ANCHOR_EXTRAS and (value := attributes[name]):
                    link[name] = value
            self.described.append(link)
            self.followed.append((href, text, "rel" in link and self._note_relation(href, link["rel"])))

    def _note_relation(self, href: str, rel: str) -> bool:
        """Returns whether the link is nofollow."""
        relations = _relations(rel)
        if "next" in relations and self.next is None:
            self.next = href
        return "nofollow" in relations

    def add_element(self, element: LexborNode) -> None:
        tag, attributes = element.tag or "", element.attributes
        for name, extras in URL_ATTRIBUTES[tag].items():
            if url := attributes.get(name):
                self.described.append(_wat_link(f"{tag.upper()}@/{name}", url, attributes, extras))
                if tag in _FOLLOWED:
                    text = one_line(attributes.get("alt") or "")[:MAX_TEXT]
                    self.followed.append((url, text, "nofollow" in _relations(attributes.get("rel") or "")))

    def add_style(self, element: LexborNode) -> None:
        for url in css_urls(element.text_lexbor()):
            if len(self.described) > _MAX_DESCRIBED:
                return
            self.described.append({"path": "STYLE/#text", "href": _without_data(url)})

    def add_rare_attributes(self, root: LexborNode) -> None:
        # An element is listed once for each part of the selector that it matches.
        for element in {element.mem_id: element for element in root.css(_RARE_SELECTOR)}.values():
            tag, attributes = (element.tag or "").upper(), element.attributes
            urls = {name: attributes.get(name) for name in _ON_ANY_ELEMENT}
            if tag in ("DIV", "INPUT") and (jump := _JUMP.search(attributes.get("onclick") or "")):
                urls["onclick"] = jump[2]
            elif tag == "MENUITEM":  # It is obsolete, so lexbor has no id by which the walk could know it.
                urls["icon"] = attributes.get("icon")
            self.described += [_wat_link(f"{tag}@/{name}", url, {}, ()) for name, url in urls.items() if url]


def css_urls(css: str) -> Iterator[str]:
    """The URLs in a style sheet's @import rules and url() values."""
    matches = chain(_CSS_IMPORT.finditer(css), _CSS_URL.finditer(css))
    return filter(None, (match[match.lastindex or 0] for match in matches))


def may_have_rare_attributes(lower_markup: bytes, tags: int) -> bool:
    """Whether the tree is worth searching for links in attributes such as onclick."""
    if len(lower_markup) > tags * _HINT_BYTES_PER_TAG:
        return True
    return b"<menuitem" in lower_markup or any(hint.search(lower_markup) for hint in _RARE_HINTS)


def _wat_link(path: str, url: str, attributes: Attributes, extras: tuple[str, ...]) -> dict[str, str]:
    link = {"path": path, "url": _without_data(url)}
    for name in extras:
        if value := attributes.get(name):
            link[name] = value
    return link


def _without_data(url: str) -> str:
    return url.partition(",")[0] if url.startswith("data:") else url


def _relations(rel: str) -> list[str]:
    return rel.lower().replace(",", " ").split()


MAX_TITLE = 4096
META_ATTRIBUTES = ("name", "rel", "content", "http-equiv", "property")
_FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/rdf+xml")
# The HTML Standard's "shared declarative refresh steps".
_REFRESH = re.compile(r"\s*+[\d.]++(?=[;,\s])\s*+[;,]?\s*+(?:url\s*+=\s*+)?(.*)", re.ASCII | re.IGNORECASE | re.DOTALL)
# Far enough for any real <svg> or <noscript>, and it keeps the search linear in a deep tree.
_MAX_ANCESTORS = 16


class Head:
    """Fills in a page, and collects the Head of its HTML-Metadata."""

    TAGS = frozenset(("html", "title", "base", "meta", "link", "script"))  # each has a method here

    def __init__(self, page: ParsedPage) -> None:
        self.translations: list[tuple[str, str, bool]] = []  # as links to follow
        self._page = page
        self._metas: list[dict[str, str]] = []
        self._links: list[dict[str, str]] = []
        self._scripts: list[dict[str, str]] = []

    def html(self, element: LexborNode) -> None:
        if language := element.attributes.get("lang"):
            self._metas.append({"name": "HTML@/lang", "content": language})

    def title(self, element: LexborNode) -> None:
        if not self._page.title and not _is_inside(element, ("svg", "math")):
            self._page.title = one_line(element.text_lexbor().lstrip()[:MAX_TITLE])

    def base(self, element: LexborNode) -> None:
        attributes = element.attributes
        if self._page.base is None and "href" in attributes and not _is_inside(element, ("svg", "math")):
            self._page.base = attributes["href"] or ""

    def meta(self, element: LexborNode) -> None:
        attributes = element.attributes
        present = {name: attributes[name] or "" for name in META_ATTRIBUTES if name in attributes}
        if len(present) > 1:
            self._metas.append(present)
        name = present.get("name") or present.get("property") or present.get("http-equiv")
        if not name or "content" not in present:
            return
        self._page.metas.append((name.strip().lower(), present["content"]))
        is_refresh = present.get("http-equiv", "").strip().lower() == "refresh"
        if is_refresh and self._page.refresh is None and not _is_inside(element, ("noscript",)):
            self._page.refresh = refresh_target(present["content"])

    def link(self, element: LexborNode) -> None:
        attributes = element.attributes
        if href := attributes.get("href"):
            self._links.append(_wat_link("LINK@/href", href, attributes, ("rel", "type")))
            self._note_relation(href, attributes)

    def script(self, element: LexborNode) -> None:
        attributes = element.attributes
        if source := attributes.get("src"):
            self._scripts.append(_wat_link("SCRIPT@/src", source, attributes, ("type",)))

    def metadata(self) -> dict[str, Any]:
        members = {
            "Title": self._page.title[:MAX_TEXT],
            "Base": self._page.base,
            "Metas": self._metas,
            "Link": self._links,
            "Scripts": self._scripts,
        }
        return {name: member for name, member in members.items() if member}

    def _note_relation(self, href: str, attributes: Attributes) -> None:
        relations = (attributes.get("rel") or "").lower().split()
        if "canonical" in relations and self._page.canonical is None:
            self._page.canonical = href
        if "next" in relations and self._page.next_page is None:
            self._page.next_page = href
        if "alternate" in relations and (attributes.get("type") or "").strip().lower().startswith(_FEED_TYPES):
            self._page.feeds.append(href)
        elif "alternate" in relations and attributes.get("hreflang"):
            self.translations.append((href, "", "nofollow" in relations))


def refresh_target(content: str) -> str | None:
    """The URL in a refresh directive, unless the page only reloads itself."""
    match = _REFRESH.match(content)
    url = match[1] if match else ""
    if url.startswith(("'", '"')):
        url = url[1:].partition(url[0])[0]
    return url.strip() or None


def _is_inside(element: LexborNode, tags: tuple[str, ...]) -> bool:
    ancestor = element.parent
    for _ in range(_MAX_ANCESTORS):
        if ancestor is None:
            break
        if ancestor.tag in tags:
            return True
        ancestor = ancestor.parent
    return False
