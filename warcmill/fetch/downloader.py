"""Requests under robots.txt: checks whether a URL may be fetched, sends its request and decides its outcome."""

import logging
from collections.abc import Callable
from functools import partial
from hashlib import sha1

from warcmill import clock
from warcmill.config.settings import Settings
from warcmill.crawldb import optouts
from warcmill.crawldb.states import Outcome, outcome_of_status
from warcmill.fetch.fetch_item import FetchItem
from warcmill.fetch.host import Host, RobotsFile, failure_name, milliseconds
from warcmill.fetch.outage import OutageWatch
from warcmill.fetch.output.outlinks import Outlinks
from warcmill.fetch.parsing.link_keys import LinkKeys
from warcmill.fetch.results import Attempt, PageResult, RobotsResult, Skipped, location_of, mime_of
from warcmill.fetch.robots_chain import RobotsHop, first_hop, next_hop, sitemap_links
from warcmill.fetch.scheduler import Scheduler
from warcmill.net.client import HttpClient
from warcmill.net.dns import Resolver
from warcmill.net.guard import AddressGuard
from warcmill.parse.robots import MAX_ROBOTS_BYTES
from warcmill.parse.sitemaps import looks_like_sitemap
from warcmill.records import NOT_THE_HOSTS_FAULT, Exchange, Failure, UrlKind
from warcmill.urls import host_of, origin_of, registered_domain, target_of

ROUND_IS_OVER = "round_is_over"

_MAX_REPEATS = 3
_NOT_SENT = (Failure.CANCELLED, Failure.NETWORK_DOWN)
_NO_HTTPS = (Failure.REFUSED, Failure.UNREACHABLE, Failure.TIMEOUT, Failure.TLS, Failure.DISCONNECTED)
_log = logging.getLogger(__name__)


class Downloader:
    """Owns the HTTP client and the resolver. Crawled pages, subresources and single pages all come through it."""

    def __init__(
        self,
        settings: Settings,
        scheduler: Scheduler,
        opted_out: Callable[[], frozenset[str]],
        holds_lease: Callable[[], bool] | None = None,
    ) -> None:
        fetch = settings.fetch
        self.client = HttpClient(
            user_agent=settings.user_agent,
            guard=AddressGuard(settings.allow_private, settings.allow_ranges),
            timeout=settings.timeout,
            connect_timeout=settings.connect_timeout,
            first_byte_timeout=settings.first_byte_timeout,
            max_bytes=settings.max_bytes,
            max_connections=fetch.connections,
            headers=fetch.headers,
            proxy=fetch.proxy,
            ca_file=fetch.local_ca_file,
            verify_tls=fetch.verify_tls,
            may_send=holds_lease,
        )
        self.resolver = Resolver(settings.dns.servers, settings.dns.timeout)
        self.outage: OutageWatch | None = None  # without one, every failure is the host's
        # For a robots.txt that redirects to another host, where the caller can wait for that host's turn too.
        self.get_foreign_robots: Callable[[str], Exchange] | None = None
        self._settings = settings
        self._scheduler = scheduler
        self._opted_out = opted_out
        self._keys = LinkKeys(settings.rules.drop_parameters)
        self._robots_hops: dict[Host, RobotsHop] = {}

    def close(self) -> None:
        self.client.close()
        self.resolver.close()

    def has_opted_out(self, name: str) -> bool:
        """Whether the owner of the host of that name has asked us to stay away."""
        return bool((opted_out := self._opted_out()) and optouts.covering(opted_out, name))

    def reason_to_leave(self, host: Host) -> str | None:
        """Why the host gets no further request in this round, if so."""
        if self.has_opted_out(host.name):
            return "opted_out"
        if host.is_too_slow and not host.must_reread_robots(clock.now()):
            return "set_aside"
        return "host_paused" if host.is_paused(clock.now()) else None

    def check(self, host: Host, item: FetchItem) -> Skipped | None:
        """The item's result if robots.txt or the host's limit forbids a request. Call it just before `download`."""
        if (robots := host.fresh_robots(item.url)) is None:
            return None
        if robots.failures:
            if item.guessed_scheme and item.is_new and robots.failure in _NO_HTTPS:
                return Skipped(host, item, Outcome.REDIRECT, "no_https", "http" + item.url.removeprefix("https"))
            return Skipped(host, item, Outcome.NOT_ATTEMPTED, f"robots_{robots.failure}")
        if host.is_too_slow:
            return Skipped(host, item, Outcome.NOT_ATTEMPTED, "set_aside")
        if item.is_new and host.urls_tried >= self._settings.traps.max_pages_per_host:
            return Skipped(host, item, Outcome.NOT_ATTEMPTED, "host_full")
        if rule := robots.rules(self._settings.agent).forbidding_rule(target_of(item.request_url or item.url)):
            return Skipped(host, item, Outcome.DENIED, f"robots.txt:{rule.line}: {rule.text[:200]}")
        return None

    def download(self, host: Host, item: FetchItem) -> RobotsResult | Attempt:
        """Sends one request, in the host's turn: for robots.txt if that is not at hand, and otherwise for the item."""
        robots = host.fresh_robots(item.url)
        result = self._get_page(host, item, robots) if robots else self._get_robots(host, item)
        _log.debug("%s %a", result.exchange.failure or result.exchange.status, result.exchange.url)
        return result

    def fetch_and_wait(
        self, host: Host, item: FetchItem, record: Callable[[RobotsResult | Attempt], None]
    ) -> Skipped | PageResult:
        """Fetches one item, and waits for as many of the host's turns as that takes. `record` gets every request."""

        def refusal() -> Skipped | None:
            reason = self.reason_to_leave(host)
            return Skipped(host, item, Outcome.NOT_ATTEMPTED, reason) if reason else self.check(host, item)

        def turn() -> Skipped | RobotsResult | Attempt:
            if skipped := refusal():  # a site may have opted out during the wait
                return skipped
            record(result := self.download(host, item))
            return result

        while result := refusal() or self._scheduler.call(host, turn):
            if isinstance(result, Skipped | PageResult):
                return result
            robots = host.robots.get(origin_of(item.url))
            if robots and robots.failures and robots.fetched == result.exchange.ended:  # however short its deferral
                return Skipped(host, item, Outcome.NOT_ATTEMPTED, f"robots_{robots.failure}")
        return Skipped(host, item, Outcome.NOT_ATTEMPTED, ROUND_IS_OVER)

    def _get_page(self, host: Host, item: FetchItem, robots: RobotsFile) -> Attempt:
        url = item.request_url or item.url
        exchange = self.client.get(
            url,
            host.address,
            headers=item.headers or item.conditions(),
            max_bytes=self._settings.discovery.max_bytes if item.kind in (UrlKind.SITEMAP, UrlKind.FEED) else None,
            on_sent=partial(self._scheduler.may_send, host),
            limit_for=self._limit_for,
        )
        exchange = self.outage.judge(host, exchange) if self.outage else exchange
        result = self._decide(host, item, exchange)
        if isinstance(result, PageResult):
            result.site_signal = robots.rules(self._settings.agent).content_signal(target_of(url))
            host.after_request(exchange, item, result.outcome)
        else:
            item.repeats += exchange.failure not in _NOT_SENT
            host.after_request(exchange, item)
        return result

    def _limit_for(self, start: bytes) -> int:
        # A seed or a link may lead to a sitemap, with nothing to say so beforehand.
        return self._settings.discovery.max_bytes if looks_like_sitemap(None, start) else 0

    def _decide(self, host: Host, item: FetchItem, exchange: Exchange) -> Attempt:
        """A `PageResult`, or a plain `Attempt` if the item needs another request."""
        request, may_repeat = (host, item, exchange, mime_of(exchange)), item.repeats < _MAX_REPEATS
        if exchange.failure in _NOT_SENT or (exchange.failure is Failure.STALE_CONNECTION and may_repeat):
            return Attempt(*request)
        outcome = Outcome.RETRY if exchange.failure else outcome_of_status(exchange.status)
        if outcome is Outcome.NOT_MODIFIED and not item.conditions():
            outcome = Outcome.RETRY
        elif exchange.status == 200 and item.earlier and item.earlier.payload_sha1 == sha1(exchange.body).digest():
            outcome = Outcome.NOT_MODIFIED
        if outcome is not Outcome.REDIRECT:
            return PageResult(
                *request, outcome, failure_name(exchange) if outcome in (Outcome.RETRY, Outcome.GONE) else None
            )
        location = location_of(exchange)
        if not (key := location and self._keys.one(location, exchange.url)):
            return PageResult(*request, Outcome.GONE, "unusable_redirect")
        if key != item.url:
            return PageResult(*request, outcome, redirect_to=key)
        if location != exchange.url and may_repeat:
            # The server insists on a spelling that we normalise away.
            item.request_url = None if location == key else location
            return Attempt(*request)
        return PageResult(*request, outcome, "redirect_loop", key)

    def _get_robots(self, host: Host, item: FetchItem) -> RobotsResult:
        hop = self._robots_hops.pop(host, None) or first_hop(origin_of(item.url))
        exchange = self._get_hop(host, hop.url)
        exchange = self.outage.judge(host, exchange) if self.outage else exchange
        result = RobotsResult(host, exchange, mime_of(exchange))
        if exchange.failure in NOT_THE_HOSTS_FAULT:
            self._robots_hops[host] = hop
        elif following := next_hop(host, hop, exchange, self._opted_out()):
            self._robots_hops[host] = following
        # A host that is visited only for other sites' images is not ours to explore.
        elif self._settings.discovery.sitemaps and item.kind != UrlKind.REQUISITE:
            result.sitemaps = self._sitemaps(host, item, hop, exchange)
        # A failure defers only its origin, and is no strike: the host's other scheme or port may be fine.
        host.after_request(exchange, blameless=True)
        return result

    def _get_hop(self, host: Host, url: str) -> Exchange:
        """A redirect of robots.txt is the one request that may go to a host which this task does not own."""
        may_send = partial(self._scheduler.may_send, host)
        if (name := host_of(url)) != host.name:
            if self.get_foreign_robots:
                may_send()
                return self.get_foreign_robots(url)
            started, answer = clock.now(), self.resolver.resolve(name)
            if answer.failure:
                return Exchange(url, "", started, clock.now(), answer.failure, f"{name} has no address")
            if host.address not in answer.addresses:
                may_send()  # The host's own IP address is not needed, so the other hosts on it may go on.
                return self.client.get(url, answer.addresses[0], max_bytes=MAX_ROBOTS_BYTES)
        return self.client.get(url, host.address, max_bytes=MAX_ROBOTS_BYTES, on_sent=may_send)

    def _sitemaps(self, host: Host, item: FetchItem, hop: RobotsHop, exchange: Exchange) -> Outlinks | None:
        if (robots := host.robots[hop.origin]).failures:
            return None
        found = sitemap_links(self._settings, self._keys, robots.rules(self._settings.agent), hop.origin, hop.url)
        source = FetchItem(exchange.url, item.depth, 0, item.score, owner=registered_domain(host.name))
        return Outlinks(source, milliseconds(exchange.started), found, seen_before=True)
