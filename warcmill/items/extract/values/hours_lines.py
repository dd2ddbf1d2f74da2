"""Which lines of a long text give opening hours."""

import re
from collections.abc import Iterator
from itertools import islice

from warcmill.items.extract.values.hours import Hours, parse_hours
from warcmill.items.extract.values.hours_words import Kind, tokens

_MAX_BLOCKS = 20
_MAX_LINES = 40
_MAX_LINE = 400
_LEAD_LINES = 4

_TIME_RANGE = re.compile(
    r"(?:\d ?(?:[ap]\.? ?m\.?|h|uhr)|\d[:.h]\d\d|noon|midi)"
    r" ?(?:[-–—]|to|till?|until|bis|à|a|alle|às|tot) ?(?:las )?[\dmn]"
    r"|\d ?(?:[-–—]|to|bis|à|a) ?\d\d?(?:[:.]\d\d| ?(?:[ap]\.?m|h|uhr))"
    r"|\b24(?:/7| ?h)|(?:day|mon|fri)s?:? \d\d? ?[-–] ?\d",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[a-z]{4}[.!?]) ")
_CUE = re.compile(r"hours|open|öffn|horaire|ouvert|horario|horário|abierto|abrimos|orari|aperto|closed", re.IGNORECASE)


def hours_in(text: str) -> Hours:
    """The block of lines that tells of the most days. For under five it must say that these are opening hours."""
    blocks = ((parse_hours(block), _CUE.search(lead + block)) for lead, block in islice(_blocks(text), _MAX_BLOCKS))
    weeks = [hours for hours, cue in blocks if any(hours.values()) and (cue or len(hours) >= 5)]
    return max(weeks, key=len, default={})


def _blocks(text: str) -> Iterator[tuple[str, str]]:
    """Runs of lines about days and times, each with the line before it."""
    paragraphs = text.split("\n")
    sentences = (
        part for each in paragraphs for part in (_SENTENCE_END.split(each) if len(each) > _MAX_LINE else [each])
    )
    lines = [line.strip() for line in sentences if 1 < len(line) <= _MAX_LINE]
    end = 0
    for index, line in enumerate(lines):
        if index < end or not _TIME_RANGE.search(line):
            continue
        start, floor, end = index, max(end, index - _LEAD_LINES), index + 1
        while start > floor and is_about_hours(lines[start - 1]):
            start -= 1
        while end < min(len(lines), start + _MAX_LINES) and is_about_hours(lines[end]):
            end += 1
        block = "\n".join(lines[start:end])
        names_days = "24/7" in block or any(token.kind is Kind.DAYS for token in tokens(block))
        yield "".join(lines[max(start - 1, 0) : start]), block if names_days else ""


def has_time_range(line: str) -> bool:
    return bool(_TIME_RANGE.search(line))


def is_about_hours(line: str) -> bool:
    kinds = [token.kind for token in tokens(line)]
    telling = sum(kind in (Kind.DAYS, Kind.CLOSED, Kind.ALWAYS) for kind in kinds) + 2 * bool(_TIME_RANGE.search(line))
    return kinds.count(Kind.WORD) <= 2 * telling and (telling > 0 or kinds == [Kind.TIME, Kind.TO, Kind.TIME])
