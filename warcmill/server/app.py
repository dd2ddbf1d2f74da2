"""Builds the application from its routes, and serves it with uvicorn."""

import errno
import socket
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from warcmill.config.sources import Choices
from warcmill.crawldb.crawl import Crawl
from warcmill.errors import UsageError, WarcmillError
from warcmill.server import api, cdx, files, memento, metrics, pages, teaching
from warcmill.server.context import ServedCrawl
from warcmill.server.guard import Guard
from warcmill.server.overview import Overview
from warcmill.server.previews import Previews
from warcmill.server.responses import render

ROUTES = [route for part in (pages, teaching, api, metrics, memento, files, cdx) for route in part.ROUTES]
_GRACE_SECONDS = 3


def build_app(location: str, given: Choices, token: str, host_names: Iterable[str] = ()) -> Starlette:
    """Build the application. It accepts requests for IP addresses, localhost and `host_names`."""
    static = Mount("/static", StaticFiles(packages=[("warcmill.server", "static")]))
    app = Starlette(
        routes=[*ROUTES, static],
        middleware=[Middleware(Guard, host_names)],
        exception_handlers={WarcmillError: _explain, HTTPException: _explain},
    )
    app.state.served = ServedCrawl(Crawl.open(location, given).store, given, token, Overview(), Previews())
    return app


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
    else:
        status, message, headers = 400 if isinstance(error, UsageError) else 500, str(error), None
    if "text/html" in request.headers.get("accept", ""):
        return render(request, "error.html", {"status": status, "message": message}, status)
    return JSONResponse({"message": message}, status, headers)


def listen(host: str, port: int) -> socket.socket:
    """Open the listening socket."""
    try:
        return socket.create_server((host.strip("[]"), port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:  # TypeError: a name that cannot be encoded
        if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
            raise UsageError(f"Port {port} is in use. Choose another with --port, or --port 0 for any.") from None
        raise UsageError(f"Cannot listen on {host}, port {port}: {error}. Check --host and --port.") from None


def is_loopback(listener: socket.socket) -> bool:
    """Tell whether only this machine can connect."""
    return ip_address(listener.getsockname()[0]).is_loopback


def url_of(listener: socket.socket) -> str:
    """Return a URL at which this machine reaches the socket."""
    address, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def server_for(app: ASGIApp) -> uvicorn.Server:
    """Configure uvicorn for the application."""
    config = uvicorn.Config(
        app, log_level="warning", lifespan="off", server_header=False, timeout_graceful_shutdown=_GRACE_SECONDS
    )
    return uvicorn.Server(config)


def run(app: ASGIApp, listener: socket.socket) -> None:
    """Serve until Ctrl-C."""
    with suppress(KeyboardInterrupt):
        server_for(app).run([listener])
