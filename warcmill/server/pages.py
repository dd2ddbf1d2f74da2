"""The dashboard's pages."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from warcmill.archive.index.cdxj import IndexEntry
from warcmill.archive.lookup import Archive, Query
from warcmill.config.units import parse_since
from warcmill.crawldb import optouts
from warcmill.crawldb.crawl import Crawl
from warcmill.errors import UsageError
from warcmill.parse import is_html, parse_html, sniff_type
from warcmill.parse.content import read_content
from warcmill.parse.html.tree import markup_of, parse_tree
from warcmill.reports import audit, listings
from warcmill.reports.explain import explain
from warcmill.reports.items.backlog import backlog
from warcmill.reports.items.changes import COLUMNS, as_rows, changes
from warcmill.reports.items.selection import ItemFilter, fields_of, select_items
from warcmill.reports.listings import Listing
from warcmill.reports.status import status
from warcmill.server import captures
from warcmill.server.context import required, served, whole_number
from warcmill.server.overview import WINDOWS
from warcmill.server.responses import download, render
from warcmill.urls import named_hosts

PAGE_ROWS = 50


def overview(request: Request) -> Response:
    """Serve the front page."""
    window = request.query_params.get("window", "all")
    if window not in WINDOWS:
        raise UsageError(f"There is no window {window[:40]!r}. Use one of {', '.join(WINDOWS)}.")
    site = served(request)
    crawl = site.crawl()
    figures = site.overview.figures(crawl, window)
    return render(request, "overview.html", figures | {"status": status(crawl), "window": window, "windows": WINDOWS})


def host(request: Request) -> Response:
    """Serve a host's audit as a page or a download."""
    report = audit.audit(served(request).crawl(), required(request, "host"), request.query_params.get("since"))
    if form := request.query_params.get("format"):
        return download("requests", form, audit.COLUMNS, report["requests"])
    newest = _paged(request, lambda limit, start: report["requests"][::-1][start : start + limit])
    return render(request, "host.html", {"audit": report} | newest)


def url(request: Request) -> Response:
    """Serve one URL's state, captures and links."""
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
        "parsed": newest and _texts(Archive(site.store), newest),
        "links_out": list(listings.LINKS.rows(crawl, {"source": key}, PAGE_ROWS + 1)),
        "links_in": list(listings.LINKS.rows(crawl, {"target": key}, PAGE_ROWS + 1)),
        "most": PAGE_ROWS,
    }
    return render(request, "url.html", context)


def control(request: Request) -> Response:
    """Serve the forms for pausing, seeds and opt-outs."""
    site = served(request)
    return render(request, "control.html", {"status": status(site.crawl()), "optouts": optouts.entries(site.store)})


def archive(request: Request) -> Response:
    """Serve the list of collections, and the captures that a search finds."""
    stored, given = Archive(served(request).store), _given(request)

    def search(limit: int, start: int) -> Iterable[IndexEntry]:
        if "url" not in given:
            return ()
        query = Query(given["url"], given.get("matchType"), given.get("from"), given.get("to"), limit=start + limit)
        return islice(stored.search(query), start, None)

    return render(request, "archive.html", {"collections": stored.collections()} | _paged(request, search))


def items_page(request: Request) -> Response:
    """Serve the filtered items as a page or a download."""
    crawl, given = served(request).crawl(), _given(request)
    wanted = ItemFilter(
        types=[given["type"]] if "type" in given else [],
        domains=named_hosts(given.get("domain", "").split()),
        all_captures=given.get("all_captures") == "true",
        words=given.get("q", ""),
        group=given.get("group_id", ""),
    )
    with select_items(crawl, wanted) as selected:
        if form := given.get("format"):
            columns = [] if form == "jsonl" else selected.columns()
            return download("items", form, columns, _records(crawl, wanted), for_people=True)
        page = _paged(request, lambda *window: (row | {"fields": fields_of(row)} for row in selected.records(*window)))
        context = {"counts": selected.counts(), "types": selected.types(), "backlog": backlog(crawl)}
    return render(request, "items.html", context | page)


def changes_page(request: Request) -> Response:
    """Serve the filtered changes as a page or a download."""
    crawl, given = served(request).crawl(), _given(request)
    since = parse_since(given["since"]) if "since" in given else None
    report = changes(crawl, since, named_hosts(given.get("domain", "").split()))
    types = sorted({change["type"] for change in report["changes"]})
    report["changes"] = [
        change
        for change in report["changes"]
        if all(change[name] == given[name] for name in ("change", "type") if name in given)
        and given.get("q", "").lower() in f"{change['name'] or ''} {change['url']}".lower()
    ]
    if form := given.get("format"):
        return download("changes", form, COLUMNS, as_rows(report), for_people=True)
    page = _paged(request, lambda limit, start: report["changes"][start : start + limit])
    return render(request, "changes.html", {"report": report, "types": types, "backlog": backlog(crawl)} | page)


def _browsing(listing: Listing) -> Callable[[Request], Response]:
    def browse(request: Request) -> Response:
        crawl, given = served(request).crawl(), request.query_params
        if form := given.get("format"):
            return download(listing.name, form, listing.columns, listing.rows(crawl, given))
        return render(request, f"{listing.name}.html", _paged(request, partial(listing.rows, crawl, given)))

    return browse


def _paged(request: Request, read: Callable[[int, int], Iterable[Any]]) -> dict[str, Any]:
    """Return a template's values for the page of rows that is asked for. `read` takes a limit and an offset."""
    page = whole_number(request, "page") or 0
    rows = list(read(PAGE_ROWS + 1, page * PAGE_ROWS))  # one more shows whether another page follows
    return {"rows": rows[:PAGE_ROWS], "start": page * PAGE_ROWS, "page": page, "has_more": len(rows) > PAGE_ROWS}


def _given(request: Request) -> dict[str, str]:
    return {name: value.strip() for name, value in request.query_params.items() if value.strip()}


def _records(crawl: Crawl, wanted: ItemFilter) -> Iterator[dict[str, Any]]:
    """Yield items from a connection of their own, since they are read after the route has returned."""
    with select_items(crawl, wanted) as selected:
        yield from selected.records()


def _texts(stored: Archive, entry: IndexEntry) -> dict[str, str] | None:
    response = stored.read(entry).response
    declared = response.header("content-type")
    mime = "" if response.still_encoded else sniff_type(declared, response.body)
    if is_html(mime):
        content = read_content(parse_tree(markup_of(response.body, declared)), entry.url)
        return {"text": parse_html(response.body, declared).text, "markdown": content.markdown()}
    if mime.startswith("text/"):
        return {"text": markup_of(response.body, declared)}
    return None


ROUTES = [
    Route("/", overview),
    *(Route(f"/{page.__name__}", page) for page in (host, url, control, archive)),
    *(
        Route(f"/{one.name}", _browsing(one))
        for one in (listings.URLS, listings.HOSTS, listings.BROKEN, listings.LINKS)
    ),
    Route("/items", items_page),
    Route("/changes", changes_page),
]
