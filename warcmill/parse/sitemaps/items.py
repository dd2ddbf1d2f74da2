"""The items of a sitemap or feed, with their fields as written."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from warcmill.parse.sitemaps.markup import Tag, attributes_of, content_of, find_tags, tag_pattern
from warcmill.parse.sitemaps.sitemap import MAX_ENTRIES
from warcmill.parse.sitemaps.unpacking import declared_encoding, decode

SITEMAP_ROOTS = (b"urlset", b"sitemapindex")
FEED_ROOTS = (b"rss", b"feed", b"rdf")
_SITEMAP_ITEMS = (b"url", b"sitemap")
_FEED_ITEMS = (b"item", b"entry")
# In order of preference.
TIME_FIELDS = (b"lastmod", b"updated", b"modified", b"publication_date", b"pubdate", b"published", b"issued", b"date")
_FIELDS = (b"loc", b"title", b"changefreq", b"priority", *TIME_FIELDS)
_ASIDES = (b"image", b"video", b"source", b"content", b"author")  # Their links, titles and dates are not the item's.
_EXTENSIONS = (b"news", b"n", b"dc", b"dcterms", b"atom", b"a10")
_SITEMAP_TAGS = tag_pattern((*_SITEMAP_ITEMS, *SITEMAP_ROOTS, *_ASIDES), _FIELDS)
_FEED_TAGS = tag_pattern((*_FEED_ITEMS, *FEED_ROOTS, *_ASIDES), (b"link", b"guid", b"id", *_FIELDS))
_MAX_TAGS = 20 * MAX_ENTRIES
_MAX_BASE_LENGTH = 512  # It is resolved again for every item.
_LINES = re.compile(rb"[^\r\n]++")
# A URL may have a stray space or two. More make it a sentence.
_is_url_line = re.compile(rb"(?:\xef\xbb\xbf)?\s*+https?://[^\s<>]++(?: [^\s<>]++){0,2}+\s*+", re.I).fullmatch
is_absolute = re.compile(r"https?://", re.I).match


@dataclass(slots=True)
class Item:
    location: str = ""
    is_sitemap: bool = False
    bases: tuple[str, ...] = ()  # xml:base, outermost first
    fields: dict[bytes, str] = field(default_factory=dict)


def is_text_list(head: bytes) -> bool:
    """Whether at least half of the first lines are URLs. Comments do not count."""
    lines = [line for line in head.splitlines()[:50] if line.strip() and not line.startswith(b"#")]
    return 2 * sum(1 for line in lines if _is_url_line(line)) >= len(lines) > 0


class TextItems:
    """A URL to a line."""

    def __init__(self, data: bytes, cut: bool) -> None:
        self._data = data[: max(data.rfind(b"\n"), data.rfind(b"\r"), 0)] if cut else data
        self.complete = False

    def __iter__(self) -> Iterator[Item]:
        lines = _LINES.finditer(self._data)
        for line in islice(lines, _MAX_TAGS):
            if _is_url_line(line[0]):
                yield Item(decode(line[0]).lstrip("\ufeff").strip())
        self.complete = next(lines, None) is None


class XmlItems:
    """Tags are known by their local names, so a wrong or missing namespace does no harm."""

    def __init__(self, data: bytes, root: Tag) -> None:
        self._data, self._root = data, root
        self._encoding = declared_encoding(data)
        self._is_feed = root.name in FEED_ROOTS
        self._item_names = _FEED_ITEMS if self._is_feed else _SITEMAP_ITEMS
        self._bases = self._base_of(root)
        self.complete = root.is_empty

    def __iter__(self) -> Iterator[Item]:
        item, prefix = None, self._root.prefix
        for tag in self._tags():
            if tag.name in self._item_names:
                if item:
                    yield self._finish(item)
                item, prefix = None if tag.closes else self._start(tag), tag.prefix
            elif not tag.closes and tag.prefix in (prefix, b"", *_EXTENSIONS):
                # A <loc> is an item even where the <url> around it was forgotten.
                if tag.name == b"loc" and not self._is_feed and (item is None or b"loc" in item.fields):
                    if item:
                        yield self._finish(item)
                    item = self._start(tag)
                if item:
                    self._fill(item, tag)
        if item:
            yield self._finish(item)

    def _tags(self) -> Iterator[Tag]:
        """Those of items and their fields. An aside that is never closed ends with its item."""
        tags = find_tags(_FEED_TAGS if self._is_feed else _SITEMAP_TAGS, self._data, self._root.end)
        aside = b""
        for tag in islice(tags, _MAX_TAGS):
            if tag.name == self._root.name:
                self.complete = tag.closes
            elif tag.name in self._item_names:
                aside = b""
                yield tag
            elif aside:
                aside = b"" if tag.closes and tag.name == aside else aside
            elif tag.name in _ASIDES:
                aside = b"" if tag.closes or tag.is_empty else tag.name
            elif tag.name:
                yield tag
        self.complete &= next(tags, None) is None

    def _start(self, tag: Tag) -> Item:
        is_sitemap = tag.name == b"sitemap" or self._root.name == b"sitemapindex"
        item = Item("", is_sitemap, self._bases + self._base_of(tag))
        # RSS 1.0 names an item in its tag, and some indexes leave out <loc>.
        item.fields[b"self"] = self._attributes(tag).get(b"rdf:about") or content_of(tag, self._data, self._encoding)
        return item

    def _fill(self, item: Item, tag: Tag) -> None:
        if item.fields.get(tag.name):
            return
        attributes = self._attributes(tag)
        if attributes.get(b"ispermalink", "").lower() == "false":
            return
        if tag.name == b"link" and b"href" in attributes:
            if attributes.get(b"rel", "").lower() in ("", "alternate"):
                item.fields[b"link"] = attributes[b"href"]
                item.bases += self._base_of(tag)
        else:
            item.fields[tag.name] = content_of(tag, self._data, self._encoding)

    def _finish(self, item: Item) -> Item:
        fields = item.fields
        # A guid is a permalink unless it says not, but many a feed puts a serial number there and says nothing.
        names = (fields.get(name, "") for name in (b"guid", b"id", b"self"))
        item.location = (
            fields.get(b"link")
            or fields.get(b"loc")
            or next((name for name in names if is_absolute(name) or name.startswith("/")), "")
        )
        return item

    def _attributes(self, tag: Tag) -> dict[bytes, str]:
        return attributes_of(tag, self._encoding) if tag.attributes else {}

    def _base_of(self, tag: Tag) -> tuple[str, ...]:
        base = self._attributes(tag).get(b"xml:base")
        return (base,) if base and len(base) <= _MAX_BASE_LENGTH else ()
