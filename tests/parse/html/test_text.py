"""Stored signatures need the text to stay the same, so turbohtml's layout is held against a plain walk of the tree."""

import random

from turbohtml import Element, Text

from warcmill.parse import parse_html
from warcmill.parse.html.tags import BLOCKS, HIDDEN
from warcmill.parse.html.tree import parse_tree

INLINE = "a b span font code sup q label select datalist rp rt object video noscript x-y img input wbr"
TAGS = sorted({*BLOCKS, *HIDDEN, *INLINE.split(), "br", "hr", "caption", "tbody", "tr", "td", "th"} - {"title"})
PIECES = [*(f"<{slash}{tag}>" for tag in TAGS for slash in ("", "/")), *["one", " two ", "\n", "<p hidden>"] * 20]
BEFORE = dict.fromkeys([*BLOCKS, "br", "hr", "caption", "tr", "th"], "\n")
BEFORE |= dict.fromkeys(["td", "img", "input", "label", "select"], " ")
AFTER = dict.fromkeys(BLOCKS, "\n") | {"label": " ", "select": " "}


def walked(node):
    if isinstance(node, Text):
        return node.data.replace("\n", " ")
    if not isinstance(node, Element) or node.tag in HIDDEN:
        return ""
    return BEFORE.get(node.tag, "") + "".join(map(walked, node)) + AFTER.get(node.tag, "")


def test_each_block_is_a_line():
    draw = random.Random(1)
    for _ in range(2000):
        markup = "".join(draw.choices(PIECES, k=20))
        lines = [" ".join(line.split()) for line in walked(parse_tree(markup).root).split("\n")]
        assert parse_html(markup.encode(), None).text.splitlines() == list(filter(None, lines)), markup


def test_white_space_and_controls_collapse():
    draw = random.Random(2)
    blank = [" ", "\t", "\n", "\xa0", "\x01", "\x7f", "\x85", "\x9f"]
    for _ in range(2000):
        pieces = draw.choices([*blank, "<br>", "<p>", "a", "¡", "à", "語"], k=draw.randrange(12))
        plain = "".join(" " if piece in blank else "\n" if piece[0] == "<" else piece for piece in pieces)
        lines = [" ".join(line.split()) for line in plain.split("\n")]
        page = parse_html("".join(pieces).encode(), "text/html; charset=utf-8")
        assert page.text.splitlines() == list(filter(None, lines)), pieces
