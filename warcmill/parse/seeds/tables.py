"""Reads a seed list as a table: its delimiter and quoting, its header, and the column that holds the seeds."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator
from itertools import chain, dropwhile, islice
from typing import NamedTuple

from warcmill.parse.seeds.seed import Seed, parse_seed
from warcmill.parse.seeds.streams import MAX_LINE_LENGTH, Row

SAMPLE_ROWS = 200
_MAX_COLUMNS = 256
_MAX_NAME_LENGTH = 60

# Best first. Each is searched for in a header cell, in lower case.
_COLUMN_NAMES = [
    re.compile(pattern)
    for pattern in (
        r"^(?:(?:seed|start|page|site|website)[ _-]?)?ur[li]s?$|^seeds?$",
        r"^(?:web[ _-]?(?:site|page|address|seite)|home[ _-]?page|link|address|loc|href)s?$",
        r"^(?!.*(?:image|img|logo|icon|photo|thumb|refer)).*(?:url|(?<![a-z])uri|link(?!ed)|web|home[ _-]?page)",
        r"domain|host|site|seed|adress|address|page",
    )
]


class Layout(NamedTuple):
    """Where a table has its seeds. With no header, `header` is empty and `header_line` is 0."""

    column: int
    header: list[str]
    header_line: int

    def url_in(self, cells: list[str]) -> str:
        return cells[self.column] if self.column < len(cells) else ""


def _is_seed(cell: str) -> bool:
    return ("." in cell or ":" in cell) and isinstance(parse_seed(cell), Seed)


def find_layout(rows: list[Row]) -> Layout:
    """Picks the column of seeds: the one with the best name above its first seed, or else with most URLs."""
    rows = _without_title(rows)
    weights: Counter[int] = Counter()
    first_rows: dict[int, int] = {}
    for index, (_, cells) in enumerate(rows):
        for column, cell in enumerate(cells[:_MAX_COLUMNS]):
            if _is_seed(cell):
                weights[column] += 3 if "://" in cell else 2
                first_rows.setdefault(column, index)
    named = [
        (rank, -weights[column], column, header)
        for column, first in first_rows.items()
        if (found := _find_header(rows[:first], column, len(rows[first][1])))
        for rank, header in [found]
    ]
    if named:
        _, _, column, (line, cells) = min(named)
        return Layout(column, cells, line)
    return Layout(min(weights, key=lambda column: (-weights[column], column), default=0), [], 0)


def _without_title(rows: list[Row]) -> list[Row]:
    """A title may hold a URL, as in `Source:,https://a.test`. It shows by a wider row of names that follows it."""
    widest = 1
    for index, (_, cells) in enumerate(rows):
        width = sum(map(bool, cells))
        if _is_seed(cells[0]) or any(_rank(cell) in (0, 1) for cell in cells[:_MAX_COLUMNS]):
            return rows[index:] if width > widest and not any(map(_is_seed, cells[:_MAX_COLUMNS])) else rows
        widest = max(widest, width)
    return rows


def _find_header(rows: list[Row], column: int, width: int) -> tuple[int, Row] | None:
    """A title may say "URL" too, so the row with the best name wins, and then the one most like the rows below."""
    candidates = [
        (rank, abs(len(cells) - width), -line, cells)
        for line, cells in rows
        if column < len(cells) and (rank := _rank(cells[column])) is not None
    ]
    if not candidates:
        return None
    rank, _, line, cells = min(candidates)
    return rank, (-line, cells)


def _rank(cell: str) -> int | None:
    name = cell.strip().strip("\"'").removesuffix(":").lower()
    # A mistyped first seed, such as `htp://website.test`, is no header.
    if len(name) > _MAX_NAME_LENGTH or re.search(r"[/@]|\.(?!ur[il]$)\S", name):
        return None
    return next((rank for rank, pattern in enumerate(_COLUMN_NAMES) if pattern.search(name)), None)


_MAX_LINES_IN_ROW = 100
# What a spreadsheet writes where a formula has failed, such as #N/A, #REF! or #NAME?.
is_error_value = re.compile(r"\s*#(?:N/[ADB]|NV|[A-ZÀ-Ý¡¿/0_]{3,14}[!?])\s*(?:$|[,;|\t])").match
_is_excel_hint = re.compile(r'"?sep=.?"?', re.IGNORECASE).fullmatch

_Line = tuple[int, str]


def read_rows(lines: Iterator[str], name: str) -> Iterator[Row]:
    """The rows, without blank lines and comments. A plain list has tabs for its delimiter, as Nutch's lists do."""
    numbered = ((number, line) for number, line in enumerate(lines, start=1) if line and not line.isspace())
    sample = list(islice(dropwhile(lambda line: _is_comment(line[1]), numbered), SAMPLE_ROWS))
    if sample and _is_excel_hint(sample[0][1]):
        del sample[0]
    return _split(chain(sample, numbered), _find_delimiter(sample, name))


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#") and not is_error_value(line)


def _find_delimiter(sample: list[_Line], name: str) -> str:
    def evidence(delimiter: str) -> tuple[bool, int]:
        rows = list(_split(iter(sample), delimiter))
        layout = find_layout(rows)
        seeds = [cells for _, cells in rows if _is_seed(layout.url_in(cells))]
        if len(layout.header) > 1:
            return True, len(seeds)
        return False, len(seeds) if delimiter == "\t" else _weigh_without_header(seeds, name)

    present = [delimiter for delimiter in ",;|" if any(delimiter in line for _, line in sample)]
    return max(["\t", *present], key=evidence) if present else "\t"


def _weigh_without_header(seeds: list[list[str]], name: str) -> int:
    """URLs hold commas and semicolons too, so a split must give more seeds than whole lines, or look like a table."""
    widths = [len(cells) for cells in seeds]
    if not widths or widths.count(1) * 2 > len(widths):
        return 0
    is_table = len(set(widths)) == 1 and (".csv" in name.lower() or any(map(_is_unlike_one_url, seeds)))
    return len(seeds) + is_table


def _is_unlike_one_url(cells: list[str]) -> bool:
    return cells[0].endswith("/") or not cells[-1] or any(" " in cell for cell in cells[1:])


def _split(lines: Iterator[_Line], delimiter: str) -> Iterator[Row]:
    ahead: deque[_Line] = deque()
    while line := (ahead.popleft() if ahead else next(lines, None)):
        number, text = line
        if _is_comment(text):
            continue
        if len(text) > MAX_LINE_LENGTH:
            yield number, [text]
        elif '"' not in text:
            yield number, text.split(delimiter)
        else:
            ahead.extend(islice(lines, _MAX_LINES_IN_ROW - len(ahead)))
            yield number, _split_quoted(text, ahead, delimiter)


def _split_quoted(text: str, ahead: deque[_Line], delimiter: str) -> list[str]:
    """A quoted cell may take lines from `ahead`. A quote that is not properly closed is a plain character."""
    lines = (f"{line}\n" for line in chain([text.rstrip(" ")], (line for _, line in ahead)))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return text.split(delimiter)
    if reader.line_num > 1 and any("\n" in cell and _is_seed(cell.partition("\n")[0]) for cell in cells):
        return text.split(delimiter)  # Two stray quotes around a list of seeds.
    for _ in range(reader.line_num - 1):
        ahead.popleft()
    return cells
