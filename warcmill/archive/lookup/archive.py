"""The captures of all collections, by URL and time."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from io import BytesIO
from typing import NamedTuple, TypeVar

from isal import isal_zlib

from warcmill.archive import StoredRecord, read_capture
from warcmill.archive.index import zipnum
from warcmill.archive.index.cdxj import IndexEntry
from warcmill.archive.index.zipnum import Block, Cluster
from warcmill.archive.layout import COLLECTIONS, split_key, zipnum_key
from warcmill.archive.lookup.query import KeyRange, Query, absolute_url, parse_time, timestamp_of
from warcmill.archive.reader import read_members
from warcmill.archive.warc_record import record_id
from warcmill.errors import StorageError, UsageError, WarcmillError
from warcmill.records import Exchange
from warcmill.storage import NotFound, Store
from warcmill.storage.damage import DamagedFile, reading

Result = TypeVar("Result")

# How often in a row the index may be replaced under one reader.
_TRIES = 5


class PageCount(NamedTuple):
    """The size of a query's result, as the CDX API's `showNumPages` gives it."""

    pages: int
    blocks: int


@dataclass(frozen=True)
class Capture:
    """A capture read from the archive, with a revisit resolved to its response."""

    entry: IndexEntry  # the capture that was asked for, which may be a revisit
    original: IndexEntry  # the response that holds the body: `entry`, or the one that it refers to
    member: bytes  # that response's gzip member

    @cached_property
    def record(self) -> StoredRecord:
        return read_capture(self.member)

    @cached_property
    def response(self) -> Exchange:
        """Its `status`, `status_line`, `headers` and `body` as they are stored."""
        return self.record.as_exchange()

    def warc_record(self) -> bytes:
        return next(read_members(BytesIO(self.member))).data


class Archive:
    """Searches and reads a crawl's captures. It holds no state, so threads may share it."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def collections(self) -> list[str]:
        return self._store.folders(COLLECTIONS)

    def search(self, query: Query) -> Iterator[IndexEntry]:
        """In the order of key and time, unless the query sorts. Blocks are read as the result is."""
        keys = query.key_range()
        if query.page is None:
            sources = [self._entries(collection, keys) for collection in self._chosen(query)]
            return query.select(heapq.merge(*sources, key=lambda entry: entry.line))
        page = query.page
        for collection in self._chosen(query):
            pages = self._count(collection, query).pages
            if page < pages:
                return query.select(self._entries(collection, self._page_range(collection, query, page)))
            page -= pages
        if query.page:
            raise UsageError(f"There is no page {query.page}: this query has {query.page - page}, counted from 0.")
        return iter(())

    def count_pages(self, query: Query) -> PageCount:
        """A page lies in one collection, and the collections follow each other."""
        counts = [self._count(collection, query) for collection in self._chosen(query)]
        return PageCount(sum(count.pages for count in counts), sum(count.blocks for count in counts))

    def find(self, url: str, at: str | None = None, collections: Sequence[str] = ()) -> IndexEntry | None:
        """The capture closest to `at`, or the newest. A date stands for its last second.

        `/a` and `/a/`, or http and https, share a key. The spelling that was asked for comes first, and failing that
        one that is no redirect, since those mostly lead from one spelling to another.
        """
        moment = parse_time(at or "9999", end=True)
        entries = list(self.search(Query(url, "exact", collections=collections)))
        wanted = absolute_url(url) if "://" in url else None
        best = [e for e in entries if e.url == wanted] or [e for e in entries if "redirect" not in e.fields] or entries
        return min(best, key=lambda entry: (abs(entry.time - moment), entry.status), default=None)

    def read(self, entry: IndexEntry) -> Capture:
        """One ranged read, and for a revisit one more."""
        capture = Capture(entry, entry, self._member(entry))
        if capture.record.type != "revisit":
            return capture
        original = self._referred_to(capture.record)
        return Capture(entry, original, self._member(original))

    def get(self, url: str, at: str | None = None, collections: Sequence[str] = ()) -> Capture | None:
        entry = self.find(url, at, collections)
        return self.read(entry) if entry else None

    def _member(self, entry: IndexEntry) -> bytes:
        file, offset, length = entry.location
        with reading(self._store, file, "WARC"):
            member = self._store.read(file, offset, length)
        if len(member) < length:
            raise DamagedFile.at(self._store, file, f"ends before its record at offset {offset} does")
        return member

    def _referred_to(self, revisit: StoredRecord) -> IndexEntry:
        url, date = revisit.header("WARC-Refers-To-Target-URI"), revisit.header("WARC-Refers-To-Date")
        timestamp = timestamp_of(datetime.fromisoformat(date))
        for entry in self.search(Query(url, "exact", since=timestamp, until=timestamp)):
            file, offset, _ = entry.location
            if record_id(*split_key(file), offset) == revisit.header("WARC-Refers-To"):
                return entry
        raise WarcmillError(
            f"{revisit.url} had not changed since {date}, and the capture of that time is in no index. "
            "Run `warcmill index`, or restore the collection that held it."
        )

    def _chosen(self, query: Query) -> list[str]:
        known = self.collections()
        if missing := [name for name in query.collections if name not in known]:
            raise UsageError(f"No collection {missing[0][:100]!r} is indexed. There are: {', '.join(known) or 'none'}.")
        return list(dict.fromkeys(query.collections)) or known

    def _count(self, collection: str, query: Query) -> PageCount:
        keys = query.key_range()
        blocks = len(self._with_cluster(collection, lambda cluster: cluster.numbers(keys.first, keys.end)))
        return PageCount(-(-blocks // query.page_size), blocks)

    def _page_range(self, collection: str, query: Query, page: int) -> KeyRange:
        """A page as keys, which keep their meaning when the index is replaced."""
        keys, size = query.key_range(), query.page_size

        def narrowed(cluster: Cluster) -> KeyRange:
            numbers = cluster.numbers(keys.first, keys.end)
            first, end = (cluster.blocks(numbers[start : start + 1]) for start in (page * size, (page + 1) * size))
            return keys._replace(
                first=max(keys.first, first[0].first) if first else keys.end, end=end[0].first if end else keys.end
            )

        return self._with_cluster(collection, narrowed)

    def _entries(self, collection: str, keys: KeyRange) -> Iterator[IndexEntry]:
        """When a shard has been replaced, it goes on in the new one after the last line that it gave."""
        first, blocks = keys.first, None
        while True:
            tried, blocks = blocks, self._blocks(collection, first, keys.end)
            try:
                for block in blocks:
                    for line in zipnum.between(self._lines(collection, block), first, keys.end):
                        first = line + b"\0"
                        if line.startswith(keys.prefixes):
                            yield IndexEntry.parse(collection, line)
            except NotFound as missing:
                if blocks == tried:
                    raise _damaged(self._store, zipnum_key(collection, block.shard), missing) from None
            else:
                return

    def _blocks(self, collection: str, first: bytes, end: bytes) -> list[Block]:
        return self._with_cluster(collection, lambda cluster: cluster.blocks(cluster.numbers(first, end)))

    def _lines(self, collection: str, block: Block) -> list[bytes]:
        member = self._store.read(zipnum_key(collection, block.shard), block.offset, block.length)
        try:
            return zipnum.lines_of(member)
        except (OSError, EOFError, isal_zlib.error) as error:  # type: ignore[misc]
            raise _damaged(self._store, zipnum_key(collection, block.shard), error) from None

    def _with_cluster(self, collection: str, read: Callable[[Cluster], Result], tries: int = _TRIES) -> Result:
        try:
            with self._store.open(zipnum_key(collection)) as stream:
                return read(Cluster(stream))
        except NotFound as error:
            if self._store.exists(f"crawl-data/{collection}/cc-index.paths.gz") and tries == 1:
                raise _damaged(self._store, zipnum_key(collection), error) from None
            if tries > 1:
                return self._with_cluster(collection, read, 1)
            # Its first index is being written.
            return read(Cluster(BytesIO()))
        except ValueError as error:
            raise _damaged(self._store, zipnum_key(collection), error) from None
        except StorageError:  # S3 refuses to go on in an object that has been replaced
            if tries == 1:
                raise
            return self._with_cluster(collection, read, tries - 1)


def _damaged(store: Store, key: str, error: Exception) -> DamagedFile:
    return DamagedFile.at(store, key, "is missing" if isinstance(error, NotFound) else f"is damaged ({error})")
