"""Everything that keeps one URL from being fetched, in words. Each obstacle says what would lift it."""

from collections.abc import Iterator
from typing import NamedTuple

from warcmill.config.settings import Settings
from warcmill.crawldb import optouts
from warcmill.crawldb.crawl import Crawl
from warcmill.net.guard import AddressGuard
from warcmill.parse.robots import parse_robots
from warcmill.reports.lookup import Row
from warcmill.reports.tables import plain
from warcmill.urls import host_key, host_of, is_address, origin_of, registered_domain, target_of

_HOLDS = {
    "private_address": "{host} is at {cause}, which is not a public address. Use --allow-private, or allow_ranges.",
    "no_dns": "{host} has no address in DNS ({cause}).",
    "set_aside": "{host} is set aside: its robots.txt says {cause}, which is over fetch.max_crawl_delay.",
    "robots_deferred": "{origin}/robots.txt could not be read ({cause}), and nothing there is fetched until it can.",
    "host_paused": "{host} is paused after {cause}.",
}


class Obstacle(NamedTuple):
    kind: str
    message: str
    until: str | None = None  # when it is tried again, for one that may pass by itself


def by_rules(crawl: Crawl, url: str, row: Row | None) -> Iterator[Obstacle]:
    stored, today = row and row["excluded_by"], crawl.url_rules().check(url)
    if reason := today or stored:
        stale = "" if today else ". If the rule has changed since, `warcmill db refilter` lets it in."
        yield Obstacle("excluded", f"Kept out by {reason}{stale}")
    if name := optouts.covering(optouts.hosts(crawl.store), host_of(url)):
        yield Obstacle("opted_out", f"{name} has opted out. See `warcmill optout list`.")


def by_bounds(settings: Settings, url: str, row: Row | None, scope: list[Row]) -> Iterator[Obstacle]:
    """`row` has the columns of bounds.sql."""
    if row and row["is_free"]:
        return
    kind = settings.scope
    name = host_of(url) if kind == "host" else registered_domain(host_of(url))
    if kind != "any" and {"host_key": host_key(name), "kind": kind} not in scope:
        yield Obstacle("out_of_scope", f"Out of scope: no seed is on the {kind} {name}. Add one, or widen --scope.")
    if row is None:
        return
    if row["too_deep"]:
        yield Obstacle("too_deep", f"Its depth is {row['depth']}, and --depth is {settings.depth}.")
    if row["off_topic"]:
        longest = settings.focus.tunnel
        yield Obstacle("off_topic", f"It lies behind {row['tunnel']} off-topic pages, and focus.tunnel is {longest}.")
    if row["low_score"]:
        least = settings.generate.min_score
        yield Obstacle("low_score", f"Its score, {row['importance']:.4g}, is below generate.min_score, {least:g}.")


def by_host_limit(settings: Settings, row: Row | None, host: Row | None) -> Iterator[Obstacle]:
    most = settings.traps.max_pages_per_host
    if host and host["urls_tried"] >= most and not (row and row["last_fetch"]):
        yield Obstacle("host_full", f"{host['host']} has reached traps.max_pages_per_host, {most:,}.")


def by_robots(settings: Settings, url: str, row: Row | None, host: Row | None) -> Iterator[Obstacle]:
    origin = origin_of(url)
    files = host["robots"] if host else []
    file = next((one for one in files if one["origin"] == origin and not one["failures"]), None)
    if file:
        target = target_of((row and row["request_url"]) or url)
        if rule := parse_robots(file["body"], settings.agent).forbidding_rule(target):
            yield Obstacle("denied", f"Forbidden by {origin}/robots.txt:{rule.line}: {rule.text}")
    elif row and row["state"] == "denied":
        yield Obstacle("denied", f"Forbidden by {origin}/{row['reason']}")


def by_holds(settings: Settings, url: str, holds: list[Row]) -> Iterator[Obstacle]:
    host = host_of(url)
    # No look-up is needed to know this, so it can be said of a host that was never tried.
    if not holds and is_address(host):
        allowed = AddressGuard(settings.allow_private, settings.allow_ranges).allows(host.strip("[]"))
        holds = (
            [] if allowed else [{"hold": "private_address", "host": host, "origin": None, "cause": host, "until": None}]
        )
    for hold in holds:
        if hold["origin"] in (None, origin_of(url)):
            words = _HOLDS[hold["hold"]].format_map(hold | {"cause": hold["cause"] or "a Retry-After"})
            yield Obstacle(hold["hold"], words, plain(hold["until"]))
