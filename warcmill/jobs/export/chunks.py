"""Cuts a document's sections into chunks that are no larger than a given size."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from warcmill.parse.content import Section

_match_fence = re.compile(r"((`{3,}|~{3,}).*\n)(?s:(.*))(\n\2[`~]*)").fullmatch
_match_table = re.compile(r"(\|.*\n\|[-:| ]+\n)(?s:(.+))").fullmatch
# Where to cut, best first, and how full that must leave the chunk: before a line that is not indented, such as a list
# item, then before any line, after a sentence, and between words.
_BREAKS = (
    (re.compile(r"\n+(?=\S)"), 0.5),
    (re.compile(r"\n+"), 0),
    (re.compile(r"(?<=[.!?]) +|(?<=[。！？])"), 0.5),
    (re.compile(r" +"), 0.5),
)


class Chunk(NamedTuple):
    """A piece of one section, with that section's heading path and anchor."""

    headings: Sequence[str]
    anchor: str | None
    text: str


@dataclass(frozen=True)
class Chunker:
    """Starts a chunk at each heading, and fills it with whole blocks. `length` measures in the unit of `size`."""

    size: int
    length: Callable[[str], int] = len
    markdown: bool = False

    def chunks(self, sections: Sequence[Section]) -> Iterator[Chunk]:
        titles: list[str] = []
        for number, (headings, anchor, blocks) in enumerate(sections):
            own = 1 if headings and blocks and self._is_heading(blocks[0], headings[-1]) else 0
            titles += blocks[:own]
            following = sections[number + 1].headings if number + 1 < len(sections) else ()
            # A heading with only a subsection under it would make a chunk that says nothing.
            if blocks[own:] or len(following) <= len(headings):
                yield from (
                    Chunk(headings, anchor, text) for text in self._packed(titles, blocks[own:]) if text.strip()
                )
                titles = []

    def _is_heading(self, block: str, heading: str) -> bool:
        """The first section may lack its own: plain text has no headline."""
        return block.startswith("#") if self.markdown else block == heading

    def _packed(self, titles: list[str], blocks: list[str]) -> Iterable[str]:
        texts, title = [""], self._separator.join(titles)
        for block in filter(None, [title, *blocks]):
            lead = texts[-1] and texts[-1] + self._separator
            if self._fits(lead + block):
                texts[-1] = lead + block
            elif texts == [title] and self._is_small(lead):
                texts[-1:] = self._cut(block, lead)
            else:
                texts += self._cut(block)
        return texts

    def _cut(self, block: str, lead: str = "") -> Iterator[str]:
        """The block in pieces that fit. The first begins with `lead`."""
        opening, body, closing = self._framed(block, lead)
        start = 0
        while start < len(body):
            end, start_of_next = self._next_cut(lead + opening, body, start, closing)
            yield lead + opening + body[start:end] + closing
            lead, start = "", start_of_next

    def _framed(self, block: str, lead: str) -> tuple[str, str, str]:
        """A block's body, between what each piece must repeat: the fences of code, or the header of a table."""
        opening, body, closing = "", block, ""
        if self.markdown and (fence := _match_fence(block)):
            opening, _, body, closing = fence.groups()
        elif self.markdown and (table := _match_table(block)):
            opening, body = table.groups()
        has_room = body and self.length(lead + opening + closing) <= self.size * 3 // 4
        return (opening, body, closing) if has_room else ("", block, "")

    def _next_cut(self, before: str, body: str, start: int, after: str) -> tuple[int, int]:
        """Where the piece from `start` ends, and where the next begins."""

        def fits(end: int) -> bool:
            return self._fits(before + body[start:end] + after)

        limit = _last_that_holds(fits, start + 1, len(body), step=self.size)
        if limit == len(body):
            return limit, limit
        for pattern, least in _BREAKS:
            places = pattern.finditer(body, start + 1 + int(least * (limit - start)), limit + 2)
            # A shorter text can have more tokens, so each place is tried.
            for place in reversed(list(places)):
                if place.start() <= limit and fits(place.start()):
                    return place.span()
        return limit, limit

    def _fits(self, text: str) -> bool:
        return self.length(text) <= self.size

    def _is_small(self, text: str) -> bool:
        return self.length(text) <= self.size // 2

    @property
    def _separator(self) -> str:
        return "\n\n" if self.markdown else "\n"


def _last_that_holds(holds: Callable[[int], bool], low: int, high: int, step: int) -> int:
    """A binary search that first gallops up from `low`, so that its cost does not depend on `high`. At least `low`."""
    while low < high and holds(probe := min(low + step, high)):
        low, step = probe, 2 * step
    high = min(low + step, high)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low
