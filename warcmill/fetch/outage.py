"""Tells a failure of our own network from a failure of the host, so that an outage is waited out and blames no host.

A request that got no reply is the host's fault if any other server replies afterwards. If none does, the network
counts as down when several addresses have failed together, or when the name server does not answer either.
"""

import math

import gevent

from warcmill import clock
from warcmill.config.settings import Settings
from warcmill.fetch.host import Host
from warcmill.net.dns import Resolver
from warcmill.records import Exchange, Failure, Truncation
from warcmill.urls import host_of

PROBE_PERIOD = 5.0

_NO_REPLY = (Failure.UNREACHABLE, Failure.TIMEOUT, Failure.PROXY)
_NOT_SENT = (Failure.CANCELLED, Failure.PRIVATE_ADDRESS, Failure.DNS_FAILED, Failure.DNS_NO_SUCH_HOST, Failure.PROTOCOL)
# So many silent addresses make an outage: of those that had been answering, or of those that were never tried.
_WORKING_ADDRESSES, _UNTRIED_ADDRESSES = 3, 20
_MAX_WAIT_FOR_OTHERS = 10.0
_POLL = 0.1


class OutageWatch:
    """Judges every exchange of one task, and knows whether its network is down."""

    def __init__(self, settings: Settings, resolver: Resolver) -> None:
        self.cause: str | None = None  # the failure by which the present outage was noticed
        self._limit = settings.fetch.max_outage
        # Every other host that has work gets a turn within its delay.
        self._wait_for_others = min(settings.delay + 1, _MAX_WAIT_FOR_OTHERS)
        self._resolver = resolver
        self._began = self._ended = self._last_probe = -math.inf  # of the latest outage
        self._earlier_seconds = 0.0
        self._last_reply = -math.inf  # when the latest request that got a reply started
        self._silent: dict[str, tuple[float, float]] = {}  # by address: when it failed, and how much that tells
        self._is_hurried = False

    def seconds_lost(self, now: float) -> float:
        """The time that the task has spent in outages."""
        return self._earlier_seconds + (now - self._began if self.cause else 0)

    def has_lasted_too_long(self, now: float) -> bool:
        return self.cause is not None and now - self._began > self._limit

    def admits(self, now: float) -> bool:
        """Whether a request may start. During an outage, one goes out every few seconds to see if it is over."""
        if self.cause is None:
            return True
        if now < self._last_probe + PROBE_PERIOD:
            return False
        self._last_probe = now
        return True

    def hurry(self) -> None:
        """The task must end, so from now on a host gets the benefit of the doubt without a wait."""
        self._is_hurried = True
        self._resolver.close()

    def judge(self, host: Host, exchange: Exchange) -> Exchange:
        """The exchange, or in its place a `network_down` failure if that is why it failed. May wait some seconds."""
        if not (self._limit and self._is_our_fault(host, exchange)):
            return exchange
        down = Failure.NETWORK_DOWN
        return Exchange(exchange.url, exchange.address, exchange.started, exchange.ended, down, exchange.detail)

    def _is_our_fault(self, host: Host, exchange: Exchange) -> bool:
        if exchange.failure is Failure.DNS_FAILED:
            return not self._resolver.is_reachable([host_of(exchange.url), host.name])
        if exchange.failure in _NOT_SENT:
            return False
        is_cut_off = exchange.failure in _NO_REPLY or exchange.truncated is Truncation.TIME
        if exchange.connected or not is_cut_off:
            self._on_reply(exchange.started, exchange.started if is_cut_off else exchange.ended)
        if not is_cut_off:
            return False
        if self.cause is None and exchange.started >= self._ended:
            self._silent[exchange.address] = exchange.ended, 0 if exchange.connected else _weight_of(host)
            self._wait_for_other_hosts(exchange)
        if self._last_reply < exchange.ended:
            self._decide(host, exchange)
        return self._is_hurried or self.cause is not None or exchange.started < self._ended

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
            if self._is_hurried or self.cause or self._are_many_silent():
                return
            gevent.sleep(_POLL)

    def _are_many_silent(self) -> bool:
        return sum(weight for _, weight in self._silent.values()) > 0.999

    def _decide(self, host: Host, exchange: Exchange) -> None:
        is_down = self._are_many_silent() or not self._resolver.is_reachable([host.name])
        if self._is_hurried or self._last_reply >= exchange.ended:  # while the name server was being asked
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
