"""Lines from a stream that may be compressed, huge and unseekable."""

import gzip
import io
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import BinaryIO

from warcmill.errors import UsageError
from warcmill.textfiles import ascii_compatible, decode_line, decode_text, split_lines

MAX_LINE_LENGTH = 65_536

_CHUNK_BYTES = 65_536
_MAX_GZIP_LAYERS = 2  # A server may compress a .gz file again.
_OTHER_FORMATS = {
    b"%PDF-": "a PDF file",
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file",
    b"{\\rtf": "rich text",
    b"BZh9": "compressed with bzip2",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"PAR1": "a Parquet file",
}
_CONTROLS = dict.fromkeys([*range(9), *range(14, 26), *range(28, 32)])


def open_chunks(stream: BinaryIO, name: str) -> tuple[bytes, Iterator[bytes]]:
    """The start of the content, and all of it in chunks, with gzip undone."""
    start, chunks = _peek(iter(partial(stream.read, _CHUNK_BYTES), b""))
    for _ in range(_MAX_GZIP_LAYERS):
        if start.startswith(b"\x1f\x8b"):
            start, chunks = _peek(_gunzip(chunks, name))
    return start, chunks


def read_lines(start: bytes, chunks: Iterator[bytes], name: str) -> Iterator[str]:
    """Every line, blank ones too. One over MAX_LINE_LENGTH may be cut, but stays over it."""
    _refuse_binary(start, name)
    rest = b""
    for chunk in ascii_compatible(start, chunks):
        data = rest + chunk
        # A CR at the end of a chunk may be half of a line end.
        held = data[len(data.rstrip(b"\r")) :][-2:]
        *lines, rest = split_lines(data.removesuffix(held))
        rest = rest[: 4 * (MAX_LINE_LENGTH + 1)] + held  # A character has up to four bytes.
        yield from map(decode_line, lines)
    # Ctrl-Z is how DOS tools end a file.
    yield decode_line(rest.rstrip(b"\r")).removesuffix("\x1a")


def not_a_seed_list(name: str, what: str) -> UsageError:
    return UsageError(f"{name} is {what}, not a seed list. Save it as plain text, CSV or .xlsx; gzip is fine too.")


def _refuse_binary(start: bytes, name: str) -> None:
    for magic, what in _OTHER_FORMATS.items():
        if start.startswith(magic):
            raise not_a_seed_list(name, what)
    text = decode_text(start)
    # A stray control character costs its line. In compressed or binary data about one byte in ten is one.
    has_controls = len(text) - len(text.translate(_CONTROLS)) > 2 + len(text) // 50
    # Binary data that starts with a NUL passes for UTF-16, but then has next to no ASCII.
    if has_controls or (b"\0" in start[:2] and len(text.encode("ascii", "ignore")) < len(text) // 4):
        raise not_a_seed_list(name, "a binary file")


def _peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    start = b""
    while len(start) < 4096 and (chunk := next(chunks, b"")):
        start += chunk
    return start, chain([start], chunks)


def _gunzip(chunks: Iterator[bytes], name: str) -> Iterator[bytes]:
    try:
        with gzip.GzipFile(fileobj=_ChunkFile(chunks)) as file:
            yield from iter(partial(file.read, _CHUNK_BYTES), b"")
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise UsageError(f"{name} is a damaged or incomplete gzip file ({error}). Copy or compress it again.") from None


class _ChunkFile(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._chunk = io.BytesIO()

    def read(self, size: int = -1, /) -> bytes:
        """Comes short only at the end: gzip takes a short read of a member's header for damage."""
        data = self._chunk.read(size)
        while len(data) < size and (chunk := next(self._chunks, b"")):
            self._chunk = io.BytesIO(chunk)
            data += self._chunk.read(size - len(data))
        return data
