"""The values of items and changes as a person reads them."""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from decimal import Decimal
from itertools import groupby
from typing import Any

from warcmill.items.extract.values.hours import DAY_NAMES

# A code's leading zeros are kept, as is a number that a spreadsheet would round.
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,11})(?:\.[0-9]{1,6})?")


def readable(value: Any) -> str:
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
    """For a spreadsheet, in which prices are numbers and times are times."""
    value = row.get(column)
    field = (row.get("field") or "") if column in ("old", "new") else column
    if value is None or isinstance(value, int | float):
        return value
    if column in ("time", "last_seen"):
        return datetime.fromisoformat(value[:19])
    text = readable(value)
    return Decimal(text) if "price" in field and _NUMBER.fullmatch(text) else text
