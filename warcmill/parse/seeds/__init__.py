"""Seed lists as people save them. The caller opens the files."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import BinaryIO

from warcmill.parse.seeds.seed import BadSeed, Seed, add_field, parse_seed
from warcmill.parse.seeds.streams import MAX_LINE_LENGTH, Row, open_chunks, read_lines, read_sheets
from warcmill.parse.seeds.tables import SAMPLE_ROWS, Layout, find_layout, is_error_value, read_rows

__all__ = ["BadSeed", "Seed", "parse_seed", "read_seeds"]


def read_seeds(stream: BinaryIO, name: str) -> Iterator[Seed | BadSeed]:
    """Streams a list. A good URL with a bad number in its metadata gives a BadSeed and then its Seed, as in Nutch.

    Raises UsageError for a file that is damaged or is no list at all.
    """
    start, chunks = open_chunks(stream, name)
    if start.startswith(b"PK\x03\x04"):
        for title, rows in read_sheets(chunks, name):
            yield from _read_table(rows, f"{name}[{title}]")
    else:
        yield from _read_table(read_rows(read_lines(start, chunks, name), name), name)


def _read_table(rows: Iterator[Row], name: str) -> Iterator[Seed | BadSeed]:
    sample = list(islice(rows, SAMPLE_ROWS))
    layout = find_layout(sample)
    for line, cells in chain(sample, rows):
        # The header comes again where files were joined.
        if line <= layout.header_line or cells == layout.header:
            continue
        if len(cells[0]) > MAX_LINE_LENGTH:
            yield BadSeed(name, line, cells[0], f"longer than {MAX_LINE_LENGTH} characters")
        elif not (text := _url_cell(cells, layout)).strip():
            if row := " ".join(cells).strip():
                yield BadSeed(name, line, row, f"no URL in column {layout.column + 1}")
        # In a table, a cell such as #N/A is a missing value and no comment.
        elif (
            not text.lstrip().startswith("#")
            or any(cell.strip() for cell in cells[: layout.column])
            or is_error_value(text)
        ):
            seed = parse_seed(text, name, line)
            if len(cells) > 1 and isinstance(seed, Seed):
                yield from _add_fields(seed, _fields(cells, layout), name, line)
            yield seed


def _url_cell(cells: list[str], layout: Layout) -> str:
    """In a list with no header, tabs may only indent a line."""
    return layout.url_in(cells) or ("" if layout.header else next(filter(None, cells), ""))


def _fields(cells: list[str], layout: Layout) -> list[tuple[str, str]]:
    if len(layout.header) > 1:
        named = zip(layout.header, cells, strict=False)
        return [(key, value) for key, value in named if key.strip().lower().startswith("nutch.") and value.strip()]
    pairs = (cell.partition("=") for cell in cells[layout.column + 1 :])
    return [(key, value) for key, equals, value in pairs if equals and key.strip() and "://" not in key]


def _add_fields(seed: Seed, fields: list[tuple[str, str]], name: str, line: int) -> Iterator[BadSeed]:
    for key, value in fields:
        if problem := add_field(seed, key.strip(), value.strip()):
            yield BadSeed(name, line, f"{key}={value}", f"{problem}; the URL goes in without it")
