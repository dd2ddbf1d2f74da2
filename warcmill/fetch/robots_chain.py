"""The requests that lead to one origin's robots.txt: its own URL, and then up to five redirects (RFC 9309, 2.3.1.2)."""

from typing import NamedTuple

from warcmill.config.settings import Settings
from warcmill.crawldb import optouts
from warcmill.fetch.host import Host
from warcmill.fetch.parsing.found_links import FoundLinks
from warcmill.fetch.parsing.link_keys import LinkKeys
from warcmill.fetch.results import location_of
from warcmill.parse.robots import RobotsRules
from warcmill.records import Exchange, LinkKind
from warcmill.urls import host_of, origin_of, target_of

_MAX_REDIRECTS = 5


class RobotsHop(NamedTuple):
    """One request on the way to an origin's robots.txt."""

    origin: str  # whose rules are wanted
    url: str  # the one to request
    redirects: int


def first_hop(origin: str) -> RobotsHop:
    """The request for an origin's own /robots.txt."""
    return RobotsHop(origin, f"{origin}/robots.txt", 0)


def next_hop(host: Host, hop: RobotsHop, exchange: Exchange, opted_out: frozenset[str]) -> RobotsHop | None:
    """The request that follows `exchange`, or None if `host` now holds the origin's file or its deferral."""
    location = location_of(exchange)
    if location and optouts.covering(opted_out, host_of(location)):
        host.defer(hop.origin, exchange)  # rules that we may not read are no permission
        return None
    if location and hop.redirects < _MAX_REDIRECTS:
        return RobotsHop(hop.origin, location, hop.redirects + 1)
    host.keep_robots(hop.origin, exchange)
    # A chain that ends at the robots.txt of the host's other scheme or port has answered for that origin too.
    is_own_file = not location and host_of(hop.url) == host.name and target_of(hop.url) == "/robots.txt"
    if is_own_file and origin_of(hop.url) != hop.origin:
        host.keep_robots(origin_of(hop.url), exchange)
    return None


def sitemap_links(settings: Settings, keys: LinkKeys, rules: RobotsRules, origin: str, url: str) -> FoundLinks:
    """The sitemaps that an origin's robots.txt, read at `url`, names. With none, /sitemap.xml is tried."""
    named = [keys.one(href, url) for href in rules.sitemaps[: settings.discovery.max_sitemaps_per_host]]
    return FoundLinks.of(named or [f"{origin}/sitemap.xml"], LinkKind.SITEMAP)
