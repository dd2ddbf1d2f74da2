"""Writes every line of a request, so that libcurl adds none and the archive's copy is the one that was sent."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from warcmill.errors import UsageError
from warcmill.records import is_credential_header

MASK = b"[masked]"

_URL = re.compile(
    r"(https?)://(?:[^/?#]*@)?((\[[0-9a-f:.]+\]|[^\x00-\x20\x7f/?#:@\[\]\\]+)(?::[0-9]{1,5})?)"
    r"([/?][^\x00-\x20\x7f#]*)?(?:#.*)?",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)
_TOKEN = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
# These steer the connection or the framing, which is libcurl's work.
_RESERVED = frozenset(
    ("host", "connection", "proxy-connection", "content-length", "transfer-encoding", "te", "upgrade", "expect")
)
_DEFAULT_HEADERS = {
    "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    "Accept-Encoding": "gzip, deflate, br, zstd",
}


class Location(NamedTuple):
    """A URL split into what a request needs."""

    scheme: str
    authority: str  # with the port, without a user or a password
    host: str
    target: str


class Header(NamedTuple):
    """One request header."""

    for_libcurl: bytes
    for_archive: bytes


def locate(url: str) -> Location | None:
    """Splits a URL, or returns None if it would not make one well-formed request."""
    match = _URL.fullmatch(url)
    if match is None:
        return None
    scheme, authority, host, target = match.groups("")
    return Location(scheme.lower(), authority, host, target if target.startswith("/") else "/" + target)


def to_bytes(text: str) -> bytes:
    """Text as the bytes that go on the wire."""
    return text.encode(errors="replace")


class RequestHeaders:
    """The headers of every request, to which one request may add its own."""

    def __init__(self, user_agent: str, configured: Mapping[str, str]) -> None:
        headers = [("User-Agent", user_agent), *_DEFAULT_HEADERS.items(), *configured.items()]
        for name, value in headers:
            if fault := _fault(name, value):
                raise UsageError(f"The request header {name!r} {fault}. Change it or take it out of the settings.")
        self._common = {name.lower(): _header(name, to_bytes(value)) for name, value in headers}

    def write(self, target: bytes, host: bytes, extra: Sequence[tuple[str, str]]) -> tuple[list[bytes], bytes]:
        """The header list for libcurl, and the whole request for the archive."""
        headers = (self._common | _usable(extra) if extra else self._common).values()
        for_libcurl, for_archive = zip(*headers, strict=True)
        return (
            [b"Host: " + host, *for_libcurl, b"Proxy-Connection:", b"TE:"],  # a bare name keeps libcurl's own out
            b"GET %b HTTP/1.1\r\nHost: %b\r\n%b\r\n" % (target, host, b"".join(for_archive)),
        )


def as_sent(target: bytes, header_list: Sequence[bytes]) -> bytes:
    """The request that libcurl makes of a header list, for a connection that is used only once."""
    lines = [line if b":" in line else line[:-1] + b":" for line in header_list if b" " in line or line[-1:] == b";"]
    return b"\r\n".join([b"GET %b HTTP/1.1" % target, *lines, b"Connection: close", b"", b""])


def _usable(headers: Iterable[tuple[str, str]]) -> dict[str, Header]:
    """These values come from servers, as an ETag does: they go back as the bytes that came, or not at all."""
    return {
        name.lower(): _header(name, value.encode("latin-1") if max(value, default="") <= "\xff" else to_bytes(value))
        for name, value in headers
        if not _fault(name, value)
    }


def _fault(name: str, value: str) -> str | None:
    if not _TOKEN.fullmatch(name):
        return "has a name that HTTP does not allow"
    if name.lower() in _RESERVED:
        return "is one that the crawler sets itself"
    return "has a line break or a control character in its value" if _CONTROL.search(value) else None


def _header(name: str, value: bytes) -> Header:
    field, value = name.encode(), value.strip(b" \t")
    if not value:
        return Header(field + b";", field + b":\r\n")  # libcurl's spelling of an empty header
    return Header(b"%b: %b" % (field, value), b"%b: %b\r\n" % (field, MASK if is_credential_header(name) else value))
