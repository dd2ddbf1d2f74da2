"""Records from anybody's WARC, WAT or WET files: whole files, or the records at given locations."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from email.message import Message
from io import BytesIO
from itertools import groupby
from typing import Any, BinaryIO

from isal import igzip, isal_zlib
from warcio.archiveiterator import WARCIterator
from warcio.exceptions import ArchiveLoadFailed
from warcio.statusandheaders import StatusAndHeadersParserException

from warcmill.archive.reader import read_rendering
from warcmill.archive.record import Record
from warcmill.archive.warc_record import RENDERED
from warcmill.errors import StorageError, WarcmillError
from warcmill.records import CaptureLocation
from warcmill.storage import NotFound
from warcmill.storage.damage import REPAIR_HINT

LOCATION_COLUMNS = ("capture_file", "capture_offset", "capture_length")
_MAX_BODY = 256 << 20  # the most that `max_bytes` allows
_LEAVE_IT_OUT = " Repair it or leave it out."
_GZIP = b"\x1f\x8b"
_DAMAGE = (ArchiveLoadFailed, StatusAndHeadersParserException, EOFError, igzip.BadGzipFile, isal_zlib.error, zlib.error)


def read_file(stream: BinaryIO, file: str) -> Iterator[Record]:
    """The responses of a WARC file, or the records of a WAT or WET file but for its warcinfo.

    A response that was rendered has the rendered page as its body, here and in `read_locations`.
    """
    records = _records_in(stream, file)
    for record in records:
        rendering = next(records, None) if RENDERED in record.warc_headers else None
        yield replace(record, body=rendering.body) if rendering else record


def _records_in(stream: BinaryIO, file: str) -> Iterator[Record]:
    start = stream.read(len(_GZIP))
    stream.seek(0)
    plain = igzip.open(stream) if start == _GZIP else stream
    try:
        for stored in WARCIterator(plain):
            if record := _record_of(stored, file):
                yield record
        plain.read(1)  # warcio takes a file that breaks off for one that has ended; the inflater does not
    except _DAMAGE as error:  # type: ignore[misc]
        raise WarcmillError(
            f"{file} is damaged, or is no WARC, WAT or WET file ({str(error).strip()[:150]}).{_LEAVE_IT_OUT}"
        ) from None


def read_locations(
    open_file: Callable[[str], BinaryIO], places: Iterable[CaptureLocation]
) -> Iterator[tuple[CaptureLocation, Record]]:
    """Reads the records at sorted locations, in one pass over each file."""
    for file, own in groupby(places, lambda place: place.file):
        with _named_capture_file(file), open_file(file) as stream:
            for place in own:
                stream.seek(place.offset)
                member = stream.read(place.length)
                if len(member) < place.length:
                    raise WarcmillError(f"{file} ends before its record at {place.offset} does.")
                for record in _records_in(BytesIO(member), file):
                    is_rendered = RENDERED in record.warc_headers
                    yield place, replace(record, body=read_rendering(stream, place)) if is_rendered else record


@contextmanager
def _named_capture_file(file: str) -> Iterator[None]:
    """A table or an index has said what lies in the file, so anything else there is damage."""
    try:
        yield
    except WarcmillError as error:
        if (isinstance(error, StorageError) and not isinstance(error, NotFound)) or REPAIR_HINT in str(error):
            raise
        cause = str(error).removesuffix(_LEAVE_IT_OUT)
        raise WarcmillError(f"{cause} If {file} is of a crawl of yours, run `warcmill db repair` on that.") from None


def _record_of(stored: Any, file: str) -> Record | None:
    is_wat = stored.rec_type == "metadata" and stored.content_type == "application/json"
    if not is_wat and stored.rec_type not in ("response", "resource", "conversion"):
        return None
    body = stored.content_stream().read(_MAX_BODY)
    if getattr(stored.raw_stream, "limit", 0) and not stored.raw_stream.read(1):
        raise EOFError("it ends inside a record")
    http = stored.http_headers
    status = int(code) if http and (code := http.get_statuscode()).isdecimal() else None
    url = stored.rec_headers.get_header("WARC-Target-URI", "")
    return Record(url, status, _message(http.headers if http else ()), _message(stored.rec_headers.headers), body, file)


def _message(fields: Iterable[tuple[str, str]]) -> Message:
    message = Message()
    for name, value in fields:
        message.set_raw(name, value)
    return message
