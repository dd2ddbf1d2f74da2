"""Items and changes for people to read: values as text, and rows as CSV or an Excel workbook."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from itertools import chain, groupby, islice
from typing import IO, Any

from warcmill.errors import UsageError
from warcmill.items.extract.values.hours import DAY_NAMES
from warcmill.reports.spreadsheet import cell_text, csv_lines

# A code's leading zeros are kept, as is a number that a spreadsheet would round.
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,11})(?:\.[0-9]{1,6})?")

Rows = Iterable[Mapping[str, Any]]

# Without it Excel reads a file in the code page of its machine.
_BYTE_ORDER_MARK = "\ufeff"
MAX_ROWS = 1_048_575  # of an Excel sheet, below its header
_MEASURED_ROWS = 200
_MAX_COLUMN_WIDTH = 50


def readable(value: Any) -> str:
    """Format a value, even a list or a table, as one line of text."""
    if isinstance(value, Mapping):
        is_week = all(key in DAY_NAMES for key in value)
        return "; ".join(_hours(value) if is_week else (f"{key}: {readable(part)}" for key, part in value.items()))
    if isinstance(value, list):
        return ", ".join(map(readable, value))
    return "" if value is None else " ".join(str(value).split())


def _hours(week: Mapping[str, Any]) -> Iterator[str]:
    """Days in a row that have the same hours are named together."""
    for shifts, run in groupby(DAY_NAMES, week.get):
        first, *others = run
        if shifts is not None:
            yield f"{'-'.join([first, *others[-1:]])}: {readable(shifts) or 'closed'}"


def cell(column: str, row: Mapping[str, Any]) -> object:
    """Return a row's value for a spreadsheet, in which prices are numbers and times are times."""
    value = row.get(column)
    field = (row.get("field") or "") if column in ("old", "new") else column
    if value is None or isinstance(value, int | float):
        return value
    if column in ("time", "last_seen"):
        return datetime.fromisoformat(value[:19])
    text = readable(value)
    return Decimal(text) if "price" in field and _NUMBER.fullmatch(text) else text


def sheet_lines(columns: Sequence[str], rows: Rows) -> Iterator[str]:
    """Yield the lines of a CSV file that Excel opens correctly."""
    lines = csv_lines(columns, _cells(columns, rows))
    yield _BYTE_ORDER_MARK + next(lines)
    yield from lines


def write_workbook(sink: IO[bytes], title: str, columns: Sequence[str], rows: Rows) -> None:
    """Write an Excel file. Its cells have types, so no list separator or decimal mark can garble it."""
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
        sheet.column_dimensions[get_column_letter(number)].width = min(longest + 4, _MAX_COLUMN_WIDTH)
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
