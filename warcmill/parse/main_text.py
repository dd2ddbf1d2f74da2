"""A page's main text: what is left without menus, adverts, captions and comments."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache
from importlib.util import find_spec

from turbohtml import Document, Element, Node, Text

from warcmill.errors import UsageError
from warcmill.parse.html import tags
from warcmill.parse.html.text import one_line
from warcmill.parse.html.tree import markup_of, parse_tree, root_of


class _Role(IntEnum):
    CONTENT = 0
    FURNITURE = 1  # menus, adverts, captions, sharing buttons and the like
    COMMENTS = 2


@dataclass(slots=True, eq=False)
class _Box:
    parent: "_Box | None"
    tag: str
    role: _Role
    first_line: int
    end_line: int = 0


@dataclass(slots=True)
class _Line:
    box: _Box
    text: str
    size: int  # in bytes, which evens out the scripts that need few characters
    linked: int  # of those, in links


@dataclass
class _Outline:
    boxes: list[_Box] = field(default_factory=list)  # each before those that it holds
    lines: list[_Line] = field(default_factory=list)


_UNREAD = tags.HIDDEN | {
    *("head", "noscript", "template", "svg", "canvas", "object", "video", "audio", "rt", "rp"),
    *("button", "select", "textarea", "label", "dialog"),
}
_BOXES = tags.BLOCKS | tags.PREFORMATTED | {"tr", "caption"}
_FURNITURE_TAGS = frozenset(("nav", "aside", "header", "footer", "menu", "figcaption", "address"))
_FURNITURE_ROLES = frozenset(("navigation", "banner", "contentinfo", "complementary", "dialog", "search", "menu"))
_FURNITURE_NAME = re.compile(
    r"""\b(?: ads? | advert\w* | sponsor\w* | promo\w* | banner | outbrain | taboola | nav | navbar | navigation | menu
    | breadcrumbs? | pagination | pager | toolbar | sidebar | rail | footer | masthead | share | sharing | sharedaddy
    | social | follow | related\w* | recommend\w* | popular | trending | recirc\w* | teasers? | newsletters?
    | subscri\w+ | signup | login | cta | cookies? | consent | gdpr | modal | popup | overlay | captions? | credits?
    | gallery | slideshow | byline | authors? | bio | meta | date | timestamp | tags | copyright | disclaimer
    | headerlink | editsection | noprint | sr\ only | screen\ reader | visually\ ?hidden )\b""",
    re.VERBOSE,
)
_COMMENTS_NAME = re.compile(r"\b(?:comments?|commentlist|disqus|respond|replies)\b")
# These describe the page or the post, as in `has-sidebar` or `tag-social`, and not the element.
_DESCRIPTIVE_NAME = re.compile(r"(?<!\S)(?:(?:tag|category|topic|has|with|no|is)[-_]|\S*--)\S*")
_WORD_BREAK = re.compile(r"[\W_\d]+|(?<=[a-z])(?=[A-Z])")
_INVISIBLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden")
_MAX_NAMES = 300


class _Reader:
    """Keeps its own stack, because pages nest deeper than Python may call."""

    def __init__(self) -> None:
        self._box = _Box(None, "", _Role.CONTENT, 0)
        self._outline = _Outline([self._box])
        self._pieces: list[str] = []
        self._linked = self._open_links = self._open_verbatim = 0

    def read(self, root: Element) -> _Outline:
        stack: list[Node | str] = [root]  # a string is the end of an element
        while stack:
            node = stack.pop()
            if isinstance(node, str):
                self._leave(node)
            elif isinstance(node, Text):
                self._add_text(node.data)
            elif isinstance(node, Element) and (tag := node.tag) not in _UNREAD and self._enter(node, tag, stack):
                stack += reversed(list(node))
        self._leave("div")
        return self._outline

    def _enter(self, node: Element, tag: str, stack: list[Node | str]) -> bool:
        """Returns whether what it holds is to be read."""
        role = _role(tag, node) if tag not in ("html", "body") else _Role.CONTENT
        if tag in _BOXES or (tag == "td" and node.select_one("p, br, div")):  # such a cell lays out the page
            self._end_line()
            self._box = _Box(self._box, tag, role, len(self._outline.lines))
            self._outline.boxes.append(self._box)
            self._open_verbatim += tag in tags.PREFORMATTED
            stack.append(tag)
        elif role and not self._open_verbatim and not node.select_one("p"):
            return False
        elif tag == "a" and "href" in node.attrs:
            self._open_links += 1
            stack.append(tag)
        elif tag in ("br", "hr"):
            self._add_text("\n") if self._open_verbatim else self._end_line()
        elif tag in ("td", "th"):
            self._pieces.append(" ")
        return True

    def _leave(self, tag: str) -> None:
        if tag == "a":
            self._open_links -= 1
            return
        self._end_line()
        self._open_verbatim -= tag in tags.PREFORMATTED
        self._box.end_line = len(self._outline.lines)
        self._box = self._box.parent or self._box

    def _add_text(self, text: str) -> None:
        self._pieces.append(text)
        if self._open_links:
            self._linked += len(" ".join(text.split()).encode())

    def _end_line(self) -> None:
        text = "".join(self._pieces)
        if text and not text.isspace():
            text = _verbatim(text) if self._open_verbatim else one_line(text)
            self._outline.lines.append(_Line(self._box, text, len(text.encode()), self._linked))
        self._pieces, self._linked = [], 0


def _verbatim(text: str) -> str:
    return re.sub("[\x00-\x08\x0b-\x1f\x7f-\x9f]", " ", text).lstrip("\n").rstrip()


def _role(tag: str, element: Element) -> _Role:
    if not element.attrs:
        return _Role(tag in _FURNITURE_TAGS)
    # A section's id is made from its heading, which may be about cookies or menus.
    own_id = "" if tag in ("section", "dt", "h2", "h3", "h4") else element.attr("id") or ""
    named = _role_of_names(f"{element.attr('class') or ''} {own_id}"[:_MAX_NAMES])
    is_hidden = "hidden" in element.attrs or _INVISIBLE.search(element.attr("style") or "") is not None
    return named or _Role(is_hidden or tag in _FURNITURE_TAGS or element.attr("role") in _FURNITURE_ROLES)


@lru_cache(maxsize=8192)
def _role_of_names(names: str) -> _Role:
    words = _WORD_BREAK.sub(" ", _DESCRIPTIVE_NAME.sub("", names)).lower()
    return _Role.COMMENTS if _COMMENTS_NAME.search(words) else _Role(_FURNITURE_NAME.search(words) is not None)


_SHORT = 60  # bytes. A line counts as prose for what it has beyond this.
_LISTED = tags.PREFORMATTED | {"li", "tr", "dt", "dd"}  # short by nature
_SENTENCE_ENDS = tuple('.!?:…。！？।؟"”»)')
# Names mislead: a wrapper called `content-and-sidebar` holds the article. So they only count against a box.
_TRUST = {_Role.CONTENT: 1.0, _Role.FURNITURE: 0.4, _Role.COMMENTS: 0.05}
_NEARLY_ALL = 0.85


def _article_text(outline: _Outline) -> str:
    worth = _worth_of_boxes(outline)
    chosen = _best_box(outline, worth)
    inside = {chosen}
    for box in outline.boxes:
        if box.parent in inside and not box.role:
            inside.add(box)
    lines = outline.lines[chosen.first_line : chosen.end_line]
    return "\n".join(line.text for line in _trimmed([n for n in lines if n.box in inside and not _is_link(n)]))


def _is_link(line: _Line) -> bool:
    return line.linked > line.size * (0.9 if line.text.endswith(_SENTENCE_ENDS) else 0.6)


def _worth(line: _Line) -> float:
    if _is_link(line):
        return -line.size / 2
    plain = line.size - line.linked
    if line.box.tag == "h1":
        return 0
    if line.box.tag in _LISTED or line.text.endswith(_SENTENCE_ENDS):
        return max(plain - _SHORT / 2, plain / 4)
    return max(plain - _SHORT, -10) / 2


def _worth_of_boxes(outline: _Outline) -> dict[_Box, float]:
    worth: dict[_Box, float] = defaultdict(float)
    for line in outline.lines:
        worth[line.box] += _worth(line)
    for box in reversed(outline.boxes):
        if box.parent and not box.role:
            worth[box.parent] += worth[box]
    return worth


def _best_box(outline: _Outline, worth: dict[_Box, float]) -> _Box:
    trust: dict[_Box | None, float] = {None: 1.0}
    for box in outline.boxes:
        trust[box] = min(trust[box.parent], _TRUST[box.role])
    best = max(outline.boxes, key=lambda box: worth[box] * trust[box])
    if (most := worth[best]) <= 0:
        return outline.boxes[0]
    # The little that a wrapper adds is a summary, a teaser or a notice more often than part of the article.
    for box in outline.boxes:
        is_inner = box.parent is best and not box.role and box.end_line > box.first_line + 1
        if is_inner and worth[box] >= _NEARLY_ALL * most:
            best = box
    return best


def _trimmed(lines: list[_Line]) -> list[_Line]:
    """Without the headline, dates and labels before the first prose and after the last."""
    prose = [number for number, line in enumerate(lines) if _worth(line) > 0]
    return lines[prose[0] : prose[-1] + 1] if prose else lines


_SHINGLE = 4
_CONFIRMED = 0.9


def main_text(html: bytes | str, thorough: bool = False, *, content_type: str | None = None) -> str:
    """A page's main text, a line for each paragraph, without the headline. `content_type` may name its charset.

    `thorough` checks the result against those of trafilatura and resiliparse, and may take one of theirs.
    """
    if thorough:
        check_thorough()
    markup = markup_of(html, content_type)
    own = main_text_in(parse_tree(markup))
    return cross_checked(own, markup) if thorough else own


def main_text_in(tree: Document) -> str:
    """The main text of a page that is already parsed."""
    return _article_text(_Reader().read(root_of(tree)))


def cross_checked(own: str, markup: str) -> str:
    """Our main text, or another extractor's if theirs agree better."""
    return _most_agreed([own, *_other_opinions(markup)])


def check_thorough() -> None:
    """Raises UsageError unless the library for thorough main text is installed."""
    if find_spec("trafilatura") is None:
        raise UsageError("Thorough main text needs trafilatura. Install it with `pip install trafilatura`.")


def _other_opinions(html: str) -> list[str]:
    import trafilatura
    from resiliparse.extract.html2text import extract_plain_text

    return [
        trafilatura.extract(html, include_comments=False) or "",
        extract_plain_text(html, main_content=True, alt_texts=False, list_bullets=False, comments=False),
    ]


def _most_agreed(texts: list[str]) -> str:
    """The first if another confirms it. Each extractor goes badly wrong on a few pages, but seldom on the same ones."""
    shingles = [_shingles(text) for text in texts]
    overlaps = [[2 * len(own & other) / (len(own) + len(other) or 1) for other in shingles] for own in shingles]
    if max(overlaps[0][1:]) > _CONFIRMED:
        return texts[0]
    return texts[overlaps.index(max(overlaps, key=sum))]


def _shingles(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    return {tuple(words[start : start + _SHINGLE]) for start in range(len(words))}
