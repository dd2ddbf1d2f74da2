"""Which column of a table holds the seeds, and where its header is."""

import re
from collections import Counter
from typing import NamedTuple

from warcmill.parse.seeds.seed import Seed, parse_seed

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

# The number of a row's first line, and its cells.
Row = tuple[int, list[str]]


class Layout(NamedTuple):
    """With no header, `header` is empty and `header_line` is 0."""

    column: int
    header: list[str]
    header_line: int

    def url_in(self, cells: list[str]) -> str:
        return cells[self.column] if self.column < len(cells) else ""


def is_seed(cell: str) -> bool:
    return ("." in cell or ":" in cell) and isinstance(parse_seed(cell), Seed)


def find_layout(rows: list[Row]) -> Layout:
    """Of the columns with seeds in them, the one with the best name above its first seed, or else with most URLs."""
    rows = _without_title(rows)
    weights: Counter[int] = Counter()
    first_rows: dict[int, int] = {}
    for index, (_, cells) in enumerate(rows):
        for column, cell in enumerate(cells[:_MAX_COLUMNS]):
            if is_seed(cell):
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
        if is_seed(cells[0]) or any(_rank(cell) in (0, 1) for cell in cells[:_MAX_COLUMNS]):
            return rows[index:] if width > widest and not any(map(is_seed, cells[:_MAX_COLUMNS])) else rows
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
