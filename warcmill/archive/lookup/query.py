"""A query of the index, in the terms of the CDX API."""

import calendar
import heapq
import re
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from typing import NamedTuple

import regex

from warcmill.archive.index.cdxj import FIELDS, TIMESTAMP, IndexEntry
from warcmill.archive.index.surt import surt_key
from warcmill.errors import UsageError
from warcmill.urls import resolve

Test = Callable[[IndexEntry], bool]

_DIGITS = re.compile(r"[0-9]{4}(?:[0-9]{2}){0,5}")
_ISO_DATE = re.compile(r"[0-9]{4}(?:-[0-9]{2}){1,2}")
_EARLIEST, _LATEST = "00000101000000", "99991231235959"


def parse_time(text: str, *, end: bool = False) -> datetime:
    """The first second of `2027`, `202701`, `2027-01-31` and the like, or with `end` the last. UTC unless it says."""
    text = text.strip()
    digits = text.replace("-", "") if _ISO_DATE.fullmatch(text) else text
    with suppress(ValueError, OverflowError):
        if _DIGITS.fullmatch(digits):
            return _padded(digits, end)
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    raise UsageError(f"{text[:60]!r} is not a time. Write 2027-01-31, 2027-01-31T12:00:00Z, or 4 to 14 digits.")


def timestamp_of(moment: datetime) -> str:
    """A time as the index's 14 digits."""
    return f"{moment.year:04d}{moment:%m%d%H%M%S}"


def _padded(digits: str, end: bool) -> datetime:
    full = digits + (_LATEST if end else _EARLIEST)[len(digits) :]
    if end and len(digits) == 6:
        full = f"{digits}{calendar.monthrange(int(digits[:4]), int(digits[4:]))[1]}{full[8:]}"
    return datetime.strptime(full, TIMESTAMP).replace(tzinfo=UTC)


MATCHES = ("exact", "prefix", "host", "domain")
_MAX_URL = 16_384
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:/", re.IGNORECASE)


class KeyRange(NamedTuple):
    """The part of the index that a query reads."""

    first: bytes
    end: bytes
    prefixes: tuple[bytes, ...]  # a line in the range matches if it starts with one of these

    @classmethod
    def of(cls, *prefixes: str) -> "KeyRange":
        encoded = tuple(prefix.encode() for prefix in prefixes)
        return cls(min(encoded), max(encoded) + b"\xff", encoded)


@dataclass(frozen=True)
class Query:
    """A CDX query. Anything wrong with it is a `UsageError` when it is made."""

    url: str  # the scheme may be left out. With no `match`, `*.a.test` is a domain and `a.test/b*` a prefix.
    match: str | None = None  # one of MATCHES
    since: str | None = None  # the API's `from`
    until: str | None = None  # the API's `to`; inclusive
    filters: Sequence[str] = ()
    closest: str | None = None  # sorts by distance from this time
    reverse: bool = False
    limit: int | None = None
    collections: Sequence[str] = ()  # empty: all
    page: int | None = None  # from 0; None: everything
    page_size: int = 5  # blocks in a page

    def __post_init__(self) -> None:
        for name, value, least in ("limit", self.limit, 0), ("page", self.page, 0), ("page size", self.page_size, 1):
            if value is not None and not least <= value < sys.maxsize:
                raise UsageError(f"The {name} is out of range. Give a whole number, {least} or more.")
        self.key_range()
        self.select(())

    def key_range(self) -> KeyRange:
        url, match = self._without_wildcard()
        key = surt_key(absolute_url(url))
        site = key.partition(")")[0]
        match match:
            case "exact":
                return KeyRange.of(f"{key} ")
            case "prefix" if url.endswith(("/", "?")) and not key.endswith(url[-1]):
                # A key has no closing slash, so the folder's own page would fall outside its prefix.
                return KeyRange.of(key + url[-1], f"{key} ", f"{key}?")
            case "prefix":
                return KeyRange.of(key)
            case "host":
                return KeyRange.of(f"{site})")
            case "domain":
                name = re.sub(r":[0-9]+$", "", site)
                return KeyRange.of(f"{name})", f"{name},", f"{name}:")
        raise UsageError(f"There is no match type {match[:40]!r}. Use one of {', '.join(MATCHES)}.")

    def select(self, entries: Iterable[IndexEntry]) -> Iterator[IndexEntry]:
        """Applies all but the URL and the page to entries in key order."""
        for test in self._tests():
            entries = filter(test, entries)
        if self.closest:
            moment = parse_time(self.closest)
            limit = sys.maxsize if self.limit is None else self.limit
            return iter(heapq.nsmallest(limit, entries, key=lambda entry: abs(entry.time - moment)))
        return reversed(deque(entries, self.limit)) if self.reverse else islice(entries, self.limit)

    def _tests(self) -> list[Test]:
        since = timestamp_of(parse_time(self.since)) if self.since else ""
        until = timestamp_of(parse_time(self.until, end=True)) if self.until else "9" * 14
        return [lambda entry: since <= entry.timestamp <= until, *map(_parse_filter, self.filters)]

    def _without_wildcard(self) -> tuple[str, str]:
        url = self.url.strip()
        if url.startswith("*.") and self.match in (None, "domain"):
            return url[2:], "domain"
        if url.endswith("*") and self.match in (None, "prefix"):
            return url[:-1], "prefix"
        return url, self.match or "exact"


def absolute_url(text: str) -> str:
    """A typed URL in resolved form, with http:// added if it has no scheme."""
    text = text.strip()
    url = resolve(text if _SCHEME.match(text) else f"http://{text}") if len(text) <= _MAX_URL else None
    if url is None:
        raise UsageError(f"{text[:200]!r} is not an http or https URL. Write one such as example.org/page.")
    return url


_NAMES = {name: name for name in ("urlkey", "timestamp", *FIELDS)}
_NAMES |= {"original": "url", "mimetype": "mime", "statuscode": "status"}  # the Wayback Machine's
_MAX_PATTERN = 1000
_MATCH_SECONDS = 0.5
_MAX_REPEATS = 10_000


def _parse_filter(text: str) -> Test:
    """The API's `filter`: `[!][=|~]field:value` is [not] contains, equals or matches. No field is the whole line."""
    is_negated, text = text.startswith("!"), text.removeprefix("!")
    operator = text[:1] if text.startswith(("=", "~")) else ""
    name, colon, value = text.removeprefix(operator).partition(":")
    if colon and name not in _NAMES:
        raise UsageError(f"A filter cannot test the field {name[:60]!r}. The fields are {', '.join(_NAMES)}.")
    value = value if colon else name
    accepts = _matcher(value) if operator == "~" else value.__eq__ if operator else lambda found: value in found
    if not colon:
        return lambda entry: accepts(entry.line.decode()) != is_negated
    return lambda entry: accepts(entry.as_dict().get(_NAMES[name], "")) != is_negated


def _matcher(source: str) -> Callable[[str], bool]:
    # The compiler unrolls counted repeats, and nested ones multiply.
    repeats = 1
    for count in regex.findall(r"\{([0-9]+)", source[:_MAX_PATTERN]):
        repeats *= max(1, int(count))
    if len(source) > _MAX_PATTERN or repeats > _MAX_REPEATS:
        raise UsageError("The filter's regular expression is too long or repeats too much. Write a simpler one.")
    try:
        pattern = regex.compile(source)
    except (regex.error, RecursionError) as error:
        raise UsageError(f"The filter {source!r} is not a regular expression: {error}.") from None

    def matches(found: str) -> bool:
        try:
            return pattern.match(found, timeout=_MATCH_SECONDS) is not None
        except TimeoutError:
            raise UsageError(f"The filter {source!r} takes too long. Write a simpler one.") from None

    return matches
