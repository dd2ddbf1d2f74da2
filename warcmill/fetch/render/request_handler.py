"""Gets the subresources that a browser asks for: from the page's own host, or from the archive."""

import re
from collections import OrderedDict

from warcmill.config.url_policy import key_rules
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.states import Outcome, State
from warcmill.fetch.downloader import ROUND_IS_OVER, Downloader
from warcmill.fetch.fetch_item import FetchItem
from warcmill.fetch.output.outlinks import Outlinks
from warcmill.fetch.output.writer import ResultWriter
from warcmill.fetch.parsing.found_links import FoundLinks
from warcmill.fetch.parsing.link_keys import LinkKeys
from warcmill.fetch.render.archive_cache import ArchiveCache
from warcmill.fetch.render.chromium.messages import BrowserRequest
from warcmill.fetch.render.responder import Fetched, Redirect, Responder, Unavailable
from warcmill.fetch.render.rules import RenderRules
from warcmill.fetch.results import Attempt, PageResult, RobotsResult, ScriptResult, Skipped, location_of
from warcmill.records import Exchange, Failure, LinkKind, UrlKind
from warcmill.urls import host_of

_CACHE_BYTES = 64 << 20
_BYTES_BESIDE_A_BODY = 2000
_PERMANENT = (Failure.PRIVATE_ADDRESS, Failure.DNS_NO_SUCH_HOST, "set_aside", "opted_out")
# jQuery's way round caches. With it, no later round would request the same URL.
_TIME_STAMP = re.compile(r"[?&]_=\d{10,}$")


class Cache:
    """The responses that were used last, so that pages share their scripts and data within a round."""

    def __init__(self) -> None:
        self._responses: OrderedDict[object, Exchange] = OrderedDict()
        self._bytes = 0

    def get(self, key: object) -> Exchange | None:
        if key in self._responses:
            self._responses.move_to_end(key)
        return self._responses.get(key)

    def put(self, key: object, exchange: Exchange) -> Exchange:
        self._responses[key] = exchange
        self._bytes += len(exchange.body) + _BYTES_BESIDE_A_BODY
        while self._bytes > _CACHE_BYTES:
            self._bytes -= len(self._responses.popitem(last=False)[1].body) + _BYTES_BESIDE_A_BODY
        return exchange


class Sources:
    """What the request handlers of one task share."""

    def __init__(self, crawl: Crawl, downloader: Downloader, writer: ResultWriter) -> None:
        self.settings = crawl.settings
        self.url_rules = crawl.url_rules()
        self.render_rules = RenderRules(crawl.settings)
        self.keys = LinkKeys(key_rules(crawl.settings))
        self.archive = ArchiveCache(crawl)
        self.cache = Cache()
        self.downloader = downloader
        self.writer = writer


class RequestHandler:
    """Gets one page's subresources. Those of its own host take that host's turns, as its pages do."""

    def __init__(self, sources: Sources, page: PageResult) -> None:
        self.sources = sources
        self.responder = Responder(sources.settings.render, sources.render_rules, page.host.address, self._fetch)
        self.looked_up: set[str] = set()  # URLs on other hosts
        self.missing: dict[str, None] = {}  # those of them that a later round will fetch
        self.is_cut_short = False  # by the end of the round
        self._host, self._page = page.host, page.item

    def _fetch(self, request: BrowserRequest) -> Fetched:
        if not (key := self.sources.keys.one(request.url, request.url)):
            return Unavailable("unusable address")
        if reason := self.sources.url_rules.check(key, UrlKind.REQUISITE):
            return Unavailable(reason)
        if host_of(key) == self._host.name:
            return self._from_own_host(key, request)
        if self.sources.downloader.has_opted_out(host_of(key)):
            return Unavailable("opted_out")
        return self._from_another_host(_TIME_STAMP.sub("", key), request)

    def _from_own_host(self, key: str, request: BrowserRequest) -> Fetched:
        archive, cache, cache_key = self.sources.archive, self.sources.cache, (request.url, request.headers)
        if exchange := cache.get(cache_key):
            return _as_fetched(exchange)
        row = archive.row(key) if request.is_script else None
        if row and archive.is_fresh(row) and (exchange := archive.capture(row)):
            return cache.put(cache_key, exchange)
        item = FetchItem(key, self._page.depth + 1, 0, self._page.score, kind=UrlKind.REQUISITE, is_new=False)
        item.request_url = None if request.url == key else request.url
        item.headers = request.headers
        result = self.sources.downloader.fetch_and_wait(self._host, item, self._record)
        self.is_cut_short = self.is_cut_short or result.reason == ROUND_IS_OVER
        if isinstance(result, Skipped) or result.outcome is Outcome.RETRY:
            return _unavailable(result.outcome, result.reason)
        return _as_fetched(cache.put(cache_key, result.exchange))

    def _record(self, result: RobotsResult | Attempt) -> None:
        """Only a script gets a row in the CrawlDB. Data is requested anew for each rendering."""
        if isinstance(result, Attempt):
            exchange, request = result.exchange, (result.host, result.item, result.exchange, result.mime)
            if exchange.status == 200 and "script" in result.mime and not exchange.truncated:
                link = requisite_links(self._page, [result.item.url], exchange.started)
                result = ScriptResult(*request, Outcome.SUCCESS, requisites=link, only_for_rendering=True)
            else:
                result = Attempt(*request, only_for_rendering=True)
        self.sources.writer.add(result)

    def _from_another_host(self, key: str, request: BrowserRequest) -> Fetched:
        """Looks only in the archive. Another task may own that host, and whether ours does must not matter."""
        archive, cache = self.sources.archive, self.sources.cache
        row = archive.row(key)
        self.looked_up.add(key)
        if archive.will_be_fetched(row, is_script=request.is_script):
            self.missing[key] = None
        if row is None or row["outcome"] is None:
            return Unavailable((row and row["excluded_by"]) or "not fetched yet")
        if row["state"] == State.FETCHED and row["outcome"] != Outcome.RETRY:
            if exchange := cache.get(key):
                return exchange
            exchange = archive.capture(row)
            return cache.put(key, exchange) if exchange else Unavailable("no longer in the archive")
        if row["state"] == State.REDIRECT:
            return Redirect(row["redirect_to"])
        return _unavailable(row["outcome"], row["reason"])


def requisite_links(page: FetchItem, urls: list[str], now: float) -> Outlinks:
    """Links from a page to its subresources. Each outscores the page, so that a short fetch list takes them first."""
    source = FetchItem(page.url, page.depth, 0, 2 * page.score * len(urls), page.tunnel)
    return Outlinks(source, int(now * 1000), FoundLinks.of(urls, LinkKind.REQUISITE), seen_before=True)


def _as_fetched(exchange: Exchange) -> Fetched:
    return Redirect(location) if (location := location_of(exchange)) else exchange


def _unavailable(outcome: str | None, reason: str | None) -> Unavailable:
    return Unavailable(
        reason or "no answer", outcome in (Outcome.RETRY, Outcome.NOT_ATTEMPTED) and reason not in _PERMANENT
    )
