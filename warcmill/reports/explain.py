"""What happened to one URL, or what keeps it out. Each obstacle's message says what would lift it."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import duckdb
import pyarrow.compute as pc

from warcmill.config.settings import Settings
from warcmill.config.url_policy import normaliser
from warcmill.crawldb import optouts
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.generate.candidates import Candidates
from warcmill.crawldb.manifest import CrawlDb, Manifest
from warcmill.crawldb.parquet import read_table
from warcmill.crawldb.schemas import URLS
from warcmill.crawldb.scope import Scope, is_in_scope
from warcmill.crawldb.segments import FetchList, load_segments, next_stage
from warcmill.errors import UsageError
from warcmill.net.guard import AddressGuard
from warcmill.parse.robots import parse_robots
from warcmill.parse.robots.rights import TDMREP_PATH
from warcmill.parse.seeds.seed import BadSeed, parse_seed
from warcmill.reports import standing
from warcmill.reports.lookup import Lookup, Row, first_row
from warcmill.reports.shortfalls import BLOCKS, nofollow_advice
from warcmill.reports.tables import connect, plain, reporting_damage, rows
from warcmill.storage import NotFound, Store
from warcmill.storage.concurrent import concurrently
from warcmill.urls import (
    authority_of,
    host_key,
    host_of,
    is_address,
    origin_of,
    registered_domain,
    resolve,
    target_of,
    www_twin,
)

MAX_PATH_LENGTH = 100

_HISTORY = """
    SELECT time, outcome, status, reason, redirect_to, segment FROM outcomes
    WHERE host_key = $key AND url = $url ORDER BY time
"""
_REQUESTS = """
    SELECT started AS time, if(failure IS NULL, 'requested', 'failed') AS outcome, status, failure AS reason,
        redirect_to, segment
    FROM requests WHERE host_key = $key AND url = $url ORDER BY started
"""
_LAST_PARSE = "SELECT parse_error, next_page FROM pages WHERE host_key = $key AND url = $url ORDER BY time DESC LIMIT 1"
_PAGE_BEFORE = "SELECT url FROM pages WHERE host_key = $key AND next_page = $url ORDER BY time DESC, url LIMIT 1"
_LINKS_TO = "SELECT source, kind, segment FROM links WHERE target = $url ORDER BY kind = 'nofollow', source LIMIT 1"
_VERDICTS = "SELECT pattern, verdict, weight, detail FROM verdicts WHERE regexp_matches($url, pattern) ORDER BY weight"
_OVER_BUDGET = (
    "Its host is new, and {domain} has used its budget of {budget:,} hosts (linking domains: {linking_domains:,}; "
    "distinct pages: {distinct_pages:,}, on {hosts:,} hosts). Add a seed there, or see generate.budget_domains."
)
_HOLDS = {
    "private_address": "{host} is at {cause}, which is not a public IP address. Use --allow-private, or allow_ranges.",
    "no_dns": "{host} has no IP address in DNS ({cause}).",
    "set_aside": "{host} is skipped: its robots.txt says {cause}, which is over fetch.max_crawl_delay.",
    "robots_deferred": "{origin}/robots.txt could not be read ({cause}), and nothing there is fetched until it can.",
    "host_paused": "{host} is paused after {cause}.",
}


class Obstacle(NamedTuple):
    """One reason why a URL is not fetched."""

    kind: str
    message: str
    until: str | None = None  # when it is tried again, for one that may pass by itself


_SITE_FILE = Obstacle(
    "site_file", "It is fetched before its site's pages, and is archived but not listed among the URLs."
)


@reporting_damage()
def explain(crawl: Crawl, spelling: str) -> dict[str, Any]:
    """Report a URL's row, or nulls if it has none, with its `history`, `path` from a seed and `obstacles`."""
    head = CrawlDb(crawl.store).head()
    lookup = Lookup(crawl.store, head)
    keys = _keys(crawl, spelling)
    url = max(keys, key=lambda key: _interest(first_row(lookup.url(key))))
    found, host = lookup.url(url), host_of(url)
    row = first_row(found)
    is_site_file = not row and target_of(url) in ("/robots.txt", TDMREP_PATH)
    logs = ["outcomes", "pages" if row else "links", *(["requests"] if is_site_file else [])]
    with connect(crawl, logs, head, host=host) as connection:
        connection.register("urls", found)
        for table in "hosts", "verdicts":
            connection.register(table, lookup.of_hosts(table, [host]))
        connection.register("scope", lookup.of_hosts("scope", [host, registered_domain(host)]))
        connection.register("domains", lookup.of_hosts("domains", [registered_domain(host)]))
        history = rows(connection, _REQUESTS if is_site_file else _HISTORY, {"key": host_key(host), "url": url})
        parse_facts = (
            _parse_facts(connection, url) if row else dict.fromkeys(("parse_error", "next_page", "previous_page"))
        )
        link = None if row else next(iter(rows(connection, _LINKS_TO, {"url": url})), None)
        in_the_way = [_SITE_FILE]
        if not (is_site_file and history):
            in_the_way = [] if row else [_why_absent(head, link, history)]
            in_the_way += *_obstacles(crawl, connection, url, row), *_pending(crawl.store, head, url)
        verdicts = rows(connection, _VERDICTS, {"url": url})
    candidates = Candidates(crawl.store, crawl.settings, int(time.time() * 1000), head.tables, frozenset(), [])
    referrer = row["referrer"] if row else link["source"] if link else None
    return plain(
        (row or dict.fromkeys(URLS.schema.names) | {"url": url, "referrer": referrer})
        | parse_facts
        | {
            "next_visit": _next_fetch(row, in_the_way),
            "obstacles": [obstacle._asdict() for obstacle in in_the_way],
            "path": _path(lookup, url, referrer),
            "history": history,
            "similar": [] if row or history else _similar(lookup, url),
            "verdicts": verdicts,
            "priority": candidates.priority_of(found) if row and not row["excluded_by"] else None,
        }
    )


def _parse_facts(connection: duckdb.DuckDBPyConnection, url: str) -> Row:
    """Return the last capture's parse error and next page, and the page that names this one as its next."""
    values = {"key": host_key(host_of(url)), "url": url}
    last = next(iter(rows(connection, _LAST_PARSE, values)), {"parse_error": None, "next_page": None})
    return last | {"previous_page": next((one["url"] for one in rows(connection, _PAGE_BEFORE, values)), None)}


def _keys(crawl: Crawl, spelling: str) -> list[str]:
    """Return the CrawlDB keys that a typed URL may mean: two if it has no scheme."""
    normalise = normaliser(crawl.settings).normalise
    if url := resolve(spelling):
        return [normalise(url)]
    seed = parse_seed(spelling)
    if isinstance(seed, BadSeed):
        raise UsageError(f"{spelling!r} is not a URL: {seed.reason}. Give one such as https://example.com/page.")
    guesses = [seed.url, resolve(seed.url.replace("https", "http", 1)) if seed.bare else None]
    return [normalise(url) for url in guesses if url]


def _similar(lookup: Lookup, url: str) -> list[str]:
    """Find the known URLs that differ from this one in scheme, port, www or a last slash."""
    host, (path, mark, query) = host_of(url), target_of(url).partition("?")
    names = list(filter(None, (host, www_twin(host))))
    origins = {f"{scheme}://{name}" for scheme in ("http", "https") for name in (*names, authority_of(url))}
    origins.update(
        file["origin"] for files in lookup.of_hosts("hosts", names)["robots"].to_pylist() for file in files or ()
    )
    paths = {path, path.rstrip("/") or "/", path.rstrip("/") + "/"}
    spellings = sorted((origin + one + mark + query for origin in origins for one in paths), key=host_of)
    return sorted(one for one in spellings if len(lookup.url(one, ("url",))))


def _interest(row: Row | None) -> int:
    return 0 if row is None else 1 if row["state"] == "redirect" else 2


def _why_absent(head: Manifest, link: Row | None, history: list[Row]) -> Obstacle:
    followable = [link] if link and link["kind"] != "nofollow" else []
    for segment in (seen["segment"] for seen in [*history, *followable]):
        if segment in head.pending:
            return Obstacle("pending", f"Found in segment {segment}, which updatedb has not applied yet.")
    if history or followable:
        return Obstacle("removed", "It was seen, but a rollback or refilter has taken it out of the CrawlDB.")
    if link:
        mend = nofollow_advice(host_of(link["source"]))
        return Obstacle(
            "nofollow", f"Every link to it is marked nofollow, such as the one on {link['source']} ({mend})"
        )
    return Obstacle("never_seen", "Never seen: it is not a seed, and no fetched page links to it.")


def _obstacles(crawl: Crawl, connection: duckdb.DuckDBPyConnection, url: str, row: Row | None) -> Iterator[Obstacle]:
    settings = crawl.settings
    standing.create_standings(connection, crawl)
    host = next(iter(rows(connection, "FROM hosts")), None)
    bounded = next(iter(standing.bounded_rows(connection, settings)), None)
    yield from _by_rules(crawl, url, row)
    yield from _by_bounds(settings, url, bounded, Scope(settings, connection.sql("FROM scope").to_arrow_table()))
    yield from _by_trap(settings, row, host)
    yield from _by_host_limit(settings, row, host)
    if row and row["block"]:
        yield Obstacle("blocked", f"The site answered with {BLOCKS[row['block']].what}. {BLOCKS[row['block']].advice}")
    if bounded and bounded["needs_budget"] and not (host and host["requests"]):
        yield from (
            Obstacle("over_budget", _OVER_BUDGET.format_map(one)) for one in rows(connection, "FROM spent_budgets")
        )
    yield from _by_robots(settings, url, row, host)
    yield from _by_holds(settings, url, rows(connection, "FROM holds"))


def _pending(store: Store, head: Manifest, url: str) -> Iterator[Obstacle]:
    key = host_key(host_of(url))

    def urls_of_host(listed: FetchList) -> list[str]:
        try:
            urls = read_table(store, listed.key("urls"), ["host_key", "url"], hosts=(key, key))
        except NotFound:  # applied and cleared away a moment ago
            return []
        return urls.filter(pc.field("host_key") == key)["url"].to_pylist()

    lists = [listed for segment in load_segments(store, head.pending) for listed in segment.lists]
    for listed, own in zip(lists, concurrently(store, urls_of_host, lists), strict=True):
        if own:
            subject, name = "It is" if url in own else "Its host is", listed.segment
            yield Obstacle("pending", f"{subject} in segment {name}, which waits for {next_stage(store, name)}.")


def _next_fetch(row: Row | None, in_the_way: list[Obstacle]) -> str | None:
    """Return when the URL is fetched next, or None if a lasting obstacle keeps it out."""
    if not row or not row["next_fetch"]:
        return None
    passing = ("pending", "denied", "blocked", *standing.HOLDS)
    if any(obstacle.kind not in passing for obstacle in in_the_way):
        return None
    return max([plain(row["next_fetch"]), *(obstacle.until for obstacle in in_the_way if obstacle.until)])


def _path(lookup: Lookup, url: str, referrer: str | None) -> list[str]:
    """Follow referrers back to a seed, for at most MAX_PATH_LENGTH steps."""
    path = [url]
    while referrer and referrer not in path and len(path) < MAX_PATH_LENGTH:
        path.insert(0, referrer)
        row = first_row(lookup.url(referrer, ("url", "referrer")))
        referrer = row["referrer"] if row else None
    return path


def _by_rules(crawl: Crawl, url: str, row: Row | None) -> Iterator[Obstacle]:
    """Yield the URL rule, trap or opt-out that keeps a URL out."""
    stored, today = row and row["excluded_by"], crawl.url_rules().check(url, *map((row or {}).get, ("kind", "depth")))
    if reason := today or stored:
        stale = "" if today else ". If the rule has changed since, the next crawl lets it in."
        yield Obstacle("excluded", f"Kept out by {reason}{stale}")
    if name := optouts.covering(optouts.hosts(crawl.store), host_of(url)):
        yield Obstacle("opted_out", f"{name} has opted out. See `warcmill optout list`.")


def _by_bounds(settings: Settings, url: str, row: Row | None, scope: Scope) -> Iterator[Obstacle]:
    """Yield the limits of scope, depth, topic and score that a URL is past. `row` has the columns of bounds.sql."""
    if row and row["is_free"]:
        return
    host, prefixes = host_of(url), scope.prefixes(host_of(url))
    if not is_in_scope(settings, prefixes, url, (row or {}).get("kind")):
        kind, name = ("domain", registered_domain(host)) if settings.scope == "domain" else ("host", host)
        folders = ", ".join(prefix if "?" in prefix else f"{prefix}/" for prefix in sorted(prefixes)[:3])
        cause = f"on {host}, the seeds bring in only {folders}" if prefixes else f"no seed brings in the {kind} {name}"
        yield Obstacle("out_of_scope", f"Out of scope: {cause}. Add a seed, or widen --scope.")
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


def _by_trap(settings: Settings, row: Row | None, host: Row | None) -> Iterator[Obstacle]:
    """Yield the learnt trap that holds a URL back, with its evidence."""
    for trap in (host and host["traps"]) or ():
        if settings.traps.learn and row and row["trap"] == trap["name"]:
            words = f"Held back by a learnt trap, {trap['name']}. {trap['evidence']} (traps.learn = false lets it in)"
            yield Obstacle("trap", words)


def _by_host_limit(settings: Settings, row: Row | None, host: Row | None) -> Iterator[Obstacle]:
    """Yield an obstacle if the URL is new and its host has reached its limit of pages."""
    own = host and settings.site(host["host"]).max_pages
    limit, name = (
        (own, "its site's max_pages") if own else (settings.traps.max_pages_per_host, "traps.max_pages_per_host")
    )
    if host and host["urls_tried"] >= limit and not (row and row["last_fetch"]):
        yield Obstacle("host_full", f"{host['host']} has reached {name}, {limit:,}.")


def _by_robots(settings: Settings, url: str, row: Row | None, host: Row | None) -> Iterator[Obstacle]:
    """Yield the robots.txt rule that forbids a URL."""
    if settings.site(host_of(url)).ignore_robots:
        return
    origin = origin_of(url)
    files = host["robots"] if host else []
    file = next((one for one in files if one["origin"] == origin and not one["failures"]), None)
    if file:
        target = target_of((row and row["request_url"]) or url)
        if rule := parse_robots(file["body"], settings.agent).forbidding_rule(target):
            yield Obstacle("denied", f"Forbidden by {origin}/robots.txt:{rule.line}: {rule.text}")
    elif row and row["state"] == "denied":
        yield Obstacle("denied", f"Forbidden by {origin}/{row['reason']}")


def _by_holds(settings: Settings, url: str, holds: list[Row]) -> Iterator[Obstacle]:
    """Yield what holds back the URL's whole host or origin for now, such as failed DNS."""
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
