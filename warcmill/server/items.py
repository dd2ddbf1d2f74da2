"""The dashboard's pages of items and of changes."""

from collections.abc import Iterator
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from warcmill.config.units import moment_of
from warcmill.crawldb.crawl import Crawl
from warcmill.jobs.export import selection
from warcmill.reports.items.backlog import backlog
from warcmill.reports.items.changes import COLUMNS, as_rows, changes
from warcmill.reports.items.selection import ItemFilter, choosing, fields_of
from warcmill.server.context import served, whole_number
from warcmill.server.downloads import download
from warcmill.server.pages import PAGE_ROWS, paged
from warcmill.server.templating import render


def items_page(request: Request) -> Response:
    crawl, given = served(request).crawl(), _given(request)
    wanted = ItemFilter(
        types=[given["type"]] if "type" in given else [],
        domains=selection.hosts(given.get("domain", "").split()),
        all_captures=given.get("all_captures") == "true",
        words=given.get("q", ""),
        group=given.get("group_id", ""),
    )
    start = (whole_number(request, "page") or 0) * PAGE_ROWS
    with choosing(crawl, wanted) as chosen:
        if form := given.get("format"):
            columns = [] if form == "jsonl" else chosen.columns()
            return download("items", form, columns, _records(crawl, wanted), for_people=True)
        rows = [row | {"fields": fields_of(row)} for row in chosen.records(PAGE_ROWS + 1, start)]
        context = {"counts": chosen.counts(), "types": chosen.types()}
    return _render(request, crawl, "items.html", context | paged(rows, start))


def changes_page(request: Request) -> Response:
    crawl, given = served(request).crawl(), _given(request)
    since = moment_of(given["since"]) if "since" in given else None
    report = changes(crawl, since, selection.hosts(given.get("domain", "").split()))
    types = sorted({change["type"] for change in report["changes"]})
    report["changes"] = [
        change
        for change in report["changes"]
        if all(change[name] == given[name] for name in ("change", "type") if name in given)
        and given.get("q", "").lower() in f"{change['name'] or ''} {change['url']}".lower()
    ]
    if form := given.get("format"):
        return download("changes", form, COLUMNS, as_rows(report), for_people=True)
    start = (whole_number(request, "page") or 0) * PAGE_ROWS
    rows = report["changes"][start : start + PAGE_ROWS + 1]
    return _render(request, crawl, "changes.html", {"report": report, "types": types} | paged(rows, start))


def _given(request: Request) -> dict[str, str]:
    return {name: value.strip() for name, value in request.query_params.items() if value.strip()}


def _records(crawl: Crawl, wanted: ItemFilter) -> Iterator[dict[str, Any]]:
    """With a connection of its own, since it is read after the route has returned."""
    with choosing(crawl, wanted) as chosen:
        yield from chosen.records()


def _render(request: Request, crawl: Crawl, template: str, context: dict[str, Any]) -> Response:
    return render(request, template, context | {"backlog": backlog(crawl)})


ROUTES = [Route("/items", items_page), Route("/changes", changes_page)]
