"""Long answers, sent as they are read."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from starlette.responses import StreamingResponse

from warcmill.errors import UsageError
from warcmill.reports.items.cells import sheet_lines
from warcmill.reports.spreadsheet import csv_lines

_LINES_A_CHUNK = 1000


def streamed(lines: Iterator[str], media_type: str, headers: Mapping[str, str] | None = None) -> StreamingResponse:
    """The first chunk is made now, so that an early failure still gets its own status."""
    chunks = iter(lambda: "".join(islice(lines, _LINES_A_CHUNK)), "")
    return StreamingResponse(chain([next(chunks, "")], chunks), headers=headers, media_type=media_type)


def download(
    name: str, form: str, columns: Sequence[str], rows: Iterable[Mapping[str, Any]], *, for_people: bool = False
) -> StreamingResponse:
    """`for_people`, CSV is made to be opened in a spreadsheet and not read by a program."""
    if form not in ("csv", "jsonl"):
        raise UsageError(f"There is no format {form[:40]!r}. Use csv or jsonl.")
    headers = {"Content-Disposition": f'attachment; filename="{name}.{form}"'}
    if form == "csv" and for_people:
        return streamed(sheet_lines(columns, rows), "text/csv", headers)
    if form == "csv":
        return streamed(csv_lines(columns, ([row[column] for column in columns] for row in rows)), "text/csv", headers)
    return streamed((json.dumps(row) + "\n" for row in rows), "application/x-ndjson", headers)
