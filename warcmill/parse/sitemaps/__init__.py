"""Parses sitemaps and feeds into the URLs that they list. Fetching them is the caller's task."""

import re

from warcmill.parse.sitemaps.entries import MAX_BYTES, ROOTS, Entry, Sitemap, is_text_list, sitemap_of
from warcmill.parse.sitemaps.markup import Tag, find_tags, tag_pattern, unpack

__all__ = ["Entry", "Sitemap", "looks_like_sitemap", "read_sitemap"]


_HEAD_BYTES = 1 << 14  # Room for blank lines, a licence or a script's warnings before the root.
_MEDIA = ("image/", "audio/", "video/", "font/")
_PAGE_STARTS = (b"<!doctype html", b"<html")
_FIRST_TAGS = tag_pattern((*ROOTS, b"html", b"head", b"body", b"title", b"script", b"svg", b"p", b"pre", b"code"))
_is_json = re.compile(rb'\s*+[\[{]\s*+["{]').match


def looks_like_sitemap(mime: str | None, body: bytes) -> bool:
    """Whether a body starts like a sitemap or feed. They are served under any type, even text/html."""
    if body[:64].lstrip().lower().startswith(_PAGE_STARTS) or (mime or "").startswith(_MEDIA):
        return False
    head = unpack(body, _HEAD_BYTES)[0]
    first = _first_tag(head)
    if first is None:
        return is_text_list(head)
    # RDF describes much besides feeds.
    is_root = first.name in ROOTS and not first.closes and (first.name != b"rdf" or b"channel" in head)
    return is_root and not _is_json(head)


def read_sitemap(body: bytes, url: str, now: float) -> Sitemap | None:
    """The sitemap or feed that was fetched from `url`, or None if it is neither. Each URL is listed once."""
    if not looks_like_sitemap(None, body):
        return None
    data, cut = unpack(body, MAX_BYTES)
    root = _first_tag(unpack(body, _HEAD_BYTES)[0])
    return sitemap_of(data, cut, root, url, now)


def _first_tag(head: bytes) -> Tag | None:
    """A sitemap's root or a tag that marks a page, whichever comes first."""
    prolog = head.find(b"<?xml")
    # Before a prolog, a bit of HTML is a script's warning.
    tags = (tag for tag in find_tags(_FIRST_TAGS, head) if tag.end > prolog or tag.name in (*ROOTS, b"html"))
    return next((tag for tag in tags if tag.name), None)
