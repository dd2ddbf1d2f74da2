"""Which blocks are the main text: the model's judgement, and the rules that overrule it."""

import re

import numpy as np
from numpy.typing import NDArray

from warcmill.parse.content.blocks import Block, Box, Outline
from warcmill.parse.content.cues import FURNITURE, element_cues
from warcmill.parse.content.features import Features, Numbers
from warcmill.parse.html import tags

_BESIDE = element_cues("<nav> <dialog>")
_NO_PART_OF_AN_ARTICLE = element_cues("comments sharing <caption>")
_NO_PART_OF_A_MANUAL = FURNITURE & ~element_cues("<aside> <caption> <header> side date tags picture author hidden")
_HIDDEN = element_cues("hidden unseen")
_COMMENTS = element_cues("comments")
_WORD = re.compile(r"\w+")
_COLONS = ":", "："
_PROSE = 150  # characters
_SHORT_TEXT = 500  # bytes
_NEARLY_ALL = 0.95
_OUTSIDE_THE_ARTICLE = 0.6  # Most training pages are blogs, whose labels take in more than those of news do.
_MAX_IN_A_WRAPPER = 5


def main_blocks(outline: Outline, features: Features, chances: Numbers, page_type: str) -> list[int]:
    """The numbers of the blocks to keep, in the page's order."""
    blocks, sizes = outline.blocks, features.sizes
    chances = chances * ~features.is_repeated_link
    if page_type == "article":
        chances = _without_comments(outline, chances, sizes) * np.where(features.in_article, 1, _OUTSIDE_THE_ARTICLE)
    elif page_type == "service" or (page_type == "forum" and features.says_article and _is_a_blog(outline, features)):
        chances = _without_comments(outline, chances, sizes)
    is_kept = _best_for_f1(chances, sizes)
    if sizes @ is_kept < _PROSE and all(_is_only_links(blocks[number]) for number in np.flatnonzero(is_kept)):
        return []  # A few links are a menu, and many a listing.
    if sizes @ is_kept < _SHORT_TEXT:  # Few training pages have so little, so the model is unsure of them.
        is_kept |= _sentences_beside(blocks, is_kept)
    if page_type == "documentation":
        _keep_all_of_the_manual(outline, is_kept, sizes)
    kept = set(np.flatnonzero(is_kept).tolist())
    for number in sorted(kept - {len(blocks) - 1}):
        if blocks[number].text.endswith(_COLONS) or number + 1 not in kept or number + 2 not in kept:
            kept.update(_introduced_by(blocks, number))
    for number in sorted(kept):
        while number and number - 1 not in kept and _is_heading_of(blocks[number - 1], blocks[number]):
            kept.add(number := number - 1)
    return _without_copies(blocks, sorted(kept), chances)


def _best_for_f1(chances: Numbers, sizes: Numbers) -> NDArray[np.bool_]:
    """The likeliest blocks, as many as give the highest expected F1. Some are kept even if none is likely."""
    order = np.argsort(-chances, kind="stable")
    right = np.cumsum((chances * sizes)[order])
    least = chances[order[(right / (np.cumsum(sizes[order]) + right[-1])).argmax()]]
    return (chances >= least) & (chances > 0)


def _sentences_beside(blocks: list[Block], is_kept: NDArray[np.bool_]) -> list[bool]:
    """The plain paragraphs of whole sentences that share their box with one that is kept."""
    is_plain = [
        block.box.tag == "p" and not block.box.cues and block.text[-1] in ".!?。" and not _is_only_links(block)
        for block in blocks
    ]
    parents = {blocks[number].box.parent for number in np.flatnonzero(is_kept & is_plain)}
    return [plain and block.box.parent in parents for plain, block in zip(is_plain, blocks, strict=True)]


def _is_a_blog(outline: Outline, features: Features) -> bool:
    """A short post with many comments looks like a thread, but blogs give the box around those this id."""
    comments = (box for box in outline.boxes if box.cues & _COMMENTS and box.element.attr("id") == "comments")
    return any(features.in_article[: box.first].any() for box in comments)


def _without_comments(outline: Outline, chances: Numbers, sizes: Numbers) -> Numbers:
    """Nor captions and sharing buttons. A box that starts the text is the article, whatever its name."""
    chances, start = chances.copy(), (chances * np.minimum(sizes, _PROSE) > chances.max() * 40).argmax()
    for box in outline.boxes:
        if box.cues & _NO_PART_OF_AN_ARTICLE and box.first > start and box.tag not in ("code", "pre", "table"):
            chances[box.first : box.end] *= 0.2
    return chances


def _keep_all_of_the_manual(outline: Outline, is_kept: NDArray[np.bool_], sizes: Numbers) -> None:
    """A reference page has long stretches with no prose, and a reader would miss any of them."""
    running = np.concatenate(([0], np.cumsum(sizes * is_kept)))
    whole = next(box for box in outline.boxes if running[box.end] - running[box.first] >= _NEARLY_ALL * running[-1])
    is_own = np.zeros(len(sizes), np.bool_)
    before = range(max(0, whole.first - _MAX_IN_A_WRAPPER), whole.first)
    is_own[next((n + 1 for n in before if outline.blocks[n].level == 1), whole.first) : whole.end] = True
    for box in outline.boxes[: whole.number]:
        if box.cues & _NO_PART_OF_A_MANUAL and running[box.end] - running[box.first] < running[-1] / 2:
            is_own[box.first : box.end] = False
    first, last = np.flatnonzero(is_kept)[[0, -1]]
    levels = {outline.blocks[number].level for number in np.flatnonzero(is_kept)} - {0}
    end_of_section = 0
    for number in np.flatnonzero(is_own):
        if (block := outline.blocks[number]).level in levels:
            end_of_section = next((box.end for box in block.boxes() if box.end > number + 1), 0)
        is_kept[number] |= first < number < last or number < end_of_section or _is_data(block)


def _is_only_links(block: Block) -> bool:
    return bool(block.runs) and all(style.href is not None or not _WORD.search(text) for text, style in block.runs)


def _is_data(block: Block) -> bool:
    return bool(block.rows) or block.box.tag in tags.PREFORMATTED


def _introduced_by(blocks: list[Block], number: int) -> range:
    """The code or table that follows a block, or the list that follows its colon."""
    number += bool(blocks[number + 1].level and number + 2 < len(blocks) and _is_data(blocks[number + 2]))
    block, following = blocks[number], blocks[number + 1]
    has_colon = block.text.endswith(_COLONS)
    if not (has_colon or following.box.tag in tags.PREFORMATTED):
        return range(0)
    around = _boxes_apart(following, block)
    if following.box.tag in tags.PREFORMATTED:  # A highlighter's wrappers have any name, such as `code-toolbar`.
        around = [box for box in around if box.end - box.first > _MAX_IN_A_WRAPPER]
    if _is_furniture(around) or len(around) > _MAX_IN_A_WRAPPER:
        return range(0)
    lists = [box for box in around if box.tag in ("ul", "ol") and has_colon]
    return range(number + 1, lists[-1].end if lists else number + 1 + _is_data(following))


def _is_heading_of(heading: Block, block: Block) -> bool:
    return 0 < heading.level < (block.level or 7) and not _is_furniture(_boxes_apart(heading, block))


def _boxes_apart(block: Block, other: Block) -> list[Box]:
    """Those that hold one block and not the other."""
    shared = other.boxes()
    return [box for box in block.boxes() if box not in shared]


def _is_furniture(boxes: list[Box]) -> bool:
    return any(box.cues & _NO_PART_OF_A_MANUAL for box in boxes)


def _without_copies(blocks: list[Block], kept: list[int], chances: Numbers) -> list[int]:
    """A page often has a paragraph twice, for two widths of screen, and hides one."""
    ranked = sorted(kept, key=chances.tolist().__getitem__, reverse=True)
    likeliest = {blocks[number].text: number for number in reversed(ranked)}
    return [n for n in kept if likeliest[blocks[n].text] == n or not _is_in(blocks[n], _HIDDEN)]


def headline_of(outline: Outline, kept: list[int], title: str) -> Block | None:
    """The heading that names the page: before its text, the one most like its title, or else the last <h1>."""
    blocks, named = outline.blocks, set(_WORD.findall(title.lower()))

    def may_be(heading: Block) -> bool:
        is_titled = title.startswith(heading.text) and len(heading.text) > 5
        return (heading.level == 1 or is_titled) and not _is_in(heading, _BESIDE)

    prose = (number for number in kept if len(blocks[number].text) > _PROSE and not blocks[number].level)
    start = next(prose, kept[-1] if kept else 0)
    headings = filter(may_be, [block for block in blocks[start::-1] if block.level])
    return max(headings, key=lambda one: len(named.intersection(_WORD.findall(one.text.lower()))), default=None)


def _is_in(block: Block, cues: int) -> bool:
    return any(box.cues & cues for box in block.boxes())
