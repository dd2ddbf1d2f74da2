"""Builds responses: pages from templates, and downloads.

Templates escape everything, under a policy that would run no inline script even if they did not.
"""

import io
import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any
from urllib.parse import urlencode

import jinja2
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response, StreamingResponse

from warcmill.errors import UsageError
from warcmill.reports.items.changes import values_of
from warcmill.reports.items.sheets import readable, sheet_lines, write_workbook
from warcmill.reports.spreadsheet import csv_lines
from warcmill.reports.standing import STANDINGS
from warcmill.server.context import origin, served
from warcmill.server.replay_paths import replay_path
from warcmill.urls import host_of

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; frame-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def render(request: Request, template: str, context: Mapping[str, Any], status: int = 200) -> HTMLResponse:
    """Render a template as a response."""
    path, given = request.scope["path"], dict(request.query_params)
    shared = {
        "location": served(request).store.location,
        "origin": origin(request),
        "path": path,
        "given": given,
        "here": lambda **changes: _link(path, **given | changes),
    }
    page = _TEMPLATES.get_template(template).render({**shared, **context})
    return HTMLResponse(page, status, {"Content-Security-Policy": _POLICY})


def _link(path: str, /, **parameters: object) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value not in (None, "")})
    return f"{path}?{query}" if query else path


def _number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _when(moment: object) -> str:
    return str(moment or "")[:19].replace("T", " ")


def _axis_top(largest: float) -> float:
    """A round number whose half is round too."""
    unit = 10 ** math.floor(math.log10(largest or 1))
    return next(factor * unit for factor in (1, 2, 4, 6, 8, 10) if factor * unit >= largest)


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("warcmill.server"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: "" if value is None else value,
)
_TEMPLATES.globals.update(
    link=_link, readable=readable, values_of=values_of, replay_path=replay_path, STANDINGS=STANDINGS
)
_TEMPLATES.filters.update(number=_number, when=_when, axis_top=_axis_top, host=host_of)


_LINES_A_CHUNK = 1000
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def streamed(lines: Iterator[str], media_type: str, headers: Mapping[str, str] | None = None) -> StreamingResponse:
    """Stream lines. The first chunk is made now, so that an early failure still gets its own status."""
    chunks = iter(lambda: "".join(islice(lines, _LINES_A_CHUNK)), "")
    return StreamingResponse(chain([next(chunks, "")], chunks), headers=headers, media_type=media_type)


def download(
    name: str, form: str, columns: Sequence[str], rows: Iterable[Mapping[str, Any]], *, for_people: bool = False
) -> Response:
    """Send rows as a file. With `for_people`, CSV is made for a spreadsheet, and xlsx is offered too."""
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
