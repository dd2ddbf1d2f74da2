"""Times as people and the CDX API write them."""

import calendar
import re
from contextlib import suppress
from datetime import UTC, datetime

from warcmill.archive.index.cdxj import TIMESTAMP
from warcmill.errors import UsageError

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
    return f"{moment.year:04d}{moment:%m%d%H%M%S}"


def _padded(digits: str, end: bool) -> datetime:
    full = digits + (_LATEST if end else _EARLIEST)[len(digits) :]
    if end and len(digits) == 6:
        full = f"{digits}{calendar.monthrange(int(digits[:4]), int(digits[4:]))[1]}{full[8:]}"
    return datetime.strptime(full, TIMESTAMP).replace(tzinfo=UTC)
