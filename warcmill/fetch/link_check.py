"""Asks for each of some URLs once, as politely as a crawl would, and stores nothing."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from gevent.lock import Semaphore
from gevent.pool import Pool

from warcmill.config.settings import Settings
from warcmill.errors import WarcmillError
from warcmill.fetch.host import Host
from warcmill.fetch.results import location_of
from warcmill.fetch.standalone import NoAnswer, StandaloneFetcher
from warcmill.fetch.task_group import TaskGroup
from warcmill.urls import host_of

_HOSTS_AT_ONCE = 100
_MAX_BYTES = 1 << 16  # enough to know a bot check
# These say that we may not look, and nothing of whether the page is there.
_REFUSALS = (401, 402, 403, 407, 429, 451, 999)


class Verdict(NamedTuple):
    """What is wrong with a link, or else why it could not be checked."""

    problem: str | None = None
    unchecked: str | None = None


def check_links(
    settings: Settings, urls: Iterable[str], opted_out: frozenset[str], is_barred: Callable[[str], str | None]
) -> tuple[dict[str, Verdict], list[Host]]:
    """Follows redirects, and also returns the hosts that it has asked. `is_barred` says why a URL may not be."""
    by_host, verdicts = defaultdict(list), dict[str, Verdict]()
    for url in urls:
        by_host[host_of(url)].append(url)
    with TaskGroup() as tasks:
        fetcher = StandaloneFetcher(settings.model_copy(update={"max_bytes": _MAX_BYTES}), tasks, opted_out)
        checker = _Checker(fetcher, is_barred, settings.fetch.max_redirects)
        pool = Pool(_HOSTS_AT_ONCE)
        try:
            for found in pool.imap_unordered(lambda own: {url: checker.verdict(url) for url in own}, by_host.values()):
                verdicts |= found
        finally:
            pool.kill()
    return verdicts, fetcher.hosts


class _Checker:
    def __init__(self, fetcher: StandaloneFetcher, is_barred: Callable[[str], str | None], max_redirects: int) -> None:
        self._fetcher, self._is_barred, self._max_redirects = fetcher, is_barred, max_redirects
        self._answers: dict[str, Verdict | str] = {}
        self._turns: dict[str, Semaphore] = defaultdict(Semaphore)

    def verdict(self, url: str) -> Verdict:
        for _ in range(self._max_redirects + 1):
            with self._turns[host_of(url)]:  # Redirects from several hosts may lead to one.
                if url not in self._answers:
                    self._answers[url] = self._ask(url)
            if isinstance(answer := self._answers[url], Verdict):
                return answer
            url = answer
        return Verdict("too many redirects")

    def _ask(self, url: str) -> Verdict | str:
        """Or where it redirects to."""
        if reason := self._is_barred(url):
            return Verdict(unchecked=reason)
        try:
            exchange = self._fetcher.fetch(url).exchange
        except NoAnswer as error:
            return Verdict(error.failure)
        except WarcmillError as error:
            return Verdict(unchecked=str(error))
        if exchange.block or exchange.status in _REFUSALS:
            return Verdict(unchecked=f"The site refuses robots (HTTP {exchange.status}).")
        return location_of(exchange) or Verdict(f"HTTP {exchange.status}" if exchange.status >= 400 else None)
