"""Takes a task's chosen pages between their request and their record, and sees them through its browsers.

A host whose page is here gets no turn but for that page's errands, so its pages still come one at a time.
"""

import time
from collections.abc import Callable

from gevent.queue import Queue

from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.states import Outcome
from warcmill.fetch.heartbeat import Heartbeat
from warcmill.fetch.host import Host
from warcmill.fetch.render.archive_cache import Shelf
from warcmill.fetch.render.choice import Choice
from warcmill.fetch.render.chromium.browser import Browser
from warcmill.fetch.render.chromium.messages import Open
from warcmill.fetch.render.request_handler import Cache, Sources, Supplies
from warcmill.fetch.render.subresources import Errands
from warcmill.fetch.render.verdict import Wait, defer, judge
from warcmill.fetch.results import FetchItem, Visit
from warcmill.fetch.task_group import TaskGroup
from warcmill.parse import is_html
from warcmill.records import UrlKind
from warcmill.urls import UrlRules

_MAX_HELD_BYTES = 128 << 20
# Then the page is rendered with what there is.
_MAX_ROUNDS_IN_A_WAIT = 10


class Renderer:
    def __init__(
        self,
        crawl: Crawl,
        rules: UrlRules,
        crew: TaskGroup,
        heartbeat: Heartbeat,
        wake: Callable[[Host], None],
        report: Callable[[Visit], None],
    ) -> None:
        """`report` gets every visit when it is ready to be parsed and recorded."""
        self.errands = Errands(wake, report)
        self._sources = Sources(
            crawl.settings,
            rules,
            Choice(crawl.settings.render),
            self.errands,
            Shelf(crawl),
            lambda: heartbeat.opted_out,
            Cache(),
        )
        self._wake = wake
        self._report = report
        self._held: dict[Host, Visit] = {}
        self._held_bytes = 0
        self._parked: list[Host] = []
        self._queue = Queue()
        self._is_over = False
        self._workers = [crew.spawn(self._work) for _ in range(crawl.settings.render.browsers)]

    @property
    def is_busy(self) -> bool:
        return bool(self._held)

    def holds(self, host: Host) -> bool:
        return host in self._held

    def has_turn(self, host: Host, has_pages: bool, reason_to_leave: str | None) -> bool:
        """A host that has pages and gets no turn now is woken later."""
        if reason_to_leave:
            self.errands.refuse(host, reason_to_leave)
        if self.holds(host):
            return self.errands.has_work(host)
        if has_pages and self._held_bytes > _MAX_HELD_BYTES:
            self._parked.append(host)
            return False
        return has_pages

    def settle(self, host: Host, target: FetchItem) -> Visit | None:
        """Before a page's request, which is spared while what the page waits for has not come."""
        if target.kind is None and self._sources.choice.naming(target.url):
            target.etag = target.last_modified = None  # a 304 would say nothing of its data
        wait, shelf = Wait.of(target.reason), self._sources.shelf
        if wait.rounds < _MAX_ROUNDS_IN_A_WAIT and any(
            shelf.is_to_come(shelf.row(url), is_script=False) for url in wait.urls
        ):
            return Visit(host, None, target, Outcome.DEFERRED, str(wait._replace(rounds=wait.rounds + 1)))
        return None

    def report(self, visit: Visit) -> None:
        exchange, target = visit.exchange, visit.target
        if target and exchange and exchange.status == 200 and visit.outcome:
            if target.kind is None and is_html(visit.mime) and self._sources.choice.takes(target.url, exchange.body):
                return self._hold(visit, len(exchange.body))
            # Read as a text, what another page's browser asked for would become a page itself. Only HTML in scope may.
            if target.kind == UrlKind.REQUISITE and not self._sources.settings.requisites:
                visit.is_aside = not (is_html(visit.mime) and self._sources.shelf.is_in_scope(visit.host.name))
        return self._report(visit)

    def end_round(self) -> None:
        """Pages that are in a browser go on with no further request. The others wait for the next round."""
        self._is_over = True
        self.errands.close()
        while not self._queue.empty():
            self._put_off(self._queue.get())

    def abandon(self) -> None:
        for worker in self._workers:
            worker.kill()
        for visit in list(self._held.values()):
            self._put_off(visit)

    def _hold(self, visit: Visit, size: int) -> None:
        visit.is_for_browser = True
        self._held[visit.host] = visit
        self._held_bytes += size
        if self._is_over:
            self._put_off(visit)
        else:
            self._queue.put(visit)

    def _work(self) -> None:
        browser = Browser(self._sources.settings)
        try:
            for visit in self._queue:
                self._render(browser, visit)
        finally:
            browser.close()

    def _render(self, browser: Browser, visit: Visit) -> None:
        assert visit.exchange and visit.target
        exchange, supplies, started = visit.exchange, Supplies(self._sources, visit.host, visit.target), time.time()
        page = Open(exchange.url, exchange.header("content-type"), exchange.body)
        judge(visit, supplies, browser.render(page, supplies.answerer), time.time() - started)
        self._release(visit)

    def _put_off(self, visit: Visit) -> None:
        assert visit.target
        defer(visit, Wait.of(visit.target.reason))
        self._release(visit)

    def _release(self, visit: Visit) -> None:
        assert visit.exchange
        del self._held[visit.host]
        self._held_bytes -= len(visit.exchange.body)
        self._report(visit)
        parked, self._parked = self._parked, []
        for host in visit.host, *parked:
            self._wake(host)
