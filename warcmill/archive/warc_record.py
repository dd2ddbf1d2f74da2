"""One WARC record, and the forms of its ids, dates and digests."""

import time
from base64 import b32encode
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from hashlib import sha1
from string import punctuation
from urllib.parse import quote

from warcmill.archive.http import head_length, split_fields, split_start_line
from warcmill.records import Exchange, Truncation

VERSION = "WARC/1.0"
RECORD_END = b"\r\n\r\n"
REQUEST_TYPE = "application/http; msgtype=request"
RESPONSE_TYPE = "application/http; msgtype=response"
FIELDS_TYPE = "application/warc-fields"
RENDERED_TYPE = "text/html; charset=utf-8"
# On a response whose next record is the page as a browser showed it.
RENDERED = "Warcmill-Rendered"
# The WARC-Target-URI of the blank record that a purged one has left.
ERASED = "urn:warcmill:purged"

Headers = dict[str, str | list[str]]  # a list where the name repeats

_TRUNCATIONS = {reason.value: reason for reason in Truncation}
_URL_NAMESPACE = bytes.fromhex("6ba7b8119dad11d180b400c04fd430c8")  # RFC 9562, 6.6
_UUID_VARIANT = dict(zip("0123456789abcdef", "89ab" * 4, strict=True))
_BASE32_PAIRS = [b32encode((bits << 30).to_bytes(5))[:2].decode() for bits in range(1024)]
_PAIR_SHIFTS = range(150, -1, -10)


@dataclass(slots=True)
class StoredRecord:
    """A WARC record, with its location in its file."""

    offset: int  # of its gzip member in the file
    length: int  # of that member
    headers: Headers
    block: bytes
    header_length: int  # from the version line to the block
    crc: int  # of the whole record, from the member's trailer

    def header(self, name: str) -> str:
        """The first value of a WARC header, or an empty string."""
        value = self.headers.get(name, "")
        return value if isinstance(value, str) else value[0]

    @property
    def type(self) -> str:
        return self.header("WARC-Type")

    @property
    def url(self) -> str:
        return self.header("WARC-Target-URI")

    @property
    def mime(self) -> str:
        return self.header("WARC-Identified-Payload-Type")

    @property
    def is_rendered(self) -> bool:
        return RENDERED in self.headers

    def as_exchange(self) -> Exchange:
        """A response or revisit as it is stored: renamed headers stay renamed, and the times are whole seconds."""
        payload_start = head_length(self.block)
        status_line, *lines = self.block[:payload_start].decode("latin-1").split("\r\n")
        status = split_start_line(status_line)[1]
        date = datetime.fromisoformat(self.header("WARC-Date")).timestamp()
        truncated = self.header("WARC-Truncated")
        protocols = self.headers.get("WARC-Protocol", [])
        exchange = Exchange(
            url=self.url,
            address=self.header("WARC-IP-Address"),
            started=date,
            ended=date,
            status=int(status) if status.isdecimal() else 0,
            status_line=status_line.encode("latin-1"),
            headers=split_fields(lines),
            body=self.block[payload_start:],
            truncated=_TRUNCATIONS.get(truncated, Truncation.UNSPECIFIED) if truncated else None,
            protocols=(protocols,) if isinstance(protocols, str) else tuple(protocols),
            cipher=self.header("WARC-Cipher-Suite"),
        )
        exchange.still_encoded = exchange.header("content-encoding") is not None
        return exchange


def record_id(subset: str, name: str, offset: int) -> str:
    """A version 5 UUID, so that whoever knows where a record lies knows its id. `uuid.uuid5` is slower."""
    h = sha1(_URL_NAMESPACE + f"{subset}/{name}#{offset}".encode()).hexdigest()
    return f"<urn:uuid:{h[:8]}-{h[8:12]}-5{h[13:16]}-{_UUID_VARIANT[h[16]]}{h[17:20]}-{h[20:32]}>"


def digest_label(digest: bytes) -> str:
    """`sha1:` and base 32. `base64.b32encode` is slower, and a page has six digests."""
    bits = int.from_bytes(digest)
    return "sha1:" + "".join([_BASE32_PAIRS[bits >> shift & 1023] for shift in _PAIR_SHIFTS])


def digest_of(data: bytes) -> str:
    """The SHA-1 of some bytes, as WARC headers spell it."""
    return digest_label(sha1(data).digest())


@lru_cache(maxsize=128)
def warc_date(second: int) -> str:
    """A time as WARC-Date spells it."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(second))


def header_token(value: str) -> str:
    """An outside value as one word of printable ASCII, which cannot end its header line."""
    if value.isascii() and value.isprintable() and " " not in value:
        return value
    return quote(value, safe=punctuation, errors="replace")
