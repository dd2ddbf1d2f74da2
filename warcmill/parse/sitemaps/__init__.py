"""Sitemaps and feeds: bytes in, the URLs that they list out. Fetching them is the caller's task."""

from warcmill.parse.sitemaps.reading import looks_like_sitemap, read_sitemap
from warcmill.parse.sitemaps.sitemap import Entry, Sitemap

__all__ = ["Entry", "Sitemap", "looks_like_sitemap", "read_sitemap"]
