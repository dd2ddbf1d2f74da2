"""A URL on its way through a task, and what came of its request."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from warcmill.archive import EarlierCapture
from warcmill.crawldb.states import Outcome
from warcmill.fetch.host import Host
from warcmill.fetch.parsing.found_links import FoundLinks
from warcmill.parse import sniff_type
from warcmill.records import Exchange
from warcmill.urls import resolve_location

if TYPE_CHECKING:
    from warcmill.fetch.output.outlinks import Outlinks

_MAX_LOCATION = 8192


@dataclass(slots=True)
class FetchItem:
    url: str  # the CrawlDB's key
    depth: int
    chain: int
    score: float
    tunnel: int = 0
    kind: str | None = None
    owner: str | None = None
    request_url: str | None = None  # where a redirect has insisted on another spelling
    guessed_scheme: bool = False
    is_new: bool = True  # never requested before
    followed: bool = False  # found by this task, not listed
    etag: str | None = None
    last_modified: str | None = None
    earlier: EarlierCapture | None = None
    repeats: int = 0  # requests made for it in this task that settled nothing
    retries: int = 0  # failures in a row before this round
    reason: str | None = None  # of its last outcome
    headers: tuple[tuple[str, str], ...] = ()  # those of the script that wants it

    def conditions(self) -> list[tuple[str, str]]:
        validators = ("If-None-Match", self.etag), ("If-Modified-Since", self.last_modified)
        return [(name, value) for name, value in validators if value] if self.earlier else []


@dataclass(slots=True)
class Visit:
    """No `target`: it was for robots.txt. No `outcome`: it settled nothing. No `exchange`: nothing was sent."""

    host: Host
    exchange: Exchange | None
    target: FetchItem | None = None
    outcome: Outcome | None = None
    reason: str | None = None
    redirect_to: str | None = None
    mime: str = ""
    site_signal: str | None = None
    sitemaps: FoundLinks | None = None  # those of a robots.txt
    wanted_by: FetchItem | None = None  # the URL for whose sake robots.txt was asked
    is_for_browser: bool = False  # a page that was chosen for rendering
    rendered: bytes | None = None
    is_aside: bool = False  # the answer serves a rendering, and is no page of the collection
    needs: "Outlinks | None" = None  # the requisites of a rendering


def location_of(exchange: Exchange) -> str | None:
    """Where a redirect leads, if that is anywhere we can go."""
    value = exchange.header("location") if 300 <= exchange.status < 400 else None
    return resolve_location(value, exchange.url) if value and len(value) <= _MAX_LOCATION else None


def mime_of(exchange: Exchange) -> str:
    """Empty if there was no answer."""
    if exchange.still_encoded:
        return "application/octet-stream"
    return sniff_type(exchange.header("content-type"), exchange.body) if exchange.status else ""
