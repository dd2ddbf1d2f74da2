"""Renders a fetch task's pages in a pool of browsers."""

import time

import gevent
from gevent.queue import LifoQueue

from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.states import Outcome
from warcmill.fetch.downloader import Downloader
from warcmill.fetch.fetch_item import FetchItem
from warcmill.fetch.host import Host
from warcmill.fetch.output.writer import ResultWriter
from warcmill.fetch.render.chromium.browser import Browser
from warcmill.fetch.render.chromium.messages import Open
from warcmill.fetch.render.outcome import Wait, deferred, result_of
from warcmill.fetch.render.request_handler import RequestHandler, Sources
from warcmill.fetch.results import PageResult, RenderResult, Skipped
from warcmill.parse import is_html
from warcmill.records import UrlKind

_MAX_HELD_BYTES = 128 << 20
# Then the page is rendered with what there is.
_MAX_ROUNDS_IN_A_WAIT = 10


class _Abandoned(gevent.GreenletExit):
    """Thrown into a rendering that the task cannot wait for."""


class Renderer:
    """Decides which pages to render, and renders each in one blocking call."""

    def __init__(self, crawl: Crawl, downloader: Downloader, writer: ResultWriter) -> None:
        self._sources = Sources(crawl, downloader, writer)
        self._browsers = [Browser(crawl.settings) for _ in range(crawl.settings.render.browsers)]
        self._idle = LifoQueue(items=self._browsers)
        self._greenlets: set[gevent.Greenlet] = set()  # those in `render`
        self._held_bytes = 0
        self._is_over = False

    @property
    def is_full(self) -> bool:
        """Whether so many pages wait for a browser that no more should be fetched."""
        return self._held_bytes > _MAX_HELD_BYTES

    def deferral(self, host: Host, item: FetchItem) -> Skipped | None:
        """The result of a page that is not worth a request yet, since files that it waits for have not come.

        It also makes the request for a page that render.urls names unconditional.
        """
        if item.kind is None and self._sources.render_rules.names(item.url):
            item.etag = item.last_modified = None  # a 304 would say nothing of its data
        wait, archive = Wait.of(item.reason), self._sources.archive
        if (
            wait.rounds < _MAX_ROUNDS_IN_A_WAIT
            and host.fresh_robots(item.url)
            and any(archive.will_be_fetched(archive.row(url), is_script=False) for url in wait.urls)
        ):
            return Skipped(host, item, Outcome.DEFERRED, str(wait._replace(rounds=wait.rounds + 1)))
        return None

    def wants(self, page: PageResult) -> bool:
        """Whether the page is to be rendered."""
        is_page = (
            page.exchange.status == 200 and not page.exchange.block and page.item.kind is None and is_html(page.mime)
        )
        return is_page and self._sources.render_rules.wants(page.item.url, page.exchange.body)

    def is_subresource(self, page: PageResult) -> bool:
        """Whether it was fetched only for another page's browser, and must not be parsed as a page itself."""
        if page.exchange.status != 200 or page.item.kind != UrlKind.REQUISITE or self._sources.settings.requisites:
            return False
        return not (is_html(page.mime) and self._sources.archive.is_in_scope(page.item.url))

    def render(self, page: PageResult) -> RenderResult:
        """Waits for a browser and renders the page, or defers it if the round ends first."""
        self._greenlets.add(gevent.getcurrent())
        self._held_bytes += len(page.exchange.body)
        try:
            result = None if self._is_over else self._render_when_idle(page)
        except _Abandoned:
            result = None
        finally:
            self._greenlets.remove(gevent.getcurrent())
            self._held_bytes -= len(page.exchange.body)
        return result or deferred(page, Wait.of(page.item.reason))

    def end_round(self) -> None:
        """Starts no further rendering. Pages that are in a browser go on."""
        self._is_over = True

    def abandon(self) -> None:
        """Defers even the pages that are in a browser."""
        while self._greenlets:
            next(iter(self._greenlets)).kill(_Abandoned)

    def close(self) -> None:
        for browser in self._browsers:
            browser.close()

    def _render_when_idle(self, page: PageResult) -> RenderResult | None:
        browser = self._idle.get()
        try:
            if self._is_over:
                return None
            exchange, handler, started = page.exchange, RequestHandler(self._sources, page), time.monotonic()
            rendering = browser.render(
                Open(exchange.url, exchange.header("content-type"), exchange.body), handler.responder
            )
            return result_of(page, handler, rendering, time.monotonic() - started)
        finally:
            self._idle.put(browser)
