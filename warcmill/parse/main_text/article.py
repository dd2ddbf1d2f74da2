"""Finds the box that holds the most prose and the least else, and takes its text."""

from collections import defaultdict

from warcmill.parse.html import tags
from warcmill.parse.main_text.outline import Box, Line, Outline, Role

_SHORT = 60  # bytes. A line counts as prose for what it has beyond this.
_LISTED = tags.PREFORMATTED | {"li", "tr", "dt", "dd"}  # short by nature
_SENTENCE_ENDS = tuple('.!?:…。！？।؟"”»)')
# Names mislead: a wrapper called `content-and-sidebar` holds the article. So they only count against a box.
_TRUST = {Role.CONTENT: 1.0, Role.FURNITURE: 0.4, Role.COMMENTS: 0.05}
_NEARLY_ALL = 0.85


def article_text(outline: Outline) -> str:
    worth = _worth_of_boxes(outline)
    chosen = _best_box(outline, worth)
    inside = {chosen}
    for box in outline.boxes:
        if box.parent in inside and not box.role:
            inside.add(box)
    lines = outline.lines[chosen.first_line : chosen.end_line]
    return "\n".join(line.text for line in _trimmed([n for n in lines if n.box in inside and not _is_link(n)]))


def _is_link(line: Line) -> bool:
    return line.linked > line.size * (0.9 if line.text.endswith(_SENTENCE_ENDS) else 0.6)


def _worth(line: Line) -> float:
    if _is_link(line):
        return -line.size / 2
    plain = line.size - line.linked
    if line.box.tag == "h1":
        return 0
    if line.box.tag in _LISTED or line.text.endswith(_SENTENCE_ENDS):
        return max(plain - _SHORT / 2, plain / 4)
    return max(plain - _SHORT, -10) / 2


def _worth_of_boxes(outline: Outline) -> dict[Box, float]:
    worth: dict[Box, float] = defaultdict(float)
    for line in outline.lines:
        worth[line.box] += _worth(line)
    for box in reversed(outline.boxes):
        if box.parent and not box.role:
            worth[box.parent] += worth[box]
    return worth


def _best_box(outline: Outline, worth: dict[Box, float]) -> Box:
    trust: dict[Box | None, float] = {None: 1.0}
    for box in outline.boxes:
        trust[box] = min(trust[box.parent], _TRUST[box.role])
    best = max(outline.boxes, key=lambda box: worth[box] * trust[box])
    if (most := worth[best]) <= 0:
        return outline.boxes[0]
    # The little that a wrapper adds is a summary, a teaser or a notice more often than part of the article.
    for box in outline.boxes:
        if (
            box.parent is best
            and not box.role
            and worth[box] >= _NEARLY_ALL * most
            and box.end_line > box.first_line + 1
        ):
            best = box
    return best


def _trimmed(lines: list[Line]) -> list[Line]:
    """Without the headline, dates and labels before the first prose and after the last."""
    prose = [number for number, line in enumerate(lines) if _worth(line) > 0]
    return lines[prose[0] : prose[-1] + 1] if prose else lines
