"""Fetch results: what came of a fetch item, with one type for each case."""

from dataclasses import dataclass, field

from warcmill.crawldb.states import Outcome
from warcmill.fetch.fetch_item import FetchItem
from warcmill.fetch.host import Host
from warcmill.fetch.output.outlinks import Outlinks
from warcmill.fetch.parsing.page_parser import NO_SIGNALS, SiteSignals
from warcmill.fetch.traps.site import Held
from warcmill.parse import sniff_type
from warcmill.records import Exchange
from warcmill.urls import resolve_location

_MAX_LOCATION = 8192


@dataclass(slots=True)
class Skipped:
    """A URL that got its outcome with no request: it is excluded, denied or left for a later round."""

    host: Host
    item: FetchItem
    outcome: Outcome
    reason: str
    redirect_to: str | None = None  # for a bare name: from https:// to http://, or to the name with www
    held: Held | None = None


@dataclass(slots=True)
class RobotsResult:
    """A request that must come before a host's pages, or the failed DNS lookup that prevented it."""

    host: Host
    exchange: Exchange
    mime: str = ""
    sitemaps: Outlinks | None = None
    purpose: str = "robots"  # or tdmrep, or certificate


@dataclass(slots=True)
class Attempt:
    """A request for a URL. Unless it is a `PageResult`, it is logged and archived but gives the URL no outcome."""

    host: Host
    item: FetchItem
    exchange: Exchange
    mime: str
    # Such a response is archived under crawldiagnostics and is not parsed.
    only_for_rendering: bool = field(default=False, kw_only=True)


@dataclass(slots=True)
class PageResult(Attempt):
    """A request that gave its URL an outcome."""

    outcome: Outcome
    reason: str | None = None
    redirect_to: str | None = None
    site_signals: SiteSignals = NO_SIGNALS


@dataclass(slots=True)
class RenderResult(PageResult):
    """A page that was chosen for rendering."""

    html: bytes | None = None  # None if the browser failed, or the page is left for a later round
    requisites: Outlinks | None = None  # what it is waiting for


@dataclass(slots=True)
class ScriptResult(PageResult):
    """A script that a browser asked for. The link from its page gives it a CrawlDB row, for later rounds to find."""

    requisites: Outlinks = field(kw_only=True)


FetchResult = Skipped | RobotsResult | Attempt


def location_of(exchange: Exchange) -> str | None:
    """Where a redirect leads, if that is a URL that we can fetch."""
    value = exchange.header("location") if 300 <= exchange.status < 400 else None
    return resolve_location(value, exchange.url) if value and len(value) <= _MAX_LOCATION else None


def mime_of(exchange: Exchange) -> str:
    """The sniffed media type of the response, or "" if there was none."""
    if exchange.still_encoded:
        return "application/octet-stream"
    return sniff_type(exchange.header("content-type"), exchange.body) if exchange.status else ""
