"""The entries of a sitemap or feed: finding them, and reading their hints (lastmod, changefreq, priority)."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from itertools import islice
from typing import Literal, NamedTuple

from warcmill.parse.sitemaps.markup import (
    UNKNOWN,
    Tag,
    attributes_of,
    content_of,
    declared_encoding,
    decode,
    find_tags,
    tag_pattern,
)
from warcmill.urls import host_of, resolve

MAX_ENTRIES = 50_000
MAX_BYTES = 50 << 20  # once inflated
MAX_URL_LENGTH = 2048
_MAX_TITLE_LENGTH = 300


class Entry(NamedTuple):
    """One URL that a sitemap or feed lists."""

    url: str  # absolute, but not normalised
    is_sitemap: bool = False  # an entry of a sitemap index
    title: str = ""
    modified: float | None = None  # seconds since 1970, never in the future
    interval: int | None = None  # changefreq, in seconds
    priority: float | None = None  # 0 to 1


@dataclass(frozen=True, slots=True)
class Sitemap:
    """A parsed sitemap or feed. To the sitemap protocol, a feed is one more form of sitemap."""

    kind: Literal["sitemap", "feed"]
    entries: list[Entry]
    cut: bool = False  # A limit was reached or the file ends early, so entries may be missing.


_HOUR, _DAY = 3600, 86_400
_INTERVALS = {
    "always": 60,
    "hourly": _HOUR,
    "daily": _DAY,
    "weekly": 7 * _DAY,
    "monthly": 30 * _DAY,
    "yearly": 365 * _DAY,
    "never": 3650 * _DAY,
}
_EARLIEST = 2 * _DAY  # A missing time is often printed as the first day of 1970, in any zone.
_MAX_CLOCK_ERROR = _DAY  # Local time given as UTC is up to 14 hours ahead.
_MAX_TIME_LENGTH = 64
_is_year_or_month = re.compile(r"\d{4}(-\d\d)?").fullmatch


def _read_time(text: str, now: float) -> float | None:
    """A W3C or RFC 822 time, in UTC unless it says otherwise."""
    if not 0 < len(text) <= _MAX_TIME_LENGTH:
        return None
    try:
        moment = _parse_time(text)
        seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError, IndexError):
        return None
    return min(seconds, now) if _EARLIEST <= seconds <= now + _MAX_CLOCK_ERROR else None


def _read_priority(text: str) -> float | None:
    """A priority, clamped to between 0 and 1."""
    try:
        priority = float(text.replace(",", "."))
    except ValueError:
        return None
    return min(max(priority, 0.0), 1.0) if abs(priority) < float("inf") else None


def _parse_time(text: str) -> datetime:
    if _is_year_or_month(text):
        text = f"{text}-01-01"[:10]
    try:
        return datetime.fromisoformat(text.upper().replace("/", "-").removesuffix(" UTC"))
    except ValueError:
        return parsedate_to_datetime(text)


_SITEMAP_ROOTS = (b"urlset", b"sitemapindex")
_FEED_ROOTS = (b"rss", b"feed", b"rdf")
ROOTS = (*_SITEMAP_ROOTS, *_FEED_ROOTS)
_SITEMAP_ITEMS = (b"url", b"sitemap")
_FEED_ITEMS = (b"item", b"entry")
# In order of preference.
_TIME_FIELDS = (b"lastmod", b"updated", b"modified", b"publication_date", b"pubdate", b"published", b"issued", b"date")
_FIELDS = (b"loc", b"title", b"changefreq", b"priority", *_TIME_FIELDS)
_ASIDES = (b"image", b"video", b"source", b"content", b"author")  # Their links, titles and dates are not the item's.
_EXTENSIONS = (b"news", b"n", b"dc", b"dcterms", b"atom", b"a10")
_SITEMAP_TAGS = tag_pattern((*_SITEMAP_ITEMS, *_SITEMAP_ROOTS, *_ASIDES), _FIELDS)
_FEED_TAGS = tag_pattern((*_FEED_ITEMS, *_FEED_ROOTS, *_ASIDES), (b"link", b"guid", b"id", *_FIELDS))
_MAX_TAGS = 20 * MAX_ENTRIES
_MAX_BASE_LENGTH = 512  # It is resolved again for every item.
_LINES = re.compile(rb"[^\r\n]++")
# A URL may have a stray space or two. More make it a sentence.
_is_url_line = re.compile(rb"(?:\xef\xbb\xbf)?\s*+https?://[^\s<>]++(?: [^\s<>]++){0,2}+\s*+", re.I).fullmatch
_is_absolute = re.compile(r"https?://", re.I).match


@dataclass(slots=True)
class _Item:
    """An entry of a sitemap or feed, with its fields as they are written."""

    location: str = ""
    is_sitemap: bool = False
    bases: tuple[str, ...] = ()  # xml:base, outermost first
    fields: dict[bytes, str] = field(default_factory=dict)


def is_text_list(head: bytes) -> bool:
    """Whether at least half of the first lines are URLs. Comments do not count."""
    lines = [line for line in head.splitlines()[:50] if line.strip() and not line.startswith(b"#")]
    return 2 * sum(1 for line in lines if _is_url_line(line)) >= len(lines) > 0


class _TextItems:
    """Iterates over a text sitemap, which has a URL on each line."""

    def __init__(self, data: bytes, cut: bool) -> None:
        self._data = data[: max(data.rfind(b"\n"), data.rfind(b"\r"), 0)] if cut else data
        self.complete = False

    def __iter__(self) -> Iterator[_Item]:
        lines = _LINES.finditer(self._data)
        for line in islice(lines, _MAX_TAGS):
            if _is_url_line(line[0]):
                yield _Item(decode(line[0]).lstrip("\ufeff").strip())
        self.complete = next(lines, None) is None


class _XmlItems:
    """Iterates over an XML sitemap or feed. Tags go by local name, so a wrong namespace does no harm."""

    def __init__(self, data: bytes, root: Tag) -> None:
        self._data, self._root = data, root
        self._encoding = declared_encoding(data)
        self._is_feed = root.name in _FEED_ROOTS
        self._item_names = _FEED_ITEMS if self._is_feed else _SITEMAP_ITEMS
        self._bases = self._base_of(root)
        self.complete = root.is_empty

    def __iter__(self) -> Iterator[_Item]:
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

    def _start(self, tag: Tag) -> _Item:
        is_sitemap = tag.name == b"sitemap" or self._root.name == b"sitemapindex"
        item = _Item("", is_sitemap, self._bases + self._base_of(tag))
        # RSS 1.0 names an item in its tag, and some indexes leave out <loc>.
        item.fields[b"self"] = self._attributes(tag).get(b"rdf:about") or content_of(tag, self._data, self._encoding)
        return item

    def _fill(self, item: _Item, tag: Tag) -> None:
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

    def _finish(self, item: _Item) -> _Item:
        fields = item.fields
        # A guid is a permalink unless it says not, but many a feed puts a serial number there and says nothing.
        names = (fields.get(name, "") for name in (b"guid", b"id", b"self"))
        permalink = next((name for name in names if _is_absolute(name) or name.startswith("/")), "")
        item.location = fields.get(b"link") or fields.get(b"loc") or permalink
        return item

    def _attributes(self, tag: Tag) -> dict[bytes, str]:
        return attributes_of(tag, self._encoding) if tag.attributes else {}

    def _base_of(self, tag: Tag) -> tuple[str, ...]:
        base = self._attributes(tag).get(b"xml:base")
        return (base,) if base and len(base) <= _MAX_BASE_LENGTH else ()


def sitemap_of(data: bytes, cut: bool, root: Tag | None, url: str, now: float) -> Sitemap:
    """Collects the entries of an unpacked file, which is XML from `root` on, or else a list of URLs."""
    source = _XmlItems(data, root) if root else _TextItems(data, cut)
    items = iter(source)
    entries: dict[str, Entry] = {}
    for item in islice(items, MAX_ENTRIES):
        if (target := _locate(item, url)) and target not in entries:
            entries[target] = _entry(item, target, now)
    cut = cut or next(items, None) is not None or not source.complete
    return Sitemap("feed" if root and root.name in _FEED_ROOTS else "sitemap", list(entries.values()), cut)


def _locate(item: _Item, url: str) -> str | None:
    location = item.location
    if not 0 < len(location) <= MAX_URL_LENGTH or UNKNOWN in location:
        return None
    if not location.startswith(("http", "/")) and _starts_with_host(location, url):
        location = f"//{location}"
    for base in item.bases:
        url = resolve(base, url) or url
    target = resolve(location, url)
    return target if target and len(target) <= MAX_URL_LENGTH else None


def _starts_with_host(location: str, url: str) -> bool:
    """A site that writes example.com/page has forgotten the scheme."""
    return location.partition("/")[0].lower().removeprefix("www.") == host_of(url).removeprefix("www.")


def _entry(item: _Item, url: str, now: float) -> Entry:
    fields = item.fields
    times = (_read_time(fields[name], now) for name in _TIME_FIELDS if name in fields)
    return Entry(
        url,
        item.is_sitemap,
        # Titles are often HTML, escaped once more.
        " ".join(html.unescape(fields.get(b"title", "")[:_MAX_TITLE_LENGTH]).split()),
        next(filter(None, times), None),
        _INTERVALS.get(fields.get(b"changefreq", "").lower()),
        _read_priority(fields[b"priority"]) if b"priority" in fields else None,
    )
