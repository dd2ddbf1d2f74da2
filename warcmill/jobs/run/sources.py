"""What a user's job reads: a crawl's files or others, and the records that a condition on the index picks."""

import re
from collections.abc import Iterator, Sequence
from typing import BinaryIO

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from warcmill.archive.index.columnar import SCHEMA
from warcmill.archive.layout import COLLECTIONS, table_folder
from warcmill.errors import UsageError, WarcmillError
from warcmill.jobs.input_files import Source
from warcmill.records import CaptureLocation
from warcmill.storage import Store


def files_of_crawl(store: Store, subset: str, collections: Sequence[str], *, index: bool) -> list[Source]:
    """A crawl's archive files of one subset, or with `index` their columnar index."""
    known = store.folders("crawl-data")
    if missing := sorted(set(collections) - set(known)):
        raise UsageError(f"The crawl has no collection {missing[0]!r}. It has: {', '.join(known) or 'none'}.")
    if index and not store.folders(COLLECTIONS):
        raise UsageError("--where filters the index, and this crawl has none yet. Run `warcmill index`.")
    folders = [
        table_folder(name) if index else f"crawl-data/{name}/segments" for name in sorted(set(collections)) or known
    ]
    return [
        Source(store.location, store.url(entry.key), entry.size)
        for folder in folders
        for entry in store.list(folder)
        if entry.key.split("/")[-2].removeprefix("subset=") == subset
    ]


_PLACE = ("warc_filename", "warc_record_offset", "warc_record_length")
_PARTITIONS = ("crawl", "subset")
_BATCH_ROWS = 250_000


def check_condition(condition: str) -> None:
    """Refuses a value of --where that is not a condition on the index."""
    _matching(_with_partitions(SCHEMA.empty_table(), ""), condition)


def matching_places(stream: BinaryIO, location: str, condition: str) -> list[CaptureLocation]:
    """The sorted locations of the records that match, from one file of the index."""
    return sorted(place for table in _tables(stream, location, condition) for place in _matching(table, condition))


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


def hive_value(location: str, name: str) -> str | None:
    """The value of a Hive partition, such as `subset`, in a file's path."""
    found = re.search(f"/{name}=([^/]+)/", location)
    return found[1] if found else None


def _with_partitions(table: pa.Table, location: str) -> pa.Table:
    for name in _PARTITIONS:
        table = table.append_column(name, pa.repeat(pa.scalar(hive_value(location, name), pa.string()), len(table)))
    return table


def _matching(table: pa.Table, condition: str) -> list[CaptureLocation]:
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as connection:
        connection.execute("SET TimeZone = 'UTC'; SET enable_external_access = false")
        try:
            rows = connection.from_arrow(table).filter(condition).select(*_PLACE).fetchall()
            return list(map(CaptureLocation._make, rows))
        except duckdb.Error as error:
            raise UsageError(
                f"--where is not a condition on the index: {str(error).splitlines()[0]}\n"
                f"The columns are {', '.join([*SCHEMA.names, *_PARTITIONS])}."
            ) from None
