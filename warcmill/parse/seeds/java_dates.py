"""Times as Java's Date prints them: `Fri Jul 31 14:00:00 CEST 2026`."""

import re
from datetime import datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from warcmill.errors import UsageError

_MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
_DATE = re.compile(
    rf"\w{{3}} ({'|'.join(_MONTHS)}) +(\d\d?) (\d\d):(\d\d):(\d\d) ([A-Za-z]{{2,5}}|GMT[+-]\d\d:\d\d) (\d{{4}})",
    re.ASCII,
)
# CST and IST are missing on purpose: each names several zones in which many servers run.
_NAMES_BY_HOURS = {
    -10: "HST", -9: "AKST", -8: "PST AKDT", -7: "MST PDT", -6: "MDT", -5: "EST CDT COT PET", -4: "EDT",
    -3: "ADT ART BRT", 0: "UTC GMT WET", 1: "CET BST WEST WAT", 2: "CEST EET SAST CAT", 3: "EEST MSK TRT IDT EAT",
    5: "PKT", 7: "ICT WIB", 8: "HKT SGT MYT AWST", 9: "JST KST", 9.5: "ACST", 10: "AEST", 10.5: "ACDT", 11: "AEDT",
    12: "NZST", 13: "NZDT",
}  # fmt: skip
_ZONES = {name: timezone(timedelta(hours=hours)) for hours, names in _NAMES_BY_HOURS.items() for name in names.split()}


def zone_named(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise UsageError(f"--timezone {name} is not a time zone. Write a name such as America/Chicago.") from None


def parse_java_date(text: str, zone: tzinfo | None = None) -> int | None:
    """Milliseconds since 1970, or None for the time 0, which stands for never.

    `zone` is that of the machine that printed it. Raises ValueError for what is no date, and UsageError for a date
    that cannot be placed without `zone`.
    """
    match = _DATE.fullmatch(text)
    if match is None:
        raise ValueError(text)
    month, day, hour, minute, second, name, year = match.groups()
    if int(year) <= 1970:
        return None
    if name.startswith("GMT") and name != "GMT":
        zone = datetime.strptime(name, "GMT%z").tzinfo
    elif zone is None or name == "UTC":
        zone = _ZONES.get(name)
    if zone is None:
        raise UsageError(
            f"{name} in {text!r} does not name one time zone. Give that of the machine that wrote the dump, "
            "as in --timezone America/Chicago."
        )
    moment = datetime(int(year), _MONTHS.index(month) + 1, int(day), int(hour), int(minute), int(second), tzinfo=zone)
    # When the clocks go back, only the name tells the two passes through that hour apart.
    if moment.tzname() != name and moment.replace(fold=1).tzname() == name:
        moment = moment.replace(fold=1)
    return int(moment.timestamp()) * 1000
