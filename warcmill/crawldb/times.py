"""A stored time as the reports give it."""

from datetime import UTC, datetime


def iso_time(moment: datetime | float) -> str:
    """Of a time in UTC, or of seconds since 1970."""
    time = moment if isinstance(moment, datetime) else datetime.fromtimestamp(moment, UTC)
    return time.replace(tzinfo=None).isoformat(timespec="milliseconds") + "Z"
