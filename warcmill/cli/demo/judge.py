"""Checks a crawler's politeness against the server's log."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from warcmill.cli.demo.server import LoggedRequest

CLOCK_SLACK = 0.005
# A busy server notices a request late, which makes the next one on that IP address look early.
NOTICING_SLACK = 0.1


@dataclass(frozen=True)
class Politeness:
    """Counts of impolite requests. `Politeness()` means that there were none."""

    too_soon: int = 0  # within the delay after the host's last response, or during it
    address_too_soon: int = 0  # ahead of the pace that the IP address's delay allows
    before_robots: int = 0  # to a host that had not been asked for robots.txt
    repeated: int = 0  # for a target that had been asked for before


def politeness(log: Iterable[LoggedRequest], delay: float, ip_delay: float = 0.0) -> Politeness:
    """Count the requests in `log` that broke a rule of politeness."""
    entries = sorted(log, key=lambda entry: entry.start)
    by_host = _grouped(entries, lambda entry: entry.host)
    by_address = _grouped(entries, lambda entry: entry.address)
    return Politeness(
        too_soon=sum(b.start - a.end < delay - CLOCK_SLACK for group in by_host for a, b in pairwise(group)),
        address_too_soon=sum(sum(_ahead_of_pace(group, ip_delay)) for group in by_address),
        before_robots=sum(map(_before_robots, by_host)),
        repeated=len(entries) - len({(entry.host, entry.target) for entry in entries}),
    )


def _grouped(entries: list[LoggedRequest], key: Callable[[LoggedRequest], str]) -> list[list[LoggedRequest]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[key(entry)].append(entry)
    return list(groups.values())


def _ahead_of_pace(entries: list[LoggedRequest], ip_delay: float) -> Iterator[bool]:
    """The slack is granted once and not for each gap, so a pace that is steadily too quick shows."""
    due = entries[0].start
    for entry in entries:
        early = entry.start < due - NOTICING_SLACK
        yield early
        if not early:
            due = max(due, entry.start) + ip_delay


def _before_robots(entries: list[LoggedRequest]) -> int:
    return next((n for n, entry in enumerate(entries) if entry.target == "/robots.txt"), len(entries))
