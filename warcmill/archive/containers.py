"""What other tools pack their WARC and ARC records in: gzip, zstd or a WACZ file. Each is known by its first bytes."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any, BinaryIO

import zstandard
from isal import igzip_lib

GZIP = b"\x1f\x8b"
RECORD_STARTS = (b"WARC/", b"filedesc:")

_ZIP, _ZSTD = b"PK\x03\x04", b"\x28\xb5\x2f\xfd"
_ZSTD_DICTIONARY = b"\x5d\x2a\x4d\x18"  # a skippable frame, with which IIPC's .warc.zst may begin
_MAX_DICTIONARY = 16 << 20
_IN_A_WACZ = re.compile(r"(?i)\.(?:w?arc(?:\.gz|\.zstd?)?|wacz)$")
_ZIP_METHODS = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED
_MAX_NESTING = 2  # Browsertrix hands out a collection as a WACZ of WACZ files.
_GZIP_FEED, _ZSTD_FEED = 1 << 14, 1 << 11  # At most 16 and 64 MiB can unfold from so much.

DAMAGE: tuple[Any, ...] = (EOFError, zlib.error, igzip_lib.IsalError, zstandard.ZstdError, zipfile.BadZipFile)


def is_packed_archive(start: bytes) -> bool:
    """Whether a file that begins so is in a container that only archives come in. A paths file may be gzipped."""
    return start.startswith((_ZIP, _ZSTD, _ZSTD_DICTIONARY))


def archives_in(stream: BinaryIO, nesting: int = 0) -> Iterator[Iterator[BinaryIO]]:
    """The file itself, or the archives in a WACZ file. Each is its bytes unpacked, cut where a record surely starts."""
    start = stream.read(4)
    stream.seek(0)
    if start == _ZIP and nesting < _MAX_NESTING:
        with _unzipping(zipfile.ZipFile, stream) as wacz:
            names = [name for name in wacz.namelist() if _IN_A_WACZ.search(name) and not name.startswith("__MACOSX")]
            if not names:
                raise zipfile.BadZipFile("it is a ZIP file with no WARC file in it")
            for name in names:
                # A wrong offset or method would raise OSError, which must keep meaning that the storage failed.
                if (entry := wacz.getinfo(name)).header_offset < 0 or entry.compress_type not in _ZIP_METHODS:
                    raise zipfile.BadZipFile(f"{name} is misplaced, or is neither stored nor deflated")
                with _unzipping(wacz.open, name) as inner:
                    yield from archives_in(inner, nesting + 1)
    elif start.startswith(GZIP):
        yield _runs(_unpacked(stream, partial(igzip_lib.IgzipDecompressor, igzip_lib.DECOMP_GZIP), _GZIP_FEED))
    elif start in (_ZSTD, _ZSTD_DICTIONARY):
        decompressor = zstandard.ZstdDecompressor(None if start == _ZSTD else _zstd_dictionary(stream))
        yield _runs(_unpacked(stream, decompressor.decompressobj, _ZSTD_FEED))
    else:
        yield iter([stream])


def _unzipping(opener: Callable[[Any], Any], what: BinaryIO | str) -> Any:
    try:
        return opener(what)
    except RuntimeError as error:  # a password, or a version or compression that Python lacks
        raise zipfile.BadZipFile(error) from None


def _runs(chunks: Iterator[bytes | None]) -> Iterator[BinaryIO]:
    """Starts a new stream where a member starts a WARC record, so that a record of a wrong length costs no other."""

    def numbered() -> Iterator[tuple[int, bytes]]:
        run, is_first = 0, True
        for chunk in chunks:
            if chunk:
                run += is_first and chunk.startswith(b"WARC/")
                yield run, chunk
            is_first = chunk is None or (is_first and not chunk)

    return (io.BufferedReader(_Chunks(map(itemgetter(1), run))) for _, run in groupby(numbered(), itemgetter(0)))


def _unpacked(stream: BinaryIO, new_member: Callable[[], Any], feed_bytes: int) -> Iterator[bytes | None]:
    """The chunks of gzip members or zstd frames, with None after each. The libraries' readers hide a cut."""
    member, pending = None, b""
    while pending := pending or stream.read(feed_bytes):
        if member is None and not (pending := pending.lstrip(b"\0")):  # Tapes and some copiers pad a file.
            continue
        member = member or new_member()
        yield member.decompress(pending)
        pending = b""
        if member.eof:
            pending, member = member.unused_data, None
            yield None
    if member:
        raise EOFError("it breaks off")


def _zstd_dictionary(stream: BinaryIO) -> zstandard.ZstdCompressionDict:
    data = stream.read(min(int.from_bytes(stream.read(8)[4:], "little"), _MAX_DICTIONARY))
    if data.startswith(_ZSTD):
        data = zstandard.ZstdDecompressor().stream_reader(data).read(_MAX_DICTIONARY)
    return zstandard.ZstdCompressionDict(data)


class _Chunks(io.RawIOBase):
    """An iterator of chunks as a file."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest, self._position = chunks, memoryview(b""), 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        count = min(len(buffer), len(rest))
        buffer[:count], self._rest = rest[:count], rest[count:]
        self._position += count
        return count
