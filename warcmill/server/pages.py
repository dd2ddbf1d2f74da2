"""The dashboard's pages."""

from collections.abc import Callable
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from warcmill.archive.index.cdxj import IndexEntry
from warcmill.archive.lookup import Archive
from warcmill.crawldb import optouts
from warcmill.errors import UsageError
from warcmill.parse import ParsedPage, is_html, parse_html, sniff_type
from warcmill.parse.charset import decode
from warcmill.reports import audit
from warcmill.reports.explain import explain
from warcmill.reports.status import status
from warcmill.server import captures, listings
from warcmill.server.context import required, served, whole_number
from warcmill.server.downloads import download
from warcmill.server.listings import Listing
from warcmill.server.overview import WINDOWS
from warcmill.server.templating import render

PAGE_ROWS = 50


def overview(request: Request) -> Response:
    window = request.query_params.get("window", "all")
    if window not in WINDOWS:
        raise UsageError(f"There is no window {window[:40]!r}. Use one of {', '.join(WINDOWS)}.")
    site = served(request)
    crawl = site.crawl()
    figures = site.overview.figures(crawl, window)
    return render(request, "overview.html", figures | {"status": status(crawl), "window": window, "windows": WINDOWS})


def host(request: Request) -> Response:
    report = audit.audit(served(request).crawl(), required(request, "host"), request.query_params.get("since"))
    if form := request.query_params.get("format"):
        return download("requests", form, audit.COLUMNS, report["requests"])
    start = (whole_number(request, "page") or 0) * PAGE_ROWS
    newest = report["requests"][::-1][start : start + PAGE_ROWS + 1]
    return render(request, "host.html", {"audit": report} | paged(newest, start))


def url(request: Request) -> Response:
    site = served(request)
    crawl = site.crawl()
    report = explain(crawl, required(request, "url"))
    key = report["url"]
    entries = [entry for entry in captures.every(site, key) if entry.url == key]
    newest = next((entry for entry in reversed(entries) if entry.status in (200, 304)), None)
    context = {
        "explained": report,
        "captures": entries[::-1],
        "newest": newest,
        "parsed": newest and _parsed(Archive(site.store), newest),
        "links_out": list(listings.LINKS.rows(crawl, {"source": key}, PAGE_ROWS + 1)),
        "links_in": list(listings.LINKS.rows(crawl, {"target": key}, PAGE_ROWS + 1)),
        "most": PAGE_ROWS,
    }
    return render(request, "url.html", context)


def control(request: Request) -> Response:
    site = served(request)
    return render(request, "control.html", {"status": status(site.crawl()), "optouts": optouts.hosts(site.store)})


def archive(request: Request) -> Response:
    return render(request, "archive.html", {"collections": Archive(served(request).store).collections()})


def _browsing(listing: Listing) -> Callable[[Request], Response]:
    def browse(request: Request) -> Response:
        crawl, given = served(request).crawl(), request.query_params
        if form := given.get("format"):
            return download(listing.name, form, listing.columns, listing.rows(crawl, given))
        start = (whole_number(request, "page") or 0) * PAGE_ROWS
        rows = list(listing.rows(crawl, given, PAGE_ROWS + 1, start))
        return render(request, f"{listing.name}.html", paged(rows, start))

    return browse


def paged(rows: list[Any], start: int) -> dict[str, Any]:
    """`rows` has one too many if there is another page."""
    return {"rows": rows[:PAGE_ROWS], "start": start, "page": start // PAGE_ROWS, "has_more": len(rows) > PAGE_ROWS}


def _parsed(stored: Archive, entry: IndexEntry) -> ParsedPage | None:
    response = stored.read(entry).response
    declared = response.header("content-type")
    mime = "" if response.still_encoded else sniff_type(declared, response.body)
    if is_html(mime):
        return parse_html(response.body, declared)
    if mime.startswith("text/"):
        return ParsedPage(text=decode(response.body, declared).utf8.decode(errors="replace"))
    return None


ROUTES = [
    Route("/", overview),
    *(Route(f"/{page.__name__}", page) for page in (host, url, control, archive)),
    *(
        Route(f"/{one.name}", _browsing(one))
        for one in (listings.URLS, listings.HOSTS, listings.BROKEN, listings.LINKS)
    ),
]
