"""Items or changes as one file, whose name gives its format."""

import json
from collections.abc import Sequence
from typing import Any

import pyarrow.parquet as pq

from warcmill.crawldb.crawl import Crawl
from warcmill.errors import UsageError
from warcmill.reports.items.selection import ItemFilter, select_items
from warcmill.reports.items.sheets import Rows, sheet_lines, write_workbook
from warcmill.reports.items.view import VIEW
from warcmill.storage.whole_file import WholeFile

_FORMATS = {"xlsx": "xlsx", "csv": "csv", "jsonl": "jsonl", "ndjson": "jsonl", "parquet": "parquet"}
_OTHER_ENDINGS = ("json", "xls", "ods", "tsv", "txt", "gz", "zip", "xml")


class OutputFile(WholeFile):
    """A file of items or changes, in the format that its name gives."""

    def __init__(self, target: str, endpoint: str | None, *, overwrite: bool) -> None:
        super().__init__(target, endpoint, overwrite=overwrite)
        self.format = _FORMATS[_ending(target)]

    def write_rows(self, title: str, columns: Sequence[str], rows: Rows) -> None:
        with self.writer() as sink:
            if self.format == "xlsx":
                write_workbook(sink, title, columns, rows)
                return
            for line in sheet_lines(columns, rows) if self.format == "csv" else (f"{json.dumps(r)}\n" for r in rows):
                sink.write(line.encode())


def items_file(target: str, form: str | None, endpoint: str | None, *, overwrite: bool) -> OutputFile:
    """Choose the file for items. `target` is a name that ends in a format, or else a folder for items.FORMAT."""
    name, ending = target.rpartition("/")[2], _ending(target)
    if ending in _OTHER_ENDINGS or target == "-":
        raise UsageError(f"Items cannot be written to {name}. End the name with .xlsx, .csv, .jsonl or .parquet.")
    if ending not in _FORMATS:
        target = f"{(target or '.').removesuffix('/')}/items.{form or 'parquet'}"
    elif form not in (None, _FORMATS[ending]):
        raise UsageError(f"{name} is no name for --format {form}. Leave the option out, or change the name.")
    return OutputFile(target, endpoint, overwrite=overwrite)


def changes_file(target: str, endpoint: str | None, *, overwrite: bool) -> OutputFile:
    """Check the name of a file for changes."""
    if _FORMATS.get(_ending(target)) in (None, "parquet"):
        raise UsageError(
            f"Changes cannot be written to {target}. End the name with .xlsx, .csv or .jsonl. --domain picks a site."
        )
    return OutputFile(target, endpoint, overwrite=overwrite)


def export_items(crawl: Crawl, wanted: ItemFilter, file: OutputFile) -> dict[str, Any]:
    """Write the items that pass `wanted`, and return their counts."""
    with select_items(crawl, wanted) as selected:
        types = selected.types()
        if unknown := [name for name in wanted.types if name not in map(str.lower, types)]:
            known = ", ".join(types) or "none yet"
            raise UsageError(f"No item has the type {unknown[0]!r}. The crawl has these: {known}.")
        count, withheld = selected.counts()
        if file.format == "parquet":
            with file.writer() as sink, pq.ParquetWriter(sink, VIEW, compression="zstd") as writer:
                for batch in selected.batches():
                    writer.write_batch(batch)
        else:
            file.write_rows("items", () if file.format == "jsonl" else selected.columns(), selected.records())
    return {"output": file.url, "format": file.format, "items": count, "withheld": withheld}


def _ending(target: str) -> str:
    _, dot, ending = target.rpartition("/")[2].rpartition(".")
    return ending.lower() if dot else ""
