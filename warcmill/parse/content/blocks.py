"""A page as a list of blocks of text, and the boxes that hold them."""

import re
from dataclasses import dataclass, field
from enum import IntFlag
from typing import NamedTuple

from turbohtml import Element

_UNPRINTED = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_HINTS_FOR_LINE_BREAKS = dict.fromkeys(map(ord, "\xad\u200b\u2060\ufeff"))


class Mark(IntFlag):
    """How a run of text is set."""

    CODE = 1
    STRONG = 2
    EMPHASIS = 4
    STRUCK = 8


class Style(NamedTuple):
    """What the elements around a run of text make of it."""

    href: str | None = None
    marks: int = 0
    markdown: str | None = None  # for a run that is not simply escaped, such as a formula
    note: str | None = None  # the id of the footnote to which it refers


Run = tuple[str, Style]
PLAIN = Style()


@dataclass(slots=True, eq=False)
class Box:
    """An element that holds the blocks from `first` up to `end`."""

    element: Element
    tag: str
    first: int
    end: int
    cues: int  # bits, from `cues`
    number: int  # in `Outline.boxes`
    parent: "Box | None" = None


class Cell(NamedTuple):
    """One cell of a table."""

    runs: list[Run]
    columns: int
    rows: int


@dataclass(slots=True, eq=False)
class Block:
    """A paragraph, a heading, a piece of code or a whole table. It is kept or dropped as one."""

    text: str
    runs: list[Run]
    cues: int = 0  # of the inline elements in it
    rows: list[list[Cell]] | None = None
    box: Box = field(init=False)  # the smallest that holds it
    level: int = 0  # from 1 to 6 for a heading

    def boxes(self) -> list[Box]:
        """Those that hold it, the innermost first."""
        boxes = [self.box]
        while parent := boxes[-1].parent:
            boxes.append(parent)
        return boxes


HEADINGS = frozenset(("h1", "h2", "h3", "h4", "h5", "h6"))


class Outline(NamedTuple):
    """All the text of a page."""

    blocks: list[Block]
    boxes: list[Box]  # each after those that it holds


def printable(text: str) -> str:
    """Text without control characters, soft hyphens and spaces of no width."""
    return text if text.isprintable() else _UNPRINTED.sub(" ", text).translate(_HINTS_FOR_LINE_BREAKS)


def printable_line(text: str) -> str:
    """`printable` text with each run of white space as one space."""
    return " ".join(printable(text).split())


def plain_text(runs: list[Run]) -> str:
    """Runs as plain text. It has several lines where they have line breaks."""
    text = (runs[0][0] if len(runs) == 1 else "".join([run[0] for run in runs])).strip()
    # The space is the only white space that is printable, so most texts need not be split.
    if ("  " not in text and text.isprintable()) or (text := " ".join(text.split())).isprintable():
        return text
    lines = map(printable_line, text.split(LINE_BREAK))
    return "\n".join(filter(None, lines))


LINE_BREAK = "\0"  # The HTML parser lets no NUL into the text, so every one is ours.
