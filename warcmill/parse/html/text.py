"""A page's text as WET holds it, from a tree in which the edges of blocks have been marked."""

import re
from itertools import zip_longest

from selectolax.lexbor import LexborNode

LINE_MARK = b"\x1e"  # ASCII's record separator, which `str.split` takes for white space
_PRE_MARK = b"\0"  # The HTML parser lets no NUL into the text, so every one is ours.

_CONTROLS = bytes([*range(0x20), 0x7F])
_COLLAPSED = bytes(0x0A if byte in LINE_MARK else 0x20 if byte in _CONTROLS else byte for byte in range(256))
_PREFORMATTED = bytes(byte if byte in b"\t\n" else _COLLAPSED[byte] for byte in range(256))
_C1_CONTROL = re.compile(rb"\xc2[\x80-\x9f]")
_SPACE_RUN = re.compile(rb"   *")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")
_SLICE_BYTES = 1 << 18


def page_text(root: LexborNode, title: str, preformatted: list[LexborNode]) -> tuple[str, bytes]:
    """All the text, and the lines of it that are not preformatted. Takes the `preformatted` out of the tree."""
    verbatim = []
    for element in preformatted:
        # In document order, so one inside another has been emptied by now.
        if text := element.text_lexbor():
            verbatim.append(_without_c1(text.encode().translate(_PREFORMATTED)).lstrip(b"\n").rstrip())
            element.insert_before(_PRE_MARK)
            element.decompose()
    marked = title.encode() + LINE_MARK + root.text_lexbor().encode()
    prose = [_collapse(piece) for piece in marked.split(_PRE_MARK)]
    blocks = [block for pair in zip_longest(prose, verbatim) for block in pair if block]
    return b"\n".join([*blocks, b""]).decode(), b"\n".join(prose)


def _collapse(marked: bytes) -> bytes:
    """Works in slices, because joining millions of short pieces takes a hundred times their size in memory."""
    spaced = marked.translate(_COLLAPSED)
    if len(spaced) <= _SLICE_BYTES:
        return _tidy_lines(spaced)
    tidied, start = [], 0
    while start < len(spaced):
        end = spaced.find(b"\n", start + _SLICE_BYTES) + 1 or len(spaced)
        tidied.append(_tidy_lines(spaced[start:end]))
        start = end
    return b"\n".join(filter(None, tidied))


def _tidy_lines(spaced: bytes) -> bytes:
    if b"\xc2" in spaced:
        spaced = _without_c1(spaced.replace(b"\xc2\xa0", b" "))
    text = b"\n".join(filter(None, map(bytes.strip, spaced.split(b"\n"))))
    if len(text) < 2 * _SLICE_BYTES:
        return _SPACE_RUN.sub(b" ", text)
    while b"  " in text:
        text = text.replace(b"  ", b" ")
    return text


def _without_c1(text: bytes) -> bytes:
    while control := _C1_CONTROL.search(text):
        text = text.replace(control[0], b" ")
    return text


def one_line(text: str) -> str:
    """Text with control characters and runs of white space as single spaces."""
    return " ".join(_CONTROL.sub(" ", text).split())
