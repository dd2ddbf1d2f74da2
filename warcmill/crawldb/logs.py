"""The segments' logs as a reader finds them: those of old segments compacted, and the rest beside their segments.

A compacted log is a copy. The segments keep their files and receipts, so it can always be dropped and made again.
"""

import json
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import PurePosixPath

from warcmill.crawldb.manifest import Manifest
from warcmill.crawldb.schemas import LINKS, OUTCOMES, PAGES, REQUESTS
from warcmill.crawldb.segments import SEGMENTS, Receipt, TableFile, load_receipts, total_counters
from warcmill.storage import Store
from warcmill.storage.concurrent import concurrently
from warcmill.storage.damage import DamagedFile, reading
from warcmill.urls import host_key

COMPACTED = "crawldb/logs"
LOG_TABLES = {spec.name: spec for spec in (REQUESTS, OUTCOMES, PAGES, LINKS)}


@dataclass(frozen=True)
class SortedFile(TableFile):
    """A file of a compacted log, with the least and the greatest key of the hosts in it. Those of links have none."""

    first: str = ""
    last: str = ""


@dataclass(frozen=True)
class CompactedLog:
    """The logs of several applied segments in a few files, with the totals of their receipts. It never changes."""

    key: str
    segments: list[str]
    counters: dict[str, int]
    archive: dict[str, int]  # see `archive_totals`
    files: list[SortedFile]

    @property
    def rows(self) -> int:
        return sum(file.rows for file in self.files)

    def save(self, store: Store) -> None:
        store.write(self.key, json.dumps(asdict(self)).encode())

    @classmethod
    def load(cls, store: Store, key: str) -> "CompactedLog":
        with reading(store, key, "a compacted log"):
            stored = json.loads(store.read(key))
            return cls(**stored | {"files": [SortedFile(**file) for file in stored["files"]]})


@dataclass(frozen=True)
class Logs:
    """The logs of some segments. Each segment is in one compacted log, or else has its receipts here."""

    compacted: list[CompactedLog]
    receipts: list[Receipt]

    @classmethod
    def load(cls, store: Store, head: Manifest, *, applied_only: bool = False) -> "Logs":
        """The logs of all finished tasks, or only those of the segments that are part of this version."""
        names = uncompacted_segments(store, head)
        names = [name for name in names if name not in head.rolled_back] if applied_only else names + head.pending
        return cls(load_compacted(store, head.compacted), load_receipts(store, *names))

    def files(self, table: str, host: str | None = None) -> list[TableFile]:
        """A table's files. With `host`, not those that are known to lack it and the hosts below it."""
        files = [file for log in self.compacted for file in log.files if file.table == table]
        if host and table != LINKS.name:
            key = host_key(host)
            files = [file for file in files if file.last >= key and file.first < f"{key}/"]  # "/" follows "."
        return [*files, *(file for receipt in self.receipts for file in receipt.files(table))]

    def counters(self) -> Counter[str]:
        return sum((Counter(log.counters) for log in self.compacted), total_counters(self.receipts))


def load_compacted(store: Store, keys: Iterable[str]) -> list[CompactedLog]:
    """Reads the compacted logs that a manifest names."""
    return concurrently(store, partial(CompactedLog.load, store), keys)


def uncompacted_segments(store: Store, head: Manifest) -> list[str]:
    """The segments that are neither pending nor in a compacted log. Until there is one, no manifest lists them."""
    return head.uncompacted if head.compacted else sorted(set(store.folders(SEGMENTS)) - set(head.pending))


def segment_names(store: Store, head: Manifest) -> list[str]:
    """The names of all segments, in order."""
    with suppress(DamagedFile):  # the folder tells the same, only slowly
        compacted = [name for log in load_compacted(store, head.compacted) for name in log.segments]
        return sorted([*compacted, *uncompacted_segments(store, head), *head.pending])
    return store.folders(SEGMENTS)


def segment_of_file(key: str) -> str | None:
    """The segment of a log's file, or None for one that has many and names them in its column `segment`."""
    return key.split("/")[1] if key.startswith(f"{SEGMENTS}/") else None


def file_key(log: str, table: str, number: int) -> str:
    """The key of one Parquet file of the compacted log with the key `log`."""
    return f"{COMPACTED}/{table}/{PurePosixPath(log).stem}.{number:05d}.parquet"


def log_of_file(key: str) -> str:
    """The key of the compacted log that a file under COMPACTED belongs to."""
    return f"{COMPACTED}/{PurePosixPath(key).name.partition('.')[0]}.json"


def archive_folders(receipts: Iterable[Receipt]) -> list[str]:
    """The folders in the archive of these receipts' segments."""
    return sorted({key.rsplit("/", 2)[0] for receipt in receipts for key in receipt.archives[:1]})


def archive_totals(store: Store, folder: str) -> Counter[str]:
    """Counts a segment's archive, under the names COLLECTION/SUBSET/files and COLLECTION/SUBSET/bytes."""
    totals: Counter[str] = Counter()
    for entry in store.list(folder):
        match entry.key.split("/"):
            case [_, collection, _, _, subset, _]:
                totals.update({f"{collection}/{subset}/files": 1, f"{collection}/{subset}/bytes": entry.size})
    return totals
