"""Which lines a page has lost and gained, apart from clocks, counters and dates that change by themselves."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from warcmill.items.extract.values.hours_lines import has_time_range
from warcmill.items.page import Page
from warcmill.items.page_text import Line, unpacked
from warcmill.parse.signatures.fingerprint import EMPTY_LINE, line_fingerprint

Place = tuple[str, int]  # a slot, and which of the page's lines in that slot
Lines = dict[Place, str]


class Edit(NamedTuple):
    removed: Lines
    added: Lines


def lines_of(page: Page) -> Lines:
    lines, counts = {}, Counter[str]()
    for slot, text in [*([Line("title", page.title)] if page.title else []), *unpacked(page.lines)]:
        lines[slot, counts[slot]] = text
        counts[slot] += 1
    return lines


def edit_of(old: Lines, new: Lines) -> Edit:
    """The order of lines is ignored, as are clocks and counters within them."""
    for key in str, _key:
        old, new = _lacking(old, new, key), _lacking(new, old, key)
    return Edit(*({place: text for place, text in side.items() if _key(text) != EMPTY_LINE} for side in (old, new)))


def _key(text: str) -> int | str:
    return line_fingerprint(text, has_hours=has_time_range(text))


def _lacking(lines: Lines, others: Lines, key: Callable[[str], object]) -> Lines:
    left, lacking = Counter(map(key, others.values())), {}
    for place, text in lines.items():
        left[known := key(text)] -= 1
        if left[known] < 0:
            lacking[place] = text
    return lacking
