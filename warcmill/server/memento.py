"""Captures by URL and time (RFC 7089): /web/TIME/URL, /web/TIMEid_/URL, the TimeGate /web/URL, and the TimeMap."""

import re
from email.utils import format_datetime, parsedate_to_datetime
from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from warcmill.archive.index.cdxj import IndexEntry
from warcmill.archive.lookup import Archive
from warcmill.archive.lookup.query import absolute_url
from warcmill.errors import UsageError
from warcmill.server import captures, replay
from warcmill.server.context import origin, served
from warcmill.server.replay_paths import REPLAY, replay_path
from warcmill.urls import resolve_location

_TIMEMAP = "timemap/link/"
_LINK_FORMAT = "application/link-format"
_TIMED = re.compile(r"([0-9]{4,14})([a-z]{2}_)?/(.*)")


def web(request: Request) -> Response:
    """Serve any path under /web/: a capture, the TimeGate or the TimeMap."""
    # As it was sent: the archived URL's own escapes and query must survive.
    query = request.scope["query_string"].decode("latin-1")
    rest = request.scope["raw_path"].decode("latin-1").removeprefix(REPLAY) + (f"?{query}" if query else "")
    if rest.startswith(_TIMEMAP):
        return _timemap(request, absolute_url(rest.removeprefix(_TIMEMAP)))
    if timed := _TIMED.fullmatch(rest):
        response = _memento(request, absolute_url(timed[3]), timed[1], raw=timed[2] == "id_")
    else:
        response = _timegate(request, absolute_url(rest))
    response.headers.update(replay.confinement(request))
    return response


def _memento(request: Request, url: str, timestamp: str, *, raw: bool) -> Response:
    site = served(request)
    if (entry := captures.nearest(site, url, timestamp)) is None:
        return replay.absent(request, url)
    if entry.timestamp != timestamp:
        return Response(status_code=302, headers={"Location": replay_path(entry.timestamp, url, raw=raw)})
    capture = Archive(site.store).read(entry)
    location = capture.response.header("location") if 300 <= capture.response.status < 400 else None
    if target := location and resolve_location(location, entry.url):
        # /a and /a/ share a key, so a redirect between them finds itself if its target was never fetched.
        if not raw and captures.nearest(site, target, timestamp) == entry:
            return replay.absent(request, target)
        status = capture.response.status if capture.response.status in (301, 303, 307, 308) else 302
        response = Response(status_code=status, headers={"Location": replay_path(timestamp, target, raw=raw)})
    else:
        response = replay.as_stored(capture) if raw else replay.as_it_looked(capture)
    response.headers["Memento-Datetime"] = format_datetime(entry.time, usegmt=True)
    response.headers["Link"] = ", ".join([*_relations(request, entry.url), _memento_link(request, entry)])
    return response


def _timegate(request: Request, url: str) -> Response:
    wish = request.headers.get("accept-datetime")
    try:
        at = parsedate_to_datetime(wish).isoformat() if wish else None
    except (ValueError, OverflowError):
        raise UsageError("Accept-Datetime is not a date. Write one such as Sun, 31 Jan 2027 12:00:00 GMT.") from None
    if (entry := captures.nearest(served(request), url, at)) is None:
        return replay.absent(request, url)
    links = ", ".join([*_relations(request, url), _memento_link(request, entry)])
    location = origin(request) + replay_path(entry.timestamp, url)
    return Response(status_code=302, headers={"Location": location, "Vary": "accept-datetime", "Link": links})


def _timemap(request: Request, url: str) -> Response:
    if not (entries := captures.every(served(request), url)):
        raise HTTPException(404, f"No Captures found for: {url}")
    links = [*_relations(request, url, timemap="self"), *(_memento_link(request, entry) for entry in entries)]
    return Response(",\n".join(links) + "\n", media_type=_LINK_FORMAT)


def _relations(request: Request, url: str, timemap: str = "timemap") -> list[str]:
    here = origin(request) + REPLAY
    return [
        _link(url, rel="original"),
        _link(here + url, rel="timegate"),
        _link(here + _TIMEMAP + url, rel=timemap, type=_LINK_FORMAT),
    ]


def _memento_link(request: Request, entry: IndexEntry) -> str:
    target = origin(request) + replay_path(entry.timestamp, entry.url)
    return _link(target, rel="memento", datetime=format_datetime(entry.time, usegmt=True))


def _link(target: str, **parameters: str) -> str:
    escaped = quote(target, safe="%/:?#[]@!$&'()*+,;=")
    return "; ".join([f"<{escaped}>", *(f'{name}="{value}"' for name, value in parameters.items())])


ROUTES = [Route(REPLAY + "{rest:path}", web)]
