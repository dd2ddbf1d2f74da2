"""Path patterns (RFC 9309, 2.2.2 and 2.2.3). Patterns and targets are brought to one spelling, then compared."""

import re
from typing import NamedTuple
from urllib.parse import quote

from warcmill.urls import normalise_escapes

# All else is escaped. That takes in `*` and `$`, which a pattern names as %2A and %24, and `'`, `[` and `]`,
# which sites write both ways.
_LITERAL = "!%&()+,/:;=?@"
_is_canonical = re.compile(rf"[\w.~{_LITERAL.replace('%', '')}-]*", re.ASCII).fullmatch


class PathPattern(NamedTuple):
    """The text before the first `*`, the texts after each, and whether `$` ends the pattern."""

    prefix: str
    pieces: tuple[str, ...]
    anchored: bool

    def matches(self, target: str) -> bool:
        """Takes the first place for each piece. That never rules out a match, so nothing backtracks."""
        if not target.startswith(self.prefix):
            return False
        position = len(self.prefix)
        for piece in self.pieces:
            found = target.find(piece, position)
            if found < 0:
                return False
            position = found + len(piece)
        if not self.anchored:
            return True
        return target.endswith(self.pieces[-1]) if self.pieces else position == len(target)


def canonical_target(target: str) -> str:
    return target if _is_canonical(target) else normalise_escapes(quote(target, _LITERAL, errors="replace"))


def parse_pattern(written: bytes) -> tuple[int, list[PathPattern]]:
    """A pattern's length, which ranks it, and its spellings."""
    anchored = written.endswith(b"$")
    text = normalise_escapes(quote(written.removesuffix(b"$"), _LITERAL + "*"))
    patterns = []
    for spelling in _spellings(text):
        prefix, *pieces = re.split(r"\*+", spelling)
        patterns.append(PathPattern(prefix, tuple(pieces), anchored))
    return len(text) + anchored, patterns


def _spellings(text: str) -> set[str]:
    """The RFC's examples have `?to=https://a` and `?to=https%3A%2F%2Fa` as one. In a path, %2F is not a slash."""
    path, mark, query = text.partition("?")
    escaped = query.replace(":", "%3A").replace("/", "%2F")
    return {text, path + mark + escaped, path + mark + escaped.replace("%3A", ":").replace("%2F", "/")}
