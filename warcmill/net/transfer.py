"""One libcurl handle, used for request after request, and what it gathered for the latest."""

import errno
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import gevent
import pycurl
from gevent.event import Event

from warcmill.errors import StorageError
from warcmill.net import codings
from warcmill.net.bodies import Body, BodyStore
from warcmill.net.head import Head, final_head
from warcmill.net.lenient import CutShort, LenientReader, Unreadable
from warcmill.net.tls import Handshake, read_handshake
from warcmill.records import Exchange, Failure, Truncation

T = TypeVar("T")
# Runs when the connection is ready. If it returns False, the request is not sent.
OnReady = Callable[[], bool | None]
# Gives the limit for a body that is past the usual one, from its decoded start.
LimitFor = Callable[[bytes], int]

_SNIFFED_BYTES = 16 << 10
_POLL = 0.01
_RECEIVED_BYTES = 64 << 10
_E_WEIRD_SERVER_REPLY, _E_TOO_LARGE = 8, 100  # pycurl has no names for them
_REFUSED_HEADS = (_E_WEIRD_SERVER_REPLY, pycurl.E_UNSUPPORTED_PROTOCOL, pycurl.E_BAD_CONTENT_ENCODING)
_TLS_EOF = re.compile("unexpected (tls )?eof", re.IGNORECASE)  # its wording differs between releases
_FAILURES = {
    pycurl.E_OPERATION_TIMEDOUT: Failure.TIMEOUT,
    pycurl.E_GOT_NOTHING: Failure.DISCONNECTED,
    pycurl.E_PARTIAL_FILE: Failure.DISCONNECTED,
    pycurl.E_RECV_ERROR: Failure.DISCONNECTED,
    pycurl.E_SEND_ERROR: Failure.DISCONNECTED,
    pycurl.E_SSL_CONNECT_ERROR: Failure.TLS,
    pycurl.E_PEER_FAILED_VERIFICATION: Failure.TLS,
    pycurl.E_SSL_CIPHER: Failure.TLS,
    pycurl.E_SSL_CACERT_BADFILE: Failure.TLS,
}
_CONNECT_FAILURES = {
    errno.ECONNREFUSED: Failure.REFUSED,
    errno.ETIMEDOUT: Failure.TIMEOUT,
    errno.ECONNRESET: Failure.DISCONNECTED,
}
_TRUNCATIONS = {Failure.TIMEOUT: Truncation.TIME, Failure.DISCONNECTED: Truncation.DISCONNECT}
# An archive's readers need a status line, so HTTP/0.9 gets the one that it stands for.
_HTTP_09 = Head("http/0.9", 200, b"HTTP/1.0 200 OK", [])


class Transfer:
    """One libcurl handle, and the head and body that it has received for its present request."""

    def __init__(self, options: Mapping[int, Any], may_send: Callable[[], bool], bodies: BodyStore) -> None:
        self._may_send = may_send
        self._proxied = bool(options[pycurl.PROXY])
        self._head = bytearray()
        self._body = Body(bodies)
        self.done = Event()
        self.special_options: Mapping[int, Any] = {}  # in which its handle now differs from the others
        self.reset(0)
        self.curl = pycurl.Curl()
        for option, value in options.items():
            self.curl.setopt(option, value)
        self.curl.setopt(pycurl.HEADERFUNCTION, self._head.extend)
        self.curl.setopt(pycurl.WRITEFUNCTION, self._on_body)
        self.curl.setopt(pycurl.SOCKOPTFUNCTION, self._on_new_socket)
        self.curl.setopt(pycurl.PREREQFUNCTION, self._on_connected)
        self.curl.setopt(pycurl.DEBUGFUNCTION, self._on_log)

    def reset(self, max_bytes: int, on_ready: OnReady | None = None, limit_for: LimitFor | None = None) -> None:
        self._on_ready = on_ready
        self._limit_for = limit_for
        self._head.clear()
        self._body.clear()
        self._max_bytes = max_bytes
        self._storage_error: StorageError | None = None
        self._over_limit = False
        self._is_markup = False  # an answer with no head is taken for HTTP/0.9 only if so
        self._verdict: tuple[Failure, str] | None = None
        self.error = (0, "")
        self.ended = 0.0
        self.sent = False
        self.sent_at = 0.0  # by the monotonic clock
        self.connects_anew = False
        self.only_connects = False  # libcurl leaves the request and the answer to `exchange_leniently`
        self.handshake: Handshake | None = None
        self.done.clear()

    @property
    def has_answer(self) -> bool:
        """Whether the server has begun to answer the request."""
        return self.sent and bool(self._head or self._body.size)

    def give_up(self, failure: Failure, detail: str) -> None:
        """Notes our own reason to stop, which overrides the error that libcurl makes of it."""
        self._verdict = self._verdict or (failure, detail)

    def exchange_leniently(self, request: bytes, deadline: float) -> None:
        """Sends the request on the connection that libcurl has made, and reads the answer."""

        def when_ready(call: Callable[[], T]) -> T:
            # Polled, since a cancellation closes the socket. Few servers need this.
            while self._verdict is None and time.monotonic() < deadline:
                with suppress(BlockingIOError):
                    gevent.sleep(0)
                    return call()
                gevent.sleep(_POLL)
            raise pycurl.error(pycurl.E_OPERATION_TIMEDOUT, "Operation timed out")

        reader = LenientReader(partial(when_ready, partial(self.curl.recv, _RECEIVED_BYTES)))
        try:
            while request:
                request = request[when_ready(partial(self.curl.send, request)) :]
            self._head += reader.head()
            for piece in reader.body():
                if self._on_body(piece) == 0:
                    break
        except Unreadable as error:
            self.error = _E_WEIRD_SERVER_REPLY, str(error)
        except CutShort:
            self.error = pycurl.E_PARTIAL_FILE, "The connection closed before the answer was whole"
        except pycurl.error as error:
            self.error = error.args[0], str(error.args[-1])

    def report(self, exchange: Exchange) -> None:
        """Fill in the answer or the failure."""
        if self._storage_error:
            raise self._storage_error
        head = None
        exchange.connected = self.connects_anew and (self.sent or self.curl.getinfo(pycurl.CONNECT_TIME) > 0)
        if self.sent and self._verdict is None:
            head = final_head(self._head) if self._head else _HTTP_09 if self._is_markup else None
        if head is None:
            exchange.failure, exchange.detail = self._verdict or self._failure()
        elif self._proxied and head.status == 407:
            exchange.failure, exchange.detail = Failure.PROXY, "The proxy wants a user and password that it knows"
        elif self.error[0] and not self._body.size and self._failure()[0] in (Failure.PROTOCOL, Failure.MALFORMED_HEAD):
            exchange.failure, exchange.detail = self._failure()
        else:
            self._answer(head, exchange)

    def _answer(self, head: Head, exchange: Exchange) -> None:
        exchange.protocols = (head.protocol,)
        exchange.status, exchange.status_line, exchange.headers = head.status, head.status_line, list(head.headers)
        wire, coding = self._body.read(), _content_encoding(head)
        decoded = codings.decode(wire, coding, self._max_bytes)
        if decoded.truncated is Truncation.LENGTH and self._raise_limit(head):
            decoded = codings.decode(wire, coding, self._max_bytes)
        exchange.body, exchange.truncated, exchange.still_encoded = decoded
        if self._over_limit:
            exchange.truncated = Truncation.LENGTH
        elif self.error[0] and decoded.truncated is not Truncation.LENGTH and not self._ended_by_closing(head):
            failure, exchange.detail = self._failure()
            exchange.truncated = _TRUNCATIONS.get(failure, Truncation.UNSPECIFIED)

    def _ended_by_closing(self, head: Head) -> bool:
        """Many servers end a body of no stated length without TLS's goodbye, and browsers take it as whole."""
        framed = any(name.lower() in ("content-length", "transfer-encoding") for name, _ in head.headers)
        return not framed and bool(_TLS_EOF.search(self.error[1]))

    def _failure(self) -> tuple[Failure, str]:
        code, message = self.error
        detail = message.encode("unicode_escape").decode()  # libcurl quotes what servers send
        if self._proxied and not self.sent and self._is_proxy_at_fault():
            return Failure.PROXY, detail
        if code == pycurl.E_COULDNT_CONNECT:
            if not self.connects_anew:
                return Failure.UNREACHABLE, "Cannot open a socket: too many open files, or no IPv6 here"
            return _CONNECT_FAILURES.get(self.curl.getinfo(pycurl.OS_ERRNO), Failure.UNREACHABLE), detail
        if code in (_E_TOO_LARGE, pycurl.E_OUT_OF_MEMORY) or "Too large response headers" in message:
            return Failure.PROTOCOL, "The headers are too large"
        if code == pycurl.E_RECV_ERROR and "chunk" in message.lower():
            return Failure.PROTOCOL, detail
        if code == pycurl.E_RECV_ERROR and " alert " in message:  # TLS 1.3 turns a client away after the handshake
            return Failure.TLS, detail
        if code in _REFUSED_HEADS and self.sent and not (self.only_connects or self._body.size):
            return Failure.MALFORMED_HEAD, detail
        if code == 0:
            if self.curl.getinfo(pycurl.RESPONSE_CODE) == 101:
                return Failure.PROTOCOL, "The server switched to another protocol"
            return Failure.DISCONNECTED, "The connection closed before the headers were whole"
        return _FAILURES.get(code, Failure.PROTOCOL), detail

    def _is_proxy_at_fault(self) -> bool:
        """Before the request is sent, only the far end of an open tunnel can be the host."""
        return not 200 <= self.curl.getinfo(pycurl.HTTP_CONNECTCODE) < 300

    def _on_new_socket(self, fd: int, purpose: int) -> int:
        self.connects_anew = True
        return pycurl.SOCKOPT_ERROR if self._would_resend() else pycurl.SOCKOPT_OK

    def _on_connected(self, *addresses: object) -> int:
        if self._would_resend():
            return pycurl.PREREQFUNC_ABORT
        if not self._may_send():
            self.give_up(Failure.CANCELLED, "Cancelled")
            return pycurl.PREREQFUNC_ABORT
        if self._on_ready and self._on_ready() is False:
            self.give_up(Failure.CANCELLED, "The connection was ready too late for the address's delay")
            return pycurl.PREREQFUNC_ABORT
        self.sent, self.sent_at = True, time.monotonic()
        self._head.clear()  # of a proxy's answer to CONNECT
        return pycurl.PREREQFUNC_OK

    def _would_resend(self) -> bool:
        """libcurl asks again at once when a reused connection dies, which would break the host's delay."""
        if self.sent:
            self.give_up(Failure.STALE_CONNECTION, "The kept-alive connection closed without an answer")
        return self.sent

    def _on_body(self, piece: bytes) -> int | None:
        """Returning 0 stops the transfer."""
        if not self._head and not self._is_markup and piece.strip():
            self._is_markup = piece.lstrip().startswith(b"<")
            if not self._is_markup:
                failure = Failure.MALFORMED_HEAD if piece.lstrip()[:4].upper() == b"HTTP" else Failure.PROTOCOL
                self.give_up(failure, f"The answer does not begin with a status line: {piece[:40]!r}")
                return 0
        try:
            self._body.append(piece)
        except StorageError as error:  # it cannot pass through libcurl
            self._storage_error = error
            return 0
        self._over_limit = self._body.size > self._max_bytes and self._is_past_wire_limit()
        return 0 if self._over_limit else None

    def _is_past_wire_limit(self) -> bool:
        head = final_head(self._head)
        self._raise_limit(head)
        is_encoded = head and _content_encoding(head)
        return self._body.size > (codings.encoded_limit(self._max_bytes) if is_encoded else self._max_bytes)

    def _raise_limit(self, head: Head | None) -> bool:
        """Asks, once, whether a body that begins like this one may be longer."""
        limit_for, self._limit_for = self._limit_for, None
        if limit_for is None or head is None or head.status != 200:
            return False
        limit = limit_for(codings.decode(self._body.start(), _content_encoding(head), _SNIFFED_BYTES).body)
        is_raised, self._max_bytes = limit > self._max_bytes, max(limit, self._max_bytes)
        return is_raised

    def _on_log(self, kind: int, line: bytes) -> None:
        if kind == pycurl.INFOTYPE_TEXT:
            self.handshake = read_handshake(line) or self.handshake


def _content_encoding(head: Head) -> str:
    return ",".join([value for name, value in head.headers if len(name) == 16 and name.lower() == "content-encoding"])
