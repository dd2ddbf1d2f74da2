"""Host names to addresses, by c-ares on the gevent hub."""

import math
import re
import socket
import time
import uuid
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from ipaddress import ip_address
from itertools import takewhile
from typing import Any, NamedTuple

import gevent
import pycares
from gevent.event import AsyncResult
from gevent.pool import Group

from warcmill.errors import UsageError
from warcmill.net.ares import Channel
from warcmill.records import Failure
from warcmill.urls import registered_domain

MIN_TTL = 60.0
MAX_TTL = 86_400.0
CACHED_HOSTS = 50_000
# Two answers for each must fit the receive buffer of one UDP socket.
CONCURRENT_LOOKUPS = 100
# A look-up that has taken this long no longer counts among those, so that dead name servers do not slow the rest.
_SLOW_ANSWER = 0.5
# c-ares keeps about 2 kB for each answer and pycares cannot turn that off, so a channel is replaced after a while.
LOOKUPS_PER_CHANNEL = 5000

_BURST = 0.1
_CHECK_LIFE = 1.0
_NAME = re.compile(r"(?=.{1,253}\.?\Z)(?:[!-\-/-\[\]-~]{1,63}(?:\.|\Z))+")
_NUMERIC_END = re.compile(r"(?:^|\.)\d+\.?\Z")
_SERVER_WITH_PORT = re.compile(r"(?:\[(.+)\]|([^:]+))(?::([0-9]{1,5}))?")
_NO_SUCH_HOST_ERRORS = (pycares.errno.ARES_ENOTFOUND, pycares.errno.ARES_ENODATA, pycares.errno.ARES_EBADNAME)


class NameServerDown(Exception):
    """No name can be looked up. `hosts` are those by which that was found, for `Resolver.is_reachable`."""

    def __init__(self, hosts: list[str]) -> None:
        super().__init__(hosts)
        self.hosts = hosts


class Resolution(NamedTuple):
    """A host name's IP addresses, or why it has none."""

    addresses: tuple[str, ...]  # sorted, IPv4 first
    ttl: float  # seconds from now
    failure: Failure | None = None


_LOOPBACK = Resolution(("127.0.0.1", "::1"), MAX_TTL)
_NO_SUCH_HOST = Resolution((), 300.0, Failure.DNS_NO_SUCH_HOST)
_FAILED = Resolution((), 5.0, Failure.DNS_FAILED)
_CANCELLED = Resolution((), 0.0, Failure.CANCELLED)


class Resolver:
    """Looks up host names for the greenlets of the thread that made it, and caches the answers."""

    def __init__(self, servers: Sequence[str] = (), timeout: float = 10.0) -> None:
        self._timeout = timeout
        self._cache: OrderedDict[str, tuple[float, Resolution]] = OrderedDict()
        self._under_way: dict[str, AsyncResult[Resolution]] = {}
        self._servers = [_server_address(server) for server in servers]
        self._channels: list[Channel] = []  # the last one takes new questions
        self._closed = False
        self._check: gevent.Greenlet | None = None
        self._check_expires = 0.0

    def resolve(self, host: str) -> Resolution:
        if resolution := self._cached(host) or _without_asking(host):
            return resolution
        if self._closed:
            return _CANCELLED
        answer = self._under_way.get(host)
        if answer is None:
            answer = self._ask(host)
        return answer.wait(self._timeout) or _FAILED

    def is_reachable(self, hosts: Sequence[str]) -> bool:
        """Whether the name server can answer now for anything near these hosts. If they are all addresses, True.

        It is asked for made-up names, since it may well answer for a real one from its cache while it is cut off.
        """
        names = [host for host in hosts if _without_asking(host) is None]
        if not names:
            return True
        if self._check is None or (self._check.dead and time.monotonic() > self._check_expires):
            # Several, or one domain whose own servers are broken would pass for an outage.
            domains = {*map(registered_domain, names), names[0].rstrip(".").rpartition(".")[2], "com"}
            self._check = gevent.spawn(self._answers_in_any, domains)
        return self._check.get() is True

    def _answers_in_any(self, domains: Iterable[str]) -> bool:
        label = f"warcmill-{uuid.uuid4().hex[:12]}"
        names = [name for domain in domains if _without_asking(name := f"{label}.{domain}") is None]
        lookups = [gevent.spawn(self.resolve, name) for name in names]
        try:
            return any(done.get().failure in (None, Failure.DNS_NO_SUCH_HOST) for done in gevent.iwait(lookups))
        finally:
            gevent.killall(lookups)
            self._check_expires = time.monotonic() + _CHECK_LIFE

    def resolve_all(
        self, hosts: Iterable[str], controls: Sequence[str] | None = None, rate: float = math.inf, may_leave: int = 0
    ) -> dict[str, Resolution]:
        """Resolves many names in their order, at most `rate` a second.

        It does not wait for the last `may_leave` slow answers, whose names are then missing from the result. Raises
        NameServerDown if `controls`, which should resolve, fail as well.
        """
        resolutions: dict[str, Resolution] = {}
        waiting, lookups, pace = iter(hosts), Group(), _Pace(rate)
        failed: list[str] = []

        def look_up(host: str) -> None:
            answer = self.resolve(host)
            has_failed = answer.failure is Failure.DNS_FAILED
            if has_failed and controls is not None and not self.is_reachable([host, *controls]):
                failed.append(host)
            resolutions[host] = answer

        def work() -> None:
            for host in takewhile(lambda _: not failed, waiting):
                if (self._cached(host) or _without_asking(host)) is None:
                    pace.wait()
                lookups.spawn(look_up, host).join(_SLOW_ANSWER)

        workers = [gevent.spawn(work) for _ in range(CONCURRENT_LOOKUPS)]
        try:
            gevent.joinall(workers, raise_error=True)
            while len(lookups) > may_leave and not failed:
                gevent.wait(list(lookups), count=1)
        finally:
            gevent.killall([*workers, *lookups])
        if failed:
            raise NameServerDown([failed[0], *(controls or ())])
        return resolutions

    def close(self) -> None:
        self._closed = True
        if self._check:
            self._check.kill()
        while self._channels:
            self._channels.pop().close()

    def _cached(self, host: str) -> Resolution | None:
        if entry := self._cache.get(host):
            expires, resolution = entry
            if (left := expires - time.monotonic()) > 0:
                return resolution._replace(ttl=left)
        return None

    def _ask(self, host: str) -> "AsyncResult[Resolution]":
        answer = self._under_way[host] = AsyncResult()
        self._channel().ask(host, self._on_answer)
        return answer

    def _channel(self) -> Channel:
        if not self._channels or self._channels[-1].asked >= LOOKUPS_PER_CHANNEL:
            for channel in [channel for channel in self._channels if not channel.unanswered]:
                self._channels.remove(channel)
                channel.close()
            self._channels.append(Channel(self._servers, self._timeout))
        return self._channels[-1]

    def _on_answer(self, host: str, found: Any, error: int | None) -> None:
        resolution = _CANCELLED if self._closed else _resolution(found, error)
        self._cache[host] = (time.monotonic() + resolution.ttl, resolution)
        if len(self._cache) > CACHED_HOSTS:
            self._cache.popitem(last=False)
        self._under_way.pop(host).set(resolution)


class _Pace:
    """Spaces queries evenly, after a first burst of a tenth of a second's worth."""

    def __init__(self, rate: float) -> None:
        self._gap = 1 / rate
        self._next = -math.inf

    def wait(self) -> None:
        now = time.monotonic()
        self._next = max(self._next + self._gap, now - _BURST)
        if self._next > now:
            gevent.sleep(self._next - now)


def _server_address(server: str) -> str:
    match = _SERVER_WITH_PORT.fullmatch(server)
    host, port = (match[1] or match[2], int(match[3] or 53)) if match else (server, 53)
    address = _literal(host)
    if address is None or not 0 < port < 65_536:
        raise UsageError(f"{server!r} is not a DNS server. Write an address, like 192.0.2.1 or 192.0.2.1:5353.")
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


def _literal(host: str) -> str | None:
    try:
        return str(ip_address(host[1:-1] if host[:1] + host[-1:] == "[]" else host))
    except ValueError:
        return None


def _without_asking(host: str) -> Resolution | None:
    if host.startswith("[") or _NUMERIC_END.search(host):
        address = _literal(host)
        return Resolution((address,), MAX_TTL) if address else _NO_SUCH_HOST
    if host.removesuffix(".").rpartition(".")[2] == "localhost":
        return _LOOPBACK
    return None if _NAME.fullmatch(host) else _NO_SUCH_HOST


def _resolution(found: Any, error: int | None) -> Resolution:
    if error or not found.nodes:
        return _NO_SUCH_HOST if not error or error in _NO_SUCH_HOST_ERRORS else _FAILED
    ttl = min(record.ttl for record in (*found.nodes, *found.cnames))
    addresses = sorted({node.addr[0].decode() for node in found.nodes}, key=_numeric_order)
    return Resolution(tuple(addresses), min(max(float(ttl), MIN_TTL), MAX_TTL))


def _numeric_order(address: str) -> tuple[bool, bytes]:
    is_ipv6 = ":" in address
    return is_ipv6, socket.inet_pton(socket.AF_INET6 if is_ipv6 else socket.AF_INET, address)
