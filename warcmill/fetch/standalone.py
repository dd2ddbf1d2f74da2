"""Requests outside any crawl, under a crawl's manners."""

from collections.abc import Sequence

import gevent

from warcmill import clock
from warcmill.config.settings import Settings
from warcmill.crawldb import optouts
from warcmill.crawldb.schemas import LISTED_HOSTS
from warcmill.errors import UsageError, WarcmillError
from warcmill.fetch.clients import client_for
from warcmill.fetch.host import Host, RobotsFile
from warcmill.fetch.robots_chain import RobotsHop, first_hop, next_hop
from warcmill.net.dns import Resolver
from warcmill.net.guard import AddressGuard
from warcmill.parse.robots import MAX_ROBOTS_BYTES
from warcmill.records import Exchange, Failure
from warcmill.urls import host_of, origin_of, target_of


class Guest:
    """Sends one request at a time, each after its host's delay and its address's."""

    def __init__(self, settings: Settings, opted_out: frozenset[str] = frozenset()) -> None:
        clock.synchronise()
        self._settings = settings
        self._opted_out = opted_out
        self._guard = AddressGuard(settings.allow_private, settings.allow_ranges)
        self._resolver = Resolver(settings.dns.servers, settings.dns.timeout)
        self._client = client_for(settings)
        self._hosts: dict[str, Host] = {}
        self._address_free: dict[str, float] = {}

    def close(self) -> None:
        self._client.close()
        self._resolver.close()

    def get_page(self, url: str, headers: Sequence[tuple[str, str]] = ()) -> tuple[Exchange, str | None]:
        """Also returns the Content-Signal that robots.txt gives it."""
        host, origin = self._host(url), origin_of(url)
        robots = host.robots.get(origin) or self._get_robots(host, origin)
        if robots.failures:
            raise WarcmillError(f"{origin}/robots.txt could not be read: {robots.failure}.")
        rules = robots.rules(self._settings.agent)
        if rule := rules.forbidding_rule(target_of(url)):
            raise WarcmillError(f"{url} is forbidden by {origin}/robots.txt:{rule.line}: {rule.text}")
        if host.is_set_aside:
            raise WarcmillError(
                f"{origin}/robots.txt asks for a Crawl-delay of {host.crawl_delay:g} s, so the host is set aside. "
                "Raise fetch.max_crawl_delay to wait that long."
            )
        exchange = self._send(url, headers=headers)
        host.rest_after(exchange, blameless=True)
        if exchange.failure:
            raise WarcmillError(f"{url} could not be fetched: {exchange.failure} ({exchange.detail}).")
        return exchange, rules.content_signal(target_of(url))

    def _get_robots(self, host: Host, origin: str) -> RobotsFile:
        hop: RobotsHop | None = first_hop(origin)
        while hop:
            exchange = self._send(hop.url, MAX_ROBOTS_BYTES)
            hop = next_hop(host, hop, exchange, self._opted_out)
            for rested in host, self._host(exchange.url):
                rested.rest_after(exchange, blameless=True)
        if (file := host.robots[origin]).failures:
            cause = f"{file.failure} ({exchange.detail})" if exchange.detail else file.failure
            raise WarcmillError(f"{origin}/robots.txt could not be read: {cause}. No page is fetched until it can be.")
        return file

    def _send(self, url: str, max_bytes: int | None = None, headers: Sequence[tuple[str, str]] = ()) -> Exchange:
        exchange = self._send_once(url, max_bytes, headers)
        # The server has dropped the connection that we kept alive, and a new one will do.
        return self._send_once(url, max_bytes, headers) if exchange.failure is Failure.STALE_CONNECTION else exchange

    def _send_once(self, url: str, max_bytes: int | None, headers: Sequence[tuple[str, str]]) -> Exchange:
        host = self._host(url)
        if host.is_paused(clock.now()):
            raise WarcmillError(f"{host.name} asks us to stay away for {host.next_request - clock.now():.0f} s.")
        gevent.sleep(max(0, max(host.next_request, self._address_free.get(host.address, 0)) - clock.now()))
        try:
            return self._client.get(url, host.address, headers=headers, max_bytes=max_bytes)
        finally:  # also when a browser has lost interest, and the request is dropped
            host.next_request = clock.now() + host.delay
            self._address_free[host.address] = clock.now() + self._settings.address_delay

    def _host(self, url: str) -> Host:
        name = host_of(url)
        if name not in self._hosts:
            if optouts.covering(self._opted_out, name):
                raise WarcmillError(f"{url} is on a site that has opted out of this crawl.")
            row = dict.fromkeys(LISTED_HOSTS.schema.names) | {"host": name, "address": self._address(name)}
            self._hosts[name] = Host(row, self._settings)
        return self._hosts[name]

    def _address(self, name: str) -> str:
        answer = self._resolver.resolve(name)
        if answer.failure:
            raise WarcmillError(f"{name} has no address: {answer.failure}. Check its spelling, and dns.servers.")
        if address := next(filter(self._guard.allows, answer.addresses), None):
            return address
        raise UsageError(
            f"{name} is at {', '.join(answer.addresses)}, which is not a public address. If the site is yours, "
            "add --allow-private. A link-local range must be named in allow_ranges."
        )
