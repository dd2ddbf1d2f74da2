"""Jobs of many steps, where each step regroups the tables that earlier ones left.

Between steps the tables lie in the job's scratch folder, and the driver holds only their names. A job whose data fits
one partition runs all its steps inside one task, in memory, because a Spark job for each would cost more than the work.
"""

import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from warcmill.crawldb.parquet import pack, unpack
from warcmill.crawldb.query import query
from warcmill.spark.engine import Engine, Item, Result
from warcmill.storage import Store

Source = Callable[[], pa.Table]
# Takes a table and the number of partitions, and gives row numbers with the partition that each goes to.
Route = Callable[[pa.Table, int], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Part:
    """One partition of a step's output. Calling it gives the table."""

    partition: int
    rows: int
    load: Source

    def __call__(self) -> pa.Table:
        return self.load()


class By(NamedTuple):
    """A step's input: at least one source, and the SQL expression or the route that says where each row goes."""

    key: str | Route
    sources: Sequence[Source]


@dataclass(frozen=True)
class Dataflow:
    """Runs the steps of one job, through the engine or inside a single task."""

    store: Store
    folder: str
    partitions: int
    engine: Engine | None  # None inside a task

    def start(self, name: str, program: Callable[["Dataflow"], Result]) -> Result:
        """What `program` returns must not hold parts, which may be whole tables."""
        if self.partitions > 1 or self.engine is None:
            return program(self)
        return self.engine.map(name, program, [replace(self, engine=None)])[0]

    def with_partitions(self, count: int) -> "Dataflow":
        """Inside a task there is only ever one."""
        return replace(self, partitions=max(1, count)) if self.engine else self

    def map(self, name: str, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        return self.engine.map(name, work, items) if self.engine else list(map(work, items))

    def step(self, name: str, work: Callable[..., Mapping[str, pa.Table]], **inputs: By) -> dict[str, list[Part]]:
        """`work` takes a partition's number, and its rows of each input by keyword. It gives tables by name."""
        if self.engine is None:
            tables = {word: pa.concat_tables(source() for source in by.sources) for word, by in inputs.items()}
            return {word: [Part(0, len(table), partial(_same, table))] for word, table in work(0, **tables).items()}
        items = [(word, by.key, source) for word, by in inputs.items() for source in by.sources]
        split, combine = partial(_split, self.partitions), partial(_combine, self.store, self.folder, work)
        results = self.engine.shuffle(name, items, split, combine, self.partitions)
        return {word: [results[number][word] for number in range(self.partitions)] for word in results[0]}


def rows_in(parts: Iterable[Part]) -> int:
    """The number of rows in all the parts."""
    return sum(part.rows for part in parts)


def _same(table: pa.Table) -> pa.Table:
    return table


def _split(partitions: int, item: tuple[str, str | Route, Source]) -> Iterator[tuple[int, tuple[str, bytes]]]:
    """Every partition gets a piece, even an empty one, so that each step runs everywhere and knows its columns."""
    name, key, source = item
    table = source()
    if isinstance(key, str):
        places = query(f"SELECT (hash({key}) % {partitions})::INTEGER FROM rows", rows=table)[0].to_numpy()
        rows = np.arange(len(table))
    else:
        rows, places = key(table, partitions)
    order = places.argsort(kind="stable")
    table = table.combine_chunks()
    for number, own in enumerate(np.split(rows[order], places[order].searchsorted(np.arange(1, partitions)))):
        yield number, (name, pack(table.take(own)))


def _combine(
    store: Store, folder: str, work: Callable[..., Mapping[str, pa.Table]], number: int, pieces: list[tuple[str, bytes]]
) -> dict[str, Part]:
    inputs = defaultdict(list)
    while pieces:
        name, data = pieces.pop()
        inputs[name].append(unpack(data))
    parts = {}
    for name, table in work(number, **{name: pa.concat_tables(tables) for name, tables in inputs.items()}).items():
        key = f"{folder}/{name}-{uuid.uuid4().hex}.arrow"
        store.write(key, pack(table), durable=False)
        parts[name] = Part(number, len(table), partial(_read, store, key))
    return parts


def _read(store: Store, key: str) -> pa.Table:
    return unpack(store.read(key))
