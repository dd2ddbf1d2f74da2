"""The Python API. `warcmill/__init__.py` exports it."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from io import BytesIO
from typing import Any

import duckdb
import pyarrow as pa

from warcmill.archive.bulk_reader import LOCATION_COLUMNS, read_file, read_locations
from warcmill.archive.lookup import Archive
from warcmill.archive.record import Record
from warcmill.config import sources
from warcmill.crawldb.crawl import Crawl as StoredCrawl
from warcmill.errors import UsageError
from warcmill.jobs.crawl import crawl_loop
from warcmill.jobs.driver import Driver
from warcmill.records import CaptureLocation
from warcmill.reports import tables
from warcmill.spark.dataframes import load_table
from warcmill.spark.master import open_engine

Location = str | os.PathLike[str]

_BATCH_ROWS = 10_000


class Crawl:
    """A crawl in a folder or at s3://bucket/prefix. Reading it starts no JVM, and each call sees its newest state."""

    def __init__(self, location: Location, settings: Mapping[str, Any] | None = None) -> None:
        """Open a crawl. `settings` go by dotted names, such as `{"s3.endpoint": "http://localhost:9000"}`."""
        self._stored = StoredCrawl.open(os.fspath(location), sources.checked(settings or {}, "settings"))

    def __repr__(self) -> str:
        return f"Crawl({self._stored.store.location!r})"

    def pages(self, where: str = "true") -> Iterator[Record]:
        """Yield the newest content of each fetched page, in archive order. `where` is SQL on the urls table."""
        sql = f"""
            SELECT {", ".join(LOCATION_COLUMNS)} FROM urls
            WHERE state = 'fetched' AND kind IS NULL AND capture_file IS NOT NULL AND ({where}\n) ORDER BY ALL
        """
        found = self._query(sql, None, ["urls"])
        rows = (row for batch in found.to_batches(_BATCH_ROWS) for row in zip(*batch.to_pydict().values(), strict=True))
        return (record for _, record in read_locations(self._stored.store.open, map(CaptureLocation._make, rows)))

    def get(self, url: str, at: str | None = None) -> Record | None:
        """Return the indexed capture nearest to `at`, such as "2027-01-31", or the newest. Revisits are followed."""
        capture = Archive(self._stored.store).get(url, at)
        return next(read_file(BytesIO(capture.member), capture.original.location.file)) if capture else None

    def sql(self, query: str, parameters: Mapping[str, Any] | None = None) -> pa.Table:
        """Run a DuckDB query over the tables of `warcmill sql`. A parameter is written `$name`."""
        return self._query(query, parameters, tables.needed_by(query))

    def dataframe(self, spark: Any, table: str) -> Any:
        """Return a table of `warcmill sql`, as it is now, as a DataFrame of the SparkSession `spark`."""
        if table == "items":
            raise UsageError("items is a join of several tables. `warcmill export --items` writes it as Parquet.")
        if table not in tables.SCHEMAS:
            raise UsageError(f"There is no table {table!r}. The tables are {', '.join(tables.SCHEMAS)}.")
        return load_table(spark, self._stored, tables.SCHEMAS[table], tables.current_files(self._stored.store, table))

    def _query(self, sql: str, parameters: Mapping[str, Any] | None, names: Collection[str]) -> pa.Table:
        with tables.connect(self._stored, names) as connection:
            try:
                result = connection.sql(sql, params=parameters)
                return pa.table({}) if result is None else result.to_arrow_table()
            except duckdb.Error as error:
                raise UsageError(f"The query failed. {error}\nThe tables are {', '.join(tables.SCHEMAS)}.") from None


def crawl(
    seeds: Location | Iterable[Location],
    location: Location,
    settings: Mapping[str, Any] | None = None,
    *,
    spark: Any = None,
) -> Crawl:
    """Crawl as `warcmill crawl` does, but print nothing. Returns when the crawl ends, and resumes if called again.

    `settings` go by their dotted names, such as `{"max_pages": 100, "fetch.checkpoint": "10s"}`.
    `spark` is a SparkSession or SparkContext of your own to run on. It is left running, with its settings as they were.
    With `{"spark.master": "none"}`, the crawl runs in this process and needs no Java.
    """
    words = [os.fspath(seed) for seed in ([seeds] if isinstance(seeds, str | os.PathLike) else seeds)]
    stored = StoredCrawl.open(os.fspath(location), sources.checked(settings or {}, "settings"), create=bool(words))
    stored.check_settings()
    with open_engine(stored.settings, stored.store, spark=spark) as engine:
        crawl_loop(Driver(stored, engine), words)
    return Crawl(location, settings)
