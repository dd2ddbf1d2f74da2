"""The JSON API: reports for anyone, and actions for those who have the token. An action checks all its input first."""

import secrets
from collections.abc import Awaitable, Callable
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from warcmill.crawldb import optouts, pausing
from warcmill.errors import UsageError
from warcmill.jobs.driver import Driver
from warcmill.jobs.inject import inject_seeds
from warcmill.parse.seeds import BadSeed, Seed, parse_seed
from warcmill.reports.audit import audit
from warcmill.reports.explain import explain
from warcmill.reports.lookup import optout_warnings
from warcmill.reports.stats import stats
from warcmill.reports.status import status
from warcmill.server import teaching
from warcmill.server.context import Document, ServedCrawl, json_object, required, served
from warcmill.spark.engine import InlineEngine
from warcmill.urls import parse_host

MAX_LINES = 1000
_MAX_BODY = 1 << 20


def _pause(site: ServedCrawl, _: Document) -> Document:
    pausing.pause(site.store)
    return {"paused": True}


def _resume(site: ServedCrawl, _: Document) -> Document:
    pausing.resume(site.store)
    return {"paused": False}


def _add_seeds(site: ServedCrawl, body: Document) -> Document:
    seeds = [_seed(line) for line in _lines(body, "urls")]
    return inject_seeds(Driver(site.as_saved(), InlineEngine()), seeds)


def _add_optouts(site: ServedCrawl, body: Document) -> Document:
    hosts, note, before = _hosts(body), str(body.get("note") or ""), optouts.hosts(site.store)
    for host in hosts:
        if note or host not in before:
            optouts.add(site.store, host, note)
    return {"added": [host for host in hosts if host not in before], "warnings": optout_warnings(site.store, hosts)}


def _optout_notes(site: ServedCrawl, _: Document) -> Document:
    return {entry["host"]: entry["note"] for entry in optouts.entries(site.store)}


def _remove_optouts(site: ServedCrawl, body: Document) -> Document:
    return {"removed": [host for host in _hosts(body) if optouts.remove(site.store, host)]}


def _lines(body: Document, name: str) -> list[str]:
    lines = body.get(name)
    if not isinstance(lines, list) or not lines or not all(isinstance(line, str) for line in lines):
        raise UsageError(f'Give at least one of the {name}, as in {{"{name}": ["example.com"]}}.')
    if len(lines) > MAX_LINES:
        raise UsageError(f"That is more than {MAX_LINES:,} {name}. Give long lists to the command line.")
    return lines


def _seed(line: str) -> Seed:
    seed = parse_seed(line)
    if isinstance(seed, BadSeed):
        raise UsageError(f"{seed.text!r} is not a seed ({seed.reason}), so none was added. Give URLs, one a line.")
    return seed


def _hosts(body: Document) -> list[str]:
    hosts = []
    for line in _lines(body, "hosts"):
        if (host := parse_host(line.strip().removeprefix("*").removeprefix("."))) is None:
            raise UsageError(f"{line[:200]!r} is not a host, so nothing was changed. Write one such as example.com.")
        hosts.append(host)
    return list(dict.fromkeys(hosts))


def _report(report: Callable[[ServedCrawl, Request], Any]) -> Callable[[Request], Response]:
    return lambda request: JSONResponse(report(served(request), request))


def _action(action: Callable[[ServedCrawl, dict[str, Any]], Any]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        _check_token(request)
        return JSONResponse(await run_in_threadpool(action, served(request), await _body(request)))

    return endpoint


def _check_token(request: Request) -> None:
    """Require the token in a header, which no form can set and no other origin may."""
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


def _audit(site: ServedCrawl, request: Request) -> dict[str, Any]:
    return audit(site.crawl(), required(request, "host"), request.query_params.get("since"))


ROUTES = [
    Route("/api/status", _report(lambda site, _: status(site.crawl()))),
    Route("/api/stats", _report(lambda site, _: stats(site.crawl()))),
    Route("/api/explain", _report(lambda site, request: explain(site.crawl(), required(request, "url")))),
    Route("/api/audit", _report(_audit)),
    # Without their notes, which may name people.
    Route("/api/optouts", _report(lambda site, _: {"hosts": sorted(optouts.hosts(site.store))})),
    Route("/api/optouts/notes", _action(_optout_notes)),
    Route("/api/pause", _action(_pause), methods=["POST"]),
    Route("/api/resume", _action(_resume), methods=["POST"]),
    Route("/api/teach", _action(teaching.save), methods=["POST"]),
    Route("/api/seeds", _action(_add_seeds), methods=["POST"]),
    Route("/api/optouts", _action(_add_optouts), methods=["POST"]),
    Route("/api/optouts", _action(_remove_optouts), methods=["DELETE"]),
]
