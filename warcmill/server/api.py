"""The reports as JSON, and with the token, steering."""

import secrets
from collections.abc import Awaitable, Callable
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from warcmill.crawldb import optouts
from warcmill.errors import UsageError
from warcmill.reports.audit import audit
from warcmill.reports.explain import explain
from warcmill.reports.stats import stats
from warcmill.reports.status import status
from warcmill.server import control, teaching
from warcmill.server.context import Served, json_object, required, served

_MAX_BODY = 1 << 20


def _reading(report: Callable[[Served, Request], Any]) -> Callable[[Request], Response]:
    return lambda request: JSONResponse(report(served(request), request))


def _steering(action: Callable[[Served, dict[str, Any]], Any]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        _check_token(request)
        return JSONResponse(await run_in_threadpool(action, served(request), await _body(request)))

    return endpoint


def _check_token(request: Request) -> None:
    """In a header, which no form can set and no other origin may."""
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not secrets.compare_digest(
        token.strip().encode("latin-1"), served(request).token.encode()
    ):
        message = "The token is missing or wrong. `warcmill serve` prints it; send it as Authorization: Bearer TOKEN."
        raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})


async def _body(request: Request) -> dict[str, Any]:
    data = b""
    async for chunk in request.stream():
        if len(data := data + chunk) > _MAX_BODY:
            raise HTTPException(413, "The request is over 1 MiB. Give long lists to the command line.")
    if (document := json_object(data or b"{}")) is None:
        raise UsageError('The body is not a JSON object. Send one such as {"urls": ["https://example.com/"]}.')
    return document


def _audit(site: Served, request: Request) -> dict[str, Any]:
    return audit(site.crawl(), required(request, "host"), request.query_params.get("since"))


ROUTES = [
    Route("/api/status", _reading(lambda site, _: status(site.crawl()))),
    Route("/api/stats", _reading(lambda site, _: stats(site.crawl()))),
    Route("/api/explain", _reading(lambda site, request: explain(site.crawl(), required(request, "url")))),
    Route("/api/audit", _reading(_audit)),
    # Without their notes, which may name people.
    Route("/api/optouts", _reading(lambda site, _: {"hosts": sorted(optouts.hosts(site.store))})),
    Route("/api/pause", _steering(control.pause), methods=["POST"]),
    Route("/api/resume", _steering(control.resume), methods=["POST"]),
    Route("/api/teach", _steering(teaching.save), methods=["POST"]),
    Route("/api/seeds", _steering(control.add_seeds), methods=["POST"]),
    Route("/api/optouts", _steering(control.add_optouts), methods=["POST"]),
    Route("/api/optouts", _steering(control.remove_optouts), methods=["DELETE"]),
]
