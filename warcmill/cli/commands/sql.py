"""sql: any question about the crawl's tables."""

import json
import sys
from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Any

from warcmill.cli.options import Csv, Options, argument, crawl_command, flag
from warcmill.cli.output import heading, show_csv, show_facts, show_table, show_warning
from warcmill.errors import UsageError
from warcmill.textfiles import decode_text

# A table needs all its rows before the first can be laid out.
MAX_TABLE_ROWS = 10_000


@crawl_command
def sql(
    options: Options,
    query: Annotated[str | None, argument("[QUERY]", "DuckDB SQL, or - for standard input.")] = None,
    as_csv: Csv = False,
    tables: Annotated[bool, flag("--tables", "List the tables and their columns.")] = False,
) -> None:
    """Query the crawl's tables with SQL.

    The tables are urls, hosts, scope, verdicts (dedup's findings on hosts and URL patterns), requests, outcomes, pages,
    links and items. Example: warcmill sql "SELECT url, title FROM pages LIMIT 10" --dir my-crawl
    """
    from warcmill.reports.sql import columns, run_query

    if tables:
        options.show(columns(options.open()), _show_tables)
        return
    if query is None:
        raise UsageError('Give a query, such as "SELECT url, title FROM pages LIMIT 10", or --tables.')
    query = decode_text(sys.stdin.buffer.read()) if query == "-" else query
    with run_query(options.open(), query) as (header, rows):
        (show_csv if as_csv else _show_objects if options.as_json else _show_rows)(header, rows)


def _show_tables(tables: dict[str, dict[str, str]]) -> None:
    for name, types in tables.items():
        heading(name)
        show_facts(types)


def _show_objects(header: list[str], rows: Iterator[list[Any]]) -> None:
    """Print one JSON array, a row at a time."""
    before = "[\n"
    for row in rows:
        sys.stdout.write(f"{before} {json.dumps(dict(zip(header, row, strict=True)))}")
        before = ",\n"
    print("[]" if before == "[\n" else "\n]")


def _show_rows(header: list[str], rows: Iterator[list[Any]]) -> None:
    show_table(header, islice(rows, MAX_TABLE_ROWS), indent=0, exact=True)
    if next(rows, None) is not None:
        show_warning(f"These are the first {MAX_TABLE_ROWS:,} rows. --csv and --json give them all.")
