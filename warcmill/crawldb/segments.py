"""A segment is one batch of generated URLs: its plan, and beside it what its tasks have finished."""

import json
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import lru_cache, partial
from typing import Literal, cast

from warcmill.errors import UsageError
from warcmill.storage import Entry, NotFound, Store
from warcmill.storage.concurrent import concurrently
from warcmill.storage.damage import REPAIR_HINT, reading
from warcmill.textfiles import is_hidden

SEGMENTS = "segments"
WORK = "work"
IMPORTED = "imports"  # has a file for each segment that other tools fetched

Stage = Literal["fetch", "parse"]

_BATCH_FILES = 1000
_SEGMENTS_REMEMBERED = 256


@dataclass(frozen=True)
class FetchList:
    """One task's share of a segment."""

    segment: str
    partition: int
    urls: int
    hosts: int
    # The segments whose lists of this partition share an IP address with this one. They take turns under one lease.
    lane: list[str]
    follow_quota: int = 0

    @property
    def lease(self) -> str:
        return f"list-{self.lane[0]}-{self.partition:05d}"

    @property
    def bloom_key(self) -> str:
        return f"{work_folder(self.segment)}/known/{self.partition:05d}.bloom"

    def key(self, table: Literal["urls", "hosts"]) -> str:
        return f"{work_folder(self.segment)}/lists/{self.segment}/{self.partition:05d}.{table}.parquet"


@dataclass(frozen=True)
class Segment:
    """A segment's plan, as stored in its segment.json."""

    name: str
    collection: str
    created: float
    partitions: int
    lists: list[FetchList]  # those that are not empty

    def save(self, store: Store) -> None:
        store.write(plan_key(self.name), json.dumps(asdict(self)).encode())

    @classmethod
    def load(cls, store: Store, name: str) -> "Segment":
        try:
            with reading(store, plan_key(name), "a segment's plan"):
                stored = json.loads(store.read(plan_key(name)))
                return cls(**stored | {"lists": [FetchList(**listed) for listed in stored["lists"]]})
        except NotFound:
            if store.list(f"{SEGMENTS}/{name}"):
                raise
            raise UsageError(
                f"There is no segment {name}. Check the name. If the crawl waits for it, {store.url(plan_key(name))} "
                f"is lost. {REPAIR_HINT}"
            ) from None


@dataclass(frozen=True)
class TableFile:
    """One stored Parquet file of a table."""

    table: str
    key: str
    rows: int


@dataclass(frozen=True)
class Receipt:
    """The record that a task has finished, written last. Only the files that it names count."""

    segment: str
    partition: int
    stage: Stage
    parsed: bool
    counters: dict[str, int] = field(default_factory=dict)
    tables: list[TableFile] = field(default_factory=list)
    archives: list[str] = field(default_factory=list)

    def save(self, store: Store) -> None:
        store.create(self.key, self.encode())

    @property
    def key(self) -> str:
        return receipt_key(self.segment, self.stage, self.partition)

    def encode(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    def files(self, table: str) -> list[TableFile]:
        return [file for file in self.tables if file.table == table]


def load_receipt(store: Store, segment: str, stage: Stage, partition: int) -> Receipt | None:
    """One task's receipt, or None if it has not finished."""
    try:
        return read_receipt(store, receipt_key(segment, stage, partition))
    except NotFound:
        return None


def load_segments(store: Store, names: Iterable[str]) -> list[Segment]:
    """The plans of these segments."""
    return concurrently(store, partial(Segment.load, store), names)


def load_receipts(store: Store, *segments: str, written: Iterable[Receipt] = ()) -> list[Receipt]:
    """The receipts of the segments' finished tasks. Every stage asks for them, so each is read only once.

    Those that our own tasks have `written` are not read at all.
    """
    listings = concurrently(store, store.list, (f"{SEGMENTS}/{name}/receipts" for name in segments))
    places = [
        (_receipts_read(cast(Hashable, store), name), entry)
        for name, entries in zip(segments, listings, strict=True)
        for entry in entries
        if not is_hidden(entry.key)
    ]
    unknown = [(known, entry) for known, entry in places if entry not in known]
    found = {receipt.key: receipt for receipt in written}
    unread = [entry.key for _, entry in unknown if entry.key not in found]
    found.update(zip(unread, concurrently(store, partial(read_receipt, store), unread), strict=True))
    for known, entry in unknown:
        known[entry] = found[entry.key]
    return [known[entry] for known, entry in places]


@lru_cache(maxsize=_SEGMENTS_REMEMBERED)
def _receipts_read(_store: Hashable, _segment: str) -> dict[Entry, Receipt]:
    """By key, size and time, since a repair may replace a receipt."""
    return {}


def receipts_by_segment(store: Store, names: Sequence[str]) -> dict[str, list[Receipt]]:
    """As `load_receipts`, with a list for each name."""
    found: dict[str, list[Receipt]] = {name: [] for name in names}
    for receipt in load_receipts(store, *names):
        found[receipt.segment].append(receipt)
    return found


def unfetched_lists(segment: Segment, receipts: Iterable[Receipt]) -> list[FetchList]:
    """The lists that have no fetch receipt."""
    done = {receipt.partition for receipt in receipts if receipt.stage == "fetch"}
    return [listed for listed in segment.lists if listed.partition not in done]


def unparsed(receipts: list[Receipt]) -> list[Receipt]:
    """The receipts of the lists that have been fetched and not parsed."""
    done = {receipt.partition for receipt in receipts if receipt.parsed}
    return [receipt for receipt in receipts if receipt.partition not in done]


def next_stage(store: Store, name: str) -> str:
    """The stage that a pending segment waits for."""
    return next_stages(store, [name])[name]


def next_stages(store: Store, names: Sequence[str]) -> dict[str, str]:
    """The stage that each of these segments waits for."""
    receipts = receipts_by_segment(store, names)
    return {segment.name: stage_after(segment, receipts[segment.name]) for segment in load_segments(store, names)}


def stage_after(segment: Segment, receipts: list[Receipt]) -> str:
    """The stage that a segment with these receipts waits for."""
    if unfetched_lists(segment, receipts):
        return "fetch"
    return "parse" if unparsed(receipts) else "updatedb"


def batched(files: Iterable[TableFile], most_rows: int) -> Iterator[list[TableFile]]:
    """The files in their order, as many together as one task should read at once."""
    batch: list[TableFile] = []
    rows = 0
    for file in files:
        if batch and (rows + file.rows > most_rows or len(batch) == _BATCH_FILES):
            yield batch
            batch, rows = [], 0
        batch.append(file)
        rows += file.rows
    if batch:
        yield batch


def total_counters(receipts: Iterable[Receipt]) -> Counter[str]:
    """The sum of the receipts' counters."""
    total: Counter[str] = Counter()
    for receipt in receipts:
        total.update(receipt.counters)
    return +total


def imported_segments(store: Store) -> list[str]:
    """The segments that `import` has made."""
    return [entry.key.split("/")[1].removesuffix(".json") for entry in store.list(IMPORTED) if not is_hidden(entry.key)]


def work_folder(name: str) -> str:
    """The scratch folder of a job, or of a segment: that of the generate job which made it and its siblings."""
    return f"{WORK}/{name.partition('.')[0]}"


def segment_of_list(key: str) -> str | None:
    """The segment whose fetch list a scratch file is, if it is one."""
    match key.split("/"):
        case [_, _, "lists", segment, _]:
            return segment
    return None


def table_key(segment: str, table: str, stage: Stage, partition: int, number: int) -> str:
    """The key of one file of a segment's table."""
    return f"{SEGMENTS}/{segment}/{table}/{stage}-{partition:05d}-{number:03d}.parquet"


def plan_key(segment: str) -> str:
    """The key of a segment's plan."""
    return f"{SEGMENTS}/{segment}/segment.json"


def receipt_key(segment: str, stage: Stage, partition: int) -> str:
    """The key of one task's receipt."""
    return f"{SEGMENTS}/{segment}/receipts/{stage}-{partition:05d}.json"


def read_receipt(store: Store, key: str) -> Receipt:
    """Reads a receipt. Raises DamagedFile if it is missing or garbled."""
    with reading(store, key, "a receipt"):
        stored = json.loads(store.read(key))
        return Receipt(**stored | {"tables": [TableFile(**file) for file in stored["tables"]]})
