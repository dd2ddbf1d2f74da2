"""What a page says of itself in its metadata."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import cached_property
from typing import Any

import orjson
from turbohtml import Element

from warcmill.parse.content.blocks import printable_line

_MAX_JSON = 200_000
_MAX_NAME = 80
_AUTHOR_METAS = "author", "article:author", "dc.creator", "parsely-author", "sailthru.author", "citation_author"
_DATE_METAS = (
    *("article:published_time", "og:published_time", "datepublished", "date", "dc.date", "dc.date.issued"),
    *("dcterms.created", "pubdate", "publish-date", "parsely-pub-date", "citation_publication_date"),
)
_BYLINES = (
    "[itemprop=author] [itemprop=name], [rel=author], [itemprop=author], .author-name, .byline .author, .byline a"
)
_DATES = "[itemprop=datePublished], time[pubdate], time.published, article time[datetime], main time[datetime]"
_IS_WRITTEN = re.compile(r"Article|Posting|Report|Recipe|Question|Review$|HowTo")
_DAY = re.compile(r"(\d{4})[-/](\d\d?)[-/](\d\d?)(?!\d)")


class Head:
    """A page's title, metas and JSON-LD, and the author and date that they or its byline give."""

    def __init__(self, root: Element, url: str) -> None:
        self._root = root
        title = root.select_one("head > title")
        self.title = printable_line(title.text[:1000]) if title else ""
        self.metas = {
            (meta.attr("name") or meta.attr("property") or meta.attr("itemprop") or "").lower(): meta.attr("content")
            or ""
            for meta in reversed(root.select("meta[content]"))
        }
        self.json_ld = [script.text[:_MAX_JSON] for script in root.select("script[type='application/ld+json']")[:20]]
        canonical = root.select_one("link[rel=canonical][href]")
        self.own_url = (canonical and canonical.attr("href")) or self.metas.get("og:url") or url

    @cached_property
    def author(self) -> str | None:
        by_id = {thing["@id"]: thing for thing in self._things if isinstance(thing.get("@id"), str) and "name" in thing}
        stated = (", ".join(dict.fromkeys(_names(thing.get("author"), by_id))) for thing in self._written)
        in_metas = (self.metas.get(name, "") for name in _AUTHOR_METAS)
        shown = (element.attr("content") or element.text for element in self._root.select(_BYLINES)[:5])
        for source in stated, in_metas, shown:
            for text in source:
                name = re.sub(r"(?i)^(?:written |posted )?by:? ", "", printable_line(text[:1000]))
                if 1 < len(name) <= _MAX_NAME and "://" not in name:
                    return name
        return None

    @cached_property
    def date(self) -> str | None:
        """The day of publication, as YYYY-MM-DD."""
        stated = [str(thing.get("datePublished") or thing.get("dateCreated")) for thing in self._written]
        shown = [one.attr("datetime") or one.attr("content") or one.text for one in self._root.select(_DATES)[:1]]
        for text in *stated, *(self.metas.get(name, "") for name in _DATE_METAS), *shown, self.own_url:
            if day := _DAY.search(text):
                with suppress(ValueError):
                    return date(*map(int, day.groups())).isoformat()
        return None

    @cached_property
    def _things(self) -> list[dict[str, Any]]:
        things: list[Any] = []
        for text in self.json_ld:
            with suppress(orjson.JSONDecodeError):
                things += _listed(orjson.loads(text))
        for name in "@graph", "mainEntity":
            things += [inner for thing in things if isinstance(thing, dict) for inner in _listed(thing.get(name))]
        return [thing for thing in things if isinstance(thing, dict)]

    @cached_property
    def _written(self) -> list[dict[str, Any]]:
        return [thing for thing in self._things if _IS_WRITTEN.search(str(thing.get("@type")))]


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _names(authors: object, by_id: dict[str, dict[str, Any]]) -> Iterator[str]:
    for author in _listed(authors):
        name = by_id.get(str(author.get("@id")), author).get("name") if isinstance(author, dict) else author
        if isinstance(name, str):
            yield name
