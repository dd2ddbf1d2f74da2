"""The captures in another tool's archive: each response with its request, as an exchange that we could have made."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from email.message import Message
from itertools import filterfalse

from warcmill.archive.foreign import ForeignDamage, ForeignRecord, read_archives
from warcmill.archive.warc_record import RENDERED
from warcmill.config.settings import Settings
from warcmill.jobs.input_files import Source, open_file
from warcmill.records import Exchange, Truncation, is_credential_header
from warcmill.urls import resolve

_ANSWERS = ("response", "resource", "revisit")
_CLOCK_SKEW = 300


@dataclass(slots=True)
class Capture:
    """A response, resource or revisit of an http or https URL."""

    answer: ForeignRecord
    request: ForeignRecord | None
    rendered: bytes | None  # as a browser showed it, in a file of warcmill's

    @property
    def is_revisit(self) -> bool:
        return self.answer.type == "revisit"

    @property
    def has_own_head(self) -> bool:
        """False for a revisit whose status and headers are those of its original."""
        return not self.is_revisit or self.answer.status not in (None, 304)

    @property
    def is_of_a_page(self) -> bool:
        """Whether it answers a plain request for its URL."""
        return self.request is None or self.request.start_line.partition(" ")[0].upper() in ("GET", "")

    @property
    def is_embedded(self) -> bool:
        """Whether a browser asked for it as a part of another page."""
        return bool(self.request and self.request.http_headers.get("Sec-Fetch-Dest", "document") != "document")

    def exchange(self) -> Exchange | None:
        """None if its URL or its date makes no sense."""
        answer, headers = self.answer, self.answer.warc_headers
        url, date = resolve(answer.url), seconds_of(headers.get("WARC-Date", ""))
        if url is None or date is None:
            return None
        fields = _as_sent(answer.http_headers)
        if not answer.start_line and answer.type == "resource" and headers["Content-Type"]:
            fields = _as_sent(headers, "content-type")
        body, cut, still_encoded = answer.body()
        if said := headers["WARC-Truncated"] or ("unspecified" if "WARC-Segment-Number" in headers else None):
            cut = next((reason for reason in Truncation if reason == said), Truncation.UNSPECIFIED)
        return Exchange(
            url,
            headers.get("WARC-IP-Address", "")[:45],
            date,
            date,
            request=_head_of(self.request) if self.request and self.request.start_line else b"",
            status=answer.status or 200,
            status_line=answer.start_line.encode() or b"HTTP/1.1 200 OK",
            headers=fields,
            body=body,
            still_encoded=still_encoded,
            truncated=answer.truncated or cut,
        )

    def with_original(self, own: Exchange, original: Exchange) -> Exchange:
        """A revisit's exchange, made whole."""
        if not self.has_own_head:
            own = replace(own, status=original.status, status_line=original.status_line, headers=original.headers)
        elif original.still_encoded:
            own = replace(own, headers=[*filterfalse(_is_coding, own.headers), *filter(_is_coding, original.headers)])
        return replace(own, body=original.body, still_encoded=original.still_encoded, truncated=original.truncated)


def captures_of_file(settings: Settings, source: Source) -> Iterator[tuple[int, Capture]]:
    """Each with the number of its archive, as a WACZ file may hold several. Raises ForeignDamage after the last."""
    with open_file(settings, source.location) as stream:
        for archive, records in enumerate(read_archives(stream, source.name)):
            yield from ((archive, capture) for capture in _captures(records))


def _captures(records: Iterable[ForeignRecord]) -> Iterator[Capture]:
    """Tools put a request just before its response or just after it."""
    before = None
    for record, after in _with_next(records):
        if record.type in _ANSWERS and record.url.lower().startswith(("http://", "https://")):
            near = [one for one in (before, after) if one and one.type == "request" and one.url == record.url]
            request = max(near, key=lambda one: _are_concurrent(one, record), default=None)
            is_rendered = after and after.type == "conversion" and RENDERED in record.warc_headers
            yield Capture(record, request, after.payload if after and is_rendered else None)
        before = record


def _with_next(records: Iterable[ForeignRecord]) -> Iterator[tuple[ForeignRecord, ForeignRecord | None]]:
    """The last whole record comes too, before the error of a damaged file."""
    last = None
    try:
        for record in records:
            if last:
                yield last, record
            last = record
    except ForeignDamage:
        if last and RENDERED not in last.warc_headers:
            yield last, None
        raise
    if last:
        yield last, None


def _are_concurrent(one: ForeignRecord, other: ForeignRecord) -> bool:
    return any(
        first.warc_headers["WARC-Record-ID"] in second.warc_headers.get_all("WARC-Concurrent-To", [])
        for first, second in ((one, other), (other, one))
    )


def seconds_of(date: str) -> float | None:
    """A WARC date as a Unix time, unless it makes no sense. One from the future would outrank every real fetch."""
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(date)
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        return seconds if 0 < seconds < time.time() + _CLOCK_SKEW else None
    return None


def _as_sent(headers: Message, only: str | None = None) -> list[tuple[str, str]]:
    """An exchange has its headers' bytes as Latin-1."""
    fields = [(name, value) for name, value in headers.raw_items() if only in (None, name.lower())]
    return [(name, value.encode(errors="replace").decode("latin-1")) for name, value in fields]


def _head_of(request: ForeignRecord) -> bytes:
    """Without credentials and without a body, as our own requests are stored."""
    fields = [(name, value) for name, value in _as_sent(request.http_headers) if name.lower() != "content-length"]
    lines = [f"{name}: {value}" for name, value in fields if not is_credential_header(name)]
    return request.start_line.encode() + "\r\n".join(["", *lines, "", ""]).encode("latin-1", "replace")


def _is_coding(header: tuple[str, str]) -> bool:
    return header[0].lower() == "content-encoding"
