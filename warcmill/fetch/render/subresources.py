"""The requests that a browser wants of its page's host. They take that host's turns, as its pages would."""

from collections.abc import Callable
from typing import NamedTuple

from gevent.event import AsyncResult

from warcmill.crawldb.states import Outcome
from warcmill.fetch.host import Host
from warcmill.fetch.output.outlinks import Outlinks
from warcmill.fetch.parsing.found_links import FoundLinks
from warcmill.fetch.results import FetchItem, Visit
from warcmill.records import LinkKind

ROUND_IS_OVER = "round_is_over"


class _Errand(NamedTuple):
    page: FetchItem
    result: AsyncResult


class Errands:
    """A `Queue` for a visitor of its own. A host has one errand at a time."""

    def __init__(self, wake: Callable[[Host], None], record: Callable[[Visit], None]) -> None:
        self._wake = wake
        self._record = record
        self._waiting: dict[Host, FetchItem] = {}
        self._open: dict[int, _Errand] = {}  # by the identity of the target
        self._is_closed = False

    def run(self, host: Host, page: FetchItem, target: FetchItem) -> Visit:
        """Blocks until the target is settled."""
        errand = self._open[id(target)] = _Errand(page, AsyncResult())
        try:
            self.put_back(host, target)
            self._wake(host)
            return errand.result.get()
        finally:
            del self._open[id(target)]
            if self._waiting.get(host) is target:
                del self._waiting[host]

    def has_work(self, host: Host) -> bool:
        return host in self._waiting

    def take(self, host: Host) -> FetchItem:
        return self._waiting.pop(host)

    def put_back(self, host: Host, target: FetchItem) -> None:
        if id(target) in self._open:
            self._waiting[host] = target
        if self._is_closed:
            self.refuse(host, ROUND_IS_OVER)

    def refund(self, host: Host, target: FetchItem) -> None:
        """Errands have no quota."""

    def refuse(self, host: Host, reason: str) -> None:
        if target := self._waiting.pop(host, None):
            self._open[id(target)].result.set(Visit(host, None, target, Outcome.NOT_ATTEMPTED, reason))

    def close(self) -> None:
        self._is_closed = True
        for host in list(self._waiting):
            self.refuse(host, ROUND_IS_OVER)

    def report(self, visit: Visit) -> None:
        """Only a script gets a row in the CrawlDB, by which later rounds find it. Data is asked for anew."""
        exchange, target = visit.exchange, visit.target
        errand = self._open.get(id(target))
        if errand and visit.outcome:
            errand.result.set(visit)
        if exchange and target:
            kept = Visit(visit.host, exchange, target, mime=visit.mime, is_aside=True)
            if errand and exchange.status == 200 and "script" in visit.mime and not exchange.truncated:
                kept.outcome, kept.needs = visit.outcome, needs_of(errand.page, [target.url], exchange.started)
            self._record(kept)
        elif exchange:
            self._record(visit)


def needs_of(page: FetchItem, urls: list[str], now: float) -> Outlinks:
    """Each is worth more than the page, so that a short list never takes the page and leaves these behind."""
    source = FetchItem(page.url, page.depth, 0, 2 * page.score * len(urls), page.tunnel)
    return Outlinks(source, int(now * 1000), FoundLinks.of(urls, LinkKind.REQUISITE), seen_before=True)
