"""The values that pass between the network, the parser, the archive and the CrawlDB."""

import re
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple


class Failure(StrEnum):
    """Why a request got no HTTP answer."""

    DNS_NO_SUCH_HOST = "dns_no_such_host"
    DNS_FAILED = "dns_failed"
    PRIVATE_ADDRESS = "private_address"
    REFUSED = "refused"
    UNREACHABLE = "unreachable"
    TLS = "tls"
    TIMEOUT = "timeout"
    DISCONNECTED = "disconnected"
    # A kept-alive connection closed before the first byte of the answer. Usually the server never saw the request.
    STALE_CONNECTION = "stale_connection"
    PROTOCOL = "protocol"
    # libcurl refused a head that a browser may read. The request is made again, and its answer read leniently.
    MALFORMED_HEAD = "malformed_head"
    PROXY = "proxy"
    # We gave the request up ourselves, which says nothing about the host.
    CANCELLED = "cancelled"
    # Our own network or name server was down.
    NETWORK_DOWN = "network_down"


NOT_THE_HOSTS_FAULT = (Failure.CANCELLED, Failure.STALE_CONNECTION, Failure.MALFORMED_HEAD, Failure.NETWORK_DOWN)


class Block(StrEnum):
    """What a site has answered with in place of a page."""

    CHALLENGE = "challenge"  # a check that the visitor is a person, or a flat refusal of robots
    PAYMENT = "payment"
    LOGIN = "login"
    SIGNATURE = "signature"  # It admits only crawlers that sign their requests.


class Truncation(StrEnum):
    """The values of WARC-Truncated."""

    LENGTH = "length"
    TIME = "time"
    DISCONNECT = "disconnect"
    UNSPECIFIED = "unspecified"


class LinkKind(StrEnum):
    """How one URL leads to another."""

    LINK = "link"
    NOFOLLOW = "nofollow"  # kept for the record; it leads nowhere
    REDIRECT = "redirect"
    REFRESH = "refresh"
    CALENDAR = "calendar"  # a link that changes nothing but a date
    NEXT = "next"  # to the next page of a listing or a text
    SITEMAP = "sitemap"  # from robots.txt or a sitemap index
    FEED = "feed"
    ENTRY = "entry"  # of a sitemap or feed
    REQUISITE = "requisite"
    SUBSTITUTE = "substitute"  # in place of a link into a learnt trap: the same URL without the part that adds nothing


class UrlKind(StrEnum):
    """What a URL is fetched for, if not as a page."""

    SITEMAP = "sitemap"
    FEED = "feed"
    REQUISITE = "requisite"


# In a focused crawl, the least relevance of a page that is on topic.
ON_TOPIC = 0.5
# The directives by which a page asks to be left out of exports.
MARKS = ("noindex", "noarchive", "noai")


@dataclass(slots=True)
class Exchange:
    """One request and what came of it: an HTTP answer, or a `failure`."""

    url: str
    address: str  # empty when there was none to ask
    started: float  # seconds since the epoch
    ended: float
    failure: Failure | None = None
    detail: str = ""  # the failure in words
    request: bytes = b""  # the request line and headers as sent, with the empty line
    status: int = 0
    status_line: bytes = b""  # of the final answer, without its line end
    # In order and letter case as sent, unfolded, decoded as Latin-1 so that no byte is lost.
    headers: list[tuple[str, str]] = field(default_factory=list)
    body: bytes = b""  # without chunk framing, and without content coding unless `still_encoded`
    still_encoded: bool = False  # the Content-Encoding is one that we cannot undo
    truncated: Truncation | None = None
    protocols: tuple[str, ...] = ()  # such as ("http/1.1", "tls/1.3")
    cipher: str = ""
    connected: bool = False  # a new connection was made for it
    block: Block | None = None

    def header(self, lower_name: str) -> str | None:
        """The first value of a header."""
        for name, value in self.headers:
            if name.lower() == lower_name:
                return value
        return None


class CaptureLocation(NamedTuple):
    """Where a response or revisit record lies."""

    file: str  # the key under the crawl's folder
    offset: int
    length: int


_CREDENTIAL = re.compile(r"^proxy-|auth|cookie|key|token|secret|password|session|signature", re.IGNORECASE)


def is_credential_header(name: str) -> bool:
    """Whether a request header's value must stay out of saved settings and the archive."""
    return _CREDENTIAL.search(name) is not None
