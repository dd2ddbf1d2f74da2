"""From lines to rows of cells: which delimiter a file uses, if any, and CSV's quoting."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from itertools import chain, dropwhile, islice

from warcmill.parse.seeds.columns import SAMPLE_ROWS, Row, find_layout, is_seed
from warcmill.parse.seeds.streams import MAX_LINE_LENGTH

_MAX_LINES_IN_ROW = 100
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
    return line.lstrip().startswith("#")


def _find_delimiter(sample: list[_Line], name: str) -> str:
    def evidence(delimiter: str) -> tuple[bool, int]:
        rows = list(_split(iter(sample), delimiter))
        layout = find_layout(rows)
        seeds = [cells for _, cells in rows if is_seed(layout.url_in(cells))]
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
    if reader.line_num > 1 and any("\n" in cell and is_seed(cell.partition("\n")[0]) for cell in cells):
        return text.split(delimiter)  # Two stray quotes around a list of seeds.
    for _ in range(reader.line_num - 1):
        ahead.popleft()
    return cells
