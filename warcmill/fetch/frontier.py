"""What each host has left to fetch: its listed URLs, and then the fresh links that its own pages lead to.

Only links within one host are followed. A host's pages come one at a time, so the result does not depend on timing
or on which hosts share a task.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator

from warcmill.config.settings import Settings
from warcmill.crawldb.bloom import BloomFilter, url_hash
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.generate.fetch_lists import MAX_FOLLOWED
from warcmill.crawldb.states import Outcome
from warcmill.crawldb.update.sightings import chain_trap
from warcmill.fetch.fetch_item import FetchItem
from warcmill.fetch.host import Host
from warcmill.fetch.output.outlinks import Outlinks
from warcmill.fetch.results import Skipped
from warcmill.fetch.spool import Spool
from warcmill.records import ON_TOPIC, LinkKind, UrlKind
from warcmill.urls import host_of

_MAX_RECENT = 100_000
# Under a tighter limit on depth the order stays breadth-first, so that each page is reached by its shortest way.
_AMPLE_DEPTH = 100


class Frontier:
    """A queue of fetch items for each of a task's hosts."""

    def __init__(
        self,
        crawl: Crawl,
        hosts: dict[str, Host],
        spool: Spool,
        known: BloomFilter | None,
        spare: dict[str, int],
        quota: int,
    ) -> None:
        """`spare` is how many links each host has time for, and `quota` how many pages the whole task may add."""
        self.hosts = hosts  # by key
        self._settings = crawl.settings
        self._rules = crawl.url_rules()
        self._spool = spool
        self._known = known
        self._spare = spare
        self._quota = quota
        self._offers_left = MAX_FOLLOWED
        self._left = Counter(spool.sizes)  # by host, for the progress display
        self._listed: dict[str, list[FetchItem]] = {}  # the next one last
        self._followed: defaultdict[str, deque[FetchItem]] = defaultdict(deque)
        # Most links are menu entries met a moment ago, and a set turns them away faster than the filter.
        self._recent: set[str] = set()
        self._next_pages: set[str] = set()  # among the followed
        self._awaited: dict[str, FetchItem] = {}  # by host: a next page whose links are not known yet

    @property
    def busy_hosts(self) -> int:
        return len(self._left)

    @property
    def waiting(self) -> int:
        return self._left.total()

    def waiting_on(self, host: Host) -> int:
        return self._left[host.key]

    def longest_queue(self) -> int:
        return max(self._left.values(), default=0)

    def has_work(self, host: Host) -> bool:
        key = host.key
        may_follow = self._quota > 0 and key in self._followed and key not in self._awaited
        return may_follow or key in self._listed or key in self._spool

    def take(self, host: Host) -> FetchItem:
        """Removes and returns the next item of a host that `has_work`."""
        key = host.key
        self._left[key] -= 1
        if not self._left[key]:
            del self._left[key]
        if key in self._listed or key in self._spool:
            listed = self._listed.pop(key, None) or self._spool.next_chunk(key)[::-1]
            if len(listed) > 1:
                self._listed[key] = listed
            return listed.pop()
        followed = self._followed[key]
        if len(followed) == 1:
            del self._followed[key]
        item = followed.popleft()
        self._quota -= item.kind is None
        if item.url in self._next_pages:
            self._awaited[key] = item
        return item

    def exclusion(self, host: Host, item: FetchItem) -> Skipped | None:
        """The item's result if a URL rule or a limit on sitemaps keeps it out."""
        limits = self._settings.discovery
        reason = None if item.followed else self._rules.check(item.url)
        if not reason and item.kind == UrlKind.SITEMAP and item.is_new:
            if host.sitemaps >= limits.max_sitemaps_per_host:
                reason = "discovery.max_sitemaps_per_host"
            elif host.sitemap_urls >= limits.max_urls_per_host:
                reason = "discovery.max_urls_per_host"
        return Skipped(host, item, Outcome.EXCLUDED, reason) if reason else None

    def put_back(self, host: Host, item: FetchItem) -> None:
        """Makes an item that needs another request the host's next."""
        self._left[host.key] += 1
        if item.followed:
            self._followed[host.key].appendleft(item)
            self.refund(host, item)
        else:
            self._listed.setdefault(host.key, []).append(item)

    def refund(self, host: Host, item: FetchItem) -> None:
        """Gives back the quota that `take` used, for an item that was not fetched."""
        self._quota += item.followed and item.kind is None
        self._awaited.pop(host.key, None)

    def drain(self, host: Host) -> Iterator[FetchItem]:
        """Removes and yields the host's listed items. Its followed links reach the CrawlDB by the links table."""
        self._followed.pop(host.key, None)
        self._spare.pop(host.key, None)
        while self.has_work(host):
            yield self.take(host)
        self._left.pop(host.key, None)

    def close(self) -> None:
        self._spool.close()

    def follow(self, host: Host, source: FetchItem | None, links: Outlinks | None) -> bool:
        """Queues a result's fresh links, and returns whether the host may have gained work.

        It must hear of every result, with links or not, since a host's queue waits for that of a next page.
        """
        was_awaited = source is not None and self._awaited.get(host.key) is source
        if was_awaited:
            self._next_pages.discard(self._awaited.pop(host.key).url)
        if links is None:
            return was_awaited
        if url := links.found.next_page or (was_awaited and _redirect_of(links)):
            self._offer_next_page(host, *links.item(url), may_overtake=was_awaited)
        if self._spare.get(host.key, 0) > 0:
            recent = self._recent
            for url in [url for url in links.found.anchors if url not in recent]:
                if host_of(url) == host.name:
                    self.offer(host, *links.item(url))
        return True

    def offer(self, host: Host, kind: str, item: FetchItem) -> None:
        """Queues the target of a link of that kind, if it is fresh and the host has time for it."""
        if self._spare.get(host.key, 0) > 0 and self._admit(kind, item):
            self._queue(host, item)

    def _offer_next_page(self, host: Host, kind: str, item: FetchItem, *, may_overtake: bool) -> None:
        """Queues a next page: first if its score is the higher, and in the last one's place if the budget is spent.

        Only the successor of an awaited page may overtake, or its place would depend on the parser's backlog.
        """
        queue = self._followed.get(host.key, deque())
        overtakes = may_overtake and self._settings.depth >= _AMPLE_DEPTH and queue and item.score > queue[0].score
        has_room = overtakes or self._spare.get(host.key, 0) > 0
        if not (has_room and host_of(item.url) == host.name and self._admit(kind, item)):
            return
        self._queue(host, item)
        self._next_pages.add(item.url)
        if overtakes:
            queue.rotate()
        if self._spare[host.key] < 0:
            queue.pop()  # It reaches the CrawlDB by the links table.
            self._left[host.key] -= 1
            self._spare[host.key] += 1

    def _admit(self, kind: str, item: FetchItem) -> bool:
        """Whether a link is fresh and meets what generate would ask of it. It is not fresh a second time."""
        settings = self._settings
        if (
            self._known is None
            or kind == LinkKind.NOFOLLOW
            or min(self._offers_left, self._quota) <= 0
            or not is_within_bounds(settings, item)
            # In a focused crawl a doubtful link waits for generate, which can weigh it against those of other hosts.
            or (settings.focus.is_on and item.score < ON_TOPIC and item.kind != UrlKind.REQUISITE)
            or chain_trap(settings, kind, item.chain)
        ):
            return False
        if len(self._recent) >= _MAX_RECENT:
            self._recent.clear()
        self._recent.add(item.url)
        return self._rules.check(item.url) is None and self._known.add(url_hash(item.url))

    def _queue(self, host: Host, item: FetchItem) -> None:
        self._followed[host.key].append(item)
        self._left[host.key] += 1
        self._spare[host.key] -= 1
        self._offers_left -= 1


def is_within_bounds(settings: Settings, item: FetchItem) -> bool:
    """Whether depth, topic and score allow a fetch. Generate decides the same in bounds.sql, as a test checks."""
    if item.kind == UrlKind.REQUISITE and settings.fetches_requisites:
        return True
    is_off_topic = settings.focus.is_on and item.tunnel > settings.focus.tunnel
    return item.depth <= settings.depth and item.score >= settings.generate.min_score and not is_off_topic


def _redirect_of(links: Outlinks) -> str | None:
    url = next(iter(links.found.anchors), "")
    return url if links.found.kinds.get(url) == LinkKind.REDIRECT else None
