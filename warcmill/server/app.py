"""The routes put together, and what becomes of an error."""

from collections.abc import Iterable

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from warcmill.config.sources import Choices
from warcmill.crawldb.crawl import Crawl
from warcmill.errors import UsageError, WarcmillError
from warcmill.server import api, cdx, files, items, memento, pages, teaching
from warcmill.server.context import Served
from warcmill.server.guard import Guard
from warcmill.server.overview import Overview
from warcmill.server.previews import Previews
from warcmill.server.templating import render

ROUTES = [route for part in (pages, items, teaching, api, memento, files, cdx) for route in part.ROUTES]


def build_app(location: str, given: Choices, token: str, host_names: Iterable[str] = ()) -> Starlette:
    """It answers to addresses, localhost and `host_names`."""
    static = Mount("/static", StaticFiles(packages=[("warcmill.server", "static")]))
    app = Starlette(
        routes=[*ROUTES, static],
        middleware=[Middleware(Guard, host_names)],
        exception_handlers={WarcmillError: _explain, HTTPException: _explain},
    )
    app.state.served = Served(Crawl.open(location, given).store, given, token, Overview(), Previews())
    return app


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
    else:
        status, message, headers = 400 if isinstance(error, UsageError) else 500, str(error), None
    if "text/html" in request.headers.get("accept", ""):
        return render(request, "error.html", {"status": status, "message": message}, status)
    return JSONResponse({"message": message}, status, headers)
