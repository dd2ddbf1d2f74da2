"""lastmod, changefreq and priority as sites write them. A senseless one is no hint."""

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

_HOUR, _DAY = 3600, 86_400
_INTERVALS = {
    "always": 60,
    "hourly": _HOUR,
    "daily": _DAY,
    "weekly": 7 * _DAY,
    "monthly": 30 * _DAY,
    "yearly": 365 * _DAY,
    "never": 3650 * _DAY,
}
_EARLIEST = 2 * _DAY  # A missing time is often printed as the first day of 1970, in any zone.
_MAX_CLOCK_ERROR = _DAY  # Local time given as UTC is up to 14 hours ahead.
_MAX_TIME_LENGTH = 64
_is_year_or_month = re.compile(r"\d{4}(-\d\d)?").fullmatch


def read_time(text: str, now: float) -> float | None:
    """A W3C or RFC 822 time, in UTC unless it says otherwise."""
    if not 0 < len(text) <= _MAX_TIME_LENGTH:
        return None
    try:
        moment = _parse_time(text)
        seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError, IndexError):
        return None
    return min(seconds, now) if _EARLIEST <= seconds <= now + _MAX_CLOCK_ERROR else None


def read_interval(text: str) -> int | None:
    return _INTERVALS.get(text.lower())


def read_priority(text: str) -> float | None:
    try:
        priority = float(text.replace(",", "."))
    except ValueError:
        return None
    return min(max(priority, 0.0), 1.0) if abs(priority) < float("inf") else None


def _parse_time(text: str) -> datetime:
    if _is_year_or_month(text):
        text = f"{text}-01-01"[:10]
    try:
        return datetime.fromisoformat(text.upper().replace("/", "-").removesuffix(" UTC"))
    except ValueError:
        return parsedate_to_datetime(text)
