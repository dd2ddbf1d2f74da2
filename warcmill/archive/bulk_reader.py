"""Captures as `Record`s: those of anybody's whole files, or those at given locations."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO
from itertools import groupby
from typing import BinaryIO

from warcmill.archive.foreign import LEAVE_IT_OUT, ForeignRecord, read_foreign
from warcmill.archive.reader import DamagedArchiveError, read_capture, read_rendering
from warcmill.archive.record import Record, as_message
from warcmill.archive.warc_record import RENDERED
from warcmill.errors import StorageError, WarcmillError
from warcmill.records import CaptureLocation
from warcmill.storage import NotFound
from warcmill.storage.damage import REPAIR_HINT

LOCATION_COLUMNS = ("capture_file", "capture_offset", "capture_length")
# Crawlers keep their DNS answers, logs and screenshots under other schemes.
_PAGE_SCHEMES = ("http:", "https:", "ftp:", "file:")


def read_file(stream: BinaryIO, file: str) -> Iterator[Record]:
    """The pages and files of a WARC, ARC or WACZ file, or the records of a WAT or WET file but for its warcinfo.

    A response that was rendered has the rendered page as its body, here and in `read_locations`.
    """
    records = _records_in(stream, file)
    for record in records:
        rendering = next(records, None) if RENDERED in record.warc_headers else None
        yield replace(record, body=rendering.body) if rendering else record


def read_locations(
    open_file: Callable[[str], BinaryIO], places: Iterable[CaptureLocation], *, foreign: bool = False
) -> Iterator[tuple[CaptureLocation, Record]]:
    """Reads the records at sorted locations, in one pass over each file. Our own are quicker than `foreign` ones."""
    for file, own in groupby(places, lambda place: place.file):
        with _named_capture_file(file), open_file(file) as stream:
            for place in own:
                stream.seek(place.offset)
                member = stream.read(place.length)
                if len(member) < place.length:
                    raise WarcmillError(f"{file} ends before its record at {place.offset} does.")
                for record in _records_in(BytesIO(member), file) if foreign else _own_record(member, place):
                    is_rendered = RENDERED in record.warc_headers
                    yield place, replace(record, body=read_rendering(stream, place)) if is_rendered else record


def _records_in(stream: BinaryIO, file: str) -> Iterator[Record]:
    for stored in filter(_is_content, read_foreign(stream, file)):
        yield Record(stored.url, stored.status, stored.http_headers, stored.warc_headers, stored.body().body, file)


def _is_content(record: ForeignRecord) -> bool:
    if record.type == "metadata":
        return record.warc_headers["Content-Type"] == "application/json" and b'"Envelope"' in record.payload
    return record.type in ("response", "resource", "conversion") and record.url.lower().startswith(_PAGE_SCHEMES)


def _own_record(member: bytes, place: CaptureLocation) -> Iterator[Record]:
    try:
        stored = read_capture(member)
    except DamagedArchiveError as error:
        raise WarcmillError(f"{place.file} is damaged at offset {place.offset}: {error.problem}.") from None
    if stored.type == "response":
        response = stored.as_exchange()
        own = [(name, one) for name, value in stored.headers.items() for one in _listed(value)]
        headers = as_message((name, _as_text(value)) for name, value in response.headers)
        yield Record(stored.url, response.status, headers, as_message(own), response.body, place.file)


def _listed(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def _as_text(latin_1: str) -> str:
    """A header's value as warcio gives it: as UTF-8 where it is that."""
    try:
        return latin_1.encode("latin-1").decode()
    except UnicodeDecodeError:
        return latin_1


@contextmanager
def _named_capture_file(file: str) -> Iterator[None]:
    """A table or an index has said what lies in the file, so anything else there is damage."""
    try:
        yield
    except WarcmillError as error:
        if (isinstance(error, StorageError) and not isinstance(error, NotFound)) or REPAIR_HINT in str(error):
            raise
        cause = str(error).removesuffix(LEAVE_IT_OUT)
        raise WarcmillError(f"{cause} If {file} is of a crawl of yours, run `warcmill db repair` on that.") from None
