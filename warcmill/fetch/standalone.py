"""Requests outside any crawl, as `inspect` and `teach` make them."""

from collections.abc import Sequence
from functools import partial
from typing import NoReturn, cast

import gevent

from warcmill import clock
from warcmill.config.settings import Settings
from warcmill.crawldb.schemas import LISTED_HOSTS
from warcmill.crawldb.states import Outcome
from warcmill.errors import UsageError, WarcmillError
from warcmill.fetch.downloader import Downloader
from warcmill.fetch.fetch_item import FetchItem
from warcmill.fetch.host import Host
from warcmill.fetch.results import Attempt, PageResult, RobotsResult, Skipped
from warcmill.fetch.scheduler import Scheduler
from warcmill.fetch.task_group import TaskGroup
from warcmill.net.guard import AddressGuard
from warcmill.parse.robots import MAX_ROBOTS_BYTES
from warcmill.records import Exchange
from warcmill.urls import host_key, host_of, origin_of

_TICK = 0.01


class StandaloneFetcher:
    """Fetches single URLs through the scheduler and downloader that a crawl uses, and stores nothing."""

    def __init__(self, settings: Settings, tasks: TaskGroup, opted_out: frozenset[str]) -> None:
        clock.synchronise()
        self._settings = settings
        self._scheduler = Scheduler(settings.address_delay, tasks)
        self._downloader = tasks.closing(Downloader(settings, self._scheduler, lambda: opted_out))
        self._downloader.get_foreign_robots = self._get_foreign_robots
        self._hosts: dict[str, Host] = {}
        tasks.spawn(self._dispatch)

    def fetch(self, url: str, headers: Sequence[tuple[str, str]] = ()) -> PageResult:
        """Fetches a URL, after its robots.txt. Raises WarcmillError, with the cause, if there is no response."""
        item = FetchItem(url, 0, 0, 0, is_new=False, headers=tuple(headers))
        requests: list[RobotsResult | Attempt] = []
        result = self._downloader.fetch_and_wait(self._host(url), item, requests.append)
        if isinstance(result, Skipped):
            raise WarcmillError(_explain(result, requests[-1].exchange.detail if requests else ""))
        if failure := result.exchange.failure:
            raise WarcmillError(f"{url} could not be fetched: {failure} ({result.exchange.detail}).")
        return result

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
            row = {"host": name, "host_key": host_key(name), "address": self._resolve(name)}
            self._hosts[name] = Host(dict.fromkeys(LISTED_HOSTS.schema.names) | row, self._settings)
            self._scheduler.add(self._hosts[name])
        return self._hosts[name]

    def _resolve(self, name: str) -> str:
        answer = self._downloader.resolver.resolve(name)
        if answer.failure:
            raise WarcmillError(f"{name} has no IP address: {answer.failure}. Check its spelling, and dns.servers.")
        guard = AddressGuard(self._settings.allow_private, self._settings.allow_ranges)
        if address := next(filter(guard.allows, answer.addresses), None):
            return address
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
