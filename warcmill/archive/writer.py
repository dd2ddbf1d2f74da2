"""Captures as WARC records, in one set of five files that share a NAME."""

from collections.abc import Mapping
from hashlib import sha1
from typing import NamedTuple

from warcmill.archive.buffer import ArchiveInfo, FileBuffer
from warcmill.archive.derived import Derived, DerivedWriter
from warcmill.archive.http import head_as_fields, response_head
from warcmill.archive.layout import file_key, split_key
from warcmill.archive.warc_record import (
    FIELDS_TYPE,
    RENDERED,
    RENDERED_TYPE,
    REQUEST_TYPE,
    RESPONSE_TYPE,
    Headers,
    StoredRecord,
    digest_label,
    digest_of,
    header_token,
    record_id,
    warc_date,
)
from warcmill.records import CaptureLocation, Exchange, Truncation

_NOT_MODIFIED = "http://netpreserve.org/warc/1.1/revisit/server-not-modified"
_IDENTICAL_PAYLOAD = "http://netpreserve.org/warc/1.1/revisit/identical-payload-digest"


class EarlierCapture(NamedTuple):
    """The response that is still good, because a 304 says so or because the same payload came again."""

    url: str
    date: float  # its `Exchange.started`
    location: CaptureLocation
    payload_sha1: bytes


class Written(NamedTuple):
    """Where a capture was written, and its payload's digest."""

    location: CaptureLocation  # of the response or revisit
    payload_sha1: bytes  # for a revisit, that of the earlier response


class ArchiveWriter:
    """Buffers records in memory. The parts that `take` hands over concatenate to the files.

    A writer that is given another's `offsets` goes on where that one stopped.
    """

    def __init__(self, info: ArchiveInfo, segment: str, name: str, offsets: Mapping[str, int] | None = None) -> None:
        self._captures = {
            subset: FileBuffer(info, subset, name, (offsets or {}).get(subset, 0))
            for subset in ("warc", "robotstxt", "crawldiagnostics")
        }
        self._keys = {subset: file_key(info.collection, segment, subset, name) for subset in self._captures}
        self._derived = DerivedWriter(info, name, offsets)
        self._files = [*self._captures.values(), *self._derived.files]

    @property
    def offsets(self) -> dict[str, int]:
        """The size so far, buffer included, of each file that has a record."""
        return {file.subset: file.offset for file in self._files if file.offset}

    @property
    def buffered(self) -> int:
        return sum([file.buffered for file in self._files])

    def take(self) -> dict[str, bytes]:
        """What was added since the last call, by subset."""
        return {file.subset: file.take() for file in self._files if file.buffered}

    def add(
        self,
        exchange: Exchange,
        *,
        mime: str,
        derived: Derived | None,
        is_robots: bool = False,
        earlier: EarlierCapture | None = None,
        derive_files: bool = True,
        rendered: bytes | None = None,
        is_no_page: bool = False,
    ) -> Written:
        """Append the records of one exchange that got an HTTP response. With `earlier`, it is stored as a revisit.

        A response that `is_no_page`, such as a script for a browser or a bot check, goes with the diagnostics.
        """
        is_diagnostic = earlier or is_no_page or not (is_robots or exchange.status == 200)
        subset = "crawldiagnostics" if is_diagnostic else "robotstxt" if is_robots else "warc"
        file = self._captures[subset]
        payload_sha1 = earlier.payload_sha1 if earlier else sha1(exchange.body).digest()
        records = [] if file.offset else [file.append_warcinfo()]
        capture = _Capture(file, exchange)
        request = capture.request()
        if earlier:
            response = capture.revisit(earlier)
        else:
            response = capture.response(request, payload_sha1, mime, is_rendered=rendered is not None)
        records += request, response
        if rendered is not None:
            records.append(capture.conversion(response, rendered))
        if not is_robots:
            records.append(capture.metadata(response, derived.fields if derived and subset == "warc" else b""))
        if derive_files and subset == "warc":
            for record in records:
                self._derived.add(record, derived if record is response else None)
        return Written(CaptureLocation(self._keys[subset], response.offset, response.length), payload_sha1)


class _Capture:
    """Appends the records of one exchange, with their headers in Common Crawl's order."""

    def __init__(self, file: FileBuffer, exchange: Exchange) -> None:
        self._file = file
        self._exchange = exchange
        self._date = warc_date(int(exchange.started))
        self._url = header_token(exchange.url)
        self._peer: Headers = {
            "WARC-IP-Address": header_token(exchange.address) or "0.0.0.0",
            "WARC-Target-URI": self._url,
        }
        if protocols := [header_token(protocol) for protocol in exchange.protocols]:
            self._peer["WARC-Protocol"] = protocols if len(protocols) > 1 else protocols[0]
        if exchange.cipher:
            self._peer["WARC-Cipher-Suite"] = header_token(exchange.cipher)

    def request(self) -> StoredRecord:
        return self._append("request", REQUEST_TYPE, self._peer, self._exchange.request)

    def response(self, request: StoredRecord, payload_sha1: bytes, mime: str, *, is_rendered: bool) -> StoredRecord:
        exchange = self._exchange
        block = response_head(exchange, len(exchange.body)) + exchange.body
        headers: Headers = {
            "WARC-Concurrent-To": request.headers["WARC-Record-ID"],
            **self._peer,
            "WARC-Payload-Digest": digest_label(payload_sha1),
            "WARC-Block-Digest": digest_of(block),
        }
        if exchange.truncated:
            headers["WARC-Truncated"] = exchange.truncated.value
        if mime:
            headers["WARC-Identified-Payload-Type"] = header_token(mime)
        if is_rendered:
            headers[RENDERED] = "true"
        return self._append("response", RESPONSE_TYPE, headers, block)

    def conversion(self, response: StoredRecord, html: bytes) -> StoredRecord:
        headers: Headers = {
            "WARC-Refers-To": response.headers["WARC-Record-ID"],
            "WARC-Target-URI": self._url,
            "WARC-Block-Digest": digest_of(html),
        }
        return self._append("conversion", RENDERED_TYPE, headers, html)

    def revisit(self, earlier: EarlierCapture) -> StoredRecord:
        """A 304 gets an empty block, since pywb would replay its head in place of the page's."""
        is_304 = self._exchange.status == 304
        block = b"" if is_304 else response_head(self._exchange, len(self._exchange.body))
        headers: Headers = {
            "WARC-Refers-To": record_id(*split_key(earlier.location.file), earlier.location.offset),
            **self._peer,
            "WARC-Refers-To-Target-URI": header_token(earlier.url),
            "WARC-Refers-To-Date": warc_date(int(earlier.date)),
            "WARC-Profile": _NOT_MODIFIED if is_304 else _IDENTICAL_PAYLOAD,
            "WARC-Block-Digest": digest_of(block),
            # Under both profiles the payload is the earlier one. Replay tells it by this from others of its second.
            "WARC-Payload-Digest": digest_label(earlier.payload_sha1),
        }
        if not is_304:
            headers["WARC-Truncated"] = Truncation.LENGTH.value
        return self._append("revisit", RESPONSE_TYPE, headers, block)

    def metadata(self, response: StoredRecord, page_fields: bytes) -> StoredRecord:
        milliseconds = round((self._exchange.ended - self._exchange.started) * 1000)
        headers: Headers = {"WARC-Concurrent-To": response.headers["WARC-Record-ID"], "WARC-Target-URI": self._url}
        fields = page_fields if response.block else head_as_fields(self._exchange)
        return self._append("metadata", FIELDS_TYPE, headers, b"fetchTimeMs: %d\r\n%b\r\n" % (milliseconds, fields))

    def _append(self, kind: str, content_type: str, further: Headers, block: bytes) -> StoredRecord:
        headers: Headers = {
            "WARC-Type": kind,
            "WARC-Date": self._date,
            "WARC-Record-ID": self._file.next_id(),
            "Content-Length": str(len(block)),
            "Content-Type": content_type,
            "WARC-Warcinfo-ID": self._file.warcinfo_id,
            **further,
        }
        return self._file.append(headers, block)
