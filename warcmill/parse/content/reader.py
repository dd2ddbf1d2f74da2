"""Cuts a page into blocks, in one walk over its tree."""

import html
import re
from collections.abc import Iterator

from turbohtml import Element, Node, Text

from warcmill.parse.content import formulas
from warcmill.parse.content.blocks import (
    HEADINGS,
    LINE_BREAK,
    PLAIN,
    Block,
    Box,
    Cell,
    Mark,
    Outline,
    Run,
    Style,
    plain_text,
    printable,
    printable_line,
)
from warcmill.parse.content.cues import FORMULA, NO_TEXT, NOTE_REFERENCE, cues_of_names, cues_of_tag, element_cues
from warcmill.parse.html import tags

_UNREAD = tags.HIDDEN | {"head", "svg", "canvas", "video", "audio", "rt", "rp", "select", "textarea", "datalist"}
_BOXES = (tags.BLOCKS | {"body", "tr", "td", "th", "caption", "hr"}) - _UNREAD
_ODD = frozenset(("br", "sup", "sub", "math", "mjx-container", "img", "input", "label"))
_MARKS = {
    **dict.fromkeys(("code", "kbd", "samp", "tt"), Mark.CODE.value),
    **dict.fromkeys(("b", "strong"), Mark.STRONG.value),
    **dict.fromkeys(("i", "em", "var"), Mark.EMPHASIS.value),
    **dict.fromkeys(("s", "del", "strike"), Mark.STRUCK.value),
}
_NAVIGATION = "nav, footer, header:has(nav), [role=navigation], [role=contentinfo], [role=menu]"
_HIDING = "[hidden], [aria-hidden=true]:not(svg), [style*=none], [style*=hidden], dialog:not([open])"
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden")
_NAMING = "role", "itemprop", "data-testid"
_HIDDEN, _CONSENT, _DIALOG = map(element_cues, ("hidden", "consent", "overlay <dialog>"))
# A box that is named as a menu and holds none of these is one. The model would drop it, at a cost for each entry.
_MENU, _TEXT = element_cues("navigation sharing"), "p, main, article, h1, pre, table, dl, br"
_MAYBE_A_DIALOG = "dialog, [role$=dialog], [aria-modal], [id*=cookie i], [id*=consent i]"

_CODE = Mark.CODE.value
_FOR_THE_MODEL = NO_TEXT - 1
_BREAK: Run = (LINE_BREAK, PLAIN)
_SPACE: Run = (" ", PLAIN)
_JOINS_ITS_WORD = re.compile(r"st|nd|rd|th|e|er|re|ème|[oaºª]|TM|SM|\W+|\[.*\]")
_AMOUNT = re.compile(r"[$€£]\s?[\d,]+$")
MAX_BLOCKS = 50_000  # which bounds the memory of the features
_MAX_DEPTH = 200  # Python's stack would not hold the tree's own limit.
_MAX_LABEL = 12
_MAX_COLUMNS = 100
_MAX_CELL = 1500  # characters. A longer one without a header holds a page's text, and no datum.


def outline_of(root: Element) -> Outline:
    """All the text that a reader could be shown, with nothing yet judged. The tree stays as it is."""
    reader = _Reader(root)
    reader.box(root, "html", 0, PLAIN, 0)
    return Outline(reader.blocks, reader.boxes)


class _Reader:
    def __init__(self, root: Element) -> None:
        self.blocks: list[Block] = []
        self.boxes: list[Box] = []
        self._orphans: list[Block | Box] = []  # whose box has not ended yet
        self._runs: list[Run] = []
        self._inline_cues = 0
        self._inline_end = 0  # in the runs, of the last inline element
        self._in_cell = False
        self._cues: dict[Element, int] = dict.fromkeys(filter(_is_hidden, root.select(_HIDING)), _HIDDEN)
        for element in root.select(",".join(f"[{name}]" for name in _NAMING)):
            names = " ".join(filter(None, map(element.attr, _NAMING)))
            self._cues[element] = self._cues.get(element, 0) | cues_of_names(names)
        self._left_out = {
            *filter(_is_navigation, root.select(_NAVIGATION)),
            *filter(self._is_a_dialog, {*self._cues, *root.select(_MAYBE_A_DIALOG)}),
        }

    def _is_a_dialog(self, element: Element) -> bool:
        """One that is hidden or asks for consent. It may be longer than the text, and would mislead the model."""
        cues = self._cues.get(element, 0)
        if (cues and not cues & (_HIDDEN | _DIALOG)) or element.tag in ("svg", "span", "i"):
            return False
        cues |= cues_of_tag(element.tag) | cues_of_names(element.attr("class")) | cues_of_names(element.attr("id"))
        signs = bool(cues & _HIDDEN) + bool(cues & _CONSENT) + bool(cues & _DIALOG)
        return signs > 1 and element.tag not in ("html", "body") and not element.select_one("main, article h1")

    def _children(self, element: Element, style: Style, depth: int) -> None:
        runs, left_out = self._runs, self._left_out
        for node in element if depth < _MAX_DEPTH else [Text(element.text)]:
            if type(node) is Text:
                if not (text := node.data).isspace() or runs:
                    runs.append((text, style))
            elif type(node) is not Element or node in left_out:
                continue
            elif (tag := node.tag) in _UNREAD:
                if tag == "script" and (node.attr("type") or "").startswith("math/tex"):
                    self._formula(node, style)
            elif (cues := cues_of_names(node.attr("class"))) >= NO_TEXT and self._special(node, cues, style):
                continue
            elif tag in _BOXES:
                if cues & _MENU and not self._in_cell and not node.select_one(_TEXT):
                    self._end_block()
                else:
                    self.box(node, tag, cues, style, depth)
            elif tag in tags.PREFORMATTED:
                self._code(node, tag, cues)
            else:
                self._inline(node, tag, cues, style, depth)

    def _special(self, element: Element, cues: int, style: Style) -> bool:
        """Reads an element whose class says what it is. Returns whether that is all there is to do."""
        if cues & FORMULA:
            return self._formula(element, style)
        if cues & NOTE_REFERENCE:
            return element.tag == "a" and self._note_reference(element, style)
        # Some generators make a whole heading the link to itself.
        return not (element.tag == "a" and sum(map(str.isalpha, element.text)) > 1 and not element.attr("aria-hidden"))

    def box(self, element: Element, tag: str, cues: int, style: Style, depth: int) -> None:
        blocks, runs = self.blocks, self._runs
        if len(blocks) >= MAX_BLOCKS:
            return
        if self._in_cell:
            runs.append(_BREAK)
            self._children(element, style, depth + 1)
            runs.append(_BREAK)
            return
        if runs:
            self._end_block()
        first, orphans = len(blocks), len(self._orphans)
        if tag == "table" and (rows := _rows_of_data(element)):
            self._table(element, rows, style, depth)
        else:
            self._children(element, style, depth + 1)
        if runs:
            self._end_block()
        if len(blocks) > first:
            self._end_box(element, tag, cues, first, orphans)

    def _inline(self, element: Element, tag: str, cues: int, style: Style, depth: int) -> None:
        runs = self._runs
        if tag in _ODD and self._odd(element, tag, style):
            return
        if tag == "a" and (href := element.attr("href")) is not None:
            style = Style(href, style.marks)
        elif tag in _MARKS:
            style = Style(style.href, style.marks | _MARKS[tag])
        first, orphans, start = len(self.blocks), len(self._orphans), len(runs)
        follows_an_element = start == self._inline_end
        self._children(element, style, depth + 1)
        if len(self.blocks) > first:
            self._end_box(element, tag, cues, first, orphans)
        elif len(runs) > start:
            # A style sheet keeps such elements apart, as in <a>Home</a><a>News</a>.
            if (
                follows_an_element
                and start
                and not style.marks & _CODE
                and _are_two_words(runs[start - 1], runs[start])
            ):
                runs.insert(start, _SPACE)
            self._inline_end = len(runs)
            cues |= self._cues.get(element, 0)
            if (
                cues & _HIDDEN
                and (start or len(element.text) < _MAX_LABEL)
                and not any(s.markdown for _, s in runs[start:])
            ):
                del runs[start:]
            else:
                self._inline_cues |= cues | cues_of_tag(tag)

    def _odd(self, element: Element, tag: str, style: Style) -> bool:
        """Returns whether all that the element holds is read."""
        if tag == "br":
            self._line_break()
        elif tag in ("sup", "sub"):
            return self._script(element, tag, style)
        elif tag in ("math", "mjx-container"):
            return self._formula(element, style)
        elif self._runs:
            self._runs.append(_SPACE)
        return not len(element)

    def _line_break(self) -> None:
        """Two in a row end a paragraph."""
        runs = self._runs
        while runs and runs[-1][0].isspace():
            runs.pop()
        if runs and runs[-1] is _BREAK and not self._in_cell:
            self._end_block()
        elif runs:
            runs.append(_BREAK)

    def _end_block(self) -> None:
        if len(self.blocks) < MAX_BLOCKS and (text := plain_text(self._runs)):
            self._add(Block(text, self._runs.copy(), self._inline_cues & _FOR_THE_MODEL))
        self._runs.clear()
        self._inline_cues = self._inline_end = 0

    def _add(self, block: Block) -> None:
        self.blocks.append(block)
        self._orphans.append(block)

    def _end_box(self, element: Element, tag: str, cues: int, first: int, orphans: int) -> None:
        own_id = element.attr("id")
        stated, held = self._cues.get(element), self._orphans[orphans:]
        # A box around just one other says nothing, but those around code may name its language.
        is_bare = not (cues or own_id) and tag == "div" and stated is None
        if is_bare and len(held) == 1 and type(held[0]) is Box and self.blocks[-1].runs:
            return
        if tag in ("html", "body"):
            cues = 0
        # A section's id is made from its heading, which may be about cookies or menus.
        elif own_id and tag not in HEADINGS and not _is_named_after_text(element, tag):
            cues |= cues_of_names(own_id)
        cues = (cues | (stated or 0) | cues_of_tag(tag)) & _FOR_THE_MODEL
        box = Box(element, tag, first, len(self.blocks), cues, len(self.boxes))
        for orphan in held:
            if isinstance(orphan, Box):
                orphan.parent = box
            else:
                orphan.box = box
        if tag in HEADINGS and box.end - first <= 2:  # One that is never closed holds more.
            for block in self.blocks[first:]:
                block.level = int(tag[1])
        self._orphans[orphans:] = [box]
        self.boxes.append(box)

    def _code(self, element: Element, tag: str, cues: int) -> None:
        lines = "".join(self._verbatim(element, 0)).replace(f"\n{LINE_BREAK}", "\n")
        text = printable(re.sub(f"{LINE_BREAK}+\n?", "\n", lines)).replace("\xa0", " ").lstrip("\n").rstrip()
        if text and self._in_cell:
            escaped = re.sub(r"[^\w .,:;()=/'-]|_|(?<= ) ", lambda sign: f"&#{ord(sign[0])};", text).replace(
                "&#10;", "<br>"
            )
            self._runs += [_SPACE, (text, Style(markdown=f"<pre>{escaped}</pre>")), _SPACE]
        elif text and len(self.blocks) < MAX_BLOCKS:
            self._end_block()
            first, orphans = len(self.blocks), len(self._orphans)
            self._add(Block(text, []))
            self._end_box(element, tag, cues, first, orphans)

    def _verbatim(self, node: Node, depth: int) -> Iterator[str]:
        for child in node:
            if type(child) is Text:
                yield child.data
            elif type(child) is not Element or (tag := child.tag) in _UNREAD or tag == "button":
                continue
            elif tag == "br":
                yield "\n"
            elif not cues_of_names(child.attr("class")) & NO_TEXT:
                yield from self._verbatim(child, depth + 1) if depth < _MAX_LABEL else [child.text]
                if tag in _BOXES:
                    yield LINE_BREAK

    def _table(self, table: Element, rows: list[list[Element]], style: Style, depth: int) -> None:
        if caption := table.select_one("caption"):
            self.box(caption, "caption", 0, style, depth + 1)
        self._in_cell = True
        cells = [[self._cell(cell, style, depth) for cell in row] for row in rows]
        self._in_cell = False
        lines = (" ".join(" ".join([plain_text(cell.runs) for cell in row]).split()) for row in cells)
        if text := "\n".join(filter(None, lines)):
            self._add(
                Block(
                    text,
                    [run for row in cells for cell in row for run in cell.runs],
                    self._inline_cues & _FOR_THE_MODEL,
                    cells,
                )
            )
        self._inline_cues = 0

    def _cell(self, element: Element, style: Style, depth: int) -> Cell:
        self._children(element, style, depth + 1)
        cell = Cell(self._runs.copy(), _span(element, "colspan"), _span(element, "rowspan"))
        self._runs.clear()
        return cell

    def _script(self, element: Element, tag: str, style: Style) -> bool:
        """Adds a superscript or subscript, set off so that it makes no other number of the one before it."""
        text = printable_line(element.text)
        if (link := element.select_one("a[href*='#']")) and self._note_reference(link, style):
            return True
        if not text or element.select_one("a[href], br, div, p") or (tag == "sup" and _JOINS_ITS_WORD.fullmatch(text)):
            return False
        before = self._runs[-1][0] if self._runs else ""
        if len(text) == 2 and text.isdecimal() and _AMOUNT.search(before[-20:]):
            self._runs.append((f".{text}", style))
            return True
        grouped = text if re.fullmatch(r"[-+−]?\w+", text) else f"({text})"
        plain = f"^{grouped}" if tag == "sup" else f"_{grouped}" if before[-1:].isdecimal() else text
        escaped = re.sub(r"[\\`*_\[\]|~$]", r"\\\g<0>", html.escape(text, quote=False))
        self._runs.append((plain, style._replace(markdown=f"<{tag}>{escaped}</{tag}>")))
        return True

    def _note_reference(self, link: Element, style: Style) -> bool:
        label = printable_line(link.text).strip("[]() ")
        if is_note := 0 < len(label) <= _MAX_LABEL:
            self._runs.append(
                (f"[{label}]", Style(marks=style.marks, note=(link.attr("href") or "").partition("#")[2]))
            )
        return is_note

    def _formula(self, element: Element, style: Style) -> bool:
        if tex := formulas.formula_of(element):
            tex = printable(tex)
            run = tex, style._replace(markdown=re.sub(r"<(?=[a-zA-Z/!?])|\](?=\()", r"\g<0> ", tex))
            self._runs += [_BREAK, run, _BREAK] if tex.startswith("$$") else [run]
        return tex is not None


def _is_navigation(element: Element) -> bool:
    """It holds half the elements of many a page. One that is never closed holds the text too."""
    is_attribution = element.tag in ("header", "footer") and element.closest("article, blockquote, figure, li, main")
    return not (is_attribution or element.select_one("main, article, h1"))


def _are_two_words(one: Run, other: Run) -> bool:
    last, first = one[0][-1:], other[0][:1]
    return (last.islower() or last.isdecimal()) and (first.isupper() or first in "$€£")


def _is_hidden(element: Element) -> bool:
    if element.attr("aria-hidden") == "true" or element.tag == "dialog" or "hidden" in element.attrs:
        return True
    return bool(_HIDING_STYLE.search(element.attr("style") or ""))


def _is_named_after_text(element: Element, tag: str) -> bool:
    return tag == "dt" or (tag == "section" and "class" not in element.attrs) or element.has_class("section")


def _rows_of_data(table: Element) -> list[list[Element]] | None:
    """The cells of each row, unless the table only lays out the page."""
    if table.attr("role") == "presentation" or table.select_one("table, h1, h2, form"):
        return None
    rows = [cells for row in table.select("tr") if (cells := row.select("td, th"))]
    if table.select_one("thead th, tr:first-child > th:last-child") and len(rows) > 1:
        return rows
    is_grid = sum(len(row) > 1 for row in rows) >= min(2, len(rows)) > 0
    if not is_grid or table.select_one("pre, blockquote, h3, h4, br + br" if len(rows) > 1 else "pre, br, p, div, ul"):
        return None
    return rows if all(len(cell.text) <= _MAX_CELL for row in rows for cell in row) else None


def _span(cell: Element, name: str) -> int:
    value = (cell.attr(name) or "").strip()
    return max(1, min(int(value[:4]), _MAX_COLUMNS)) if value.isdecimal() else 1
