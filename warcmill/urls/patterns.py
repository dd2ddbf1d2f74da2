"""URL patterns: what is left of a URL's path and query without the parts that name one page, such as `/log/*?id`."""

import re
from functools import lru_cache

from warcmill.urls.resolving import target_of

_FOLDERS = 3
_MAX_PARAMETERS = 8
# A folder with such a name is a section of the site. Any other is taken for an id, a date or a title.
_WORD = r"[A-Za-z_.~]{1,20}(?:-[A-Za-z]{1,12})?"
_is_word = re.compile(_WORD).fullmatch
_is_script = re.compile(r"[\w.-]{1,40}\.(?:php\d?|aspx?|jsp|cgi|cfm|pl|do|action)", re.ASCII).fullmatch
_find_format = re.compile(r"\.(?:json|csv|xml|rss|atom|ics|pdf|zip|gz|patch|diff|png|jpe?g|gif|svg|css|js)$").search
# By convention these choose what kind of page comes, so their values belong to the pattern.
_ACTIONS = frozenset(("a", "act", "action", "cmd", "do", "format", "mode", "module", "op", "option", "task", "view"))
_split_query = re.compile("[&;]").split


def pattern_of(url: str) -> str:
    """The pattern of a normalised URL. `*` stands for a segment, and `**` for the rest of a long path."""
    path, _, query = target_of(url).partition("?")
    folder, _, name = path.rpartition("/")
    shape = _folder_shape(folder)
    if not shape.endswith("**"):
        ending = _find_format(name)
        shape += name if not name or _is_script(name) else f"*{ending[0]}" if ending else "*"
    return f"{shape}?{_query_shape(query)}" if query else shape


def parameters_of(query: str) -> list[tuple[str, str]]:
    """The names and values of a query, as they are written."""
    return [(name, value) for name, _, value in (pair.partition("=") for pair in _split_query(query) if pair)]


def parameter_count(pattern: str) -> int:
    """The number of parameters in a pattern."""
    return pattern.count("&") + 1 if "?" in pattern else 0


def features_of(pattern: str) -> list[str]:
    """What a pattern may have in common with others: its named folders, its last segment and its parameters."""
    path, _, query = pattern.partition("?")
    return [f"/{name}" for name in path.split("/") if name.strip("*")] + (query.split("&") if query else [])


def as_regex(host: str, pattern: str) -> str:
    """A regular expression for rules.exclude that matches a host's URLs of that pattern, with any more parameters."""
    path, _, query = pattern.partition("?")
    *folders, name = path.split("/")
    front = "".join(f"(?!{_WORD}/)[^/?]+/" if one == "*" else f"{re.escape(one)}/" for one in folders)
    last = "[^?]*/[^?]*" if name == "**" else re.escape(name).replace(r"\*", "[^/?]+")
    needs = [f"(?=(.*[&;])?{re.escape(one)}([=&;]|$))" if one != "*" else "" for one in query.split("&")]
    return rf"^https?://{re.escape(host)}(:\d+)?{front}{last}" + (rf"\?{''.join(needs)}" if query else "$")


@lru_cache(maxsize=4096)
def _folder_shape(folder: str) -> str:
    names = folder.split("/", _FOLDERS + 1)[1:]
    shape = "".join(f"/{name}" if not name or _is_word(name) else "/*" for name in names[:_FOLDERS])
    return shape + ("/**" if len(names) > _FOLDERS else "/")


def _query_shape(query: str) -> str:
    names = {
        f"{name}={value}" if name in _ACTIONS and _is_word(value) else name if _is_name(name) else "*"
        for name, value in parameters_of(query)
    }
    return "&".join(sorted(names)[:_MAX_PARAMETERS]) or "*"


def _is_name(name: str) -> bool:
    """Some queries are a bare value, such as a cache buster or a page's title."""
    return 0 < len(name) <= 40 and sum(map(str.isdigit, name)) <= 4 and "/" not in name and "*" not in name
