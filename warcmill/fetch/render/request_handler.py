"""Answers to one page's requests: from its host by errand, and from other hosts only by way of the archive."""

import re
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from warcmill.config.settings import Settings
from warcmill.crawldb import optouts
from warcmill.crawldb.states import Outcome, State
from warcmill.fetch.host import Host
from warcmill.fetch.parsing.link_keys import LinkKeys
from warcmill.fetch.render.answering import Answerer, Fetched, Lack, Moved
from warcmill.fetch.render.archive_cache import Shelf
from warcmill.fetch.render.choice import Choice
from warcmill.fetch.render.chromium.messages import Ask
from warcmill.fetch.render.subresources import ROUND_IS_OVER, Errands
from warcmill.fetch.results import FetchItem, location_of
from warcmill.records import Exchange, Failure, UrlKind
from warcmill.urls import UrlRules, host_of

_CACHE_BYTES = 64 << 20
_BYTES_BESIDE_A_BODY = 2000
_LASTING = (Failure.PRIVATE_ADDRESS, Failure.DNS_NO_SUCH_HOST, "set_aside", "opted_out")
# jQuery's way round caches. With it, no later round would ask for the same URL.
_TIME_STAMP = re.compile(r"[?&]_=\d{10,}$")


class Cache:
    """The answers that were used last, so that pages share their scripts and data within a round."""

    def __init__(self) -> None:
        self._answers: OrderedDict[object, Exchange] = OrderedDict()
        self._bytes = 0

    def get(self, key: object) -> Exchange | None:
        if key in self._answers:
            self._answers.move_to_end(key)
        return self._answers.get(key)

    def put(self, key: object, exchange: Exchange) -> Exchange:
        self._answers[key] = exchange
        self._bytes += len(exchange.body) + _BYTES_BESIDE_A_BODY
        while self._bytes > _CACHE_BYTES:
            self._bytes -= len(self._answers.popitem(last=False)[1].body) + _BYTES_BESIDE_A_BODY
        return exchange


class Sources(NamedTuple):
    """What all pages of a task share."""

    settings: Settings
    rules: UrlRules
    choice: Choice
    errands: Errands
    shelf: Shelf
    opted_out: Callable[[], frozenset[str]]
    cache: Cache


@dataclass
class Supplies:
    sources: Sources
    host: Host
    page: FetchItem
    missing: dict[str, None] = field(default_factory=dict)  # what other hosts have yet to be asked for
    looked_up: set[str] = field(default_factory=set)  # on other hosts
    is_cut_short: bool = False

    def __post_init__(self) -> None:
        settings = self.sources.settings
        self._keys = LinkKeys(settings.rules.drop_parameters)
        self.answerer = Answerer(settings.render, self.sources.choice, self.host.address, self._fetch)

    def _fetch(self, ask: Ask) -> Fetched:
        if not (key := self._keys.one(ask.url, ask.url)):
            return Lack("unusable address")
        if reason := self.sources.rules.check(key):
            return Lack(reason)
        if host_of(key) == self.host.name:
            return self._from_own_host(key, ask)
        if optouts.covering(self.sources.opted_out(), host_of(key)):
            return Lack("opted_out")
        return self._from_another_host(_TIME_STAMP.sub("", key), ask)

    def _from_own_host(self, key: str, ask: Ask) -> Fetched:
        sources, page = self.sources, self.page
        if exchange := sources.cache.get((ask.url, ask.headers)):
            return _as_fetched(exchange)
        row = sources.shelf.row(key) if ask.is_script else None
        if row and sources.shelf.is_fresh(row) and (exchange := sources.shelf.capture(row)):
            return sources.cache.put((ask.url, ask.headers), exchange)
        target = FetchItem(key, page.depth + 1, 0, page.score, kind=UrlKind.REQUISITE, is_new=False)
        target.request_url = None if ask.url == key else ask.url
        target.headers = ask.headers
        visit = sources.errands.run(self.host, page, target)
        self.is_cut_short = self.is_cut_short or visit.reason == ROUND_IS_OVER
        if visit.exchange is None or visit.outcome is Outcome.RETRY:
            return _lack(visit.outcome, visit.reason)
        return _as_fetched(sources.cache.put((ask.url, ask.headers), visit.exchange))

    def _from_another_host(self, key: str, ask: Ask) -> Fetched:
        """Another task may own that host, and whether ours does must not change the result."""
        shelf, cache = self.sources.shelf, self.sources.cache
        row = shelf.row(key)
        self.looked_up.add(key)
        if shelf.is_to_come(row, is_script=ask.is_script):
            self.missing[key] = None
        if row is None or row["outcome"] is None:
            return Lack((row and row["excluded_by"]) or "not fetched yet")
        if row["state"] == State.FETCHED and row["outcome"] != Outcome.RETRY:
            if exchange := cache.get(key):
                return exchange
            return cache.put(key, exchange) if (exchange := shelf.capture(row)) else Lack("no longer in the archive")
        return Moved(row["redirect_to"]) if row["state"] == State.REDIRECT else _lack(row["outcome"], row["reason"])


def _as_fetched(exchange: Exchange) -> Fetched:
    return Moved(location) if (location := location_of(exchange)) else exchange


def _lack(outcome: str | None, reason: str | None) -> Lack:
    return Lack(reason or "no answer", outcome in (Outcome.RETRY, Outcome.NOT_ATTEMPTED) and reason not in _LASTING)
