"""A line of the index: `<SURT key> <14-digit time> <JSON>`."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from json.encoder import encode_basestring_ascii

import orjson

from warcmill.records import CaptureLocation

REVISIT = "warc/revisit"
TIMESTAMP = "%Y%m%d%H%M%S"
FIELDS = (
    *("url", "mime", "mime-detected", "status", "digest", "length", "offset", "filename"),
    *("charset", "languages", "truncated", "redirect"),
)
_LABELS = [f'"{name}": ' for name in FIELDS]


def format_line(key: str, timestamp: str, values: Iterable[str | None]) -> bytes:
    """One CDXJ line. `values` are those of FIELDS, and empty ones are left out."""
    members = [label + encode_basestring_ascii(value) for label, value in zip(_LABELS, values, strict=True) if value]
    return f"{key} {timestamp} {{{', '.join(members)}}}".encode()


def position_of(line: bytes) -> bytes:
    """The start of a line by which it sorts: its key and time."""
    return line[: line.index(b" {")]


@dataclass(frozen=True, slots=True)
class IndexEntry:
    """One parsed line of a collection's index."""

    collection: str
    key: str
    timestamp: str
    fields: dict[str, str]  # those of FIELDS that are known
    line: bytes  # as stored, without its line end

    @classmethod
    def parse(cls, collection: str, line: bytes) -> "IndexEntry":
        key, timestamp, fields = line.split(b" ", 2)
        return cls(collection, key.decode(), timestamp.decode(), orjson.loads(fields), line)

    @property
    def url(self) -> str:
        return self.fields["url"]

    @property
    def time(self) -> datetime:
        return datetime.strptime(self.timestamp, TIMESTAMP).replace(tzinfo=UTC)

    @property
    def status(self) -> int:
        return int(self.fields["status"])

    @property
    def is_revisit(self) -> bool:
        return self.fields["mime"] == REVISIT and "mime-detected" not in self.fields

    @property
    def location(self) -> CaptureLocation:
        return CaptureLocation(self.fields["filename"], int(self.fields["offset"]), int(self.fields["length"]))

    def as_dict(self) -> dict[str, str]:
        """As a CDX server gives it with `output=json`."""
        return {"urlkey": self.key, "timestamp": self.timestamp, **self.fields}
