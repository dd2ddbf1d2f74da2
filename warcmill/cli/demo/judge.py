"""Judges a crawler by the server's log."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from warcmill.cli.demo.server import Visit

CLOCK_SLACK = 0.005
# A busy server notices a request late, which makes the next one on that address look early.
NOTICING_SLACK = 0.1


@dataclass(frozen=True)
class Politeness:
    """Counts of requests. `Politeness()` is a clean record."""

    too_soon: int = 0  # within the delay after the host's last answer, or during it
    address_too_soon: int = 0  # ahead of the pace that the address's delay allows
    before_robots: int = 0  # to a host that had not been asked for robots.txt
    repeated: int = 0  # for a target that had been asked for before


def politeness(log: Iterable[Visit], delay: float, ip_delay: float = 0.0) -> Politeness:
    visits = sorted(log, key=lambda visit: visit.start)
    by_host = _grouped(visits, lambda visit: visit.host)
    by_address = _grouped(visits, lambda visit: visit.address)
    return Politeness(
        too_soon=sum(b.start - a.end < delay - CLOCK_SLACK for group in by_host for a, b in pairwise(group)),
        address_too_soon=sum(sum(_ahead_of_pace(group, ip_delay)) for group in by_address),
        before_robots=sum(map(_before_robots, by_host)),
        repeated=len(visits) - len({(visit.host, visit.target) for visit in visits}),
    )


def _grouped(visits: list[Visit], key: Callable[[Visit], str]) -> list[list[Visit]]:
    groups = defaultdict(list)
    for visit in visits:
        groups[key(visit)].append(visit)
    return list(groups.values())


def _ahead_of_pace(visits: list[Visit], ip_delay: float) -> Iterator[bool]:
    """The slack is granted once and not for each gap, so a pace that is steadily too quick shows."""
    due = visits[0].start
    for visit in visits:
        early = visit.start < due - NOTICING_SLACK
        yield early
        if not early:
            due = max(due, visit.start) + ip_delay


def _before_robots(visits: list[Visit]) -> int:
    return next((n for n, visit in enumerate(visits) if visit.target == "/robots.txt"), len(visits))
