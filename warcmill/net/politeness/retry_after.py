"""The Retry-After header (RFC 9110, section 10.2.3)."""

import re
from datetime import UTC
from email.utils import parsedate_to_datetime

# The RFC has whole seconds only, but a server that says 1.5 does want us to wait.
_SECONDS = re.compile(r"[0-9]+(\.[0-9]+)?")
_LONGEST_WAIT = float(2**31)


def parse_retry_after(value: str | None, now: float, server_date: str | None = None) -> float | None:
    """The seconds to wait, finite and not negative, or None if the value means nothing.

    A date counts from the response's Date header where that can be read, as the server's clock may be wrong.
    """
    value = (value or "").strip()
    if _SECONDS.fullmatch(value):
        return min(float(value), _LONGEST_WAIT)
    until = _parse_date(value)
    if until is None:
        return None
    server_now = _parse_date(server_date or "")
    return min(max(until - (now if server_now is None else server_now), 0.0), _LONGEST_WAIT)


def _parse_date(value: str) -> float | None:
    try:
        date = parsedate_to_datetime(value)
        # The asctime form names no zone, and means GMT.
        return date.replace(tzinfo=date.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError, IndexError):
        return None
