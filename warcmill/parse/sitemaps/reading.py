"""Tells what kind of sitemap a body is, and makes entries of its items."""

import html
import re
from itertools import islice

from warcmill.parse.sitemaps.hints import read_interval, read_priority, read_time
from warcmill.parse.sitemaps.items import (
    FEED_ROOTS,
    SITEMAP_ROOTS,
    TIME_FIELDS,
    Item,
    TextItems,
    XmlItems,
    is_text_list,
)
from warcmill.parse.sitemaps.markup import UNKNOWN, Tag, find_tags, tag_pattern
from warcmill.parse.sitemaps.sitemap import MAX_BYTES, MAX_ENTRIES, MAX_URL_LENGTH, Entry, Sitemap
from warcmill.parse.sitemaps.unpacking import unpack
from warcmill.urls import host_of, resolve

_HEAD_BYTES = 1 << 14  # Room for blank lines, a licence or a script's warnings before the root.
_MAX_TITLE_LENGTH = 300
_MEDIA = ("image/", "audio/", "video/", "font/")
_PAGE_STARTS = (b"<!doctype html", b"<html")
_ROOTS = (*SITEMAP_ROOTS, *FEED_ROOTS)
_FIRST_TAGS = tag_pattern((*_ROOTS, b"html", b"head", b"body", b"title", b"script", b"svg", b"p", b"pre", b"code"))
_is_json = re.compile(rb'\s*+[\[{]\s*+["{]').match


def looks_like_sitemap(mime: str | None, body: bytes) -> bool:
    """Judged from the start of the body, since sitemaps are served under any type, text/html included."""
    if body[:64].lstrip().lower().startswith(_PAGE_STARTS) or (mime or "").startswith(_MEDIA):
        return False
    head = unpack(body, _HEAD_BYTES).data
    first = _first_tag(head)
    if first is None:
        return is_text_list(head)
    # RDF describes much besides feeds.
    is_root = first.name in _ROOTS and not first.closes and (first.name != b"rdf" or b"channel" in head)
    return is_root and not _is_json(head)


def read_sitemap(body: bytes, url: str, now: float) -> Sitemap | None:
    """The sitemap or feed that was fetched from `url`, or None if it is neither. Each URL is listed once."""
    if not looks_like_sitemap(None, body):
        return None
    data, cut = unpack(body, MAX_BYTES)
    root = _first_tag(unpack(body, _HEAD_BYTES).data)
    source = XmlItems(data, root) if root else TextItems(data, cut)
    items = iter(source)
    entries: dict[str, Entry] = {}
    for item in islice(items, MAX_ENTRIES):
        if (target := _locate(item, url)) and target not in entries:
            entries[target] = _entry(item, target, now)
    cut = cut or next(items, None) is not None or not source.complete
    return Sitemap("feed" if root and root.name in FEED_ROOTS else "sitemap", list(entries.values()), cut)


def _first_tag(head: bytes) -> Tag | None:
    """A sitemap's root or a tag that marks a page, whichever comes first."""
    prolog = head.find(b"<?xml")
    # Before a prolog, a bit of HTML is a script's warning.
    tags = (tag for tag in find_tags(_FIRST_TAGS, head) if tag.end > prolog or tag.name in (*_ROOTS, b"html"))
    return next((tag for tag in tags if tag.name), None)


def _locate(item: Item, url: str) -> str | None:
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


def _entry(item: Item, url: str, now: float) -> Entry:
    fields = item.fields
    times = (read_time(fields[name], now) for name in TIME_FIELDS if name in fields)
    return Entry(
        url,
        item.is_sitemap,
        # Titles are often HTML, escaped once more.
        " ".join(html.unescape(fields.get(b"title", "")[:_MAX_TITLE_LENGTH]).split()),
        next(filter(None, times), None),
        read_interval(fields.get(b"changefreq", "")),
        read_priority(fields[b"priority"]) if b"priority" in fields else None,
    )
