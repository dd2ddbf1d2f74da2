"""A folder of results: Parquet or JSON Lines files, and a mark once they are complete."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, count, groupby, islice
from typing import Any, Literal

import orjson
import pyarrow as pa
import pyarrow.parquet as pq
from isal import igzip

from warcmill.crawldb.parquet import retyped
from warcmill.errors import UsageError
from warcmill.storage import Store

Format = Literal["parquet", "jsonl"]
Row = dict[str, Any]
Schemas = dict[str, pa.Schema]  # of Parquet files, by key

_CLAIMED, _COMPLETE = "_WARCMILL", "_SUCCESS"
_OURS = re.compile(
    rf"(?:data|counts|hashes|removed)/part-[\d-]+\.(?:parquet|jsonl\.gz)|README\.md|card\.json|{_COMPLETE}"
)
_BATCH_ROWS = 500
_FILE_BYTES = 128 << 20  # before compression, and so also a task's memory
_ROW_GROUP_ROWS = 5000


@dataclass(frozen=True)
class Output:
    """The folder that an export or a user's job writes to."""

    store: Store
    format: Format

    def claim(self, *, overwrite: bool) -> None:
        """Clears what an earlier run left. Nothing is deleted in a folder that warcmill did not start."""
        keys = [entry.key for entry in self.store.list("") if not entry.key.startswith(".")]
        if keys and _CLAIMED not in keys:
            raise UsageError(f"{self.store.location} holds other files. Name a new or empty folder for the results.")
        if _COMPLETE in keys and not overwrite:
            raise UsageError(f"{self.store.location} holds finished results. Name another folder, or add --overwrite.")
        self.store.write(_CLAIMED, b"")
        self.store.delete([_COMPLETE])
        self.store.delete(filter(_OURS.fullmatch, keys))

    def complete(self) -> None:
        self.store.write(_COMPLETE, b"")

    def is_complete(self) -> bool:
        return self.store.exists(_COMPLETE)

    def write(self, folder: str, task: int, rows: Iterable[Row], schema: pa.Schema | None = None) -> Schemas:
        """The same rows always give the same files, so a task may run again. No rows give none."""
        batches, written = in_batches(rows), {}
        for number, first in zip(count(), batches):
            key, some = f"{folder}/part-{task:05d}-{number:03d}", chain([first], batches)
            if self.format == "jsonl":
                self._write_lines(f"{key}.jsonl.gz", some)
            else:
                written[f"{key}.parquet"] = self._write_parquet(f"{key}.parquet", _tables_for_one_file(some, schema))
        return written

    def rewrite(self, key: str, schema: pa.Schema) -> None:
        """Give a Parquet file the schema that `schema_mismatches` has found for it."""
        with self.store.open(key) as stream:
            batches = pq.ParquetFile(stream).iter_batches(_BATCH_ROWS, use_threads=False)
            tables = [_as_table(batch.to_pylist(), schema) for batch in batches]
        self._write_parquet(key, tables)

    def _write_lines(self, key: str, batches: Iterator[list[Row]]) -> None:
        with self.store.writer(key) as sink, igzip.IGzipFile("", "wb", 2, sink, mtime=0) as packed:
            while packed.tell() < _FILE_BYTES and (batch := next(batches, None)):
                packed.write(b"".join(map(_as_line, batch)))

    def _write_parquet(self, key: str, tables: list[pa.Table]) -> pa.Schema:
        try:
            with self.store.writer(key) as sink:
                table = pa.concat_tables(tables, promote_options="permissive")
                pq.write_table(table, sink, _ROW_GROUP_ROWS, compression="zstd")
        except pa.ArrowException as error:
            raise _unfit_for_parquet(error) from None
        return table.schema


def schema_mismatches(written: Schemas) -> Schemas:
    """The files whose types differ from their folder's, with the latter. Spark takes one file's schema for all."""
    wanted: Schemas = {}
    for _, group in groupby(sorted(written), lambda key: key.rpartition("/")[0]):
        keys = list(group)
        try:
            common = pa.unify_schemas([written[key] for key in keys], promote_options="permissive")
        except pa.ArrowException as error:
            raise _unfit_for_parquet(error) from None
        # What has only ever been None becomes text, as readers disagree about Parquet's null type.
        common = retyped(common, pa.types.is_null, pa.string())
        wanted |= {key: common for key in keys if written[key] != common}
    return wanted


def _tables_for_one_file(batches: Iterator[list[Row]], schema: pa.Schema | None) -> list[pa.Table]:
    tables, size = [], 0
    while size < _FILE_BYTES and (batch := next(batches, None)):
        tables.append(_as_table(batch, schema))
        size += tables[-1].nbytes
    return tables


def in_batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Rows in lists of a few hundred."""
    rows = iter(rows)
    while batch := list(islice(rows, _BATCH_ROWS)):
        yield batch


def _as_line(row: Row) -> bytes:
    try:
        return orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE)
    except TypeError as error:
        raise UsageError(f"A row cannot be written as JSON ({error}). Yield plain values.") from None


def _as_table(rows: list[Row], schema: pa.Schema | None) -> pa.Table:
    try:
        # As structs, because `Table.from_pylist` would take the names from the first row alone.
        return pa.Table.from_struct_array(pa.array(rows, schema and pa.struct(schema)))
    except (pa.ArrowException, TypeError, OverflowError, UnicodeError) as error:
        raise _unfit_for_parquet(error) from None


def _unfit_for_parquet(error: Exception) -> UsageError:
    return UsageError(
        f"The rows do not make a Parquet table ({str(error)[:200]}). "
        "Give each name values of one plain type, or use --format jsonl."
    )
