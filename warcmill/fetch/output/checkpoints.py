"""A task's work in parts, staged outside the archive. Each part is one numbered object, created only if absent.

A new attempt first takes the next number with an empty part. That shuts out an old attempt that still runs.
A part is its checkpoint as one line of JSON, followed by its pieces: the records of each subset, and each table.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

import pyarrow as pa

from warcmill.crawldb.parquet import pack, unpack
from warcmill.crawldb.segments import work_folder
from warcmill.errors import WarcmillError
from warcmill.storage import Store
from warcmill.storage.damage import DamagedFile, reading

# The first release stored the checkpoint as a marker, and each piece as an object of its own.
_NUMBERED = re.compile(r"/(?:markers/)?(\d+)\.(?:part|json)")
_FIRST_READ = 1 << 14


class SupersededError(WarcmillError):
    """Another attempt has taken over this task's list."""


class Piece(NamedTuple):
    """Where a part's records of one subset, or its rows of one table, are staged."""

    key: str
    offset: int
    length: int
    rows: int = 0


@dataclass(frozen=True)
class Checkpoint:
    """Where a task's files and counters stand after one part."""

    parsed: bool  # fixed by the first attempt, since one file cannot be half parsed
    file_number: int = 0
    file_name: str = ""
    offsets: dict[str, int] = field(default_factory=dict)
    counters: dict[str, int] = field(default_factory=dict)
    last: bool = False
    archives: dict[str, Piece] = field(default_factory=dict)  # by subset
    tables: dict[str, Piece] = field(default_factory=dict)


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
        self.damage: DamagedFile | None = None
        self.committed = self._salvaged() if salvage else list(self._load())

    def fence(self, parses: bool) -> Checkpoint:
        """Shuts out any earlier attempt that still runs, and returns the last checkpoint."""
        while True:
            last = self.committed[-1] if self.committed else Checkpoint(parses)
            if last.last or self._create(Part(last, {}, {})):
                return last
            self.committed = list(self._load())

    def commit(self, part: Part) -> None:
        if not self._create(part):
            raise SupersededError("Another attempt has taken over this fetch list. Run the command again to resume.")

    def files(self, table: str) -> list[Piece]:
        return [checkpoint.tables[table] for checkpoint in self.committed if table in checkpoint.tables]

    def read(self, piece: Piece) -> pa.Table:
        with reading(self._store, piece.key, "an Arrow table"):
            return unpack(self.read_bytes(piece))

    def read_bytes(self, piece: Piece) -> bytes:
        with reading(self._store, piece.key, "a checkpoint"):
            data = self._store.read(piece.key, piece.offset, piece.length)
        if len(data) != piece.length:
            raise DamagedFile.at(self._store, piece.key, "is cut")
        return data

    def verified(self, checkpoints: Iterable[Checkpoint]) -> Iterator[Checkpoint]:
        """Passes on the list's checkpoints, but raises DamagedFile at records that would not end at their offset."""
        joined: Counter[tuple[str, str]] = Counter()
        for checkpoint in checkpoints:
            for subset, piece in checkpoint.archives.items():
                joined[checkpoint.file_name, subset] += piece.length
                if joined[checkpoint.file_name, subset] != checkpoint.offsets[subset]:
                    raise DamagedFile.at(self._store, piece.key, "is cut" if piece.length else "is missing")
            yield checkpoint

    def drop_damaged(self) -> None:
        """Forgets the parts that `salvage` has left out, so that their URLs are fetched again."""
        keys = self._by_number(self._sizes())
        self._store.delete(key for number, key in keys.items() if number >= len(self.committed))

    def clear(self) -> None:
        """Deletes the list's staged parts."""
        self._store.delete(self._sizes())

    def _create(self, part: Part) -> bool:
        key, packed = self._key(len(self.committed)), {name: pack(table) for name, table in part.tables.items()}
        stored = asdict(replace(part.checkpoint, archives={}, tables={}))
        stored["archives"] = {subset: [len(data), 0] for subset, data in part.archives.items()}
        stored["tables"] = {name: [len(data), len(part.tables[name])] for name, data in packed.items()}
        line = json.dumps(stored).encode() + b"\n"
        created = self._store.create(key, b"".join([line, *part.archives.values(), *packed.values()]))
        if created:
            self.committed.append(_parse(key, line)[0])
        return created

    def _key(self, number: int) -> str:
        return f"{self._folder}/{number:06d}.part"

    def _sizes(self) -> dict[str, int]:
        return {entry.key: entry.size for entry in self._store.list(self._folder)}

    def _by_number(self, keys: Iterable[str]) -> dict[int, str]:
        return {int(found[1]): key for key in keys if (found := _NUMBERED.fullmatch(key, len(self._folder)))}

    def _load(self) -> Iterator[Checkpoint]:
        sizes = self._sizes()
        keys = self._by_number(sizes)
        for key in (keys.get(number) or self._key(number) for number in range(len(keys))):
            with reading(self._store, key, "a checkpoint"):
                if key.endswith(".json"):
                    checkpoint = _parse_marker(json.loads(self._store.read(key)), sizes)
                else:
                    start = self._store.read(key, 0, _FIRST_READ)
                    checkpoint, size = _parse(key, start if b"\n" in start else self._store.read(key))
                    if sizes.get(key, size) < size:
                        raise DamagedFile.at(self._store, key, "is cut")
            yield checkpoint

    def _salvaged(self) -> list[Checkpoint]:
        sound = []
        try:
            for checkpoint in self.verified(self._load()):
                for piece in checkpoint.tables.values():
                    self.read(piece)
                sound.append(checkpoint)
        except DamagedFile as error:
            self.damage = error
        return sound


def _parse(key: str, start: bytes) -> tuple[Checkpoint, int]:
    """The checkpoint of the part that starts with these bytes, and the size that the part must have."""
    end = start.index(b"\n") + 1
    stored = json.loads(start[:end])
    for pieces in stored["archives"], stored["tables"]:
        for name, (length, rows) in pieces.items():
            pieces[name] = Piece(key, end, length, rows)
            end += length
    return Checkpoint(**stored), end


def _parse_marker(stored: dict[str, Any], sizes: Mapping[str, int]) -> Checkpoint:
    def whole(key: str, rows: int = 0) -> Piece:
        return Piece(key, 0, sizes.get(key, 0), rows)

    del stored["attempt"]
    stored["archives"] = {subset: whole(key) for subset, key in stored["archives"].items()}
    stored["tables"] = {file["table"]: whole(file["key"], file["rows"]) for file in stored["tables"]}
    return Checkpoint(**stored)
