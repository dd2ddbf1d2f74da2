"""Reads our own files back: one record to a gzip member, strictly."""

from collections.abc import Iterator
from datetime import datetime
from io import BytesIO
from typing import BinaryIO, NamedTuple

from isal import igzip_lib

from warcmill.archive.http import group_fields, head_length, split_fields
from warcmill.archive.warc_record import RECORD_END, StoredRecord, header_token
from warcmill.errors import WarcmillError
from warcmill.records import CaptureLocation

_READ_BYTES = 1 << 20
# The inflater copies whatever follows its member, so it is fed little more than a typical member.
_FEED_BYTES = 1 << 14


class DamagedArchiveError(WarcmillError):
    """An archive file cannot be read from this offset on."""

    def __init__(self, offset: int, problem: str) -> None:
        super().__init__(offset, problem)
        self.offset = offset
        self.problem = problem

    def __str__(self) -> str:
        return f"The archive is damaged at offset {self.offset}: {self.problem}. Run `warcmill db repair`."


class Member(NamedTuple):
    """One gzip member of an archive file."""

    offset: int
    length: int
    data: bytes  # inflated
    crc: int


def read_records(stream: BinaryIO) -> Iterator[StoredRecord]:
    """Every record of an archive file, in order."""
    return map(parse_record, read_members(stream))


def read_capture(member: bytes) -> StoredRecord:
    """The record in the bytes that a `CaptureLocation` names. Its `offset` is 0."""
    for record in read_records(BytesIO(member)):
        return record
    raise DamagedArchiveError(0, "there is no record")


def read_rendering(stream: BinaryIO, place: CaptureLocation) -> bytes:
    """The page that a browser made of the response at `place`."""
    stream.seek(place.offset + place.length)
    member = next(read_members(stream, 4 * _FEED_BYTES), None)
    if member is None or (record := parse_record(member)).type != "conversion":
        raise DamagedArchiveError(place.offset, "the response is not followed by its rendered page")
    return record.block


def read_members(stream: BinaryIO, read_bytes: int = _READ_BYTES) -> Iterator[Member]:
    """Every gzip member of a stream. Raises DamagedArchiveError at one that is cut or garbled."""
    offset = length = 0
    inflater = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP)
    inflated: list[bytes] = []
    while chunk := memoryview(stream.read(read_bytes)):
        while feed := chunk[:_FEED_BYTES]:
            try:
                inflated.append(inflater.decompress(feed))
            except igzip_lib.IsalError as error:  # type: ignore[misc]
                raise DamagedArchiveError(offset, f"the gzip member cannot be inflated ({error})") from None
            used = len(feed) - len(inflater.unused_data)
            length += used
            chunk = chunk[used:]
            if inflater.eof:
                yield Member(offset, length, b"".join(inflated), inflater.crc)
                offset, length, inflated = offset + length, 0, []
                inflater = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP)
    if length:
        raise DamagedArchiveError(offset, "the file ends inside a gzip member")


def parse_record(member: Member) -> StoredRecord:
    """The record in a gzip member. Raises DamagedArchiveError unless that is exactly one valid record."""
    data = member.data
    block_start = head_length(data)
    version, *lines = data[:block_start].decode(errors="replace").split("\r\n")
    if version not in ("WARC/1.0", "WARC/1.1"):
        raise DamagedArchiveError(member.offset, "the gzip member does not start with a WARC version line")
    headers = group_fields(split_fields(lines))
    block = data[block_start : -len(RECORD_END)]
    if headers.get("Content-Length") != str(len(block)) or not data.endswith(RECORD_END, block_start):
        raise DamagedArchiveError(member.offset, "the gzip member is not one record of its Content-Length")
    record = StoredRecord(member.offset, member.length, headers, block, block_start, member.crc)
    if problem := _identity_problem(record):
        raise DamagedArchiveError(member.offset, problem)
    return record


def _identity_problem(record: StoredRecord) -> str | None:
    """What is wrong with the headers that every reader of a record relies on."""
    subject = "WARC-Filename" if record.type == "warcinfo" else "WARC-Target-URI"
    for name in ("WARC-Type", "WARC-Record-ID", "WARC-Date", subject):
        value = record.headers.get(name)
        if not isinstance(value, str) or not value or header_token(value) != value:
            return f"the record's {name} is missing, repeated or not one word"
    try:
        datetime.fromisoformat(record.header("WARC-Date"))
    except ValueError:
        return "the record's WARC-Date is not a date"
    return None
