"""Rows from an Excel workbook."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from warcmill.errors import UsageError
from warcmill.parse.seeds.columns import Row
from warcmill.parse.seeds.streams import not_a_seed_list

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
        raise not_a_seed_list(name, "a zip file with no Excel workbook in it")
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise _too_large(name)


def _too_large(name: str) -> UsageError:
    return UsageError(
        f"{name} is over the limit for a workbook, {MAX_WORKBOOK_BYTES >> 20} MiB or {MAX_UNPACKED_BYTES >> 20} MiB "
        "unpacked. Save it as CSV, which has no limit."
    )


def _damaged(name: str) -> UsageError:
    return UsageError(f"{name} is a damaged workbook or zip file. Save it again as .xlsx or CSV.")
