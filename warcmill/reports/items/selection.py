"""Selects items for an export or the dashboard."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import duckdb
import orjson
import pyarrow as pa

from warcmill.crawldb import optouts
from warcmill.crawldb.crawl import Crawl
from warcmill.records import MARKS
from warcmill.reports.items.view import VIEW, on_hosts
from warcmill.reports.tables import connect, plain, reporting_damage

Row = dict[str, Any]

_BATCH_ROWS = 5000
_ABOUT = ("url", "link", "time", "last_seen", "role", "item_id", "group_id")
_CAPTURE = ("capture_file", "capture_offset", "capture_length")
_RESERVED = frozenset({*_ABOUT, *_CAPTURE})
_FIRST_FIELDS = ("name", "price", "currency", "sku", "availability")
_WANTED = f"""
    (latest OR $all_captures) AND role != 'advert'
    AND (role != 'aside' OR item_id NOT IN (SELECT item_id FROM items WHERE latest AND role IN ('own', 'listed')))
    AND (len($types) = 0 OR list_contains($types::TEXT[], lower(type)))
    AND (len($domains) = 0 OR {on_hosts("$domains")}) AND NOT {on_hosts("$excluded")}
    AND ($group = '' OR group_id = $group)
    AND ($words = '' OR contains(lower(array_to_string(fields->>'$.*', ' ')), $words) OR contains(lower(url), $words))
"""
_WITHHELD = f"""(
    {on_hosts("$opted_out")} OR list_has_any(string_split(coalesce(signals, ''), '; '), $marks::TEXT[])
)"""


@dataclass(frozen=True)
class ItemFilter:
    """Which items to select. An empty field selects all."""

    types: Sequence[str] = ()
    domains: Sequence[str] = ()
    exclude_domains: Sequence[str] = ()
    all_captures: bool = False
    words: str = ""
    group: str = ""
    include: Sequence[str] = ()  # as in an export of text


class SelectedItems:
    """The items that pass a filter, read through an open connection."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, values: Row) -> None:
        self._connection, self._values = connection, values

    def counts(self) -> tuple[int, int]:
        """Count the selected items, and those that are withheld at their site's wish."""
        sql = f"SELECT count(*) FILTER (NOT {_WITHHELD}), count(*) FILTER ({_WITHHELD}) FROM items WHERE {_WANTED}"
        return self._connection.sql(sql, params=self._values).fetchall()[0]

    def types(self) -> list[str]:
        """List the crawl's commonest types of item, selected or not."""
        sql = "SELECT type FROM items GROUP BY type ORDER BY count(*) DESC, type LIMIT 100"
        return [name for (name,) in self._connection.sql(sql).fetchall()]

    def columns(self) -> list[str]:
        """List a spreadsheet's columns, with one for each field that any selected item has."""
        keys = f"SELECT unnest(json_keys(fields)) AS field FROM items WHERE {_WANTED} AND NOT {_WITHHELD}"
        sql = f"SELECT field FROM ({keys}) GROUP BY field ORDER BY count(*) DESC, field"
        fields = [field for (field,) in self._connection.sql(sql, params=self._values).fetchall()]
        fields.sort(key=lambda field: _FIRST_FIELDS.index(field) if field in _FIRST_FIELDS else len(_FIRST_FIELDS))
        return ["type", *map(_column_of, fields), *_ABOUT, "methods", *_CAPTURE]

    def batches(self, limit: int | None = None, offset: int = 0) -> Iterator[pa.RecordBatch]:
        """Yield the items as rows of the `items` view."""
        window = f"LIMIT {limit:d} OFFSET {offset:d}" if limit else ""
        sql = f"FROM items WHERE {_WANTED} AND NOT {_WITHHELD} ORDER BY host, url, time, position {window}"
        return (
            batch.cast(VIEW) for batch in self._connection.sql(sql, params=self._values).to_arrow_reader(_BATCH_ROWS)
        )

    def records(self, limit: int | None = None, offset: int = 0) -> Iterator[Row]:
        """Yield each item as `inspect` shows it, with where and when it was found."""
        for row in (row for batch in self.batches(limit, offset) for row in batch.to_pylist()):
            yield {
                "type": row["type"],
                **{_column_of(field): value for field, value in orjson.loads(row["fields"]).items()},
                **{name: plain(row[name]) for name in _ABOUT},
                "methods": orjson.loads(row["methods"]),
                **{name: row[name] for name in _CAPTURE},
            }


@contextmanager
def select_items(crawl: Crawl, wanted: ItemFilter) -> Iterator[SelectedItems]:
    """Open the crawl's items that pass `wanted`."""
    values = {
        "all_captures": wanted.all_captures,
        "types": [name.lower() for name in wanted.types],
        "domains": list(wanted.domains),
        "excluded": list(wanted.exclude_domains),
        "words": wanted.words.lower(),
        "group": wanted.group,
        "opted_out": [] if "opted_out" in wanted.include else list(optouts.hosts(crawl.store)),
        "marks": [mark for mark in MARKS if mark not in wanted.include],
    }
    with reporting_damage(), connect(crawl, ["items"]) as connection:
        yield SelectedItems(connection, values)


def fields_of(record: Row) -> Row:
    """Return a record's extracted fields, without those that say where and how it was found."""
    return {name: value for name, value in record.items() if name not in {*_RESERVED, "type", "methods"}}


def _column_of(field: str) -> str:
    return f"item.{field}" if field in _RESERVED else field
