"""A page's text as WET holds it. Signatures are made from it, so it must stay the same from release to release.

turbohtml lays text out in C, but it numbers lists, pads tables and knows fewer blocks. So the elements on which we
differ are first turned into ones on which we agree.
"""

import re
from itertools import zip_longest
from operator import attrgetter

from turbohtml import Element, Text

from warcmill.parse.html import tags

_LINE_MARK = "\x1e"  # ASCII's record separator. turbohtml takes it for a letter, and `str.split` for white space.
_PRE_MARK = "\0"  # The HTML parser lets no NUL into the text, so every one is ours.

_PLAIN_BLOCKS = (
    *("body", "address", "article", "aside", "dd", "details", "div", "dl", "dt", "figcaption", "figure", "footer"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "header", "hr", "li", "main", "nav", "p", "section", "summary"),
)
_ODD_BLOCKS = frozenset({*tags.BLOCKS, "caption", "thead", "tbody", "tfoot", "tr"} - {*_PLAIN_BLOCKS})
_MARK_BEFORE = {"td": " ", "th": _LINE_MARK, "label": " ", "select": " "}
_ODD = tuple({*tags.HIDDEN, *tags.PREFORMATTED, *_ODD_BLOCKS, *_MARK_BEFORE, "br", "img", "input", "datalist", "rp"})
_BREAKING = tuple({*tags.BLOCKS, *tags.PREFORMATTED, "caption", "tr", "hr"})
_PREFORMATTED_OR_ROOT = ",".join([*sorted(tags.PREFORMATTED), "html"])
_parent = attrgetter("parent")

_SPACED = bytes(0x0A if byte in b"\n\x1e" else 0x20 if 0 < byte < 0x20 or byte == 0x7F else byte for byte in range(256))
_SPACED_BUT_TABS = _SPACED[:9] + b"\t" + _SPACED[10:]
_C1_CONTROL = re.compile(rb"\xc2[\x80-\x9f]")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")
_SPACE, _LINE_END = b" \n"


class PageText:
    """The text of a page and of its links. It changes the tree, so all else must be read first."""

    def __init__(self, root: Element) -> None:
        self._root = root
        self._verbatim: dict[Element, bytes] = {}
        blocks = []
        for element in list(root.iter_elements(_ODD)):
            if (tag := element.tag) in _ODD_BLOCKS or tag in tags.PREFORMATTED:
                blocks.append(element)
            else:
                _space_out(element, tag)
        for element in blocks:
            if element.tag in tags.PREFORMATTED and _is_outermost(element):
                self._verbatim[element] = _verbatim(element)
        for element in blocks:
            element.tag = "div"
        self._anchors_with_blocks = {parent.closest("a") for parent in _end_lines_in_inline_elements(root)}

    def of_anchors(self, anchors: list[Element], most: int) -> list[str]:
        """Each one's text as a line of at most `most` characters."""
        with_blocks, enough = self._anchors_with_blocks, 64 * most
        texts = [
            " ".join((anchor.to_text() if anchor in with_blocks else anchor.text).lstrip()[:enough].split())[:most]
            for anchor in anchors
        ]
        return texts if "".join(texts).isprintable() else [t if t.isprintable() else one_line(t) for t in texts]

    def whole(self, title: str) -> tuple[str, bytes]:
        """All the text, and the lines of it that are not preformatted. No link's text can be read afterwards."""
        for element in self._verbatim:
            element.text = _PRE_MARK
        lines = _tidy(f"{title}\n{self._root.to_text()}".encode())
        prose = [piece.strip() for piece in lines.split(_PRE_MARK.encode())]
        blocks = [block for pair in zip_longest(prose, self._verbatim.values()) for block in pair if block]
        return b"\n".join([*blocks, b""]).decode(), b"\n".join(prose)


def _space_out(element: Element, tag: str) -> None:
    if tag in tags.HIDDEN:
        element.extract()
    elif tag == "br":
        element.text = _LINE_MARK  # for `text`, which knows nothing of lines
    elif tag in _MARK_BEFORE:
        element.insert_before(Text(_MARK_BEFORE[tag]))
        if tag in ("label", "select"):
            element.insert_after(Text(" "))
    elif tag in ("datalist", "rp"):
        element.tag = "span"
    elif len(element):  # Only in SVG and MathML can an <input> hold anything.
        element.insert_before(Text(" "))
    else:
        element.tag, element.text = "span", " "


def _is_outermost(preformatted: Element) -> bool:
    """Whether it is in no other, and not in something hidden that has left the tree."""
    around = None if preformatted.parent is None else preformatted.parent.closest(_PREFORMATTED_OR_ROOT)
    return around is not None and around.tag == "html"


def _verbatim(element: Element) -> bytes:
    for inner in list(element.iter_elements(_BREAKING)):
        inner.insert_before(Text(_LINE_MARK))
        if inner.tag in tags.BLOCKS:
            inner.insert_after(Text(_LINE_MARK))
    return _without_c1(element.text.encode().translate(_SPACED_BUT_TABS)).lstrip(b"\n").rstrip()


def _end_lines_in_inline_elements(root: Element) -> set[Element]:
    """There turbohtml starts a line before a block, but none after it. Returns the inline elements that hold one."""
    blocks = list(root.iter_elements(_PLAIN_BLOCKS))
    parents = list(map(_parent, blocks))
    if inline := set(parents).difference(blocks, [root]):
        for block, parent in zip(blocks, parents, strict=True):
            if parent in inline:
                block.insert_after(Text(_LINE_MARK))
    return inline


def _tidy(marked: bytes) -> bytes:
    """Each run of white space becomes one line end if it has any, and else one space."""
    import numpy as np  # Slow to import, and many commands that load this module parse no page.

    text = np.frombuffer(bytearray(marked).translate(_SPACED), np.uint8)
    # U+0080 to U+00A0: the C1 controls and the no-break space
    leads = (text == 0xC2).nonzero()[0]
    leads = leads[text[leads + 1] <= 0xA0]
    text[leads] = text[leads + 1] = _SPACE
    is_line_end = text == _LINE_END
    is_blank = is_line_end | (text == _SPACE)
    is_kept = np.ones(len(text), np.bool_)
    is_kept[1:] = ~(is_blank[1:] & is_blank[:-1])
    tidied, dropped = text[is_kept], (~is_kept).nonzero()[0]
    # Less all that was dropped up to it, a dropped byte's position is that of the first in its run.
    tidied[(dropped - np.arange(1, len(dropped) + 1))[is_line_end[dropped]]] = _LINE_END
    return tidied.tobytes().strip()


def _without_c1(text: bytes) -> bytes:
    while control := _C1_CONTROL.search(text):
        text = text.replace(control[0], b" ")
    return text


def one_line(text: str) -> str:
    """Text with control characters and runs of white space as single spaces."""
    return " ".join(_CONTROL.sub(" ", text).split())
