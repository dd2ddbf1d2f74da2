"""Globs for URLs, in which `*` stands for any characters and nothing else is special."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from warcmill.errors import UsageError
from warcmill.urls.normalising import normalise_escapes
from warcmill.urls.regexes import Pattern, PatternList

_match_parts = re.compile(r"(?P<scheme>[a-zA-Z*]+://)?(?P<host>[^/?]*)(?P<rest>.*)", re.DOTALL).fullmatch
_looks_like_a_regex = re.compile(r"\\|^\^|\$$|\(\?|\[\^").search
_looks_like_a_file = re.compile(
    r"\.|[\w.-]+\.(?:s?html?|php|aspx?|jsp|cgi|pdf|xml|json|txt|css|js|jpe?g|png|gif)(?=$|\?)"
).match
_PRINTABLE = "".join(map(chr, range(0x21, 0x7F)))


def glob_list(include: Sequence[str], exclude: Sequence[str], where: str) -> PatternList:
    """A URL rule that keeps out what `exclude` matches and, if there is an `include`, all that it does not."""
    patterns = [_pattern(glob, f"{where}.exclude_urls", accepts=False) for glob in exclude]
    patterns += [_pattern(glob, f"{where}.include_urls", accepts=True) for glob in include]
    return PatternList(patterns, f"{where}.include_urls: no glob matches" if include else None)


def check_glob(glob: str, where: str) -> None:
    """Refuses what was hardly meant as a glob. `where` is its place, for the message."""
    if not glob.strip() or _looks_like_a_regex(glob):
        raise UsageError(
            f"{where}: {glob!r} is not a glob. Write one such as '/docs/*', '*.pdf' or 'example.org/blog/*'. "
            "Regular expressions go in rules.include and rules.exclude."
        )
    if mistaken := _looks_like_a_file(glob.strip()):
        right = f"*{glob}" if mistaken[0].startswith(".") else f"*/{glob}"
        raise UsageError(f"{where}: {glob!r} would be read as a host's name, and match nothing. Write {right!r}.")


def _pattern(glob: str, where: str, *, accepts: bool) -> Pattern:
    check_glob(glob, where)
    pattern = Pattern(_as_regex(glob.strip()), where, accepts=accepts)
    pattern.label = f"{where}: {glob}"
    pattern.reason = None if accepts else pattern.label
    return pattern


def _as_regex(glob: str) -> str:
    """A glob that leaves out the scheme, host, port or query matches any."""
    parts = _match_parts(normalise_escapes(quote(glob, _PRINTABLE)))
    assert parts
    scheme, host, rest = parts.groups("")
    if not scheme and host.startswith("*") and not (host.startswith("*.") and rest.startswith("/")):
        front, rest = "^", host + rest
    elif not scheme and host and "." not in host and ":" not in host and host != "localhost":
        front, rest = "^[a-z]+://[^/]+", f"/{host}{rest}"  # a path without its first slash
    else:
        port = "" if re.search(r":[\d*]+$", host) else r"(?::\d+)?"
        front = "^" + _escaped(scheme.lower() or "*://", "[a-z]*") + _escaped(host.lower() or "*", "[^/]*") + port
        rest = rest or "/*"
    return front + _escaped(rest, ".*") + r"(?:\?.*)?$"


def _escaped(text: str, star: str) -> str:
    return star.join(map(re.escape, re.split(r"\*+", text)))
