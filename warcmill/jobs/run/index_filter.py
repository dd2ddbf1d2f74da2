"""An SQL condition on a file of the columnar index, which picks the records to read."""

import re
from collections.abc import Iterator
from typing import BinaryIO

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from warcmill.archive.bulk_reader import places_in
from warcmill.archive.index.columnar import SCHEMA
from warcmill.errors import UsageError, WarcmillError
from warcmill.records import CaptureLocation

_PLACE = ("warc_filename", "warc_record_offset", "warc_record_length")
_PARTITIONS = ("crawl", "subset")
_BATCH_ROWS = 250_000


def check_condition(condition: str) -> None:
    _matching(_with_partitions(SCHEMA.empty_table(), ""), condition)


def matching_places(stream: BinaryIO, location: str, condition: str) -> list[CaptureLocation]:
    return sorted(place for table in _tables(stream, location, condition) for place in _matching(table, condition))


def subset_of(location: str) -> str | None:
    return _partition(location, "subset")


def _tables(stream: BinaryIO, location: str, condition: str) -> Iterator[pa.Table]:
    """Only the columns that the condition names are read."""
    words = {*re.findall(r"\w+", condition.lower()), *_PLACE}
    try:
        file = pq.ParquetFile(stream, pre_buffer=False)
        columns = [name for name in file.schema_arrow.names if name in words]
        for batch in file.iter_batches(_BATCH_ROWS, columns=columns, use_threads=False):
            yield _with_partitions(pa.Table.from_batches([batch]), location)
    except pa.ArrowInvalid as error:
        raise WarcmillError(f"{location} is not a file of a columnar index ({error}). Leave it out.") from None


def _partition(location: str, name: str) -> str | None:
    found = re.search(f"/{name}=([^/]+)/", location)
    return found[1] if found else None


def _with_partitions(table: pa.Table, location: str) -> pa.Table:
    for name in _PARTITIONS:
        table = table.append_column(name, pa.repeat(pa.scalar(_partition(location, name), pa.string()), len(table)))
    return table


def _matching(table: pa.Table, condition: str) -> list[CaptureLocation]:
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as connection:
        connection.execute("SET TimeZone = 'UTC'; SET enable_external_access = false")
        try:
            return places_in(connection.from_arrow(table).filter(condition).select(*_PLACE).to_arrow_table(), _PLACE)
        except duckdb.Error as error:
            raise UsageError(
                f"--where is not a condition on the index: {str(error).splitlines()[0]}\n"
                f"The columns are {', '.join([*SCHEMA.names, *_PARTITIONS])}."
            ) from None
