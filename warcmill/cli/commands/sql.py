"""sql: any question about the crawl's tables."""

import json
import sys
from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Any

import typer

from warcmill.cli.options import Options, crawl_command
from warcmill.errors import UsageError

# A table needs all its rows before the first can be laid out.
MAX_TABLE_ROWS = 10_000


@crawl_command
def sql(
    options: Options,
    query: Annotated[str | None, typer.Argument(metavar="QUERY", help="DuckDB SQL, or - for standard input.")] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV that is safe in a spreadsheet.")] = False,
    tables: Annotated[bool, typer.Option("--tables", help="List the tables and their columns.")] = False,
) -> None:
    """Query urls, hosts, scope, verdicts, requests, outcomes, pages, links and items."""
    from warcmill.cli.output import show_csv
    from warcmill.reports.sql import answer
    from warcmill.textfiles import decode_text

    if as_csv and options.as_json:
        raise UsageError("Give --csv or --json, not both.")
    if tables:
        _show_tables(options)
        return
    if query is None:
        raise UsageError('Give a query, such as "SELECT url, title FROM pages LIMIT 10", or --tables.')
    with answer(options.open(), decode_text(sys.stdin.buffer.read()) if query == "-" else query) as (header, rows):
        (show_csv if as_csv else _show_objects if options.as_json else _show_rows)(header, rows)


def _show_tables(options: Options) -> None:
    from warcmill.cli.output import heading, show_facts, show_json
    from warcmill.reports.sql import columns

    tables = columns(options.open())
    if options.as_json:
        show_json(tables)
        return
    for name, types in tables.items():
        heading(name)
        show_facts(types)


def _show_objects(header: list[str], rows: Iterator[list[Any]]) -> None:
    """One array, written as the rows come."""
    before = "[\n"
    for row in rows:
        sys.stdout.write(f"{before} {json.dumps(dict(zip(header, row, strict=True)))}")
        before = ",\n"
    print("[]" if before == "[\n" else "\n]")


def _show_rows(header: list[str], rows: Iterator[list[Any]]) -> None:
    from warcmill.cli.output import show_table, show_warning

    show_table(header, islice(rows, MAX_TABLE_ROWS), indent=0, exact=True)
    if next(rows, None) is not None:
        show_warning(f"These are the first {MAX_TABLE_ROWS:,} rows. --csv and --json give them all.")


def register(root: typer.Typer) -> None:
    root.command()(sql)
