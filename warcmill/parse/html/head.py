"""What a page says about itself: title, base, meta, link and script elements, wherever they stand."""

import re
from typing import Any

from selectolax.lexbor import LexborNode

from warcmill.parse.html.links import MAX_TEXT, Attributes, wat_link
from warcmill.parse.html.text import one_line
from warcmill.parse.page import ParsedPage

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
            self._links.append(wat_link("LINK@/href", href, attributes, ("rel", "type")))
            self._note_relation(href, attributes)

    def script(self, element: LexborNode) -> None:
        attributes = element.attributes
        if source := attributes.get("src"):
            self._scripts.append(wat_link("SCRIPT@/src", source, attributes, ("type",)))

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
