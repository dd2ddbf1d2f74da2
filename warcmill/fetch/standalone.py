"""Requests outside any crawl, as `inspect` and `teach` make them."""

from collections.abc import Sequence
from functools import partial
from itertools import count
from typing import NoReturn, cast

import gevent

from warcmill import clock
from warcmill.config.settings import Settings
from warcmill.crawldb.schemas import LISTED_HOSTS
from warcmill.crawldb.states import Outcome
from warcmill.errors import UsageError, WarcmillError
from warcmill.fetch.downloader import Downloader
from warcmill.fetch.fetch_item import FetchItem
from warcmill.fetch.guesses import NO_SERVER
from warcmill.fetch.host import CONNECT_FAILURES, Host
from warcmill.fetch.results import Attempt, PageResult, RobotsResult, Skipped
from warcmill.fetch.scheduler import Scheduler
from warcmill.fetch.task_group import TaskGroup
from warcmill.net.guard import AddressGuard
from warcmill.parse.robots import MAX_ROBOTS_BYTES
from warcmill.records import Exchange, Failure
from warcmill.urls import host_key, host_of, origin_of, port_of, registered_domain, www_twin
from warcmill.urls.scoping import reach_of

_TICK = 0.01


class NoAnswer(WarcmillError):
    """The request, or that for robots.txt before it, got no HTTP answer."""

    def __init__(self, message: str, failure: str = "") -> None:
        super().__init__(message)
        self.failure = failure


class NoServer(NoAnswer):
    """The host has no IP address, or nothing there has answered."""


class StandaloneFetcher:
    """Fetches single URLs through the scheduler and downloader that a crawl uses, and stores nothing."""

    def __init__(
        self, settings: Settings, tasks: TaskGroup, opted_out: frozenset[str], seeds: Sequence[str] = ()
    ) -> None:
        """`seeds` are the URLs that the user has named, which decide where credentials may go."""
        clock.synchronise()
        self._settings = settings
        self._scheduler = Scheduler(settings.address_delay, tasks)
        self._downloader = tasks.closing(Downloader(settings, self._scheduler, lambda: opted_out))
        self._downloader.get_foreign_robots = self._get_foreign_robots
        self._downloader.reads_tdmrep = bool(settings.discovery.tdmrep)
        self._seeds = seeds
        self._numbers = count()
        self._hosts: dict[str, Host] = {}
        tasks.spawn(self._dispatch)

    def fetch(self, url: str, headers: Sequence[tuple[str, str]] = ()) -> PageResult:
        """Fetches a URL, after its robots.txt. Raises WarcmillError, with the cause, if there is no response."""
        item = FetchItem(url, 0, 0, 0, is_new=False, headers=tuple(headers))
        requests: list[RobotsResult | Attempt] = []
        result = self._downloader.fetch_and_wait(self._host(url), item, requests.append)
        if isinstance(result, Skipped):
            failure = requests[-1].exchange.failure if requests else None
            if failure in CONNECT_FAILURES and self._move_on(result.host):
                return self.fetch(url, headers)
            message = _explain(result, requests[-1].exchange.detail if requests else "")
            robots = result.host.robots.get(origin_of(url))
            if not failure and robots and robots.failures and robots.failure in tuple(Failure):  # at an earlier URL
                failure = Failure(robots.failure)
            raise (
                (NoServer if failure in NO_SERVER else NoAnswer)(message, failure)
                if failure
                else WarcmillError(message)
            )
        if failure := result.exchange.failure:
            raise NoAnswer(f"{url} could not be fetched: {failure} ({result.exchange.detail}).", failure)
        return result

    @property
    def hosts(self) -> list[Host]:
        """Those that it has asked."""
        return list(self._hosts.values())

    def _get_foreign_robots(self, url: str) -> Exchange:
        host, client = self._host(url), self._downloader.client
        if host.is_paused(clock.now()):
            raise WarcmillError(_explain_pause(host))
        may_send = partial(self._scheduler.may_send, host)

        def turn() -> Exchange:
            exchange = client.get(url, host.address, max_bytes=MAX_ROBOTS_BYTES, on_sent=may_send)
            host.after_request(exchange, blameless=True)
            return exchange

        return cast(Exchange, self._scheduler.call(host, turn))  # This scheduler is never closed.

    def _dispatch(self) -> NoReturn:
        while True:
            self._scheduler.start_turn(clock.now())
            gevent.sleep(_TICK)

    def _host(self, url: str) -> Host:
        name = host_of(url)
        if name not in self._hosts:
            if self._downloader.has_opted_out(name):
                raise WarcmillError(f"{url} is on a site that has opted out of this crawl.")
            self._add(name, self._resolve(name), 0)
        return self._hosts[name]

    def _move_on(self, host: Host) -> bool:
        """Goes to the host's next IP address, and returns whether this origin has one left to try."""
        tried = host.addresses.index(host.address) + 1
        if host.other_addresses:
            self._add(host.name, host.addresses, tried if tried <= host.other_addresses else 0)
        return tried <= host.other_addresses

    def _add(self, name: str, addresses: list[str], number: int) -> None:
        row = {
            "host": name,
            "host_key": f"{host_key(name)} {next(self._numbers)}",  # The scheduler takes each key only once.
            "address": addresses[number],
            "addresses": addresses,
            "seed_ports": [port_of(url) for url in self._seeds if _is_of_the_site(name, url)],
            "has_http_seed": any(
                url.startswith("http:") and host_of(url) in (name, www_twin(name)) for url in self._seeds
            ),
        }
        self._hosts[name] = Host(dict.fromkeys(LISTED_HOSTS.schema.names) | row, self._settings)
        self._scheduler.add(self._hosts[name])

    def _resolve(self, name: str) -> list[str]:
        answer = self._downloader.resolver.resolve(name)
        if answer.failure:
            raise NoServer(
                f"{name} has no IP address: {answer.failure}. Check its spelling, and dns.servers.", answer.failure
            )
        guard = AddressGuard(self._settings.allow_private, self._settings.allow_ranges)
        if addresses := list(filter(guard.allows, answer.addresses)):
            return addresses
        raise UsageError(
            f"{name} is at {', '.join(answer.addresses)}, which is not a public IP address. If the site is yours, "
            "add --allow-private. A link-local range must be named in allow_ranges."
        )


def _explain(skipped: Skipped, detail: str) -> str:
    host, origin = skipped.host, origin_of(skipped.item.url)
    if skipped.outcome is Outcome.DENIED:
        return f"{skipped.item.request_url or skipped.item.url} is forbidden by {origin}/{skipped.reason}"
    if (robots := host.robots.get(origin)) and robots.failures:
        cause = f"{robots.failure} ({detail})" if detail else robots.failure
        return f"{origin}/robots.txt could not be read: {cause}. No page is fetched until it can be."
    if host.is_too_slow:
        return (
            f"{origin}/robots.txt asks for a Crawl-delay of {host.crawl_delay:g} s, so the host is skipped. "
            "Raise fetch.max_crawl_delay to wait that long."
        )
    return _explain_pause(host)


def _explain_pause(host: Host) -> str:
    return f"{host.name} has failed or asked for a pause. Try again in {host.next_request - clock.now():.0f} s."


def _is_of_the_site(host: str, seed: str) -> bool:
    """On a platform, the other hosts of the seed's domain are strangers'."""
    own = host_of(seed)
    return host == own or (reach_of(seed)[1] is None and registered_domain(host) == registered_domain(own))
