"""Versions of the item tables. As in the CrawlDB, each is a numbered manifest that is created only if absent."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field

from warcmill.crawldb.crawl import read_json
from warcmill.crawldb.segments import SEGMENTS, Segment, TableFile, load_receipts, unfetched_lists
from warcmill.errors import UsageError, WarcmillError
from warcmill.storage import Store
from warcmill.storage.damage import reading

FOLDER = "items"
FORMAT = 1
_MANIFESTS = f"{FOLDER}/manifests"


@dataclass(frozen=True)
class Extracted:
    """A manifest: one version of the item tables, and the segments and rules that it was made from."""

    version: int = 0  # 0 if extract has never run
    format: int = FORMAT
    rules: str = ""  # a hash of what made the items, as is `code`
    code: str = ""
    segments: list[str] = field(default_factory=list)
    tables: list[TableFile] = field(default_factory=list)

    @classmethod
    def newest(cls, store: Store) -> "Extracted":
        keys = [entry.key for entry in store.list(_MANIFESTS) if entry.key.endswith(".json")]
        stored = read_json(store, keys[-1]) if keys else None
        if stored is None:
            return cls()
        with reading(store, keys[-1], "a manifest"):
            if stored["format"] > FORMAT:
                raise UsageError("A newer warcmill has extracted this crawl's items. Upgrade warcmill to read them.")
            return cls(**stored | {"tables": [TableFile(**file) for file in stored["tables"]]})

    @property
    def key(self) -> str:
        return f"{_MANIFESTS}/{self.version:08d}.json"

    def files(self, table: str) -> list[TableFile]:
        return [file for file in self.tables if file.table == table]

    def commit(self, store: Store) -> None:
        if not store.create(self.key, json.dumps(asdict(self)).encode()):
            raise WarcmillError("Another job has extracted items meanwhile. Run `warcmill extract` again.")


def waiting_segments(store: Store, done: Iterable[str]) -> tuple[dict[str, list[TableFile]], list[str]]:
    """The segments not in `done`: the outcome files of those that are fetched, and the names of the rest."""
    ready, unfinished = {}, []
    for name in sorted(set(store.folders(SEGMENTS)) - set(done)):
        with suppress(UsageError):  # a plan that was never committed has just been collected
            receipts = load_receipts(store, name)
            if unfetched_lists(Segment.load(store, name), receipts):
                unfinished.append(name)
            else:
                ready[name] = [file for receipt in receipts for file in receipt.files("outcomes")]
    return ready, unfinished


def collect_garbage(store: Store, *kept: Extracted) -> None:
    """Deletes what `kept` does not name, receipts before their files. The caller must hold extract's lease."""
    needed = {key for state in kept for key in (state.key, *(file.key for file in state.tables))}
    garbage = [entry.key for entry in store.list(FOLDER) if entry.key not in needed]
    store.delete(key for key in garbage if key.endswith(".json"))
    store.delete(key for key in garbage if not key.endswith(".json"))
