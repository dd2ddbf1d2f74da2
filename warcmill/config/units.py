"""Durations, sizes, counts and points in time, as people write them."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import BeforeValidator

from warcmill.errors import UsageError

_SECONDS = {
    **dict.fromkeys(("ms",), 0.001),
    **dict.fromkeys(("", "s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86_400),
    **dict.fromkeys(("w", "week", "weeks"), 7 * 86_400),
}
_BYTES = {
    "": 1,
    "b": 1,
    **{f"{prefix}{suffix}": 1000**power for power, prefix in enumerate("kmgt", 1) for suffix in ("", "b")},
    **{f"{prefix}ib": 1024**power for power, prefix in enumerate("kmgt", 1)},
}
_COUNTS = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}
_MAX_AMOUNT = 1e15
_TERM = re.compile(r"\s*(\d[\d_]*(?:\.\d*)?|\.\d+)\s*([a-z]*)\s*")


def _amount(value: object, units: Mapping[str, float], example: str) -> float:
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value <= _MAX_AMOUNT:
        return value
    text = str(value).lower()
    terms = _TERM.findall(text)
    # "1h30" and "10 000" have no one meaning, so a sum needs a unit on every term.
    lacks_unit = len(terms) > 1 and not all(unit for _, unit in terms)
    if not terms or _TERM.sub("", text) or lacks_unit or any(unit not in units for _, unit in terms):
        raise ValueError(f"write {example}")
    amount = sum(float(number.replace("_", "")) * units[unit] for number, unit in terms)
    if amount > _MAX_AMOUNT:
        raise ValueError(f"that is too large; write {example}")
    return amount


def parse_seconds(value: object) -> float:
    """Read a duration such as 90 or "1h30m"."""
    return _amount(value, _SECONDS, "a time that is not negative, such as 2, 0.5s, 10m, 1h30m or 30d")


def parse_bytes(value: object) -> int:
    """Read a size such as "5MiB"."""
    return round(_amount(value, _BYTES, "a size such as 65536, 500kB or 5MiB"))


def parse_count(value: object) -> int:
    """Read a whole number such as "10k"."""
    example = "a whole number that is not negative, such as 500, 10k or 2M"
    amount = round(_amount(value, _COUNTS, example), 6)
    if amount != int(amount):
        raise ValueError(f"write {example}")
    return int(amount)


def parse_since(text: str) -> datetime:
    """Read a date, a time or an age such as "7d". The result is in UTC with no zone, as in the tables."""
    try:
        try:
            moment = datetime.fromisoformat(text.strip().removesuffix(" UTC"))
        except ValueError:
            moment = datetime.now(UTC) - timedelta(seconds=parse_seconds(text.strip().removesuffix(" ago")))
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        raise UsageError(f"--since {text} is not a time. Write 2027-01-31, 2027-01-31T09:00, 12h or 7d.") from None


OneOrMany = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Seconds = Annotated[float, BeforeValidator(parse_seconds)]
Bytes = Annotated[int, BeforeValidator(parse_bytes)]
Count = Annotated[int, BeforeValidator(parse_count)]
Strings = Annotated[tuple[str, ...], OneOrMany]
