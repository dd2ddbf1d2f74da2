"""Runs a user's read-only query over the crawl's tables."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import duckdb
import pyarrow as pa

from warcmill.crawldb.crawl import Crawl
from warcmill.errors import UsageError
from warcmill.reports.tables import SCHEMAS, connect, needed_by, plain, unreadable

_BATCH_ROWS = 10_000
_READING = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN)
_MISTAKES = (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException, duckdb.ConversionException)
# By type: the values that Arrow would pass on as DuckDB's inner bytes, or that Python cannot always hold.
_AS_TEXT = {
    **dict.fromkeys(("bignum", "bit", "date", "interval", "time with time zone", "variant"), "{}::VARCHAR"),
    **dict.fromkeys(
        ("timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns", "timestamp with time zone"),
        "strftime({}::TIMESTAMP, '%Y-%m-%dT%H:%M:%S.%gZ')",
    ),
}
_TABLES = f"The tables are {', '.join(SCHEMAS)}. `warcmill sql --tables` lists their columns."

Rows = Iterator[list[Any]]


@contextmanager
def run_query(crawl: Crawl, query: str) -> Iterator[tuple[list[str], Rows]]:
    """Run one SELECT, and yield the column names and an iterator of rows."""
    try:
        if not _only_reads(query):
            raise UsageError(f"Give one SELECT statement: the tables can only be read. {_TABLES}")
        with connect(crawl, needed_by(query)) as connection:
            result = connection.sql(query)
            yield _distinct(result.columns), _rows(_printable(result).to_arrow_reader(_BATCH_ROWS))
    except duckdb.Error as error:
        raise _explained(error) from None


def columns(crawl: Crawl) -> dict[str, dict[str, str]]:
    """Return the SQL type of each column of each table."""
    with connect(crawl) as connection:
        views = {name: connection.table(name) for name in SCHEMAS}
        return {name: dict(zip(view.columns, map(str, view.types), strict=True)) for name, view in views.items()}


def _only_reads(query: str) -> bool:
    kinds = [statement.type for statement in duckdb.extract_statements(query)]
    if kinds == [duckdb.StatementType.MULTI]:  # It has a PIVOT, and only reads if it can stand as a subquery.
        with suppress(duckdb.ParserException):
            return bool(duckdb.extract_statements(f"FROM ({query.rstrip().removesuffix(';')}\n)"))
    return len(kinds) == 1 and kinds[0] in _READING


def _printable(result: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
    if not any(kind.id in _AS_TEXT for kind in result.types):
        return result
    columns = (_AS_TEXT.get(kind.id, "{}").format(f"#{number}") for number, kind in enumerate(result.types, 1))
    return result.project(", ".join(columns))


def _rows(reader: pa.RecordBatchReader) -> Rows:
    try:
        for batch in reader:
            yield from map(plain, zip(*(column.to_pylist() for column in batch.columns), strict=True))
    except (OSError, pa.ArrowException, OverflowError) as error:  # how a failure in mid-query reaches us
        raise _explained(error) from None


def _explained(error: Exception) -> Exception:
    if not isinstance(error, _MISTAKES) and re.search(r"IOError|Parquet", str(error)):
        return unreadable(error)
    if isinstance(error, duckdb.PermissionException):
        return UsageError(f"A query can read only the crawl's tables, and no other file. {_TABLES}")
    return UsageError(f"{error}\n{_TABLES}")


def _distinct(names: list[str]) -> list[str]:
    """A join repeats names, and a JSON object would keep one column of each."""
    distinct: list[str] = []
    for name in names:
        distinct.append(name if name not in distinct else f"{name}_{len(distinct) + 1}")
    return distinct
