"""Opens a seed list, which may be compressed, huge and unseekable, as lines of text or the rows of a workbook."""

import gzip
import io
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any, BinaryIO

from warcmill.errors import UsageError
from warcmill.textfiles import ascii_compatible, decode_line, decode_text, split_lines

# The number of a row's first line, and its cells.
Row = tuple[int, list[str]]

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


def _not_a_seed_list(name: str, what: str) -> UsageError:
    return UsageError(f"{name} is {what}, not a seed list. Save it as plain text, CSV or .xlsx; gzip is fine too.")


def _refuse_binary(start: bytes, name: str) -> None:
    for magic, what in _OTHER_FORMATS.items():
        if start.startswith(magic):
            raise _not_a_seed_list(name, what)
    text = decode_text(start)
    # A stray control character costs its line. In compressed or binary data about one byte in ten is one.
    has_controls = len(text) - len(text.translate(_CONTROLS)) > 2 + len(text) // 50
    # Binary data that starts with a NUL passes for UTF-16, but then has next to no ASCII.
    if has_controls or (b"\0" in start[:2] and len(text.encode("ascii", "ignore")) < len(text) // 4):
        raise _not_a_seed_list(name, "a binary file")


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


MAX_WORKBOOK_BYTES = 64 << 20
MAX_UNPACKED_BYTES = 512 << 20
_MAX_ROWS = 1 << 20  # Excel's own limit.


def read_sheets(chunks: Iterator[bytes], name: str) -> Iterator[tuple[str, Iterator[Row]]]:
    """The title and rows of each visible sheet."""
    # Imported here because it takes a fifth of a second, and few seed lists are workbooks.
    import openpyxl

    file = _in_memory(chunks, name)
    try:
        _check_contents(zipfile.ZipFile(file), name)
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    except UsageError:
        raise
    except Exception as error:  # What a damaged workbook raises is not documented, and is of many kinds.
        raise _damaged(name) from error
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            yield sheet.title, _rows(sheet, name)


def _rows(sheet: Any, name: str) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some programs write wrong ones, which would hide rows.
    try:
        for number, values in enumerate(sheet.iter_rows(max_row=_MAX_ROWS, values_only=True), start=1):
            cells = ["" if value is None else str(value) for value in values]
            if any(cells) and not cells[0].startswith("# "):
                yield number, cells
    except Exception as error:
        raise _damaged(name) from error


def _in_memory(chunks: Iterator[bytes], name: str) -> io.BytesIO:
    """A zip file's index is at its end, so it cannot be streamed."""
    file = io.BytesIO()
    for chunk in chunks:
        file.write(chunk)
        if file.tell() > MAX_WORKBOOK_BYTES:
            raise _too_large(name)
    return file


def _check_contents(archive: zipfile.ZipFile, name: str) -> None:
    if not any(member.startswith("xl/") for member in archive.namelist()):
        raise _not_a_seed_list(name, "a zip file with no Excel workbook in it")
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise _too_large(name)


def _too_large(name: str) -> UsageError:
    return UsageError(
        f"{name} is over the limit for a workbook, {MAX_WORKBOOK_BYTES >> 20} MiB or {MAX_UNPACKED_BYTES >> 20} MiB "
        "unpacked. Save it as CSV, which has no limit."
    )


def _damaged(name: str) -> UsageError:
    return UsageError(f"{name} is a damaged workbook or zip file. Save it again as .xlsx or CSV.")
