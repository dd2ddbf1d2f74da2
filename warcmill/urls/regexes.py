"""Users' regular expressions. Java's syntax works beside Python's, because rule files come from Nutch."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any
from urllib.parse import quote

from warcmill.errors import UsageError
from warcmill.urls.hosts import registered_domain
from warcmill.urls.resolving import host_of

MATCH_SECONDS = 0.05

_TOKEN = re.compile(
    r"\\Q.*?(?:\\E|$)|\\[pPx]\{\w+\}|\\k<\w+>|\\c.|\\0[0-3]?[0-7]{1,2}|\\.|\(\?[a-zA-Z-]+[:)]|\[\^?\]?|--|.", re.DOTALL
)
_JAVA_CLASSES = {
    "Punct": "Posix_Punct",
    "javaLowerCase": "Lower",
    "javaUpperCase": "Upper",
    "javaDigit": "Digit",
    "javaLetter": "Alpha",
    "javaLetterOrDigit": "Alnum",
    "javaWhitespace": "Space",
}
_JAVA_ESCAPES = {r"\e": r"\x1b", r"\H": r"\S", r"\V": r"\S", r"\z": r"\Z"}
# Plain characters to Java. In a set, the regex package would read them as operators or POSIX classes.
_PLAIN_IN_SETS = {"|": r"\|", "~": r"\~", ":": r"\:", "--": r"-\-"}
# A rule is tried only on URLs that hold some piece of this length of its plain text.
_PIECE = 4
_MIN_INDEXED = 8
_IGNORES_SPACES = re.compile(r"\(\?[a-zA-Z]*x")
_is_plain = re.compile(r"[\w/=&%:;,@~-]|\\[^\w\s\x80-\U0010ffff]", re.ASCII).fullmatch
_GROUP_REFERENCE = re.compile(r"\$(?:(\d)|\{(\w+)\})")


@cache
def _compiled(source: str) -> Any:
    # Imported here because it takes 20 ms, and most crawls have no patterns.
    import regex

    return regex.compile(_from_java(source), regex.VERSION1)


def _checked(source: str, where: str) -> Any:
    import regex

    try:
        return _compiled(source)
    except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
        raise UsageError(
            f"{where}: {source!r} is not a regular expression ({getattr(error, 'msg', error)}). "
            r"To match a character such as ? * + ( or [ itself, put \ before it."
        ) from None


class Pattern:
    """A pattern that lets in or keeps out the URLs in which it is found. `where` is its place, for messages."""

    def __init__(self, source: str, where: str, *, accepts: bool, sign: str = "", only_on: str | None = None) -> None:
        self.source = source
        self.search = _checked(source, where).search
        self.label = f"{where}: {sign}{source}"
        self.reason = None if accepts else self.label
        self.only_on = only_on


class Rewrite:
    """Replaces what a pattern finds in a URL. Groups are written as in Java ($1) or as in Python (\\1)."""

    def __init__(self, source: str, replacement: str) -> None:
        self._pattern = _checked(source, "rewrite")
        self._replacement = _GROUP_REFERENCE.sub(lambda group: rf"\g<{group[1] or group[2]}>", replacement)
        try:
            _compiled(f"|{source}").sub(self._replacement, "")
        except Exception:
            raise UsageError(
                f"rewrite: {replacement!r} is no replacement for {source!r}. Name only groups that it has, such as $1."
            ) from None

    def __call__(self, url: str) -> str:
        try:
            return self._pattern.sub(self._replacement, url, concurrent=False, timeout=MATCH_SECONDS)
        except (TimeoutError, MemoryError):
            return url


class PatternList:
    """A URL rule in which the first pattern that is found decides. If none is, the reason is `unmatched`."""

    def __init__(self, patterns: list[Pattern], unmatched: str | None) -> None:
        self._patterns = patterns
        self._unmatched = unmatched
        self._by_piece: dict[str, list[int]] = {}
        self._unindexed: list[int] = []
        if len(patterns) >= _MIN_INDEXED:
            self._index([_pieces_needed(pattern.source) for pattern in patterns])

    def __call__(self, url: str) -> str | None:
        for pattern in self._candidates(url) if self._by_piece else self._patterns:
            if pattern.only_on and pattern.only_on not in (host := host_of(url), registered_domain(host)):
                continue
            try:
                # The timeout counts the whole process's CPU time, so other threads must not run meanwhile.
                if pattern.search(url, concurrent=False, timeout=MATCH_SECONDS):
                    return pattern.reason
            except (TimeoutError, MemoryError):
                return f"{pattern.label} (took too long)"
        return self._unmatched

    def _index(self, needed: list[list[tuple[str, ...]]]) -> None:
        """Files each alternative of each pattern under the rarest piece that it needs."""
        counts = Counter(piece for alternatives in needed for pieces in alternatives for piece in pieces)
        for number, alternatives in enumerate(needed):
            if not all(alternatives):
                self._unindexed.append(number)
                continue
            for pieces in alternatives:
                self._by_piece.setdefault(min(pieces, key=counts.__getitem__), []).append(number)

    def _candidates(self, url: str) -> Iterator[Pattern]:
        numbers = set(self._unindexed)
        for piece in self._by_piece.keys() & _pieces_of(url.lower()):
            numbers.update(self._by_piece[piece])
        return map(self._patterns.__getitem__, sorted(numbers))


def _pieces_of(text: str) -> list[str]:
    return [text[start : start + _PIECE] for start in range(len(text) - _PIECE + 1)]


@cache
def _pieces_needed(source: str) -> list[tuple[str, ...]]:
    """For each alternative of a pattern, pieces of text in lower case that every URL which it matches must hold.

    Only plain characters outside all groups and sets count, so an alternative may have none.
    """
    if _IGNORES_SPACES.search(source) or "(?#" in source or "(*" in source:
        return [()]
    alternatives, groups, sets, in_braces = [""], 0, 0, False
    for token in _TOKEN.findall(source):
        is_outside = not (groups or sets or in_braces)
        if token[0] == "[" or sets:
            sets += (token[0] == "[") - (token == "]")
        elif token in ("{", "}"):
            in_braces = token == "{"
        else:
            groups += (token[0] == "(") - (token[-1] == ")" and token[0] != "\\")
        if is_outside and token == "|":
            alternatives.append("")
        elif is_outside and token in ("?", "*", "{"):
            alternatives[-1] = alternatives[-1][:-1] + " "  # The character before it may be absent.
        elif is_outside and token[0] == "\\" and token[1:2].isalnum() and token[1] not in "dDwWsSbBAZzQ":
            return [()]  # The characters after it may belong to it, as in \x2F.
        else:
            alternatives[-1] += token[-1] if is_outside and _is_plain(token) else " "
    if groups or sets or in_braces:
        return [()]
    return [tuple(piece for run in text.lower().split() for piece in _pieces_of(run)) for text in alternatives]


def _from_java(source: str) -> str:
    pieces, set_depth = [], 0
    for token in _TOKEN.findall(source):
        if token[0] == "\\" and not token[1:2].isascii():
            token = token[1:]
        elif token[0] == "\\":
            token = _from_java_escape(token)
        elif token[0] == "[":
            set_depth += 1
        elif set_depth:
            set_depth -= token == "]"
            token = _PLAIN_IN_SETS.get(token, token)
        elif token.startswith("(?"):
            # Flags about line ends and Unicode change nothing in a URL.
            token = re.sub("[duU]", "", token).replace("-)", ")").replace("-:", ":").replace("(?)", "")
        if not set_depth:
            token = re.sub(r"[^\x00-\x7f]", _escaped_as_in_a_url, token)
        pieces.append(token)
    return "".join(pieces)


def _escaped_as_in_a_url(letter: re.Match[str]) -> str:
    # Rules see URLs in ASCII, so the letter as typed would never match.
    return f"(?:{quote(letter[0], errors='replace')})"


def _from_java_escape(token: str) -> str:
    kind, rest = token[1:2], token[2:]
    if kind == "Q":
        return re.escape(rest.removesuffix(r"\E"))
    if not rest:
        return _JAVA_ESCAPES.get(token, token)
    if kind in "pP":
        return rf"\{kind}{{{_JAVA_CLASSES.get(rest[1:-1], rest[1:-1])}}}"
    if kind == "k":
        return rf"\g{rest}"
    code = ord(rest) ^ 64 if kind == "c" else int(rest.strip("{}"), 16 if kind == "x" else 8)
    return rf"\U{code:08x}"
