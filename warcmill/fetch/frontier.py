"""What each host has left to fetch: its listed URLs, and then the fresh links that its own pages lead to.

Only links within one host are followed. A host's pages come one at a time, so the result does not depend on which hosts
share a task.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from warcmill.config.settings import Settings
from warcmill.crawldb.bloom import BloomFilter, url_hash
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.generate.fetch_lists import BLOOM_ERROR_RATE, MAX_FOLLOWED
from warcmill.crawldb.scope import is_in_scope
from warcmill.crawldb.sharing import is_shared
from warcmill.crawldb.states import Outcome
from warcmill.crawldb.update.sightings import chain_trap
from warcmill.fetch.fetch_item import FetchItem
from warcmill.fetch.host import Host
from warcmill.fetch.link_queue import LinkQueue
from warcmill.fetch.output.outlinks import Outlinks
from warcmill.fetch.results import Skipped
from warcmill.fetch.spool import Spool
from warcmill.fetch.traps.parts import looks_random
from warcmill.records import ON_TOPIC, LinkKind, UrlKind
from warcmill.urls import host_of

_MAX_RECENT = 100_000
_MAX_HELD, _MAX_REDIRECTS = 2000, 200  # remembered for each host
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
        # Far more links are offered than fetched, and they would overfill the filter of known URLs.
        self._offered = BloomFilter(0 if known is None else MAX_FOLLOWED, BLOOM_ERROR_RATE)
        self._spare = spare
        self._quota = quota
        self._offers_left = MAX_FOLLOWED
        self._listed_left = Counter(spool.sizes)  # by host
        self._listed: dict[str, list[FetchItem]] = {}  # the next one last
        self._followed: dict[str, LinkQueue] = {}
        # By host and URL, in case a trap is none.
        self._held: defaultdict[str, dict[str, FetchItem]] = defaultdict(dict)
        self._redirects: defaultdict[str, dict[str, tuple[FetchItem, str]]] = defaultdict(dict)  # with their targets
        # Most links are menu entries met a moment ago, and a set turns them away faster than the filter.
        self._recent: set[str] = set()
        self._next_pages: set[str] = set()  # among the followed
        self._awaited: dict[str, FetchItem] = {}  # by host: a page whose result decides what is followed next

    @property
    def busy_hosts(self) -> int:
        return len(self._left())

    @property
    def waiting(self) -> int:
        return self._left().total()

    def waiting_on(self, host: Host) -> int:
        return self._listed_left[host.key] + min(len(self._followed.get(host.key, ())), self._spare.get(host.key, 0))

    def longest_queue(self) -> int:
        return max(self._left().values(), default=0)

    def has_work(self, host: Host) -> bool:
        key = host.key
        may_follow = self._followed.get(key) and min(self._quota, self._spare[key]) > 0 and key not in self._awaited
        return bool(may_follow) or key in self._listed or key in self._spool

    def take(self, host: Host) -> FetchItem:
        """Removes and returns the next item of a host that `has_work`."""
        key = host.key
        if key in self._listed or key in self._spool:
            self._listed_left[key] -= 1
            listed = self._listed.pop(key, None) or self._spool.next_chunk(key)[::-1]
            if len(listed) > 1:
                self._listed[key] = listed
            return listed.pop()
        item = self._followed[key].popleft()
        self._quota -= item.kind is None
        self._spare[key] -= 1
        if item.url in self._next_pages or self._may_show_a_trap(host, item.url):
            self._awaited[key] = item
        return item

    def exclusion(self, host: Host, item: FetchItem) -> Skipped | None:
        """The item's result if a URL rule, a limit on sitemaps or a learnt trap keeps it out."""
        limits = self._settings.discovery
        reason = None if item.followed else self._rules.check(item.url, item.kind, item.depth)
        if not reason and item.kind == UrlKind.SITEMAP and item.is_new:
            if host.sitemaps >= limits.max_sitemaps_per_host:
                reason = "discovery.max_sitemaps_per_host"
            elif host.sitemap_urls >= limits.max_urls_per_host:
                reason = "discovery.max_urls_per_host"
        if reason:
            return Skipped(host, item, Outcome.EXCLUDED, reason)
        may_be_held = item.is_new and item.depth and is_shared(item.kind) and not item.is_redirect_target
        if may_be_held and (held := host.traps.held(item.url)):
            self._hold(host, item)
            return Skipped(host, item, Outcome.NOT_ATTEMPTED, "trap", held=held)
        return None

    def put_back(self, host: Host, item: FetchItem) -> None:
        """Makes an item that needs another request the host's next."""
        if not item.followed:
            self._listed_left[host.key] += 1
            self._listed.setdefault(host.key, []).append(item)
        elif host.key in self._followed:
            self._followed[host.key].appendleft(item)
            self.refund(host, item, is_held=True)

    def refund(self, host: Host, item: FetchItem, *, is_held: bool = False) -> None:
        """Gives back the quota that `take` used, for an item that was not fetched. If it `is_held`, the time too."""
        self._quota += item.followed and item.kind is None
        if item.followed and is_held and host.key in self._spare:
            self._spare[host.key] += 1
        if self._awaited.get(host.key) is item:
            del self._awaited[host.key]

    def drain(self, host: Host) -> Iterator[FetchItem]:
        """Removes and yields the host's listed items. Its followed links reach the CrawlDB by the links table."""
        for by_host in self._followed, self._spare, self._held, self._redirects:
            by_host.pop(host.key, None)
        while self.has_work(host):
            yield self.take(host)

    def close(self) -> None:
        self._spool.close()

    def follow(self, host: Host, source: FetchItem | None, links: Outlinks | None) -> bool:
        """Queues a result's fresh links, and returns whether the host may have gained work.

        It must hear of every result, with links or not, since a host's queue may wait for one.
        """
        was_awaited = source is not None and self._awaited.get(host.key) is source
        was_next_page = was_awaited and self._awaited.pop(host.key).url in self._next_pages
        if source and was_next_page:
            self._next_pages.discard(source.url)
        if host.key not in self._spare:
            return was_awaited
        if self._settings.traps.learn and host.traps.revoked:
            self._release_held(host)
        if links is None:
            return True
        if source and (target := _redirect_of(links)):
            self._after_redirect(host, source, target)
        if url := links.found.next_page or (was_next_page and _redirect_of(links)):
            self._offer_next_page(host, *links.item(url), may_overtake=was_next_page)
        if self._spare[host.key] > 0:
            recent = self._recent
            for url in [url for url in links.found.anchors if url not in recent]:
                if host_of(url) == host.name:
                    self.offer(host, *links.item(url), is_held=url in links.found.traps)
        return True

    def offer(self, host: Host, kind: str, item: FetchItem, *, is_held: bool = False) -> None:
        """Queues the target of a link of that kind, if it is fresh and the host has time for it."""
        if self._spare.get(host.key, 0) <= 0 or not self._admit(host, kind, item):
            return
        if is_held:
            self._hold(host, item)
        else:
            self._queue(host).append(item, self._spare[host.key])

    def _offer_next_page(self, host: Host, kind: str, item: FetchItem, *, may_overtake: bool) -> None:
        """Queues a next page, and first if its score is the higher.

        Only the successor of an awaited page may overtake, or its place would depend on the parser's backlog.
        """
        if not (self._spare[host.key] > 0 and host_of(item.url) == host.name and self._admit(host, kind, item)):
            return
        queue = self._queue(host)
        self._next_pages.add(item.url)
        if may_overtake and self._settings.depth >= _AMPLE_DEPTH and queue and item.score > queue.first().score:
            queue.appendleft(item)
        else:
            queue.append(item, self._spare[host.key])

    def _after_redirect(self, host: Host, source: FetchItem, target: str) -> None:
        """Tries again what a cookie was needed for: a redirect that comes back to a URL which redirected before it."""
        if held := self._held[host.key].pop(target, None):
            held.is_redirect_target = True
            self._take_up(host, held)
        redirects = self._redirects[host.key]
        if target in redirects:
            gate = redirects[target][1]
            for item, _ in [one for one in redirects.values() if one[1] == gate]:
                del redirects[item.url]
                if item.cookie_version != host.cookie_version and not item.repeats:
                    item.repeats, item.is_new = 1, False
                    self.put_back(host, item)
        elif len(redirects) < _MAX_REDIRECTS and host_of(target) == host.name:
            redirects[source.url] = source, target

    def _may_show_a_trap(self, host: Host, url: str) -> bool:
        """Such a page's result is waited for, or many more would be fetched while the parser catches up."""
        is_doubtful = "?" in url or len(host.robots) > 1 or host.has_twin or looks_random(url)
        return is_doubtful and self._settings.traps.learn

    def _hold(self, host: Host, item: FetchItem) -> None:
        held = self._held[host.key]
        if len(held) >= _MAX_HELD:
            del held[next(iter(held))]
        held[item.url] = item

    def _release_held(self, host: Host) -> None:
        host.traps.revoked, held = False, self._held[host.key]
        for url in [url for url in held if not host.traps.held(url)]:
            self._take_up(host, held.pop(url))

    def _take_up(self, host: Host, item: FetchItem) -> None:
        if item.followed:
            self._queue(host).append(item, self._spare[host.key])
        else:
            self.put_back(host, item)

    def _admit(self, host: Host, kind: str, item: FetchItem) -> bool:
        """Whether a link is fresh and meets what generate would ask of it. It is not fresh a second time."""
        settings = self._settings
        is_free = item.kind == UrlKind.REQUISITE and settings.fetches_requisites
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
        is_wanted = is_free or is_in_scope(settings, host.prefixes, item.url, item.kind)
        if (
            not is_wanted
            or self._rules.check(item.url, item.kind, item.depth)
            or (hashed := url_hash(item.url)) in self._known
            or not self._offered.add(hashed)
        ):
            return False
        self._offers_left -= 1
        return True

    def _queue(self, host: Host) -> LinkQueue:
        if host.key not in self._followed:
            shares = self._settings.shares_by_pattern and self._settings.depth >= _AMPLE_DEPTH
            self._followed[host.key] = LinkQueue(host.traps if shares else None)
        return self._followed[host.key]

    def _left(self) -> Counter[str]:
        """By host, for the progress display."""
        return self._listed_left + Counter(
            {key: min(len(one), self._spare[key]) for key, one in self._followed.items()}
        )


def is_within_bounds(settings: Settings, item: FetchItem) -> bool:
    """Whether depth, topic and score allow a fetch. Generate decides the same in bounds.sql, as a test checks."""
    if item.kind == UrlKind.REQUISITE and settings.fetches_requisites:
        return True
    is_off_topic = settings.focus.is_on and item.tunnel > settings.focus.tunnel
    return item.depth <= settings.depth and item.score >= settings.generate.min_score and not is_off_topic


def _redirect_of(links: Outlinks) -> str | None:
    url = next(iter(links.found.anchors), "")
    return url if links.found.kinds.get(url) == LinkKind.REDIRECT else None
