"""SQL over Arrow tables, inside one task."""

import functools
import os
import re
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib import resources
from typing import Any

import duckdb
import pyarrow as pa

from warcmill.crawldb.parquet import with_plain_times
from warcmill.errors import WarcmillError
from warcmill.memory import MIB, query_memory, task_memory

_BATCH_ROWS = 20_000


@functools.cache
def _database(_pid: int, memory: int) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={
            "threads": 1,  # because Spark gives every core a task of its own
            "memory_limit": f"{memory}B",
            # DuckDB makes it only for a query that outgrows the memory.
            "temp_directory": os.path.join(tempfile.gettempdir(), f"warcmill-{uuid.uuid4().hex}"),
            "python_enable_replacements": False,
        },
    )
    return connection.execute("SET enable_external_access = false")


@functools.cache
def sql_file(name: str) -> str:
    """The text of a query that lies beside the code that runs it, such as `update/merge_links`."""
    return (resources.files(__package__) / f"{name}.sql").read_text(encoding="utf-8")


def query(sql: str, values: Mapping[str, Any] | None = None, /, **tables: pa.Table) -> pa.Table:
    """Run `sql` with each table under its keyword's name, and its times as milliseconds since the epoch.

    `values` may hold more than the query's $parameters.
    """
    used = {name: (values or {})[name] for name in re.findall(r"\$([a-z_]+)", sql)}
    with _cursor() as cursor:
        for name, table in tables.items():
            cursor.register(name, with_plain_times(table))
        return cursor.sql(sql, params=used or None).to_arrow_table()


def query_in_batches(sql: str, inputs: Mapping[str, tuple[pa.Schema, Iterable[pa.Table]]]) -> Iterator[pa.Table]:
    """Runs `sql` on inputs that come in pieces. Neither they nor the result need fit in memory."""
    with _cursor() as cursor:
        for name, (schema, tables) in inputs.items():
            cursor.register("piece", schema.empty_table()).execute(f"CREATE TEMP TABLE {name} AS FROM piece")
            for table in tables:
                cursor.register("piece", table).execute(f"INSERT INTO {name} FROM piece")
        yield from map(pa.table, cursor.sql(sql).to_arrow_reader(_BATCH_ROWS))


@contextmanager
def _cursor() -> Iterator[duckdb.DuckDBPyConnection]:
    with _database(os.getpid(), query_memory()).cursor() as cursor:
        try:
            yield cursor
        except duckdb.OutOfMemoryException:
            raise WarcmillError(
                f"A task needs more than its {task_memory() // MIB:,} MiB of memory, or more room in its temporary "
                "folder. Raise spark.task_memory or lower crawldb.bucket_rows, and run the same command again."
            ) from None
