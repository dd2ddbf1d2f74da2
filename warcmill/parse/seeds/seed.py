"""One seed as a person writes it, with Nutch's `key=value` fields after it."""

import re
from dataclasses import dataclass, field

from warcmill.textfiles import printable
from warcmill.urls import host_of, is_address, is_sensible_host, resolve

_MAX_QUOTED_LENGTH = 200
_OPENERS = "\"'<\u201c\u201e\u2018\u00ab"
_CLOSERS = "\"'>\u201d\u201c\u2019\u00bb"
# Copying from a page or a document brings these along.
_INVISIBLE = "\ufeff\u200b\u200e\u200f\u2060\u202a\u202c"
_FILE_ENDINGS = frozenset(
    ["txt", "csv", "tsv", "gz", "lst", "list", "xls", "xlsx", "json", "xml", "htm", "html", "php", "pdf", "jpg", "png"]
)

_match_scheme = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]*):(?!\d+(?:[/?#]|$))").match
_is_column_name = re.compile(r".*\.ur[il]|nutch\.(?:score|fetchinterval(?:\.fixed)?)").fullmatch
_AUTHORITY_END = re.compile(r"[/\\?#]")
_COMMENT = re.compile(r"\s#")
# A space may belong to a path, as in `/my file.pdf`. These spaces part a URL from something else.
_find_other_words = re.compile(r"^\S*[/,;]\s|\s(?:https?:|www\.|nutch\.)|[,;|]https?://|[\t\n]").search
_find_control = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ufffd]").search


@dataclass(slots=True)
class Seed:
    """A URL to start from, resolved but not normalised. If it is `bare` it had no scheme, and https is a guess."""

    url: str
    score: float | None = None
    interval: int | None = None
    fixed_interval: bool = False
    metadata: dict[str, str] = field(default_factory=dict)
    bare: bool = False


@dataclass(slots=True)
class BadSeed:
    """A line that is not a seed, with `text` shortened and safe to print. A command-line word has line 0."""

    file: str
    line: int
    text: str
    reason: str

    def __post_init__(self) -> None:
        self.text = printable(self.text[:_MAX_QUOTED_LENGTH])


def parse_seed(text: str, file: str = "command line", line: int = 0) -> Seed | BadSeed:
    """The seed for a URL or a bare host name."""
    try:
        return _parse(_unwrap(text))
    except BadSeedError as error:
        return BadSeed(file, line, text.strip(), str(error))


def www_guess(url: str) -> str | None:
    """What to try for a bare name that leads nowhere by itself: HTTPS on the name with `www.`."""
    host = host_of(url)
    return (
        None
        if is_address(host) or host.startswith("www.") or "." not in host
        else f"https://www.{url.partition('://')[2]}"
    )


class BadSeedError(Exception):
    """Carries the reason for a BadSeed out of the code that parses a line."""


def _unwrap(text: str) -> str:
    if "#" in text:
        text = _COMMENT.split(text, maxsplit=1)[0]
    text = text.strip().strip(_INVISIBLE).strip()
    if text and text[0] in _OPENERS:
        return text.lstrip(_OPENERS).rstrip(",;").rstrip(_CLOSERS).strip()
    return text.removesuffix('"')


def _parse(text: str) -> Seed:
    if not text:
        raise BadSeedError("no URL")
    if _find_control(text):
        raise BadSeedError("has a control character or a damaged one")
    scheme = _match_scheme(text)
    if scheme and scheme[1].lower() not in ("http", "https"):
        raise BadSeedError("not an http or https URL")
    seed = Seed(_resolve(text)) if scheme else _parse_bare(text.removeprefix("//"))
    if _find_other_words(text.partition("?")[0] if text.isprintable() and " " not in text else text):
        raise BadSeedError("has more than a URL; give one a line, with a tab before metadata and %20 for a space")
    return seed


def _resolve(text: str) -> str:
    url = resolve(text)
    if url is None or not is_sensible_host(host_of(url)):
        raise BadSeedError("not a valid URL; check its host and port")
    return url


def _parse_bare(text: str) -> Seed:
    """Stricter than a browser, which takes `Total`, `3.14` and `me@a.test` for hosts."""
    authority = _AUTHORITY_END.split(text, maxsplit=1)[0]
    if not authority or "@" in authority or " " in authority:
        raise BadSeedError("not a URL or a host name")
    is_http = authority.endswith(":80")
    url = _resolve(f"http://{text}" if is_http else f"https://{text}")
    host = host_of(url)
    name, _, ending = host.rpartition(".")
    if ending in _FILE_ENDINGS:
        raise BadSeedError("looks like the name of a file, not of a host")
    if is_address(host):
        is_host = authority.startswith((host, "["))
    else:
        is_host = len(ending) > 1 if name else host == "localhost" or authority.partition(":")[2].isdigit()
    if not is_host or _is_column_name(host):
        raise BadSeedError("not a URL or a host name")
    return Seed(url, bare=not is_http)


_MAX_SCORE = 1e30
_MAX_INTERVAL = 2**31 - 1
# Before three digits, a comma could as well mark thousands.
_DECIMAL_COMMA = re.compile(r",(?=\d\d?$)")
_is_number = re.compile(r"\+?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII).fullmatch


def add_field(seed: Seed, key: str, value: str) -> str | None:
    """Stores one field in the seed, or says why it cannot."""
    value_with_point = _DECIMAL_COMMA.sub(".", value)
    number = float(value_with_point) if len(value) < 64 and _is_number(value_with_point) else -1
    match key.lower():
        case "nutch.score":
            if not 0 <= number <= _MAX_SCORE:
                return f"{key} must be a number such as 2.5, and not negative"
            seed.score = number
        case "nutch.fetchinterval" | "nutch.fetchinterval.fixed" as name:
            if not 1 <= number <= _MAX_INTERVAL or number % 1:
                return f"{key} must be whole seconds, from 1 to {_MAX_INTERVAL}"
            is_fixed = name.endswith("fixed")
            if is_fixed or not seed.fixed_interval:
                seed.interval, seed.fixed_interval = int(number), is_fixed
        case _:
            seed.metadata[key] = value
    return None
