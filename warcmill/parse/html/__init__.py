"""Parses HTML in one pass over the tree that a browser would build."""

from functools import cache

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from warcmill.parse.charset import decode
from warcmill.parse.html import jumps, tags
from warcmill.parse.html.flatten import flatten
from warcmill.parse.html.hazards import is_hazardous
from warcmill.parse.html.metadata import URL_ATTRIBUTES, Head, Links, may_have_rare_attributes
from warcmill.parse.html.text import LINE_MARK, page_text
from warcmill.parse.language import identify_languages
from warcmill.parse.page import ParsedPage

_NO_EVENTS = LexborDocumentOptions.WO_EVENTS.value
_HEAP_KEPT_BYTES = 16 << 20


def parse_html(body: bytes, content_type: str | None) -> ParsedPage:
    """Parses HTML into its text, links and metadata. It accepts any bytes."""
    _keep_heap()
    markup, charset, codec = decode(body, content_type)
    lower_markup, tag_count = markup.lower(), markup.count(b"<")
    root = _tree(flatten(markup) if is_hazardous(lower_markup, tag_count) else markup)
    page = ParsedPage(charset=charset, codec=codec)
    walk = _Walk(page)
    walk.visit(root)
    links = walk.links
    if may_have_rare_attributes(lower_markup, tag_count):
        links.add_rare_attributes(root)
    for element in walk.hidden:
        element.decompose(recursive=False)
    links.add_anchors(walk.anchors)
    page.links, page.next_page = links.followed + walk.head.translations, page.next_page or links.next
    page.text, prose = page_text(root, page.title, walk.preformatted)
    if len(page.text) <= jumps.MAX_TEXT and (targets := jumps.script_jumps(markup)):
        # A script that chooses among several, or that stands beside links, may never run.
        if len(targets) == 1 and len(page.links) <= 1 and not page.refresh:
            page.refresh = targets[0]
        else:
            page.links += [(target, "", False) for target in targets]
    page.languages = identify_languages(prose if prose.strip() else page.text.encode())
    members = {"Head": walk.head.metadata(), "Links": links.described}
    page.html_metadata = {name: member for name, member in members.items() if member}
    return page


def _tree(markup: bytes) -> LexborNode:
    root = LexborHTMLParser(markup, options=_NO_EVENTS).root
    assert root is not None  # The builder makes up an <html> element where there is none.
    return root


@cache
def _keep_heap() -> None:
    """Stop glibc from handing each tree's memory back to the kernel, which adds half to the time of building the next.

    It keeps twice the largest block that was ever freed (mallopt(3), M_MMAP_THRESHOLD). This block is never touched.
    """
    bytes(_HEAP_KEPT_BYTES)


class _Walk:
    """Marks where lines and words end, and hands each element to whatever reads its kind."""

    def __init__(self, page: ParsedPage) -> None:
        self.head = Head(page)
        self.links = Links()
        self.anchors: list[LexborNode] = []
        self.hidden: list[LexborNode] = []
        self.preformatted: list[LexborNode] = []

    def visit(self, root: LexborNode) -> None:
        treatment_of = _TREATMENTS.get
        for element in root.traverse():
            if treatment := treatment_of(element.tag_id):
                if treatment is _ANCHOR:
                    self.anchors.append(element)
                    continue
                before, after, read = treatment
                if before:
                    element.insert_before(before)
                    if after:
                        element.insert_after(after)
                if read:
                    self._read(element)

    def _read(self, element: LexborNode) -> None:
        tag = element.tag
        if tag in tags.HIDDEN:
            self.hidden.append(element)
        if tag in URL_ATTRIBUTES:
            self.links.add_element(element)
        elif tag in Head.TAGS:
            getattr(self.head, tag)(element)
        elif tag in tags.PREFORMATTED:
            self.preformatted.append(element)
        elif tag == "style":
            self.links.add_style(element)


_Treatment = tuple[bytes, bytes, bool]  # the marks before and after an element, and whether it is read
_ANCHOR: _Treatment = (b"", b"", True)


def _treatments() -> dict[int, _Treatment]:
    """By lexbor's tag id, which is quicker to get than the name."""
    marks = {
        **dict.fromkeys(tags.BLOCKS, (LINE_MARK, LINE_MARK)),
        **dict.fromkeys(tags.LINE_STARTS | tags.PREFORMATTED, (LINE_MARK, b"")),
        **dict.fromkeys(tags.SPACED, (b" ", b" ")),
        **dict.fromkeys(tags.WORD_STARTS, (b" ", b"")),
    }
    read = {*URL_ATTRIBUTES, *Head.TAGS, *tags.HIDDEN, *tags.PREFORMATTED}
    by_name = {tag: (*marks.get(tag, (b"", b"")), tag in read) for tag in read | set(marks)} | {"a": _ANCHOR}
    document = LexborHTMLParser("")
    return {document.create_node(tag).tag_id: treatment for tag, treatment in by_name.items()}


_TREATMENTS = _treatments()
