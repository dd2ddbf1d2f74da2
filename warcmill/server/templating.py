"""Templates, in which everything is escaped, under a policy that would run no inline script even if it were not."""

import math
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import jinja2
from starlette.requests import Request
from starlette.responses import HTMLResponse

from warcmill.reports.items.cells import readable
from warcmill.reports.standing import STANDINGS
from warcmill.server.context import origin, served
from warcmill.server.rewriting import replay_path
from warcmill.urls import host_of

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; frame-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def render(request: Request, template: str, context: Mapping[str, Any], status: int = 200) -> HTMLResponse:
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
_TEMPLATES.globals.update(link=_link, readable=readable, replay_path=replay_path, STANDINGS=STANDINGS)
_TEMPLATES.filters.update(number=_number, when=_when, axis_top=_axis_top, host=host_of)
