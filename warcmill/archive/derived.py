"""WAT and WET files, made from WARC records whether those were just written or read back."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import orjson

from warcmill.archive.buffer import ArchiveInfo, FileBuffer
from warcmill.archive.http import group_fields, head_length, split_fields, split_start_line
from warcmill.archive.layout import base_name
from warcmill.archive.warc_record import RECORD_END, VERSION, Headers, StoredRecord, digest_of, header_token, record_id

if TYPE_CHECKING:
    from warcmill.parse import Language

_RELIABLE_CONFIDENCE = 0.7


class Derived(NamedTuple):
    """What the archive keeps of a parsed page, ready to write."""

    fields: bytes  # the metadata record's lines on charset and language
    languages: str  # ISO 639-3 codes between commas
    text: bytes
    html_json: bytes


def derive(charset: str, languages: Sequence["Language"], text: str, html_metadata: Mapping[str, Any]) -> Derived:
    """Encodes a page's parse result for its WAT, WET and metadata records."""
    encoded = text.encode(errors="replace")
    fields = f"charset-detected: {header_token(charset)}\r\n".encode() if charset else b""
    if languages:
        fields += b"languages-cld2: %b\r\n" % _language_json(languages, len(encoded))
    codes = header_token(",".join([language.code for language in languages]))
    return Derived(fields, codes, encoded, orjson.dumps(html_metadata) if html_metadata else b"")


def _language_json(languages: Sequence["Language"], text_bytes: int) -> bytes:
    listed = [
        {
            "code": language.short_code or language.code,
            "code-iso-639-3": language.code,
            "text-covered": round(language.share, 2),
            "score": round(language.confidence * 1000, 0),
            "name": language.name.upper(),
        }
        for language in languages
    ]
    reliable = languages[0].confidence >= _RELIABLE_CONFIDENCE
    return orjson.dumps({"reliable": reliable, "text-bytes": text_bytes, "languages": listed})


class DerivedWriter:
    """The WAT and WET of the WARC file NAME. Give it every record of that file, in order.

    Ids and dates come from the source record, so a record comes out the same whenever it is derived.
    """

    def __init__(self, info: ArchiveInfo, name: str, offsets: Mapping[str, int] | None = None) -> None:
        self._name = name
        self._source = base_name("warc", name)
        self.files = [FileBuffer(info, subset, name, (offsets or {}).get(subset, 0)) for subset in ("wat", "wet")]
        self._wat, self._wet = self.files

    @property
    def buffered(self) -> int:
        return self._wat.buffered + self._wet.buffered

    def add(self, record: StoredRecord, derived: Derived | None = None) -> None:
        """Derives the records of one WARC record. `derived` is None but for a response that was parsed."""
        block = _describe(record, self._source, derived.html_json if derived else b"")
        self._append(self._wat, "metadata", record, {"Content-Type": "application/json"}, block)
        if derived and derived.text and record.type == "response":
            headers: Headers = {"WARC-Block-Digest": digest_of(derived.text)}
            if derived.languages:
                headers["WARC-Identified-Content-Language"] = derived.languages
            self._append(self._wet, "conversion", record, headers | {"Content-Type": "text/plain"}, derived.text)

    def take(self) -> dict[str, bytes]:
        """What was added since the last call, by subset."""
        return {file.subset: file.take() for file in self.files if file.buffered}

    def _append(self, file: FileBuffer, kind: str, source: StoredRecord, further: Headers, block: bytes) -> None:
        if not file.offset:
            file.append_warcinfo()
        headers: Headers = {
            "WARC-Type": kind,
            "WARC-Target-URI": source.headers.get("WARC-Target-URI", self._source),
            "WARC-Date": source.headers["WARC-Date"],
            # One past the source's offset, because 0 names this file's own warcinfo.
            "WARC-Record-ID": record_id(file.subset, self._name, source.offset + 1),
            "WARC-Refers-To": source.headers["WARC-Record-ID"],
            **further,
            "Content-Length": str(len(block)),
        }
        file.append(headers, block)


_NO_ENTITY = digest_of(b"")


def _describe(record: StoredRecord, filename: str, html_json: bytes) -> bytes:
    """The JSON of a WAT record. Numbers are strings, as Common Crawl's readers expect."""
    payload = _payload_metadata(record, html_json)
    payload["Actual-Content-Length"] = str(len(record.block))
    payload["Trailing-Slop-Length"] = "4"
    payload["Block-Digest"] = record.headers.get("WARC-Block-Digest") or digest_of(record.block)
    container = {
        "Filename": filename,
        "Compressed": True,
        "Offset": str(record.offset),
        "Gzip-Metadata": {
            "Deflate-Length": str(record.length),
            "Header-Length": "10",
            "Footer-Length": "8",
            "Inflated-CRC": str(record.crc),
            "Inflated-Length": str(record.header_length + len(record.block) + len(RECORD_END)),
        },
    }
    envelope = {
        "Payload-Metadata": payload,
        "Format": VERSION,
        "WARC-Header-Length": str(record.header_length),
        "WARC-Header-Metadata": record.headers,
    }
    return orjson.dumps({"Container": container, "Envelope": envelope})


def _payload_metadata(record: StoredRecord, html_json: bytes) -> dict[str, Any]:
    kind, content_type = record.headers["WARC-Type"], record.headers.get("Content-Type", "")
    if kind == "request":
        return {"Actual-Content-Type": content_type, "HTTP-Request-Metadata": _request(record.block)}
    if kind in ("response", "revisit"):
        return {"Actual-Content-Type": content_type, "HTTP-Response-Metadata": _response(record, html_json)}
    if kind == "conversion":
        return {"Actual-Content-Type": content_type}
    fields = split_fields(_lines(record.block))
    if kind == "warcinfo":
        return {"Actual-Content-Type": content_type, "WARC-Info-Metadata": group_fields(fields)}
    return {
        "Actual-Content-Type": "application/metadata-fields",
        "WARC-Metadata-Metadata": {"Metadata-Records": [{"Name": name, "Value": value} for name, value in fields]},
    }


def _request(block: bytes) -> dict[str, Any]:
    request_line, *lines = _lines(block)
    method, path, version = split_start_line(request_line)
    return {
        "Request-Message": {"Method": method, "Path": path, "Version": version},
        "Headers-Length": str(max(len(block) - 2, 0)),  # Common Crawl leaves out a request's empty line.
        "Headers": group_fields(split_fields(lines)),
        "Entity-Length": "0",
        "Entity-Digest": _NO_ENTITY,
        "Entity-Trailing-Slop-Length": "0",
    }


def _response(record: StoredRecord, html_json: bytes) -> dict[str, Any]:
    block = record.block
    payload_start = head_length(block)
    status_line, *lines = _lines(block[:payload_start])
    version, status, reason = split_start_line(status_line)
    response: dict[str, Any] = {
        "Response-Message": {"Status": status, "Version": version, "Reason": reason},
        "Headers-Length": str(payload_start),
        "Headers": group_fields(split_fields(lines)),
        "Entity-Length": str(len(block) - payload_start),
        "Entity-Digest": record.headers.get("WARC-Payload-Digest") or digest_of(block[payload_start:]),
        "Entity-Trailing-Slop-Length": "0",
    }
    if html_json:
        response["HTML-Metadata"] = orjson.Fragment(html_json)
    return response


def _lines(head: bytes) -> list[str]:
    try:
        return head.decode().split("\r\n")
    except UnicodeDecodeError:
        return head.decode("latin-1").split("\r\n")
