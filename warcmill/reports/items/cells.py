"""Items and changes as a person reads them in a table."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from warcmill.reports.spreadsheet import BYTE_ORDER_MARK, csv_lines

# A code's leading zeros are kept, as is a number that a spreadsheet would round.
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,11})(?:\.[0-9]{1,6})?")


def readable(value: Any, field: str | None = None) -> str:
    if isinstance(value, Mapping):
        return "; ".join(f"{key}: {readable(part, field)}" for key, part in value.items())
    if isinstance(value, list):
        is_closed = not value and (field or "").startswith("opening_hours")
        return "closed" if is_closed else ", ".join(map(readable, value))
    return "" if value is None else " ".join(str(value).split())


def sheet_lines(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    """A file to double-click: prices are numbers, and times are written as a spreadsheet reads them."""
    lines = csv_lines(columns, ([_cell(column, row) for column in columns] for row in rows))
    yield BYTE_ORDER_MARK + next(lines)
    yield from lines


def _cell(column: str, row: Mapping[str, Any]) -> object:
    value = row.get(column)
    field = (row.get("field") or "") if column in ("old", "new") else column
    if value is None or isinstance(value, int | float):
        return value
    if column in ("time", "last_seen"):
        return value[:19].replace("T", " ")
    text = readable(value, field)
    return Decimal(text) if "price" in field and _NUMBER.fullmatch(text) else text
