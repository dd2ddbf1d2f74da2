"""What earlier rounds have fetched, as the CrawlDB lists it and the archive holds it."""

import time
from collections.abc import Collection
from functools import cached_property, lru_cache, partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from warcmill.archive import DamagedArchiveError, read_capture
from warcmill.config.settings import DAY
from warcmill.crawldb.buckets import Bucket, rows_of_hosts
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.manifest import CrawlDb
from warcmill.crawldb.parquet import to_rows
from warcmill.crawldb.schemas import URLS
from warcmill.crawldb.scope import Scope, is_in_scope
from warcmill.crawldb.states import Outcome, State
from warcmill.crawldb.update.intervals import least_wait
from warcmill.fetch.task_group import in_thread
from warcmill.records import Exchange, UrlKind
from warcmill.storage import NotFound
from warcmill.urls import host_key, host_of

Row = dict[str, Any]

_COLUMNS = ["host_key", "url", "kind", "state", "excluded_by", "outcome", "reason", "status", "redirect_to"]
_COLUMNS += ["last_fetch", "next_fetch", "interval", "capture_file", "capture_offset", "capture_length"]


class ArchiveCache:
    """Finds subresources among the captures of earlier rounds."""

    def __init__(self, crawl: Crawl) -> None:
        self._store = crawl.store
        self._settings = crawl.settings
        self._prefixes = lru_cache(maxsize=10_000)(self._prefixes_of)
        self._of_host = lru_cache(maxsize=8)(self._read_host)
        self.row = lru_cache(maxsize=10_000)(self._row)

    def capture(self, row: Row) -> Exchange | None:
        """A row's stored response, or None if the row was imported or its collection has been deleted."""

        def read() -> bytes:
            with self._store.open(row["capture_file"]) as file:
                file.seek(row["capture_offset"])
                return file.read(row["capture_length"])

        try:
            return read_capture(in_thread(read)).as_exchange() if row["capture_file"] else None
        except (NotFound, DamagedArchiveError):
            return None

    def will_be_fetched(self, row: Row | None, *, is_script: bool) -> bool:
        """Whether a later round will fetch it, once linked as changed. A script keeps its own schedule."""
        if row is None or row["outcome"] is None:
            return not (row and row["excluded_by"])
        is_held = row["outcome"] in (Outcome.SUCCESS, Outcome.NOT_MODIFIED) and row["kind"] == UrlKind.REQUISITE
        if is_script or not is_held:
            return False
        hastened = row["last_fetch"] + 1000 * least_wait(self._settings, row["interval"])
        return min(row["next_fetch"], hastened) <= time.time() * 1000

    def is_in_scope(self, url: str) -> bool:
        return is_in_scope(self._settings, self._prefixes(host_of(url)), url, None)

    def is_fresh(self, row: Row) -> bool:
        return row["state"] == State.FETCHED and row["last_fetch"] > (time.time() - DAY) * 1000

    @cached_property
    def _tables(self) -> dict[str, list[Bucket]]:
        """The fetch job's pin covers this version."""
        return CrawlDb(self._store).head().tables

    def _read_host(self, key: str) -> pa.Table:
        return rows_of_hosts(self._store, URLS, self._tables[URLS.name], [key], _COLUMNS)

    def _prefixes_of(self, host: str) -> Collection[str]:
        return in_thread(lambda: Scope.read(self._store, self._settings, self._tables, [host])).prefixes(host)

    def _row(self, url: str) -> Row | None:
        rows = in_thread(partial(self._of_host, host_key(host_of(url))))
        return next(iter(to_rows(rows.filter(pc.field("url") == url))), None)
