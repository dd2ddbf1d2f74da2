"""One turn of one host: at most one request, for robots.txt if that is needed and else for the next page."""

from collections.abc import Callable
from hashlib import sha1
from typing import NamedTuple, Protocol

from warcmill import clock
from warcmill.config.settings import Settings
from warcmill.crawldb import optouts
from warcmill.crawldb.states import Outcome, outcome_of_status
from warcmill.fetch.host import Host, RobotsFile, trouble_of
from warcmill.fetch.outage import OutageWatch
from warcmill.fetch.parsing.found_links import FoundLinks
from warcmill.fetch.parsing.link_keys import LinkKeys
from warcmill.fetch.results import FetchItem, Visit, location_of, mime_of
from warcmill.fetch.robots_chain import RobotsHop, first_hop, next_hop, sitemap_links
from warcmill.net.client import HttpClient
from warcmill.net.dns import Resolver
from warcmill.net.transfer import OnReady
from warcmill.parse.robots import MAX_ROBOTS_BYTES
from warcmill.parse.sitemaps import looks_like_sitemap
from warcmill.records import NOT_THE_HOSTS_FAULT, Exchange, Failure, UrlKind
from warcmill.urls import UrlRules, host_of, origin_of, target_of

_MAX_REPEATS = 3
_SETTLED_IN_ONE_TURN = 500
_NEVER_ASKED = (Failure.CANCELLED, Failure.NETWORK_DOWN)
_NO_HTTPS = (Failure.REFUSED, Failure.UNREACHABLE, Failure.TIMEOUT, Failure.TLS, Failure.DISCONNECTED)


class Queue(Protocol):
    """What each host has left to fetch."""

    def has_work(self, host: Host) -> bool: ...
    def take(self, host: Host) -> FetchItem: ...
    def put_back(self, host: Host, target: FetchItem) -> None: ...
    def refund(self, host: Host, target: FetchItem) -> None: ...


class Network(NamedTuple):
    """A task's ways to the web."""

    client: HttpClient
    resolver: Resolver
    outage: OutageWatch


class Visitor:
    def __init__(
        self,
        settings: Settings,
        rules: UrlRules,
        frontier: Queue,
        network: Network,
        report: Callable[[Visit], None],
        opted_out: Callable[[], frozenset[str]],
        last_word: Callable[[Host, FetchItem], Visit | None] | None = None,
    ) -> None:
        """`last_word` may settle a target that would otherwise be requested."""
        self._last_word = last_word
        self._settings = settings
        self._rules = rules
        self._keys = LinkKeys(settings.rules.drop_parameters)
        self._frontier = frontier
        self._client, self._resolver, self._outage = network
        self._report = report
        self._opted_out = opted_out
        self._robots_hops: dict[str, RobotsHop] = {}

    def take_turn(self, host: Host, on_sent: OnReady) -> None:
        """URLs that need no request are settled on the way."""
        for _ in range(_SETTLED_IN_ONE_TURN):
            if not self._frontier.has_work(host) or self.reason_to_leave(host):
                return None
            target = self._frontier.take(host)
            robots = host.fresh_robots(origin_of(target.url), clock.now())
            if visit := self._settle(host, target, robots):
                self._frontier.refund(host, target)
                if visit.outcome is not Outcome.NOT_ATTEMPTED or not target.followed:
                    self._report(visit)
            elif robots is None:
                self._frontier.put_back(host, target)
                return self._ask_for_robots(host, target, on_sent)
            else:
                return self._ask_for_page(host, target, robots, on_sent)
        return None

    def reason_to_leave(self, host: Host) -> str | None:
        """Why the host gets no further request in this round."""
        if (opted_out := self._opted_out()) and optouts.covering(opted_out, host.name):
            return "opted_out"
        if host.is_set_aside and not host.must_reread_robots(clock.now()):
            return "set_aside"
        return "host_paused" if host.is_paused(clock.now()) else None

    def _settle(self, host: Host, target: FetchItem, robots: RobotsFile | None) -> Visit | None:
        if not target.followed and (reason := self._rules.check(target.url)):
            return Visit(host, None, target, Outcome.EXCLUDED, reason)
        if target.kind == UrlKind.SITEMAP and target.is_new and (reason := self._sitemap_cap(host)):
            return Visit(host, None, target, Outcome.EXCLUDED, reason)
        if robots is None:
            return None
        if robots.failures:
            if target.guessed_scheme and target.is_new and robots.failure in _NO_HTTPS:
                plain = "http" + target.url.removeprefix("https")
                return Visit(host, None, target, Outcome.REDIRECT, "no_https", plain)
            return Visit(host, None, target, Outcome.NOT_ATTEMPTED, f"robots_{robots.failure}")
        if host.is_set_aside:
            return Visit(host, None, target, Outcome.NOT_ATTEMPTED, "set_aside")
        if target.is_new and host.urls_tried >= self._settings.traps.max_pages_per_host:
            return Visit(host, None, target, Outcome.NOT_ATTEMPTED, "host_full")
        if rule := robots.rules(self._settings.agent).forbidding_rule(target_of(target.request_url or target.url)):
            return Visit(host, None, target, Outcome.DENIED, f"robots.txt:{rule.line}: {rule.text[:200]}")
        return self._last_word(host, target) if self._last_word else None

    def _sitemap_cap(self, host: Host) -> str | None:
        if host.sitemaps >= self._settings.discovery.max_sitemaps_per_host:
            return "discovery.max_sitemaps_per_host"
        return (
            "discovery.max_urls_per_host" if host.sitemap_urls >= self._settings.discovery.max_urls_per_host else None
        )

    def _ask_for_page(self, host: Host, target: FetchItem, robots: RobotsFile, on_sent: OnReady) -> None:
        url = target.request_url or target.url
        is_sitemap_or_feed = target.kind in (UrlKind.SITEMAP, UrlKind.FEED)
        max_bytes = self._settings.discovery.max_bytes if is_sitemap_or_feed else None
        headers = target.headers or target.conditions()
        exchange = self._client.get(
            url, host.address, headers=headers, max_bytes=max_bytes, on_sent=on_sent, limit_for=self._limit_for
        )
        exchange = self._outage.judge(host, exchange)
        host.rest_after(exchange)
        visit = Visit(host, exchange, target, mime=mime_of(exchange))
        visit.site_signal = robots.rules(self._settings.agent).content_signal(target_of(url))
        self._judge(visit, target, exchange)
        if visit.outcome is None:
            target.repeats += exchange.failure not in _NEVER_ASKED
            self._frontier.put_back(host, target)
        else:
            host.urls_tried += target.is_new and not is_sitemap_or_feed
            host.sitemaps += target.is_new and target.kind == UrlKind.SITEMAP
        self._report(visit)

    def _limit_for(self, start: bytes) -> int:
        """A seed or a link may lead to a sitemap, with nothing to say so beforehand."""
        return self._settings.discovery.max_bytes if looks_like_sitemap(None, start) else 0

    def _judge(self, visit: Visit, target: FetchItem, exchange: Exchange) -> None:
        """Leaves the outcome unset where the target needs another request."""
        may_repeat = target.repeats < _MAX_REPEATS
        if exchange.failure in _NEVER_ASKED or (exchange.failure is Failure.STALE_CONNECTION and may_repeat):
            return
        outcome = Outcome.RETRY if exchange.failure else outcome_of_status(exchange.status)
        if outcome is Outcome.NOT_MODIFIED and not target.conditions():
            outcome = Outcome.RETRY
        elif exchange.status == 200 and target.earlier and target.earlier.payload_sha1 == sha1(exchange.body).digest():
            outcome = Outcome.NOT_MODIFIED
        if outcome in (Outcome.RETRY, Outcome.GONE):
            visit.reason = trouble_of(exchange)
        elif outcome is Outcome.REDIRECT:
            location = location_of(exchange)
            key = location and self._keys.one(location, exchange.url)
            if not key:
                outcome, visit.reason = Outcome.GONE, "unusable_redirect"
            elif key != target.url:
                visit.redirect_to = key
            elif location != exchange.url and may_repeat:
                # The server insists on a spelling that we normalise away.
                target.request_url = None if location == key else location
                return
            else:
                visit.redirect_to, visit.reason = key, "redirect_loop"
        visit.outcome = outcome

    def _ask_for_robots(self, host: Host, wanted_by: FetchItem, on_sent: OnReady) -> None:
        hop = self._robots_hops.pop(host.key, None) or first_hop(origin_of(wanted_by.url))
        if host_of(hop.url) == host.name:
            exchange = self._client.get(hop.url, host.address, max_bytes=MAX_ROBOTS_BYTES, on_sent=on_sent)
        else:
            exchange = self._ask_elsewhere(host, hop.url, on_sent)
        exchange = self._outage.judge(host, exchange)
        visit = Visit(host, exchange, mime=mime_of(exchange), wanted_by=wanted_by)
        if exchange.failure in NOT_THE_HOSTS_FAULT:
            self._robots_hops[host.key] = hop
        elif following := next_hop(host, hop, exchange, self._opted_out()):
            self._robots_hops[host.key] = following
        # A host that is visited only for other sites' images is not ours to explore.
        elif self._settings.discovery.sitemaps and wanted_by.kind != UrlKind.REQUISITE:
            visit.sitemaps = self._sitemaps(host.robots[hop.origin], hop)
        # A failure defers its origin on a ladder of its own: the host's other scheme or port may be fine.
        host.rest_after(exchange, blameless=True)
        self._report(visit)

    def _sitemaps(self, robots: RobotsFile, hop: RobotsHop) -> FoundLinks | None:
        if robots.failures:
            return None
        return sitemap_links(self._settings, self._keys, robots.rules(self._settings.agent), hop.origin, hop.url)

    def _ask_elsewhere(self, host: Host, url: str, on_sent: OnReady) -> Exchange:
        """The one request that goes to a host which this task need not own."""
        started, name = clock.now(), host_of(url)
        answer = self._resolver.resolve(name)
        if answer.failure:
            return Exchange(url, "", started, clock.now(), answer.failure, f"{name} has no address")
        if host.address in answer.addresses:
            return self._client.get(url, host.address, max_bytes=MAX_ROBOTS_BYTES, on_sent=on_sent)
        on_sent()  # The host's own address is not needed, and its other hosts may go on.
        return self._client.get(url, answer.addresses[0], max_bytes=MAX_ROBOTS_BYTES)
