"""A page as lines of text in nested boxes, with what its markup says about each box."""

import re
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache

from selectolax.lexbor import LexborNode

from warcmill.parse.html import tags
from warcmill.parse.html.text import LINE_MARK, one_line


class Role(IntEnum):
    CONTENT = 0
    FURNITURE = 1  # menus, adverts, captions, sharing buttons and the like
    COMMENTS = 2


@dataclass(slots=True, eq=False)
class Box:
    parent: "Box | None"
    tag: str
    role: Role
    first_line: int
    end_line: int = 0


@dataclass(slots=True)
class Line:
    box: Box
    text: str
    size: int  # in bytes, which evens out the scripts that need few characters
    linked: int  # of those, in links


@dataclass
class Outline:
    boxes: list[Box] = field(default_factory=list)  # each before those that it holds
    lines: list[Line] = field(default_factory=list)


_UNREAD = tags.HIDDEN | {
    *("head", "noscript", "template", "svg", "canvas", "object", "video", "audio", "rt", "rp"),
    *("button", "select", "textarea", "label", "dialog", "-comment"),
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
_MARK = LINE_MARK.decode()  # where a flattened page had a block


def outline_of(root: LexborNode) -> Outline:
    return _Reader().read(root)


class _Reader:
    """Keeps its own stack, because pages nest deeper than Python may call."""

    def __init__(self) -> None:
        self._box = Box(None, "", Role.CONTENT, 0)
        self._outline = Outline([self._box])
        self._pieces: list[str] = []
        self._linked = self._open_links = self._open_verbatim = 0

    def read(self, root: LexborNode) -> Outline:
        stack: list[LexborNode | str] = [root]  # a string is the end of an element
        while stack:
            node = stack.pop()
            if isinstance(node, str):
                self._leave(node)
            elif (tag := node.tag or "") == "-text":
                self._add_text(node.text_content or "")
            elif tag not in _UNREAD and self._enter(node, tag, stack):
                stack += reversed(list(node.iter(include_text=True)))
        self._leave("div")
        return self._outline

    def _enter(self, node: LexborNode, tag: str, stack: list[LexborNode | str]) -> bool:
        """Returns whether what it holds is to be read."""
        attributes = node.attributes
        role = _role(tag, attributes) if tag not in ("html", "body") else Role.CONTENT
        if tag in _BOXES or (tag == "td" and node.css_first("p, br, div")):  # such a cell lays out the page
            self._end_line()
            self._box = Box(self._box, tag, role, len(self._outline.lines))
            self._outline.boxes.append(self._box)
            self._open_verbatim += tag in tags.PREFORMATTED
            stack.append(tag)
        elif role and not self._open_verbatim and not node.css_first("p"):
            return False
        elif tag == "a" and "href" in attributes:
            self._open_links += 1
            stack.append(tag)
        elif tag in ("br", "hr"):
            self._add_text("\n" if self._open_verbatim else _MARK)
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
        for number, piece in enumerate(text.split(_MARK)):
            if number:
                self._end_line()
            self._pieces.append(piece)
            if self._open_links:
                self._linked += len(" ".join(piece.split()).encode())

    def _end_line(self) -> None:
        text = "".join(self._pieces)
        if text and not text.isspace():
            text = _verbatim(text) if self._open_verbatim else one_line(text)
            self._outline.lines.append(Line(self._box, text, len(text.encode()), self._linked))
        self._pieces, self._linked = [], 0


def _verbatim(text: str) -> str:
    return re.sub("[\x00-\x08\x0b-\x1f\x7f-\x9f]", " ", text).lstrip("\n").rstrip()


def _role(tag: str, attributes: dict[str, str | None]) -> Role:
    if not attributes:
        return Role(tag in _FURNITURE_TAGS)
    # A section's id is made from its heading, which may be about cookies or menus.
    own_id = "" if tag in ("section", "dt", "h2", "h3", "h4") else attributes.get("id") or ""
    named = _role_of_names(f"{attributes.get('class') or ''} {own_id}"[:_MAX_NAMES])
    is_hidden = "hidden" in attributes or _INVISIBLE.search(attributes.get("style") or "") is not None
    return named or Role(is_hidden or tag in _FURNITURE_TAGS or attributes.get("role") in _FURNITURE_ROLES)


@lru_cache(maxsize=8192)
def _role_of_names(names: str) -> Role:
    words = _WORD_BREAK.sub(" ", _DESCRIPTIVE_NAME.sub("", names)).lower()
    return Role.COMMENTS if _COMMENTS_NAME.search(words) else Role(_FURNITURE_NAME.search(words) is not None)
