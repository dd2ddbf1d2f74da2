"""Recognises crawler traps: the shapes of URL that only an endless site or calendar makes."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache, lru_cache

from warcmill.urls.resolving import origin_of, target_of

# Names at every level of nesting, so that `?next=/login%3Fnext%3D/login%253Fnext%253D` repeats `next`.
_find_parameter_names = re.compile(
    r"(?:^|[?&;]|%(?:25)*+(?:3F|26|3B))((?:[\w.\[\]-]|%5[BD])++)(?==|%(?:25)*+3D)", re.ASCII
).findall
_find_escaped_ampersands = re.compile(r"(?:amp(?:;|%(?:25)*+3B))++").findall


@dataclass(frozen=True)
class TrapLimits:
    """The limits beyond which a URL counts as a trap."""

    max_url_length: int = 2048
    max_path_segments: int = 20
    max_segment_repeats: int = 3
    max_query_parameters: int = 20
    max_parameter_repeats: int = 4
    max_years_ahead: int = 3


def find_trap(target: str, limits: TrapLimits, this_year: int) -> str | None:
    """The trap that a path and query look like, if any."""
    path, _, query = target.partition("?")
    reason = _path_trap(path, limits) or (query and _query_trap(query, limits))
    if reason:
        return reason
    return "trap: date far in the future" if has_date_after(target, this_year + limits.max_years_ahead) else None


def _path_trap(path: str, limits: TrapLimits) -> str | None:
    slashes = path.count("/")
    if slashes <= limits.max_segment_repeats and slashes <= limits.max_path_segments:
        return None
    segments = path[1:].removesuffix("/").split("/")
    if _repeats_more_than(segments, limits.max_segment_repeats):
        return "trap: repeating path segments"
    return "trap: too many path segments" if len(segments) > limits.max_path_segments else None


def _query_trap(query: str, limits: TrapLimits) -> str | None:
    parameters = query.count("&") + 1
    if _query_repeats(query, parameters, limits.max_parameter_repeats):
        return "trap: repeating query parameters"
    return "trap: too many query parameters" if parameters > limits.max_query_parameters else None


def _query_repeats(query: str, parameters: int, most: int) -> bool:
    if parameters > most and _repeats_more_than(list(filter(None, query.split("&"))), most):
        return True
    if query.count("=") + query.count("3D") > most and _repeats_more_than(_find_parameter_names(query), most):
        return True
    # A page that escapes its own query once more for each link turns `&` into `&amp;`, then `&amp;amp;`.
    return "amp" in query and any(run.count("amp") > most for run in _find_escaped_ampersands(query))


def _repeats_more_than(items: list[str], most: int) -> bool:
    return len(items) - len(set(items)) >= most and max(Counter(items).values(), default=0) > most


# These patterns are for lower-case text. A number that could as well be an id (`2031`, `20310512`, a timestamp) counts
# only where a word says that it is a date.
_YEAR = r"(?:1[89]|2[01])\d\d"
_MONTH_NAME = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_MONTH = rf"(?:1[0-2]|0?[1-9]|{_MONTH_NAME})"
_DAY = r"(?:3[01]|[12]\d|0?[1-9])"
_GAP = r"(?:[-/._+]|%2f|%20)"
_TIME = r"(?:(?:t|\+|%20)\d\d(?:(?::|%3a)?\d\d){1,2}z?)?"
_FORMS = {
    "day": rf"(?:{_YEAR}{_GAP}{_MONTH}{_GAP}{_DAY}|(?:{_DAY}{_GAP}{_MONTH}|{_MONTH}{_GAP}{_DAY}){_GAP}{_YEAR}){_TIME}",
    "month": rf"{_YEAR}(?:{_GAP}{_MONTH}|{_GAP}?w(?:eek)?{_GAP}?\d\d?)|{_MONTH}{_GAP}{_YEAR}",
    "compact": rf"{_YEAR}(?:0[1-9]|1[0-2])(?:[0-3]\d{_TIME})?",
    "timestamp": r"[1-4]\d{9}(?:\d{3})?",
    "year": _YEAR,
}
_ANY_FORM = "|".join(f"(?P<{name}>{form})" for name, form in _FORMS.items())
_NUMBER = re.compile(rf"(?:(?<![a-z0-9])|(?<=%3[ad]))(?:{_ANY_FORM})(?![a-z0-9])")

_YEAR_WORDS = ("year", "yr", "jahr", "annee", "anno", "ano")
_UNITS = "|".join([*_YEAR_WORDS, "month|mon|mo|week|wk|day|monat|woche|mois|semaine|jour|mese?|dia"])
_CALENDARS = "calendar|calendario|calendrier|kalender|agenda|cal"
_DATES = f"{_UNITS}|{_CALENDARS}|date|datum|fecha|ymd?"
_NAME_END = r"(?:\]|%5d)?[=/:]"
# `year=2031`, `/month/5`, `cal[day]=3`, and single letters as in `y=2031&m=5`.
_FIELD = re.compile(
    rf"(?:(?<![a-z])|(?<=%5b)|(?<=cal))(?P<name>{_UNITS}|(?<=[?&;])[ymdw](?==)){_NAME_END}"
    rf"(?P<value>-?\d{{1,4}}|{_MONTH_NAME})(?![^&;/.?])"
)

_may_hold_date = re.compile(rf"{_YEAR}|\d{{10}}|(?:{_UNITS}){_NAME_END}").search
_find_year = re.compile(rf"(?:(?<!\d)|(?<=%20)){_YEAR}").search
_is_one_piece = re.compile(r"[=/].*[/&;?]").fullmatch

# What the text just before a number may say about it.
_CONTEXT_LENGTH = 32
_names_an_id = re.compile(
    r"(?<![a-z])(?:p|id|pid|sku|item|part|product|model|ref|page|version)s?(?:[_-]?(?:id|no|number))?[=/_-]$"
).search
_SUGGESTS_DATES = re.compile(rf"(?<![a-z])(?:{_DATES}|event|schedule|booking|termine)s?(?![a-z])")
_SAYS_DATE = {
    "compact": re.compile(rf"{_SUGGESTS_DATES.pattern}|(?:date|[?&][dm])=$"),
    "timestamp": re.compile(rf"(?<![a-z])(?:{_DATES})(?![a-z])|(?:date|time|stamp|start|end|[?&](?:ts?|from|to))=$"),
    "year": re.compile(rf"(?<![a-z])(?:{_CALENDARS}|date)(?:[=/]|(?:\.\w+|/)?\?y=)$"),
}


def has_date(url: str) -> bool:
    """Whether the path or query holds a date. If it does not, no link from it is a calendar step."""
    return _without_dates(url) != url


def is_calendar_step(source: str, target: str) -> bool:
    """Whether two URLs differ in their dates and in nothing else."""
    shape = _without_dates(source)
    if shape == source or source == target:
        return False
    could_be = target.startswith(shape.partition(" ")[0]) and target.endswith(shape.rpartition(" ")[2])
    return could_be and _without_dates(target) == shape


def has_date_after(target: str, last_year: int) -> bool:
    """Whether a path and query surely name a date in a later year."""
    if not _later_years(last_year).search(target):
        return False
    target = target.lower()
    if any(_year_of_field(field) > last_year for field in _fields(target)):
        return True
    return any(_year_in(date[0]) > last_year and _is_beyond_doubt(date) for date in _dates(target))


@cache
def _later_years(last_year: int) -> re.Pattern[str]:
    """Finds every later year, and some others. It spares nearly all URLs the search for dates."""
    decade, year = divmod(min(max(last_year + 1, 2000), 2099) - 2000, 10)
    return re.compile(rf"2(?<!\d2)(?:0{decade}[{year}-9]|0(?![0-{decade}])\d\d|[1-9]\d\d)(?:[01]\d(?:\d\d)?)?(?!\d)")


@lru_cache(maxsize=256)
def _without_dates(url: str) -> str:
    """The URL with a space, which no resolved URL holds, in the place of each date."""
    target = target_of(url)
    lower = target.lower()
    if not _may_hold_date(lower):
        return url
    spans = [date.span() for date in _dates(lower)] + [field.span("value") for field in _fields(lower)]
    pieces, position = [], 0
    for start, end in sorted(spans):
        if start >= position:
            pieces.append(target[position:start])
        position = max(position, end)
    return origin_of(url) + " ".join([*pieces, target[position:]])


def _dates(target: str) -> list[re.Match[str]]:
    return [number for number in _NUMBER.finditer(target) if _is_date(number)]


def _fields(target: str) -> list[re.Match[str]]:
    """Single letters count only where there is both a year and a month or week: `y` may be a place on a map."""
    fields = list(_FIELD.finditer(target))
    if any(_year_of_field(field) > 1000 for field in fields) and any(field["name"][0] in "mw" for field in fields):
        return fields
    return [field for field in fields if len(field["name"]) > 1]


def _is_date(number: re.Match[str]) -> bool:
    before = _text_before(number)
    required = _SAYS_DATE.get(number.lastgroup or "")
    return not _names_an_id(before) and (required is None or required.search(before) is not None)


def _is_beyond_doubt(date: re.Match[str]) -> bool:
    """`/2050/12` may be item 2050, picture 12. That is enough to count a step, but not to refuse a page."""
    is_part_of_a_name = not _is_one_piece(f"{date.string}/"[date.start() - 1 : date.end() + 1])
    if is_part_of_a_name or date.lastgroup == "timestamp":
        return False
    is_ambiguous = date.lastgroup == "month" or "." in date[0]
    return not is_ambiguous or _SUGGESTS_DATES.search(_text_before(date)) is not None


def _text_before(number: re.Match[str]) -> str:
    return number.string[max(0, number.start() - _CONTEXT_LENGTH) : number.start()]


def _year_of_field(field: re.Match[str]) -> int:
    return int(field["value"]) if field["name"] in ("y", *_YEAR_WORDS) and field["value"].isdigit() else 0


def _year_in(date: str) -> int:
    year = _find_year(date)
    return int(year[0]) if year else 0
