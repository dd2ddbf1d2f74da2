"""Reads other tools' WARC and ARC files, as leniently as warcio does, but never takes a cut file for a whole one."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from email.message import Message
from io import BytesIO
from itertools import chain
from typing import Any, BinaryIO

from warcio.bufferedreaders import ChunkedDataReader
from warcio.exceptions import ArchiveLoadFailed
from warcio.recordloader import ArcWarcRecordLoader
from warcio.statusandheaders import StatusAndHeadersParserException

from warcmill.archive import containers
from warcmill.archive.record import as_message
from warcmill.errors import WarcmillError
from warcmill.net.codings import Decoded, decode
from warcmill.records import Truncation

MAX_BODY = 256 << 20  # the most that `max_bytes` allows
LEAVE_IT_OUT = " Repair it or leave it out."

_DAMAGE = (ArchiveLoadFailed, StatusAndHeadersParserException, AttributeError, ValueError, *containers.DAMAGE)
_MAX_LINE = 1 << 16

logging.getLogger("warcio").setLevel(logging.ERROR)  # It prints each URL with a space, control characters and all.


class ForeignDamage(WarcmillError):
    """Another tool's archive cannot be read from some record on."""


@dataclass(slots=True)
class ForeignRecord:
    """A record of any type. One of an ARC file is given the headers of WARC."""

    type: str
    url: str
    warc_headers: Message
    start_line: str  # of its HTTP message, if it holds one
    http_headers: Message
    payload: bytes  # as it was stored, up to MAX_BODY
    truncated: Truncation | None

    @property
    def status(self) -> int | None:
        code = self.start_line.partition(" ")[2][:3]
        return int(code) if code.isascii() and code.isdecimal() else None

    def body(self) -> Decoded:
        """Without its chunks and its content coding, which most tools store as the server sent them."""
        data = self.payload
        if "chunked" in self.http_headers.get("Transfer-Encoding", "").lower():
            data = ChunkedDataReader(BytesIO(data)).read()
        return decode(data, ",".join(self.http_headers.get_all("Content-Encoding", [])), MAX_BODY)


def read_archives(stream: BinaryIO, file: str) -> Iterator[Iterator[ForeignRecord]]:
    """The records of a file, or of each archive in a WACZ file. Raises ForeignDamage after the last whole one."""
    archives = (_naming(file, _records(runs)) for runs in containers.archives_in(stream))
    return _naming(file, archives)


def read_foreign(stream: BinaryIO, file: str) -> Iterator[ForeignRecord]:
    """All records of `read_archives`."""
    return chain.from_iterable(read_archives(stream, file))


def _naming(file: str, items: Iterator[Any]) -> Iterator[Any]:
    try:
        yield from items
    except _DAMAGE as error:
        cause = ascii(str(error).strip()[:150])[1:-1]
        raise ForeignDamage(f"{file} is damaged, or is no WARC, ARC or WACZ file ({cause}).{LEAVE_IT_OUT}") from None


def _records(runs: Iterator[BinaryIO]) -> Iterator[ForeignRecord]:
    """warcio's own iterator refuses a file that was gzipped whole, and passes over the end of one that is cut."""
    loader, kind, short = ArcWarcRecordLoader(verify_http=False), None, None
    for run in runs:
        if short:  # Its gzip member is whole and another follows, so only its length was wrong.
            yield short
        short, has_slack = None, False
        for line in iter(lambda: run.readline(_MAX_LINE), b""):  # noqa: B023
            if not line.strip():
                has_slack = False
                continue
            kind = kind or ("arc" if line.startswith(b"filedesc:") else "warc")
            if (
                has_slack and kind == "warc" and not line.startswith(b"WARC/")
            ):  # the rest of a record that says too little
                has_slack = False
                continue
            stored = loader.parse_record_stream(run, line, kind, no_record_parse=True)
            if stored.length is None:
                raise EOFError("it ends inside a record")
            record, has_slack = _record(loader, stored), True
            if stored.raw_stream.limit:
                record.truncated, short = Truncation.UNSPECIFIED, record
            else:
                yield record
    if short:
        raise EOFError("it ends inside a record")


def _record(loader: Any, stored: Any) -> ForeignRecord:
    headers, block = as_message(stored.rec_headers.headers), stored.raw_stream
    url, start = headers.get("WARC-Target-URI", ""), block.read(5)
    # A server of HTTP/0.9 sent no head, and some tools leave out that of a revisit.
    has_head = stored.rec_type == "request" or (stored.rec_type in ("response", "revisit") and start == b"HTTP/")
    http = None
    if has_head and start:
        parser = loader.http_req_parser if stored.rec_type == "request" else loader.http_parser
        http, start = parser.parse(block, start if b"\n" in start else start + block.readline()), b""
    payload = start + block.read(min(block.limit, MAX_BODY))
    truncated = Truncation.LENGTH if block.limit else None
    while block.read(1 << 20):
        pass
    start_line = f"{http.protocol} {http.statusline}" if http else "HTTP/1.0 200 OK" * (stored.rec_type == "response")
    fields = as_message(http.headers if http else ())
    return ForeignRecord(stored.rec_type or "", url, headers, start_line, fields, payload, truncated)
