"""A crawl's tables as DuckDB views. pyarrow reads the files, so S3 needs no DuckDB extension."""

import math
import os
import re
import tempfile
import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from decimal import Decimal
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds

from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.logs import LOG_TABLES, Logs, segment_of_file
from warcmill.crawldb.manifest import CrawlDb, Manifest
from warcmill.crawldb.parquet import as_duckdb_reads, iso_time
from warcmill.crawldb.schemas import CRAWLDB_TABLES, TEXT
from warcmill.reports.items import view as items_view
from warcmill.storage import StorageError, Store

SCHEMAS: dict[str, pa.Schema] = {
    **{name: spec.schema for name, spec in CRAWLDB_TABLES.items()},
    **{name: spec.schema.append(pa.field("segment", TEXT)) for name, spec in LOG_TABLES.items()},
    "items": items_view.VIEW,
}
_CATALOGUE = re.compile(r"\b(show|information_schema|query_table|duckdb_\w+|pg_\w+|sqlite_\w+)\b", re.IGNORECASE)


def connect(
    crawl: Crawl,
    names: Collection[str] = SCHEMAS,
    head: Manifest | None = None,
    logs: Logs | None = None,
    host: str | None = None,
) -> duckdb.DuckDBPyConnection:
    """Open views of the CrawlDB at `head` (default: newest) and of `logs` (default: all).

    No table is read before a query asks for it, but finding a log's files costs some reads: `names` can spare those.
    With `host`, a log may lack the rows of hosts other than that one and those below it.
    The connection can touch no other file, and its times are UTC.
    """
    store = crawl.store
    head = head or CrawlDb(store).head()
    logs = logs or _logs_for(store, head, names)
    filesystem, root = store.arrow_filesystem()
    connection = _locked_connection()
    for name in names:
        if name == "items":
            items_view.create_view(connection, store)
            continue
        files = _files(name, head, logs, host)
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


def current_files(store: Store, name: str) -> dict[str, str | None]:
    """Return the keys of any table but `items`, each with its segment if the file does not name that itself."""
    head = CrawlDb(store).head()
    return _files(name, head, _logs_for(store, head, [name]))


def _logs_for(store: Store, head: Manifest, names: Collection[str]) -> Logs:
    return Logs.load(store, head) if LOG_TABLES.keys() & names else Logs([], [])


def _files(name: str, head: Manifest, logs: Logs, host: str | None = None) -> dict[str, str | None]:
    if name in CRAWLDB_TABLES:
        return dict.fromkeys(bucket.file for bucket in head.tables.get(name, []))
    return {file.key: segment_of_file(file.key) for file in logs.files(name, host)}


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
