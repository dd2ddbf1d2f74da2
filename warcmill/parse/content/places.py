"""The places in a page to which its links lead: headings and footnotes."""

from collections.abc import Sequence
from urllib.parse import unquote

from warcmill.parse.content.blocks import HEADINGS, Block, Box, Outline

_MAX_NOTE_BLOCKS = 8


def anchor_of(heading: Block) -> str | None:
    """The id of a heading, of a link in it, or of the section that it opens."""
    boxes = heading.boxes()
    own = next(box for box in boxes if box.tag in HEADINGS)
    inner = own.element.select_one("[id], a[name]")
    opened = [box.element for box in boxes if box.first == own.first and box.tag not in ("html", "body", "main")]
    names = [own.element.attr("id"), (inner.attr("id") or inner.attr("name")) if inner else None]
    return next(filter(None, [*names, *(element.attr("id") for element in opened[:6])]), None)


def footnotes_of(blocks: Sequence[Block], outline: Outline) -> dict[str, Box]:
    """The footnotes to which these blocks refer, by the fragment of the reference."""
    referring = [(style.note, block) for block in blocks for _, style in block.runs if style.note]
    if not referring:
        return {}
    small = (
        box for box in outline.boxes if box.end - box.first <= _MAX_NOTE_BLOCKS and not outline.blocks[box.first].level
    )
    by_id = {box.element.attr("id"): box for box in small}
    notes = {}
    for name, block in referring:
        # A note's link back to its reference looks like a reference.
        if (box := by_id.get(unquote(name))) and box.first > block.box.first:
            notes[name] = box
    return notes
