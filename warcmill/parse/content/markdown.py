"""Blocks as GitHub's Markdown, with footnotes, and formulas between dollar signs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, takewhile

from warcmill.parse.content.blocks import LINE_BREAK, Block, Box, Cell, Mark, Run, printable, printable_line
from warcmill.parse.html import tags
from warcmill.urls import resolve

_SPECIAL = re.compile(r"[\\`*\[\]~]|(?<![^\W_])_|_(?![^\W_])|<(?=[a-zA-Z/!?])|&(?=#?\w+;)|\$(?![\s\d]|$)")
_STARTS_A_BLOCK = re.compile(r"^(?:\d{1,9}(?=[.)](?: |$))|(?=#{1,6}(?: |$)|>|[-+](?: |$)|[-=|: ]*[-=][-=|: ]*$))", re.M)
_DELIMITERS = {Mark.STRUCK: "~~", Mark.STRONG: "**", Mark.EMPHASIS: "*"}
_LANGUAGE = re.compile(r"(?:^|\s)(?:language-|lang-|highlight-(?:source-)?|brush:\s*|sourceCode )([\w+#-]{1,20})")
_NO_LANGUAGE = frozenset(("default", "none", "text", "plaintext", "plain", "wrapper", "container"))
_ONLY_A_LABEL = re.compile(r"\W*\w{0,3}\W*")
_MAX_NESTING = 8
_MAX_SLOTS_FOR_A_CELL = 20


class MarkdownWriter:
    """Writes one page's blocks. `notes` has the boxes of its footnotes by their ids."""

    def __init__(self, base: str, notes: Mapping[str, Box], *, links: bool) -> None:
        self._base, self._links = base, links
        self._note_numbers = {box: number for number, box in enumerate(dict.fromkeys(notes.values()), 1)}
        self._notes = notes
        self._begun: set[Box] = set()
        self._item_numbers: dict[Box | None, int] = {}

    def pieces(self, blocks: Sequence[Block]) -> Iterator[tuple[Block, str]]:
        """Each paragraph, heading, table, piece of code, list, quotation or footnote, with its first block."""
        nested = [(block, self._containers(block)) for block in blocks]
        for _, group in groupby(nested, self._piece_of):
            members = list(group)
            text = ""
            for (block, containers), (_, before) in zip(members, [members[0], *members], strict=False):
                if written := self._block(block, containers):
                    text += self._gap(before, containers) * bool(text) + self._indented(written, containers)
            if text:
                yield members[0][0], text

    def _piece_of(self, nested: tuple[Block, list[Box]]) -> object:
        block, containers = nested
        if not containers:
            return block
        return containers[0].parent if self._is_item(containers[0]) else containers[0]

    def _containers(self, block: Block) -> list[Box]:
        """Its list items, quotations and footnote, the outermost first. An item with a heading is a card."""
        found: list[Box] = []
        for box in block.boxes():
            if box in self._note_numbers:
                return [box, *reversed(found)][:_MAX_NESTING]
            if box.tag == "blockquote" or (box.tag == "li" and not (block.level and box.first + 1 < box.end)):
                found.append(box)
        return found[::-1][:_MAX_NESTING]

    def _is_item(self, box: Box) -> bool:
        return box.tag == "li" and box not in self._note_numbers

    def _gap(self, before: list[Box], containers: list[Box]) -> str:
        shared = list(takewhile(before.__contains__, containers))
        if len(containers) > len(shared) and self._is_item(new := containers[len(shared)]):
            is_first = new.parent not in self._item_numbers
            if not is_first or _first_number(new) in (None, 1):  # No other can interrupt a paragraph.
                return "\n"
        return f"\n{''.join(map(self._indent, shared)).rstrip()}\n"

    def _indented(self, text: str, containers: list[Box]) -> str:
        first = "".join([self._indent(box) if box in self._begun else self._marker(box) for box in containers])
        rest = "".join(map(self._indent, containers))
        head, *lines = text.split("\n")
        return "\n".join([first + head, *(rest + line if line else rest.rstrip() for line in lines)])

    def _marker(self, box: Box) -> str:
        self._begun.add(box)
        if box in self._note_numbers:
            return f"[^{self._note_numbers[box]}]: "
        if box.tag != "li":
            return "> "
        start = _first_number(box)
        count = self._item_numbers[box.parent] = self._item_numbers.get(box.parent, 0) + 1
        return "- " if start is None else f"{start + count - 1}. "

    def _indent(self, box: Box) -> str:
        if box in self._note_numbers:
            return "    "
        if box.tag != "li":
            return "> "
        start = _first_number(box)
        return "  " if start is None else " " * len(f"{start + self._item_numbers.get(box.parent, 1) - 1}. ")

    def _block(self, block: Block, containers: list[Box]) -> str:
        if block.rows:
            return self._table(block.rows)
        if block.box.tag in tags.PREFORMATTED:
            fence = _backticks(block.text, 3)
            return f"{fence}{_language_of(block.box)}\n{block.text}\n{fence}"
        if containers and containers[0] in self._note_numbers and _ONLY_A_LABEL.fullmatch(block.text):
            return ""
        if level := block.level:
            text = self._inline(
                [(text, style._replace(marks=style.marks & ~Mark.STRONG)) for text, style in block.runs]
            )
            return f"{'#' * level} " + re.sub(r" (?=#+$)", r" \\", text.replace("\n", " "))
        return _STARTS_A_BLOCK.sub(r"\g<0>\\", self._inline(block.runs)).replace("\n", "\\\n")

    def _table(self, rows: list[list[Cell]]) -> str:
        """Markdown has no spans. A cell is repeated in each of its rows, and stands in the first of its columns."""
        grid: list[dict[int, str]] = [{} for _ in rows]
        room = _MAX_SLOTS_FOR_A_CELL * sum(map(len, rows))
        for number, row in enumerate(rows):
            column = 0
            for cell in row:
                while column in grid[number]:
                    column += 1
                text = self._inline(cell.runs).replace("\n", "<br>").replace("|", "\\|")
                room -= cell.rows * (cell.columns + len(text) // 100 * (cell.rows > 1))
                height, width = (cell.rows, cell.columns) if room > 0 else (1, 1)
                for slots in grid[number : number + height]:
                    slots.update(dict.fromkeys(range(column, column + width), "") | {column: text})
        width = max(column for slots in grid for column, text in [*slots.items(), (0, "-")] if text) + 1
        # A row may be shorter than the header, and one long row must not lengthen thousands.
        lengths = [width if n == 0 or width * len(grid) < 100_000 else max(one) + 1 for n, one in enumerate(grid)]
        lines = [[slots.get(column, "") for column in range(n)] for slots, n in zip(grid, lengths, strict=True)]
        return "\n".join(f"| {' | '.join(line)} |" for line in [lines[0], ["---"] * width, *lines[1:]])

    def _inline(self, runs: list[Run]) -> str:
        """A line for each line break."""
        pieces: list[str] = []
        for href, own in groupby(runs, lambda run: run[1].href if self._links else None):
            text = self._marked(list(own), list(_DELIMITERS))
            if (target := self._target(href)) and LINE_BREAK not in text.strip(f" {LINE_BREAK}"):
                if pieces and pieces[-1].endswith("!"):
                    pieces[-1] = f"{pieces[-1][:-1]}\\!"
                text = _wrapped(text, "[", f"]({target})")
            pieces.append(text)
        lines = map(printable_line, "".join(pieces).split(LINE_BREAK))
        return "\n".join(filter(None, lines))

    def _target(self, href: str | None) -> str | None:
        if href is None or href.startswith("#"):
            return None
        target = resolve(href, self._base) or (href if re.fullmatch(r"mailto:[\w.@+-]+", href) else None)
        fragment = href.partition("#")[2].strip()
        target = f"{target}#{fragment}" if target and fragment and "#" not in target else target
        return target and re.sub(r"[\x00-\x20()<>\\`]", lambda sign: f"%{ord(sign[0]):02X}", target)

    def _marked(self, runs: list[Run], marks: list[Mark]) -> str:
        if not marks or not any(style.marks > Mark.CODE for _, style in runs):
            return "".join(self._unmarked(runs))
        mark, groups = marks[0], groupby(runs, lambda run: run[1].marks & marks[0])
        pieces = [(is_marked, self._marked(list(own), marks[1:])) for is_marked, own in groups]
        texts = [" ", *(text or " " for _, text in pieces), " "]
        return "".join(
            _wrapped(text, _DELIMITERS[mark], _DELIMITERS[mark])
            if is_marked and _can_be_delimited(texts[number][-1], text, texts[number + 2][0])
            else text
            for number, (is_marked, text) in enumerate(pieces)
        )

    def _unmarked(self, runs: list[Run]) -> Iterator[str]:
        def kind(run: Run) -> str:
            text, style = run
            is_ready = style.markdown or style.note in self._notes or text == LINE_BREAK
            return "ready" if is_ready else "code" if style.marks & Mark.CODE else "text"

        for name, own in groupby(runs, kind):
            if name == "ready":
                for text, style in own:
                    yield f"[^{self._note_numbers[self._notes[style.note]]}]" if style.note else style.markdown or text
            elif name == "text":
                yield _SPECIAL.sub(r"\\\g<0>", printable("".join([text for text, _ in own])))
            else:
                fence = _backticks(text := "".join([text for text, _ in own]), 1)
                yield _wrapped(text, *((f"{fence} ", f" {fence}") if "`" in text else (fence, fence)))


def _wrapped(text: str, start: str, end: str) -> str:
    """With the white space at its ends left outside."""
    if not (core := text.strip().strip(LINE_BREAK).strip()):
        return text
    before, _, after = text.partition(core)
    return f"{before}{start}{core}{end}{after}"


def _can_be_delimited(before: str, text: str, after: str) -> bool:
    """CommonMark takes no asterisk between a letter outside and punctuation inside for a delimiter."""
    ends = (before, text[:1]), (after, text[-1:])
    is_blocked = any(outer.isalnum() and not (inner.isalnum() or inner.isspace()) for outer, inner in ends)
    return not is_blocked and LINE_BREAK not in text.strip(f" {LINE_BREAK}")


def _backticks(code: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", code))])


def _first_number(item: Box) -> int | None:
    """Of the item's list, unless that has bullets."""
    if not (item.parent and item.parent.tag == "ol"):
        return None
    start = (item.parent.element.attr("start") or "").strip()
    return int(start) if start.isdecimal() and len(start) < 9 else 1


def _language_of(code: Box) -> str:
    elements = [code.element.select_one("code") or code.element, code.element]
    box = code.parent
    while box and box.end - box.first <= 2 and len(elements) < 7:
        elements.append(box.element)
        box = box.parent
    for element in elements:
        stated = element.attr("data-language") or element.attr("data-lang")
        found = _LANGUAGE.search(f"language-{stated}" if stated else element.attr("class") or "")
        if found and found[1].lower() not in _NO_LANGUAGE:
            return found[1].lower()
    return ""
