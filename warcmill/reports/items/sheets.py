"""Items or changes as a file to double-click."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import chain, islice
from typing import IO, Any

from warcmill.errors import UsageError
from warcmill.reports.items.cells import cell
from warcmill.reports.spreadsheet import cell_text, csv_lines

Rows = Iterable[Mapping[str, Any]]

# Without it Excel reads a file in the code page of its machine.
_BYTE_ORDER_MARK = "\ufeff"
MAX_ROWS = 1_048_575  # of an Excel sheet, below its header
_MEASURED_ROWS = 200
_WIDEST_COLUMN = 50


def sheet_lines(columns: Sequence[str], rows: Rows) -> Iterator[str]:
    lines = csv_lines(columns, _cells(columns, rows))
    yield _BYTE_ORDER_MARK + next(lines)
    yield from lines


def write_workbook(sink: IO[bytes], title: str, columns: Sequence[str], rows: Rows) -> None:
    """Its cells have types, so it reads the same whatever a machine's list separator and decimal mark."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    def typed(value: object) -> object:
        if value == "":
            return None
        if isinstance(value, str):
            text = WriteOnlyCell(sheet, cell_text(value))
            text.data_type = "s"  # and no formula, whatever it starts with
            return text
        if isinstance(value, Decimal):
            price = WriteOnlyCell(sheet, value)
            price.number_format = "0.00####"
            return price
        return value

    book = Workbook(write_only=True)
    sheet = book.create_sheet(title)
    lines: Iterator[Sequence[object]] = chain([columns], _cells(columns, rows))
    first = list(islice(lines, _MEASURED_ROWS))
    for number, values in enumerate(zip(*first, strict=True), 1):
        longest = max(len(str(value)) for value in values)
        sheet.column_dimensions[get_column_letter(number)].width = min(longest + 4, _WIDEST_COLUMN)
    sheet.freeze_panes = "A2"
    for number, line in enumerate(chain(first, lines)):
        if number > MAX_ROWS:
            sheet.close()
            raise UsageError(f"An Excel sheet holds {MAX_ROWS:,} rows, and there are more. Choose fewer, or CSV.")
        sheet.append([typed(value) for value in line])
    sheet.auto_filter.ref = f"A1:{get_column_letter(len(columns))}{number + 1}"
    book.save(sink)


def _cells(columns: Sequence[str], rows: Rows) -> Iterator[list[object]]:
    return ([cell(column, row) for column in columns] for row in rows)
