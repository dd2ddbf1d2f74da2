"""Checks archive files, each alone and then against each other.

Framing is checked by our strict reader, because warcio forgives a cut file. All else is as warcio reads it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any, BinaryIO, NamedTuple

import orjson
from warcio.archiveiterator import ArchiveIterator

from warcmill.archive.layout import split_key
from warcmill.archive.reader import DamagedArchiveError, Member, parse_record, read_members
from warcmill.archive.warc_record import ERASED

MAX_PROBLEMS = 100  # for one file

# By record type, beyond the headers that the reader insists on.
_CAPTURE = ("WARC-Warcinfo-ID", "WARC-IP-Address")
_WARC_HEADERS: dict[str, tuple[str, ...]] = {
    "warcinfo": (),
    "request": _CAPTURE,
    "response": (*_CAPTURE, "WARC-Concurrent-To", "WARC-Payload-Digest", "WARC-Block-Digest"),
    "revisit": (*_CAPTURE, "WARC-Refers-To", "WARC-Refers-To-Target-URI", "WARC-Profile", "WARC-Block-Digest"),
    "metadata": ("WARC-Warcinfo-ID", "WARC-Concurrent-To"),
    "conversion": ("WARC-Warcinfo-ID", "WARC-Refers-To", "WARC-Block-Digest"),
}
_DERIVED_HEADERS: dict[str, dict[str, tuple[str, ...]]] = {
    "wat": {"warcinfo": (), "metadata": ("WARC-Refers-To",)},
    "wet": {"warcinfo": (), "conversion": ("WARC-Refers-To", "WARC-Block-Digest")},
}


class Problem(NamedTuple):
    """One fault in an archive file."""

    key: str
    offset: int
    message: str

    def __str__(self) -> str:
        return f"{self.key} at offset {self.offset}: {self.message}"


class _RecordSummary(NamedTuple):
    offset: int
    length: int
    type: str
    id: str
    url: str  # for a warcinfo, its file's name, as in the WAT record that describes it
    refers_to: str


@dataclass(slots=True)
class FileCheck:
    """The problems and the records that were found in one file."""

    key: str
    problems: list[Problem] = field(default_factory=list)
    records: list[_RecordSummary] = field(default_factory=list)

    @property
    def subset(self) -> str:
        return split_key(self.key)[0]

    def report(self, offset: int, message: str) -> None:
        if len(self.problems) < MAX_PROBLEMS:
            self.problems.append(Problem(self.key, offset, message))


def check_file(stream: BinaryIO, key: str) -> FileCheck:
    """Checks one file, a record at a time. It stops at a damaged gzip member, past which nothing can be found."""
    check = FileCheck(key)
    ids: set[str] = set()
    try:
        for member in read_members(stream):
            for message in _check_member(member, check, ids):
                check.report(member.offset, message)
    except DamagedArchiveError as error:
        check.report(error.offset, error.problem)
    if not check.records and not check.problems:
        check.report(0, "the file is empty")
    return check


def _check_member(member: Member, check: FileCheck, ids: set[str]) -> Iterator[str]:
    try:
        parse_record(member)
        record = next(ArchiveIterator(BytesIO(member.data), check_digests=True))
        payload = record.raw_stream.read()
    except DamagedArchiveError as error:
        yield error.problem
        return
    except Exception as error:  # warcio raises whatever its parsing runs into.
        yield f"warcio cannot read the record ({error!r:.200})"
        return
    header = record.rec_headers.get_header
    kind, record_id = header("WARC-Type", ""), header("WARC-Record-ID", "")
    url = header("WARC-Target-URI") or header("WARC-Filename", "")
    check.records.append(
        _RecordSummary(member.offset, member.length, kind, record_id, url, header("WARC-Refers-To", ""))
    )
    if url == ERASED and not header("Content-Type"):
        yield from ["a purged record is not blank"] if payload.strip() else []
        return
    yield from record.digest_checker.problems
    yield from _header_problems(kind, header, check.subset)
    if (kind == "warcinfo") != (member.offset == 0):
        yield "a file has one warcinfo record, at its start"
    if record_id in ids:
        yield f"the id {record_id!r} is used twice"
    if (concurrent := header("WARC-Concurrent-To")) and concurrent not in ids:
        yield f"WARC-Concurrent-To names {concurrent!r}, which is no earlier record of this file"
    ids.add(record_id)
    if check.subset == "wat" and kind == "metadata":
        yield from _wat_problems(payload, header("WARC-Refers-To"))
    elif kind == "conversion":
        yield from _conversion_problems(payload, check)


def _conversion_problems(payload: bytes, check: FileCheck) -> Iterator[str]:
    if payload.decode(errors="ignore").encode() != payload:
        yield "the text is not UTF-8"
    *before, rendered = check.records[-2:]
    if check.subset != "wet" and [(one.type, one.id) for one in before] != [("response", rendered.refers_to)]:
        yield "a rendered page must directly follow the response that it refers to"


def _header_problems(kind: str, header: Any, subset: str) -> Iterator[str]:
    required = _DERIVED_HEADERS.get(subset, _WARC_HEADERS).get(kind)
    if required is None:
        yield f"a record of type {kind!r} does not belong in this file"
    yield from (f"the record has no {name}" for name in ("Content-Type", *(required or ())) if not header(name))


def _wat_problems(payload: bytes, refers_to: str | None) -> Iterator[str]:
    try:
        described = orjson.loads(payload)["Envelope"]["WARC-Header-Metadata"]["WARC-Record-ID"]
    except (orjson.JSONDecodeError, LookupError, TypeError):
        yield "the block is not a WAT's JSON"
    else:
        if described != refers_to:
            yield "the JSON describes another record than WARC-Refers-To names"


def check_derived(derived: FileCheck, warc: FileCheck | None) -> list[Problem]:
    """Checks that a WAT describes each record of its WARC once, or that a WET repeats none of its responses."""
    if warc is None:
        return [Problem(derived.key, 0, "the WARC file that it was made from is missing")]
    is_wat = derived.subset == "wat"
    kept = (record for record in warc.records if record.url != ERASED)
    unseen = {record.id: record for record in kept if is_wat or record.type == "response"}
    problems = []
    for record in derived.records:
        if record.type == "warcinfo" or record.url == ERASED:
            continue
        source = unseen.pop(record.refers_to, None)
        if source is None:
            message = f"its source {record.refers_to!r} is not in the WARC file, or has a record here already"
            problems.append(Problem(derived.key, record.offset, message))
        elif source.url != record.url:
            problems.append(Problem(derived.key, record.offset, f"its source has another URL, {source.url!r}"))
    if is_wat:
        problems += [
            Problem(warc.key, record.offset, "the record is not in the WAT file") for record in unseen.values()
        ]
    return problems[:MAX_PROBLEMS]
