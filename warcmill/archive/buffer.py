"""The start and the end of one growing archive file: its warcinfo record, and the gzip members added to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from email.utils import formatdate

from isal import igzip_lib

from warcmill import __version__
from warcmill.archive.layout import base_name
from warcmill.archive.warc_record import FIELDS_TYPE, RECORD_END, VERSION, Headers, StoredRecord, record_id, warc_date

_SOFTWARE = f"warcmill {__version__}"
_FORMAT = {
    "format": "WARC File Format 1.1",
    "conformsTo": "https://iipc.github.io/warc-specifications/specifications/warc-format/warc-1.1/",
}


@dataclass(frozen=True, slots=True)
class ArchiveInfo:
    """What the warcinfo records of a set of files say about the crawl."""

    collection: str
    agent: str
    contact: str | None
    created: float  # seconds since the epoch
    ignore_robots: Sequence[str] = ()  # hosts
    ignore_nofollow: Sequence[str] = ()

    def block(self, subset: str) -> bytes:
        """The body of the warcinfo record for a file of this subset."""
        lifted = {"robots.txt": self.ignore_robots, "nofollow": self.ignore_nofollow}
        exceptions = [f"; {what} ignored on {' '.join(hosts)}" for what, hosts in lifted.items() if hosts]
        crawl = {
            "isPartOf": self.collection,
            "publisher": self.agent,
            "description": f"Crawl {self.collection}",
            "operator": self.contact or self.agent,
            "robots": f"obeyed as {self.agent} (RFC 9309){''.join(exceptions)}",
        }
        extraction = {"Software-Info": _SOFTWARE, "Extracted-Date": formatdate(int(self.created), usegmt=True)}
        if subset == "wat":
            fields = extraction | _FORMAT
        elif subset == "wet":
            fields = extraction | crawl
        else:
            fields = crawl | {"software": _SOFTWARE} | _FORMAT
        lines = "".join(f"{name}: {' '.join(value.split())}\r\n" for name, value in fields.items())
        return lines.encode(errors="replace")


_LEVEL = 2  # Level 3 saves 3% of the bytes and takes half as long again.


class FileBuffer:
    """Buffers the records of one archive file as gzip members, and tracks their offsets."""

    def __init__(self, info: ArchiveInfo, subset: str, name: str, offset: int) -> None:
        self.subset = subset
        self.offset = offset
        self.warcinfo_id = record_id(subset, name, 0)
        self._info = info
        self._name = name
        self._taken = offset
        self._members: list[bytes] = []

    @property
    def buffered(self) -> int:
        return self.offset - self._taken

    def next_id(self) -> str:
        return record_id(self.subset, self._name, self.offset)

    def append_warcinfo(self) -> StoredRecord:
        block = self._info.block(self.subset)
        headers: Headers = {
            "WARC-Type": "warcinfo",
            "WARC-Date": warc_date(int(self._info.created)),
            "WARC-Record-ID": self.warcinfo_id,
            "Content-Length": str(len(block)),
            "Content-Type": FIELDS_TYPE,
            "WARC-Filename": base_name(self.subset, self._name),
        }
        return self.append(headers, block)

    def append(self, headers: Headers, block: bytes) -> StoredRecord:
        lines = [
            f"{name}: {value}\r\n" if isinstance(value, str) else "".join([f"{name}: {one}\r\n" for one in value])
            for name, value in headers.items()
        ]
        head = f"{VERSION}\r\n{''.join(lines)}\r\n".encode()
        member = igzip_lib.compress(b"".join((head, block, RECORD_END)), _LEVEL, igzip_lib.COMP_GZIP)
        crc = int.from_bytes(member[-8:-4], "little")
        record = StoredRecord(self.offset, len(member), headers, block, len(head), crc)
        self._members.append(member)
        self.offset += len(member)
        return record

    def take(self) -> bytes:
        part = b"".join(self._members)
        self._members.clear()
        self._taken = self.offset
        return part
