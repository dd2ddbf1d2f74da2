"""WAT and WET files, made from WARC records whether those were just written or read back."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import orjson

from warcmill.archive import wat
from warcmill.archive.buffer import ArchiveInfo, FileBuffer
from warcmill.archive.layout import base_name
from warcmill.archive.warc_record import Headers, StoredRecord, digest_of, header_token, record_id

_RELIABLE_CONFIDENCE = 0.7


class PageLanguage(Protocol):
    """What is read of a `warcmill.parse.Language`."""

    @property
    def code(self) -> str: ...
    @property
    def short_code(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def share(self) -> float: ...
    @property
    def confidence(self) -> float: ...


class Derived(NamedTuple):
    """What the archive keeps of a parsed page, ready to write."""

    fields: bytes  # the metadata record's lines on charset and language
    languages: str  # ISO 639-3 codes between commas
    text: bytes
    html_json: bytes


def derive(charset: str, languages: Sequence[PageLanguage], text: str, html_metadata: Mapping[str, Any]) -> Derived:
    encoded = text.encode(errors="replace")
    fields = f"charset-detected: {header_token(charset)}\r\n".encode() if charset else b""
    if languages:
        fields += b"languages-cld2: %b\r\n" % _language_json(languages, len(encoded))
    codes = header_token(",".join([language.code for language in languages]))
    return Derived(fields, codes, encoded, orjson.dumps(html_metadata) if html_metadata else b"")


def _language_json(languages: Sequence[PageLanguage], text_bytes: int) -> bytes:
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
        """`derived` belongs to a response, and is None where that was not parsed."""
        self._add_description(record, derived.html_json if derived else b"")
        if derived and derived.text and record.type == "response":
            self._add_text(record, derived)

    def take(self) -> dict[str, bytes]:
        """What was added since the last call, by subset."""
        return {file.subset: file.take() for file in self.files if file.buffered}

    def _add_description(self, record: StoredRecord, html_json: bytes) -> None:
        if not self._wat.offset:
            self._wat.append_warcinfo()
        source = record.headers
        block = wat.describe(record, self._source, html_json)
        headers: Headers = {
            "WARC-Type": "metadata",
            "WARC-Target-URI": source.get("WARC-Target-URI", self._source),
            "WARC-Date": source["WARC-Date"],
            # One past the source's offset, because 0 names this file's own warcinfo.
            "WARC-Record-ID": record_id("wat", self._name, record.offset + 1),
            "WARC-Refers-To": source["WARC-Record-ID"],
            "Content-Type": "application/json",
            "Content-Length": str(len(block)),
        }
        self._wat.append(headers, block)

    def _add_text(self, record: StoredRecord, derived: Derived) -> None:
        if not self._wet.offset:
            self._wet.append_warcinfo()
        source = record.headers
        headers: Headers = {
            "WARC-Type": "conversion",
            "WARC-Target-URI": source["WARC-Target-URI"],
            "WARC-Date": source["WARC-Date"],
            "WARC-Record-ID": record_id("wet", self._name, record.offset + 1),
            "WARC-Refers-To": source["WARC-Record-ID"],
            "WARC-Block-Digest": digest_of(derived.text),
        }
        if derived.languages:
            headers["WARC-Identified-Content-Language"] = derived.languages
        headers["Content-Type"] = "text/plain"
        headers["Content-Length"] = str(len(derived.text))
        self._wet.append(headers, derived.text)
