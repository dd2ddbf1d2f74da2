"""The end of one growing file: records go in, gzip members come out."""

from isal import igzip_lib

from warcmill.archive.info import ArchiveInfo
from warcmill.archive.layout import base_name
from warcmill.archive.warc_record import FIELDS_TYPE, RECORD_END, VERSION, Headers, StoredRecord, record_id, warc_date

_LEVEL = 2  # Level 3 saves 3% of the bytes and takes half as long again.


class FileBuffer:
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
