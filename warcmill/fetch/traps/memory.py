"""What a task remembers of the pages that it has fetched, and what it can look up of earlier ones."""

from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import mmh3
import numpy as np
import pyarrow.compute as pc

from warcmill.crawldb.buckets import Bucket, rows_of_hosts
from warcmill.crawldb.manifest import CrawlDb
from warcmill.crawldb.schemas import URLS
from warcmill.storage import Store
from warcmill.urls import host_key, host_of

_SLOTS = 1 << 23
_ODD, _SLOT_SHIFT, _TAG_SHIFT = np.uint64(0x9E3779B97F4A7C15), np.uint64(41), np.uint64(24)
_MAX_PAGES = 100_000
# Each costs a read of the CrawlDB, during which the task starts no request.
_MAX_HOSTS_READ, _MAX_ROWS = 50, 20_000
_MASK = (1 << 64) - 1


class Content(NamedTuple):
    """A page's content, as far as comparing it needs."""

    fingerprint: int
    simhash: int | None

    def distance(self, other: "Content") -> int:
        """0 for the same text, and else from 1 to 65 by how far the texts differ."""
        if self.fingerprint == other.fingerprint:
            return 0
        return (
            65
            if self.simhash is None or other.simhash is None
            else 1 + ((self.simhash ^ other.simhash) & _MASK).bit_count()
        )


class SeenSet:
    """The lines and links that a task has seen on each host, in a fixed 16 MB. It forgets some as it fills."""

    def __init__(self) -> None:
        self._tags = np.zeros(_SLOTS, np.uint16)

    def add(self, host: str, hashes: Collection[int]) -> list[bool]:
        """Returns for each hash whether it is new on that host."""
        mixed = (np.fromiter(hashes, np.int64, len(hashes)) + (mmh3.hash(host) << 32)).view(np.uint64) * _ODD
        slots, tags = (mixed >> _SLOT_SHIFT).view(np.int64), (mixed >> _TAG_SHIFT).astype(np.uint16) | 1
        is_new = (self._tags.take(slots) != tags).tolist()
        self._tags[slots] = tags
        return is_new


class RecentPages(dict[object, Content]):
    """The content of the last pages, by URL or by any other key."""

    def keep(self, keys: Sequence[object], content: Content) -> None:
        if len(self) > _MAX_PAGES:
            for key in list(islice(self, _MAX_PAGES // 2)):
                del self[key]
        self.update(dict.fromkeys(keys, content))


class StoredPages:
    """The content of pages that earlier rounds have fetched, on a few hosts."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._hosts: dict[str, dict[str, Content]] = {}

    def get(self, url: str) -> Content | None:
        return self.of_host(host_of(url)).get(url)

    def of_host(self, host: str) -> dict[str, Content]:
        if host not in self._hosts and len(self._hosts) < _MAX_HOSTS_READ:
            columns = ["url", "fingerprint", "simhash"]
            rows = rows_of_hosts(self._store, URLS, self._buckets, [host_key(host)], ["host_key", "depth", *columns])
            rows = rows.filter(pc.field("fingerprint").is_valid()).sort_by("depth")[:_MAX_ROWS]
            values = zip(*rows.select(columns).to_pydict().values(), strict=True)
            self._hosts[host] = {url: Content(fingerprint, simhash) for url, fingerprint, simhash in values}
        return self._hosts.get(host, {})

    @cached_property
    def _buckets(self) -> list[Bucket]:
        """The fetch job's pin covers this version."""
        return CrawlDb(self._store).head().tables[URLS.name]
