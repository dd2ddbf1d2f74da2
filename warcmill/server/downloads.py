"""Long answers, sent as they are read."""

import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from starlette.responses import Response, StreamingResponse

from warcmill.errors import UsageError
from warcmill.reports.items.sheets import sheet_lines, write_workbook
from warcmill.reports.spreadsheet import csv_lines

_LINES_A_CHUNK = 1000
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def streamed(lines: Iterator[str], media_type: str, headers: Mapping[str, str] | None = None) -> StreamingResponse:
    """The first chunk is made now, so that an early failure still gets its own status."""
    chunks = iter(lambda: "".join(islice(lines, _LINES_A_CHUNK)), "")
    return StreamingResponse(chain([next(chunks, "")], chunks), headers=headers, media_type=media_type)


def download(
    name: str, form: str, columns: Sequence[str], rows: Iterable[Mapping[str, Any]], *, for_people: bool = False
) -> Response:
    """`for_people`, CSV is made for a spreadsheet and not for a program, and xlsx is offered too."""
    forms = ("xlsx", "csv", "jsonl") if for_people else ("csv", "jsonl")
    if form not in forms:
        raise UsageError(f"There is no format {form[:40]!r}. Use {' or '.join(forms)}.")
    headers = {"Content-Disposition": f'attachment; filename="{name}.{form}"'}
    if form == "xlsx":
        write_workbook(book := io.BytesIO(), name, columns, rows)
        return Response(book.getvalue(), headers=headers, media_type=_XLSX)
    if form == "csv" and for_people:
        return streamed(sheet_lines(columns, rows), "text/csv", headers)
    if form == "csv":
        return streamed(csv_lines(columns, ([row[column] for column in columns] for row in rows)), "text/csv", headers)
    return streamed((json.dumps(row) + "\n" for row in rows), "application/x-ndjson", headers)
