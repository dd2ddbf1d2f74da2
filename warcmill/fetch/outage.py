"""Tells a failure of our own network from a failure of the host, so that an outage is waited out and blames no host.

A request that got no reply is the host's fault if any other server replies afterwards. If none does, an outage is
suspected when several addresses have failed together, or when the name server does not answer either. It is believed
unless a server that has replied before still takes a connection.
"""

import math
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from itertools import islice
from urllib.parse import urlsplit

import gevent
from gevent import socket

from warcmill import clock
from warcmill.crawldb import optouts
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.manifest import CrawlDb
from warcmill.crawldb.parquet import read_batches
from warcmill.crawldb.schemas import HOSTS
from warcmill.errors import StorageError
from warcmill.fetch.host import Host
from warcmill.fetch.task_group import in_thread
from warcmill.net.dns import Resolver
from warcmill.net.guard import AddressGuard
from warcmill.records import Exchange, Failure, Truncation
from warcmill.urls import host_of

PROBE_PERIOD = 5.0

_NO_REPLY = (Failure.UNREACHABLE, Failure.TIMEOUT, Failure.PROXY)
_NOT_SENT = (Failure.CANCELLED, Failure.PRIVATE_ADDRESS, Failure.DNS_FAILED, Failure.DNS_NO_SUCH_HOST, Failure.PROTOCOL)
# So many silent addresses make an outage: of those that had been answering, or of those that were never tried.
_WORKING_ADDRESSES, _UNTRIED_ADDRESSES = 3, 20
_MAX_WAIT_FOR_OTHERS = 10.0
_POLL = 0.1
_CONTROLS = 5
_CONNECT_TIMEOUT = 5.0
_ROWS_SEARCHED = 500


class Controls:
    """Servers that have replied, in this task or an earlier round, by which to test the network."""

    def __init__(self, crawl: Crawl) -> None:
        self._crawl = crawl
        self._recent: dict[str, str] = {}  # a URL by address, the latest last
        self._check: gevent.Greenlet | None = None

    def add(self, exchange: Exchange) -> None:
        self._recent.pop(exchange.address, None)
        self._recent[exchange.address] = exchange.url
        if len(self._recent) > _CONTROLS:
            del self._recent[next(iter(self._recent))]

    def any_is_up(self) -> bool:
        """Whether one of them accepts or refuses a connection. No request is sent."""
        if self._crawl.settings.fetch.proxy:  # then only the proxy can be silent
            return False
        if self._check is None or self._check.dead:
            self._check = gevent.spawn(self._connect_to_any)
        return self._check.get() is True

    def close(self) -> None:
        if self._check:
            self._check.kill()

    def _connect_to_any(self) -> bool:
        attempts = [gevent.spawn(self._connects, *server) for server in (self._stored | self._recent).items()]
        try:
            return any(attempt.get() for attempt in gevent.iwait(attempts))
        finally:
            gevent.killall(attempts)

    def _connects(self, address: str, url: str) -> bool:
        port = urlsplit(url).port or (443 if url.startswith("https") else 80)
        with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as connection:
            connection.settimeout(min(_CONNECT_TIMEOUT, self._crawl.settings.timeout))
            try:
                connection.connect((address, port))
            except OSError as error:
                return isinstance(error, ConnectionRefusedError)
        return True

    @cached_property
    def _stored(self) -> dict[str, str]:
        """A round of retries has only failing hosts of its own."""
        with suppress(StorageError):
            return in_thread(lambda: dict(islice(self._working_hosts(), _CONTROLS)))
        return {}

    def _working_hosts(self) -> Iterable[tuple[str, str]]:
        store, settings = self._crawl.store, self._crawl.settings
        guard, opted_out = AddressGuard(settings.allow_private, settings.allow_ranges), optouts.hosts(store)
        for bucket in CrawlDb(store).head().tables[HOSTS.name][:1]:
            rows = [
                row
                for batch in islice(read_batches(store, bucket.file, _ROWS_SEARCHED), 1)
                for row in batch.to_pylist()
            ]
            for row in sorted(rows, key=lambda row: row["updated"], reverse=True):
                origins = [file["origin"] for file in row["robots"] if not file["failures"]]
                is_welcome = (
                    row["address"] and guard.allows(row["address"]) and not optouts.covering(opted_out, row["host"])
                )
                if origins and is_welcome and not row["strikes"]:
                    yield row["address"], origins[0]


class OutageWatch:
    """Judges every exchange of one task, and knows whether its network is down."""

    def __init__(self, crawl: Crawl, resolver: Resolver) -> None:
        self.cause: str | None = None  # the failure by which the present outage was noticed
        self.held_bytes = 0  # of the bodies that broke off, while they are being judged
        self._limit = crawl.settings.fetch.max_outage
        # Every other host that has work gets a turn within its delay.
        self._wait_for_others = min(crawl.settings.delay + 1, _MAX_WAIT_FOR_OTHERS)
        self._resolver = resolver
        self._controls = Controls(crawl)
        self._began = self._ended = self._last_probe = -math.inf  # of the latest outage
        self._earlier_seconds = 0.0
        self._last_reply = -math.inf  # when the latest request that got a reply started
        self._silent: dict[str, tuple[float, float]] = {}  # by address: when it failed, and how much that tells
        self._is_closed = False

    def seconds_lost(self, now: float) -> float:
        """The time that the task has spent in outages."""
        return self._earlier_seconds + (now - self._began if self.cause else 0)

    def has_lasted_too_long(self, now: float) -> bool:
        return self.cause is not None and self.seconds_lost(now) > self._limit

    def admits(self, now: float) -> bool:
        """Whether a request may start. During an outage, one goes out every few seconds to see if it is over."""
        if self.cause is None:
            return True
        if now < self._last_probe + PROBE_PERIOD:
            return False
        self._last_probe = now
        return True

    def close(self) -> None:
        """Ends the checks, as the task must end. From now on no silent host is blamed."""
        self._is_closed = True
        self._resolver.close()
        self._controls.close()

    def judge(self, host: Host, exchange: Exchange) -> Exchange:
        """The exchange, or in its place a `network_down` failure if that is why it failed. May wait some seconds."""
        self.held_bytes += len(exchange.body)
        try:
            if not (self._limit and self._is_our_fault(host, exchange)):
                return exchange
        finally:
            self.held_bytes -= len(exchange.body)
        down = Failure.NETWORK_DOWN
        return Exchange(exchange.url, exchange.address, exchange.started, exchange.ended, down, exchange.detail)

    def _is_our_fault(self, host: Host, exchange: Exchange) -> bool:
        if exchange.failure is Failure.DNS_FAILED:
            return not self._resolver.is_reachable([host_of(exchange.url), host.name])
        if exchange.failure in _NOT_SENT:
            return False
        # An error's head counts without its body, since it may hold a Retry-After.
        is_cut_off = exchange.failure in _NO_REPLY or (exchange.truncated is Truncation.TIME and exchange.status < 300)
        if exchange.connected or not is_cut_off:
            self._controls.add(exchange)
            self._on_reply(exchange.started, exchange.started if is_cut_off else exchange.ended)
        if not is_cut_off:
            return False
        if self.cause is None and exchange.started >= self._ended:
            self._silent[exchange.address] = exchange.ended, 0 if exchange.connected else _weight_of(host)
            self._wait_for_other_hosts(exchange)
        if self._last_reply < exchange.ended and not self._is_closed:
            self._decide(host, exchange)
        return self._is_closed or self.cause is not None or exchange.started < self._ended

    def _on_reply(self, started: float, heard: float) -> None:
        if self.cause and heard > self._began:
            self._end(heard)
            started = heard
        self._last_reply = max(self._last_reply, started)
        if self._silent:
            self._silent = {address: failed for address, failed in self._silent.items() if failed[0] > started}

    def _wait_for_other_hosts(self, exchange: Exchange) -> None:
        until = exchange.ended + self._wait_for_others
        while clock.now() < until and self._last_reply < exchange.ended:
            if self._is_closed or self.cause or self._are_many_silent():
                return
            gevent.sleep(_POLL)

    def _are_many_silent(self) -> bool:
        return sum(weight for _, weight in self._silent.values()) > 0.999

    def _decide(self, host: Host, exchange: Exchange) -> None:
        is_down = self._are_many_silent() or not self._resolver.is_reachable([host.name])
        if is_down and not self._is_closed and self._controls.any_is_up():
            self._on_reply(clock.now(), clock.now())
        if self._is_closed or self._last_reply >= exchange.ended:  # also by a reply that came during these checks
            return
        if is_down and self.cause is None:
            self.cause = f"{host.name}: {exchange.detail or exchange.failure}"[:200]
            self._began = self._last_probe = clock.now()
        elif not is_down and self.cause:
            self._end(clock.now())

    def _end(self, when: float) -> None:
        self._earlier_seconds += when - self._began
        self.cause, self._ended = None, when


def _weight_of(host: Host) -> float:
    """What share of the proof of an outage it is that this host does not reply."""
    if host.strikes or any(file.failures for file in host.robots.values()):
        return 0
    return 1 / (_WORKING_ADDRESSES if host.pages or host.robots else _UNTRIED_ADDRESSES)
