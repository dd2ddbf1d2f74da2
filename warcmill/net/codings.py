"""Undoes Content-Encoding in bounded memory, trusting the bytes more than the header."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import brotli
import zstandard
from isal import isal_zlib

from warcmill.records import Truncation

MAX_STACKED = 4
MAX_MEMBERS = 1000

_GZIP_MAGIC = b"\x1f\x8b"
_ZSTD_MAGIC = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")  # a frame, or a skippable one
_SNIFFED_BYTES = 512
_BINARY = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")
_DAMAGE: tuple[Any, ...] = (isal_zlib.error, brotli.error, zstandard.ZstdError)  # isal's stub mistypes its error


class Decoded(NamedTuple):
    """A body without its content coding, as far as that could be undone."""

    body: bytes
    truncated: Truncation | None = None  # LENGTH past the limit, UNSPECIFIED for a stream that is cut or damaged
    still_encoded: bool = False


class _Stream:
    """A decompressor for one gzip member, or the like, that is fed `step` bytes at a time."""

    step = 1 << 14
    inner: Any

    def feed(self, data: bytes, room: int) -> bytes:
        """May stop once it has given `room` bytes."""
        return self.inner.decompress(data, room)

    def unused(self) -> int | None:
        """How many bytes were fed past the end of the stream; None before the end."""
        return len(self.inner.unused_data) if self.inner.eof else None


class _Inflate(_Stream):
    def __init__(self, wbits: int) -> None:
        self.inner = isal_zlib.decompressobj(wbits)


class _Zstd(_Stream):
    step = 256  # the library takes no limit, and four bytes can stand for 128 KiB

    def __init__(self) -> None:
        self.inner = zstandard.ZstdDecompressor().decompressobj()

    def feed(self, data: bytes, room: int) -> bytes:
        return self.inner.decompress(data)


class _Brotli(_Stream):
    def __init__(self) -> None:
        self.inner = brotli.Decompressor()

    def feed(self, data: bytes, room: int) -> bytes:
        output = self.inner.process(data, output_buffer_limit=room)
        while len(output) < room and not self.inner.is_finished():
            if not (more := self.inner.process(b"", output_buffer_limit=room - len(output))):
                break
            output += more
        return output

    def unused(self) -> int | None:
        return 0 if self.inner.is_finished() else None


_GZIP, _ZLIB, _RAW_DEFLATE = partial(_Inflate, 31), partial(_Inflate, 15), partial(_Inflate, -15)


def encoded_limit(max_bytes: int) -> int:
    """The number of coded bytes that can hold `max_bytes` which do not compress."""
    return max_bytes + max_bytes // 4 + 4096


def decode(body: bytes, content_encoding: str, max_bytes: int) -> Decoded:
    """Undoes a Content-Encoding, up to a limit on the decoded size."""
    codings = [name for part in content_encoding.lower().split(",") if (name := part.strip()) not in ("", "identity")]
    data, truncated = body, None
    while codings and data:
        coding = codings.pop()
        limit = encoded_limit(max_bytes) if codings else max_bytes
        layer = _undo(coding, data, limit) if len(codings) < MAX_STACKED else None
        if layer is None:
            return Decoded(body[:max_bytes], Truncation.LENGTH if len(body) > max_bytes else None, still_encoded=True)
        data, truncated = layer.body, truncated or layer.truncated
    if len(data) > max_bytes:
        return Decoded(data[:max_bytes], Truncation.LENGTH)
    return Decoded(data, truncated)


def _undo(coding: str, data: bytes, limit: int) -> Decoded | None:
    """None if the data are coded and we cannot read them."""
    if coding in ("gzip", "x-gzip", "deflate"):
        if data.startswith(_GZIP_MAGIC):
            return _read_members(_GZIP, data, limit, lambda at: data.startswith(_GZIP_MAGIC, at))
        if data[0] & 0x8F == 8 and int.from_bytes(data[:2]) % 31 == 0:
            return _read_unmarked(_ZLIB, data, limit)
        return _read_unmarked(_RAW_DEFLATE, data, limit) if coding == "deflate" else Decoded(data)
    if coding == "zstd":
        if _ZSTD_MAGIC.match(data):
            return _read_members(_Zstd, data, limit, lambda at: bool(_ZSTD_MAGIC.match(data, at)))
        return Decoded(data)
    if coding == "br":
        return _read_unmarked(_Brotli, data, limit)
    return Decoded(data) if _is_text(data) else None  # such as "Content-Encoding: UTF-8"


def _is_text(data: bytes) -> bool:
    return not _BINARY.search(data, 0, _SNIFFED_BYTES)


def _read_members(
    new_stream: Callable[[], _Stream], data: bytes, limit: int, starts_member: Callable[[int], bool]
) -> Decoded | None:
    """Streams that follow one another are one body; anything else after a stream is dropped."""
    outputs, start, room = [], 0, limit + 1
    for _ in range(MAX_MEMBERS):
        output, end = _read(new_stream, data, start, room)
        outputs.append(output)
        room -= len(output)
        if end is None:
            break
        if not starts_member(end):
            return Decoded(b"".join(outputs))
        start = end
    return _unfinished(b"".join(outputs), limit)


def _read_unmarked(new_stream: Callable[[], _Stream], data: bytes, limit: int) -> Decoded | None:
    """For formats with no magic number, which can make a few bytes of nonsense out of plain text."""
    output, end = _read(new_stream, data, 0, limit + 1)
    # A very short stream can look like text by chance, so there a full output is believed.
    believed = end == len(data) or (len(output) > limit and len(data) <= _SNIFFED_BYTES)
    if not believed and _is_text(data):
        return Decoded(data)
    return Decoded(output) if end is not None else _unfinished(output, limit)


def _unfinished(output: bytes, limit: int) -> Decoded | None:
    if len(output) > limit:
        return Decoded(output[:limit], Truncation.LENGTH)
    return Decoded(output, Truncation.UNSPECIFIED) if output else None


def _read(
    new_stream: Callable[[], _Stream], data: bytes, start: int, room: int, damaged_from: int | None = None
) -> tuple[bytes, int | None]:
    """The output of the stream at `start`, and where it ends: None if it is cut, damaged or fills the room."""
    stream, pieces, at = new_stream(), [], start
    while at < len(data) and room > 0:
        crawling = damaged_from is not None and at >= damaged_from
        piece = data[at : at + (1 if crawling else stream.step)]
        try:
            pieces.append(stream.feed(piece, room))
        except _DAMAGE:
            if crawling:
                break
            # An error swallows the output of its whole piece, so go up to it again a byte at a time.
            return _read(new_stream, data, start, room + sum(map(len, pieces)), damaged_from=at)
        at += len(piece)
        room -= len(pieces[-1])
        if room > 0 and (unused := stream.unused()) is not None:
            return b"".join(pieces), at - unused
    return b"".join(pieces), None
