"""A URL's captures: those in the index, or until the index has any, the last one that the CrawlDB knows of."""

from warcmill.archive.index.cdxj import IndexEntry
from warcmill.archive.index.surt import surt_key
from warcmill.archive.lookup import Archive, Query
from warcmill.archive.lookup.query import timestamp_of
from warcmill.config.url_policy import normaliser
from warcmill.crawldb.manifest import CrawlDb
from warcmill.reports.lookup import Lookup, first_row
from warcmill.server.context import ServedCrawl

_PLACE = ("url", "mime", "capture_time", "capture_file", "capture_offset", "capture_length")


def nearest(site: ServedCrawl, url: str, at: str | None) -> IndexEntry | None:
    """Find the capture nearest to `at`, or the newest."""
    archive = Archive(site.store)
    if entry := archive.find(url, at):
        return entry
    # Links carry tracking parameters and the like, which the crawler dropped.
    key = normaliser(site.crawl().settings).normalise(url)
    return (archive.find(key, at) if key != url else None) or _unindexed(site, key)


def every(site: ServedCrawl, url: str) -> list[IndexEntry]:
    """List a URL's captures, oldest first."""
    entries = list(Archive(site.store).search(Query(url, "exact")))
    return entries or list(filter(None, [_unindexed(site, url)]))


def _unindexed(site: ServedCrawl, url: str) -> IndexEntry | None:
    row = first_row(Lookup(site.store, CrawlDb(site.store).head()).url(url, _PLACE))
    if not row or not row["capture_file"]:
        return None
    file = row["capture_file"]
    place = {"filename": file, "offset": str(row["capture_offset"]), "length": str(row["capture_length"])}
    fields = {"url": url, "mime": row["mime"] or "", "status": "200", **place}
    return IndexEntry(file.split("/")[1], surt_key(url), timestamp_of(row["capture_time"]), fields, b"")
