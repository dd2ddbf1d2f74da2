"""Which blocks are the main text: the model's judgement, and the rules that overrule it."""

import re

import numpy as np

from warcmill.parse.content.blocks import Block, Outline
from warcmill.parse.content.cues import element_cues
from warcmill.parse.content.features import Numbers

_BESIDE = element_cues("<nav> <dialog>")
_WORD = re.compile(r"\w+")
_PROSE = 150  # characters


def main_blocks(outline: Outline, chances: Numbers, sizes: Numbers) -> list[int]:
    """The numbers of the blocks to keep, in the page's order."""
    is_kept = _best_for_f1(chances, sizes)
    return np.flatnonzero(is_kept).tolist()


def _best_for_f1(chances: Numbers, sizes: Numbers) -> np.ndarray:
    """The likeliest blocks, as many as give the highest expected F1. Some are kept even if none is likely."""
    order = np.argsort(-chances, kind="stable")
    right = np.cumsum((chances * sizes)[order])
    return chances >= chances[order[(right / (np.cumsum(sizes[order]) + right[-1])).argmax()]]


def headline_of(outline: Outline, kept: list[int], title: str) -> Block | None:
    """The heading that names the page: before its text, the one most like its title, or else the last <h1>."""
    blocks, named = outline.blocks, set(_WORD.findall(title.lower()))

    def fit(heading: Block) -> float:
        words = set(_WORD.findall(heading.text.lower()))
        is_titled = title.startswith(heading.text) and len(heading.text) > 5
        return (len(words & named) + 0.1) * (heading.level == 1 or is_titled) * (not _is_in(heading, _BESIDE))

    prose = (number for number in kept if len(blocks[number].text) > _PROSE and not blocks[number].level)
    start = next(prose, kept[-1] if kept else 0)
    return max(filter(fit, [block for block in blocks[start::-1] if block.level]), key=fit, default=None)


def _is_in(block: Block, cues: int) -> bool:
    return any(box.cues & cues for box in block.boxes())
