"""A document's page in the making, which keeps what was read before a fault."""

import re
from types import TracebackType

from warcmill.parse.html.metadata import MAX_TITLE
from warcmill.parse.html.text import one_line
from warcmill.parse.page import ParsedPage

MAX_CHARACTERS = 5 << 20
TRUNCATED = "truncated: the file ends early; raise max_bytes if that cut it"
ENCRYPTED = "encrypted: it needs a password"

_NOT_TEXT = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")


class Fault(Exception):
    """An error that ends the reading of a document. Its message starts with the reason's name and a colon."""


class Draft:
    """A document's page in the making. Read the file inside `with Draft() as draft`, then take `draft.page`."""

    def __init__(self, charset: str = "") -> None:
        self.page = ParsedPage(charset=charset)
        self._pieces: list[str] = []
        self._room = MAX_CHARACTERS

    def add(self, text: str) -> None:
        self._pieces.append(text[: self._room])
        self._room -= len(text)
        if self._room < 0:
            raise Fault(f"too long: only the first {MAX_CHARACTERS:,} characters were read")

    def __enter__(self) -> "Draft":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> bool:
        page = self.page
        if isinstance(error, Fault):
            page.parse_error = str(error)
        elif isinstance(error, MemoryError):
            page.parse_error = "too large: it does not fit in the parser's memory"
        elif isinstance(error, Exception):  # The libraries raise whatever a broken file happens to cause.
            page.parse_error = page.parse_error or f"damaged: {ascii(error)[:150]}"
        elif error:
            return False
        page.title = one_line(_NOT_TEXT.sub(" ", page.title[:MAX_TITLE]))
        spaced = _NOT_TEXT.sub(" ", "".join(self._pieces))
        if lines := [" ".join(words) for line in spaced.splitlines() if (words := line.split())]:
            title = [page.title] if page.title and page.title != lines[0] else []
            page.text = "\n".join([*title, *lines, ""])
        return True
