"""A crawl's tables as DuckDB views. pyarrow reads the files, so S3 needs no DuckDB extension."""

import math
import os
import re
import tempfile
import uuid
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds

from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.manifest import CrawlDb, Manifest
from warcmill.crawldb.parquet import as_duckdb_reads, iso_time
from warcmill.crawldb.schemas import CRAWLDB_TABLES, SEGMENT_TABLES, TEXT
from warcmill.crawldb.segments import SEGMENTS, Receipt, load_receipts
from warcmill.reports.items import view as items_view
from warcmill.storage import StorageError, Store

LOGS = ("requests", "outcomes", "pages", "links")
SCHEMAS: dict[str, pa.Schema] = {
    **{name: spec.schema for name, spec in CRAWLDB_TABLES.items()},
    **{name: SEGMENT_TABLES[name].schema.append(pa.field("segment", TEXT)) for name in LOGS},
    "items": items_view.VIEW,
}
_READERS = 16
_CATALOGUE = re.compile(r"\b(show|information_schema|query_table|duckdb_\w+|pg_\w+|sqlite_\w+)\b", re.IGNORECASE)


def connect(
    crawl: Crawl, names: Collection[str] = SCHEMAS, head: Manifest | None = None, receipts: list[Receipt] | None = None
) -> duckdb.DuckDBPyConnection:
    """Open views of the CrawlDB at `head` (default: newest) and of the logs that `receipts` list (default: all).

    No table is read before a query asks for it, but a log costs one read of each receipt: `names` can spare that.
    The connection can touch no other file, and its times are UTC.
    """
    store = crawl.store
    head = head or CrawlDb(store).head()
    if receipts is None:
        receipts = all_receipts(store) if set(names) & set(LOGS) else []
    filesystem, root = store.arrow_filesystem()
    connection = _locked_connection()
    for name in names:
        if name == "items":
            items_view.create_view(connection, store)
            continue
        files = _files(name, head, receipts)
        known = [ds.scalar(True) if segment is None else ds.field("segment") == segment for segment in files.values()]
        paths = [f"{root}/{key}" for key in files]
        dataset = ds.FileSystemDataset.from_paths(
            paths, as_duckdb_reads(SCHEMAS[name]), ds.ParquetFileFormat(), filesystem, partitions=known
        )
        connection.register(name, dataset)
    return connection


def needed_by(query: str) -> Collection[str]:
    """List the tables that a user's query may read, so that the files of other logs need not be found."""
    if _CATALOGUE.search(query):
        return SCHEMAS
    return [name for name in SCHEMAS if re.search(rf"\b{name}\b", query, re.IGNORECASE)]


@contextmanager
def reporting_damage() -> Iterator[None]:
    """Turn a failed read into a StorageError. For our own queries, where only a file can be at fault."""
    try:
        yield
    except (duckdb.InvalidInputException, duckdb.IOException, pa.ArrowInvalid, OSError) as error:
        raise unreadable(error) from None


def unreadable(error: Exception) -> StorageError:
    """Make the error for a table that cannot be read."""
    cause = str(error).partition("\n")[0]
    return StorageError(f"A table cannot be read: {cause}\nTry again. If it fails again, run `warcmill db repair`.")


def rows(
    connection: duckdb.DuckDBPyConnection, sql: str, values: Mapping[str, Any] | None = None
) -> list[dict[str, Any]]:
    """Run a query, and return its rows as dicts."""
    return connection.sql(sql, params=values).to_arrow_table().to_pylist()


def plain(value: Any) -> Any:
    """Convert a table's value for JSON: times to ISO 8601, bytes to hex, and NaN or infinity to None."""
    match value:
        case None | str() | int():
            return value
        case Decimal() if value.as_tuple().exponent == 0:  # as a sum of integers is
            return int(value)
        case float() | Decimal():
            return float(value) if math.isfinite(value) else None
        case dict():
            return {name: plain(item) for name, item in value.items()}
        case list() | tuple():
            return [plain(item) for item in value]
        case datetime():
            return iso_time(value)
        case bytes():
            return value.hex()
    return str(value)


def all_receipts(store: Store) -> list[Receipt]:
    """Load the receipt of every finished task, the oldest segment first."""
    with ThreadPoolExecutor(_READERS) as pool:
        return [one for some in pool.map(partial(load_receipts, store), store.folders(SEGMENTS)) for one in some]


def current_files(store: Store, name: str) -> dict[str, str | None]:
    """Return the keys of any table but `items`, each with its segment if the table is a log."""
    return _files(name, CrawlDb(store).head(), all_receipts(store) if name in LOGS else [])


def _files(name: str, head: Manifest, receipts: list[Receipt]) -> dict[str, str | None]:
    if name in CRAWLDB_TABLES:
        return dict.fromkeys(bucket.file for bucket in head.tables.get(name, []))
    return {file.key: one.segment for one in receipts for file in one.files(name)}


def _locked_connection() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "python_enable_replacements": False,
            # DuckDB makes and removes it, and only for a query that outgrows the memory.
            "temp_directory": os.path.join(tempfile.gettempdir(), f"warcmill-{uuid.uuid4().hex}"),
        }
    )
    connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false; SET enable_external_access = false")
    return connection
