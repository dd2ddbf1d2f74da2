"""Joins, sorts and aggregations of datasets, in SQL that both DuckDB and Spark SQL accept.

A query that fits one task runs there on DuckDB, as does every query of an engine that has no Spark SQL. The others run
on Spark's DataFrames. Each result is stored in the job's scratch folder, so a lost executor costs only tasks of the
query that is running, however long an iteration has gone on.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from warcmill.crawldb.query import query, query_in_batches
from warcmill.spark.datasets import ROW_BYTES, Dataset, Part, in_memory, in_store, resized
from warcmill.spark.engine import Engine, Item, Result
from warcmill.spark.spark_engine import SparkEngine
from warcmill.spark.spark_sql import Query
from warcmill.storage import Store

Tables = Iterator[pa.Table]
Keep = Callable[[pa.Table], Part]

_PARTS_PER_TASK = 4


@dataclass(frozen=True)
class Sql:
    """Runs the queries of one job. `task_rows` says how many rows of URLs fit one task."""

    store: Store
    folder: str
    task_rows: int
    engine: Engine | None  # None for a whole job inside one task, which keeps its results in memory

    @property
    def keep(self) -> Keep:
        """The function with which a task makes a table into a part."""
        return partial(in_store, self.store, self.folder) if self.engine else in_memory

    def start(self, name: str, rows: float, program: Callable[["Sql"], Result]) -> Result:
        """Runs a series of queries: all in one task if its `rows` fit, as a Spark job for each would cost more."""
        if rows > self.task_rows or self.engine is None:
            return program(self)
        return self.engine.map(name, program, [replace(self, engine=None)])[0]

    def map(self, name: str, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        return self.engine.map(name, work, items) if self.engine else list(map(work, items))

    def convert(self, name: str, dataset: Dataset, text: str = "FROM rows") -> Dataset:
        """Stores `dataset.map_sql(text)`. Where few rows pass, later queries then know that it is small."""
        keep, converted = self.keep, dataset.map_sql(text)

        def work(part: Part) -> list[Part]:
            return [keep(table)] if len(table := part.load()) else []

        return Dataset(converted.schema, [part for parts in self.map(name, work, converted.parts) for part in parts])

    def select(
        self,
        name: str,
        text: str,
        /,
        *,
        by: Sequence[str] = (),
        then: Callable[[Tables], Iterable[pa.Table]] = iter,
        **inputs: Dataset,
    ) -> Dataset:
        """Stores a query's result, or what `then` makes of it. Given one empty table, `then` must yield a table."""
        keep, size = self.keep, self._part_bytes
        schema = next(iter(then(iter([_empty_result(text, inputs)])))).schema
        parts = self.run(name, text, lambda tables: map(keep, resized(then(tables), size)), by=by, **inputs)
        return Dataset(schema, parts)

    def run(
        self,
        name: str,
        text: str,
        work: Callable[[Tables], Iterable[Result]],
        /,
        *,
        by: Sequence[str] = (),
        **inputs: Dataset,
    ) -> list[Result]:
        """Streams a query's result through `work` in the tasks, and returns all that it yields, in the result's order.

        With `by`, each task's rows are sorted by those columns, and rows that agree in the first go to one task.
        The query sees only the columns that its text names.
        """
        inputs = {word: _named_columns(text, dataset) for word, dataset in inputs.items()}
        size = self._part_bytes

        def consume(tables: Tables) -> Iterable[Result]:
            return work(resized(tables, size))

        if isinstance(self.engine, SparkEngine) and not self._fits_one_task(inputs.values()) and self.engine.has_sql:
            return self.engine.query(name, Query(text, inputs, by, _empty_result(text, inputs).schema, size), consume)
        ordered = f"FROM ({text}) ORDER BY {', '.join(by)}" if by else text
        return self.map(name, partial(_on_duckdb, ordered, consume), [inputs])[0]

    def delete(self, parts: Iterable[Part]) -> None:
        """Deletes the scratch files of parts that nothing will load again."""
        if keys := [part.key for part in parts if part.key]:
            self.store.delete(keys)

    def _fits_one_task(self, inputs: Iterable[Dataset]) -> bool:
        return sum(dataset.bytes for dataset in inputs) <= self.task_rows * ROW_BYTES

    @property
    def _part_bytes(self) -> int:
        return self.task_rows * ROW_BYTES // _PARTS_PER_TASK


@contextmanager
def open_sql(store: Store, folder: str, task_rows: int, engine: Engine) -> Iterator[Sql]:
    """The scratch files are as large as the job's input, so they are not left for the garbage collector."""
    sql = Sql(store, f"{folder}/queries", task_rows, engine)
    yield sql
    store.delete(entry.key for entry in store.list(sql.folder))


def _named_columns(text: str, dataset: Dataset) -> Dataset:
    """Spark cannot tell a Python function which columns it needs, and would convert them all."""
    words = set(re.findall(r"\w+", text))
    names = [name for name in dataset.schema.names if name in words]
    return dataset.map(lambda table: table.select(names))


def _empty_result(text: str, inputs: Mapping[str, Dataset]) -> pa.Table:
    return query(text, **{word: dataset.schema.empty_table() for word, dataset in inputs.items()})


def _on_duckdb(text: str, work: Callable[[Tables], Iterable[Result]], inputs: Mapping[str, Dataset]) -> list[Result]:
    return list(work(query_in_batches(text, {word: (one.schema, one.tables()) for word, one in inputs.items()})))
