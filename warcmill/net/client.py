"""HTTP/1.1 requests to pinned addresses: libcurl's multi interface, driven by the gevent hub."""

import contextlib
import math
import resource
import socket
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import gevent
import pycurl
from gevent.lock import Semaphore

from warcmill import clock
from warcmill.memory import body_memory
from warcmill.net.bodies import BodyStore
from warcmill.net.guard import AddressGuard
from warcmill.net.proxy import Proxy, parse_proxy
from warcmill.net.request import Location, RequestHeaders, as_sent, locate, to_bytes
from warcmill.net.tls import Handshake, allow_servers_without_rfc_5746, trusted_certificates
from warcmill.net.transfer import LimitFor, OnReady, Transfer
from warcmill.net.watchers import NO_SOCKET, READ, WRITE, Watchers
from warcmill.records import Exchange, Failure
from warcmill.urls import authority_of

# Left to the rest of the process: archives, S3, DNS, Spark.
SPARE_FILES = 256
_ROOM_POLL = 0.01
# The values that a handle goes back to after a request that needed others.
_USUAL = {
    pycurl.CAINFO_BLOB: None,
    pycurl.SSL_OPTIONS: 0,
    pycurl.SSL_CIPHER_LIST: None,
    pycurl.OPT_CERTINFO: False,
    pycurl.CONNECT_ONLY: False,
    pycurl.FRESH_CONNECT: False,
    pycurl.SSL_SESSIONID_CACHE: True,
}
_WITHOUT_DH = {pycurl.SSL_CIPHER_LIST: "DEFAULT:!DH"}
_LENIENTLY = {pycurl.CONNECT_ONLY: True}
_ONLY_THE_CERTIFICATES = {pycurl.SSL_VERIFYPEER: False, pycurl.OPT_CERTINFO: True, pycurl.FRESH_CONNECT: True} | {
    pycurl.SSL_SESSIONID_CACHE: False,
    pycurl.CONNECT_ONLY: False,
}


class HttpClient:
    """Sends GET requests for the greenlets of the thread that made it.

    `may_send` runs in the hub, so it must not block. A finished download is not decoded until `has_room` says so.
    """

    def __init__(
        self,
        *,
        user_agent: str,
        guard: AddressGuard,
        timeout: float,
        max_bytes: int,
        max_connections: int,
        connect_timeout: float = math.inf,
        first_byte_timeout: float = math.inf,
        headers: Mapping[str, str] = MappingProxyType({}),
        proxy: str | None = None,
        ca_file: str | None = None,
        verify_tls: bool = True,
        may_send: Callable[[], bool] | None = None,
    ) -> None:
        allow_servers_without_rfc_5746()
        self.has_room: Callable[[], bool] = lambda: True
        self._bodies = BodyStore(body_memory())
        self._decoding = Semaphore()
        self._guard = guard
        self._max_bytes = max_bytes
        self._may_send = may_send or (lambda: True)
        self._headers = RequestHeaders(user_agent, headers)
        self._proxy = parse_proxy(proxy) if proxy else None
        self._options = _curl_options(timeout, connect_timeout, self._proxy, trusted_certificates(ca_file), verify_tls)
        self._first_byte_timeout = first_byte_timeout if first_byte_timeout < timeout else None
        self.max_connections = _connections_allowed(max_connections)
        self._slots = Semaphore(self.max_connections)
        self._idle: list[Transfer] = []
        self._running: dict[pycurl.Curl, Transfer] = {}
        self._timeout = timeout
        self._needs: dict[str, dict[int, Any]] = {}  # by authority: the options that its server has turned out to need
        self._handshakes: OrderedDict[tuple[str, str], Handshake] = OrderedDict()
        self._cancellations = 0
        self._closed = False
        self._watchers = Watchers(self._act)
        self._multi = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_MAXCONNECTS, self.max_connections)
        self._multi.setopt(pycurl.M_MAX_TOTAL_CONNECTIONS, self.max_connections)
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._on_socket)

    def get(
        self,
        url: str,
        address: str,
        *,
        headers: Sequence[tuple[str, str]] = (),
        max_bytes: int | None = None,
        on_sent: OnReady | None = None,
        limit_for: LimitFor | None = None,
        ca_file: str | None = None,
    ) -> Exchange:
        """Send at most one request. Past `max_connections` requests at a time, wait for a turn first.

        `on_sent` runs in the hub when the connection is ready. Unless it returns False, the request then goes out.
        """
        location = locate(url)
        if location is None:
            return _unsent(url, address, Failure.PROTOCOL, "The URL cannot be written as an HTTP request")
        if refused := self._refusal(location, address):
            return _unsent(url, address, Failure.PRIVATE_ADDRESS, refused)
        limit, needs = self._max_bytes if max_bytes is None else max_bytes, self._needs.get(location.authority, {})
        cancellations = self._cancellations
        with self._transfer(needs | {pycurl.CAINFO: ca_file} if ca_file else needs) as transfer:
            if self._closed or cancellations != self._cancellations:
                return _unsent(url, address, Failure.CANCELLED, "Cancelled")
            transfer.reset(limit, on_sent, limit_for)
            transfer.only_connects = pycurl.CONNECT_ONLY in needs
            exchange = self._exchange(transfer, url, location, address, headers)
        if exchange.failure is Failure.MALFORMED_HEAD:
            self._needs[location.authority] = needs | _LENIENTLY
        elif exchange.failure is Failure.PROTOCOL and pycurl.CONNECT_ONLY in needs:
            self._needs[location.authority] = {name: one for name, one in needs.items() if name not in _LENIENTLY}
        # Browsers offer no DH at all. We do at first, since some servers have nothing else.
        elif exchange.failure is Failure.TLS and "dh key" in exchange.detail and pycurl.SSL_CIPHER_LIST not in needs:
            self._needs[location.authority] = needs | _WITHOUT_DH
            options = {"headers": headers, "max_bytes": max_bytes, "limit_for": limit_for, "ca_file": ca_file}
            return self.get(url, address, on_sent=on_sent, **options)  # type: ignore[arg-type]
        return exchange

    def certificates_of(self, url: str, address: str) -> list[bytes]:
        """The certificates that a server presents, unchecked and in PEM. No request is sent."""
        location = locate(url)
        if location is None or self._refusal(location, address) or self._closed:
            return []
        with self._transfer(self._needs.get(location.authority, {}) | _ONLY_THE_CERTIFICATES) as transfer:
            transfer.reset(0, lambda: False)
            self._exchange(transfer, url, location, address, ())
            chain = transfer.curl.getinfo_raw(pycurl.INFO_CERTINFO)
        return [value for fields in chain for name, value in fields if name == b"Cert"]

    def check_against(self, url: str, certificates: bytes) -> bool:
        """From now on, the URL's server must lead to a root among these. Returns whether that is a change."""
        authority = authority_of(url)
        before = self._needs.get(authority, {})
        trust = {pycurl.CAINFO_BLOB: certificates, pycurl.SSL_OPTIONS: pycurl.SSLOPT_NO_PARTIALCHAIN}
        self._needs[authority] = before | trust
        return self._needs[authority] != before

    @contextlib.contextmanager
    def _transfer(self, options: Mapping[int, Any]) -> Iterator[Transfer]:
        """Waits for a handle, which has these options besides the usual ones."""
        with self._slots:
            transfer = self._idle.pop() if self._idle else Transfer(self._options, self._may_send, self._bodies)
            try:
                if options != transfer.special_options:
                    usual = {name: (_USUAL | self._options)[name] for name in transfer.special_options}
                    for name, value in (usual | dict(options)).items():
                        transfer.curl.setopt(name, value)
                    transfer.special_options = options
                yield transfer
            finally:
                self._release(transfer)

    def cancel_all(self) -> None:
        self._cancellations += 1
        for transfer in list(self._running.values()):
            self._cancel(transfer)

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self.cancel_all()
            self._multi.close()
            self._watchers.close()
            self._bodies.close()
            while self._idle:
                self._idle.pop().curl.close()

    def _refusal(self, location: Location, address: str) -> str | None:
        if not self._guard.allows(address):
            return f"{address!r} is not a public address"
        # A proxy goes by the URL, not by our address.
        if self._proxy and (named := _address_named_by(location.host)) and not self._guard.allows(named):
            return f"{named!r} is not a public address"
        return None

    def _exchange(
        self, transfer: Transfer, url: str, location: Location, address: str, headers: Sequence[tuple[str, str]]
    ) -> Exchange:
        target, header_list, request = self._aim(transfer.curl, location, address, headers)
        deadline = time.monotonic() + self._timeout
        is_tls, peer = location.scheme == "https", (location.authority, address)
        started, cancellations = clock.now(), self._cancellations
        # Only libcurl's log tells the cipher, and it is too dear to keep on for connections that we know.
        transfer.curl.setopt(pycurl.VERBOSE, is_tls and peer not in self._handshakes)
        self._running[transfer.curl] = transfer
        self._multi.add_handle(transfer.curl)
        self._act(NO_SOCKET, 0)
        if is_tls and transfer.connects_anew:
            transfer.curl.setopt(pycurl.VERBOSE, True)
        self._wait_for_answer(transfer)
        if transfer.curl in self._running:
            transfer.exchange_leniently(as_sent(target, header_list), deadline)
            if transfer.curl in self._running:
                self._finish(transfer)
        if not self.has_room():
            self._wait_for_room(transfer, cancellations)
        exchange = Exchange(url, address, started, transfer.ended, request=request if transfer.sent else b"")
        transfer.report(exchange)
        if is_tls and exchange.status and (handshake := self._latest_handshake(peer, transfer.handshake)):
            exchange.protocols += (handshake.protocol,)
            exchange.cipher = handshake.cipher
        return exchange

    def _wait_for_answer(self, transfer: Transfer) -> None:
        """libcurl has no time limit for the first byte alone."""
        limit = left = self._first_byte_timeout
        # A wait times out even if the transfer has ended, when the hub was too busy to say so.
        while not (transfer.done.wait(left) or transfer.done.is_set()):
            if limit is None or transfer.has_answer:
                left = None
            elif transfer.sent and (left := transfer.sent_at + limit - time.monotonic()) <= 0:
                transfer.give_up(Failure.TIMEOUT, f"No answer began within {limit:g} s (fetch.first_byte_timeout)")
                self._finish(transfer)

    def _wait_for_room(self, transfer: Transfer, cancellations: int) -> None:
        """In the order of arrival, and with only the first in line looking."""
        with self._decoding:
            while cancellations == self._cancellations and not self.has_room():
                gevent.sleep(_ROOM_POLL)
        if cancellations != self._cancellations:
            transfer.give_up(Failure.CANCELLED, "Cancelled")

    def _aim(
        self, curl: pycurl.Curl, location: Location, address: str, headers: Sequence[tuple[str, str]]
    ) -> tuple[bytes, list[bytes], bytes]:
        """Set the options that differ between requests. Returns the target, the headers and the archive's copy."""
        host, target = to_bytes(location.authority), to_bytes(location.target)
        origin = b"%b://%b" % (location.scheme.encode(), host)
        # With no host or port to match, the rule holds whatever libcurl makes of the URL.
        connect_to = [f"::[{address}]:" if ":" in address else f"::{address}:"]
        if self._proxy and location.scheme == "http":
            # Few proxies open a tunnel to port 80, so this one request is theirs to route.
            target, headers, connect_to = origin + target, (*headers, *self._proxy.headers), []
            curl.setopt(pycurl.PROXYHEADER, None)
        elif self._proxy:
            curl.setopt(pycurl.PROXYHEADER, [": ".join(header) for header in self._proxy.headers] or None)
        header_list, request = self._headers.write(target, host, headers)
        curl.setopt(pycurl.URL, origin)
        curl.setopt(pycurl.REQUEST_TARGET, target)
        curl.setopt(pycurl.CONNECT_TO, connect_to or None)
        curl.setopt(pycurl.HTTPHEADER, header_list)
        return target, header_list, request

    def _latest_handshake(self, peer: tuple[str, str], new: Handshake | None) -> Handshake | None:
        if new:
            self._handshakes[peer] = new
        elif peer not in self._handshakes:
            return None
        self._handshakes.move_to_end(peer)
        if len(self._handshakes) > 4 * self.max_connections:
            self._handshakes.popitem(last=False)
        return self._handshakes[peer]

    def _release(self, transfer: Transfer) -> None:
        if transfer.curl in self._running:  # its greenlet was killed
            self._cancel(transfer)
        if self._closed:
            transfer.curl.close()
        else:
            transfer.reset(0)
            self._idle.append(transfer)

    def _on_socket(self, what: int, fd: int, multi: object, data: object) -> None:
        self._watchers.watch(fd, what & (READ | WRITE))

    def _act(self, fd: int, events: int) -> None:
        if not self._may_send():
            self.cancel_all()
        _, still_running = self._multi.socket_action(fd, events)
        if still_running < len(self._running):
            _, succeeded, failed = self._multi.info_read(len(self._running))
            for transfer in map(self._running.__getitem__, succeeded):
                if transfer.only_connects:  # Its connection lasts only while the handle stays.
                    transfer.done.set()
                else:
                    self._finish(transfer)
            for curl, code, message in failed:
                self._running[curl].error = (code, message)
                self._finish(self._running[curl])
        if self._running and (milliseconds := self._multi.timeout()) >= 0:
            self._watchers.wake_within(milliseconds / 1000)

    def _cancel(self, transfer: Transfer) -> None:
        transfer.give_up(Failure.CANCELLED, "Cancelled")
        self._finish(transfer)

    def _finish(self, transfer: Transfer) -> None:
        del self._running[transfer.curl]
        self._multi.remove_handle(transfer.curl)
        transfer.ended = clock.now()  # only now is the connection of an unfinished answer closed
        transfer.done.set()
        if not self._running:
            self._watchers.stop_timer()


def _unsent(url: str, address: str, failure: Failure, detail: str) -> Exchange:
    now = clock.now()
    return Exchange(url, address, now, now, failure, detail)


def _address_named_by(host: str) -> str | None:
    if host.startswith("["):
        return host[1:-1]
    name = host.lower().removesuffix(".")
    if name.rpartition(".")[2] == "localhost":
        return "127.0.0.1"
    try:
        return socket.inet_ntoa(socket.inet_aton(name))
    except (OSError, ValueError):
        return None


def _curl_options(
    timeout: float, connect_timeout: float, proxy: Proxy | None, ca_file: str, verify_tls: bool
) -> dict[int, Any]:
    def milliseconds(seconds: float) -> int:
        return max(1, math.ceil(min(seconds, timeout, 1e6) * 1000))

    options: dict[int, Any] = {
        pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_1,
        pycurl.HTTP09_ALLOWED: True,
        pycurl.HTTP_CONTENT_DECODING: False,
        pycurl.TRANSFER_ENCODING: True,  # or libcurl refuses any Transfer-Encoding but chunked
        pycurl.TIMEOUT_MS: milliseconds(timeout),
        pycurl.CONNECTTIMEOUT_MS: milliseconds(connect_timeout),
        pycurl.NOSIGNAL: True,
        pycurl.CAINFO: ca_file,
        pycurl.CAPATH: None,  # with a folder of certificates, libcurl would load the file for every connection
        pycurl.SSL_VERIFYPEER: verify_tls,
        pycurl.SSL_VERIFYHOST: 2 if verify_tls else 0,
        # Set, though empty, so that the environment has no say.
        pycurl.PROXY: proxy.url if proxy else "",
        pycurl.NOPROXY: "",
        # libcurl walks its whole DNS cache after every request, and only a proxy has a name to look up.
        pycurl.DNS_CACHE_TIMEOUT: 60 if proxy else 0,
    }
    if proxy:
        options[pycurl.PROXY_CAINFO] = ca_file
        options[pycurl.PROXY_CAPATH] = None
    return options


def _connections_allowed(wanted: int) -> int:
    """Raise the limit on open files as far as needed, and say how many connections fit under it."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return wanted
    needed = wanted + SPARE_FILES if hard == resource.RLIM_INFINITY else min(wanted + SPARE_FILES, hard)
    if needed > soft:
        with contextlib.suppress(ValueError, OSError):  # macOS has a ceiling below the hard limit that it reports
            resource.setrlimit(resource.RLIMIT_NOFILE, (needed, hard))
            soft = needed
    return max(1, min(wanted, max(soft - SPARE_FILES, soft // 2)))
