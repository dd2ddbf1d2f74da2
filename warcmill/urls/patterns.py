"""Users' regular expressions. Java's syntax works beside Python's, because rule files come from Nutch."""

import re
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


class Pattern:
    """A pattern that lets in or keeps out the URLs in which it is found. `where` is its place, for messages."""

    def __init__(self, source: str, where: str, *, accepts: bool, sign: str = "", only_on: str | None = None) -> None:
        # Imported here because it takes 20 ms, and most crawls have no patterns.
        import regex

        try:
            self.search = regex.compile(_from_java(source), regex.VERSION1).search
        except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
            raise UsageError(
                f"{where}: {source!r} is not a regular expression ({getattr(error, 'msg', error)}). "
                r"To match a character such as ? * + ( or [ itself, put \ before it."
            ) from None
        self.label = f"{where}: {sign}{source}"
        self.reason = None if accepts else self.label
        self.only_on = only_on


class PatternList:
    """A URL rule in which the first pattern that is found decides. If none is, the reason is `unmatched`."""

    def __init__(self, patterns: list[Pattern], unmatched: str | None) -> None:
        self._patterns = patterns
        self._unmatched = unmatched

    def __call__(self, url: str) -> str | None:
        for pattern in self._patterns:
            if pattern.only_on and pattern.only_on not in (host := host_of(url), registered_domain(host)):
                continue
            try:
                # The timeout counts the whole process's CPU time, so other threads must not run meanwhile.
                if pattern.search(url, concurrent=False, timeout=MATCH_SECONDS):
                    return pattern.reason
            except (TimeoutError, MemoryError):
                return f"{pattern.label} (took too long)"
        return self._unmatched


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
