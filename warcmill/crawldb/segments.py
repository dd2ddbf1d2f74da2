"""A segment is one batch of generated URLs: its plan, and beside it what its tasks have finished."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Literal

from warcmill.errors import UsageError
from warcmill.storage import NotFound, Store
from warcmill.storage.damage import REPAIR_HINT, reading
from warcmill.textfiles import is_hidden

SEGMENTS = "segments"
WORK = "work"

Stage = Literal["fetch", "parse"]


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


def load_receipts(store: Store, segment: str) -> list[Receipt]:
    """The receipts of all of a segment's finished tasks."""
    keys = [entry.key for entry in store.list(f"{SEGMENTS}/{segment}/receipts")]
    return [read_receipt(store, key) for key in keys if not is_hidden(key)]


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
    receipts = load_receipts(store, name)
    if unfetched_lists(Segment.load(store, name), receipts):
        return "fetch"
    return "parse" if unparsed(receipts) else "updatedb"


def total_counters(receipts: Iterable[Receipt]) -> Counter[str]:
    """The sum of the receipts' counters."""
    return sum((Counter(receipt.counters) for receipt in receipts), Counter())


def work_folder(name: str) -> str:
    """The scratch folder of a job, or of a segment: that of the generate job which made it and its siblings."""
    return f"{WORK}/{name.partition('.')[0]}"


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
