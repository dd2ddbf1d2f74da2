"""CSV with no cell that a spreadsheet would run or a terminal obey."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
# Controls, overrides of direction and what XML cannot hold. Joiners and soft hyphens are part of people's words.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff]")


def cell_text(text: str) -> str:
    """Escape the characters that are unsafe in a cell."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def csv_lines(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """Yield the header and rows as lines of CSV. Text that looks like a formula gets a leading apostrophe."""
    for row in chain([header], rows):
        line = io.StringIO()
        # Quotes round all text, since a spreadsheet that splits at semicolons would find new cells inside it.
        csv.writer(line, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC).writerow(map(_cell, row))
        yield line.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False)
    if not isinstance(value, str):
        return value
    text = cell_text(value)
    first = next((letter for letter in text if letter.isprintable() and letter != " "), "")
    return "'" + text if first in _FORMULA_STARTS else text
