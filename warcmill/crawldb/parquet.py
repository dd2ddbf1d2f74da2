"""Arrow tables to and from the store: Parquet for what is kept, Arrow's own format for what is only passing."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from warcmill.storage import Store
from warcmill.storage.concurrent import concurrently
from warcmill.storage.damage import reading

ROW_GROUP_ROWS = 100_000
# Sorted URLs share long prefixes, and these other columns hardly repeat; a dictionary would only cost time.
_ENCODINGS = {
    "url": "DELTA_BYTE_ARRAY",
    # From DELTA_LENGTH_BYTE_ARRAY, Spark 3.5 reads wrong values and says nothing.
    **dict.fromkeys(("digest", "minhash", "etag", "title"), "PLAIN"),
    **dict.fromkeys(("rank", "topic"), "PLAIN"),  # BYTE_STREAM_SPLIT is smaller, but Spark cannot read it.
    **dict.fromkeys(("simhash", "fingerprint", "last_modified", "capture_offset", "capture_length"), "PLAIN"),
    **dict.fromkeys(("first_seen", "next_fetch", "last_fetch", "last_change", "capture_time"), "PLAIN"),
    **dict.fromkeys(("started", "ended"), "PLAIN"),
}


def write_table(store: Store, key: str, table: pa.Table) -> int:
    """Stores a table as Parquet, and returns the file's size."""
    names = table.column_names
    sink = pa.BufferOutputStream()
    pq.write_table(
        table,
        sink,
        compression="zstd",
        compression_level=3,
        row_group_size=ROW_GROUP_ROWS,
        write_page_checksum=True,
        use_dictionary=[name for name in names if name not in _ENCODINGS],
        column_encoding={name: _ENCODINGS[name] for name in names if name in _ENCODINGS},
        write_statistics=[name for name in ("host_key", "host", "url", "next_fetch") if name in names],
    )
    data = sink.getvalue()
    store.write(key, memoryview(data))
    return data.size


def read_table(
    store: Store, key: str, columns: Sequence[str] | None = None, hosts: tuple[str, str | None] | None = None
) -> pa.Table:
    """Reads a Parquet file. With `hosts`, a first and a last host key, row groups outside them are skipped."""
    with reading(store, key, "Parquet"), store.open(key) as stream:
        file = pq.ParquetFile(stream, page_checksum_verification=True)
        groups = [group for group in range(file.num_row_groups) if not hosts or _may_hold(file, group, *hosts)]
        return file.read_row_groups(groups, columns=columns, use_threads=False)


def read_columns(store: Store, key: str, schema: pa.Schema, columns: Sequence[str]) -> pa.Table:
    """Reads some of a schema's columns. One that a file of an earlier format lacks is null."""
    return conform(read_table(store, key, columns), pa.schema(map(schema.field, columns)))


def read_tables(store: Store, keys: Iterable[str], schema: pa.Schema) -> pa.Table:
    """Reads the schema's columns of several Parquet files, as one table."""
    return concat(concurrently(store, lambda key: read_table(store, key, schema.names), keys), schema)


def read_batches(store: Store, key: str, rows: int) -> Iterator[pa.RecordBatch]:
    """Reads a Parquet file in batches of so many rows."""
    with reading(store, key, "Parquet"), store.open(key) as stream:
        file = pq.ParquetFile(stream, pre_buffer=False, page_checksum_verification=True)
        yield from file.iter_batches(rows, use_threads=False)


def _may_hold(file: pq.ParquetFile, group: int, first: str, last: str | None) -> bool:
    statistics = file.metadata.row_group(group).column(file.schema.names.index("host_key")).statistics
    if statistics is None or not statistics.has_min_max:
        return True
    return statistics.max >= first and (last is None or statistics.min <= last)


def pack(table: pa.Table) -> bytes:
    """A table as compressed Arrow bytes, for a shuffle or a scratch file."""
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def unpack(data: bytes) -> pa.Table:
    """The table that `pack` made these bytes of."""
    return pa.ipc.open_stream(data, options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()


def concat(tables: Iterable[pa.Table], schema: pa.Schema) -> pa.Table:
    """The tables as one. A column that a file of an earlier format lacks is null."""
    return pa.concat_tables([schema.empty_table(), *(t if t.schema == schema else conform(t, schema) for t in tables)])


def conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """`table` with exactly the schema's columns and types; those that it lacks are null."""
    columns = [
        table[field.name].cast(field.type, safe=False)
        if field.name in table.column_names
        else pa.nulls(len(table), field.type)
        for field in schema
    ]
    return pa.Table.from_arrays(columns, schema=schema)


def map_distinct(function: Callable[[str], str], names: pa.ChunkedArray) -> pa.Array:
    """The result of `function` for each name. It is called once for each distinct one."""
    distinct = names.unique()
    return pa.array(map(function, distinct.to_pylist()), pa.string()).take(
        pc.index_in(names, distinct).combine_chunks()
    )


def to_rows(table: pa.Table | pa.RecordBatch) -> list[dict[str, Any]]:
    """A table as dicts, with times in milliseconds."""
    return with_plain_times(table).to_pylist()


def with_plain_times(table: pa.Table) -> pa.Table:
    """Times as milliseconds since the epoch, the form in which Arrow also takes them back."""
    return table.cast(retyped(table.schema, pa.types.is_timestamp, pa.int64()))


def as_duckdb_reads(schema: pa.Schema) -> pa.Schema:
    """Times as DuckDB's TIMESTAMP. Through Arrow they would be its TIMESTAMP_MS, which some functions fail on."""
    return retyped(schema, pa.types.is_timestamp, pa.timestamp("us"))


def retyped(schema: pa.Schema, matches: Callable[[pa.DataType], bool], new: pa.DataType) -> pa.Schema:
    """The schema with `new` in place of every type that `matches`, inside lists and structs too."""

    def change(field: pa.Field) -> pa.Field:
        if pa.types.is_list(field.type):
            return field.with_type(pa.list_(change(field.type.value_field)))
        if pa.types.is_struct(field.type):
            return field.with_type(pa.struct(map(change, field.type)))
        return field.with_type(new) if matches(field.type) else field

    return pa.schema(map(change, schema))


def iso_time(moment: datetime | float) -> str:
    """A time in UTC, or seconds since 1970, in ISO 8601."""
    time = moment if isinstance(moment, datetime) else datetime.fromtimestamp(moment, UTC)
    return time.replace(tzinfo=None).isoformat(timespec="milliseconds") + "Z"
