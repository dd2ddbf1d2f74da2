"""Takes records out of an archive file. Each leaves a blank record of its own length, so that no other one moves."""

import struct
import zlib
from collections.abc import Callable, Iterable, Iterator

from warcmill.archive.warc_record import ERASED, RECORD_END, VERSION, StoredRecord

_GZIP_HEAD = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"
_FRAME_BYTES = len(_GZIP_HEAD) + 8
_BLOCK_HEAD, _BLOCK_BYTES = struct.Struct("<BHH"), 0xFFFF  # of a deflate block that is stored as it is
_LENGTH_DIGITS = 10


def without(members: Iterable[tuple[StoredRecord, bytes]], is_erased: Callable[[str], bool]) -> Iterator[bytes]:
    """A file's gzip members, with blanks for those of erased URLs."""
    waiting: list[tuple[bytes, int]] = []
    for record, member in members:
        if record.url == ERASED or (record.url and is_erased(record.url)):
            waiting.append((_head(record), record.length))
            continue
        yield from (_blank(head, length) for head, length in waiting)
        waiting.clear()
        yield member
    yield from (_blank(head, _least(head)) for head, _ in waiting)  # Nothing follows these, so they may shrink.


def _head(record: StoredRecord) -> bytes:
    fields = {name: record.header(name) for name in ("WARC-Date", "WARC-Record-ID")} | {"WARC-Target-URI": ERASED}
    lines = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
    return f"{VERSION}\r\nWARC-Type: metadata\r\n{lines}Content-Length:".encode()


def _least(head: bytes) -> int:
    return _FRAME_BYTES + _BLOCK_HEAD.size + len(head) + _LENGTH_DIGITS + 2 * len(RECORD_END)


def _blank(head: bytes, length: int) -> bytes:
    """A gzip member of just this length. It is not compressed, and its block is spaces."""
    blocks = -(-(length - _FRAME_BYTES) // (_BLOCK_HEAD.size + _BLOCK_BYTES))
    spaces = length - _least(head) - (blocks - 1) * _BLOCK_HEAD.size
    assert spaces >= 0, "Any record of ours has a second id and a digest or IP address, which take more room."
    data = b"%b%*d\r\n\r\n%b%b" % (head, _LENGTH_DIGITS, spaces, b" " * spaces, RECORD_END)
    parts = [_GZIP_HEAD]
    for number in range(blocks):
        piece = data[number * _BLOCK_BYTES : (number + 1) * _BLOCK_BYTES]
        parts += _BLOCK_HEAD.pack(number == blocks - 1, len(piece), len(piece) ^ 0xFFFF), piece
    return b"".join([*parts, struct.pack("<II", zlib.crc32(data), len(data))])
