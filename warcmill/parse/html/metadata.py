"""Collects a page's links and head elements (title, base, meta, link, script), for its WAT record and the crawl."""

import re
from collections.abc import Iterator
from itertools import chain, repeat
from typing import Any

from turbohtml import Element

from warcmill.parse.html.text import one_line
from warcmill.parse.page import ParsedPage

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
    "menuitem": {"icon": ()},
    "applet": {"codebase": (), "cdata": ()},
    **{tag: {"src": ()} for tag in ("frame", "iframe", "embed", "audio", "track", "source")},
    **{tag: {"cite": ()} for tag in ("q", "blockquote", "del", "ins")},
}
_FOLLOWED = ("area", "frame", "iframe")
_ANCHOR_EXTRAS = frozenset(("target", "alt", "title", "rel", "hreflang", "type"))
_WITH_EXTRAS = f"a[href]:is({','.join(f'[{name}]' for name in sorted(_ANCHOR_EXTRAS))})"
_ON_ANY_ELEMENT = ("background", "data-href", "data-uri")
_RARE_SELECTOR = ",".join(f"[{name}]" for name in _ON_ANY_ELEMENT) + ",[onclick]"

_JUMP = re.compile(
    r"""(?:location(?:\.href)?\s*+=|(?:window\.open|location\.(?:assign|replace))\s*+\()\s*+(["'])([^"']+)\1"""
)
_CSS_URL = re.compile(r"""\((?<=url\()\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"'()]*+))""")
_CSS_IMPORT = re.compile(r"""@import\s*+(?:"([^"]*+)"|'([^']*+)')""")
_LONG, _MAX_IN_LONG_VALUES = 256, 16 << 20  # characters
_MAX_DESCRIBED = 100_000  # Other links are bounded by the number of tags; those in a style sheet are not.

MAX_ANCHORS = 100_000


class Links:
    """Collects a page's links: every kind for its WAT record, and those that a crawler follows."""

    def __init__(self) -> None:
        self.described: list[dict[str, str]] = []
        self.followed: list[tuple[str, str, bool]] = []
        self.next: str | None = None
        self._room = _MAX_IN_LONG_VALUES

    def add_anchors(self, root: Element, anchors: list[Element], texts: list[str]) -> None:
        """Adds the <a> elements. A page has hundreds, so they are taken a column at a time."""
        hrefs = []
        for anchor in anchors:
            hrefs.append(href := anchor.attr("href") or "")
            if len(href) > _LONG and not self._has_room_for(href):
                hrefs[-1] = ""
        urls = map(_without_data, hrefs) if "data:" in "".join(hrefs) else hrefs
        described = [
            {"path": "A@/href", "url": url, "text": text} if text else {"path": "A@/href", "url": url}
            for url, text in zip(urls, texts, strict=True)
        ]
        followed = list(zip(hrefs, texts, repeat(False)))
        if with_extras := root.select(_WITH_EXTRAS):
            places = dict(zip(anchors, range(len(anchors)), strict=True))
            for anchor in filter(places.__contains__, with_extras):
                link = described[place := places[anchor]]
                for name in anchor.attrs:
                    if name in _ANCHOR_EXTRAS and (value := anchor.attr(name)) and self._has_room_for(value):
                        link[name] = value
                if "rel" in link and self._note_relation(hrefs[place], link["rel"]):
                    followed[place] = hrefs[place], texts[place], True
        self.described += described
        self.followed += followed

    def _has_room_for(self, value: str) -> bool:
        """The builder copies an unclosed <a> or <b> into every later block, and with it a value of any length."""
        self._room -= len(value) * (len(value) > _LONG)
        return len(value) <= _LONG or self._room > 0

    def _note_relation(self, href: str, rel: str) -> bool:
        """Returns whether the link is nofollow."""
        relations = _relations(rel)
        if "next" in relations and self.next is None:
            self.next = href
        return "nofollow" in relations

    def add_element(self, element: Element, tag: str) -> None:
        for name, extras in URL_ATTRIBUTES[tag].items():
            if url := element.attr(name):
                self.described.append(_wat_link(f"{tag.upper()}@/{name}", url, element, extras))
                if tag in _FOLLOWED:
                    text = one_line(element.attr("alt") or "")[:MAX_TEXT]
                    self.followed.append((url, text, "nofollow" in _relations(element.attr("rel") or "")))

    def add_style(self, element: Element) -> None:
        for url in css_urls(element.text):
            if len(self.described) > _MAX_DESCRIBED:
                return
            self.described.append({"path": "STYLE/#text", "href": _without_data(url)})

    def add_rare_attributes(self, root: Element) -> None:
        for element in root.select(_RARE_SELECTOR):
            tag = element.tag.upper()
            urls = {name: element.attr(name) for name in _ON_ANY_ELEMENT}
            if tag in ("DIV", "INPUT") and (jump := _JUMP.search(element.attr("onclick") or "")):
                urls["onclick"] = jump[2]
            self.described += [
                _wat_link(f"{tag}@/{name}", url, element, ())
                for name, url in urls.items()
                if url and self._has_room_for(url)
            ]


def css_urls(css: str) -> Iterator[str]:
    """The URLs in a style sheet's @import rules and url() values."""
    matches = chain(_CSS_IMPORT.finditer(css), _CSS_URL.finditer(css))
    return filter(None, (match[match.lastindex or 0] for match in matches))


def _wat_link(path: str, url: str, element: Element, extras: tuple[str, ...]) -> dict[str, str]:
    link = {"path": path, "url": _without_data(url)}
    for name in extras:
        if value := element.attr(name):
            link[name] = value
    return link


def _without_data(url: str) -> str:
    return url.partition(",")[0] if url.startswith("data:") else url


def _relations(rel: str) -> list[str]:
    return rel.lower().replace(",", " ").split()


MAX_TITLE = 4096
_META_ATTRIBUTES = ("name", "rel", "content", "http-equiv", "property")
_FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/rdf+xml")
# The HTML Standard's "shared declarative refresh steps".
_REFRESH = re.compile(r"\s*+[\d.]++(?=[;,\s])\s*+[;,]?\s*+(?:url\s*+=\s*+)?(.*)", re.ASCII | re.IGNORECASE | re.DOTALL)


class Head:
    """Fills in a page, and collects the Head of its HTML-Metadata."""

    TAGS = frozenset(("html", "title", "base", "meta", "link", "script"))  # each has a method here

    def __init__(self, page: ParsedPage) -> None:
        self.translations: list[tuple[str, str, bool]] = []  # as links to follow
        self._page = page
        self._metas: list[dict[str, str]] = []
        self._links: list[dict[str, str]] = []
        self._scripts: list[dict[str, str]] = []

    def html(self, element: Element) -> None:
        if language := element.attr("lang"):
            self._metas.append({"name": "HTML@/lang", "content": language})

    def title(self, element: Element) -> None:
        if not self._page.title and not element.closest("svg, math"):
            self._page.title = one_line(element.text.lstrip()[:MAX_TITLE])

    def base(self, element: Element) -> None:
        if self._page.base is None and not element.closest("svg, math"):
            self._page.base = element.attr("href")

    def meta(self, element: Element) -> None:
        present = {name: value for name in _META_ATTRIBUTES if (value := element.attr(name)) is not None}
        if len(present) > 1:
            self._metas.append(present)
        name = present.get("name") or present.get("property") or present.get("http-equiv")
        if not name or "content" not in present:
            return
        self._page.metas.append((name.strip().lower(), present["content"]))
        is_refresh = present.get("http-equiv", "").strip().lower() == "refresh"
        if is_refresh and self._page.refresh is None and not element.closest("noscript"):
            self._page.refresh = refresh_target(present["content"])

    def link(self, element: Element) -> None:
        if href := element.attr("href"):
            self._links.append(_wat_link("LINK@/href", href, element, ("rel", "type")))
            self._note_relation(href, element)

    def script(self, element: Element) -> None:
        if source := element.attr("src"):
            self._scripts.append(_wat_link("SCRIPT@/src", source, element, ("type",)))

    def metadata(self) -> dict[str, Any]:
        members = {
            "Title": self._page.title[:MAX_TEXT],
            "Base": self._page.base,
            "Metas": self._metas,
            "Link": self._links,
            "Scripts": self._scripts,
        }
        return {name: member for name, member in members.items() if member}

    def _note_relation(self, href: str, element: Element) -> None:
        relations = (element.attr("rel") or "").lower().split()
        if "canonical" in relations and self._page.canonical is None:
            self._page.canonical = href
        if "next" in relations and self._page.next_page is None:
            self._page.next_page = href
        if "alternate" in relations and (element.attr("type") or "").strip().lower().startswith(_FEED_TYPES):
            self._page.feeds.append(href)
        elif "alternate" in relations and element.attr("hreflang"):
            self.translations.append((href, "", "nofollow" in relations))


def refresh_target(content: str) -> str | None:
    """The URL in a refresh directive, unless the page only reloads itself."""
    match = _REFRESH.match(content)
    url = match[1] if match else ""
    if url.startswith(("'", '"')):
        url = url[1:].partition(url[0])[0]
    return url.strip() or None


def head_of(root: Element) -> ParsedPage:
    """A page with only what its head elements say, such as its title and metas."""
    head = Head(page := ParsedPage())
    for element in root.iter_elements(Head.TAGS):
        getattr(head, element.tag)(element)
    return page
