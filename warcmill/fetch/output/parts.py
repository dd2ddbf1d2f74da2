"""Buffers one task's archive records and rows, and cuts them into the parts that it commits."""

from collections import Counter
from typing import Any

import pyarrow as pa

from warcmill import clock
from warcmill.archive import ArchiveInfo, ArchiveWriter, Written, file_name
from warcmill.config.settings import Settings
from warcmill.crawldb.segments import Segment
from warcmill.fetch.output.checkpoints import Checkpoint, Part
from warcmill.fetch.output.rows import Rows
from warcmill.fetch.results import location_of
from warcmill.records import Exchange

_PART_BYTES = 24 << 20
_ROW_BYTES = 1000
_MAX_VALIDATOR = 256


def archive_info(settings: Settings, segment: Segment) -> ArchiveInfo:
    """What the warcinfo records of a segment say."""
    lifted = map(settings.hosts_with, ("ignore_robots", "ignore_nofollow"))
    return ArchiveInfo(segment.collection, settings.agent, settings.contact, segment.created, *lifted)


class PartBuffer:
    """What a task has recorded since its `last` checkpoint. It starts new archive files when they are full."""

    def __init__(self, settings: Settings, segment: Segment, partition: int, last: Checkpoint) -> None:
        self.counters = Counter(last.counters)
        self.rows = Rows()
        self._settings, self._segment, self._partition, self._parses = settings, segment, partition, last.parsed
        self._part_bytes = min(_PART_BYTES, settings.fetch.file_size // 8)
        self._open_files(last.file_number, last.file_name, last.offsets)

    @property
    def is_full(self) -> bool:
        rows, count = self.rows, max(len(self.rows.requests), len(self.rows.outcomes))
        return self.writer.buffered >= self._part_bytes or rows.size + _ROW_BYTES * count >= _PART_BYTES

    def cut(self, more_tables: dict[str, pa.Table], *, last: bool) -> Part:
        """Takes all that was recorded since the last cut."""
        tables, self.rows, offsets = self.rows.tables() | more_tables, Rows(), self.writer.offsets
        checkpoint = Checkpoint(self._parses, self._number, self._name, offsets, dict(+self.counters), last)
        part = Part(checkpoint, self.writer.take(), tables)
        if max(offsets.values(), default=0) + 2 * self._part_bytes > self._settings.fetch.file_size:
            self._open_files(self._number + 1, "", {})
        return part

    def _open_files(self, number: int, name: str, offsets: dict[str, int]) -> None:
        segment, now = self._segment, clock.now()
        serial = self._partition + number * segment.partitions
        self._number = number
        self._name = name or file_name(segment.name, now, now + self._settings.round_seconds, serial)
        self.writer = ArchiveWriter(archive_info(self._settings, segment), segment.name, self._name, offsets)


def capture_columns(exchange: Exchange, mime: str, written: Written) -> dict[str, Any]:
    """What `requests` and `outcomes` both say of an archived response."""
    file, offset, length = written.location
    return {
        "status": exchange.status,
        "mime": mime,
        "digest": written.payload_sha1,
        "capture_file": file,
        "capture_offset": offset,
        "capture_length": length,
    }


def answer_columns(exchange: Exchange) -> dict[str, Any]:
    """What only `requests` says of it."""
    return {
        "bytes": len(exchange.body),
        "truncated": exchange.truncated,
        "declared_mime": (exchange.header("content-type") or "").partition(";")[0].strip()[:100] or None,
        "redirect_to": location_of(exchange),
    }


def validator_columns(exchange: Exchange) -> dict[str, str | None]:
    """The validators that are safe to send back in a header. A 304 must never vouch for a body that broke off."""
    is_whole = exchange.truncated in (None, "length")
    values = {"etag": exchange.header("etag"), "last_modified": exchange.header("last-modified")}
    return {
        name: value
        for name, value in values.items()
        if value and is_whole and len(value) <= _MAX_VALIDATOR and value.isascii() and value.isprintable()
    }
