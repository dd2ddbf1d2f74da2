"""Tables that may be too large for one process. The driver holds only the means to load their parts."""

import uuid
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warcmill.crawldb.parquet import pack, unpack
from warcmill.crawldb.query import query
from warcmill.storage import Store

Convert = Callable[[pa.Table], pa.Table]

# A guess at the memory for one row that has a URL or two, where only the number of rows is known.
ROW_BYTES = 256


@dataclass(frozen=True)
class Part:
    """A table that fits one task, and that any task can load."""

    load: Callable[[], pa.Table]
    rows: int
    bytes: int  # in memory, roughly
    key: str | None = None  # of its scratch file


@dataclass(frozen=True)
class Dataset:
    """A table as a sequence of parts. Its methods read nothing: their work is done whenever a part is loaded."""

    schema: pa.Schema
    parts: Sequence[Part] = ()

    @property
    def rows(self) -> int:
        """Counted when the parts were stored, so it is wrong after a `map` that adds or drops rows."""
        return sum(part.rows for part in self.parts)

    @property
    def bytes(self) -> int:
        return sum(part.bytes for part in self.parts)

    def __add__(self, other: "Dataset") -> "Dataset":
        return Dataset(self.schema, [*self.parts, *other.parts])

    def tables(self) -> Iterator[pa.Table]:
        """Loads the parts, one at a time."""
        return (part.load() for part in self.parts)

    def map(self, convert: Convert, growth: float = 1) -> "Dataset":
        """Converts each part by itself, into about `growth` times the bytes. `convert` must take an empty table."""
        parts = [Part(partial(_convert, convert, part), part.rows, round(part.bytes * growth)) for part in self.parts]
        return Dataset(convert(self.schema.empty_table()).schema, parts)

    def map_sql(self, sql: str, growth: float = 1) -> "Dataset":
        """As `map`, with a DuckDB query that reads one part as `rows`."""
        return self.map(lambda rows: query(sql, rows=rows), growth)

    def numbered(self, column: str, first: int = 0) -> "Dataset":
        """With a column that counts the rows, in their order."""
        parts = [
            replace(part, load=partial(_number, part, column, first + start))
            for part, start in zip(self.parts, self._starts(), strict=False)
        ]
        return Dataset(self.schema.append(pa.field(column, pa.int64())), parts)

    def beside(self, other: "Dataset") -> "Dataset":
        """With the columns of a dataset whose first rows go with these. It may be cut differently."""
        parts, starts = [], other._starts()
        for part, start in zip(self.parts, self._starts(), strict=False):
            first, end = bisect_right(starts, start) - 1, bisect_left(starts, start + part.rows)
            overlapping = Dataset(other.schema, other.parts[first:end])
            parts.append(replace(part, load=partial(_beside, part, overlapping, start - starts[first])))
        return Dataset(pa.schema([*self.schema, *other.schema]), parts)

    def _starts(self) -> list[int]:
        return list(accumulate((part.rows for part in self.parts), initial=0))


def in_memory(table: pa.Table) -> Part:
    """A part that holds its table."""
    return Part(lambda: table, len(table), table.nbytes)


def in_store(store: Store, folder: str, table: pa.Table) -> Part:
    """Writes a part to a scratch file. Its name is new, so two attempts at one task do not disturb each other."""
    key = f"{folder}/{uuid.uuid4().hex}.arrow"
    store.write(key, pack(table), durable=False)
    return Part(partial(_read, store, key), len(table), table.nbytes, key)


def resized(tables: Iterable[pa.Table], size: int) -> Iterator[pa.Table]:
    """The same rows in tables of about `size` bytes. None is empty."""
    held: list[pa.Table] = []
    room = size
    for table in tables:
        row_bytes = max(1, table.nbytes // max(1, len(table)))
        while len(table):
            taken = max(1, room // row_bytes)
            held.append(table[:taken])
            room -= len(held[-1]) * row_bytes
            table = table[taken:]
            if room < row_bytes:
                yield pa.concat_tables(held).combine_chunks()
                held, room = [], size
    if held:
        yield pa.concat_tables(held).combine_chunks()


def whole_groups(column: str, tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Cuts tables anew, so that consecutive rows that agree in `column` are in one table."""
    held: list[pa.Table] = []
    for table in tables:
        if not len(table):
            yield table
            continue
        last = pc.index(table[column], table[column][-1]).as_py()
        if last or (held and held[-1][column][-1] != table[column][0]):
            yield pa.concat_tables([*held, table[:last]])
            held = []
        held.append(table[last:])
    if held:
        yield pa.concat_tables(held)


def _convert(convert: Convert, part: Part) -> pa.Table:
    return convert(part.load())


def _number(part: Part, column: str, first: int) -> pa.Table:
    return part.load().append_column(column, pa.array(np.arange(first, first + part.rows)))


def _beside(part: Part, other: Dataset, offset: int) -> pa.Table:
    left, right = part.load(), pa.concat_tables([other.schema.empty_table(), *other.tables()]).slice(offset, part.rows)
    return pa.table([*left.columns, *right.columns], [*left.column_names, *right.column_names])


def _read(store: Store, key: str) -> pa.Table:
    return unpack(store.read(key))
