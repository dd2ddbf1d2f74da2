"""Requests under robots.txt: checks whether a URL may be fetched, sends its request and decides its outcome."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from hashlib import sha1

from warcmill import clock
from warcmill.config.settings import Settings
from warcmill.config.url_policy import key_rules
from warcmill.crawldb import optouts
from warcmill.crawldb.states import Outcome, outcome_of_status
from warcmill.fetch.certificates import CertificateFetcher
from warcmill.fetch.fetch_item import FetchItem
from warcmill.fetch.guesses import next_guess
from warcmill.fetch.host import Host, RobotsFile, failure_name, milliseconds
from warcmill.fetch.outage import OutageWatch
from warcmill.fetch.output.outlinks import Outlinks
from warcmill.fetch.parsing.link_keys import LinkKeys
from warcmill.fetch.parsing.page_parser import SiteSignals
from warcmill.fetch.results import Attempt, PageResult, RobotsResult, Skipped, location_of, mime_of
from warcmill.fetch.robots_chain import RobotsHop, first_hop, next_hop, sitemap_links
from warcmill.fetch.scheduler import Scheduler
from warcmill.net.access import SiteAccess
from warcmill.net.client import HttpClient
from warcmill.net.dns import Resolver
from warcmill.net.guard import AddressGuard
from warcmill.parse.blocks import block_of
from warcmill.parse.robots import MAX_ROBOTS_BYTES
from warcmill.parse.robots.rights import MAX_TDMREP_BYTES, TDMREP_PATH, reservation_for
from warcmill.parse.robots.rules import Rule
from warcmill.parse.sitemaps import looks_like_sitemap
from warcmill.records import NOT_THE_HOSTS_FAULT, Exchange, Failure, UrlKind
from warcmill.textfiles import printable
from warcmill.urls import host_of, origin_of, registered_domain, target_of

ROUND_IS_OVER = "round_is_over"

_MAX_REPEATS = 3
_NOT_SENT = (Failure.CANCELLED, Failure.NETWORK_DOWN)
_MADE_AGAIN = (Failure.STALE_CONNECTION, Failure.MALFORMED_HEAD)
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
        self._access = SiteAccess(settings)
        self.client = HttpClient(
            user_agent=settings.user_agent,
            guard=AddressGuard(settings.allow_private, settings.allow_ranges),
            timeout=settings.timeout,
            connect_timeout=settings.connect_timeout,
            first_byte_timeout=settings.first_byte_timeout,
            max_bytes=settings.max_bytes,
            max_connections=fetch.connections,
            headers=self._access.for_all_hosts,
            proxy=fetch.proxy,
            ca_file=fetch.local_ca_file,
            verify_tls=fetch.verify_tls,
            may_send=holds_lease,
        )
        self.resolver = Resolver(settings.dns.servers, settings.dns.timeout)
        self.outage: OutageWatch | None = None  # without one, every failure is the host's
        self.reads_tdmrep = settings.reads_tdmrep
        # For a robots.txt that redirects to another host, where the caller can wait for that host's turn too.
        self.get_foreign_robots: Callable[[str], Exchange] | None = None
        self._settings = settings
        self._scheduler = scheduler
        self._opted_out = opted_out
        self._keys = LinkKeys(key_rules(settings))
        self._robots_hops: dict[Host, RobotsHop] = {}
        self._certificates = CertificateFetcher(self.client, settings, self.has_opted_out, self._get_elsewhere)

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
            return next_guess(host, item, robots) or Skipped(
                host, item, Outcome.NOT_ATTEMPTED, f"robots_{robots.failure}"
            )
        if host.is_too_slow:
            return Skipped(host, item, Outcome.NOT_ATTEMPTED, "set_aside")
        if item.is_new and host.is_full:
            return Skipped(host, item, Outcome.NOT_ATTEMPTED, "host_full")
        if rule := self._forbidding_rule(host, robots, target_of(item.request_url or item.url)):
            return Skipped(host, item, Outcome.DENIED, f"robots.txt:{rule.line}: {rule.text[:200]}")
        return None

    def download(self, host: Host, item: FetchItem) -> RobotsResult | Attempt:
        """Sends one request, in the host's turn: for what must be read before the item, or else for the item."""
        result: RobotsResult | Attempt
        if (robots := host.fresh_robots(item.url)) is None:
            result = self._get_robots(host, item)
        elif self._needs_tdmrep(host, item, robots):
            result = self._get_tdmrep(host, item)
        else:
            result = self._get_page(host, item, robots)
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

    def _forbidding_rule(self, host: Host, robots: RobotsFile, target: str) -> Rule | None:
        return None if host.site.ignore_robots else robots.rules(self._settings.agent).forbidding_rule(target)

    def _get(
        self, host: Host, url: str, headers: Sequence[tuple[str, str]] = (), *, max_bytes: int | None
    ) -> Exchange | RobotsResult:
        """Requests one of the host's own URLs, or in its place a certificate that the host's chain lacks."""
        access = host.access(self._access)

        def send() -> Exchange:
            return self.client.get(
                url,
                host.address,
                headers=[*access.headers_for(url), *self._access.signature(url), *headers],
                max_bytes=max_bytes,
                on_sent=partial(self._scheduler.may_send, host),
                limit_for=None if max_bytes else self._limit_for,
                ca_file=access.ca_file,
            )

        exchange = send()
        if exchange.failure is Failure.TLS and (mended := self._certificates.mend(host, exchange, access.ca_file)):
            if isinstance(mended, Exchange):
                host.rest_after(replace(mended, status=0, failure=None), blameless=True)
                return RobotsResult(host, mended, mime_of(mended), purpose="certificate")
            exchange = send()
        exchange = self._judged(host, exchange)
        is_trusted = exchange.status == 200 and not self._settings.site(host.name).detect_blocks
        if exchange.status and not is_trusted and target_of(url) != "/robots.txt":
            exchange.block = block_of(exchange)
        access.after(exchange)
        return exchange

    def _judged(self, host: Host, exchange: Exchange) -> Exchange:
        return self.outage.judge(host, exchange) if self.outage else exchange

    def _get_page(self, host: Host, item: FetchItem, robots: RobotsFile) -> RobotsResult | Attempt:
        url = item.request_url or item.url
        max_bytes = self._settings.discovery.max_bytes if item.kind in (UrlKind.SITEMAP, UrlKind.FEED) else None
        host.access(self._access)
        item.cookie_version = host.cookie_version
        exchange = self._get(host, url, item.headers or item.conditions(), max_bytes=max_bytes)
        if isinstance(exchange, RobotsResult):
            return exchange
        result = self._decide(host, item, exchange)
        if isinstance(result, PageResult):
            rules, target = robots.rules(self._settings.agent), target_of(url)
            reservation = reservation_for(host.reservations(url) or (), target)
            result.site_signals = SiteSignals(rules.content_signal(target), rules.content_usage(target), reservation)
            host.after_request(exchange, item, result.outcome)
        else:
            item.repeats += exchange.failure not in _NOT_SENT
            host.after_request(exchange, item)
        return result

    def _needs_tdmrep(self, host: Host, item: FetchItem, robots: RobotsFile) -> bool:
        is_wanted = self.reads_tdmrep and item.kind is None and host.reservations(item.url) is None
        return is_wanted and not self._forbidding_rule(host, robots, TDMREP_PATH)

    def _get_tdmrep(self, host: Host, item: FetchItem) -> RobotsResult:
        exchange = self._get(host, origin_of(item.url) + TDMREP_PATH, max_bytes=MAX_TDMREP_BYTES)
        if isinstance(exchange, RobotsResult):
            return exchange
        if exchange.failure not in _NOT_SENT and (exchange.failure not in _MADE_AGAIN or item.repeats):
            host.keep_tdmrep(exchange)
        item.repeats += exchange.failure in _MADE_AGAIN
        host.after_request(exchange, blameless=True)
        return RobotsResult(host, exchange, mime_of(exchange), purpose="tdmrep")

    def _limit_for(self, start: bytes) -> int:
        # A seed or a link may lead to a sitemap, with nothing to say so beforehand.
        return self._settings.discovery.max_bytes if looks_like_sitemap(None, start) else 0

    def _decide(self, host: Host, item: FetchItem, exchange: Exchange) -> Attempt:
        """A `PageResult`, or a plain `Attempt` if the item needs another request."""
        request, may_repeat = (host, item, exchange, mime_of(exchange)), item.repeats < _MAX_REPEATS
        if exchange.failure in _NOT_SENT or (exchange.failure in _MADE_AGAIN and may_repeat):
            return Attempt(*request)
        if exchange.block:
            price = f": {printable(price[:40])}" if (price := exchange.header("crawler-price")) else ""
            return PageResult(*request, Outcome.BLOCKED, failure_name(exchange) + price)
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
        if not (location and (key := self._keys.one(location, exchange.url))):
            return PageResult(*request, Outcome.GONE, "unusable_redirect")
        if key != item.url:
            return PageResult(*request, outcome, redirect_to=key)
        has_new_cookie = host.cookie_version != item.cookie_version
        # The server insists on a spelling that we normalise away, or wants to see a cookie that it has just set.
        if (location != exchange.url or has_new_cookie) and may_repeat and origin_of(location) == origin_of(key):
            item.request_url = None if location == key else location
            return Attempt(*request)
        return PageResult(*request, outcome, "redirect_loop", key)

    def _get_robots(self, host: Host, item: FetchItem) -> RobotsResult:
        hop = self._robots_hops.pop(host, None) or first_hop(origin_of(item.url))
        is_own = host_of(hop.url) == host.name
        exchange = (
            self._get(host, hop.url, max_bytes=MAX_ROBOTS_BYTES) if is_own else self._get_elsewhere(host, hop.url)
        )
        if isinstance(exchange, RobotsResult):
            self._robots_hops[host] = hop
            return exchange
        exchange = exchange if is_own else self._judged(host, exchange)
        result = RobotsResult(host, exchange, mime_of(exchange))
        # A head that even the lenient reader refuses fails as `protocol`, so this cannot go on for ever.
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

    def _get_elsewhere(self, host: Host, url: str) -> Exchange:
        """Only a redirect of robots.txt, or a certificate, may come from a host that this task does not own."""
        may_send, name = partial(self._scheduler.may_send, host), host_of(url)
        get = partial(self.client.get, url, headers=self._access.signature(url), max_bytes=MAX_ROBOTS_BYTES)
        if name != host.name:
            if self.get_foreign_robots:
                may_send()
                return self.get_foreign_robots(url)
            started, answer = clock.now(), self.resolver.resolve(name)
            if answer.failure:
                return Exchange(url, "", started, clock.now(), answer.failure, f"{name} has no address")
            if host.address not in answer.addresses:
                may_send()  # The host's own IP address is not needed, so the other hosts on it may go on.
                return get(answer.addresses[0])
        return get(host.address, on_sent=may_send)

    def _sitemaps(self, host: Host, item: FetchItem, hop: RobotsHop, exchange: Exchange) -> Outlinks | None:
        if (robots := host.robots[hop.origin]).failures:
            return None
        found = sitemap_links(self._settings, self._keys, robots.rules(self._settings.agent), hop.origin, hop.url)
        source = FetchItem(exchange.url, item.depth, 0, item.score, owner=registered_domain(host.name))
        return Outlinks(source, milliseconds(exchange.started), found, seen_before=True)
