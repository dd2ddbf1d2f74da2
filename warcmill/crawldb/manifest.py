"""Versions of the CrawlDB. A version is a numbered manifest, created only if absent, over files that never change."""

import json
import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from warcmill.crawldb.buckets import Bucket
from warcmill.crawldb.schemas import CRAWLDB_TABLES
from warcmill.errors import UsageError, WarcmillError
from warcmill.storage import Entry, NotFound, StorageError, Store
from warcmill.storage.damage import DamagedFile, reading
from warcmill.storage.lease import Lease, acquire, inspect_lease

log = logging.getLogger(__name__)

FORMAT = 2
MANIFESTS = "crawldb/manifests"
COMMIT_TRIES = 6

# The number of a recent version, so that finding the newest need not list them all.
_HINT, _HINT_PERIOD = "crawldb/version-hint.txt", 100
_COMMIT_LEASE, _COMMIT_TTL = "commit", 30
_MAX_COMMIT_WAIT = 6 * 3600


@dataclass(frozen=True)
class Manifest:
    """One version of the CrawlDB: its buckets, its pending segments and its totals."""

    version: int = 0  # 0 is the empty CrawlDB, which is never stored
    format: int = FORMAT
    created: float = 0.0
    operation: str = ""
    summary: dict[str, Any] = field(default_factory=dict)
    key_rules: str = ""  # fingerprints of the rules under which the URLs were normalised,
    filter_rules: str = ""  # and filtered
    ignore_nofollow: list[str] = field(default_factory=list)  # the hosts whose nofollow links have been taken in
    tables: dict[str, list[Bucket]] = field(default_factory=lambda: {name: [] for name in CRAWLDB_TABLES})
    pending: list[str] = field(default_factory=list)  # segments generated and not yet applied
    applied: list[str] = field(default_factory=list)  # segments that this version added
    rolled_back: list[str] = field(default_factory=list)
    compacted: list[str] = field(default_factory=list)  # the keys of the compacted logs, the oldest first
    uncompacted: list[str] = field(default_factory=list)  # if there are any: the other segments that are not pending
    rounds: int = 0  # since the crawl began, as is `pages`
    pages: int = 0

    def successor(self, operation: str, summary: dict[str, Any], **changes: Any) -> "Manifest":
        fresh = replace(self, version=self.version + 1, created=time.time(), operation=operation, applied=[])
        return replace(fresh, format=FORMAT, summary=summary, **changes)

    def rules(self) -> dict[str, Any]:
        """The fields that say which rules its URLs are under."""
        return {name: getattr(self, name) for name in ("key_rules", "filter_rules", "ignore_nofollow")}

    def rows(self, table: str) -> int:
        return sum(bucket.rows for bucket in self.tables[table])

    def files(self) -> set[str]:
        return {bucket.file for buckets in self.tables.values() for bucket in buckets}


class CrawlDb:
    """Reads the versions of a CrawlDB, and commits new ones."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._seen: tuple[Entry, Manifest] | None = None  # the newest version when we last looked

    def head(self) -> Manifest:
        """The newest version."""
        seen = self._seen
        recent = seen[1].version if seen else self._hinted()
        listed = self._listed(recent) or (self._listed(0) if recent else {})
        if not listed:
            return Manifest()
        newest = max(listed)
        if not seen or seen[0] != listed[newest]:
            seen = self._seen = listed[newest], self.version(newest)
        return seen[1]

    def numbers(self) -> list[int]:
        """The numbers of the stored versions, in order."""
        return list(self._listed(0))

    def version(self, number: int) -> Manifest:
        try:
            return self._read(number)
        except NotFound:
            raise UsageError(f"The CrawlDB has no version {number}. `warcmill db history` lists them.") from None

    def readable(self, numbers: Iterable[int]) -> Iterator[Manifest]:
        """Those of the versions whose manifests are whole. A crawl goes on without an old one."""
        for number in numbers:
            with suppress(DamagedFile):
                yield self._read(number)

    def commit(self, change: Callable[[Manifest], Manifest | None]) -> Manifest | None:
        """Store the successor that `change` makes of the newest version, or nothing if it returns None.

        When another driver commits first, `change` is called again with that driver's version. The loser first takes
        a lease to which all other drivers give way, so a slow job cannot be overtaken by quick ones for ever.
        """
        successor = change(self.head())
        if successor is None or (not self._is_reserved() and self._create(successor)):
            return successor
        with self._reserved():
            # One driver may have looked for the lease just before we took it. Older releases never look.
            for _ in range(COMMIT_TRIES - 1):
                successor = change(self.head())
                if successor is None or self._create(successor):
                    return successor
        raise WarcmillError(
            f"Other drivers changed the CrawlDB first, {COMMIT_TRIES} times in a row. "
            "Nothing is lost: run the command again when they have finished."
        )

    def _listed(self, first: int) -> dict[int, Entry]:
        entries = self.store.list(MANIFESTS, start_after=manifest_key(first - 1) if first else None)
        names = {entry.key.rpartition("/")[2].removesuffix(".json"): entry for entry in entries}
        return {int(name): entry for name, entry in names.items() if name.isdigit()}

    def _hinted(self) -> int:
        """A hint that is lost, garbled or out of date costs only a longer listing."""
        try:
            return max(0, int(self.store.read(_HINT)))
        except (NotFound, ValueError):
            return 0

    def _read(self, number: int) -> Manifest:
        with reading(self.store, manifest_key(number), "a manifest"):
            return _parse(self.store.read(manifest_key(number)))

    def _create(self, manifest: Manifest) -> bool:
        won = self.store.create(manifest_key(manifest.version), json.dumps(asdict(manifest)).encode())
        outcome = "committed" if won else "lost to another driver the commit of"
        log.info("%s %s version %d", manifest.operation, outcome, manifest.version)
        if won and manifest.version % _HINT_PERIOD == 0:
            with suppress(StorageError):
                self.store.write(_HINT, b"%d\n" % manifest.version, durable=False)
        return won

    def _is_reserved(self) -> bool:
        state = inspect_lease(self.store, _COMMIT_LEASE)
        return state is not None and state.alive

    def _reserved(self) -> AbstractContextManager[Lease]:
        deadline = time.monotonic() + _MAX_COMMIT_WAIT
        lease = acquire(self.store, _COMMIT_LEASE, _COMMIT_TTL, give_up=lambda: time.monotonic() > deadline)
        if lease is None:
            raise WarcmillError(
                "Another driver has been changing the CrawlDB for hours. "
                "Nothing is lost: run the command again when it has finished."
            )
        return lease.kept()


def manifest_key(version: int) -> str:
    """The key of a version's manifest."""
    return f"{MANIFESTS}/{version:08d}.json"


def _parse(data: bytes) -> Manifest:
    stored = json.loads(data)
    if stored["format"] > FORMAT:
        raise UsageError(
            f"This crawl has format version {stored['format']}, and this warcmill reads up to {FORMAT}. "
            "Upgrade warcmill to open it."
        )
    tables = {
        name: [Bucket(**bucket | {"first": tuple(bucket["first"])}) for bucket in buckets]
        for name, buckets in stored["tables"].items()
    }
    return Manifest(**stored | {"tables": Manifest().tables | tables})  # An older one lacks the newer tables.
