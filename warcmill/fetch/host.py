"""What a fetch task knows of one host."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from warcmill import clock
from warcmill.config.settings import Settings
from warcmill.crawldb.scope import WHOLE_HOST
from warcmill.crawldb.states import Outcome
from warcmill.fetch.fetch_item import FetchItem
from warcmill.fetch.traps.site import SiteTraps
from warcmill.net.access import HostAccess, SiteAccess
from warcmill.net.politeness.backoff import (
    FIRST_SUCCESS_RATE,
    PATIENCE,
    parse_retry_after,
    pause_after,
    strikes_after,
    success_rate_after,
)
from warcmill.parse.robots import Access, RobotsRules, parse_robots, policy_for_status
from warcmill.parse.robots.rights import Reservations, parse_tdmrep
from warcmill.records import NOT_THE_HOSTS_FAULT, Exchange, Failure, UrlKind
from warcmill.urls import authority_of, origin_of

_ROBOTS_LIFE = 86_400.0
_TDMREP_LIFE = 7 * _ROBOTS_LIFE
_MAX_ADDRESSES_TRIED = 4
CONNECT_FAILURES = (Failure.REFUSED, Failure.UNREACHABLE, Failure.TIMEOUT)


@dataclass(slots=True)
class RobotsFile:
    """An origin's robots.txt. With `failures` it could not be read, and the origin is deferred until `expires`."""

    status: int
    body: bytes
    fetched: float
    expires: float
    failures: int = 0
    failure: str | None = None
    _rules: RobotsRules | None = field(default=None, repr=False)

    def rules(self, agent: str) -> RobotsRules:
        if self._rules is None:
            self._rules = parse_robots(self.body, agent)
        return self._rules


class Host:
    """A host's robots.txt files, back-off and counts. It starts and ends as a row of `hosts`.

    Others may read its attributes, but only its own methods change them.
    """

    def __init__(self, row: dict[str, Any], settings: Settings) -> None:
        """`row` is one of LISTED_HOSTS."""
        self._settings = settings
        self.name: str = row["host"]
        self.key: str = row["host_key"]
        self.address: str = row["address"] or ""
        self.addresses: list[str] = row["addresses"] or []
        self.lookup_failure = Failure(row["lookup_failure"]) if row["lookup_failure"] else None
        self._addresses_expire: int | None = row["addresses_expire"]
        self._unreachable = False
        self.site = settings.site(self.name)
        self._own_delay = settings.delay if self.site.delay is None else self.site.delay
        self.prefixes = WHOLE_HOST if row.get("prefixes") is None else frozenset(row["prefixes"])
        self.has_www, self.has_twin = bool(row.get("has_www")), bool(row.get("has_twin"))
        self.has_earlier_pages = bool(row["pages"])
        self._seed_ports, self._has_http_seed = tuple(row.get("seed_ports") or ()), bool(row.get("has_http_seed"))
        self._access: HostAccess | None = None
        self.adopt(row)

    def adopt(self, row: dict[str, Any]) -> None:
        """Takes over what an earlier task learnt. The IP address stays ours, since the partition depends on it."""
        self.robots = {
            file["origin"]: RobotsFile(
                file["status"],
                file["body"],
                file["fetched"] / 1000,
                file["expires"] / 1000,
                file["failures"],
                file["failure"],
            )
            for file in row["robots"] or ()
        }
        self.crawl_delay: float = row["crawl_delay"] or 0.0
        # A row from the future was written before the clock was set back. Its pause counts from now.
        set_back = max(0, (row["updated"] or 0) / 1000 - clock.now())
        self.next_request: float = (row["next_request"] or 0) / 1000 - set_back
        # As `next_request`, but without our own back-off.
        self.earliest_request: float = (row.get("earliest_request") or row["next_request"] or 0) / 1000 - set_back
        self.strikes: int = row["strikes"] or 0
        self.last_failure: str | None = row["last_failure"]
        self.urls_tried: int = row["urls_tried"] or 0
        self.requests: int = row["requests"] or 0
        self.pages: int = row["pages"] or 0
        self.errors: int = row["errors"] or 0
        self.success_rate: float = FIRST_SUCCESS_RATE if row["success_rate"] is None else row["success_rate"]
        self.sitemaps: int = row["sitemaps"] or 0
        self.sitemap_urls: int = row["sitemap_urls"] or 0
        self._cookies: str | None = row.get("cookies")
        self._tdmrep: dict[str, tuple[float, Reservations]] = json.loads(row.get("tdmrep") or "{}")
        self._learnt = {name: row.get(name) for name in ("patterns", "traps", "trials")}

    @cached_property
    def traps(self) -> SiteTraps:
        return SiteTraps(self._learnt if self._settings.traps.learn else {})

    def access(self, shared: SiteAccess) -> HostAccess:
        """Its headers and cookies."""
        self._access = self._access or HostAccess(
            shared, self.name, self._cookies, self._seed_ports, has_http_seed=self._has_http_seed
        )
        return self._access

    @property
    def cookie_version(self) -> int:
        return self._access.cookie_version if self._access else 0

    @property
    def is_full(self) -> bool:
        return self.urls_tried >= (self.site.max_pages or self._settings.traps.max_pages_per_host)

    @property
    def delay(self) -> float:
        """The seconds between its requests. Past the cap on Crawl-delay, only robots.txt is still requested."""
        return max(self._own_delay, min(self._asked_delay, self._settings.fetch.max_crawl_delay))

    @property
    def is_too_slow(self) -> bool:
        """Whether its Crawl-delay is over the cap, so that its URLs are skipped with the reason `set_aside`."""
        return self._asked_delay > max(self._settings.fetch.max_crawl_delay, self._own_delay)

    @property
    def _asked_delay(self) -> float:
        return 0 if self.site.ignore_robots else self.crawl_delay

    @property
    def other_addresses(self) -> int:
        """How many more of its IP addresses are worth a try before it counts as unreachable."""
        return max(0, min(len(self.addresses), _MAX_ADDRESSES_TRIED) - 1)

    @property
    def is_slow(self) -> bool:
        """Whether its last failure was to run out of time, its own or a round's."""
        return self.last_failure in (Failure.TIMEOUT, Failure.CANCELLED)

    def is_paused(self, now: float) -> bool:
        """Whether its next request is further off than a task waits."""
        return self.next_request - now > max(self.delay, PATIENCE) + 0.01

    def must_reread_robots(self, now: float) -> bool:
        """Whether a file that may have set the Crawl-delay has expired, or was lost with a killed task."""
        return min((file.expires for file in self.robots.values() if not file.failures), default=0) <= now

    def fresh_robots(self, url: str) -> RobotsFile | None:
        """The robots.txt of the URL's origin, unless it has yet to be requested or has expired."""
        file = self.robots.get(origin_of(url))
        return file if file and file.expires > clock.now() else None

    def keep_robots(self, origin: str, exchange: Exchange) -> None:
        """Stores an origin's robots.txt, from the last exchange of the chain that began at its /robots.txt."""
        access = policy_for_status(exchange.status)
        # Half a file may lack the very rule that concerns us. The size limit is the RFC's own.
        unreadable = exchange.still_encoded or exchange.truncated not in (None, "length")
        if access is Access.DEFER or (access is Access.USE_RULES and unreadable):
            self.defer(origin, exchange)
            return
        body = exchange.body if access is Access.USE_RULES else b""
        self.robots[origin] = RobotsFile(exchange.status, body, exchange.ended, exchange.ended + _ROBOTS_LIFE)
        self.robots = {
            name: file for name, file in self.robots.items() if file.failures or file.expires > exchange.ended
        }
        agent = self._settings.agent
        self.crawl_delay = max(file.rules(agent).crawl_delay or 0.0 for file in self.robots.values())

    def defer(self, origin: str, exchange: Exchange) -> None:
        """Stops requests to an origin whose robots.txt could not be read, for longer each time."""
        failures = min(self.robots[origin].failures if origin in self.robots else 0, 1000) + 1
        waits = self._settings.fetch.retry_waits
        step = max(1, failures - self.other_addresses) if exchange.failure in CONNECT_FAILURES else failures
        until = exchange.ended + waits[min(step, len(waits)) - 1]
        self.robots[origin] = RobotsFile(exchange.status, b"", exchange.ended, until, failures, failure_name(exchange))

    def reservations(self, url: str) -> Reservations | None:
        """The rules of the tdmrep.json for a URL, unless that has yet to be requested or has expired."""
        expires, rules = self._tdmrep.get(authority_of(url), (0, []))
        return rules if expires > clock.now() else None

    def keep_tdmrep(self, exchange: Exchange) -> None:
        """One file serves both schemes. Unlike robots.txt, it defers no page if it cannot be read."""
        site, has_failed = authority_of(exchange.url), exchange.failure or is_error(exchange, None)
        rules = parse_tdmrep(exchange.body) if exchange.status == 200 else []
        if has_failed or exchange.block:
            rules = self._tdmrep.get(site, (0, []))[1]
        is_final = not has_failed and not 300 <= exchange.status < 400
        self._tdmrep[site] = exchange.ended + (_TDMREP_LIFE if is_final else _ROBOTS_LIFE), rules

    def after_request(
        self, exchange: Exchange, item: FetchItem | None = None, outcome: Outcome | None = None, blameless: bool = False
    ) -> None:
        """Updates the back-off after any request. `item` is None for robots.txt."""
        self.rest_after(exchange, blameless=blameless)
        if exchange.status and self.last_failure == Failure.CANCELLED:
            self.last_failure = None
        if is_error(exchange, item):
            self.last_failure = failure_name(exchange)
            self.success_rate = success_rate_after(self.success_rate, False)
        elif outcome in (Outcome.SUCCESS, Outcome.NOT_MODIFIED):
            self.success_rate = success_rate_after(self.success_rate, True)
        if item and outcome and item.is_new:
            self.urls_tried += item.kind not in (UrlKind.SITEMAP, UrlKind.FEED)
            self.sitemaps += item.kind == UrlKind.SITEMAP

    def after_cut_off(self) -> None:
        """Notes that the end of a round cancelled its request. That is no strike, but the next round waits for it."""
        if not self.strikes:
            self.last_failure = Failure.CANCELLED.value

    def after_deferral(self, item: FetchItem) -> None:
        """Takes back the count of a page that is left for a later round, where it will be new once more."""
        self.urls_tried -= item.is_new

    def count(self, *, requests: int = 0, errors: int = 0, pages: int = 0, sitemap_urls: int = 0) -> None:
        """Adds to its totals. That is done when a result is recorded, so that they agree with every checkpoint."""
        self.requests += requests
        self.errors += errors
        self.pages += pages
        self.sitemap_urls += sitemap_urls

    def rest_after(self, exchange: Exchange, *, blameless: bool = False) -> None:
        """Sets `next_request`. A `blameless` exchange earns no strike, though its Retry-After holds."""
        if not blameless:
            self.strikes = strikes_after(self.strikes, exchange, self.success_rate if self.pages else 0)
        retry_after = None
        if exchange.status >= 300 and (value := exchange.header("retry-after")):
            retry_after = parse_retry_after(value, exchange.ended, exchange.header("date"))
        pause = pause_after(self.delay, self.strikes, exchange.ended - exchange.started, retry_after)
        self.next_request = exchange.ended + pause
        self.earliest_request = exchange.ended + pause_after(self.delay, 0, 0, retry_after)
        self._unreachable = exchange.failure in CONNECT_FAILURES

    def inherit_pause(self, last_request: float, until: float, crawl_delay: float) -> None:
        """Keeps a pause that an earlier task has not recorded, and that the host may have asked for."""
        self.crawl_delay = max(self.crawl_delay, crawl_delay)
        when = max(until, last_request + self.delay)
        self.next_request = max(self.next_request, when)
        self.earliest_request = max(self.earliest_request, when)

    def row(self, now: float) -> dict[str, Any]:
        address = self.address
        if self._unreachable and address in self.addresses:
            address = self.addresses[(self.addresses.index(address) + 1) % len(self.addresses)]
        return {
            "host": self.name,
            "host_key": self.key,
            "address": address or None,
            "addresses": self.addresses,
            "addresses_expire": self._addresses_expire,
            "robots": [
                {
                    "origin": origin,
                    "status": file.status,
                    "body": file.body,
                    "fetched": milliseconds(file.fetched),
                    "expires": milliseconds(file.expires),
                    "failures": file.failures,
                    "failure": file.failure,
                }
                for origin, file in self.robots.items()
            ],
            "crawl_delay": self.crawl_delay or None,
            "next_request": milliseconds(self.next_request) + 1,
            "earliest_request": milliseconds(self.earliest_request) + 1,
            "strikes": self.strikes,
            "last_failure": self.last_failure,
            "urls_tried": self.urls_tried,
            "requests": self.requests,
            "pages": self.pages,
            "errors": self.errors,
            "success_rate": self.success_rate,
            "sitemaps": self.sitemaps,
            "sitemap_urls": self.sitemap_urls,
            "updated": milliseconds(now),
            "cookies": self._access.stored_cookies() if self._access else self._cookies,
            "tdmrep": json.dumps(self._tdmrep) if self._tdmrep else None,
            **(self.traps.columns() if self._settings.traps.learn else self._learnt),
        }


def is_error(exchange: Exchange, item: FetchItem | None) -> bool:
    """Whether a request counts against its host. A missing robots.txt or sitemap does not."""
    if exchange.failure:
        return exchange.failure not in NOT_THE_HOSTS_FAULT
    return (
        bool(exchange.block and item)
        or exchange.status >= (400 if item and item.kind is None else 500)
        or exchange.status == 429
    )


def failure_name(exchange: Exchange) -> str:
    """What went wrong with an exchange, as the tables name it."""
    if exchange.failure:
        return exchange.failure.value
    if exchange.block:
        return f"blocked_{exchange.block}"
    return f"http_{exchange.status}" if exchange.status >= 300 else "unreadable_body"


def milliseconds(seconds: float) -> int:
    """A time as the tables store it."""
    return int(seconds * 1000)
