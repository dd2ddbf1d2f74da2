"""Serves sites on loopback IP addresses, with a DNS server that names them and a log of every request."""

import contextlib
import errno
import socket
import ssl
import threading
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from io import BufferedReader
from ipaddress import ip_address
from typing import Self

from warcmill.cli.demo import nameserver
from warcmill.cli.demo.listener import Listener
from warcmill.cli.demo.replies import Reply, Request, Site, text
from warcmill.errors import UsageError

LOCALHOST = "127.0.0.1"
_MAX_LINE = 1 << 17
_MAX_HEADERS = 200
_PORT_ATTEMPTS = 20
_REASONS = {status.value: status.phrase for status in HTTPStatus}


@dataclass
class LoggedRequest:
    """One line of the log. A busy server can only make the gap from an `end` to the next `start` look longer."""

    start: float  # once the request has been read
    end: float  # just before the last write
    address: str
    host: str
    target: str
    status: int  # 0 for a `wire` with no status line
    headers: dict[str, str]  # the request's, names in lower case


class LoopbackWeb:
    """Serves `sites` while it is entered. `addresses` may name other hosts too; only loopback is ever bound."""

    def __init__(
        self,
        sites: Mapping[str, Site],
        addresses: Mapping[str, str] | None = None,
        latency: float = 0.0,
        port: int = 0,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self.sites = dict(sites)
        self.addresses = _own_addresses(sites) | dict(addresses or {})
        self.latency = latency
        self.port = port
        self.dns_server = ""
        self.log: list[LoggedRequest] = []
        self.dns_queries: Counter[str] = Counter()  # look-ups by host, counted by their A questions
        self._tls = tls
        self._seen: Counter[tuple[str, str]] = Counter()
        self._connections: dict[socket.socket, threading.Thread] = {}
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        bound = {address for host in self.sites if ip_address(address := self.addresses[host]).is_loopback}
        servers = _listen(sorted(bound or {LOCALHOST}), self.port)
        self.port = servers[0].getsockname()[1]
        dns = socket.socket(type=socket.SOCK_DGRAM)
        dns.bind((LOCALHOST, 0))
        self.dns_server = f"{LOCALHOST}:{dns.getsockname()[1]}"
        self._closing = threading.Event()
        self._listener = Listener({dns: self._answer_dns} | dict.fromkeys(servers, self._accept))
        return self

    def __exit__(self, *exception: object) -> None:
        self._closing.set()
        self._listener.close()
        with self._lock:
            threads = list(self._connections.values())
            for connection in self._connections:
                with contextlib.suppress(OSError):
                    socket.socket.shutdown(connection, socket.SHUT_RDWR)  # below TLS, which another thread is in
        deadline = time.monotonic() + 1  # a site that sleeps does not hold us up
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))

    def url(self, host: str, path: str = "/") -> str:
        return f"{'https' if self._tls else 'http'}://{host}:{self.port}{path}"

    @property
    def seeds(self) -> list[str]:
        return [self.url(host) for host in self.sites]

    def _answer_dns(self, server: socket.socket) -> None:
        packet, client = server.recvfrom(4096)
        if question := nameserver.read_question(packet):
            if question.asks_for_ipv4:
                self.dns_queries[question.name] += 1
            server.sendto(nameserver.answer(packet, question, self.addresses), client)

    def _accept(self, server: socket.socket) -> None:
        connection, _ = server.accept()
        connection.setblocking(True)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self._tls:
            connection = self._tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
        thread = threading.Thread(target=self._serve, args=(connection,), name="loopback-web", daemon=True)
        with self._lock:
            self._connections[connection] = thread
        thread.start()

    def _serve(self, connection: socket.socket) -> None:
        try:
            with contextlib.suppress(OSError), connection.makefile("rb") as incoming:
                while self._answer(connection, incoming):
                    pass
        finally:
            with self._lock:
                del self._connections[connection]
                connection.close()

    def _answer(self, connection: socket.socket, incoming: BufferedReader) -> bool:
        """Returns whether the connection stays open."""
        head = _read_head(incoming)
        if head is None:
            return False
        target, headers = head
        host = _without_port(headers.get("host", "").lower())
        with self._lock:
            request = Request(host, self.port, target, headers, self._seen[host, target])
            self._seen[host, target] += 1
            now = time.time()
            entry = LoggedRequest(now, now, connection.getsockname()[0], host, target, 0, headers)
            self.log.append(entry)
        site = self.sites.get(host)
        reply = (site(request) if site else text("No such site here", 404)).on_port(self.port)
        if self.latency and self._closing.wait(self.latency):
            return False
        _send(connection, reply, entry)
        return reply.wire is None and headers.get("connection", "").lower() != "close"


def _own_addresses(hosts: Iterable[str]) -> dict[str, str]:
    try:
        with socket.socket() as probe:
            probe.bind(("127.1.0.1", 0))
    except OSError:  # macOS has only 127.0.0.1
        spread = False
    else:
        spread = True
    return {
        host: _address_in(host) or (f"127.1.{n // 250}.{n % 250 + 1}" if spread else LOCALHOST)
        for n, host in enumerate(hosts)
    }


def _address_in(host: str) -> str | None:
    """The address of a host that a client finds without asking our DNS server."""
    try:
        return str(ip_address(host.strip("[]")))
    except ValueError:
        return LOCALHOST if host.rpartition(".")[2] == "localhost" else None


def _listen(addresses: list[str], port: int) -> list[socket.socket]:
    """One port on every address. A port that is free on the first may be taken on another."""
    for _ in range(1 if port else _PORT_ATTEMPTS):
        servers: list[socket.socket] = []
        try:
            for address in addresses:
                chosen = servers[0].getsockname()[1] if servers else port
                family = socket.AF_INET6 if ":" in address else socket.AF_INET
                servers.append(socket.create_server((address, chosen), family=family, backlog=1024))
        except OSError as error:
            for server in servers:
                server.close()
            if error.errno != errno.EADDRINUSE:
                raise
        else:
            return servers
    raise UsageError(f"Port {port} is in use on this machine. Stop the program that has it, or choose another.")


def _read_head(incoming: BufferedReader) -> tuple[str, dict[str, str]] | None:
    request_line = incoming.readline(_MAX_LINE).decode("latin-1")
    headers: dict[str, str] = {}
    for _ in range(_MAX_HEADERS):
        line = incoming.readline(_MAX_LINE).decode("latin-1")
        if line in ("\r\n", "\n"):
            return request_line.partition(" ")[2].rpartition(" ")[0], headers
        if not line:
            break
        name, _, value = line.partition(":")
        headers[name.lower()] = value.strip(" \t\r\n")
    return None


def _without_port(authority: str) -> str:
    host, colon, port = authority.rpartition(":")
    return (host if colon and port.isdigit() else authority).removesuffix(".")


def _send(connection: socket.socket, reply: Reply, entry: LoggedRequest) -> None:
    wire = [_serialise(reply)] if reply.wire is None else reply.wire
    for number, piece in enumerate(wire() if callable(wire) else wire):
        if number == 0 and piece.startswith(b"HTTP/") and piece[9:12].isdigit():
            entry.status = int(piece[9:12])
        entry.end = time.time()
        connection.sendall(piece)


def _serialise(reply: Reply) -> bytes:
    lines = [f"HTTP/1.1 {reply.status} {_REASONS.get(reply.status, 'Unknown')}"]
    lines += [f"{name}: {value}" for name, value in reply.headers]
    if reply.status not in (204, 304) and not any(name.lower() == "content-length" for name, _ in reply.headers):
        lines.append(f"Content-Length: {len(reply.body)}")
    return "\r\n".join([*lines, "", ""]).encode("latin-1") + reply.body
