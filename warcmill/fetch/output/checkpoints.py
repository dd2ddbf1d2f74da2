"""A task's work in parts, staged outside the archive. A numbered marker, created only if absent, commits each.

A new attempt first takes the next number with an empty marker. That shuts out an old attempt that still runs.
"""

import json
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import NamedTuple

import pyarrow as pa

from warcmill.crawldb.parquet import pack, unpack
from warcmill.crawldb.segments import TableFile, work_folder
from warcmill.errors import WarcmillError
from warcmill.storage import Store
from warcmill.storage.damage import DamagedFile, reading


class SupersededError(WarcmillError):
    """Another attempt has taken over this task's list."""


@dataclass(frozen=True)
class Checkpoint:
    """Where a task's files and counters stand after one part."""

    parsed: bool  # fixed by the first attempt, since one file cannot be half parsed
    file_number: int = 0
    file_name: str = ""
    offsets: dict[str, int] = field(default_factory=dict)
    counters: dict[str, int] = field(default_factory=dict)
    last: bool = False
    archives: dict[str, str] = field(default_factory=dict)  # the staged key by subset
    tables: list[TableFile] = field(default_factory=list)


class Part(NamedTuple):
    """The records and rows that a task commits at one checkpoint."""

    checkpoint: Checkpoint
    archives: dict[str, bytes]
    tables: dict[str, pa.Table]


class Checkpoints:
    """The committed parts of one fetch list. With `salvage` they end before the first that is damaged."""

    def __init__(self, store: Store, segment: str, partition: int, *, salvage: bool = False) -> None:
        self._store = store
        self._folder = f"{work_folder(segment)}/parts/{segment}/{partition:05d}"
        self._attempt = uuid.uuid4().hex[:12]
        self.damage: DamagedFile | None = None
        self.committed = self._salvaged() if salvage else list(self._load())

    def fence(self, parses: bool) -> Checkpoint:
        """Shuts out any earlier attempt that still runs, and returns the last checkpoint."""
        while True:
            last = self.committed[-1] if self.committed else Checkpoint(parses)
            if last.last or self._mark(replace(last, archives={}, tables=[])):
                return last
            self.committed = list(self._load())

    def commit(self, part: Part) -> None:
        prefix = f"{self._folder}/data/{len(self.committed):06d}-{self._attempt}"
        archives = {subset: f"{prefix}.{subset}" for subset in part.archives}
        tables = [TableFile(name, f"{prefix}.{name}", len(table)) for name, table in part.tables.items()]
        for subset, key in archives.items():
            self._store.write(key, part.archives[subset])
        for file in tables:
            self._store.write(file.key, pack(part.tables[file.table]))
        if not self._mark(replace(part.checkpoint, archives=archives, tables=tables)):
            raise SupersededError("Another attempt has taken over this fetch list. Run the command again to resume.")

    def files(self, table: str) -> list[TableFile]:
        return [file for checkpoint in self.committed for file in checkpoint.tables if file.table == table]

    def read(self, file: TableFile) -> pa.Table:
        with reading(self._store, file.key, "an Arrow table"):
            return unpack(self._store.read(file.key))

    def verified(self, checkpoints: Iterable[Checkpoint]) -> Iterator[Checkpoint]:
        """Passes on the list's checkpoints, but raises DamagedFile at a piece of the archive that is cut or lost."""
        sizes = {entry.key: entry.size for entry in self._store.list(f"{self._folder}/data")}
        joined: Counter[tuple[str, str]] = Counter()
        for checkpoint in checkpoints:
            for subset, key in checkpoint.archives.items():
                joined[checkpoint.file_name, subset] += sizes.get(key, 0)
                if joined[checkpoint.file_name, subset] != checkpoint.offsets[subset]:
                    raise DamagedFile.at(self._store, key, "is cut" if key in sizes else "is missing")
            yield checkpoint

    def drop_damaged(self) -> None:
        """Forgets the parts that `salvage` has left out, so that their URLs are fetched again."""
        first = self._marker_key(len(self.committed))
        self._store.delete(entry.key for entry in self._store.list(f"{self._folder}/markers") if entry.key >= first)

    def clear(self) -> None:
        """Deletes the list's staged parts, those of dead attempts too."""
        self._store.delete(entry.key for entry in self._store.list(self._folder))

    def _mark(self, checkpoint: Checkpoint) -> bool:
        key = self._marker_key(len(self.committed))
        created = self._store.create(key, json.dumps(asdict(checkpoint) | {"attempt": self._attempt}).encode())
        if created:
            self.committed.append(checkpoint)
        return created

    def _marker_key(self, number: int) -> str:
        return f"{self._folder}/markers/{number:06d}.json"

    def _load(self) -> Iterator[Checkpoint]:
        listed = sum(entry.key.endswith(".json") for entry in self._store.list(f"{self._folder}/markers"))
        for key in map(self._marker_key, range(listed)):
            with reading(self._store, key, "a checkpoint"):
                stored = json.loads(self._store.read(key))
                del stored["attempt"]
                checkpoint = Checkpoint(**stored | {"tables": [TableFile(**file) for file in stored["tables"]]})
            yield checkpoint

    def _salvaged(self) -> list[Checkpoint]:
        sound = []
        try:
            for checkpoint in self.verified(self._load()):
                for file in checkpoint.tables:
                    self.read(file)
                sound.append(checkpoint)
        except DamagedFile as error:
            self.damage = error
        return sound
