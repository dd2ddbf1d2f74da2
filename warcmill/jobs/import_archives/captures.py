"""The captures in another tool's archive: each response with its request, as an exchange that we could have made."""

import pickle
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from email.message import Message
from hashlib import blake2b

from warcmill.archive.foreign import ForeignDamage, ForeignRecord
from warcmill.archive.record import as_message
from warcmill.archive.warc_record import RENDERED
from warcmill.records import Exchange, Truncation, is_credential_header
from warcmill.urls import resolve

_ANSWERS = ("response", "resource", "revisit")
_DAY = 86_400


@dataclass(slots=True)
class Capture:
    """A response, resource or revisit of an http or https URL."""

    answer: ForeignRecord
    request: ForeignRecord | None
    rendered: bytes | None  # as a browser showed it, in a file of warcmill's
    fingerprint: bytes  # of the archive's captures up to and with this one, however the file is named or packed

    @property
    def is_revisit(self) -> bool:
        return self.answer.type == "revisit"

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
        url, date = resolve(answer.url), _seconds(headers.get("WARC-Date", ""))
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


def captures_in(records: Iterable[ForeignRecord]) -> Iterator[Capture]:
    """Tools put a request just before its response or just after it."""
    fingerprint, before = b"", None
    for record, after in _with_next(records):
        if record.type in _ANSWERS and record.url.lower().startswith(("http://", "https://")):
            date = record.warc_headers.get("WARC-Date", "")
            digest = blake2b(f"{fingerprint.hex()} {record.url} {date} ".encode(errors="replace"), digest_size=16)
            digest.update(record.payload)
            fingerprint = digest.digest()
            near = [one for one in (before, after) if one and one.type == "request" and one.url == record.url]
            request = max(near, key=lambda one: _are_concurrent(one, record), default=None)
            is_rendered = after and after.type == "conversion" and RENDERED in record.warc_headers
            yield Capture(record, request, after.payload if after and is_rendered else None, fingerprint)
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


def _seconds(date: str) -> float | None:
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(date)
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        # A capture from the future would outrank every real fetch. A day's lead is a wrong time zone.
        return min(seconds, time.time()) if 0 < seconds < time.time() + _DAY else None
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


class Originals:
    """Gives revisits the payloads of the earlier captures in their file, which wait on disk."""

    def __init__(self, revisits: Iterable[Capture]) -> None:
        self._wanted = {name for capture in revisits for name in _names(capture)}
        self._places: dict[str, int] = {}
        self._file = tempfile.TemporaryFile()  # noqa: SIM115

    def resolved(self, capture: Capture) -> Capture | None:
        """Give it every capture in turn. None for a revisit whose original is elsewhere."""
        names = [name for name in _names(capture) if name in self._wanted]
        if not capture.is_revisit:
            if names:
                self._places |= dict.fromkeys(names, self._file.seek(0, 2))
                pickle.dump((capture.answer, capture.rendered), self._file)
            return capture
        if (place := next((self._places[name] for name in names if name in self._places), None)) is None:
            return None
        self._file.seek(place)
        original, rendered = pickle.load(self._file)
        revisit = capture.answer
        for name in "WARC-Truncated", "Content-Type":  # A revisit says that it is cut, since it has no payload.
            del revisit.warc_headers[name]
            if name in original.warc_headers:
                revisit.warc_headers.set_raw(name, original.warc_headers[name])
        if revisit.status not in (None, 304):  # Redirects, say, share one empty payload.
            original.start_line = revisit.start_line
            codings = [(name, value) for name, value in original.http_headers.raw_items() if _is_coding(name)]
            own = [(name, value) for name, value in revisit.http_headers.raw_items() if not _is_coding(name)]
            original.http_headers = as_message(own + codings)
        answer = replace(original, url=revisit.url, warc_headers=revisit.warc_headers)
        return replace(capture, answer=answer, rendered=rendered)

    def close(self) -> None:
        self._file.close()


def _is_coding(name: str) -> bool:
    return name.lower() in ("content-encoding", "transfer-encoding")


def _names(capture: Capture) -> list[str]:
    """What a revisit may know its original by."""
    headers = capture.answer.warc_headers
    names = headers["WARC-Refers-To" if capture.is_revisit else "WARC-Record-ID"], headers["WARC-Payload-Digest"]
    return list(filter(None, names))
