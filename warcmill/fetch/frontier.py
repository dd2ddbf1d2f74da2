"""What each host has left to fetch: its listed URLs, and then the fresh links that its own pages lead to.

Only links within one host are followed. A host's pages come one at a time, so the result does not depend on timing
or on which hosts share a task.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator

from warcmill.config.settings import Settings
from warcmill.crawldb.bloom import BloomFilter, url_hash
from warcmill.crawldb.generate.fetch_lists import MAX_FOLLOWED
from warcmill.crawldb.update.sightings import chain_trap
from warcmill.fetch.host import Host
from warcmill.fetch.output.outlinks import Outlinks
from warcmill.fetch.results import FetchItem
from warcmill.fetch.spool import Spool
from warcmill.records import ON_TOPIC, LinkKind, UrlKind
from warcmill.urls import UrlRules, host_of

_MAX_RECENT = 100_000
# Under a tighter limit on depth the order stays breadth-first, so that each page is reached by its shortest way.
_AMPLE_DEPTH = 100


class Frontier:
    def __init__(
        self,
        settings: Settings,
        rules: UrlRules,
        spool: Spool,
        known: BloomFilter | None,
        spare: dict[str, int],
        quota: int,
    ) -> None:
        """`spare` is how many links each host has time for, and `quota` how many pages the whole task may add."""
        self._settings = settings
        self._rules = rules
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

    def longest_queue(self) -> int:
        return max(self._left.values(), default=0)

    def has_work(self, host: Host) -> bool:
        key = host.key
        may_follow = self._quota > 0 and key in self._followed and key not in self._awaited
        return may_follow or key in self._listed or key in self._spool

    def take(self, host: Host) -> FetchItem:
        """Only for a host that `has_work`."""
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
        target = followed.popleft()
        self._quota -= target.kind is None
        if target.url in self._next_pages:
            self._awaited[key] = target
        return target

    def put_back(self, host: Host, target: FetchItem) -> None:
        self._left[host.key] += 1
        if target.followed:
            self._followed[host.key].appendleft(target)
            self.refund(host, target)
        else:
            self._listed.setdefault(host.key, []).append(target)

    def refund(self, host: Host, target: FetchItem) -> None:
        """It was settled without a request, so it costs nothing of the quota."""
        self._quota += target.followed and target.kind is None
        self._awaited.pop(host.key, None)

    def give_up(self, host: Host) -> Iterator[FetchItem]:
        """The host's listed URLs. Its followed links are dropped, as they reach the CrawlDB by the links table."""
        self._followed.pop(host.key, None)
        self._spare.pop(host.key, None)
        while self.has_work(host):
            yield self.take(host)
        self._left.pop(host.key, None)

    def close(self) -> None:
        self._spool.close()

    def follow(self, host: Host, source: FetchItem | None, links: Outlinks | None) -> bool:
        """For every visit, since the host may be waiting to hear of it. Returns whether it may have gained work."""
        was_awaited = source is not None and self._awaited.get(host.key) is source
        if was_awaited:
            self._next_pages.discard(self._awaited.pop(host.key).url)
        if links is None:
            return was_awaited
        if url := links.found.next_page or (was_awaited and _redirect_of(links)):
            self._offer_next_page(host, *links.target(url), may_overtake=was_awaited)
        if self._spare.get(host.key, 0) > 0:
            recent = self._recent
            for url in [url for url in links.found.anchors if url not in recent]:
                if host_of(url) == host.name:
                    self.offer(host, *links.target(url))
        return True

    def offer(self, host: Host, kind: str, target: FetchItem) -> None:
        if self._spare.get(host.key, 0) > 0 and self._admit(kind, target):
            self._queue(host, target)

    def _offer_next_page(self, host: Host, kind: str, target: FetchItem, *, may_overtake: bool) -> None:
        """While its score is the higher it goes first, and takes the last one's place if the host's budget is spent.

        Only the successor of an awaited page may: otherwise its place would depend on how far behind the parser is.
        """
        queue = self._followed.get(host.key, deque())
        overtakes = may_overtake and self._settings.depth >= _AMPLE_DEPTH and queue and target.score > queue[0].score
        has_room = overtakes or self._spare.get(host.key, 0) > 0
        if not (has_room and host_of(target.url) == host.name and self._admit(kind, target)):
            return
        self._queue(host, target)
        self._next_pages.add(target.url)
        if overtakes:
            queue.rotate()
        if self._spare[host.key] < 0:
            queue.pop()  # It reaches the CrawlDB by the links table.
            self._left[host.key] -= 1
            self._spare[host.key] += 1

    def _admit(self, kind: str, target: FetchItem) -> bool:
        """Whether a link is fresh and meets what generate would ask of it. It is not fresh a second time."""
        settings = self._settings
        if (
            self._known is None
            or kind == LinkKind.NOFOLLOW
            or min(self._offers_left, self._quota) <= 0
            or not (target.kind == UrlKind.REQUISITE or self._is_worth_it(target))
            or chain_trap(settings, kind, target.chain)
        ):
            return False
        if len(self._recent) >= _MAX_RECENT:
            self._recent.clear()
        self._recent.add(target.url)
        return self._rules.check(target.url) is None and self._known.add(url_hash(target.url))

    def _queue(self, host: Host, target: FetchItem) -> None:
        self._followed[host.key].append(target)
        self._left[host.key] += 1
        self._spare[host.key] -= 1
        self._offers_left -= 1

    def _is_worth_it(self, target: FetchItem) -> bool:
        """In a focused crawl a doubtful link waits for generate, which can weigh it against those of other hosts."""
        settings = self._settings
        if settings.focus.is_on and (target.score < ON_TOPIC or target.tunnel > settings.focus.tunnel):
            return False
        return target.depth <= settings.depth and target.score >= settings.generate.min_score


def _redirect_of(links: Outlinks) -> str | None:
    url = next(iter(links.found.anchors), "")
    return url if links.found.kinds.get(url) == LinkKind.REDIRECT else None
