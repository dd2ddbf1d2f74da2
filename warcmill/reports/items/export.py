"""Items as one file."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pyarrow.parquet as pq

from warcmill.crawldb.crawl import Crawl
from warcmill.errors import UsageError
from warcmill.reports.items.cells import sheet_lines
from warcmill.reports.items.chosen import ChosenItems, ItemFilter, choosing
from warcmill.reports.items.view import VIEW
from warcmill.storage import Store, open_store
from warcmill.storage.store import TEMP_FOLDER

_FORMATS = {"csv": "csv", "jsonl": "jsonl", "ndjson": "jsonl", "parquet": "parquet"}
_OTHER_ENDINGS = ("json", "xlsx", "xls", "ods", "tsv", "txt", "gz", "zip", "xml")


class ItemFile:
    """`target` is a file whose name ends in its format, or else a folder for items.FORMAT."""

    def __init__(self, target: str, form: str | None, endpoint: str | None, *, overwrite: bool) -> None:
        folder, slash, name = target.rpartition("/")
        ending = name.rpartition(".")[2].lower() if "." in name else ""
        if ending in _OTHER_ENDINGS or target == "-":
            raise UsageError(f"Items cannot be written to {name}. End the name with .csv, .jsonl or .parquet.")
        if ending in _FORMATS and form not in (None, _FORMATS[ending]):
            raise UsageError(f"{name} is no name for --format {form}. Leave the option out, or change the name.")
        self.format = _FORMATS.get(ending) or form or "parquet"
        if ending not in _FORMATS:
            folder, name = target, f"items.{self.format}"
        self._store: Store = open_store(folder or slash or ".", endpoint)
        self._key = name
        if self._store.exists(name) and not overwrite:
            raise UsageError(f"{self._store.url(name)} exists. Name another file, or add --overwrite.")

    def write(self, crawl: Crawl, wanted: ItemFilter) -> dict[str, Any]:
        with choosing(crawl, wanted) as chosen:
            types = chosen.types()
            if unknown := [name for name in wanted.types if name not in map(str.lower, types)]:
                known = ", ".join(types) or "none yet"
                raise UsageError(f"No item has the type {unknown[0]!r}. The crawl has these: {known}.")
            count, withheld = chosen.counts()
            with _leaving_no_trace(self._store), self._store.writer(self._key) as sink:
                if self.format == "parquet":
                    with pq.ParquetWriter(sink, VIEW, compression="zstd") as writer:
                        for batch in chosen.batches():
                            writer.write_batch(batch)
                else:
                    for line in _lines(chosen, self.format):
                        sink.write(line.encode())
        return {"output": self._store.url(self._key), "format": self.format, "items": count, "withheld": withheld}


@contextmanager
def _leaving_no_trace(store: Store) -> Iterator[None]:
    """A store keeps a folder for unfinished writes, which nobody wants among their documents."""
    root = store.local_path("")
    ours = root / TEMP_FOLDER if root and not (root / TEMP_FOLDER).exists() else None
    try:
        yield
    finally:
        if ours:
            with suppress(OSError):
                ours.rmdir()


def _lines(chosen: ChosenItems, form: str) -> Iterator[str]:
    if form == "csv":
        return sheet_lines(chosen.columns(), chosen.records())
    return (json.dumps(record) + "\n" for record in chosen.records())
